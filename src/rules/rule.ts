// The contract between a rule and the engine. docs/adding-a-rule.md has an example.
import type { z } from "zod";
import type { Calendar } from "../base/calendar.js";
import type { Sample } from "../detection/spike.js";
import type { Evidence, Finding } from "../findings/finding.js";
import type { SuppressionReason } from "../findings/suppression.js";
import type { Fix } from "../fixes/fix.js";
import type { Job } from "../job/job.js";
import type { Deadlines } from "../tables/deadlines.js";
import type { TableGraph } from "../tables/graph.js";
import type { GraphStep, Table } from "../tables/table.js";
import type { BudgetUse } from "../usage/budgets.js";
import type { Pool, Pools } from "../usage/pools.js";
import type { Pricing } from "../usage/prices.js";
import type { Activity } from "../workloads/activity.js";
import type { PastRun } from "../workloads/history/past-runs.js";
import type { Run } from "../workloads/history/run.js";
import type { Waits } from "../workloads/history/waits.js";
import type { Located } from "../workloads/scope.js";
import type { PoolKind, Subject } from "../workloads/subject.js";
import type { Workload } from "../workloads/workload.js";
import type { Tracker } from "./tracker.js";

/** Every option has a default and a description, and its unit in its name. */
type OptionsSchema = z.ZodObject;

export interface RuleInfo<O extends OptionsSchema> {
  /** A noun for the problem. The rule's file, test and page share it. */
  readonly id: string;
  /** What it finds, in one line. */
  readonly summary: string;
  /** Follows the subject's name in the title of a finding that has closed: `used more slot time`. */
  readonly pastTense: string;
  /** Developers' builds fail, start and stop all the time, so its findings on them are suppressed. */
  readonly productionOnly?: boolean;
  /** It also judges loads, copies and exports. */
  readonly judgesTransfers?: boolean;
  /** Columns of the JOBS view. The rule is off unless the input has at least one column from each inner list. */
  readonly needs: readonly (readonly string[])[];
  /** The rules whose problems this rule's problem can cause on the same workload. */
  readonly explains?: readonly string[];
  /** The same from the other side, for a rule about a pool: the rules whose findings can account for its problem. */
  readonly explainedBy?: readonly string[];
  readonly options: O;
}

/** A problem in one job. The engine adds the workload's name, the links, the weekly impact and the severity. */
export interface Detection {
  /** Follows the workload's name in the title: `spills 26 GiB of shuffle to disk`. */
  readonly headline: string;
  readonly summary: string;
  readonly explanation?: string;
  readonly stage?: string;
  readonly evidence: Evidence;
  /** What the problem cost this one run. */
  readonly cost: {
    readonly slotMs?: number;
    readonly delayMs?: number;
    /** Bytes billed that a fix would save. They are priced only when the job ran on demand. */
    readonly bytes?: number;
    readonly failed?: boolean;
    /** Not expected to repeat, so not multiplied by the runs in a week. */
    readonly once?: boolean;
  };
  /** The severity is at least `warning`, whatever the cost. */
  readonly urgent?: boolean;
  /** The severity stays `info`, whatever the cost. */
  readonly infoOnly?: boolean;
  /** It opens no finding, and is listed as suppressed with this name and reason. */
  readonly suppressedBy?: SuppressionReason;
  /** The figure in which the job is a spike. The engine keeps it for `earlierSpikes`. */
  readonly spike?: number;
  readonly fixes: readonly Fix[];
}

export type Verdict =
  | { readonly kind: "found"; readonly detection: Detection }
  | { readonly kind: "clean" }
  | { readonly kind: "cannot-tell"; readonly reason: string };

export const found = (detection: Detection): Verdict => ({ kind: "found", detection });
export const CLEAN: Verdict = { kind: "clean" };
export const cannotTell = (reason: string): Verdict => ({ kind: "cannot-tell", reason });

export interface JobContext<O> {
  readonly options: O;
  readonly nowMs: number;
  readonly calendar: Calendar;
  readonly pricing: Pricing;
  readonly pools: Pools;
  readonly workload: Subject;
  /** With this batch's jobs. Undefined when no job of the statement has finished, and for `inspect`. */
  readonly history?: Workload;
  /** The workload's findings of any rule, the largest impact first. */
  openFindings(): Finding[];
  /** The tables of the graph that the workload writes. */
  tablesWritten(): readonly Table[];
  /**
   * The queue waits of all the jobs that ended in this job's hour, in its reservation or on-demand project. For a job
   * that has not ended, that is the last hour that was read.
   */
  poolWaits(): Waits;
  /** The workload's sampled runs that ended before this job did, oldest first: all, or the latest `count`. */
  earlierRuns(count?: number): readonly PastRun[];
  /** The rule's latest spikes on this workload, dated in UTC. A frequent workload's sampled runs seldom include them. */
  earlierSpikes(): readonly Sample[];
}

/** Judges one job at a time, from its plan, insights and failure. The engine's job tracker follows it over time. */
export interface JobRule<O extends OptionsSchema = OptionsSchema> extends RuleInfo<O> {
  readonly kind: "job";
  /** The finding's subject is the job's reservation or on-demand project, and not its workload. */
  readonly pooled?: boolean;
  /** Also judges jobs that are queued or running. */
  readonly judgesOpenJobs?: boolean;
  /** Finds nothing in a job where a rule that explains it found something. */
  readonly lastResort?: boolean;
  judge(job: Job, context: JobContext<z.output<O>>): Verdict;
}

