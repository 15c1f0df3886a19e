// Writes the text, the figures and the chart of a regression's finding.
import { formatDay } from "../../base/calendar.js";
import { medianOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import {
  formatChange,
  formatNumber,
  formatPercent,
  formatRatio,
  formatValue,
  isoTime,
  plural,
} from "../../base/units.js";
import { expectedOf } from "../../detection/step/baseline.js";
import { MIN_LASTING_MS, type Point, baselinePoints, medianLog } from "../../detection/step/series.js";
import { NOTABLE_INPUT, withCompareCommand } from "../../diagnosis/causes.js";
import { withStages } from "../../diagnosis/cost.js";
import { type RunPoint, inputShift, pointsSince, valueOf } from "../../diagnosis/run-series.js";
import type { ChartData, Trend } from "../../findings/chart-data.js";
import { describeAmounts, impactOf } from "../../findings/impact.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { compareCommand } from "../../fixes/commands.js";
import { priceWorkloadUse } from "../../usage/pricing.js";
import { RUNS_PER_DAY } from "../../workloads/history/history.js";
import type { ProblemReport } from "../tracker.js";
import { currentLevel } from "./level.js";
import type { RegressionInput } from "./metric.js";
import { countExtraRuns } from "./retries.js";
import type { OpenRegression } from "./state.js";
import { findExactRunCost } from "./totals.js";

const SAMPLED_PER_WEEK = 7 * RUNS_PER_DAY;

/** What `extra` on each run comes to in a week. `runs` are counted instead where the schedule is not known. */
export function weeklyCost(
  { metric, workload, pricing }: RegressionInput,
  runs: readonly RunPoint[],
  extra: number,
  runsPerWeek = workload.schedule.runsPerWeek() ?? runs.length,
) {
  const amount = extra * runsPerWeek;
  const use = { "slot-ms": { slotMs: amount }, bytes: { bytes: amount }, ms: {} }[metric.unit];
  return { amount, cost: priceWorkloadUse(use, workload, pricing) };
}

export function chartOf(
  { metric, workload, points }: RegressionInput,
  { baseline, onsetMs }: OpenRegression,
): ChartData {
  const expected = expectedOf(baseline);
  const trend: Trend = {
    unit: metric.unit,
    points: points.map((point) => ({
      atMs: point.atMs,
      value: Math.round(valueOf(point)),
      expected: Math.round(Math.exp(expected(point))),
      failed: point.isLowerBound,
    })),
    band: Math.exp(2 * baseline.spread),
    onsetMs: Math.min(onsetMs, pointsSince(points, onsetMs)[0]?.atMs ?? onsetMs),
    editsMs: workload.statements
      .filter(({ identity }) => identity.fingerprint !== workload.id)
      .map(({ firstMs }) => firstMs),
  };
  return { kind: "trend", trend };
}

/** Where no cause was found, a finding on the plan is the best place to look. */
function pointToCauses(rules: readonly string[]): string {
  return rules.length > 0 ? ` See its ${rules.join(" and ")} finding.` : "";
}

export interface RegressionReport {
  readonly report: ProblemReport;
  /** How many times the baseline a run now costs. */
  readonly ratio: number;
  /** What that adds, in the metric's unit: to a week for a cost, and to a run for elapsed time. */
  readonly extra: number;
}

export function reportRegression(input: RegressionInput, regression: OpenRegression): RegressionReport {
  const { metric, workload, points, calendar } = input;
  const { unit, verb, noun } = metric;
  const { baseline, basis, onsetMs, usualElapsedMs, bigQueryMean } = regression;
  const since = pointsSince(points, onsetMs);
  const expected = expectedOf(baseline);
  const { runs: now, ratio, share } = currentLevel(since, regression, input.options);
  const moreRuns = countExtraRuns(input, regression);
  // A run that would not have been made adds its whole cost, and not only the rise.
  const added = (ratio - 1) * share + (moreRuns ? 1 - moreRuns.before / moreRuns.now : 0);
  const exactExtra =
    (findExactRunCost(input, since, share < 1) ?? NaN) -
    (regression.exactUsualCost ?? NaN) * (moreRuns ? moreRuns.before / moreRuns.now : 1);
  const extra = exactExtra > 0 ? exactExtra : regression.usualCost * added;
  const { cost, amount } = weeklyCost(input, since, extra, moreRuns && 7 * moreRuns.now);

  const after = Math.exp(medianLog(now));
  const before = after / ratio;
  const distance = (point: Point) => Math.abs(point.logValue - Math.log(after));
  const [typical] = now.filter(({ run }) => run.profile).sort((a, b) => distance(a) - distance(b));
  const diagnosis = withStages(regression.diagnosis, unit === "slot-ms" ? typical?.run.profile : undefined);
  const elapsedMs = medianOf(now, ({ run }) => run.elapsedMs);
  const slower = unit === "slot-ms" && usualElapsedMs && elapsedMs && elapsedMs > 1.25 * usualElapsedMs;
  const delayMs = unit === "ms" ? after - before : slower ? elapsedMs - usualElapsedMs : undefined;
  const failures = since.filter(({ run }) => run.failed).length;
  const aboutInput = unit === "slot-ms" && ["input-grew", "query-changed", "view-changed"].includes(diagnosis.cause);
  const read = aboutInput ? Math.exp(inputShift(baselinePoints(points, points.length - since.length), now)) : NaN;
  const runsBefore = plural(
    baseline.count,
    (workload.schedule.runsPerWeek() ?? 0) > SAMPLED_PER_WEEK ? "sampled run" : "run",
  );
  const ref = workload.ref();
  const badIds = since
    .filter((point) => point.logValue > expected(point) + Math.log(ratio) / 2)
    .map(({ run }) => run.jobId)
    .reverse();
  const jobIds = pickJobIds([badIds.find(Boolean), regression.firstBadId, ...badIds]);
  const change = formatChange(before, after, unit);
  const [rise, onsetDay] = [`${formatRatio(ratio)} the ${noun}`, formatDay(calendar.dayOf(onsetMs))];
  const isNew = basis === "median" && (since.at(-1)?.atMs ?? 0) - onsetMs < MIN_LASTING_MS;
  const latestRuns = since.length === 1 ? "its latest run" : `its latest ${since.length} runs`;
  const counted = `${now.length < since.length ? `the latest ${now.length} ${share < 1 ? "high ones " : ""}of ` : ""}${since.length} since`;
  const weekly = impactOf(cost, { recurring: workload.schedule.runsPerWeek() !== undefined, delayMs });
  // One run is no rate. It is still graded as one, since the time to act is before the next run.
  const once = isNew && since.length === 1 && weeklyCost(input, since, extra, 1).cost;
  const ifRepeated = once && weekly.recurring && describeAmounts(weekly);
  const report: ProblemReport = {
    severity: once ? input.severityOf(weekly) : undefined,
    title: isNew
      ? `${ref.name} ${verb} ${rise} in ${latestRuns}, on ${onsetDay}`
      : `${ref.name} ${verb} ${rise}${share < 1 ? ` in ${formatPercent(share)} of its runs` : ""} since ${onsetDay}`,
    summary: sentences(
      basis === "bigquery-mean"
        ? `${change} a run. The baseline is BigQuery's own mean of earlier runs, against our median of ${plural(now.length, "run")}.`
        : isNew
          ? `${change} in ${latestRuns}, after ${runsBefore} that were steady. It may not repeat${ifRepeated ? `. If it does, that is ${ifRepeated} a week` : once ? "" : ": the weekly cost assumes that it does"}.`
          : `Median ${change} a run (${runsBefore} before, ${counted}).`,
      read >= NOTABLE_INPUT && `It reads ${formatRatio(read)} the bytes.`,
      moreRuns &&
        `It also went from ${formatNumber(moreRuns.before)} to ${formatNumber(moreRuns.now)} runs a day, and the cost includes the extra runs.`,
      failures > 0 && `${plural(failures, "run")} failed, so the true cost is higher.`,
      basis === "median" &&
        bigQueryMean &&
        `BigQuery's own mean of earlier runs was ${formatValue(bigQueryMean, unit)}.`,
    ),
    explanation: diagnosis.explanation + (diagnosis.cause === "unexplained" ? pointToCauses(input.openCauses()) : ""),
    jobIds,
    links: linksTo(ref, {
      "Latest job": jobIds[0],
      "First bad job": regression.firstBadId,
      "Last good job": regression.lastGoodId,
    }),
    stage: diagnosis.stage,
    cause: diagnosis.cause,
    evidence: {
      measures: measures({
        baseline: [Math.round(before), unit],
        median: [Math.round(after), unit],
        ratio: [ratio, "ratio"],
        share: [share < 1 ? share : undefined, "share"],
        runsBefore: [baseline.count, "count"],
        runsSince: [since.length, "count"],
        bigQueryMean: [bigQueryMean || undefined, unit],
      }),
      onsetAt: isoTime(onsetMs),
      ...diagnosis.evidence,
    },
    impact: once ? impactOf(once, { recurring: false, delayMs }) : weekly,
    fixes:
      regression.lastGoodId && jobIds[0]
        ? withCompareCommand(diagnosis.fixes, compareCommand(ref, regression.lastGoodId, jobIds[0]))
        : diagnosis.fixes,
    lastSeenAt: isoTime(since.at(-1)?.atMs ?? onsetMs),
  };
  return { report, ratio, extra: unit === "ms" ? after - before : amount };
}
