// Reads exact daily totals as a series with no gaps, and the rate at which a workload is running now.
import { type Calendar, startOfDay } from "../../base/calendar.js";
import { DAY, HOUR } from "../../base/units.js";
import type { Pricing } from "../../usage/pricing.js";
import type { DayTotals } from "../../workloads/history/daily-totals.js";
import { countRuns, sumTotals } from "../../workloads/history/totals.js";
import type { Workload } from "../../workloads/workload.js";
import { NO_SPEND, type Spend, scaleSpend, spendOfTotals } from "./spend.js";

export interface SpendDays {
  /** The day of the last moment that has been read. */
  readonly today: number;
  readonly lastWholeDay: number;
  on(day: number): Spend;
  /** From `fromDay` up to and not including `toDay`. */
  between(fromDay: number, toDay: number): Spend[];
}

export interface SpendContext {
  readonly nowMs: number;
  readonly calendar: Calendar;
  readonly pricing: Pricing;
}

export const daysBetween = (fromDay: number, toDay: number): number[] =>
  Array.from({ length: Math.max(0, toDay - fromDay) }, (_, i) => fromDay + i);

export function readSpendDays(days: readonly DayTotals[], { nowMs, calendar, pricing }: SpendContext): SpendDays {
  const byDay = new Map(days.map(({ day, totals }) => [day, totals]));
  const on = (day: number) => {
    const totals = byDay.get(day);
    return totals ? spendOfTotals(totals, pricing) : NO_SPEND;
  };
  return {
    today: calendar.dayOf(nowMs - 1),
    lastWholeDay: calendar.dayOf(nowMs) - 1,
    on,
    between: (fromDay, toDay) => daysBetween(fromDay, toDay).map(on),
  };
}

/** Two weeks are needed to have seen each weekday twice. */
const DAYS_TO_DROP_HIGHEST = 14;

/** A heavy but ordinary day: the second highest, so that one bad day does not hide the next. */
export const heavyValue = (values: readonly number[]): number =>
  values.toSorted((a, b) => b - a)[values.length >= DAYS_TO_DROP_HIGHEST ? 1 : 0] ?? 0;

/** Fewer runs than this may be someone who tries a query by hand. */
export const MANY_RUNS = 10;

/** A burst, such as a few builds in a row, is over before this. */
const STEADY_MS = 2.5 * HOUR;

/** What a day costs at the rate of the last two hours, if that rate has made `runsSoFar` since `onsetDay` and goes on. */
export function projectDay(
  workload: Workload,
  onsetDay: number,
  runsSoFar: number,
  { nowMs, calendar, pricing }: SpendContext,
): Spend | undefined {
  const { lastMs } = workload.latest;
  const hours = workload.statements.flatMap(({ history }) => history.hours);
  const recent = spendOfTotals(sumTotals(hours.map(({ totals }) => totals)), pricing);
  const spanMs = lastMs - Math.min(...hours.map(({ firstEndMs }) => firstEndMs));
  const gapMs = spanMs / (recent.runs - 1);
  const goesOn = nowMs - lastMs <= gapMs + HOUR / 4;
  const steady = recent.runs > 1 && spanMs >= 0.75 * HOUR && goesOn && runsSoFar * gapMs >= STEADY_MS;
  // On a later day the rate must have held since midnight, or these are only the hours in which it always runs.
  const last = workload.days().at(-1);
  const paused =
    last && last.day > onsetDay && countRuns(last.totals) * gapMs < 0.75 * (lastMs - startOfDay(last.day, calendar));
  return steady && !paused ? scaleSpend(recent, DAY / gapMs / recent.runs) : undefined;
}
