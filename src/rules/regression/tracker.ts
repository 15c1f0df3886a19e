// Opens, follows and resolves a regression in one figure of a workload's runs.
import { formatDay } from "../../base/calendar.js";
import { median } from "../../base/statistics.js";
import { DAY, WEEK, formatRatio, formatValue } from "../../base/units.js";
import { stoppedAtMs } from "../../detection/schedule.js";
import { excessOver } from "../../detection/step/baseline.js";
import { findRecovery } from "../../detection/step/recovery.js";
import { MIN_LASTING_MS, countDays, isExact, lastDays } from "../../detection/step/series.js";
import { ROUNDING_MS, pointsSince, seriesOf, valueOf } from "../../diagnosis/run-series.js";
import type { Finding } from "../../findings/finding.js";
import { type Ending, acceptanceOf, resolutionOf } from "../../findings/resolution.js";
import type { Run } from "../../workloads/history/run.js";
import type { Workload } from "../../workloads/workload.js";
import { type Assessment, type Previous, type TrackerContext, UNKNOWN, suppress } from "../tracker.js";
import { findRegression, mayHaveRisen } from "./find.js";
import { currentLevel } from "./level.js";
import type { Metric, RegressionInput } from "./metric.js";
import type { RegressionOptions } from "./options.js";
import { chartOf, reportRegression, weeklyCost } from "./report.js";
import type { OpenRegression, RegressionState } from "./state.js";
import { findExactRunCost } from "./totals.js";

const MAX_PAST = 5;
const MAX_STREAK_DAYS = 6;
/** People give the date of the onset, and the first bad run comes some hours into that day. */
const ACCEPTANCE_SLACK_MS = 1.5 * DAY;

type Past = RegressionState["past"];

/** A rise of under `minExtra` is not reported. */
function present(
  input: RegressionInput,
  open: OpenRegression,
  past: Past,
  minExtra: number,
): Assessment<RegressionState> {
  const { report, ratio, extra } = reportRegression(input, open);
  if (!(extra >= minExtra)) return UNKNOWN;
  return { kind: "present", report, size: ratio, state: { past, open }, chart: chartOf(input, open) };
}

const recovered = (
  input: RegressionInput,
  open: OpenRegression,
  past: Past,
  resolution: Ending,
): Assessment<RegressionState> => ({
  kind: "recovered",
  resolution,
  state: { past: past.slice(-MAX_PAST) },
  chart: chartOf(input, open),
});

function isStillHigh({ points, options }: RegressionInput, { baseline, share }: OpenRegression): boolean {
  const excess = excessOver(baseline, lastDays(points, 1));
  return (share ? Math.max(...excess) : median(excess)) >= Math.log(options.minRatio);
}

/** Why the rule no longer applies, if runs with its figure have stopped while other runs go on. */
function whyFigureIsGone({ metric, workload, points }: RegressionInput): string | undefined {
  const lacking = workload.runs(3).every((run) => run[metric.figure] === undefined && !run.failed);
  return lacking && workload.latest.lastMs > stoppedAtMs(points.at(-1)?.atMs ?? 0) ? metric.gone : undefined;
}

/** A second step has its own cause, which is the one to fix first. The onset and the baseline stay those of the first. */
function diagnoseAgain(input: RegressionInput, open: OpenRegression, lastRatio: number): OpenRegression {
  const since = pointsSince(input.points, open.onsetMs);
  const { ratio } = currentLevel(since, open, input.options);
  const step = ratio >= 2 * lastRatio ? findRegression({ ...input, points: since }, false)?.regression : undefined;
  if (!step || step.diagnosis.cause === "unexplained") return open;
  const explanation = `${step.diagnosis.explanation} That was a second rise, on ${formatDay(input.calendar.dayOf(step.onsetMs))}.`;
  return {
    ...open,
    lastGoodId: step.lastGoodId,
    firstBadId: step.firstBadId,
    diagnosis: { ...step.diagnosis, explanation },
  };
}

/** A regression that opened on its first run was only a spike if a normal run follows before a second day was high. */
function resolveSpike(input: RegressionInput, open: OpenRegression, { lastSeenAt }: Finding): Ending | undefined {
  const { baseline, onsetMs, basis } = open;
  const since = pointsSince(input.points, onsetMs);
  const excess = excessOver(baseline, since);
  const lastHigh = excess.findLastIndex((value) => value >= Math.log(input.options.minRatio));
  const lastHighMs = Math.max(Date.parse(lastSeenAt), since[lastHigh]?.atMs ?? 0);
  const normal = since.find((point) => point.atMs > lastHighMs && isExact(point));
  if (!normal || basis !== "median" || lastHighMs - onsetMs >= MIN_LASTING_MS - ROUNDING_MS) return undefined;
  const value = formatValue(valueOf(normal), input.metric.unit);
  const day = formatDay(input.calendar.dayOf(onsetMs));
  const lead = `The rise on ${day} did not last: the next run was back at ${value}.`;
  const high = since.filter((point) => point.atMs <= lastHighMs);
  const extra = open.usualCost * (Math.exp(median(excessOver(baseline, high))) - 1);
  // The runs of a frequent workload are a sample, so they are counted from its schedule.
  const runs = high.length > 1 ? ((input.workload.schedule.runsPerWeek() ?? 0) * (normal.atMs - onsetMs)) / WEEK : 1;
  return resolutionOf({ lead, spent: weeklyCost(input, high, extra || 0, Math.max(runs, high.length)).cost });
}

