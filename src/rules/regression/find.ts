// Looks for a new regression in a workload's runs, and diagnoses it.
import { mean, median, medianOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatPercent } from "../../base/units.js";
import { excessOver, expectedOf } from "../../detection/baseline.js";
import {
  type ChangePoint,
  type Hints,
  MIN_BASELINE_POINTS,
  MIN_GAIN_DAYS,
  findChangePoints,
  isEnoughForBaseline,
} from "../../detection/change-point.js";
import { findGrowth } from "../../detection/growth.js";
import { findJump } from "../../detection/jump.js";
import { PRIOR_SPREAD } from "../../detection/noise.js";
import { looksHigher } from "../../detection/onsets.js";
import { countDays, isExact, medianLog } from "../../detection/series.js";
import { type RunPoint, inputShift, runsOf } from "../../diagnosis/run-series.js";
import { changeAt } from "../../diagnosis/workload-change.js";
import type { FigureSeries } from "../../workloads/history/past-runs.js";
import type { OpenRegression } from "../state.js";
import type { RegressionInput } from "./metric.js";
import type { RegressionOptions } from "./options.js";
import { findRunsPerDayBefore } from "./retries.js";
import { type SuppressionReason, suppressOnset, suppressRise } from "./suppressions.js";

/** BigQuery's mean is compared with the median of this many runs. */
const RUNS_AGAINST_MEAN = 3;

/** The detector's own first test, on bare numbers. For most workloads it saves building the series. */
export function mayHaveRisen({ days, logValues }: FigureSeries, options: RegressionOptions): boolean {
  if (days.length < RUNS_AGAINST_MEAN) return false;
  // BigQuery's mean is used while the history is short.
  const short =
    days.length < 2 * (MIN_BASELINE_POINTS + RUNS_AGAINST_MEAN) ||
    (days.at(-RUNS_AGAINST_MEAN - 1) ?? 0) - (days[0] ?? 0) < 4;
  const jumped = (logValues.at(-1) ?? 0) - Math.min(...logValues) >= Math.log(options.minRatioFirstRun ?? Infinity);
  return short || jumped || looksHigher(days, logValues, options);
}

const isEdit = (points: readonly RunPoint[], at: number) =>
  at > 0 && points[at]?.run.fingerprint !== points[at - 1]?.run.fingerprint;

/** A fall that comes with less input may be a holiday, so it must last longer than one before it is the baseline. */
const GAIN_DAYS = { edited: MIN_GAIN_DAYS, readsLess: 18, other: 14 };

function isGain(before: readonly RunPoint[], after: readonly RunPoint[]): boolean {
  const versionOf = (points: readonly RunPoint[]) => points[points.length >> 1]?.run.fingerprint;
  const readsLess = inputShift(before, after) <= (medianLog(after) - medianLog(before)) / 2;
  const kind = versionOf(before) !== versionOf(after) ? "edited" : readsLess ? "readsLess" : "other";
  return countDays(after) >= GAIN_DAYS[kind];
}

const hintsFor = (points: readonly RunPoint[]): Hints<RunPoint> => ({
  knownChanges() {
    let lastTraits: string | undefined;
    return points.flatMap(({ run: { profile } }, at) => {
      const newTraits = lastTraits !== undefined && profile !== undefined && profile.traits !== lastTraits;
      lastTraits = profile?.traits ?? lastTraits;
      return newTraits || isEdit(points, at) ? at : [];
    });
  },
  changedBetween: (before, after) => changeAt(runsOf(before), runsOf(after)) !== undefined,
  isGain,
});

type Onset = ChangePoint<RunPoint>;

