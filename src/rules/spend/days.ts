// Reads exact daily totals as a series with no gaps, and the rate at which a workload is running now.
import { type Calendar, startOfDay, weekdayOf } from "../../base/calendar.js";
import { sumOf } from "../../base/statistics.js";
import { DAY, HOUR, WEEK } from "../../base/units.js";
import type { Sample } from "../../detection/spike.js";
import { type Ending, resolutionOf } from "../../findings/resolution.js";
import { type Cost, NO_COST, extraCost, scaleCost } from "../../usage/cost.js";
import { type DayCost, daysBetween } from "../../usage/days.js";
import type { Pricing } from "../../usage/prices.js";
import { priceDays, priceTotals, ratesOf } from "../../usage/pricing.js";
import { countRuns, sumTotals } from "../../workloads/history/totals.js";
import type { Workload } from "../../workloads/workload.js";

export interface CostDays {
  /** The day of the last moment that has been read. */
  readonly today: number;
  readonly lastWholeDay: number;
  on(day: number): Cost;
  /** From `fromDay` up to and not including `toDay`. */
  between(fromDay: number, toDay: number): Cost[];
}

export interface CostContext {
  readonly nowMs: number;
  readonly calendar: Calendar;
  readonly pricing: Pricing;
}

/** These rules are about the bill, so they leave out slot time on demand. */
const billedPart = (cost: Cost): Cost => ({ ...cost, slotMs: cost.reservedSlotMs });

export function readCostDays(days: readonly DayCost[], { nowMs, calendar }: CostContext): CostDays {
  const byDay = new Map(days.map(({ day, cost }) => [day, billedPart(cost)]));
  const on = (day: number) => byDay.get(day) ?? NO_COST;
  return {
    today: calendar.dayOf(nowMs - 1),
    lastWholeDay: calendar.dayOf(nowMs) - 1,
    on,
    between: (fromDay, toDay) => daysBetween(fromDay, toDay).map(on),
  };
}

export const readWorkloadDays = (workload: Workload, context: CostContext): CostDays =>
  readCostDays(priceDays(workload.days(), ratesOf(workload, context.pricing)), context);

/** One figure of a day, for the spike detector. */
export const sampleOfDay = (day: number, value: number): Sample => ({ atMs: day * DAY, value });

/** A resolution whose `before` and `after` are the cost of a day. */
export function resolveDailyCost(lead: string, before: Cost, after: Cost, lastedDays: number): Ending {
  const extra = { weekly: scaleCost(extraCost(before, after), 7), lastedMs: lastedDays * DAY };
  return resolutionOf({ lead, change: { before: before.usd, after: after.usd, unit: "usd", per: "day" }, extra });
}

/** Fewer runs than this may be someone who tries a query by hand. */
export const MANY_RUNS = 10;

/** A burst, such as a few builds in a row, is over before this. */
const STEADY_MS = 2.5 * HOUR;

/** What a day costs at the rate of the last two hours, if that rate has made `runsSoFar` since `onsetDay` and goes on. */
export function projectDay(
  workload: Workload,
  onsetDay: number,
  runsSoFar: number,
  { nowMs, calendar, pricing }: CostContext,
): Cost | undefined {
  const { lastMs } = workload.latest;
  const hours = workload.statements.flatMap(({ history }) => history.hours);
  const recent = billedPart(priceTotals(sumTotals(hours.map(({ totals }) => totals)), ratesOf(workload, pricing)));
  const spanMs = lastMs - Math.min(...hours.map(({ firstEndMs }) => firstEndMs));
  const gapMs = spanMs / (recent.runs - 1);
  const goesOn = nowMs - lastMs <= gapMs + HOUR / 4;
  const steady = recent.runs > 1 && spanMs >= 0.75 * HOUR && goesOn && runsSoFar * gapMs >= STEADY_MS;
  // On a later day the rate must have held since midnight, or these are only the hours in which it always runs.
  const last = workload.days().at(-1);
  const paused =
    last && last.day > onsetDay && countRuns(last.totals) * gapMs < 0.75 * (lastMs - startOfDay(last.day, calendar));
  return steady && !paused ? scaleCost(recent, DAY / gapMs / recent.runs) : undefined;
}

/** A time of day this far from every earlier run is one at which the workload rests. */
const REST_MARGIN_MS = 1.5 * HOUR;

/**
 * The share of a week in which it ran before `onsetDay`, as a dashboard does in working hours. It is 1 once a run has come
 * at another time, since a timer or a loop does not rest.
 */
export function findActiveShare(workload: Workload, onsetDay: number, calendar: Calendar): number {
  const timesMs = workload.runs().map(({ endMs }) => calendar.localMs(endMs));
  const [before, since] = [timesMs.filter((ms) => ms < onsetDay * DAY), timesMs.filter((ms) => ms >= onsetDay * DAY)];
  const starts = before.map((ms) => ms % DAY).sort((a, b) => a - b);
  const rests = starts
    .map((fromMs, i) => ({ fromMs, lengthMs: (starts[i + 1] ?? (starts[0] ?? 0) + DAY) - fromMs }))
    .filter(({ lengthMs }) => lengthMs > 2 * REST_MARGIN_MS);
  const weekdayAt = (ms: number) => weekdayOf(Math.floor(ms / DAY));
  const weekdays = new Set(before.map(weekdayAt));
  const knowsWeek = onsetDay * DAY - (before[0] ?? Infinity) >= WEEK;
  const isInRest = (ms: number) =>
    (knowsWeek && !weekdays.has(weekdayAt(ms))) ||
    rests.some(
      ({ fromMs, lengthMs }) => Math.abs(((ms - fromMs) % DAY) - lengthMs / 2) < lengthMs / 2 - REST_MARGIN_MS,
    );
  const activeMs = DAY - sumOf(rests, ({ lengthMs }) => lengthMs);
  // A few fixed times a day are a schedule, and it has left that.
  if (activeMs < 2 * REST_MARGIN_MS || since.some(isInRest)) return 1;
  return (activeMs / DAY) * (knowsWeek ? weekdays.size / 7 : 1);
}
