// The step detector's input: a series of positive numbers over time, such as the cost of each run or of each day.
import { median } from "../../base/statistics.js";
import { HOUR } from "../../base/units.js";

/** Costs change by factors, so the detector works on logarithms. */
export interface Point {
  readonly atMs: number;
  /** The local day of `atMs`. */
  readonly day: number;
  /** The local hour that places it in a daily or weekly pattern, counted from 1970. */
  readonly startHour: number;
  readonly logValue: number;
  /** A size that can explain the value, such as the bytes that a run read. */
  readonly logSize: number | undefined;
  /** The true value is higher, as for a run that was stopped before its end. */
  readonly isLowerBound: boolean;
}

export interface DetectorOptions {
  /** How many times the baseline the median must reach. */
  readonly minRatio: number;
  /** The logarithm of how much likelier a change must make the points than noise alone does. */
  readonly minEvidence: number;
}

/** Points on two calendar days must also be this far apart, or they may come from one bad night. */
export const MIN_LASTING_MS = 18 * HOUR;
/** A change is looked for in this many of the latest days that have points. An older one has become the baseline. */
export const SEARCHED_DAYS = 21;

const BASELINE_DAYS = 42;

export const isExact = (point: Point): boolean => !point.isLowerBound;

// Reading an array at -1 is a slow look-up by name, so the first point is asked about apart.
const startsDay = (points: readonly Point[], at: number) => at === 0 || points[at]?.day !== points[at - 1]?.day;

/** The index at which the last `days` days that have points begin. */
export function startOfLastDays(points: readonly Point[], days: number): number {
  let at = points.length;
  for (let seen = 0; at > 0 && seen < days; seen++) {
    do at--;
    while (!startsDay(points, at));
  }
  return at;
}

export const lastDays = <P extends Point>(points: readonly P[], days: number): P[] =>
  points.slice(startOfLastDays(points, days));

export const countDays = (points: readonly Point[]): number => points.filter((_, i) => startsDay(points, i)).length;

export const spanMs = (points: readonly Point[]): number => (points.at(-1)?.atMs ?? 0) - (points[0]?.atMs ?? 0);

export const medianLog = (points: readonly Point[]): number => median(points.map(({ logValue }) => logValue));

/** Whether the points are from more than one night. */
export const isLasting = (points: readonly Point[]): boolean =>
  countDays(points) >= 2 && spanMs(points) >= MIN_LASTING_MS;

/** The points that a rise from `onset` is measured against. */
export const baselinePoints = <P extends Point>(points: readonly P[], onset: number): P[] =>
  lastDays(points.slice(0, onset).filter(isExact), BASELINE_DAYS);

/** Groups `values`, which has one figure for each point, by the points' days. */
export function perDay(points: readonly Point[], values: readonly number[]): number[][] {
  const days: number[][] = [];
  values.forEach((value, i) => (startsDay(points, i) ? days.push([value]) : days.at(-1)?.push(value)));
  return days;
}
