// Finds where a series that rose came back to its baseline.
import { median } from "../../base/statistics.js";
import { type Baseline, excessOver } from "./baseline.js";
import { highFrom } from "./index.js";
import { densityAround, sumOverRuns } from "./noise.js";
import {
  type DetectorOptions,
  type Point,
  SEARCHED_DAYS,
  countDays,
  isLasting,
  perDay,
  startOfLastDays,
} from "./series.js";

const MIN_RECOVERY_POINTS = 3;
/** Where only some points were high, a low one proves little, so recovery is looked for over more days. */
const INTERMITTENT_SEARCHED_DAYS = 42;

/** A rise as it was last seen. */
export interface KnownRise {
  readonly baseline: Baseline;
  /** The logarithm of the rise. It is used when no high point is left in the series. */
  readonly shift: number;
  /** Set when only this share of the points rose. */
  readonly share?: number;
}

/** Given the points since a rise began, the index from which they are back at the baseline, if they are. */
export function findRecovery(since: readonly Point[], rise: KnownRise, options: DetectorOptions): number | undefined {
  const { baseline, share = 1 } = rise;
  const least = Math.log(options.minRatio);
  const excess = excessOver(baseline, since);
  if (median(excess.slice(startOfLastDays(since, 2))) >= least) return undefined;
  const density = (value: number) => densityAround(baseline.spread, value);
  const lastBound = since.findLastIndex((point) => point.isLowerBound);
  const first = Math.max(lastBound + 1, startOfLastDays(since, share < 1 ? INTERMITTENT_SEARCHED_DAYS : SEARCHED_DAYS));
  let [recovery, best]: [number | undefined, number] = [undefined, options.minEvidence];
  for (let at = first; at <= since.length - MIN_RECOVERY_POINTS; at++) {
    const [low, lowExcess] = [since.slice(at), excess.slice(at)];
    const level = median(lowExcess);
    // A level just under the threshold must hold for a week, or the finding could soon open again.
    if (!isLasting(low) || level >= (countDays(low) < 7 ? 0.75 : 1) * least) continue;
    const high = excess.slice(0, at).filter((value) => value >= highFrom(rise.shift, options));
    const shift = Math.max(least, high.length > 0 ? median(high) : rise.shift);
    // A point below the baseline shows recovery no less than one on it.
    const scores = lowExcess
      .map((value) => Math.max(value, 0))
      .map((value) => Math.log(density(value) / (share * density(value - shift) + (1 - share) * density(value))));
    const evidence = sumOverRuns(perDay(low, scores));
    // Of two that both pass, the one that starts at a high point is the worse.
    if (evidence >= best && (excess[at] ?? 0) < highFrom(shift, options)) [recovery, best] = [at, evidence];
  }
  return recovery;
}
