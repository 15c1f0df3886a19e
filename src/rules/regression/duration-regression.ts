// Finds a lasting rise in the time that a pipeline's runs take, from their creation to their end.
import { z } from "zod";
import { MINUTE } from "../../base/units.js";
import { looksHigher } from "../../detection/step/onsets.js";
import type { DetectorOptions } from "../../detection/step/series.js";
import { diagnoseDelay } from "../../diagnosis/delay.js";
import { RUNS_PER_DAY } from "../../workloads/history/history.js";
import type { Workload } from "../../workloads/workload.js";
import { workloadRule } from "../rule.js";
import { UNKNOWN } from "../tracker.js";
import type { Metric } from "./metric.js";
import { regressionOptions } from "./options.js";
import { regressionState } from "./state.js";
import { REPORTED_WORK } from "./suppressions.js";
import { assessRegression } from "./tracker.js";

const DURATION: Metric = {
  unit: "ms",
  verb: "takes",
  noun: "time",
  negligible: MINUTE,
  figure: "durationMs",
  // BigQuery's mean is of execution alone, so a job that has always queued would look slower against it.
  previous: () => undefined,
  diagnose: diagnoseDelay,
};

/** Nobody waits on the schedule of an ad hoc query, and a quick run cannot be late by much. */
const canBeLate = (workload: Workload) =>
  workload.runs(RUNS_PER_DAY).some(({ durationMs = 0 }) => durationMs > DURATION.negligible) &&
  workload.ref().kind === "pipeline";

/** By then the detector has found a rise, and it has been listed as suppressed. */
const SETTLED_DAYS = 4;

/**
 * A pipeline whose slot time rose stays slow for weeks, and the detector would find and suppress that in every batch.
 * This is true when the rise is not new, and the time per unit of slot time has not risen, so there is nothing to report.
 */
function keepsPaceWithSlotTime(workload: Workload, options: DetectorOptions): boolean {
  const [{ days, logValues }, slots] = [workload.column("durationMs"), workload.column("slotMs")];
  const sameRuns = days.every((day, i) => day === slots.days[i]);
  if (!sameRuns) return false;
  const settled = days.indexOf([...new Set(days)].at(-SETTLED_DAYS) ?? NaN);
  if (settled < 0 || !looksHigher(days.slice(0, settled), logValues.slice(0, settled), options)) return false;
  const logPaces = logValues.map((value, i) => value - (slots.logValues[i] ?? NaN));
  return !looksHigher(days, logPaces, { ...options, minRatio: options.minRatio / Math.exp(REPORTED_WORK) });
}

const { minRatio, minEvidence } = regressionOptions.shape;

export const durationRegression = workloadRule({
  id: "duration-regression",
  summary: "A pipeline takes longer than it did, and more slot time does not account for that.",
  pastTense: "took longer",
  productionOnly: true,
  needs: [["end_time"], ["query", "query_info", "query_hash", "labels", "destination_table"]],
  explainedBy: ["slot-contention"],
  explains: ["hung-job"],
  options: z.object({
    minRatio: minRatio.unwrap().default(2).describe("How many times the baseline the median must reach."),
    minEvidence,
  }),
  state: regressionState,
  assess: (workload, previous, context) =>
    previous || (canBeLate(workload) && !keepsPaceWithSlotTime(workload, context.options))
      ? assessRegression(DURATION, workload, previous, context)
      : UNKNOWN,
});
