// Follows an incident over time: what is stored of it, and when a finding that returns is still part of it.
import { DAY } from "../base/units.js";
import type { Subject } from "../workloads/subject.js";
import type { Downstream, Finding, Severity } from "./finding.js";
import { sharedCausesOf } from "./shared-cause.js";

/** A problem that returns within this long of its recovery comes and goes, and is still one incident. */
export const RELAPSE_MS = 2 * DAY;

/** What the ledger keeps of an incident. Its findings are those that have its id. */
export interface TrackedIncident {
  /** The highest that it has reached. */
  readonly severity: Severity;
  /** The tables that it harms, in groups that take the same routes. Empty when the configuration has no route. */
  readonly harmed?: readonly HarmedGroup[];
}

export interface HarmedGroup {
  /** One table of the group. */
  readonly subject: Subject;
  readonly downstream: Downstream;
}

/**
 * A finding that returns with the same cause stays in its incident, and so under that incident's silence. It must return
 * within days, unless it was never fixed and only its workload had paused.
 */
export function staysInIncident(closed: Finding, again: Pick<Finding, "evidence">, atMs: number): boolean {
  const isSoon = atMs - Date.parse(closed.closedAt ?? "") <= RELAPSE_MS;
  return (isSoon || hasPaused(closed)) && sharedCausesOf(closed)[0]?.key === sharedCausesOf(again)[0]?.key;
}

/** A standing cost whose workload has stopped. A pipeline that fails again after a pause is news, so that is not one. */
export const hasPaused = ({ expiry, impact }: Finding): boolean =>
  expiry?.reason === "stopped" && impact.recurring && !impact.failed;
