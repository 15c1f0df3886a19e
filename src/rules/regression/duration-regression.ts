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
import { MORE_SLOT_TIME, REPORTED_WORK } from "./suppressions.js";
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

/** Whether its time per unit of slot time is as it was. Then any rise in its time would be suppressed. */
function keepsPaceWithSlotTime(workload: Workload, options: DetectorOptions, worksMore: boolean): boolean {
  const [{ days, logValues }, slots] = [workload.column("durationMs"), workload.column("slotMs")];
  if (days.some((day, i) => day !== slots.days[i])) return false;
  const logPaces = logValues.map((value, i) => value - (slots.logValues[i] ?? NaN));
  // A rise in slot time that is too small to report may be part of a delay that is.
  const minRatio = options.minRatio / (worksMore ? 1 : Math.exp(REPORTED_WORK));
  return !looksHigher(days, logPaces, { ...options, minRatio });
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
  assess(workload, previous, context) {
    const { options, acceptedSinceMs } = context;
    const look = () => assessRegression(DURATION, workload, previous, context);
    if (!previous && !canBeLate(workload)) return UNKNOWN;
    // The quick tests below go by all the runs, and then only some count.
    if (previous ?? acceptedSinceMs) return look();
    const { days, logValues } = workload.column("durationMs");
    if (!looksHigher(days, logValues, options)) return UNKNOWN;
    const worksMore = context.openCauses().includes("slot-regression");
    if (!keepsPaceWithSlotTime(workload, options, worksMore)) return look();
    const suppressed = { ...MORE_SLOT_TIME, title: `${workload.ref().name} takes longer` };
    return worksMore ? { kind: "unknown", suppressed } : UNKNOWN;
  },
});
