// Reads a calendar month's cost, with a forecast while it is under way.
import { type Calendar, calendarIn, formatMonth, formatTime, startOfDay } from "../base/calendar.js";
import { InputError } from "../base/errors.js";
import { isoTime } from "../base/units.js";
import { type CostRow, type CostSettings, readCostRows } from "./cost-rows.js";
import { NO_COST } from "./cost.js";
import { type DayRange, includesDay, monthOf } from "./days.js";
import { FORECAST_DAYS, forecastRest } from "./forecast.js";
import type { UsageHistory } from "./history/history.js";
import type { NamedCost } from "./top-keys.js";
import type { RowPart, TopPeriod } from "./top.js";

export interface MonthCost {
  readonly range: DayRange;
  /** The month's rows, after those of the earlier days that its forecast rests on. */
  readonly rows: readonly CostRow[];
  /** What each row is expected to add. Undefined for a month that has ended, or when no whole day is known. */
  readonly expected?: ReadonlyMap<CostRow, number>;
}

/** The days that `readMonth` reads. */
export function daysOfMonthCost(day: number, nowMs: number, calendar: Calendar): DayRange {
  const [{ fromDay, toDay }, today] = [monthOf(day), calendar.dayOf(nowMs)];
  return {
    fromDay: today < toDay ? Math.min(fromDay, today - FORECAST_DAYS) : fromDay,
    toDay: Math.min(toDay, today + 1),
  };
}

export function readMonth(
  usage: UsageHistory,
  day: number,
  nowMs: number,
  settings: CostSettings,
  readRows: typeof readCostRows = readCostRows,
): MonthCost {
  const calendar = calendarIn(settings.timeZone);
  const [range, today, firstDay] = [monthOf(day), calendar.dayOf(nowMs), usage.firstDay ?? Infinity];
  const read = readRows(usage, daysOfMonthCost(day, nowMs, calendar), settings);
  // At midnight the new day has not begun, even if the state holds jobs of it.
  const rows = nowMs > startOfDay(today, calendar) ? read : read.filter((row) => row.day < today);
  const isUnderWay = includesDay(range, today) && firstDay < today;
  return { range, rows, expected: isUnderWay ? forecastRest(rows, firstDay, nowMs, calendar) : undefined };
}

/** The parts of the rows of `top --month`. `costs` are those of `month.rows`. */
export const partsOfMonth = ({ range, expected }: MonthCost, costs: readonly NamedCost[]): RowPart[] =>
  costs.flatMap(({ name, day, cost, row }) => {
    const isInMonth = includesDay(range, day);
    if (!isInMonth && !expected?.has(row)) return [];
    return {
      name,
      current: isInMonth ? cost : NO_COST,
      before: NO_COST,
      expectedUsd: expected && (expected.get(row) ?? 0),
    };
  });

/** As far as it has gone. It throws for a month that has not begun. */
export function periodOfMonth(day: number, nowMs: number, calendar: Calendar): TopPeriod {
  const { fromDay, toDay } = monthOf(day);
  const fromMs = startOfDay(fromDay, calendar);
  if (nowMs < fromMs)
    throw new InputError(`The history ends ${formatTime(nowMs, calendar)}, before ${formatMonth(day)}.`);
  return { from: isoTime(fromMs), to: isoTime(Math.min(nowMs, startOfDay(toDay, calendar))) };
}
