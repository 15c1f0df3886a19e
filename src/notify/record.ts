// The notification log: one record for each destination and incident, of what that destination knows and still needs.
import type { Extent } from "../findings/extent.js";
import type { Severity } from "../findings/finding.js";

/** A finding that a destination follows. It does so from the first time that a route sends it there, until it closes. */
export interface FollowedFinding {
  /** What the destination last learned of it. One whose workload only paused was not fixed, and stays `open`. */
  readonly known: "nothing" | "open" | "closed";
  /** The events since then, the latest last. */
  readonly eventIds: readonly string[];
  /** When the latest of those came, or when a route first sent it here. */
  readonly changedMs: number;
  /** It was under a silence when it was last looked at. */
  readonly silenced?: boolean;
}

/** Whether a message would say anything new of it. */
export const hasNews = ({ known, eventIds, silenced = false }: FollowedFinding): boolean =>
  known === "nothing" || eventIds.length > 0 || silenced;

/** How bad the incident was when the last message about the problem was sent. */
export interface LastMessage extends Extent {
  readonly atMs: number;
  readonly workloads: number;
}

/** What an incident's thread or page shows. */
export interface ShownStatus {
  /** Chosen when it was opened. Its incident can since have merged into another. */
  readonly key: string;
  readonly title: string;
  readonly severity: Severity;
  /** The severity when people were last notified. An edit notifies nobody. */
  readonly notifiedSeverity: Severity;
  /** Zero once it is shown as closed. */
  readonly openFindings: number;
}

export interface NotificationRecord {
  readonly destination: string;
  readonly incidentId: string;
  /** By id. */
  readonly findings: Map<string, FollowedFinding>;
  /** Undefined before the first message, and once the destination knows that the incident is over. */
  last?: LastMessage;
  /** A finding has come back soon after the destination was told of its recovery. */
  comesAndGoes?: boolean;
  /** Set once the incident has a thread or a page there. */
  shown?: ShownStatus;
  /** What the destination returned for a message about the incident, such as the id of a thread. Later ones are sent with it. */
  receipt?: string;
}

/** By `keyOfRecord`. */
export type NotificationLog = Map<string, NotificationRecord>;

/** A destination's name has no space. */
export const keyOfRecord = (destination: string, incidentId: string): string => `${destination} ${incidentId}`;

/** Adds an empty record if there is none. */
export function recordOf(log: NotificationLog, destination: string, incidentId: string): NotificationRecord {
  const key = keyOfRecord(destination, incidentId);
  const record = log.get(key) ?? { destination, incidentId, findings: new Map() };
  log.set(key, record);
  return record;
}

/** A message is sent after its cycle has committed, so its receipt reaches the record in the next cycle. */
export function addReceipts(
  log: NotificationLog,
  destination: string,
  receipts: Readonly<Record<string, string>> = {},
): void {
  for (const [incidentId, receipt] of Object.entries(receipts)) {
    const record = log.get(keyOfRecord(destination, incidentId));
    if (record) record.receipt = receipt;
  }
}