/** While the workload's own history is too short for a baseline, BigQuery's mean of earlier runs is used instead. */
function findRiseOverMean({ points, metric, options }: RegressionInput): Onset | undefined {
  const onset = points.length - RUNS_AGAINST_MEAN;
  if (onset < 0 || isEnoughForBaseline(points.slice(0, onset).filter(isExact))) return undefined;
  const at = points.findIndex(({ run }) => run.profile?.previous && metric.previous(run.profile.previous));
  const means = points[at]?.run.profile?.previous;
  const value = means && metric.previous(means);
  // The mean must cover enough runs from before those that slotwatch has seen.
  if (!value || (means.count ?? Infinity) < at + RUNS_AGAINST_MEAN) return undefined;
  const baseline = { level: Math.log(value), offsets: {}, spread: PRIOR_SPREAD, logSize: 0, count: means.count ?? 0 };
  const excess = excessOver(baseline, points.slice(onset));
  const least = Math.log(options.minRatio);
  if (median(excess) < Math.log(options.minRatioOverMean ?? Infinity) || Math.min(...excess) < least) return undefined;
  const lastGood = excessOver(baseline, points).findLastIndex((value) => value < least);
  const [before, after] = [points.slice(0, lastGood + 1).filter(isExact), points.slice(lastGood + 1)];
  return { onset: lastGood + 1, baseline, before, after, shift: median(excess), corroborated: true };
}

/** A workload that runs more often than this is mostly not sampled, so one sampled run says little of the others. */
const HOURLY_RUNS_PER_WEEK = 8 * 24;

function findRiseOnFirstRun({ points, workload, options }: RegressionInput): Onset | undefined {
  if (options.minRatioFirstRun === undefined) return undefined;
  const minRuns = (workload.schedule.runsPerWeek() ?? 0) > HOURLY_RUNS_PER_WEEK ? 2 : 1;
  return findJump(points, Math.max(options.minRatioFirstRun, options.minRatio), minRuns);
}

function diagnoseRegression(
  input: RegressionInput,
  { onset, baseline, before, after: high, shift, share, dailyGrowth }: Onset,
  basis: OpenRegression["basis"],
): OpenRegression | undefined {
  const { metric, points } = input;
  const since = points.slice(onset);
  const [first, ...rest] = high;
  if (!first) return undefined;
  const expected = expectedOf(baseline);
  const means = since.find(({ run }) => run.profile?.previous)?.run.profile?.previous;
  const diagnosis = metric.diagnose(input, before, [first, ...rest], shift);
  const gradual = dailyGrowth && `It has risen steadily, by about ${formatPercent(dailyGrowth)} a day.`;
  const onsetMs = since[0]?.atMs ?? first.atMs;
  return {
    onsetMs,
    baseline,
    basis,
    share,
    usualCost: mean((before.length > 0 ? before : since).map((point) => Math.exp(expected(point)))),
    usualRunsPerDay: findRunsPerDayBefore(input, onsetMs),
    usualElapsedMs: basis === "median" ? medianOf(before, ({ run }) => run.elapsedMs) : means?.elapsedMs,
    bigQueryMean: means && metric.previous(means),
    lastGoodId: before.findLast(({ run }) => run.jobId)?.run.jobId,
    firstBadId: high.find(({ run }) => run.jobId)?.run.jobId,
    diagnosis: { ...diagnosis, explanation: sentences(diagnosis.explanation, gradual) },
  };
}

export interface NewRegression {
  readonly regression: OpenRegression;
  /** Set when it should not be reported. */
  readonly suppressedBy?: SuppressionReason;
}

/** `useMean` allows BigQuery's own mean as the baseline. */
export function findRegression(input: RegressionInput, useMean: boolean): NewRegression | undefined {
  const { points, options } = input;
  const changePoints = findChangePoints(points, options, hintsFor(points));
  const chosen = changePoints.find((changePoint) => !suppressOnset(changePoint, input)) ?? findRiseOnFirstRun(input);
  const overMean = !chosen && useMean ? findRiseOverMean(input) : undefined;
  const onset = chosen ?? overMean ?? changePoints[0] ?? findGrowth(points, options);
  const regression = onset && diagnoseRegression(input, onset, overMean ? "bigquery-mean" : "median");
  if (!regression) return undefined;
  const rise = { ...onset, cause: regression.diagnosis.cause };
  return { regression, suppressedBy: suppressOnset(rise, input) ?? suppressRise(rise, input) };
}
