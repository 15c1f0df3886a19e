// The ledger: every open or recently closed finding and incident. It allocates ids, makes every change, and says which are events.
import { shortHash } from "../base/hash.js";
import { DAY, isoTime } from "../base/units.js";
import type { EventType, LedgerEvent } from "./event.js";
import { type Extent, isWorse, peakOf } from "./extent.js";
import { type Expiry, type Finding, type Severity, atLeast, highestSeverity } from "./finding.js";
import { type TrackedIncident, staysInIncident } from "./incident-life.js";
import type { Ending } from "./resolution.js";

/** What the last event said. A finding has worsened only when it is clearly beyond this. */
export interface LastEvent extends Extent {
  /** The impact, in multiples of the critical threshold. */
  readonly weight: number;
}

/** One finding over time. */
export interface LedgerEntry {
  readonly finding: Finding;
  /** The latest events, oldest first. */
  readonly changes: readonly { readonly type: EventType; readonly atMs: number }[];
  readonly eventCount: number;
  readonly lastEvent: LastEvent;
  /** The finding expires unless its subject is active again by then. */
  readonly expiresMs: number;
  /** When the problem was last seen and suppressed. That keeps a closed finding from being forgotten. */
  readonly suppressedMs?: number;
  /** It is closed, and another finding has taken its place. It is kept only as history. */
  readonly replaced?: boolean;
  /** What its rule remembers. It is kept after the finding closes, in case the problem returns. */
  readonly state?: unknown;
}

/** A finding without the fields that the ledger sets. */
export type FindingDraft = Omit<Finding, "id" | "status" | "openedAt" | "closedAt" | "resolution">;

export interface Observation {
  readonly finding: FindingDraft;
  /** How bad the problem is, in a unit of the rule's choice. */
  readonly size: number;
  /** The impact, in multiples of the critical threshold. */
  readonly weight: number;
  readonly expiresMs: number;
  readonly state?: unknown;
}

const WORSE_SIZE = 2;
/** An info finding costs little, so only a far larger rise is worth an event. */
const WORSE_INFO_SIZE = 10;
/** An impact that moves back and forth across a threshold must pass it by this much before the severity rises. */
const WORSE_WEIGHT = 1.25;
const MAX_LISTED = 12;
/** The digest looks back two weeks, and a problem that returns within this time is `reopened`. */
const CLOSED_KEPT_MS = 35 * DAY;

/** BigQuery keeps 180 days of jobs, so no audit spans more. */
const RETIRED_ID_KEPT_MS = 180 * DAY;

const keyOf = (rule: string, subjectId: string) => `${rule} ${subjectId}`;

/** The id that a rule's first finding on a subject gets. */
export const firstIdOf = (rule: string, subjectId: string): string => shortHash(keyOf(rule, subjectId));

const MEMBERSHIP = ["incidentId", "incidentSeverity", "explainedBy", "root", "downstream"] as const;

/** The fields that say where a finding stands in its incident. No rule sets them. */
export type Membership = Pick<Finding, (typeof MEMBERSHIP)[number]>;

export const membershipOf = (finding: Membership): Membership =>
  Object.fromEntries(MEMBERSHIP.filter((field) => finding[field]).map((field) => [field, finding[field]]));

export const openFinding = (id: string, draft: FindingDraft, openedAt: string): Finding => ({
  id,
  status: "open",
  ...draft,
  openedAt,
  closedAt: null,
  resolution: null,
});

function extentOf({ finding, size, weight }: Observation, last: LastEvent | undefined): Extent {
  const { severity, impact, running, jobIds } = finding;
  const isClearlyPast = !last || impact.failed || weight >= WORSE_WEIGHT * last.weight;
  return {
    severity: isClearlyPast ? severity : last.severity,
    failed: impact.failed,
    size,
    runningJobIds: running ? jobIds.slice(0, 1) : [],
  };
}

export class Ledger {
  readonly incidents = new Map<string, TrackedIncident>();
  /** By finding id. */
  readonly #entries = new Map<string, LedgerEntry>();
  /** By rule and then by subject, the id of the finding that they have now. A closed one that a merge replaced is not in here. */
  readonly #current = new Map<string, Map<string, string>>();
  /** The ids of forgotten findings that had moved to another workload, with the time until which each stays taken. */
  readonly #retiredIds = new Map<string, number>();

