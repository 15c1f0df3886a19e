// What trackers remember between batches. It is stored with each finding: see state/format for the stored form.
import type { Baseline } from "../detection/baseline.js";
import type { Diagnosis } from "../diagnosis/causes.js";
import type { Waits } from "../workloads/history/waits.js";

export interface TrackerState {
  readonly job?: JobProblemState;
  readonly regression?: RegressionState;
  /** For any other rule. It is stored as it is, so a released rule must keep the names that it uses here. */
  readonly numbers?: Readonly<Record<string, number>>;
}

/** One hour's runs, and what the problem cost them in all. */
export interface HourCost {
  readonly hourMs: number;
  readonly runs: number;
  readonly slotMs: number;
  readonly usd: number;
}

/** A single costly run. */
export interface Spike {
  readonly createdMs: number;
  readonly slotMs: number;
  readonly onDemandBytes?: number;
}

/** The queue waits in a pool during one hour. `project` is set when the projects are read one at a time. */
export interface HourWaits {
  readonly hourMs: number;
  readonly project?: string;
  readonly waits: Waits;
}

/** For a problem that a job rule finds in single jobs. */
export interface JobProblemState {
  readonly firstFoundMs: number;
  readonly lastFoundMs: number;
  /** The end of the job that the finding describes. */
  readonly shownMs: number;
  /** The longest that the problem has been absent and then returned. */
  readonly longestAbsenceMs: number;
  readonly recentHours: readonly HourCost[];
  /** For a pool: of the latest hours that had the problem. */
  readonly waits?: readonly HourWaits[];
  /** The latest jobs that had a problem which was not expected to repeat, oldest first. */
  readonly spikes: readonly Spike[];
}

/** What was known when a regression opened. Later runs are compared with it for as long as the regression lasts. */
export interface OpenRegression {
  readonly onsetMs: number;
  readonly baseline: Baseline;
  /** Where the baseline comes from: the workload's own runs, or BigQuery's mean for the query hash. */
  readonly basis: "median" | "bigquery-mean";
  /** Set when only this share of the runs was costly, as when every second one is. */
  readonly share?: number;
  /** The mean cost of a good run, heavy days included. */
  readonly usualCost: number;
  /** Set when it began to run more often at the onset, as it does when slow runs are retried. */
  readonly usualRunsPerDay?: number;
  readonly usualElapsedMs?: number;
  readonly bigQueryMean?: number;
  readonly lastGoodId?: string;
  readonly firstBadId?: string;
  readonly diagnosis: Diagnosis;
}

export interface RegressionState {
  readonly open?: OpenRegression;
  /** When earlier regressions lasted. Their runs are left out of later baselines. */
  readonly past: readonly { readonly fromMs: number; readonly toMs: number }[];
}
