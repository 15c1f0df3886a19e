// Measures days against a baseline, and weighs the evidence that they lie on another level.
import { flatten } from "../../base/collections.js";
import { median } from "../../base/statistics.js";
import { type Baseline, excessOver, fitBaseline } from "./baseline.js";
import { type Day, type Noise, fitNoise } from "./noise.js";
import { type DetectorOptions, type Point, perDay } from "./series.js";
import { evidenceFor, step } from "./shapes.js";

export const daysOver = (baseline: Baseline, points: readonly Point[]): Day[] =>
  perDay(points, excessOver(baseline, points));

export const noiseOf = (baseline: Baseline, points: readonly Point[], { minRatio }: DetectorOptions): Noise =>
  fitNoise(daysOver(baseline, points), Math.log(minRatio));

/** The evidence that `after` lies on another level than `before`, whether higher or lower. */
export function evidenceOfStep(before: readonly Point[], after: readonly Point[], options: DetectorOptions): number {
  const baseline = fitBaseline(before);
  const days = daysOver(baseline, after);
  return evidenceFor([step(days, median(flatten(days)))], days, noiseOf(baseline, before, options));
}
