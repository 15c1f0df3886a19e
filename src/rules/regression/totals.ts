// Reads what a run of a frequent workload costs from its exact daily totals. Its few sampled runs can be far from the mean.
import { mean, median } from "../../base/statistics.js";
import type { RunPoint } from "../../diagnosis/run-series.js";
import { RUNS_PER_DAY } from "../../workloads/history/history.js";
import { countRuns } from "../../workloads/history/totals.js";
import type { RegressionInput } from "./metric.js";

const MAX_DAYS = 7;
/** A day that is not over must have this many runs to say more than the sample. */
const MIN_RUNS_TODAY = 4 * RUNS_PER_DAY;

/**
 * The mean run of a typical day, among the last days that lie wholly within these points. Undefined when the sample has
 * every run. `isUneven` says that only some runs are costly, so that no day is typical.
 */
export function findExactRunCost(
  { metric, workload, points: all }: RegressionInput,
  points: readonly RunPoint[],
  isUneven = false,
): number | undefined {
  if (metric.unit === "ms") return undefined;
  const [, ...later] = new Set(points.map(({ day }) => day));
  const usesToday = later.length === 1 && points.at(-1) === all.at(-1);
  const wanted = usesToday ? later : later.slice(-MAX_DAYS - 1, -1);
  const days = workload.days().flatMap(({ day, totals }) => (wanted.includes(day) && countRuns(totals) ? totals : []));
  if (!(median(days.map(countRuns)) > (usesToday ? MIN_RUNS_TODAY : RUNS_PER_DAY))) return undefined;
  const costs = days.map(
    (totals) => (metric.unit === "bytes" ? totals.onDemandBytes : totals.slotMs) / countRuns(totals),
  );
  return (isUneven ? mean : median)(costs);
}
