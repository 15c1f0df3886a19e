// The options that the regression rules share.
import { z } from "zod";
import type { DetectorOptions } from "../../detection/step/series.js";

export const regressionOptions = z.object({
  minRatio: z.number().gt(1).default(1.45).describe("How many times the baseline the median must reach."),
  minEvidence: z
    .number()
    .positive()
    .default(8.5)
    .describe("The evidence that a rise needs, as a logarithm of odds. More means later alerts and fewer false ones."),
  minRatioOverMean: z
    .number()
    .gt(1)
    .default(2)
    .describe("The ratio that is needed against BigQuery's own mean, while the history is too short for a median."),
});

export interface RegressionOptions extends DetectorOptions {
  /** Left out for a figure that BigQuery has no mean of. */
  readonly minRatioOverMean?: number;
  /** For a figure with so little noise that one run can prove a rise: the ratio that this run must reach. */
  readonly minRatioFirstRun?: number;
}
