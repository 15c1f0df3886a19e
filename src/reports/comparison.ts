// Works out how two jobs differ: their totals, settings, SQL, stages and script statements.
import { sumOf } from "../base/statistics.js";
import type { Unit } from "../base/units.js";
import { diffOf } from "../diagnosis/sql-diff.js";
import { type Job, type Stage, elapsedMsOf } from "../job/job.js";
import { type Match, type PlanNode, hasFigures, matchByKeys, matchStages, planOf } from "../job/plan/index.js";
import { maskVolatile } from "../job/sql-text.js";

/** A job, followed by its children if it is a script. */
export type JobWithChildren = readonly [Job, ...Job[]];

export interface Total extends Match<number> {
  readonly name: string;
  readonly label: string;
  readonly unit: Unit;
}

export interface Difference extends Required<Match<string>> {
  readonly name: string;
  readonly label: string;
}

export interface SqlChange {
  /** `same` ignores comments and masked literals. `unknown` means that a job has no SQL. */
  readonly status: "same" | "changed" | "unknown";
  /** Lines that begin with `+` or `-`. It can be empty for a change that is too large, or past the stored text. */
  readonly diff: readonly string[];
}

export interface Comparison extends Required<Match<Job>> {
  readonly totals: readonly Total[];
  readonly differences: readonly Difference[];
  readonly sql: SqlChange;
  /** Empty unless both jobs have a plan. */
  readonly stages: readonly Match<PlanNode>[];
  /** The statements of two scripts. */
  readonly children: readonly Match<Job>[];
}

/** Undefined when no item has the figure, since a missing figure is not zero. */
const sumKnown = <T>(items: readonly T[], figureOf: (item: T) => number | undefined) =>
  items.some((item) => figureOf(item) !== undefined) ? sumOf(items, figureOf) : undefined;

/** A script's own figure already includes its children's. */
const jobFigure =
  (figure: "slotMs" | "bytesProcessed" | "bytesBilled") =>
  ([job, ...children]: JobWithChildren) =>
    job[figure] ?? sumKnown(children, (child) => child[figure]);

const stageFigure = (figureOf: (stage: Stage) => number | undefined) => (jobs: JobWithChildren) =>
  sumKnown(
    jobs.flatMap(({ stages = [] }) => (hasFigures(stages) ? stages : [])),
    figureOf,
  );

const TOTALS: readonly [string, string, Unit, (jobs: JobWithChildren) => number | undefined][] = [
  ["slotMs", "Slot time", "slot-ms", jobFigure("slotMs")],
  ["elapsedMs", "Elapsed", "ms", ([job]) => elapsedMsOf(job)],
  ["queuedMs", "Queued", "ms", ([job]) => job.startedMs && Math.max(0, job.startedMs - job.createdMs)],
  ["bytesProcessed", "Read", "bytes", jobFigure("bytesProcessed")],
  ["bytesBilled", "Billed", "bytes", jobFigure("bytesBilled")],
  ["shuffledBytes", "Shuffled", "bytes", stageFigure((stage) => stage.shuffledBytes)],
  ["spilledBytes", "Spilled", "bytes", stageFigure((stage) => stage.spilledBytes)],
  ["stages", "Stages", "count", (jobs) => sumKnown(jobs, ({ stages }) => stages?.length)],
];

/** Each gives undefined when the input does not say. */
const PROPERTIES: readonly [string, string, (job: Job) => string | readonly string[] | undefined][] = [
  ["principal", "Run by", (job) => job.principal],
  ["reservation", "Reservation", ({ reservation }) => (reservation === null ? [] : reservation)],
  ["priority", "Priority", (job) => job.priority],
  ["cacheHit", "From the cache", ({ cacheHit }) => (cacheHit === undefined ? undefined : cacheHit ? "yes" : "no")],
  ["tables", "Tables read", ({ tables }) => tables?.map(maskVolatile)],
  ["optimizations", "Optimizations", ({ optimizations }) => optimizations && Object.keys(optimizations)],
  [
    "metadataCache",
    "Metadata index used for",
    (job) => job.metadataCache?.flatMap(({ table, unusedReason }) => (unusedReason ? [] : maskVolatile(table))),
  ],
  [
    "materializedViews",
    "Materialized views used",
    (job) => job.materializedViews?.flatMap(({ view, chosen }) => (chosen ? view : [])),
  ],
  ["biEngine", "BI Engine", (job) => job.biEngine?.mode],
  ["insights", "BigQuery's insights", (job) => job.optimizations && (job.insights ?? []).map(({ kind }) => kind)],
];

function findDifferences(before: Job, after: Job): Difference[] {
  return PROPERTIES.flatMap(([name, label, valueOf]) => {
    const [was, is] = [before, after].map((job) => {
      const value = valueOf(job);
      return typeof value === "object" ? [...new Set(value)].sort().join(", ") || "none" : value;
    });
    return was === undefined || is === undefined || was === is ? [] : { name, label, before: was, after: is };
  });
}

function compareSql({ sql: before }: Job, { sql: after }: Job): SqlChange {
  if (!before?.text || !after?.text) return { status: "unknown", diff: [] };
  const diff = diffOf(before.text, after.text, { maxLines: Infinity, maxWidth: Infinity });
  return { status: diff.length === 0 && before.shape === after.shape ? "same" : "changed", diff };
}

/** Each run of a script has a temporary dataset of its own, and each SELECT an anonymous table. */
const destinationKey = ({ statementType, destination }: Job) =>
  destination && `${statementType ?? ""} ${maskVolatile(destination.replace(/\b_script\w+\./, ""))}`;

export function compareJobs(first: JobWithChildren, second: JobWithChildren): Comparison {
  const [[before, ...childrenBefore], [after, ...childrenAfter]] = [first, second];
  const [planBefore, planAfter] = [planOf(before), planOf(after)];
  return {
    before,
    after,
    totals: TOTALS.map(([name, label, unit, figureOf]) => ({
      name,
      label,
      unit,
      before: figureOf(first),
      after: figureOf(second),
    })),
    differences: findDifferences(before, after),
    sql: compareSql(before, after),
    stages: planBefore && planAfter ? matchStages(planBefore, planAfter) : [],
    children: matchByKeys(childrenBefore, childrenAfter, [(job) => job.sql?.shape, destinationKey]),
  };
}

/** Undefined when either figure is missing, or the first is zero. */
export const ratioOf = ({ before, after }: Match<number>): number | undefined =>
  before && after !== undefined ? after / before : undefined;
