// Finds growth that is too slow to have an onset, by comparing the two ends of a long series.
import { median } from "../../base/statistics.js";
import { excessOver, fitBaseline } from "./baseline.js";
import type { ChangePoint } from "./change-point.js";
import { evidenceOfStep } from "./evidence.js";
import {
  type DetectorOptions,
  type Point,
  countDays,
  isExact,
  lastDays,
  medianLog,
  startOfLastDays,
} from "./series.js";

/** Each quarter of the series holds at least a week, so that a weekly pattern does not tilt it. */
const MIN_DAYS = 28;
/** Each quarter must add this share of the whole rise, or the rise is a step that was judged when it was new. */
const MIN_SHARE_OF_RISE = 0.2;

/** The first quarter of the series is the baseline, and the last shows the rise. */
export function findGrowth<P extends Point>(all: readonly P[], options: DetectorOptions): ChangePoint<P> | undefined {
  const points = all.filter(isExact);
  const days = countDays(points);
  if (days < MIN_DAYS) return undefined;
  const starts = [4, 3, 2, 1].map((left) => startOfLastDays(points, Math.round((days * left) / 4)));
  const quarters = starts.map((start, i) => points.slice(start, starts[i + 1]));
  const [before = [], [first] = [], , after = []] = quarters;
  const least = Math.log(options.minRatio);
  if (!first || medianLog(after) - medianLog(before) < least) return undefined;
  const baseline = fitBaseline(before);
  const levelOf = (some: readonly P[]) => median(excessOver(baseline, some));
  const levels = quarters.map(levelOf);
  const shift = levelOf(after);
  const isSteady = levels.slice(1).every((level, i) => level - (levels[i] ?? 0) >= MIN_SHARE_OF_RISE * shift);
  if (!isSteady || Math.min(shift, levelOf(lastDays(after, 5))) < least) return undefined;
  if (evidenceOfStep(before, after, options) < options.minEvidence) return undefined;
  const since = points.slice(before.length);
  const middleDay = (some: readonly P[]) => median(some.map(({ day }) => day));
  const dailyGrowth = Math.expm1(shift / (middleDay(after) - middleDay(before)));
  const onset = all.indexOf(first);
  return { onset, baseline, before, after: since, shift: levelOf(since), dailyGrowth, corroborated: false };
}
