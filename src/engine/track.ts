// Asks a tracker about a subject, and writes the answer to the ledger. Every rule's findings pass through here.
import { z } from "zod";
import { isoTime } from "../base/units.js";
import { atLeast } from "../findings/finding.js";
import type { FindingDraft } from "../findings/ledger.js";
import { multipleOfCritical } from "../findings/severity.js";
import type { SuppressionReason } from "../findings/suppression.js";
import type { Rule } from "../rules/rule.js";
import {
  type Assessment,
  type Present,
  type Previous,
  type ProblemReport,
  type Tracker,
  UNKNOWN,
  suppress,
} from "../rules/tracker.js";
import { matches } from "../workloads/matcher.js";
import { type Subject, byProject } from "../workloads/subject.js";
import { type BatchContext, noteRuleError, severityFor } from "./context.js";
import { type RuleOptions, optionsFor } from "./settings.js";

export interface Tracked {
  readonly ref: Subject;
  /** When its findings expire, unless it is active again by then. */
  expiresMs(): number;
  /** For a new statement: the workload that it is probably an edit of. */
  likelyPredecessorId?(): string | undefined;
  isDevelopment?(): boolean;
}

export function draftFinding(context: BatchContext, rule: Rule, ref: Subject, report: ProblemReport): FindingDraft {
  return {
    rule: rule.id,
    severity: report.severity ?? severityFor(context, ref, report.impact, report.evidence.contributors),
    title: report.title,
    summary: report.summary,
    explanation: report.explanation ?? null,
    workload: report.workload ?? ref,
    jobIds: report.jobIds ?? [],
    links: report.links ?? [],
    stage: report.stage ?? null,
    cause: report.cause ?? null,
    evidence: report.evidence,
    impact: report.impact,
    fixes: report.fixes,
    running: report.running ?? false,
    lastSeenAt: report.lastSeenAt,
  };
}

function record(
  context: BatchContext,
  rule: Rule,
  tracked: Tracked,
  previous: Previous | undefined,
  assessment: Assessment<unknown>,
) {
  const { settings, nowMs, events } = context;
  const { ledger } = context.state;
  const { ref } = tracked;
  const { suppressed, chart, state = previous?.state } = assessment;
  if (assessment.kind === "present") {
    const { report, size } = assessment;
    const finding = draftFinding(context, rule, ref, report);
    const weight = multipleOfCritical(finding.impact, settings);
    const event = ledger.observe({ finding, size, weight, expiresMs: tracked.expiresMs(), state }, nowMs);
    if (event) events.push(event);
  } else if (previous) {
    const { finding } = previous;
    ledger.update(finding, { state, expiresMs: tracked.expiresMs(), ...(suppressed && { suppressedMs: nowMs }) });
    if (assessment.kind === "recovered" && finding.status === "open") {
      events.push(ledger.resolve(finding, assessment.resolution, nowMs));
    } else if (assessment.kind === "merged" && finding.status === "open") {
      events.push(ledger.expire(finding, { reason: "merged", mergedInto: assessment.into }, nowMs));
    }
  }
  if (chart) context.charts.set(ledger.idOf(rule.id, ref.id), chart);
  if (suppressed) context.suppressed.push({ rule: rule.id, workload: ref, at: isoTime(nowMs), ...suppressed });
}

/** A finding that the likely predecessor already has would be a duplicate as soon as the two are linked. */
function suppressOnLikelyEdit(context: BatchContext, rule: Rule, tracked: Tracked, { report, size }: Present<unknown>) {
  const id = report.running ? undefined : tracked.likelyPredecessorId?.();
  const entry = id === undefined ? undefined : context.state.ledger.find(rule.id, id);
  if (entry?.finding.status !== "open") return undefined;
  const { finding: open, lastEvent } = entry;
  const { severity } = draftFinding(context, rule, tracked.ref, report);
  if (!atLeast(open.severity, severity) || size > 2 * lastEvent.size) return undefined;
  const reason = `It looks like an edit of a statement that already has this finding, with the id ${open.id}.`;
  return { name: "likely-edit", reason };
}

