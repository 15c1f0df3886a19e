// The step detector: finds where a series rose and stayed high. docs/detection.md explains the method.
import { flatten, mapDefined } from "../../base/collections.js";
import { median } from "../../base/statistics.js";
import { DAY } from "../../base/units.js";
import { excessOver, fitBaseline } from "./baseline.js";
import type { ChangePoint } from "./change-point.js";
import { daysOver, evidenceOfStep, noiseOf } from "./evidence.js";
import { findGrowth } from "./growth.js";
import { type Day, PRIOR_SPREAD } from "./noise.js";
import { MIN_POINTS_BEFORE, bestSplit, candidateOnsets, looksHigher } from "./onsets.js";
import {
  type DetectorOptions,
  type Point,
  baselinePoints,
  countDays,
  isExact,
  isLasting,
  medianLog,
  spanMs,
  startOfLastDays,
} from "./series.js";
import { type Shape, erraticStep, evidenceFor, intermittent, ramp, step } from "./shapes.js";

/** What the caller knows besides the numbers. */
export interface Hints<P extends Point> {
  /** The indexes at which something changed that could raise the value. */
  knownChanges(): readonly number[];
  /** Whether such a change separates two stretches of the series. */
  changedBetween(before: readonly P[], after: readonly P[]): boolean;
  /** Whether a fall has lasted long enough to be the new baseline, and not a lull. */
  isGain(before: readonly P[], after: readonly P[]): boolean;
}

export const MIN_BASELINE_POINTS = 4;
/** No fall is a gain before it has lasted this many days. */
export const MIN_GAIN_DAYS = 7;
/** Of the days since the onset, the share that must be high. The last two days must also be high. */
const HIGH_SHARE = 0.7;
/** A rise is far likelier when something is known to have changed, so it then needs this share less evidence. */
const CORROBORATION_SHARE = 0.6;
/** A rise in only some of the runs must show on this many days, and in this share of the runs. */
const MIN_INTERMITTENT_DAYS = 5;
const MIN_INTERMITTENT_SHARE = 0.3;

export const isEnoughForBaseline = (points: readonly Point[]): boolean =>
  points.length >= MIN_BASELINE_POINTS && spanMs(points) >= 2 * DAY;

/** Of points that are intermittently higher by `shift`, those with at least this excess are the high ones. */
export const highFrom = (shift: number, { minRatio }: DetectorOptions): number =>
  Math.max(shift / 2, Math.log(minRatio));

/** The baseline for a rise at `onset`. If the series had fallen for good it starts there, so that losing the gain is a rise. */
function baselineSinceGain<P extends Point>(
  all: readonly P[],
  onset: number,
  options: DetectorOptions,
  hints: Hints<P>,
) {
  const points = baselinePoints(all, onset);
  const least = Math.log(options.minRatio);
  const negated = points.map(({ logValue }) => -logValue);
  const fall = bestSplit(negated, MIN_BASELINE_POINTS, startOfLastDays(points, MIN_GAIN_DAYS), least);
  if (fall === undefined) return points;
  const after = points.slice(fall);
  // The fall gets a whole baseline of its own, or a streak at the start of these points would pass for an old level.
  const fallIndex = all.findIndex((point) => point === after[0]);
  const before = baselinePoints(all, fallIndex);
  const gained =
    medianLog(before) - medianLog(after) >= least &&
    hints.isGain(before, after) &&
    evidenceOfStep(before, after, options) >= options.minEvidence;
  return gained ? after : points;
}

interface Rise<P extends Point> extends Pick<ChangePoint<P>, "after" | "shift" | "share"> {
  readonly shapes: readonly (Shape | undefined)[];
}

/** A rise in all the runs. With too few points for a level, a climb is the only shape that can be seen. */
function riseOfAll<P extends Point>(after: readonly P[], days: readonly Day[], least: number, hasLevel: boolean) {
  const shift = median(flatten(days));
  const high = days.map((day) => median(day) >= least);
  if (shift < least || !high.at(-1) || !high.at(-2) || high.filter(Boolean).length < HIGH_SHARE * days.length)
    return undefined;
  const steps = hasLevel ? [step(days, shift), erraticStep(days, shift)] : [];
  return { after, shift, shapes: [...steps, ramp(days, least)] };
}

