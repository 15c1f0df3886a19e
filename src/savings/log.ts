// Remembers when each saving was first seen, and measures what it saved once it has gone.
import { lazy } from "../base/collections.js";
import { sumOf } from "../base/statistics.js";
import { DAY } from "../base/units.js";
import { calendarOf } from "../engine/settings.js";
import { type EngineState, readUntilMs } from "../engine/state.js";
import { type TableGraph, buildGraph } from "../tables/graph.js";
import { logicalNameOf } from "../tables/names.js";
import type { GraphStep } from "../tables/table.js";
import { scopeKey } from "../workloads/scope.js";
import { daysOfBill, readBills } from "./bill.js";
import { type SavingsResult, findSavings } from "./index.js";
import type { Saving } from "./saving.js";
import type { SavingsSettings } from "./view.js";
import { WEEKS_A_MONTH, priceWeeks } from "./weekly-cost.js";

/** A saving as it was first seen. Each day is the last whole day of the check that found this. */
export interface LoggedSaving extends Pick<
  Saving,
  "id" | "kind" | "title" | "usdPerMonth" | "baselineUsdPerMonth" | "certainty" | "owner" | "workloads"
> {
  /** The title of its first fix. */
  readonly fix?: string;
  readonly firstDay: number;
  readonly goneDay?: number;
  /** Set a week after it has gone, if its workloads then cost clearly less. */
  readonly saved?: { readonly day: number; readonly beforeUsd: number; readonly afterUsd: number };
}

export interface SavingsLog {
  /** The last whole day when it was last brought up to date. */
  day: number;
  savings: readonly LoggedSaving[];
  /** Only in a state that is slow to load: that day's whole result, and a hash of the settings behind it. */
  daily?: { readonly settings: string; readonly json: string };
}

/** A saving that comes back within this time, and saved nothing meanwhile, is not new. */
const KEPT_DAYS = 56;
/** A smaller fall, as a share of the cost and of the saving that was expected, may be noise. */
const MIN_FALL = 0.2;

const tablesOf = ({ tables: { reads, writes } }: GraphStep) =>
  [...reads, ...(writes ? [writes] : [])].map(logicalNameOf);

/** The steps, and those that may have taken their place: new ones of the same principal on the same tables. */
function withSuccessors(steps: readonly GraphStep[], graph: TableGraph, sinceMs: number): GraphStep[] {
  const keysOf = (step: GraphStep) => tablesOf(step).map((table) => `${step.statement.identity.principal} ${table}`);
  const keys = new Set(steps.flatMap(keysOf));
  const successors = [...graph.steps.values()].filter(
    (step) =>
      step.statement.firstMs > sinceMs &&
      step.workload().firstMs > sinceMs &&
      keysOf(step).some((key) => keys.has(key)),
  );
  return [...new Set([...steps, ...successors])];
}

/**
 * Returns a comparison of the week since a saving went with the week before last. A saving can take a week to go from
 * the list, so the week between has some of each.
 */
function createMeasure(state: EngineState, settings: SavingsSettings, counted: Set<string>) {
  const [calendar, nowMs] = [calendarOf(settings), readUntilMs(state) ?? 0];
  const [graph, today] = [buildGraph(state, calendar, nowMs), calendar.dayOf(nowMs)];
  const { fromDay, toDay } = daysOfBill(state, calendar, 3);
  const billBefore = readBills(state, { fromDay, toDay: toDay - 14 }, settings);
  const billAfter = readBills(state, daysOfBill(state, calendar, 1), settings);
  const isWatched = ({ statement }: GraphStep) =>
    (state.read.get(scopeKey(statement.identity))?.untilMs ?? 0) > nowMs - 2 * DAY;

  return ({ workloads, usdPerMonth }: LoggedSaving): LoggedSaving["saved"] => {
    const own = workloads.flatMap((id) => (counted.has(id) ? [] : (graph.steps.get(id) ?? [])));
    // A workload that fails, or whose project is no longer read, costs nothing either.
    if (own.some((step) => step.workload().failures() ?? !isWatched(step))) return undefined;
    const steps = withSuccessors(own, graph, nowMs - 21 * DAY);
    const monthly = (usdOf: (step: GraphStep) => number | undefined) => WEEKS_A_MONTH * sumOf(steps, usdOf);
    const usdIn = (week: number) => monthly((step) => priceWeeks(step.workload(), today, settings.pricing)[week]?.usd);
    // How the autoscaler's idle slots are shared out is an estimate, so their fall counts only as far as it was expected.
    const heldUsd = monthly((step) => (billBefore(step)?.heldUsd ?? 0) - (billAfter(step)?.heldUsd ?? 0));
    const [beforeUsd, afterUsd] = [usdIn(2) + Math.min(usdPerMonth, Math.max(0, heldUsd)), usdIn(0)];
    if (beforeUsd - afterUsd < MIN_FALL * Math.max(beforeUsd, usdPerMonth)) return undefined;
    // Two savings on one workload must not both claim its fall.
    for (const id of workloads) counted.add(id);
    return { day: today - 1, beforeUsd, afterUsd };
  };
}

