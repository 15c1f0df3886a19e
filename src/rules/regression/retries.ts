// Counts the extra runs that began with a regression, such as retries. They are part of what it costs.
import { mean, median } from "../../base/statistics.js";
import { countRuns } from "../../workloads/history/totals.js";
import type { RegressionInput } from "./metric.js";
import type { OpenRegression } from "./state.js";

/** Fewer extra runs than this are within what a schedule varies by. */
const MIN_RATIO = 2;

/** The exact number of runs on each day from `fromDay` up to `toDay`. */
function countsBetween({ workload }: RegressionInput, fromDay: number, toDay: number): number[] {
  const totals = new Map(workload.days().map(({ day, totals }) => [day, countRuns(totals)]));
  return Array.from({ length: toDay - fromDay }, (_, i) => totals.get(fromDay + i) ?? 0);
}

/** The counts of up to a week of days since the onset. The day of the latest run is left out, as it may not be over. */
function countsSince(input: RegressionInput, onsetMs: number): number[] {
  const lastDay = input.calendar.dayOf(input.workload.latest.lastMs);
  return countsBetween(input, Math.max(input.calendar.dayOf(onsetMs), lastDay - 7), lastDay);
}

/** The runs a day in the week before the onset, if the days since have had far more than any day of that week. */
export function findRunsPerDayBefore(input: RegressionInput, onsetMs: number): number | undefined {
  const onsetDay = input.calendar.dayOf(onsetMs);
  const before = countsBetween(input, Math.max(onsetDay - 7, input.workload.days()[0]?.day ?? onsetDay), onsetDay);
  const isMore = median(countsSince(input, onsetMs)) >= MIN_RATIO * Math.max(1, ...before);
  return (isMore && mean(before)) || undefined;
}

/** The runs a day before the onset and now, for as long as the extra runs go on. */
export function countExtraRuns(input: RegressionInput, { onsetMs, usualRunsPerDay: before }: OpenRegression) {
  if (!before || input.metric.unit === "ms") return undefined;
  const counts = countsSince(input, onsetMs);
  // The lower of the two, so that neither one day's backfill nor the gaps of weekends are counted as a daily rate.
  const now = Math.min(median(counts), mean(counts));
  return now >= MIN_RATIO * before ? { before, now } : undefined;
}
