// Keeps track of when a statement last succeeded, and counts exactly the jobs that have failed since.
import { mapDefined } from "../../base/collections.js";
import type { JobError } from "../../job/job.js";

/** Failed jobs of any kind, added up. */
export interface Failures {
  readonly count: number;
  readonly slotMs: number;
  readonly onDemandBytes: number;
  readonly firstEndMs: number;
  readonly lastEndMs: number;
  readonly lastCreatedMs: number;
  /** A job from the last hour in which any failed, and its error. */
  readonly jobId: string;
  readonly error: JobError;
}

/** Of an hour, or of all of a statement's hours. */
export interface Outcomes {
  /** When the last job that succeeded was created. A job that was created earlier than a failure is not its retry. */
  readonly succeededMs?: number;
  readonly failures?: Failures;
}

/** The result has the job and the error of `later`. */
export const addFailures = (earlier: Failures, later: Failures): Failures => ({
  ...later,
  count: earlier.count + later.count,
  slotMs: earlier.slotMs + later.slotMs,
  onDemandBytes: earlier.onDemandBytes + later.onDemandBytes,
  firstEndMs: Math.min(earlier.firstEndMs, later.firstEndMs),
  lastEndMs: Math.max(earlier.lastEndMs, later.lastEndMs),
  lastCreatedMs: Math.max(earlier.lastCreatedMs, later.lastCreatedMs),
});

/** Joins hours, or the versions of a workload. It keeps only the failures that no success has followed. */
export function joinOutcomes(all: readonly Outcomes[]): Outcomes {
  const succeededMs = all.reduce((ms, one) => Math.max(ms, one.succeededMs ?? 0), 0);
  const unfixed = mapDefined(all, ({ failures }) =>
    failures && failures.lastCreatedMs >= succeededMs ? failures : undefined,
  );
  return {
    succeededMs: succeededMs || undefined,
    failures: unfixed.length > 0 ? unfixed.sort((a, b) => a.lastEndMs - b.lastEndMs).reduce(addFailures) : undefined,
  };
}
