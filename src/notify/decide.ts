// Decides whether a destination is sent a message about an incident. It is sent one only when its reader must act differently.
import { largest } from "../base/statistics.js";
import { DAY, HOUR, MINUTE } from "../base/units.js";
import { type Extent, isWorse } from "../findings/extent.js";
import { RELAPSE_MS } from "../findings/incident-life.js";
import { type FollowedFinding, type LastMessage, type NotificationRecord, hasNews } from "./record.js";

/** The findings of an incident that one destination follows, apart from those under a silence. */
export interface IncidentView {
  /** Undefined when none of them is open. */
  readonly open?: Extent & { readonly workloads: number };
  readonly findings: readonly FindingView[];
}

export interface FindingView extends FollowedFinding {
  readonly isOpen: boolean;
  readonly failed: boolean;
  /** It was a cost that recurs or a failure, and not one job that has ended. */
  readonly lasting: boolean;
  /** It is about a missed deadline. */
  readonly isDeadline: boolean;
  /** When its table last began to get too many rows, if it is about that. */
  readonly wrongRowsMs?: number;
  /** Whom its routes mention at this destination. */
  readonly mentions: readonly string[];
}

export type Decision = "opened" | "worsened" | "reopened" | "unsilenced" | "recovered";

/** An estimate of a cost moves a lot. With the severity unchanged, only a far larger one changes what to do. */
const GROWTH = 5;
/** A nightly run is spread over hours. An update waits until no workload has joined for this long, to give the whole. */
const SETTLED_MS = 90 * MINUTE;
const MAX_WAIT_MS = 12 * HOUR;
/** Part of an incident can stay open for good. What has recovered is reported once nothing has for this long. */
const PART_RECOVERED_MS = 2 * DAY;

/** The time since the last of these changed. Zero when there are none. */
const quietMsOf = (findings: readonly FindingView[], nowMs: number) =>
  nowMs - (largest(findings, ({ changedMs }) => changedMs)?.changedMs ?? nowMs);

function decideOnProblem(
  last: LastMessage | undefined,
  { open, findings }: IncidentView,
  nowMs: number,
): Decision | undefined {
  const changed = findings.filter((one) => one.isOpen && hasNews(one));
  if (!open || changed.length === 0) return undefined;
  if (changed.some(({ silenced }) => silenced)) return "unsilenced";
  const isBack = changed.some(({ known }) => known === "closed");
  if (!last) return isBack ? "reopened" : "opened";
  const mentioned = new Set(findings.flatMap(({ known, mentions }) => (known === "open" ? mentions : [])));
  const hasNewOwner = changed.some(({ mentions }) => mentions.some((one) => !mentioned.has(one)));
  // The many running jobs of one cause share one message.
  const now = open.workloads > 1 && last.runningJobIds.length > 0 ? { ...open, runningJobIds: [] } : open;
  const missesDeadline = changed.some(({ isDeadline, known }) => isDeadline && known !== "open");
  const hasRepeated = changed.some(({ known, wrongRowsMs = 0 }) => known === "open" && wrongRowsMs > last.atMs);
  if (!isBack && !hasNewOwner && !missesDeadline && !hasRepeated && !isWorse(last, now, GROWTH)) return undefined;
  const isUrgent = missesDeadline || now.runningJobIds.length > 0 || (now.failed && !last.failed);
  const isStillSpreading =
    open.workloads > 1 && quietMsOf(changed, nowMs) < SETTLED_MS && nowMs - last.atMs < MAX_WAIT_MS;
  if (isStillSpreading && !isUrgent) return undefined;
  return isBack ? "reopened" : "worsened";
}

function decideOnRecovery(
  comesAndGoes: boolean,
  { open, findings }: IncidentView,
  nowMs: number,
): Decision | undefined {
  const closed = findings.filter((one) => !one.isOpen && hasNews(one));
  // That every pipeline works again is news at once, whatever the failures have left on the bill.
  const isOver = !open || (!open.failed && closed.some(({ failed }) => failed));
  const waitMs = comesAndGoes ? RELAPSE_MS : isOver ? 0 : PART_RECOVERED_MS;
  // That one job has ended is no news while the problem goes on.
  const news = isOver ? closed : closed.filter(({ lasting }) => lasting);
  return news.length > 0 && quietMsOf(news, nowMs) >= waitMs ? "recovered" : undefined;
}

/** Undefined when there is nothing to send yet. */
export const decide = (
  { last, comesAndGoes = false }: Pick<NotificationRecord, "last" | "comesAndGoes">,
  incident: IncidentView,
  nowMs: number,
): Decision | undefined => decideOnProblem(last, incident, nowMs) ?? decideOnRecovery(comesAndGoes, incident, nowMs);
