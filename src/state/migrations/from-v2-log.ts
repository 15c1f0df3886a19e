// Turns the seven kinds of record in format 2's notification log into one record for each destination and incident.
import { groupBy } from "../../base/collections.js";
import { type Finding, highestSeverity } from "../../findings/finding.js";
import { findWideCause, incidentIdOf, rankOfIncident } from "../../findings/incidents.js";
import { totalImpact } from "../../findings/total-impact.js";
import { type FollowedFinding, type NotificationLog, keyOfRecord, recordOf } from "../../notify/record.js";
import type { StoredLastMessage, StoredRecord } from "../format/stored.js";
import type { LastMessageV2, LogRecordV2 } from "./v2.js";

/** A destination's name has no space. */
const splitKey = (key: string) => key.split(" ") as [destination: string, id: string];

const upgradeLastMessage = ({ rank, runningJobId, ...rest }: LastMessageV2): StoredLastMessage => ({
  ...rest,
  size: rank,
  runningJobIds: runningJobId ? [runningJobId] : [],
});

/** Format 1 kept no last message, and format 2 dropped it when a workload paused. `known` is what the channel was told of. */
function inferLastMessage(known: readonly Finding[]): StoredLastMessage | undefined {
  if (known.length === 0) return undefined;
  return {
    atMs: 0,
    severity: highestSeverity(known.map((one) => one.incidentSeverity ?? one.severity)),
    failed: known.some(({ impact }) => impact.failed),
    size: rankOfIncident({ findings: known, impact: totalImpact(known) }),
    workloads: findWideCause(known)?.workloads ?? 1,
    runningJobIds: [],
  };
}

/** `findings` are those of the ledger, by id. */
export function upgradeLog(old: readonly LogRecordV2[], findings: ReadonlyMap<string, Finding>): StoredRecord[] {
  const log: NotificationLog = new Map();
  const flapping = new Set<string>();
  const ofKind = <K extends LogRecordV2[0]>(kind: K) =>
    old.filter((record): record is Extract<LogRecordV2, { 0: K }> => record[0] === kind);
  function set(
    destination: string,
    findingId: string,
    change: (followed?: FollowedFinding) => Partial<FollowedFinding>,
  ): void {
    const finding = findings.get(findingId);
    if (!finding) return;
    const own = recordOf(log, destination, incidentIdOf(finding)).findings;
    own.set(findingId, {
      known: "nothing",
      eventIds: [],
      changedMs: 0,
      ...own.get(findingId),
      ...change(own.get(findingId)),
    });
  }

  for (const [, key, { pausedRank, relapsed }] of ofKind("closing")) {
    const [channel, id] = splitKey(key);
    const finding = findings.get(id);
    set(channel, id, () => ({ known: pausedRank === undefined ? "closed" : "open" }));
    if (relapsed && finding) flapping.add(keyOfRecord(channel, incidentIdOf(finding)));
  }
  for (const [, id, topics] of ofKind("published")) for (const topic of topics) set(topic, id, () => ({}));
  for (const [, id, { channels, silenced }] of ofKind("notified")) {
    for (const channel of channels) set(channel, id, () => ({ known: "open", silenced }));
  }
  for (const [, , { channel, findingId, type, firstMessage, eventIds, changedMs }] of ofKind("held")) {
    const known = type === "opened" || firstMessage ? "nothing" : type === "reopened" ? "closed" : "open";
    set(channel, findingId, () => ({ known, eventIds, changedMs, silenced: type === "unsilenced" || undefined }));
  }
  // These had not been routed yet. A finding that no channel follows is routed by the next cycle, if it is still open.
  for (const [, { id, at, finding }] of ofKind("pending-event")) {
    for (const { destination, findings: own } of [...log.values()]) {
      if (finding.expiry?.mergedInto) own.delete(finding.id);
      if (own.has(finding.id))
        set(destination, finding.id, (followed) => ({
          eventIds: [...(followed?.eventIds ?? []), id],
          changedMs: Date.parse(at),
        }));
    }
  }

  const messages = new Map(ofKind("last-message").map(([, key, last]) => [key, upgradeLastMessage(last)]));
  const records = Array.from(log, ([key, { destination, incidentId, findings: own }]): StoredRecord => {
    const known = [...own].flatMap(([id, { known }]) => (known === "open" && findings.get(id)) || []);
    // A finding with an event that waits is no longer as the channel knows it.
    const hasWaiting = [...own.values()].some(({ eventIds }) => eventIds.length > 0);
    const last = messages.get(key) ?? (hasWaiting ? undefined : inferLastMessage(known));
    return ["notification", { destination, incidentId, findings: [...own], last, comesAndGoes: flapping.has(key) }];
  });
  const incidents = Array.from(groupBy(findings.values(), incidentIdOf), ([id, own]): StoredRecord => {
    const severity = highestSeverity(own.map((one) => one.incidentSeverity ?? one.severity));
    return ["incident", id, { severity }];
  });
  return [...records, ...incidents];
}
