// Keeps a statement's exact totals for each day, in a compact list.
import { type Columns, addToCell, cellOf, countRows, dropFirstRows, insertRow } from "../../base/columns.js";
import { sum } from "../../base/statistics.js";
import { type NotJudged, type Totals, addTotals, noTotals } from "./totals.js";

/** Exact totals by local day, in `DAY_COLUMNS`. Oldest first. */
export type DailyTotals = Columns;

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

// `toRow` and `fromRow` name each field, since they run for every workload in every batch, and a loop over the names
// takes several times as long.
const toRow = (totals: Totals): number[] => [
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

// V8 reads a count from a column as a float. `| 0` keeps that from slowing the counts of all totals.
const fromRow = (columns: Columns, row: number): Totals => ({
  jobs: cellOf(columns, 1, row) | 0,
  slotMs: cellOf(columns, 2, row),
  onDemandSlotMs: cellOf(columns, 3, row),
  freeSlotMs: cellOf(columns, 4, row),
  onDemandBytes: cellOf(columns, 5, row),
  modelBytes: cellOf(columns, 6, row),
  unpricedJobs: cellOf(columns, 7, row) | 0,
  notJudged: {},
  withoutPlan: cellOf(columns, 8, row) | 0,
});

/** `TOTALS_COLUMNS` follow the first column. All the jobs of an unaudited stand-in share its reason, which is not stored. */
export function readRow(columns: Columns, row: number, unaudited?: NotJudged): Totals {
  const totals = fromRow(columns, row);
  if (unaudited) totals.notJudged[unaudited] = totals.jobs;
  COUNTED.forEach((reason, i) => {
    const count = cellOf(columns, 1 + SUMMED.length + i, row);
    if (count) totals.notJudged[reason] = count;
  });
  return totals;
}

export function addToRow(columns: Columns, row: number, totals: Totals): void {
  toRow(totals).forEach((cell, i) => addToCell(columns, 1 + i, row, cell));
}

export function addToDay(days: DailyTotals, day: number, totals: Totals): void {
  let row = countRows(days);
  while (row > 0 && cellOf(days, 0, row - 1) >= day) row--;
  if (days[0]?.[row] !== day) {
    if (totals.jobs < 0) return;
    insertRow(days, row, day);
  }
  addToRow(days, row, totals);
}

export function dropDaysBefore(days: DailyTotals, day: number): void {
  while ((days[0]?.[0] ?? day) < day) dropFirstRows(days, 1);
}

export interface DayTotals {
  readonly day: number;
  readonly totals: Totals;
}

/** `extra` is added in. */
export function readDays(days: DailyTotals, extra: readonly DayTotals[] = [], unaudited?: NotJudged): DayTotals[] {
  const read: DayTotals[] = [];
  days[0]?.forEach((day, row) => read.push({ day, totals: readRow(days, row, unaudited) }));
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
  for (let row = 0; row < countRows(days); row++) {
    const runs = cellOf(days, JOBS, row) - cellOf(days, CACHE_HITS, row) - cellOf(days, ERRORS, row);
    addRuns(list, cellOf(days, 0, row), runs);
  }
}

/** One row for each day, oldest first. */
export const mergeDays = (days: readonly DayTotals[]): DayTotals[] => readDays([], days);

/** Whether it had jobs on seven days in a row, up to its last. */
export const ranAllWeek = ([days]: DailyTotals): boolean => (days?.at(-1) ?? 0) - (days?.at(-7) ?? NaN) === 6;

/** On the day before its last, which is the last that is surely whole. */
export const jobsOnRecentDay = (days: DailyTotals): number => days[JOBS]?.at(-2) ?? 0;

export const sumSlotMs = (days: DailyTotals): number => sum(days[DAY_COLUMNS.indexOf("slotMs")] ?? []);