const DEVELOPMENT: SuppressionReason = {
  name: "development",
  reason: "Its names suggest a developer's or a CI build, and it keeps no schedule.",
};

/** A tracker that throws is reported, and counts as having answered "unknown". */
export function track<State>(
  context: BatchContext,
  rule: Rule,
  tracked: Tracked,
  schema: z.ZodType<State> | undefined,
  assess: (previous: Previous<State> | undefined) => Assessment<State>,
): void {
  const entry = context.state.ledger.find(rule.id, tracked.ref.id);
  const stored = entry?.state === undefined ? undefined : schema?.safeParse(entry.state);
  if (stored?.error)
    noteRuleError(context, rule, tracked.ref, "Its stored state does not fit its schema, and was dropped.");
  const previous = entry && { ...entry, state: stored?.data };
  let assessment: Assessment<State> = UNKNOWN;
  try {
    assessment = assess(previous);
  } catch (error) {
    noteRuleError(context, rule, tracked.ref, error);
  }
  if (assessment.kind === "present" && previous?.finding.status !== "open") {
    const reason =
      rule.productionOnly && tracked.isDevelopment?.()
        ? DEVELOPMENT
        : suppressOnLikelyEdit(context, rule, tracked, assessment);
    if (reason) assessment = suppress(assessment, reason);
  }
  record(context, rule, tracked, previous, assessment);
}

/** An acceptance by severity goes on matching after its finding has closed, since the ledger keeps that finding. */
function acceptedSince({ settings, nowMs, state }: BatchContext, rule: Rule, ref: Subject): number {
  if (settings.baselines.length === 0) return 0;
  const { ledger } = state;
  const finding = ledger.find(rule.id, ref.id)?.finding ?? { rule: rule.id, id: ledger.idOf(rule.id, ref.id) };
  const acceptedIn = (subject: Subject) =>
    Math.max(
      0,
      ...settings.baselines.flatMap(({ match, since }) =>
        since <= nowMs && matches(match, subject, finding) ? since : [],
      ),
    );
  // One project cannot accept a reservation's cost for the others.
  return Math.min(...byProject(ref).map(acceptedIn));
}

/** Runs a rule that is its own tracker, unless it is switched off for the subject. */
export function trackWithRule<T>(
  context: BatchContext,
  rule: Rule & Tracker<T, RuleOptions>,
  tracked: Tracked,
  value: T,
): void {
  const { settings, nowMs, calendar, state } = context;
  const { ref } = tracked;
  context.asked.add(ref.id);
  const options = optionsFor(rule, ref, settings);
  // Overlapping exports bring earlier days again. A finding that has changed since then must not go back to them.
  const lastChangeMs = state.ledger.find(rule.id, ref.id)?.changes.at(-1)?.atMs ?? 0;
  if (!options || nowMs < lastChangeMs) return;
  const isOpenCause = ({ id, explains }: Rule) =>
    explains?.includes(rule.id) && state.ledger.find(id, ref.id)?.finding.status === "open";
  const openCauses = () => settings.registry.rules.all.filter(isOpenCause).map(({ id }) => id);
  const acceptedSinceMs = acceptedSince(context, rule, ref);
  const tracker: Tracker<T, RuleOptions> = rule;
  track(context, rule, tracked, tracker.state, (previous) =>
    tracker.assess(value, previous, {
      options,
      nowMs,
      calendar,
      pricing: settings.pricing,
      acceptedSinceMs,
      openCauses,
      pools: context.pools,
      severityOf: (impact) => severityFor(context, ref, impact),
      explainers: () =>
        state.ledger
          .entries()
          .flatMap(({ finding }) => (settings.registry.rules.explains(finding.rule, rule.id) ? finding : [])),
    }),
  );
}