/** A rise in some of the runs, which is still going on, and large enough to raise their mean by `minRatio`. */
function riseOfSome<P extends Point>(since: readonly P[], days: readonly Day[], options: DetectorOptions) {
  const excess = flatten(days);
  const shift = median(excess.filter((value) => value >= Math.log(options.minRatio)));
  const cut = highFrom(shift, options);
  const after = since.filter((_, i) => (excess[i] ?? 0) >= cut);
  const share = after.length / since.length;
  const isLarge = share >= MIN_INTERMITTENT_SHARE && 1 + share * Math.expm1(shift) >= options.minRatio;
  const isCurrent = after[0] === since[0] && after.at(-1)?.day === since.at(-1)?.day;
  if (!isLarge || !isCurrent || share >= HIGH_SHARE || countDays(after) < MIN_INTERMITTENT_DAYS) return undefined;
  return { after, shift, share, shapes: [intermittent(days, shift, cut, share)] };
}

function scoreOnset<P extends Point>(points: readonly P[], onset: number, options: DetectorOptions, hints: Hints<P>) {
  const before = baselineSinceGain(points, onset, options, hints);
  if (before.length < MIN_POINTS_BEFORE || !isLasting(before)) return undefined;
  const baseline = fitBaseline(before);
  const least = Math.log(options.minRatio);
  const excess = excessOver(baseline, points.slice(onset));
  // A lower bound shows nothing unless it is high.
  const since = points.slice(onset).filter((point, i) => isExact(point) || (excess[i] ?? 0) >= least);
  if (!isLasting(since)) return undefined;
  const days = daysOver(baseline, since);
  const hasLevel = isEnoughForBaseline(before);
  const rise: Rise<P> | undefined =
    riseOfAll(since, days, least, hasLevel) ?? (hasLevel ? riseOfSome(since, days, options) : undefined);
  if (!rise) return undefined;
  const { after, shift, share, shapes } = rise;
  const own = evidenceFor(shapes, days, noiseOf(baseline, before, options));
  const corroboration = CORROBORATION_SHARE * options.minEvidence;
  if (own + Math.max(0, corroboration) < options.minEvidence) return undefined;
  const corroborated = since.at(-1)?.isLowerBound === true || (hasLevel && hints.changedBetween(before, since));
  const evidence = own + (corroborated ? corroboration : 0);
  return evidence >= options.minEvidence
    ? { onset, baseline, before, corroborated, after, shift, share, evidence }
    : undefined;
}

/** The onsets from which the series is clearly and lastingly higher, the likeliest first. */
export function findSteps<P extends Point>(
  points: readonly P[],
  options: DetectorOptions,
  hints: Hints<P>,
): ChangePoint<P>[] {
  const days = points.map(({ day }) => day);
  const logValues = points.map(({ logValue }) => logValue);
  if (points.length <= MIN_BASELINE_POINTS || !looksHigher(days, logValues, options)) return [];
  const onsets = candidateOnsets(points, Math.log(options.minRatio), () => hints.knownChanges());
  const steps = mapDefined(onsets, (onset) => scoreOnset(points, onset, options, hints)).sort(
    (a, b) => b.evidence - a.evidence,
  );
  return steps.length > 0 ? steps : [findGrowth(points, options) ?? []].flat();
}

/** A level from outside the series is compared with the median of this many points. */
export const POINTS_AGAINST_LEVEL = 3;

/** For a series that is too short for a baseline: a step from a level that is known to have come before it. */
export function findStepFrom<P extends Point>(
  { value, count }: { readonly value: number; readonly count: number },
  points: readonly P[],
  ratios: { readonly ofMedian: number; readonly ofEach: number },
): ChangePoint<P> | undefined {
  const baseline = { level: Math.log(value), offsets: {}, spread: PRIOR_SPREAD, logSize: 0, count };
  const excess = excessOver(baseline, points);
  const onset = excess.findLastIndex((value) => value < Math.log(ratios.ofEach)) + 1;
  const shift = median(excess.slice(-POINTS_AGAINST_LEVEL));
  if (points.length - onset < POINTS_AGAINST_LEVEL || shift < Math.log(ratios.ofMedian)) return undefined;
  return {
    onset,
    baseline,
    before: points.slice(0, onset).filter(isExact),
    after: points.slice(onset),
    shift,
    corroborated: true,
  };
}
