// Defines what every part of the engine shares while it works on one batch, and the result that they add to.
import type { Calendar } from "../base/calendar.js";
import { lazy } from "../base/collections.js";
import { messageOf } from "../base/errors.js";
import { sumOf } from "../base/statistics.js";
import type { ChartData } from "../findings/chart-data.js";
import type { LedgerEvent } from "../findings/event.js";
import type { Contributor, Impact, Severity } from "../findings/finding.js";
import { MAIN_SHARE } from "../findings/same-cause.js";
import { severityOf } from "../findings/severity.js";
import { type Rule, findMissingColumns } from "../rules/rule.js";
import { type Deadlines, resolveDeadlines } from "../tables/deadlines.js";
import { type TableGraph, buildGraph } from "../tables/graph.js";
import { NO_COST } from "../usage/cost.js";
import { type Pools, poolsOf, slotPoolId } from "../usage/pools.js";
import type { Origin } from "../workloads/accounts.js";
import type { Subject } from "../workloads/subject.js";
import type { Batch } from "./batch.js";
import { indexWaits } from "./index-waits.js";
import type { HourWaits } from "./jobs/state.js";
import type { RuleError, SuppressedRise } from "./result.js";
import { type Settings, calendarOf } from "./settings.js";
import type { EngineState } from "./state.js";

export interface BatchResult {
  readonly events: LedgerEvent[];
  readonly errors: RuleError[];
  /** By finding id, for the findings that this batch changed. */
  readonly charts: Map<string, ChartData>;
  readonly suppressed: SuppressedRise[];
}

export interface BatchContext extends BatchResult {
  readonly state: EngineState;
  readonly settings: Settings;
  /** Those that are on for the input, each cause before its effects. */
  readonly rules: readonly Rule[];
  readonly calendar: Calendar;
  readonly nowMs: number;
  /** Read when they are first asked for, which must be after the batch has been stored. */
  readonly pools: Pools;
  /** The same, once edits have been linked too. */
  readonly graph: () => TableGraph;
  readonly deadlines: () => Deadlines;
  /** The ids of the subjects that the workload and pool rules have been asked about. */
  readonly asked: Set<string>;
  /** The queue waits of the batch's jobs in one pool and hour: of one project, if projects are read apart. */
  waitsIn(origin: Origin, hourMs: number): HourWaits;
}

/** A JSON export leaves out a column that is always null, such as a good day's errors. So open findings keep their rule on. */
function selectRules({ ledger }: EngineState, { registry }: Settings, columns: Batch["columns"]): Rule[] {
  const withFindings = lazy(() => new Set(ledger.openFindings().map(({ rule }) => rule)));
  return registry.rules.all.filter(
    (rule) => findMissingColumns(rule, columns).length === 0 || withFindings().has(rule.id),
  );
}

export function createContext(state: EngineState, settings: Settings, batch: Batch): BatchContext {
  const { untilMs: nowMs, summaries, scope, columns } = batch;
  const calendar = calendarOf(settings);
  const graph = lazy(() => buildGraph(state, calendar, nowMs));
  return {
    waitsIn: indexWaits(summaries, scope !== undefined),
    state,
    settings,
    rules: selectRules(state, settings, columns),
    calendar,
    nowMs,
    pools: poolsOf(state, calendar, settings.pricing, nowMs),
    graph,
    deadlines: lazy(() => resolveDeadlines(graph(), settings.deadlines)),
    asked: new Set(),
    events: [],
    errors: [],
    charts: new Map(),
    suppressed: [],
  };
}

/** A rule that throws is reported, and the other rules go on. */
export function noteRuleError(context: BatchContext, rule: Rule, subject: Subject, error: unknown): void {
  context.errors.push({ rule: rule.id, workload: subject.name, message: messageOf(error) });
}

/**
 * Judged against the usual week of the subject's reservation if it names one, and otherwise of its project. Developers
 * often have a small project to themselves, so their builds are judged against all projects.
 */
export function severityFor(
  context: BatchContext,
  subject: Subject,
  impact: Impact,
  contributors: readonly Contributor[] = [],
): Severity {
  const { settings, pools, state, graph } = context;
  const isDevelopment = (id: string) =>
    state.statements.get(id)?.development && graph().steps.get(id)?.workload().isDevelopment();
  const ofDevelopers = sumOf(contributors, ({ id, share }) => (isDevelopment(id) ? share : 0));
  if (isDevelopment(subject.id) ?? ofDevelopers >= MAIN_SHARE)
    return severityOf(impact, settings, pools.usualWeekOfAll());
  const pool = subject.reservation
    ? pools.get(slotPoolId({ reservation: subject.reservation }))
    : pools.projectOf(subject);
  return severityOf(impact, settings, pool?.usualWeek() ?? NO_COST);
}

/** Hours with no jobs are known to have had none up to here. After a file's last job, the export may just have ended. */
export const knownUntilMsOf = ({ state, nowMs }: BatchContext, { scope, complete }: Batch): number =>
  scope || complete
    ? nowMs
    : Math.min(
        nowMs,
        Array.from(state.statements.values()).reduce((ms, { lastMs }) => Math.max(ms, lastMs), 0),
      );
