// Works out the alerts about findings that each channel gets in one cycle. `run` and `replay` both use it.
import { groupBy, lazy } from "../base/collections.js";
import { peakOf } from "../findings/extent.js";
import { type Finding, atLeast } from "../findings/finding.js";
import type { RuleFacts } from "../findings/groups.js";
import { hasPaused } from "../findings/incident-life.js";
import { type Incident, findWideCause, incidentIdOf, incidentOf, rankOfIncident } from "../findings/incidents.js";
import { hasSharedCause } from "../findings/shared-cause.js";
import { type TotalImpact, totalImpact } from "../findings/total-impact.js";
import { type Subject, holdsWorkloads, workloadIdOf } from "../workloads/subject.js";
import { type ComposedAlert, type DueIncident, type Member, composeAlerts } from "./compose.js";
import { type FindingView, type IncidentView, decide } from "./decide.js";
import { Followers, type LedgerView } from "./follow.js";
import { routeFinding } from "./harmed.js";
import { type Outbox, isQueued } from "./outbox.js";
import {
  type FollowedFinding,
  type LastMessage,
  type NotificationLog,
  type NotificationRecord,
  hasNews,
  keyOfRecord,
} from "./record.js";
import type { Router } from "./router.js";
import { type Standing, takeStatus } from "./status.js";

export interface AlertContext {
  readonly settings: {
    readonly registry: { readonly rules: RuleFacts };
    readonly destinations: Readonly<Record<string, { readonly maxMessages?: number }>>;
  };
  readonly router: Router;
  readonly ledger: LedgerView;
  /** A replay has none. */
  readonly outbox?: Outbox;
  /** "Now" in the job history. */
  readonly nowMs: number;
  /** How far the first read of a subject's history has come. `ending`: it has caught up in this cycle. */
  readonly backfillOf: (subject: Subject) => "going on" | "ending" | undefined;
}

/** Every open finding is routed again. That covers the end of a backfill, a new route, and an incident's rise in severity. */
function routeOpenFindings(log: NotificationLog, { router, ledger, nowMs, backfillOf }: AlertContext): void {
  const followers = new Followers(log);
  for (const finding of ledger.openFindings()) {
    if (backfillOf(finding.workload) === "going on") continue;
    for (const channel of routeFinding(finding, router, ledger).keys()) followers.follow(channel, finding, nowMs);
  }
}

/** Whether a finding's end needs no message. */
function endsQuietly(finding: Finding, { known, silenced }: FollowedFinding, router: Router): boolean {
  // Nobody expects an ad hoc query to run again, or a budget's month to go on.
  const { kind, subject } = finding.workload;
  const isExpected = finding.status === "expired" && (kind === "ad-hoc" || subject === "budget") && known === "open";
  return isExpected || router.isSilenced(finding) || (silenced === true && known !== "open");
}

/** The findings of a record that a message may name. It drops those that none ever will, and marks those under a silence. */
function listMembers(record: NotificationRecord, { router, ledger }: AlertContext): Member[] {
  return [...record.findings].flatMap(([id, followed]) => {
    const finding = ledger.get(id)?.finding;
    if (!finding || (finding.status !== "open" && hasNews(followed) && endsQuietly(finding, followed, router)))
      record.findings.delete(id);
    else if (finding.status === "open" && router.isSilenced(finding))
      record.findings.set(id, { ...followed, silenced: true });
    else {
      const { mentions = [], harmed } = routeFinding(finding, router, ledger).get(record.destination) ?? {};
      return { ...followed, finding: harmed ? { ...finding, downstream: harmed } : finding, mentions, isOwn: !harmed };
    }
    return [];
  });
}

function extentOf(incident: Incident): NonNullable<IncidentView["open"]> {
  const { findings, severity, cause } = incident;
  // What to do depends on the root, so more of its effects are no reason to act differently. Nor is a delay's growth.
  const ids = new Set<string | undefined>(findings.map(({ id }) => id));
  const firsts = findings.filter(({ explainedBy }) => !ids.has(explainedBy));
  const sized = firsts.filter(({ evidence }) => !evidence.tableChange);
  return {
    severity,
    failed: findings.some(({ impact }) => impact.failed),
    size: rankOfIncident({ findings: sized, impact: totalImpact(sized) }),
    runningJobIds: firsts.flatMap(({ running, jobIds }) => (running ? jobIds.slice(0, 1) : [])),
    workloads: cause?.workloads ?? 1,
  };
}

/** A project's or a reservation's cost includes that of other teams, unless the channel has all of the incident. */
function totalOwnPart(members: readonly Member[], all: readonly Finding[]): TotalImpact {
  const own = findingsOf(members.filter(({ isOwn }) => isOwn));
  const workloads = own.filter(({ workload }) => !holdsWorkloads(workload));
  const isWhole = workloads.length === all.filter(({ workload }) => !holdsWorkloads(workload)).length;
  return totalImpact(isWhole || workloads.length === 0 ? own : workloads);
}

