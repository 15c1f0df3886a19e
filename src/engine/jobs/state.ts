// Defines what the tracker of the job rules remembers about one finding.
import { z } from "zod";

/** One hour's runs, and what the problem cost them in all. */
const hourCost = z.object({ hourMs: z.number(), runs: z.number(), slotMs: z.number(), usd: z.number() });
export type HourCost = z.output<typeof hourCost>;

/** The queue waits in a pool during one hour. `project` is set when the projects are read one at a time. */
const hourWaits = z.object({
  hourMs: z.number(),
  project: z.string().optional(),
  waits: z.array(z.number()).readonly(),
});
export type HourWaits = z.output<typeof hourWaits>;

export const jobProblemState = z.object({
  firstFoundMs: z.number(),
  lastFoundMs: z.number(),
  /** The end of the job that the finding describes. */
  shownMs: z.number(),
  /** What the rule said of that job. A pool's finding says more, so this is kept only for a pool. */
  shownSummary: z.string().optional(),
  /** The longest that the problem has been absent and then returned. */
  longestAbsenceMs: z.number(),
  recentHours: z.array(hourCost),
  /** For a pool: of the latest hours that had the problem. */
  waits: z.array(hourWaits).optional(),
  /** The latest jobs that were spikes, each at its creation, oldest first. */
  spikes: z.array(z.object({ atMs: z.number(), value: z.number() })),
});
export type JobProblemState = z.output<typeof jobProblemState>;
