// Builds what every kind of saving looks at: the graph of tables, and the workloads that keep running with their cost.
import { type Calendar, startOfDay } from "../base/calendar.js";
import { append, lazy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import { DAY } from "../base/units.js";
import { type Settings, calendarOf } from "../engine/settings.js";
import { type EngineState, readUntilMs } from "../engine/state.js";
import { resolveDeadlines } from "../tables/deadlines.js";
import { type TableGraph, buildGraph } from "../tables/graph.js";
import { type Reads, indexReads } from "../tables/reads.js";
import { type GraphStep, type Table, isPipeline } from "../tables/table.js";
import { isTest } from "../tables/uses.js";
import { type Matcher, matches } from "../workloads/matcher.js";
import { shortenTable } from "../workloads/tables.js";
import { daysOfBill, readBills } from "./bill.js";
import { type Month, NO_MONTH, priceUsualMonth, priceWeeks } from "./weekly-cost.js";

export interface SavingsSettings extends Settings {
  readonly savings: {
    readonly minUsdPerMonth: number;
    readonly dismiss: readonly { readonly match: Matcher; readonly reason: string }[];
  };
}

export interface SavingsView {
  readonly state: EngineState;
  readonly settings: SavingsSettings;
  readonly graph: TableGraph;
  readonly calendar: Calendar;
  readonly nowMs: number;
  /** The last seven whole days. */
  readonly week: { readonly fromMs: number; readonly toMs: number };
  /** False when some jobs have not been read, so that a table may have readers that are not known. */
  readonly knowsAllJobs: boolean;
  /** The workloads that cost enough for a saving on one of them alone, in the order of their ids. */
  readonly costly: readonly GraphStep[];
  /** A kind adds what it had to leave out, in whole sentences. */
  readonly notes: string[];
  /** It is a pipeline, and has not stopped. */
  keepsRunning(step: GraphStep): boolean;
  /** Nothing, unless it keeps running. */
  monthOf(step: GraphStep): Month;
  /** In `week`. */
  countRuns(step: GraphStep): number;
  readsOf(table: Table): Reads;
  /** The tests that read it. */
  testsOf(table: Table): readonly GraphStep[];
  hasDeadline(table: Table): boolean;
  /** The user's reason, if they have dismissed it. */
  findDismissal(kind: string, key: string, owner: GraphStep): string | undefined;
}

export const idOfSaving = (kind: string, key: string): string => shortHash("saving", kind, key);

/** Without its project, if the step runs in that. */
export const nameOf = ({ name }: Table, { statement }: GraphStep): string =>
  shortenTable(name, statement.identity.project);

export const byId = (a: GraphStep, b: GraphStep): number => (a.statement.workloadId < b.statement.workloadId ? -1 : 1);

export function createView(state: EngineState, settings: SavingsSettings, knowsAllJobs: boolean): SavingsView {
  const { pricing, savings } = settings;
  const [calendar, nowMs] = [calendarOf(settings), readUntilMs(state) ?? 0];
  const [graph, today] = [buildGraph(state, calendar, nowMs), calendar.dayOf(nowMs)];
  const deadlines = resolveDeadlines(graph, settings.deadlines);

  const keepsRunning = (step: GraphStep) => {
    const idleMs = nowMs - step.statement.lastMs;
    return isPipeline(step) && (idleMs <= DAY || step.workload().schedule.latenessAfter(idleMs) !== "lapsed");
  };
  const billOf = readBills(state, daysOfBill(state, calendar, 1), settings);
  const months = new Map<GraphStep, Month>();
  for (const step of graph.steps.values())
    if (keepsRunning(step)) months.set(step, priceUsualMonth(step.workload(), today, calendar, pricing, billOf(step)));
  const monthOf = (step: GraphStep) => months.get(step) ?? NO_MONTH;

  const tests = lazy(() => {
    const byTable = new Map<Table | undefined, [GraphStep, ...GraphStep[]]>();
    for (const step of [...months.keys()].filter(({ statement }) => isTest(statement.identity)).sort(byId))
      for (const table of new Set(step.tables.reads.map((name) => graph.get(name)))) append(byTable, table, step);
    return byTable;
  });

  return {
    state,
    settings,
    graph,
    calendar,
    nowMs,
    week: { fromMs: startOfDay(today - 7, calendar), toMs: startOfDay(today, calendar) },
    knowsAllJobs,
    costly: [...months.keys()].filter((step) => monthOf(step).usd >= Math.max(savings.minUsdPerMonth, 0.01)).sort(byId),
    notes: [],
    keepsRunning: (step) => months.has(step),
    monthOf,
    countRuns: (step) => months.get(step)?.runs ?? priceWeeks(step.workload(), today, pricing)[0]?.runs ?? 0,
    readsOf: indexReads(graph, state.unnamedReads, nowMs),
    testsOf: (table) => tests().get(table) ?? [],
    hasDeadline: (table) => deadlines.has(table),
    findDismissal: (kind, key, owner) =>
      savings.dismiss.find(({ match }) =>
        matches(match, owner.workload().ref(), { id: idOfSaving(kind, key), rule: kind }),
      )?.reason,
  };
}
