// Finds a lasting rise in the slot time of a workload's runs.
import { MINUTE } from "../../base/units.js";
import { diagnoseCost } from "../../diagnosis/cost.js";
import { workloadRule } from "../rule.js";
import type { Metric } from "./metric.js";
import { regressionOptions } from "./options.js";
import { regressionState } from "./state.js";
import { assessRegression } from "./tracker.js";

const SLOT_TIME: Metric = {
  unit: "slot-ms",
  verb: "uses",
  noun: "slot time",
  negligible: MINUTE,
  figure: "slotMs",
  previous: (means) => means.slotMs,
  diagnose: diagnoseCost,
};

export const slotRegression = workloadRule({
  id: "slot-regression",
  summary: "A workload's median slot time has risen, and the rise has lasted.",
  pastTense: "used more slot time",
  needs: [["total_slot_ms"], ["query", "query_info", "query_hash", "labels", "destination_table"]],
  explains: ["duration-regression", "runaway-job"],
  options: regressionOptions,
  state: regressionState,
  assess: (workload, previous, context) => assessRegression(SLOT_TIME, workload, previous, context),
});
