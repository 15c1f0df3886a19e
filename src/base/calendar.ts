// The one calendar: local days in a time zone, the patterns that work follows, and how days are written.
import { DAY, HOUR, floorTo } from "./units.js";

/** Wall-clock time in one time zone. A day is a count of local days since 1970-01-01. */
export interface Calendar {
  readonly timeZone: string;
  /** The local time, written as if it were UTC. */
  localMs(ms: number): number;
  dayOf(ms: number): number;
}

const calendars = new Map<string, Calendar>();

export function calendarIn(timeZone: string): Calendar {
  let calendar = calendars.get(timeZone);
  if (!calendar) {
    const localMs = timeZone === "UTC" ? (ms: number) => ms : wallClock(timeZone);
    calendars.set(timeZone, (calendar = { timeZone, localMs, dayOf: (ms) => Math.floor(localMs(ms) / DAY) }));
  }
  return calendar;
}

function wallClock(timeZone: string): (ms: number) => number {
  const format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  const offsets = new Map<number, number>();
  return (ms) => {
    const hourMs = floorTo(ms, HOUR);
    let offset = offsets.get(hourMs);
    if (offset === undefined) {
      offset = Date.parse(`${format.format(hourMs).replace(" ", "T")}Z`) - hourMs;
      offsets.set(hourMs, offset);
    }
    return ms + offset;
  };
}

/** When a local day begins. The offset is looked up twice, since it can differ between UTC's midnight and the local one. */
export function startOfDay(day: number, calendar: Calendar): number {
  const guessMs = 2 * day * DAY - calendar.localMs(day * DAY);
  return guessMs + day * DAY - calendar.localMs(guessMs);
}

export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"] as const;

/** 0 is Monday. */
export const weekdayOf = (day: number): number => (day + 3) % 7;

export const isWeekend = (day: number): boolean => weekdayOf(day) >= 5;

const monthStarts = new Map<number, number>();

/** The first day of a day's month. */
export function startOfMonth(day: number): number {
  let start = monthStarts.get(day);
  if (start === undefined) monthStarts.set(day, (start = day - new Date(day * DAY).getUTCDate() + 1));
  return start;
}

/** The first day of the month that comes `count` months after that of `day`. */
export function addMonths(day: number, count: number): number {
  const date = new Date(startOfMonth(day) * DAY);
  return date.setUTCMonth(date.getUTCMonth() + count) / DAY;
}

/** `2026-04-14`. */
export const isoDay = (day: number): string => new Date(day * DAY).toISOString().slice(0, 10);

/** `April 2026`. */
export const formatMonth = (day: number): string =>
  new Date(day * DAY).toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" });

/** A monthly close takes this many days on either side of the first of the month. */
export const CLOSE_DAYS = 3;

/** Whether a day is one of its month's last three, or no later than its third working day. */
export function turnOfMonth(day: number): "month start" | "month end" | undefined {
  const first = startOfMonth(day);
  // From Thursday on, the third working day lies beyond a weekend.
  const weekendDays = [0, 0, 0, 2, 2, 2, 1][weekdayOf(first)] ?? 0;
  if (day < first + CLOSE_DAYS + weekendDays) return "month start";
  return startOfMonth(day + CLOSE_DAYS) > first ? "month end" : undefined;
}

/** A cycle of the calendar on which work repeats. */
export interface Period {
  readonly name: "day" | "week" | "month";
  /** The same day in the period before. */
  dayBefore(day: number): number;
  /** How many days from that a run may fall, as a monthly one does that waits for a working day. */
  readonly slackDays: number;
}

function dayInMonthBefore(day: number): number {
  const first = startOfMonth(day);
  return Math.min(startOfMonth(first - 1) + day - first, first - 1);
}

export const DAILY: Period = { name: "day", dayBefore: (day) => day - 1, slackDays: 0 };
export const WEEKLY: Period = { name: "week", dayBefore: (day) => day - 7, slackDays: 0 };
export const MONTHLY: Period = { name: "month", dayBefore: dayInMonthBefore, slackDays: CLOSE_DAYS };

/** `Tue 14 Apr`. */
export function formatDay(day: number): string {
  const [weekday, date, month] = new Date(day * DAY).toUTCString().split(/,? /);
  return [weekday, Number(date), month].join(" ");
}

/** `Tue 14 Apr 05:40 UTC`. */
export function formatTime(ms: number, calendar: Calendar): string {
  const clock = new Date(calendar.localMs(ms)).toISOString().slice(11, 16);
  return `${formatDay(calendar.dayOf(ms))} ${clock} ${calendar.timeZone}`;
}
