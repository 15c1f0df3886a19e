// Says how bad a finding or an incident is, and decides whether it has become worse. Events and messages both use this.
import { type Severity, atLeast, highestSeverity } from "./finding.js";

export interface Extent {
  readonly severity: Severity;
  /** A run failed. */
  readonly failed: boolean;
  /** In any one unit, such as dollars a week or a ratio to the baseline. Zero when it has none. */
  readonly size: number;
  /** The ids of jobs that are still running, and so can be cancelled. */
  readonly runningJobIds: readonly string[];
}

const MAX_JOB_IDS = 12;

/** `growth` is how many times as large it must have become, if nothing else has changed. */
export const isWorse = (before: Extent, now: Extent, growth: number): boolean =>
  !atLeast(before.severity, now.severity) ||
  (now.failed && !before.failed) ||
  now.runningJobIds.some((id) => !before.runningJobIds.includes(id)) ||
  (before.size > 0 && now.size >= growth * before.size);

/** The worst of each figure. Later changes are measured from this, so a return to an earlier peak is not worse. */
export const peakOf = (before: Extent | undefined, now: Extent): Extent => ({
  severity: highestSeverity([before?.severity ?? "info", now.severity]),
  failed: now.failed || (before?.failed ?? false),
  size: Math.max(before?.size ?? 0, now.size),
  runningJobIds: [...new Set([...(before?.runningJobIds ?? []), ...now.runningJobIds])].slice(-MAX_JOB_IDS),
});
