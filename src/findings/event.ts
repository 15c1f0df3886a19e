// Defines an event: one change in a finding, such as opened or resolved.
import type { Finding, Severity } from "./finding.js";

export const EVENT_TYPES = ["opened", "worsened", "resolved", "reopened", "expired"] as const;

export type EventType = (typeof EVENT_TYPES)[number];

/** A change in a finding. This is public JSON: fields may be added, never renamed. */
export interface LedgerEvent {
  /** The same each time this event is delivered, and different for any other. */
  readonly id: string;
  readonly type: EventType;
  /** RFC 3339. */
  readonly at: string;
  /** As it stood after the change. */
  readonly finding: Finding;
  /** The highest severity that the finding's incident has reached. It can be higher than that of any one of its findings. */
  readonly incidentSeverity: Severity;
}
