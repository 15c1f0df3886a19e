// The shapes that a rise can have, and the evidence for each: how much likelier the runs are once it is taken out.
import { flatten, mapDefined } from "../../base/collections.js";
import { median } from "../../base/statistics.js";
import { type Day, type Noise, logLikelihood, sumOverRuns } from "./noise.js";

/** One account of the days since an onset. */
export interface Shape {
  /** The days as they would have been without the rise. */
  readonly without: readonly Day[];
  /** What the account's freedom costs, in evidence. One that can fit more is believed less. */
  readonly penalty: number;
  /** What it costs besides for each run. */
  readonly runPenalties?: readonly Day[];
}

const RAMP_PENALTY = 2;
const ERRATIC_PENALTY = 1;
const INTERMITTENT_PENALTY = 3;
/** How much more an erratic level varies than the baseline did. */
const ERRATIC_SCALE = 3;

/** Costs wander by about this much over weeks with nothing wrong, however steady the single runs are. */
const DRIFT = 0.12;

const mapValues = (days: readonly Day[], change: (value: number, day: number) => number) =>
  days.map((day, i) => day.map((value) => change(value, i)));

/** Every run is higher by the same factor. */
export const step = (days: readonly Day[], shift: number): Shape => ({
  without: mapValues(days, (value) => value - shift),
  penalty: 0,
});

/** Every run is higher, and the runs vary more than they did. */
export const erraticStep = (days: readonly Day[], shift: number): Shape => ({
  without: mapValues(days, (value) => (value - shift) / ERRATIC_SCALE),
  penalty: ERRATIC_PENALTY,
  runPenalties: mapValues(days, () => Math.log(ERRATIC_SCALE)),
});

/** Each day is higher than the last by the same factor. Undefined unless the days climb by `least` in all. */
export function ramp(days: readonly Day[], least: number): Shape | undefined {
  const levels = days.map(median);
  const slope = median(
    flatten(levels.map((level, i) => levels.slice(0, i).map((earlier, j) => (level - earlier) / (i - j)))),
  );
  if (days.length < 3 || slope * (days.length - 1) < least) return undefined;
  const start = median(levels.map((level, i) => level - slope * i));
  return { without: mapValues(days, (value, i) => value - start - slope * i), penalty: RAMP_PENALTY };
}

/** A share of the runs, those from `cut` up, are higher by the same factor. Saying which ones is part of the penalty. */
export function intermittent(days: readonly Day[], shift: number, cut: number, share: number): Shape {
  const choices = mapValues(days, (value) => -Math.log(value >= cut ? share : 1 - share));
  return {
    without: mapValues(days, (value) => (value >= cut ? value - shift : value)),
    penalty: INTERMITTENT_PENALTY,
    runPenalties: choices,
  };
}

/** The logarithm of how much likelier the best of the shapes makes the days than noise and drift do. */
export function evidenceFor(shapes: readonly (Shape | undefined)[], days: readonly Day[], noise: Noise): number {
  const scores = mapDefined(
    shapes,
    (shape) => shape && logLikelihood(noise, shape.without) - shape.penalty - sumOverRuns(shape.runPenalties ?? []),
  );
  const drifted = step(days, Math.sign(median(flatten(days))) * DRIFT).without;
  return Math.max(...scores) - Math.max(logLikelihood(noise, days), logLikelihood(noise, drifted));
}