/**
 * Whether the new findings only measure a known cost in another way: by another rule, as a week's, or for its project.
 * A larger figure is then no growth.
 */
function onlyRestate(members: readonly Member[]): boolean {
  const known = members.flatMap(({ known, finding }) => (known === "open" ? finding.workload : []));
  const [ids, hasPool] = [new Set(known.map(workloadIdOf)), known.some(holdsWorkloads)];
  return members
    .filter(hasNews)
    .every(
      ({ known, eventIds, finding: { workload } }) =>
        known === "nothing" &&
        eventIds.length <= 1 &&
        (hasPool || holdsWorkloads(workload) || ids.has(workloadIdOf(workload))),
    );
}

function viewOf({ finding: { status, impact, evidence, resolution }, ...followed }: Member): FindingView {
  const { failed, recurring } = impact;
  const isDeadline = evidence.deadlineAt !== undefined;
  // A level that came back down within a week closes with its whole cost, which no longer recurs.
  const lasting = recurring || failed || Boolean(resolution?.before);
  const wrongRowsMs = evidence.tableChange === "more-rows" && evidence.onsetAt ? Date.parse(evidence.onsetAt) : 0;
  return { ...followed, isOpen: status === "open", failed, lasting, isDeadline, wrongRowsMs };
}

/** Logs that a message has told a channel how these findings stand. */
function markKnown(record: NotificationRecord, members: readonly Member[]): void {
  for (const { finding, changedMs } of members) {
    const known = finding.status === "open" || hasPaused(finding) ? "open" : "closed";
    record.findings.set(finding.id, { known, eventIds: [], changedMs });
  }
}

/** After a recovery, growth is measured from what remains. A workload that only paused leaves the last message standing. */
function afterRecovery(
  last: LastMessage | undefined,
  open: IncidentView["open"],
  closed: readonly Member[],
): LastMessage | undefined {
  if (!last || closed.every(({ finding }) => hasPaused(finding))) return last;
  return (
    open && {
      atMs: last.atMs,
      severity: atLeast(open.severity, last.severity) ? last.severity : open.severity,
      runningJobIds: last.runningJobIds.filter((id) => open.runningJobIds.includes(id)),
      failed: last.failed && open.failed,
      size: Math.min(last.size, open.size),
      workloads: Math.min(last.workloads, open.workloads),
    }
  );
}

const findingsOf = (members: readonly Member[]) => members.map(({ finding }) => finding);

/** The message about the findings that have closed. It counts the workloads that are still affected, silenced or not. */
function describeRecovery(
  record: NotificationRecord,
  closed: readonly Member[],
  { settings, ledger }: AlertContext,
): DueIncident | undefined {
  const recovered = incidentOf(findingsOf(closed), settings.registry.rules);
  if (!recovered) return undefined;
  const all = [...record.findings.keys()].flatMap((id) => ledger.get(id)?.finding ?? []);
  const remaining = all.filter(({ status }) => status === "open");
  // One workload's recovery is only a part, while others have the same cause.
  const shared = findWideCause([...recovered.findings, ...remaining]);
  const isPart = shared && recovered.findings.some((finding) => hasSharedCause(finding, shared.key));
  return {
    incidentId: record.incidentId,
    decision: "recovered",
    incident: isPart && !recovered.cause ? { ...recovered, cause: { ...shared, workloads: 1 } } : recovered,
    members: closed,
    told: record.last !== undefined,
    otherCount: findWideCause(remaining)?.workloads ?? Math.min(remaining.length, 1),
    mentions: [],
    backfill: false,
  };
}

/** All the open findings of an incident, whichever channels follow them. */
type OpenIn = (incidentId: string) => readonly Finding[];

/** The message that a record's channel is due, if any. The record is changed as if it had been sent. */
function takeDue(
  record: NotificationRecord,
  members: readonly Member[],
  context: AlertContext,
  openIn: OpenIn,
): DueIncident | undefined {
  const { settings, nowMs, backfillOf } = context;
  if (!members.some(hasNews)) return undefined;
  const stillOpen = members.filter(({ finding }) => finding.status === "open");
  const incident = incidentOf(findingsOf(stillOpen), settings.registry.rules);
  const open = incident && extentOf(incident);
  if (record.last && open && onlyRestate(stillOpen))
    record.last = { ...record.last, size: Math.max(record.last.size, open.size) };
  const decision = decide(record, { open, findings: members.map(viewOf) }, nowMs);
  const { last } = record;
  if (decision === "recovered") {
    const closed = members.filter((member) => member.finding.status !== "open" && hasNews(member));
    const due = describeRecovery(record, closed, context);
    markKnown(record, closed);
    record.last = afterRecovery(last, open, closed);
    return due;
  }
  if (!decision || !incident || !open) return undefined;
  markKnown(record, stillOpen);
  record.last = { ...peakOf(last, open), atMs: nowMs, workloads: open.workloads };
  return {
    incidentId: record.incidentId,
    decision,
    incident: { ...incident, impact: totalOwnPart(stillOpen, openIn(record.incidentId)) },
    members: stillOpen,
    told: last !== undefined,
    otherCount: last?.workloads ?? 0,
    mentions: stillOpen.filter(hasNews).flatMap(({ mentions }) => mentions),
    backfill: !last && stillOpen.every(({ finding }) => backfillOf(finding.workload) === "ending"),
  };
}

