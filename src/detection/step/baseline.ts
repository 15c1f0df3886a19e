// Fits the expected value of a series, with its daily, weekly and monthly patterns.
import { isWeekend, turnOfMonth, weekdayOf } from "../../base/calendar.js";
import { groupBy } from "../../base/collections.js";
import { median, sortInBuffer, sumOf } from "../../base/statistics.js";
import { PRIOR_SPREAD } from "./noise.js";
import type { Point } from "./series.js";

/** What a point is expected to be, in logarithms. */
export interface Baseline {
  readonly level: number;
  /** For the kinds of point that are reliably higher or lower, by the keys of `SEASONALITIES`. The keys are stored. */
  readonly offsets: Readonly<Record<string, number>>;
  /** The standard deviation of ordinary points around what is expected of them. */
  readonly spread: number;
  /** The median size, from which size classes are counted. */
  readonly logSize: number;
  /** How many points it was fitted to. */
  readonly count: number;
}

const dayOf = (point: Point) => Math.floor(point.startHour / 24);

/** One way to sort points into kinds that may differ, such as by the hour or by the weekday. */
interface Seasonality {
  /** Of its kinds. */
  readonly keys: readonly string[];
  /** The place of the point's kind in `keys`. A point of no kind has a place outside them. */
  kindOf(point: Point, usualLogSize: number): number;
  /** The share of the baseline that a kind must make up, so that two outliers do not make a third look normal. */
  readonly minShare?: number;
  /** A low stretch that was seen once may be a holiday, so only higher kinds are learned. */
  readonly onlyHeavier?: boolean;
}

const numbered = (name: string, from: number, length: number) =>
  Array.from({ length }, (_, i) => `${name} ${from + i}`);

const NO_KIND = -1;
const TURNS = ["month start", "month end"];

export const CALENDAR: readonly Seasonality[] = [
  { keys: numbered("hour", 0, 24), kindOf: (point) => point.startHour % 24 },
  { keys: ["weekend"], kindOf: (point) => (isWeekend(dayOf(point)) ? 0 : NO_KIND) },
  { keys: ["mon", "tue", "wed", "thu", "fri", "sat", "sun"], kindOf: (point) => weekdayOf(dayOf(point)) },
  {
    keys: numbered("weekend hour", 0, 24),
    kindOf: (point) => (isWeekend(dayOf(point)) ? point.startHour % 24 : NO_KIND),
  },
  { keys: TURNS, kindOf: (point) => TURNS.indexOf(turnOfMonth(dayOf(point)) ?? ""), onlyHeavier: true },
];

/** The calendar comes first: a full refresh is expected on its usual day, and should be reported on any other. */
const SEASONALITIES: readonly Seasonality[] = [
  ...CALENDAR,
  {
    keys: numbered("size", -32, 64),
    kindOf: ({ logSize }, usual) => (logSize === undefined ? NO_KIND : Math.round((logSize - usual) / Math.LN2) + 32),
    minShare: 0.1,
  },
];

function keyOf(seasonality: Seasonality, point: Point, usualLogSize: number): string | undefined {
  const kind = seasonality.kindOf(point, usualLogSize);
  return kind < 0 ? undefined : seasonality.keys[kind];
}

const PRIOR_RUNS = 1;
/** A seasonality is used when predicting each point from the others leaves at most this share of the squared error. */
const MAX_ERROR_LEFT = 0.75;
const MIN_OFFSET = Math.log(1.25);

/** The root mean square, with the farthest tenth pulled in, so that outliers cannot inflate it. */
function spreadOf(deviations: readonly number[]): number {
  const squares = sortInBuffer(deviations.map((deviation) => deviation ** 2));
  const limit = squares[Math.ceil(0.9 * squares.length) - 1] ?? 0;
  // Pulling them in takes about a sixth off the variance of normal noise.
  const clipped = 1.2 * squares.reduce((total, square) => total + Math.min(square, limit), 0);
  return Math.sqrt((clipped + PRIOR_RUNS * PRIOR_SPREAD ** 2) / (squares.length - 1 + PRIOR_RUNS));
}

/** The squared error of predicting each value by the median of the others, where that is far enough from zero to count. */
function errorLeavingOneOut(values: readonly number[]): number {
  const sorted = sortInBuffer(values);
  const others = sorted.length - 1;
  const at = (index: number, left: number) => sorted[index < left ? index : index + 1] ?? 0;
  let error = 0;
  for (let left = 0; left <= others; left++) {
    const guess = others > 0 ? (at((others - 1) >> 1, left) + at(others >> 1, left)) / 2 : 0;
    error += ((sorted[left] ?? 0) - (Math.abs(guess) >= MIN_OFFSET ? guess : 0)) ** 2;
  }
  return error;
}