const lastWholeDayOf = (state: EngineState, settings: SavingsSettings) =>
  calendarOf(settings).dayOf(readUntilMs(state) ?? 0) - 1;

export const isLogBehind = (log: SavingsLog, state: EngineState, settings: SavingsSettings): boolean =>
  log.day < lastWholeDayOf(state, settings);

/** Every source must be up to date, and the usage of `daysOfBill` for three weeks must be loaded. */
export function updateSavingsLog(log: SavingsLog, state: EngineState, settings: SavingsSettings): SavingsResult {
  const day = lastWholeDayOf(state, settings);
  const result = findSavings(state, settings);
  const current = new Map(result.savings.map((saving) => [saving.id, saving]));
  const counted = log.savings.flatMap(({ saved, workloads }) => (saved && day - saved.day < 14 ? workloads : []));
  const measure = lazy(() => createMeasure(state, settings, new Set(counted)));
  const known = log.savings.flatMap((logged): LoggedSaving | [] => {
    const standing = current.get(logged.id);
    if (standing && logged.saved) return [];
    current.delete(logged.id);
    if (standing) return { ...logged, workloads: standing.workloads, goneDay: undefined };
    const { goneDay = day } = logged;
    if (day - goneDay > KEPT_DAYS) return [];
    const isDue = log.day < goneDay + 7 && day >= goneDay + 7;
    return isDue ? { ...logged, saved: measure()(logged) } : { ...logged, goneDay };
  });
  const fresh = Array.from(current.values(), (saving) => {
    const { id, kind, title, usdPerMonth, baselineUsdPerMonth, certainty, owner, workloads, fixes } = saving;
    const fix = fixes[0]?.title;
    return { id, kind, title, usdPerMonth, baselineUsdPerMonth, certainty, owner, workloads, fix, firstDay: day };
  });
  [log.day, log.savings] = [day, [...known, ...fresh]];
  return result;
}

/** A saving that has come true. This is public JSON. */
export interface ConfirmedSaving extends Pick<Saving, "id" | "kind" | "title" | "owner" | "baselineUsdPerMonth"> {
  /** What its workloads cost in a month, before and since, and the difference. */
  readonly beforeUsdPerMonth: number;
  readonly afterUsdPerMonth: number;
  readonly savedUsdPerMonth: number;
}

/** Those that were measured in the seven days from `fromDay`, the largest first. */
export const listConfirmed = (savings: readonly LoggedSaving[], fromDay: number): ConfirmedSaving[] =>
  savings
    .flatMap(({ id, kind, title, owner, saved, usdPerMonth, baselineUsdPerMonth }) => {
      if (!saved || saved.day < fromDay || saved.day >= fromDay + 7) return [];
      const savedUsdPerMonth = saved.beforeUsd - saved.afterUsd;
      return {
        id,
        kind,
        title,
        owner,
        beforeUsdPerMonth: saved.beforeUsd,
        afterUsdPerMonth: saved.afterUsd,
        savedUsdPerMonth,
        baselineUsdPerMonth: (savedUsdPerMonth * baselineUsdPerMonth) / usdPerMonth,
      };
    })
    .sort((a, b) => b.savedUsdPerMonth - a.savedUsdPerMonth);
