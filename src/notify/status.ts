// Keeps an incident's thread or page in step with the incident, also when it changes or ends with no message.
import { type Finding, atLeast } from "../findings/finding.js";
import { type Incident, titleOfIncident } from "../findings/incidents.js";
import { workloadIdOf } from "../workloads/subject.js";
import type { ChannelMode, IncidentAlert, StatusAlert } from "./alert.js";
import { type ComposedAlert, type DueIncident, composeWhole } from "./compose.js";
import type { Message } from "./outbox.js";
import { type NotificationLog, type NotificationRecord, hasNews, keyOfRecord } from "./record.js";

/** How an incident stands for one channel, after this cycle's decision. */
export interface Standing {
  readonly record: NotificationRecord;
  readonly due: DueIncident | undefined;
  /** The findings that the channel follows, silenced or not. */
  readonly open: readonly Finding[];
  readonly closed: readonly Finding[];
  /** Some of the open ones are under a silence. */
  readonly isSilenced: boolean;
  /** Whether a route still sends any of the open ones to the channel. */
  isRouted(): boolean;
  describe(findings: readonly Finding[]): Incident | undefined;
}

/** `decide` holds back the recovery of a problem that comes and goes. Until it is reported, the status stays open. */
const awaitsRecovery = ({ record, open }: Standing) => open.length === 0 && [...record.findings.values()].some(hasNews);

function needsPageEvent(standing: Standing): boolean {
  const { record, due, open } = standing;
  if (open.length > 0) return due !== undefined && due.decision !== "recovered" && standing.isRouted();
  return Boolean(record.shown?.openFindings) && !awaitsRecovery(standing);
}

function needsThreadUpdate(standing: Standing): boolean {
  const { record, due, open, isSilenced } = standing;
  if (due) return true;
  if (!record.shown || isSilenced || awaitsRecovery(standing)) return false;
  if (open.length !== record.shown.openFindings) return true;
  return open.length > 0 && standing.describe(open)?.severity !== record.shown.severity;
}

/** A message on one workload also lists the findings there that have closed. */
function withClosed(whole: IncidentAlert, { open, closed }: Standing): IncidentAlert {
  if (whole.kind !== "group") return whole;
  const workloads = new Set(open.map(({ workload }) => workloadIdOf(workload)));
  const ended = closed.flatMap((finding) =>
    finding.status !== "open" && workloads.has(workloadIdOf(finding.workload)) ? { type: finding.status, finding } : [],
  );
  return { ...whole, updates: [...whole.updates, ...ended] };
}

/**
 * An incident's id depends on when it was first seen, and its first finding's id does not. With a key made of that, a
 * new state finds the page that a deleted one left open.
 */
function chooseKey({ findings: [first] }: Incident, keysInUse: ReadonlySet<string>): string | undefined {
  const key = `inc-${first.id}`;
  return keysInUse.has(key) ? undefined : key;
}

/** The status that a channel is due, if any, with the message that it is due. The record is changed as if it had been sent. */
export function takeStatus(
  standing: Standing,
  mode: Exclude<ChannelMode, "messages">,
  keysInUse: ReadonlySet<string>,
  composed?: ComposedAlert,
): ComposedAlert | undefined {
  if (!(mode === "pages" ? needsPageEvent(standing) : needsThreadUpdate(standing))) return undefined;
  const { record, due, open, closed } = standing;
  const { shown, incidentId } = record;
  const { alert: message, findingIds = [], eventIds = [] } = composed ?? {};
  const news = message?.kind === "group" || message?.kind === "incident" ? message : undefined;
  const isOpen = open.length > 0;
  const incident = standing.describe(isOpen ? open : closed);
  const key = shown?.key ?? (mode === "pages" && incident ? chooseKey(incident, keysInUse) : undefined) ?? incidentId;
  const title = incident ? titleOfIncident(incident) : (shown?.title ?? "");
  const severity = incident?.severity ?? shown?.severity ?? "info";
  const before = shown?.notifiedSeverity ?? severity;
  const escalated = due !== undefined && due.decision !== "recovered" && !atLeast(before, severity);
  // A rise that comes with a partial recovery is still to be reported.
  const isNotified = due !== undefined && isOpen && (escalated || atLeast(before, severity));
  record.shown = { key, title, severity, notifiedSeverity: isNotified ? severity : before, openFindings: open.length };
  const isFirst = !shown && !due?.told;
  const whole = incident && !isFirst ? withClosed(composeWhole(incident), standing) : undefined;
  const alert: StatusAlert = { kind: "status", key, isOpen, title, severity, escalated, news, whole };
  return { alert, incidentId, findingIds, eventIds };
}

/** A message was given up on. If it would have closed a thread or a page that exists, the next cycle queues another. */
export function forgetClosing(log: NotificationLog, channel: string, { notice, incidentId = "" }: Message): void {
  const record = log.get(keyOfRecord(channel, incidentId));
  if (notice.kind === "status" && !notice.isOpen && record?.receipt && record.shown?.openFindings === 0)
    record.shown = { ...record.shown, openFindings: 1 };
}