/** A point, and what is left of its value once the level and the offsets found so far are taken out. */
interface Row {
  readonly point: Point;
  rest: number;
}

const restOf = (rows: readonly Row[]) => rows.map(({ rest }) => rest);

function squaresOf(rows: readonly Row[]): number {
  let total = 0;
  for (const { rest } of rows) total += rest ** 2;
  return total;
}

/** Takes their median out of the rows, and returns it. */
function centre(rows: readonly Row[]): number {
  const shift = median(restOf(rows));
  for (const row of rows) row.rest -= shift;
  return shift;
}

const MAX_KINDS = Math.max(...SEASONALITIES.map(({ keys }) => keys.length));
const [kindTotals, kindCounts] = [new Float64Array(MAX_KINDS), new Float64Array(MAX_KINDS)];

/** The squared error that the mean of each kind would remove. No offsets remove more, and this needs no sorting. */
function mostErrorRemoved(rows: readonly Row[], seasonality: Seasonality, logSize: number): number {
  const { length } = seasonality.keys;
  for (let kind = 0; kind < length; kind++) kindTotals[kind] = kindCounts[kind] = 0;
  for (const { point, rest } of rows) {
    const kind = seasonality.kindOf(point, logSize);
    if (!(kind >= 0 && kind < length)) continue;
    kindTotals[kind] = (kindTotals[kind] ?? 0) + rest;
    kindCounts[kind] = (kindCounts[kind] ?? 0) + 1;
  }
  let removed = 0;
  for (let kind = 0; kind < length; kind++) {
    const count = kindCounts[kind] ?? 0;
    if (count > 1) removed += (kindTotals[kind] ?? 0) ** 2 / count;
  }
  return removed;
}

/** The kinds of point that are common enough to have an offset. */
function listKinds(rows: readonly Row[], seasonality: Seasonality, logSize: number): { key: string; members: Row[] }[] {
  const groups = groupBy(rows, ({ point }) => keyOf(seasonality, point, logSize));
  const kinds: { key: string; members: Row[] }[] = [];
  if (groups.size < 2) return kinds;
  groups.forEach((members, key) => {
    const counts =
      key &&
      members.length >= (seasonality.minShare ?? 0) * rows.length &&
      // A kind must have been seen on more than one day, since the points of one day tend to be alike.
      members[0].point.day !== members.at(-1)?.point.day &&
      !(seasonality.onlyHeavier && median(restOf(members)) < 0);
    if (counts) kinds.push({ key, members });
  });
  return kinds;
}

export function fitBaseline(points: readonly Point[], seasonalities = SEASONALITIES): Baseline {
  const logSize = median(points.map((point) => point.logSize).filter((size) => size !== undefined)) || 0;
  const rows = points.map((point): Row => ({ point, rest: point.logValue }));
  const offsets: Record<string, number> = {};
  let level = centre(rows);
  for (const seasonality of seasonalities) {
    // When every point is near the level, no kind of point can be far from it.
    if (rows.every(({ rest }) => Math.abs(rest) < MIN_OFFSET)) break;
    const before = squaresOf(rows);
    if (before - mostErrorRemoved(rows, seasonality, logSize) > MAX_ERROR_LEFT * before) continue;
    const kinds = listKinds(rows, seasonality, logSize);
    const after = before + sumOf(kinds, ({ members }) => errorLeavingOneOut(restOf(members)) - squaresOf(members));
    if (after >= MAX_ERROR_LEFT * before) continue;
    for (const { key, members } of kinds) {
      const offset = median(restOf(members));
      if (Math.abs(offset) < Math.max(MIN_OFFSET, 2.5 * Math.sqrt(after / rows.length / members.length))) continue;
      offsets[key] = offset;
      for (const row of members) row.rest -= offset;
    }
    level += centre(rows);
  }
  return { level, offsets, spread: spreadOf(restOf(rows)), logSize, count: points.length };
}

export function expectedOf({ level, offsets, logSize }: Baseline): (point: Point) => number {
  if (Object.keys(offsets).length === 0) return () => level;
  return (point) =>
    SEASONALITIES.reduce(
      (value, seasonality) => value + (offsets[keyOf(seasonality, point, logSize) ?? ""] ?? 0),
      level,
    );
}

/** How far above the baseline each point lies. */
export function excessOver(baseline: Baseline, points: readonly Point[]): number[] {
  const expected = expectedOf(baseline);
  return points.map((point) => point.logValue - expected(point));
}
