// Keeps the notification records in step with the ledger: which findings each destination follows, and what has changed.
import type { LedgerEvent } from "../findings/event.js";
import type { Finding } from "../findings/finding.js";
import { incidentIdOf } from "../findings/incidents.js";
import { Ledger } from "../findings/ledger.js";
import type { Notice } from "./alert.js";
import { routeFinding } from "./harmed.js";
import { type FollowedFinding, type NotificationLog, type NotificationRecord, hasNews, recordOf } from "./record.js";
import type { Router } from "./router.js";

const MAX_EVENT_IDS = 20;

/** What the records need of the ledger. */
export type LedgerView = Pick<Ledger, "get" | "openFindings" | "incidents">;

/** Finds the records that have a finding. It stays true only while the log is changed through it. */
export class Followers {
  readonly #log: NotificationLog;
  /** By finding id, and then by destination. */
  readonly #records = new Map<string, Map<string, NotificationRecord>>();

  constructor(log: NotificationLog) {
    this.#log = log;
    for (const record of log.values())
      for (const id of record.findings.keys()) this.#recordsOf(id).set(record.destination, record);
  }

  #recordsOf(findingId: string): Map<string, NotificationRecord> {
    const records = this.#records.get(findingId) ?? new Map<string, NotificationRecord>();
    this.#records.set(findingId, records);
    return records;
  }

  destinationsOf(findingId: string): string[] {
    return [...(this.#records.get(findingId)?.keys() ?? [])];
  }

  /** Makes a destination follow a finding, in the record of the finding's present incident. */
  follow(destination: string, finding: Finding, atMs: number, eventId?: string): void {
    const { record, followed: old } = this.#drop(destination, finding.id) ?? {};
    const eventIds = [...(old?.eventIds ?? []), ...(eventId ? [eventId] : [])].slice(-MAX_EVENT_IDS);
    const next = recordOf(this.#log, destination, incidentIdOf(finding));
    // In another incident that the destination already knows, a finding that is back is only one more.
    const isOneMore = old?.known === "closed" && next !== record && next.last !== undefined;
    if (eventId && old?.known === "closed" && !hasNews(old) && next === record) next.comesAndGoes = true;
    const known = isOneMore ? "nothing" : (old?.known ?? "nothing");
    this.#put(next, finding.id, { ...old, known, eventIds, changedMs: old && !eventId ? old.changedMs : atMs });
  }

  /** Whether a destination has been told that a finding closed, and has had no event of it since. */
  isDone(destination: string, findingId: string): boolean {
    const followed = this.#records.get(findingId)?.get(destination)?.findings.get(findingId);
    return followed?.known === "closed" && !hasNews(followed);
  }

  unfollow(destination: string, findingId: string): void {
    this.#drop(destination, findingId);
  }

  /** The problem goes on under `kept`. A destination that knew it needs no message now, and one when that closes. */
  merge(destination: string, findingId: string, kept: Finding | undefined): void {
    const { record, followed } = this.#drop(destination, findingId) ?? {};
    if (!kept || followed?.known !== "open") return;
    const own = this.#drop(destination, kept.id)?.followed;
    const next = recordOf(this.#log, destination, incidentIdOf(kept));
    this.#put(next, kept.id, { ...(own ?? { ...followed, eventIds: [] }), known: "open" });
    next.last ??= record?.last;
    if (!record?.shown || next.shown || record.findings.size > 0) return;
    // Its thread or page goes on too.
    [next.shown, next.receipt] = [record.shown, record.receipt];
    record.shown = undefined;
  }

  #put(record: NotificationRecord, findingId: string, followed: FollowedFinding): void {
    record.findings.set(findingId, followed);
    this.#recordsOf(findingId).set(record.destination, record);
  }

  #drop(destination: string, findingId: string) {
    const record = this.#records.get(findingId)?.get(destination);
    const followed = record?.findings.get(findingId);
    record?.findings.delete(findingId);
    this.#records.get(findingId)?.delete(destination);
    return record && followed && { record, followed };
  }
}

/** Logs a batch's events, and returns what they send to topics. `backfill` is for the first read of a feed. */
export function takeEvents(
  log: NotificationLog,
  events: readonly LedgerEvent[],
  { router, ledger, backfill }: { router: Router; ledger: LedgerView; backfill: boolean },
): [topic: string, notice: Notice][] {
  if (events.length === 0) return [];
  const followers = new Followers(log);
  return events.flatMap((event) => {
    const { finding } = event;
    const [isOpen, silenced] = [finding.status === "open", router.isSilenced(finding)];
    const following = followers.destinationsOf(finding.id);
    const topics = new Set([
      ...following.filter((name) => router.topics.includes(name)),
      ...(isOpen ? router.topicsFor(finding) : []),
    ]);
    for (const topic of topics) {
      if (isOpen) followers.follow(topic, finding, Date.parse(event.at));
      else followers.unfollow(topic, finding.id);
    }

    // Most findings of a backfill close before it ends. Those that do not are routed then.
    const routed = isOpen && !backfill ? [...routeFinding(finding, router, ledger).keys()] : [];
    const keptId = finding.expiry?.mergedInto;
    for (const channel of new Set([...following.filter((name) => !topics.has(name)), ...routed])) {
      if (keptId) followers.merge(channel, finding.id, ledger.get(keptId)?.finding);
      else if (followers.isDone(channel, finding.id) && !routed.includes(channel))
        followers.unfollow(channel, finding.id);
      else followers.follow(channel, finding, Date.parse(event.at), event.id);
    }
    const notice: Notice = { kind: "event", event: { schemaVersion: 1, ...event, backfill, silenced } };
    return [...new Set([...topics, ...router.catchAllTopics])].map((topic): [string, Notice] => [topic, notice]);
  });
}

/** A channel never got a message about these findings, so it is notified again of those that are still open. */
export function forgetNotified(log: NotificationLog, channel: string, findingIds: ReadonlySet<string>): void {
  for (const record of log.values()) {
    const missed = record.destination === channel ? [...record.findings.keys()].filter((id) => findingIds.has(id)) : [];
    for (const id of missed) {
      const followed = record.findings.get(id);
      if (followed?.known === "open") record.findings.set(id, { ...followed, known: "nothing" });
      record.last = undefined;
    }
  }
}
