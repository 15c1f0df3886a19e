// Gives each finding that has opened an incident, and each incident on several workloads a severity.
import { groupBy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import type { LedgerEvent } from "../findings/event.js";
import { type Finding, highestSeverity } from "../findings/finding.js";
import { findWideCause, incidentIdOf } from "../findings/incidents.js";
import { OpenIncidents } from "../findings/same-cause.js";
import { hasSharedCause, sharedCausesOf } from "../findings/shared-cause.js";
import { totalImpact } from "../findings/total-impact.js";
import { scopeKey } from "../workloads/scope.js";
import { type BatchContext, severityFor } from "./context.js";

/** A finding that leaves an incident may be the one that began it, so the id that it leaves goes into the new one. */
const newIncidentId = ({ id, openedAt, incidentId = "" }: Finding) =>
  `inc-${shortHash(`${id} ${openedAt}${incidentId}`)}`;

/** Findings that name a cause go first, so that the others on their workloads can follow them. Pools go last. */
const orderOf = (finding: Finding) =>
  2 * Number(finding.workload.kind === "pool") + Number(sharedCausesOf(finding).length === 0);

function assignIds({ state: { ledger }, events }: BatchContext): void {
  const changed = events.flatMap(({ finding }) => ledger.get(finding.id)?.finding ?? []);
  // A finding can open and close in one batch.
  const findings = [...new Set([...ledger.openFindings(), ...changed])];
  const indexOf = (members: readonly Finding[]) => {
    const index = new OpenIncidents();
    for (const one of members) if (one.incidentId && one.status === "open") index.add(one, one.incidentId);
    return index;
  };
  const before = indexOf(findings);
  // A model under a grown table can then be edited. That is another problem, and needs its own message.
  const worsened = new Set(events.flatMap(({ type, finding }) => (type === "worsened" ? finding.id : [])));
  const leaves = (one: Finding) => worsened.has(one.id) && before.hasOtherCause(one, one.incidentId ?? "");
  const incidents = findings.some(leaves) ? indexOf(findings.filter((one) => !leaves(one))) : before;
  const unassigned = findings.filter((one) => !one.incidentId || leaves(one));
  for (const finding of unassigned.sort((a, b) => orderOf(a) - orderOf(b))) {
    // What it leaves for is a problem that has only now begun.
    const asNew = finding.incidentId ? { ...finding, openedAt: finding.lastSeenAt } : finding;
    const incidentId = incidents.findFor(asNew) ?? newIncidentId(finding);
    incidents.add(finding, incidentId);
    ledger.setIncident(finding, { incidentId });
  }
}

/** Five hundred models that each cost a little more are one large problem. As for a finding, a rise needs an event. */
function assignSeverities(context: BatchContext): void {
  const { ledger } = context.state;
  const changed = new Set(context.events.map(({ finding }) => ledger.get(finding.id)?.finding.incidentId));
  const open = ledger.openFindings().filter(({ incidentId }) => changed.has(incidentId));
  for (const [id, findings] of groupBy(open, incidentIdOf)) {
    const cause = findWideCause(findings);
    const members = cause ? findings.filter((finding) => hasSharedCause(finding, cause.key)) : [];
    const { weekly, once } = totalImpact(members);
    const subjects = new Map(members.map(({ workload }) => [workload.reservation ?? scopeKey(workload), workload]));
    // Across projects, it is judged against the largest.
    const levels = Array.from(subjects.values(), (subject) =>
      highestSeverity([weekly, once].map((impact) => severityFor(context, subject, impact))),
    );
    const ofTotal = (["info", "warning"] as const).find((level) => levels.includes(level)) ?? "critical";
    const severity = highestSeverity([ofTotal, ...members.map((member) => member.severity)]);
    ledger.raiseIncident(id, highestSeverity([...findings.map((one) => one.severity), cause ? severity : "info"]));
    const own = new Set(members);
    for (const finding of findings) {
      const incidentSeverity = own.has(finding) ? severity : undefined;
      if (finding.incidentSeverity !== incidentSeverity) ledger.setIncident(finding, { incidentSeverity });
    }
  }
}

/** Runs once the whole batch has been judged. Returns the batch's events, with their incidents. */
export function assignIncidents(context: BatchContext): LedgerEvent[] {
  const { events, state } = context;
  if (events.length === 0) return events;
  const before = new Set(events.flatMap(({ finding }) => state.ledger.get(finding.id)?.finding ?? []));
  assignIds(context);
  assignSeverities(context);
  return events.map((event) => {
    const now = state.ledger.get(event.finding.id)?.finding ?? event.finding;
    // The ledger adds details later only to the very finding that it holds.
    const finding = before.has(event.finding) ? now : { incidentId: now.incidentId, ...event.finding };
    const { severity } = state.ledger.raiseIncident(incidentIdOf(finding), finding.severity);
    return { ...event, finding, incidentSeverity: severity };
  });
}
