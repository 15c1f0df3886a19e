// Classifies a job's error by the resource or limit that it ran into.
import type { FailureKind, Job } from "./job.js";

/** The first entry whose reason matches, and whose phrase is in the message, names the failure. */
export const FAILURES: readonly { kind: FailureKind; reason: string; phrase: string }[] = [
  { kind: "memory", reason: "resourcesExceeded", phrase: "could not be executed in the allotted memory" },
  { kind: "shuffle-limit", reason: "resourcesExceeded", phrase: "limit available for shuffle operations" },
  { kind: "too-complex", reason: "resourcesExceeded", phrase: "Not enough resources for query planning" },
  { kind: "dml-limit", reason: "resourcesExceeded", phrase: "Too many DML statements" },
  { kind: "dml-limit", reason: "quotaExceeded", phrase: "jobs writing to a table, pending + running" },
  { kind: "resources", reason: "resourcesExceeded", phrase: "" },
  { kind: "shuffle-quota", reason: "quotaExceeded", phrase: "total shuffle size limit" },
  { kind: "cpu-ratio", reason: "billingTierLimitExceeded", phrase: "" },
  { kind: "time-limit", reason: "timeout", phrase: "" },
  { kind: "job-timeout", reason: "stopped", phrase: "Job timed out" },
  { kind: "cancelled", reason: "stopped", phrase: "" },
];

export const failureKind = (reason: string, message: string): FailureKind =>
  FAILURES.find((failure) => failure.reason === reason && message.includes(failure.phrase))?.kind ?? "other";

/** Whether the job failed on a resource limit. A syntax error or a cancellation says nothing about a query's cost. */
export const ranOutOfResources = ({ error }: Pick<Job, "error">): boolean =>
  error !== undefined && error.kind !== "cancelled" && error.kind !== "other";
