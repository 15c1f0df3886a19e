// Defines what the regression rules remember about one finding.
import { z } from "zod";
import type { Baseline } from "../../detection/step/baseline.js";
import type { Diagnosis } from "../../diagnosis/causes.js";

const baseline = z.object({
  level: z.number(),
  offsets: z.record(z.string(), z.number()),
  spread: z.number(),
  logSize: z.number(),
  count: z.number(),
}) satisfies z.ZodType<Baseline>;

/** What was known when a regression opened. Later runs are compared with it for as long as the regression lasts. */
const openRegression = z.object({
  onsetMs: z.number(),
  baseline,
  /** Where the baseline comes from: the workload's own runs, or BigQuery's mean for the query hash. */
  basis: z.enum(["median", "bigquery-mean"]),
  /** Set when only this share of the runs was costly, as when every second one is. */
  share: z.number().optional(),
  /** The mean cost of a good run, heavy days included. */
  usualCost: z.number(),
  /** The same from the daily totals, for a workload whose runs are sampled. */
  exactUsualCost: z.number().optional(),
  /** Set when it began to run more often at the onset, as it does when slow runs are retried. */
  usualRunsPerDay: z.number().optional(),
  usualElapsedMs: z.number().optional(),
  bigQueryMean: z.number().optional(),
  lastGoodId: z.string().optional(),
  firstBadId: z.string().optional(),
  /** These are fields of a finding, and so are never renamed. */
  diagnosis: z.custom<Diagnosis>(),
});
export type OpenRegression = z.output<typeof openRegression>;

export const regressionState = z.object({
  open: openRegression.optional(),
  /** When earlier regressions lasted. Their runs are left out of later baselines. */
  past: z.array(z.object({ fromMs: z.number(), toMs: z.number() })),
});
export type RegressionState = z.output<typeof regressionState>;