/** Takes what a record's channel is due, and notes how its incident stands. */
function review(record: NotificationRecord, context: AlertContext, openIn: OpenIn): Standing {
  const { settings, router, ledger } = context;
  // Listing the members drops the findings that end with no message, and a status must still show those.
  const followed = [...record.findings.keys()].flatMap((id) => ledger.get(id)?.finding ?? []);
  const members = listMembers(record, context);
  const due = takeDue(record, members, context, openIn);
  const stillOpen = members.filter(({ finding }) => finding.status === "open");
  const silenced = followed.filter((finding) => finding.status === "open" && router.isSilenced(finding));
  const open = [...findingsOf(stillOpen), ...silenced];
  return {
    record,
    due,
    open,
    closed: followed.filter(({ status }) => status !== "open"),
    isSilenced: silenced.length > 0,
    isRouted: () => open.some((finding) => routeFinding(finding, router, ledger).has(record.destination)),
    describe(findings) {
      const incident = incidentOf(findings, settings.registry.rules);
      return incident && { ...incident, impact: totalOwnPart(stillOpen, openIn(record.incidentId)) };
    },
  };
}

function takeForChannel(
  channel: string,
  records: readonly NotificationRecord[],
  context: AlertContext,
  openIn: OpenIn,
): ComposedAlert[] {
  const mode = context.router.modeOf(channel);
  const maxMessages = context.settings.destinations[channel]?.maxMessages;
  if (mode === "messages") {
    const allDue = records.flatMap((record) => takeDue(record, listMembers(record, context), context, openIn) ?? []);
    return composeAlerts(allDue, maxMessages);
  }
  const isInUse = ({ shown, incidentId }: NotificationRecord) =>
    Boolean(shown?.openFindings) || (context.outbox && isQueued(context.outbox, channel, incidentId));
  const keysInUse = new Set(records.filter(isInUse).flatMap(({ shown }) => shown?.key ?? []));
  const standings = new Map(records.map((record) => [record.incidentId, review(record, context, openIn)]));
  const allDue = [...standings.values()].flatMap(({ due }) => due ?? []);
  // A page for several incidents could not be resolved, and replies do not fill a channel.
  const isExempt = ({ incidentId }: DueIncident) => mode === "pages" || !!standings.get(incidentId)?.record.shown;
  const notifying = composeAlerts(allDue, maxMessages, isExempt).flatMap((composed) => {
    const standing = standings.get(composed.incidentId ?? "");
    return standing ? (takeStatus(standing, mode, keysInUse, composed) ?? []) : composed;
  });
  const quiet = [...standings.values()].flatMap((standing) =>
    standing.due ? [] : (takeStatus(standing, mode, keysInUse) ?? []),
  );
  return [...notifying, ...quiet];
}

/** Returns the alerts, and logs them as sent. A channel that is not configured now keeps its records, in case it returns. */
export function takeAlerts(
  log: NotificationLog,
  context: AlertContext,
): (ComposedAlert & { readonly channel: string })[] {
  const { router, ledger, outbox } = context;
  routeOpenFindings(log, context);
  const records = groupBy(log.values(), ({ destination }) => destination);
  const open = lazy(() => groupBy(ledger.openFindings(), incidentIdOf));
  const openIn: OpenIn = (id) => open().get(id) ?? [];
  const alerts = router.channels.flatMap((channel) =>
    takeForChannel(channel, records.get(channel) ?? [], context, openIn).map((composed) => ({ channel, ...composed })),
  );
  const taken = new Set(alerts.map(({ channel, incidentId = "" }) => keyOfRecord(channel, incidentId)));
  for (const [key, { destination, incidentId, findings, shown }] of log) {
    if (findings.size > 0 && ledger.incidents.has(incidentId)) continue;
    // The record holds the receipt that a queued message needs, and the only trace of a page that is still open.
    const isNeeded = shown && (taken.has(key) || (outbox && isQueued(outbox, destination, incidentId)));
    const awaitsChannel = shown?.openFindings && !router.channels.includes(destination);
    if (!isNeeded && !awaitsChannel) log.delete(key);
  }
  return alerts;
}
