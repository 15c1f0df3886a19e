// Looks for a new regression in a workload's runs, and diagnoses it.
import { mapDefined } from "../../base/collections.js";
import { mean, median, medianOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { HOUR, WEEK, formatPercent } from "../../base/units.js";
import { ALIKE_RATIO, findSpike } from "../../detection/spike.js";
import { excessOver, expectedOf, fitBaseline } from "../../detection/step/baseline.js";
import type { ChangePoint } from "../../detection/step/change-point.js";
import {
  type Hints,
  MIN_BASELINE_POINTS,
  MIN_GAIN_DAYS,
  POINTS_AGAINST_LEVEL,
  findStepFrom,
  findSteps,
  isEnoughForBaseline,
} from "../../detection/step/index.js";
import { looksHigher } from "../../detection/step/onsets.js";
import { type Point, baselinePoints, countDays, isExact, medianLog, spanMs } from "../../detection/step/series.js";
import { type RunPoint, inputShift, runsOf, valueOf } from "../../diagnosis/run-series.js";
import { changeAt } from "../../diagnosis/workload-change.js";
import type { SuppressionReason } from "../../findings/suppression.js";
import type { FigureSeries } from "../../workloads/history/past-runs.js";
import type { RegressionInput } from "./metric.js";
import type { RegressionOptions } from "./options.js";
import { findRunsPerDayBefore } from "./retries.js";
import type { OpenRegression } from "./state.js";
import { suppressOnset, suppressRise } from "./suppressions.js";
import { findExactRunCost } from "./totals.js";

/** The detector's own first test, on bare numbers. For most workloads it saves building the series. */
export function mayHaveRisen({ days, logValues }: FigureSeries, options: RegressionOptions): boolean {
  if (days.length < POINTS_AGAINST_LEVEL) return false;
  // BigQuery's mean is used while the history is short.
  const short =
    days.length < 2 * (MIN_BASELINE_POINTS + POINTS_AGAINST_LEVEL) ||
    (days.at(-POINTS_AGAINST_LEVEL - 1) ?? 0) - (days[0] ?? 0) < 4;
  const { minRatioFirstRun } = options;
  const jumped =
    minRatioFirstRun !== undefined && (logValues.at(-1) ?? 0) - Math.min(...logValues) >= Math.log(minRatioFirstRun);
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
    return mapDefined(points, ({ run: { profile } }, at) => {
      const newTraits = lastTraits !== undefined && profile !== undefined && profile.traits !== lastTraits;
      lastTraits = profile?.traits ?? lastTraits;
      return newTraits || isEdit(points, at) ? at : undefined;
    });
  },
  changedBetween: (before, after) => changeAt(runsOf(before), runsOf(after)) !== undefined,
  isGain,
});

type Onset = ChangePoint<RunPoint>;

/** While the workload's own history is too short for a baseline, BigQuery's mean of earlier runs is used instead. */
function findRiseOverMean({ points, metric, options }: RegressionInput): Onset | undefined {
  const onset = points.length - POINTS_AGAINST_LEVEL;
  if (onset < 0 || isEnoughForBaseline(points.slice(0, onset).filter(isExact))) return undefined;
  const at = points.findIndex(({ run }) => run.profile?.previous && metric.previous(run.profile.previous));
  const means = points[at]?.run.profile?.previous;
  const value = means && metric.previous(means);
  // The mean must cover enough runs from before those that slotwatch has seen.
  if (!value || (means.count ?? Infinity) < at + POINTS_AGAINST_LEVEL) return undefined;
  const ratios = { ofMedian: options.minRatioOverMean ?? Infinity, ofEach: options.minRatio };
  return findStepFrom({ value, count: means.count ?? 0 }, points, ratios);
}

/** A workload that runs more often than this is mostly not sampled, so one sampled run says little of the others. */
const HOURLY_RUNS_PER_WEEK = 8 * 24;

/** With this many runs over a week, a weekly rebuild would have been seen. */
const MIN_STEADY_RUNS = 6;
/** The rise must be this many times the spread of the baseline. */
const MIN_SPREADS = 8;

/** In a figure with little noise, a spike in the latest runs is reported before a second day shows it to be a step. */
function findRiseOnFirstRun({ points, workload, options }: RegressionInput): Onset | undefined {
  if (options.minRatioFirstRun === undefined) return undefined;
  const minRatio = Math.max(options.minRatioFirstRun, options.minRatio);
  const floor = medianLog(points) + Math.log(minRatio) / 2;
  const onset = points.findLastIndex(({ logValue }) => logValue < floor) + 1;
  const [before, after] = [baselinePoints(points, onset), points.slice(onset)];
  const [first] = after;
  const minRuns = (workload.schedule.runsPerWeek() ?? 0) > HOURLY_RUNS_PER_WEEK ? 2 : 1;
  if (!first || after.length < minRuns || before.length < MIN_STEADY_RUNS || spanMs(before) < WEEK) return undefined;
  const sampleOf = (point: Point) => ({ atMs: point.startHour * HOUR, value: valueOf(point) });
  const earlier = points.slice(0, onset).filter(isExact);
  const spike = findSpike(earlier.map(sampleOf), sampleOf(first), {
    threshold: (usual) => usual,
    minRatioOverHeavy: ALIKE_RATIO,
    // This predicts a weekly cost from one run, so one earlier run like it, such as a rebuild, is reason to wait for a second.
    familiarShare: 0,
  });
  // A run after an unusual pause may only be catching up.
  const pauseMs = first.atMs - (points[onset - 1]?.atMs ?? 0);
  const catchesUp = earlier.every(({ atMs }, i) => pauseMs > 2 * (atMs - (earlier[i - 1]?.atMs ?? atMs)));
  if (!spike || spike.recurs || catchesUp) return undefined;
  const baseline = fitBaseline(before);
  const excess = excessOver(baseline, after);
  const isClear = Math.min(...excess) >= Math.max(Math.log(minRatio), MIN_SPREADS * baseline.spread);
  return isClear ? { onset, baseline, before, after, shift: median(excess), corroborated: true } : undefined;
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
    exactUsualCost: findExactRunCost(input, before),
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
  const steps = findSteps(points, options, hintsFor(points));
  const chosen = steps.find((step) => !suppressOnset(step, input)) ?? findRiseOnFirstRun(input);
  const overMean = !chosen && useMean ? findRiseOverMean(input) : undefined;
  const onset = chosen ?? overMean ?? steps[0];
  const regression = onset && diagnoseRegression(input, onset, overMean ? "bigquery-mean" : "median");
  if (!regression) return undefined;
  const rise = { ...onset, cause: regression.diagnosis.cause };
  return { regression, suppressedBy: suppressOnset(rise, input) ?? suppressRise(rise, input) };
}