function followRegression(
  input: RegressionInput,
  open: OpenRegression,
  past: Past,
  previous: Previous,
): Assessment<RegressionState> {
  const spike = resolveSpike(input, open, previous.finding);
  if (spike) return recovered(input, open, past, spike);
  const { baseline, onsetMs, share } = open;
  const lastRatio = previous.lastEvent.size;
  const since = pointsSince(input.points, onsetMs);
  const recovery = findRecovery(since, { baseline, shift: Math.log(lastRatio), share }, input.options);
  const [bad, good] = [since.slice(0, recovery), since.slice(recovery ?? since.length)];
  // While the latest runs look fixed but are too few to prove it, the finding keeps the figures of the bad ones.
  if (!good[0])
    return isStillHigh(input, open) ? present(input, diagnoseAgain(input, open, lastRatio), past, 0) : UNKNOWN;

  const last = currentLevel(bad, open, input.options);
  const [badRatio, goodRatio] = [last.ratio || lastRatio, Math.exp(median(excessOver(baseline, good)))];
  const after = median(good.map(valueOf));
  const exactFall = (findExactRunCost(input, bad, last.share < 1) ?? NaN) - (findExactRunCost(input, good) ?? NaN);
  const saved = weeklyCost(
    input,
    good,
    exactFall > 0 ? exactFall : open.usualCost * (badRatio - goodRatio) * last.share,
  );
  const resolution = resolutionOf({
    lead: `${goodRatio < 1.25 ? "Back at" : `Down to ${formatRatio(goodRatio)}`} its baseline since ${formatDay(good[0].day)}.`,
    change: { before: (after * badRatio) / goodRatio, after, unit: input.metric.unit, per: "run" },
    extra: { weekly: saved.cost, lastedMs: good[0].atMs - onsetMs },
  });
  // A short rise that nobody caused was a streak of noise. Its runs stay in the history, so that the next one is expected.
  const wasStreak = open.diagnosis.cause === "unexplained" && bad.length > 0 && countDays(bad) <= MAX_STREAK_DAYS;
  const lasted = { fromMs: onsetMs - ROUNDING_MS, toMs: good[0].atMs - ROUNDING_MS };
  return recovered(input, open, wasStreak ? past : [...past, lasted], resolution);
}

export function assessRegression(
  metric: Metric,
  workload: Workload,
  previous: Previous<RegressionState> | undefined,
  context: TrackerContext<RegressionOptions>,
): Assessment<RegressionState> {
  const { acceptedSinceMs, calendar, options } = context;
  const { open, past = [] } = previous?.state ?? {};
  const isFirst = !previous && !acceptedSinceMs;
  if (isFirst && !mayHaveRisen(workload.column(metric.figure), options)) return UNKNOWN;

  const counts = ({ endMs }: Run) =>
    endMs >= acceptedSinceMs && !past.some(({ fromMs, toMs }) => endMs >= fromMs && endMs < toMs);
  // With the spread first, Node 20 gives each input a shape of its own, and all that reads one slows down.
  const input = {
    metric,
    workload,
    points: seriesOf(workload.runs().filter(counts), metric.figure, calendar),
    ...context,
  };
  const gone = whyFigureIsGone(input);
  const accepted = open && open.onsetMs < acceptedSinceMs + ACCEPTANCE_SLACK_MS;
  if (previous?.finding.status === "open" && open) {
    if (gone) return recovered(input, open, past, resolutionOf({ lead: gone }));
    if (accepted) return recovered(input, open, past, acceptanceOf(acceptedSinceMs));
    return followRegression(input, open, past, previous);
  }
  if (gone) return UNKNOWN;
  // A workload that paused, and comes back as costly as it was, still has the same regression.
  if (open && !accepted && isStillHigh(input, open)) return present(input, open, past, metric.negligible);
  const found = findRegression(input, isFirst);
  if (!found) return UNKNOWN;
  const assessment = present(input, found.regression, past, metric.negligible);
  return found.suppressedBy && assessment.kind === "present" ? suppress(assessment, found.suppressedBy) : assessment;
}