/** Tracks a workload over time. It is asked after each batch in which the workload ran. */
export interface WorkloadRule<O extends OptionsSchema = OptionsSchema, State = unknown>
  extends RuleInfo<O>, Tracker<Workload, z.output<O>, State> {
  readonly kind: "workload";
}

/** Tracks projects, reservations or principals over time. It is asked after each batch in which one of them had a job. */
export interface PoolRule<O extends OptionsSchema = OptionsSchema, State = unknown>
  extends RuleInfo<O>, Tracker<Pool, z.output<O>, State> {
  readonly kind: "pool";
  readonly subjects: readonly PoolKind[];
}

/** The work that one scheduler starts: a DAG, or the dbt runs or other scheduled jobs of one principal. */
export interface ScheduledWork {
  readonly ref: Subject;
  readonly activity: Activity;
  /** Hours with no jobs are known to have had none up to here. */
  readonly knownUntilMs: number;
  /** The start of the last hour that was read as totals only, or zero. Its jobs may have included this work's. */
  lastUnseenHourMs(): number;
  /** The workloads whose latest jobs belong to it. */
  workloads(): readonly Workload[];
}

/** Tracks scheduled work over time. It is asked after every batch, since its problem is that nothing ran. */
export interface ScheduleRule<O extends OptionsSchema = OptionsSchema, State = unknown>
  extends RuleInfo<O>, Tracker<ScheduledWork, z.output<O>, State> {
  readonly kind: "schedule";
}

/** The graph after a batch. */
export interface TablesView<O> {
  readonly graph: TableGraph;
  readonly deadlines: Deadlines;
  readonly nowMs: number;
  /** How far the batch's project had been read before it. */
  readonly previousMs: number;
  /** The tables on which the rule has an open finding. */
  readonly open: readonly Table[];
  readonly calendar: Calendar;
  /** The batch's sampled runs of each workload. A frequent workload's history keeps only a few of them. */
  readonly newRuns: ReadonlyMap<GraphStep, readonly Run[]>;
  /** Whether the jobs of all its writers have been read up to now. They may be in a project that is read later. */
  isKnown(table: Table): boolean;
  /** Whether the batch is of this project. What only other projects touch is judged with their batches. */
  isInBatch(where: Located): boolean;
  /** Undefined when the rule is off for the table. */
  optionsOn(table: Table): O | undefined;
}

export interface WatchedTable<O, Sign> {
  readonly table: Table;
  readonly ref: Subject;
  /** What `select` gave for it. Undefined when it is asked only because its finding is open. */
  readonly sign?: Sign;
  readonly view: TablesView<O>;
}

/** Tracks tables over time. After each batch it is asked about those that it selects, and those with an open finding. */
export interface TableRule<O extends OptionsSchema = OptionsSchema, State = unknown, Sign = unknown>
  extends RuleInfo<O>, Tracker<WatchedTable<z.output<O>, Sign>, z.output<O>, State> {
  readonly kind: "table";
  select(view: TablesView<z.output<O>>): ReadonlyMap<Table, Sign>;
}

/** Tracks one month of a budget. It is asked once in each cycle, with how many days of cost are known. */
export interface BudgetRule<O extends OptionsSchema = OptionsSchema, State = unknown>
  extends RuleInfo<O>, Tracker<BudgetUse & { readonly daysKnown: number }, z.output<O>, State> {
  readonly kind: "budget";
}

export type Rule = JobRule | WorkloadRule | PoolRule | ScheduleRule | TableRule | BudgetRule;

export const budgetRule = <O extends OptionsSchema>(
  rule: Omit<BudgetRule<O, never>, "kind">,
): BudgetRule<O, never> => ({ kind: "budget", ...rule });

export const tableRule = <O extends OptionsSchema, State, Sign>(
  rule: Omit<TableRule<O, State, Sign>, "kind">,
): TableRule<O, State, Sign> => ({ kind: "table", ...rule });

export const scheduleRule = <O extends OptionsSchema, State = never>(
  rule: Omit<ScheduleRule<O, State>, "kind">,
): ScheduleRule<O, State> => ({
  kind: "schedule",
  ...rule,
});

export const jobRule = <O extends OptionsSchema>(rule: Omit<JobRule<O>, "kind">): JobRule<O> => ({
  kind: "job",
  ...rule,
});

export const workloadRule = <O extends OptionsSchema, State = never>(
  rule: Omit<WorkloadRule<O, State>, "kind">,
): WorkloadRule<O, State> => ({
  kind: "workload",
  ...rule,
});

export const poolRule = <O extends OptionsSchema, State = never>(
  rule: Omit<PoolRule<O, State>, "kind">,
): PoolRule<O, State> => ({
  kind: "pool",
  ...rule,
});

/** The columns for lack of which a rule is off. `columns` are those of the input, if it does not have them all. */
export const findMissingColumns = ({ needs }: Rule, columns: ReadonlySet<string> | undefined): string[] =>
  needs.flatMap((anyOf) => (!columns || anyOf.some((name) => columns.has(name)) ? [] : anyOf.slice(0, 1)));