  entries(): LedgerEntry[] {
    return [...this.#entries.values()];
  }

  retiredIds(): ReadonlyMap<string, number> {
    return this.#retiredIds;
  }

  get(id: string): LedgerEntry | undefined {
    return this.#entries.get(id);
  }

  openFindings(): Finding[] {
    return Array.from(this.#entries.values(), ({ finding }) => finding).filter(({ status }) => status === "open");
  }

  /** A rule's finding on a subject, open or closed. */
  find(rule: string, subjectId: string): LedgerEntry | undefined {
    const id = this.#current.get(rule)?.get(subjectId);
    return id === undefined ? undefined : this.#entries.get(id);
  }

  /** The id that a rule's finding on a subject has, or would get. */
  idOf(rule: string, subjectId: string): string {
    const current = this.#current.get(rule)?.get(subjectId);
    if (current) return current;
    // A finding keeps its id when it moves to another workload, so the first id may be taken.
    let id = firstIdOf(rule, subjectId);
    while (this.#entries.has(id) || this.#retiredIds.has(id)) id = shortHash(id);
    return id;
  }

  /** Adds an entry from stored state. */
  restore(entry: LedgerEntry): void {
    const { id, rule, workload } = entry.finding;
    this.#put(entry);
    const current = this.#currentOf(rule);
    if (!entry.replaced) current.set(workload.id, id);
  }

  restoreRetiredId(id: string, untilMs: number): void {
    this.#retiredIds.set(id, untilMs);
  }

  /** Records that a problem is present. Returns an event if the finding opens, reopens or has worsened. */
  observe(observation: Observation, atMs: number): LedgerEvent | undefined {
    const { finding: draft, expiresMs, state } = observation;
    const old = this.find(draft.rule, draft.workload.id);
    const open = old?.finding.status === "open" ? old : undefined;
    const last = open?.lastEvent;
    const growth = draft.severity === "info" ? WORSE_INFO_SIZE : WORSE_SIZE;
    const unchanged = last && !isWorse(last, extentOf(observation, last), growth);
    const lastEvent = unchanged
      ? last
      : { ...peakOf(last, extentOf(observation, undefined)), weight: observation.weight };
    // Without an event the severity may fall, but not rise.
    const severity = atLeast(lastEvent.severity, draft.severity) ? draft.severity : lastEvent.severity;
    const id = this.idOf(draft.rule, draft.workload.id);
    const membership = old && (open ?? staysInIncident(old.finding, draft, atMs)) ? membershipOf(old.finding) : {};
    const finding = openFinding(id, { ...draft, severity, ...membership }, open?.finding.openedAt ?? isoTime(atMs));
    const entry = { changes: [], eventCount: 0, ...old, finding, lastEvent, expiresMs, state };
    this.#currentOf(draft.rule).set(draft.workload.id, id);

    if (!unchanged) return this.#emit(entry, open ? "worsened" : old ? "reopened" : "opened", atMs);
    this.#put(entry);
    return undefined;
  }

  /** Changes what is stored beside a finding. That is no event. */
  update(finding: Finding, changes: Partial<Pick<LedgerEntry, "state" | "expiresMs" | "suppressedMs">>): void {
    this.#put({ ...this.#entryOf(finding), ...changes });
  }

  /** Adds details that were looked up after an event, unless the finding has changed again since. */
  addDetails(finding: Finding, details: Pick<Finding, "explanation" | "evidence" | "fixes">): void {
    const entry = this.#entries.get(finding.id);
    const { explanation, evidence, fixes } = details;
    if (entry?.finding === finding) this.#put({ ...entry, finding: { ...finding, explanation, evidence, fixes } });
  }

  /** Sets the incident that a finding belongs to. That is no event. */
  setIncident(finding: Finding, membership: Membership): void {
    const entry = this.#entryOf(finding);
    const changed = Object.entries(membership).some(
      ([field, value]) => entry.finding[field as keyof Membership] !== value,
    );
    if (changed) this.#put({ ...entry, finding: { ...entry.finding, ...membership } });
  }

  /** Adds an incident, or raises its severity. */
  raiseIncident(id: string, severity: Severity): TrackedIncident {
    const old = this.incidents.get(id);
    const incident = { ...old, severity: highestSeverity([severity, old?.severity ?? "info"]) };
    this.incidents.set(id, incident);
    return incident;
  }

  resolve(finding: Finding, { cost, ...resolution }: Ending, atMs: number): LedgerEvent {
    const { delayMsPerRun, failed } = finding.impact;
    const impact = cost ? { ...cost, delayMsPerRun, failed } : finding.impact;
    return this.#close(finding, { status: "resolved", resolution, impact }, atMs);
  }

  expire(finding: Finding, expiry: Expiry, atMs: number): LedgerEvent {
    return this.#close(finding, { status: "expired", expiry }, atMs);
  }

  /** Forgets the findings that closed long ago, among those that `covers` accepts. */
  forgetClosed(atMs: number, covers: (finding: Finding) => boolean): void {
    for (const [id, untilMs] of this.#retiredIds) if (untilMs < atMs) this.#retiredIds.delete(id);
    for (const [id, { finding, changes, suppressedMs = 0, replaced }] of this.#entries) {
      if (finding.status === "open" || !covers(finding)) continue;
      // Thousands of ad hoc queries a day can each leave an expired info finding that nobody will ask for again.
      const minor = finding.workload.kind === "ad-hoc" && finding.severity === "info" && finding.status === "expired";
      const lastMs = Math.max(changes.at(-1)?.atMs ?? 0, suppressedMs);
      if (!minor && atMs - lastMs <= CLOSED_KEPT_MS) continue;
      this.#entries.delete(id);
      if (!replaced) this.#currentOf(finding.rule).delete(finding.workload.id);
      if (id !== firstIdOf(finding.rule, finding.workload.id)) this.#retiredIds.set(id, atMs + RETIRED_ID_KEPT_MS);
    }
    const inUse = new Set(Array.from(this.#entries.values(), ({ finding }) => finding.incidentId));
    for (const id of this.incidents.keys()) if (!inUse.has(id)) this.incidents.delete(id);
  }

  /**
   * One workload turned out to be an edit of another, which takes over its open findings. Where both have one of the
   * same rule, the edit's is closed as a duplicate.
   */
  merge(fromId: string, toId: string, atMs: number): LedgerEvent[] {
    return this.openOn(fromId).flatMap((finding) => {
      const kept = this.find(finding.rule, toId)?.finding;
      if (kept?.status === "open") return this.expire(finding, { reason: "merged", mergedInto: kept.id }, atMs);
      this.#move(finding, toId);
      return [];
    });
  }

  /** A statement leaves its workload, and the workload's open findings go with it. They keep their ids. */
  split(fromId: string, toId: string): void {
    for (const finding of this.openOn(fromId)) {
      if (this.find(finding.rule, toId)?.finding.status !== "open") this.#move(finding, toId);
    }
  }

  openOn(subjectId: string): Finding[] {
    const findings = [...this.#current.keys()].flatMap((rule) => this.find(rule, subjectId)?.finding ?? []);
    return findings.filter(({ status }) => status === "open");
  }

  #move(finding: Finding, toId: string): void {
    const { id, rule, workload } = finding;
    const closed = this.find(rule, toId);
    if (closed) this.#put({ ...closed, replaced: true });
    this.#currentOf(rule).delete(workload.id);
    this.#currentOf(rule).set(toId, id);
    this.#put({ ...this.#entryOf(finding), finding: { ...finding, workload: { ...workload, id: toId } } });
  }

  #currentOf(rule: string): Map<string, string> {
    let ids = this.#current.get(rule);
    if (!ids) this.#current.set(rule, (ids = new Map<string, string>()));
    return ids;
  }

  #entryOf({ id }: Finding): LedgerEntry {
    const entry = this.#entries.get(id);
    if (!entry) throw new Error(`The ledger has no finding ${id}.`);
    return entry;
  }

  #put(entry: LedgerEntry): void {
    this.#entries.set(entry.finding.id, entry);
  }

  #close(open: Finding, ending: Partial<Finding> & { status: "resolved" | "expired" }, atMs: number): LedgerEvent {
    const entry = this.#entryOf(open);
    const finding = { ...entry.finding, running: false, closedAt: isoTime(atMs), ...ending };
    return this.#emit({ ...entry, finding }, ending.status, atMs);
  }

  #emit(entry: LedgerEntry, type: EventType, atMs: number): LedgerEvent {
    const { finding } = entry;
    const eventCount = entry.eventCount + 1;
    this.#put({ ...entry, eventCount, changes: [...entry.changes, { type, atMs }].slice(-MAX_LISTED) });
    return {
      id: `${finding.id}-${Math.floor(atMs / 1000).toString(36)}-${eventCount}`,
      type,
      at: isoTime(atMs),
      finding,
      incidentSeverity: finding.severity,
    };
  }
}
