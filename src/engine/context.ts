// Defines what every part of the engine shares while it works on one batch, and the result that they add to.
import type { Calendar } from "../base/calendar.js";
import { lazy } from "../base/collections.js";
import { messageOf } from "../base/errors.js";
import type { ChartData } from "../findings/chart-data.js";
import type { LedgerEvent } from "../findings/event.js";
import type { Impact, Severity } from "../findings/finding.js";
import { severityOf } from "../findings/severity.js";
import { type Rule, findMissingColumns } from "../rules/rule.js";
import { NO_COST } from "../usage/cost.js";
import { type Pools, poolsOf, slotPoolId } from "../usage/pools.js";
import type { Origin } from "../workloads/accounts.js";
import type { Waits } from "../workloads/history/waits.js";
import type { Subject } from "../workloads/subject.js";
import type { Batch } from "./batch.js";
import { indexWaits } from "./index-waits.js";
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
  /** The ids of the subjects that the workload and pool rules have been asked about. */
  readonly asked: Set<string>;
  /** The project that the batch was read from, if it has only one. */
  readonly project?: string;
  /** The queue waits of the batch's jobs in one pool and hour. */
  waitsIn(origin: Origin, hourMs: number): Waits;
}

/** A JSON export leaves out a column that is always null, such as a good day's errors. So open findings keep their rule on. */
function selectRules({ ledger }: EngineState, { registry }: Settings, columns: Batch["columns"]): Rule[] {
  const withFindings = lazy(() => new Set(ledger.openFindings().map(({ rule }) => rule)));
  return registry.rules.all.filter(
    (rule) => findMissingColumns(rule, columns).length === 0 || withFindings().has(rule.id),
  );
}

export const createContext = (
  state: EngineState,
  settings: Settings,
  { untilMs: nowMs, summaries, scope, columns }: Batch,
): BatchContext => ({
  project: scope?.project,
  waitsIn: indexWaits(summaries),
  state,
  settings,
  rules: selectRules(state, settings, columns),
  calendar: calendarOf(settings),
  nowMs,
  pools: poolsOf(state, calendarOf(settings), settings.pricing, nowMs),
  asked: new Set(),
  events: [],
  errors: [],
  charts: new Map(),
  suppressed: [],
});

/** A rule that throws is reported, and the other rules go on. */
export function noteRuleError(context: BatchContext, rule: Rule, subject: Subject, error: unknown): void {
  context.errors.push({ rule: rule.id, workload: subject.name, message: messageOf(error) });
}

/** Judged against the usual week of the subject's reservation if it names one, and otherwise of its project. */
export function severityFor({ settings, pools }: BatchContext, subject: Subject, impact: Impact): Severity {
  const pool = subject.reservation
    ? pools.get(slotPoolId({ reservation: subject.reservation }))
    : pools.projectOf(subject);
  return severityOf(impact, settings, pool?.usualWeek() ?? NO_COST);
}
