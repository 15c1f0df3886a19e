// Keeps a statement's exact totals for each day, in a compact list.
import { type NotJudged, type Totals, addTotals, noTotals } from "./totals.js";

/** Exact totals by local day, as flat rows: the day, then the cells of `toRow`. Oldest first. */
export type DailyTotals = number[];

/** Three whole weeks, for the rules that judge a workload by its days. */
export const DAYS_KEPT = 22;

const SUMMED = [
  "jobs",
  "slotMs",
  "onDemandSlotMs",
  "freeSlotMs",
  "onDemandBytes",
  "modelBytes",
  "unpricedJobs",
  "withoutPlan",
] as const;
const COUNTED = ["cache-hit", "error", "no-figures"] as const;
/** The cells of a row. Their names are stored. */
export const TOTALS_COLUMNS = [...SUMMED, ...COUNTED] as const;
export const DAY_COLUMNS = ["day", ...TOTALS_COLUMNS] as const;
export type DayColumn = (typeof DAY_COLUMNS)[number];
const WIDTH = DAY_COLUMNS.length;

// `toRow` and `fromRow` name each field, since they run for every workload in every batch, and a loop over the names
// takes several times as long.
export const toRow = (totals: Totals): number[] => [
  totals.jobs,
  totals.slotMs,
  totals.onDemandSlotMs,
  totals.freeSlotMs,
  totals.onDemandBytes,
  totals.modelBytes,
  totals.unpricedJobs,
  totals.withoutPlan,
  totals.notJudged["cache-hit"] ?? 0,
  totals.notJudged.error ?? 0,
  totals.notJudged["no-figures"] ?? 0,
];

const fromRow = (days: readonly number[], at: number): Totals => ({
  jobs: days[at + 1] ?? 0,
  slotMs: days[at + 2] ?? 0,
  onDemandSlotMs: days[at + 3] ?? 0,
  freeSlotMs: days[at + 4] ?? 0,
  onDemandBytes: days[at + 5] ?? 0,
  modelBytes: days[at + 6] ?? 0,
  unpricedJobs: days[at + 7] ?? 0,
  notJudged: {},
  withoutPlan: days[at + 8] ?? 0,
});

/** The totals whose cells follow `at`. All the jobs of an unaudited stand-in share its reason, which is not stored. */
export function readRow(cells: readonly number[], at: number, unaudited?: NotJudged): Totals {
  const totals = fromRow(cells, at);
  if (unaudited) totals.notJudged[unaudited] = totals.jobs;
  COUNTED.forEach((reason, i) => {
    const count = cells[at + 1 + SUMMED.length + i];
    if (count) totals.notJudged[reason] = count;
  });
  return totals;
}

export function addToDay(days: DailyTotals, day: number, totals: Totals): void {
  let at = days.length;
  while (at > 0 && (days[at - WIDTH] ?? 0) >= day) at -= WIDTH;
  const row = toRow(totals);
  if (days[at] === day) row.forEach((cell, i) => (days[at + 1 + i] = (days[at + 1 + i] ?? 0) + cell));
  else if (totals.jobs >= 0) days.splice(at, 0, day, ...row);
}

export function dropDaysBefore(days: DailyTotals, day: number): void {
  while ((days[0] ?? day) < day) days.splice(0, WIDTH);
}

export interface DayTotals {
  readonly day: number;
  readonly totals: Totals;
}

/** `extra` is added in. */
export function readDays(days: DailyTotals, extra: readonly DayTotals[] = [], unaudited?: NotJudged): DayTotals[] {
  const read: DayTotals[] = [];
  for (let at = 0; at < days.length; at += WIDTH)
    read.push({ day: days[at] ?? 0, totals: readRow(days, at, unaudited) });
  for (const { day, totals } of extra) {
    const same = read.findLast((entry) => entry.day === day);
    if (same) addTotals(same.totals, totals);
    else read.push({ day, totals: addTotals(noTotals(), totals) });
  }
  return extra.length > 0 ? read.sort((a, b) => a.day - b.day) : read;
}

export interface DayRuns {
  readonly day: number;
  runs: number;
}

/** `list` has one entry for each day, oldest first. */
export function addRuns(list: DayRuns[], day: number, runs: number): void {
  let at = list.length;
  while (at > 0 && (list[at - 1]?.day ?? 0) >= day) at--;
  const next = at < list.length ? list[at] : undefined;
  if (!next) list.push({ day, runs });
  else if (next.day === day) next.runs += runs;
  else list.splice(at, 0, { day, runs });
}

const JOBS = DAY_COLUMNS.indexOf("jobs");
const CACHE_HITS = DAY_COLUMNS.indexOf("cache-hit");
const ERRORS = DAY_COLUMNS.indexOf("error");

/** Adds what `countRuns` gives for each day, without making its totals. */
export function addRunsByDay(list: DayRuns[], days: DailyTotals): void {
  for (let at = 0; at < days.length; at += WIDTH)
    addRuns(list, days[at] ?? 0, (days[at + JOBS] ?? 0) - (days[at + CACHE_HITS] ?? 0) - (days[at + ERRORS] ?? 0));
}

/** One row for each day, oldest first. */
export const mergeDays = (days: readonly DayTotals[]): DayTotals[] => readDays([], days);

/** Whether it had jobs on seven days in a row, up to its last. */
export const ranAllWeek = (days: DailyTotals): boolean => (days.at(-WIDTH) ?? 0) - (days.at(-7 * WIDTH) ?? NaN) === 6;

/** On the day before its last, which is the last that is surely whole. */
export const jobsOnRecentDay = (days: DailyTotals): number => days.at(1 - 2 * WIDTH) ?? 0;

export function sumSlotMs(days: DailyTotals): number {
  let slotMs = 0;
  for (let at = DAY_COLUMNS.indexOf("slotMs"); at < days.length; at += WIDTH) slotMs += days[at] ?? 0;
  return slotMs;
}
