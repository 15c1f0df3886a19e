// Defines the figure that a regression rule watches, and the rule's input.
import type { Diagnosis } from "../../diagnosis/causes.js";
import type { RunPoint } from "../../diagnosis/run-series.js";
import type { PreviousRuns } from "../../job/job.js";
import type { Figure } from "../../workloads/history/run.js";
import type { Workload } from "../../workloads/workload.js";
import type { TrackerContext } from "../tracker.js";
import type { RegressionOptions } from "./options.js";

/** What a regression rule works with when it assesses one workload. */
export interface RegressionInput extends TrackerContext<RegressionOptions> {
  readonly metric: Metric;
  readonly workload: Workload;
  /** Without the runs of earlier regressions, and those from before an accepted baseline. */
  readonly points: readonly RunPoint[];
}

/** The figure of a run that a regression rule watches. */
export interface Metric {
  readonly unit: "slot-ms" | "bytes" | "ms";
  /** With the noun, it makes `uses 3.1x the slot time`. */
  readonly verb: string;
  readonly noun: string;
  /** A rise that adds less than this is not reported: in a week for a cost, and in a run for elapsed time. */
  readonly negligible: number;
  /** Why a finding closes when the runs stop having the figure, if that is a fix. */
  readonly gone?: string;
  readonly figure: Figure;
  /** BigQuery's own mean of it. */
  previous(means: PreviousRuns): number | undefined;
  /** Says why the runs `after` are higher than those `before`. `shift` is the logarithm of the rise. */
  diagnose(
    input: RegressionInput,
    before: readonly RunPoint[],
    after: readonly [RunPoint, ...RunPoint[]],
    shift: number,
  ): Diagnosis;
}
