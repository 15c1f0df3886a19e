// Runs the engine over a whole history in memory, one tick at a time. An audit is a replay with daily ticks.
import { sumOf } from "../base/statistics.js";
import { DAY, isoTime } from "../base/units.js";
import { addNeighbours } from "../engine/add-neighbours.js";
import { advance } from "../engine/advance.js";
import { checkBudgets } from "../engine/check-budgets.js";
import type { Coverage, RuleError, SuppressedRise } from "../engine/result.js";
import { type Settings, calendarOf } from "../engine/settings.js";
import { type EngineState, emptyState } from "../engine/state.js";
import type { ChartData } from "../findings/chart-data.js";
import type { LedgerEvent } from "../findings/event.js";
import type { Finding } from "../findings/finding.js";
import { Ledger } from "../findings/ledger.js";
import { findMissingColumns } from "../rules/rule.js";
import { createHeldReader } from "../sources/held-reader.js";
import type { Source } from "../sources/source.js";
import { ALL_DAYS, type CostRow, addCostRow, priceEachDay } from "../usage/cost-rows.js";
import { emptyUsage } from "../usage/history/history.js";
import { type PeriodCost, periodCostOf } from "../usage/period-cost.js";
import { nameCosts, partsIn } from "../usage/top-keys.js";
import { addTotals, countNotJudged, noTotals } from "../workloads/history/totals.js";
import { listVolatilePatterns } from "../workloads/volatile/index.js";
import { checkDeadlines } from "./check-deadlines.js";
import { type TickOptions, readTicks } from "./ticks.js";

export interface Replay {
  readonly events: readonly LedgerEvent[];
  /** Every finding as it last stood. */
  readonly findings: readonly Finding[];
  readonly suppressed: readonly SuppressedRise[];
  readonly charts: ReadonlyMap<string, ChartData>;
  readonly cost: PeriodCost;
  readonly coverage: Coverage;
  /** As it stands at the end. */
  readonly state: EngineState;
}

export interface ReplayOptions extends TickOptions {
  /** Called at the end of each tick, with its events and the ledger as it then stands. */
  readonly onTick?: (atMs: number, events: readonly LedgerEvent[], ledger: Ledger) => void;
}

const MAX_RULE_ERRORS = 20;
const AUDIT_TICKS: TickOptions = { everyMs: DAY };

const keyOf = ({ rule, workload }: Finding | SuppressedRise) => `${rule} ${workload.id}`;

/** Runs the engine over a source's history, in memory, as a schedule with this interval would have. */
export async function replay(
  source: Source,
  settings: Settings,
  nowMs: number,
  options: ReplayOptions = AUDIT_TICKS,
  onBatch?: (outcome: ReturnType<typeof advance>, state: EngineState) => void,
): Promise<Replay> {
  const { everyMs, onTick } = options;
  const { columns } = source.notes();
  const state = emptyState(emptyUsage(false));
  const held = createHeldReader(source, state.usage, calendarOf(settings), nowMs);
  const events: LedgerEvent[] = [];
  const charts = new Map<string, ChartData>();
  /** The last for each rule and workload, oldest first. */
  const suppressed = new Map<string, SuppressedRise>();
  const ruleErrors: RuleError[] = [];
  const totals = noTotals();
  let [fromMs, toMs, open] = [Infinity, -Infinity, 0];
  // A tick that is longer than a day, or that spans midnight, comes in several batches.
  let tick: { atMs: number; firstEvent: number } | undefined;
  const endTick = () => tick && onTick?.(tick.atMs, events.slice(tick.firstEvent), state.ledger);
  for await (const batch of readTicks(source, nowMs, options, (scope) => listVolatilePatterns(state, scope))) {
    const atMs = Math.ceil(batch.untilMs / everyMs) * everyMs;
    if (atMs !== tick?.atMs) {
      endTick();
      tick = { atMs, firstEvent: events.length };
    }
    for (const summary of batch.summaries) {
      addTotals(totals, summary.totals);
      fromMs = Math.min(fromMs, summary.firstEndMs);
      toMs = Math.max(toMs, summary.lastEndMs);
    }
    open = batch.open?.length ?? 0;
    const outcome = advance(state, await held.addTo({ ...batch, columns }), settings);
    const budgets = checkBudgets(state, settings, batch.untilMs);
    outcome.events.push(...budgets.events);
    outcome.errors.push(...budgets.errors);
    onBatch?.(outcome, state);
    const at = isoTime(atMs);
    // An audit reports only how things stand at the end, while a replay shows each alert as it would have been sent.
    const progress = options !== AUDIT_TICKS ? "current" : batch.untilMs < nowMs ? "behind" : "caught-up";
    for (const event of await addNeighbours(outcome.events, state, source, { progress })) events.push({ ...event, at });
    for (const rise of outcome.suppressed) {
      suppressed.delete(keyOf(rise));
      suppressed.set(keyOf(rise), rise);
    }
    for (const { finding } of outcome.events) if (finding.status === "open") suppressed.delete(keyOf(finding));
    for (const [id, chart] of outcome.charts) charts.set(id, chart);
    ruleErrors.push(...outcome.errors.slice(0, MAX_RULE_ERRORS - ruleErrors.length));
  }
  endTick();
  const findings = new Map([...events, ...state.ledger.entries()].map(({ finding }) => [finding.id, finding]));
  const { unreadableRows, unreadable, warnings, unfinished = open } = source.notes();
  const rulesOff = settings.registry.rules.all
    .map((rule) => ({ rule: rule.id, missingColumns: findMissingColumns(rule, columns) }))
    .filter(({ missingColumns }) => missingColumns.length > 0);
  // The rows of all days together would take more memory than the state.
  const sums = new Map<string, CostRow>();
  for (const rows of priceEachDay(state.usage, ALL_DAYS, settings)) for (const row of rows) addCostRow(sums, row);
  const costRows = [...sums.values()];
  const parts = partsIn(nameCosts(costRows, "workload", state), ALL_DAYS);
  const coverage = {
    jobsRead: totals.jobs + unfinished,
    slotMs: sumOf(costRows, ({ cost }) => cost.slotMs),
    onDemandBytes: totals.onDemandBytes,
    from: totals.jobs > 0 ? isoTime(fromMs) : null,
    to: totals.jobs > 0 ? isoTime(toMs) : null,
    workloads: new Set(parts.flatMap(({ name }) => name.workload?.id ?? [])).size,
    jobsJudged: totals.jobs - countNotJudged(totals),
    notJudged: totals.notJudged,
    withoutPlan: totals.withoutPlan,
    unfinished,
    unreadableRows,
    unreadable,
    rulesOff,
    ruleErrors,
    warnings: [...warnings, ...held.warnings, ...checkDeadlines(state, settings)],
  };
  const distinct = [...findings.values()].filter(({ expiry }) => expiry?.reason !== "merged");
  return {
    events,
    findings: distinct,
    suppressed: [...suppressed.values()].reverse(),
    cost: periodCostOf(parts),
    charts,
    coverage,
    state,
  };
}
