// Measures how high an open regression is now, from its latest runs.
import { median } from "../../base/statistics.js";
import { excessOver, expectedOf } from "../../detection/step/baseline.js";
import { highFrom } from "../../detection/step/index.js";
import { type DetectorOptions, isExact, lastDays } from "../../detection/step/series.js";
import type { RunPoint } from "../../diagnosis/run-series.js";
import type { OpenRegression } from "./state.js";

/** The median of this many days, so that a ramp shows its height and one outlier does not. */
const CURRENT_DAYS = 5;
/** It takes more days to count the share of the runs that are high. */
const INTERMITTENT_DAYS = 14;

export interface CurrentLevel {
  /** The runs that were measured. */
  readonly runs: readonly RunPoint[];
  /** How many times the baseline their median is. NaN if there are none. */
  readonly ratio: number;
  /** The share of the latest runs that they stand for. It is 1 unless only some runs rose. */
  readonly share: number;
}

export function currentLevel(
  since: readonly RunPoint[],
  { baseline, share }: OpenRegression,
  options: DetectorOptions,
): CurrentLevel {
  const expected = expectedOf(baseline);
  const excessOf = (point: RunPoint) => point.logValue - expected(point);
  const shiftOf = (points: readonly RunPoint[]) => median(excessOver(baseline, points));
  const known = since.filter((point) => isExact(point) || excessOf(point) > 0);
  const latest = lastDays(known, share ? INTERMITTENT_DAYS : CURRENT_DAYS);
  const raised = share ? latest.filter((point) => excessOf(point) >= Math.log(options.minRatio)) : [];
  if (raised.length === 0) return { runs: latest, ratio: Math.exp(shiftOf(latest)), share: 1 };
  const cut = highFrom(shiftOf(raised), options);
  const runs = raised.filter((point) => excessOf(point) >= cut);
  return { runs, ratio: Math.exp(shiftOf(runs)), share: runs.length / latest.length };
}
