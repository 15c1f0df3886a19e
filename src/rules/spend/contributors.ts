// Splits a pool's costly day into the workloads and principals behind it, and the part that other findings explain.
import { groupBy } from "../../base/collections.js";
import { sum } from "../../base/statistics.js";
import { formatPercent } from "../../base/units.js";
import type { Contributor, Finding } from "../../findings/finding.js";
import { byImpact, rankOfImpact } from "../../findings/impact.js";
import { sharedCausesOf } from "../../findings/shared-cause.js";
import type { Pool } from "../../usage/pools.js";
import { ONE_OFFS_NAME, type WorkloadUsage } from "../../usage/usage.js";
import type { DayTotals } from "../../workloads/history/daily-totals.js";
import { traitsOf } from "../../workloads/history/profile.js";
import type { Totals } from "../../workloads/history/totals.js";
import type { WorkloadRef } from "../../workloads/workload.js";
import type { TrackerContext } from "../tracker.js";
import { type SpendContext, type SpendDays, readSpendDays } from "./days.js";
import { NO_SPEND, type Spend, billOf, extraSpend, medianSpend, splitRise, sumSpend } from "./spend.js";
import type { DailyRise, RiseView } from "./tracker.js";

export interface RisePart {
  readonly ref: WorkloadRef;
  /** Above its usual day, on the scale of `billOf`. */
  readonly extra: number;
}

interface WorkloadPart extends RisePart {
  readonly usage: WorkloadUsage;
  readonly moreRuns: boolean;
  readonly usual: Spend;
  readonly now: Spend;
  /** The last day with a run before the rise. It is empty for a new workload. */
  readonly lastRunDay: Spend;
}

const USUAL_DAYS = 14;

function compareDay(days: SpendDays, day: number, { onsetDay }: DailyRise, firstDay: number) {
  const [usual, now] = [medianSpend(days.between(Math.max(firstDay, onsetDay - USUAL_DAYS), onsetDay)), days.on(day)];
  return { usual, now, extra: billOf(now) - billOf(usual), moreRuns: now.runs > 1.5 * usual.runs };
}

const largestFirst = <P extends RisePart>(parts: readonly P[]) =>
  parts.filter(({ extra }) => extra > 0).sort((a, b) => b.extra - a.extra);

export function splitByWorkloads(pool: Pool, view: RiseView, context: SpendContext): WorkloadPart[] {
  const reserved = (pool.parent ?? pool).kind === "reservation";
  // A workload's totals do not say which reservation it used, only whether it used one.
  const isOwn = ({ slotMs, onDemandSlotMs, onDemandBytes }: Totals) => {
    const onDemand = onDemandSlotMs > slotMs / 2 || (slotMs === 0 && onDemandBytes > 0);
    return reserved ? !onDemand : onDemand || view.current.unpricedSlotMs > 0 || view.current.usd === 0;
  };
  return largestFirst(
    pool.workloads().map((usage) => {
      const days = readSpendDays(
        usage.days.filter(({ totals }) => isOwn(totals)),
        context,
      );
      const before = days.between(view.onsetDay - USUAL_DAYS, view.onsetDay);
      const lastRunDay = before.findLast(({ runs }) => runs > 0) ?? NO_SPEND;
      return { ref: usage.workload, usage, lastRunDay, ...compareDay(days, view.peakDay, view, pool.firstDay()) };
    }),
  );
}

/**
 * The share of a pool's rise that comes from more runs. Each pipeline is compared with itself, and a new one is all more
 * runs, so that twenty large jobs among a thousand small ones are not called costlier runs. The rest is one group.
 */
export function shareFromMoreRuns(parts: readonly WorkloadPart[], usual: Spend, now: Spend): number | undefined {
  const pipelines = parts.filter(({ ref }) => ref.kind === "pipeline");
  const rest = {
    usual: extraSpend(usual, sumSpend(pipelines.map((part) => part.usual))),
    now: extraSpend(now, sumSpend(pipelines.map((part) => part.now))),
  };
  // A weekly pipeline has no run on its median day, so it is compared with the last day on which it ran.
  const own = pipelines.map((part) => ({ now: part.now, usual: part.usual.runs > 0 ? part.usual : part.lastRunDay }));
  const rises = [...own, rest].map((group) => ({
    extra: Math.max(0, billOf(group.now) - billOf(group.usual)),
    share: splitRise(group.usual, group.now) ?? 1,
  }));
  const total = sum(rises.map(({ extra }) => extra));
  return usual.runs > 0 && total > 0 ? sum(rises.map(({ extra, share }) => extra * share)) / total : undefined;
}

export const splitByPrincipals = (pool: Pool, view: RiseView, context: SpendContext): RisePart[] =>
  largestFirst(
    pool.principals().map((one) => ({
      ref: one.ref,
      ...compareDay(readSpendDays(one.billedDays(), context), view.peakDay, view, pool.firstDay()),
    })),
  );

/** The findings of other rules that may account for a day. */
export const findingsOn = (day: number, context: TrackerContext<unknown>): Finding[] =>
  context.explainers().filter(
    ({ status, impact, workload, lastSeenAt }) =>
      // A pipeline's one costly run also accounts for the next, which is too early for a regression to open.
      (status === "open" && (impact.recurring || workload.kind === "pipeline")) ||
      context.calendar.dayOf(Date.parse(lastSeenAt)) === day,
  );

/** How much of the day's rise these findings already report, on the scale of `billOf`. */
export function explainedPart(pool: Pool, view: RiseView, current: readonly Finding[], context: SpendContext): number {
  // An info finding reaches nobody, unless it forms an incident with others that have the same cause.
  const findings = [...groupBy(current, (finding) => sharedCausesOf(finding)[0]?.key ?? finding.id).values()].flatMap(
    (same) => (same.length > 1 || same[0].severity !== "info" ? same : []),
  );
  const reported = new Map(
    Array.from(
      groupBy(findings, ({ workload }) => workload.id),
      ([id, own]) => [id, Math.max(...own.map(({ impact }) => rankOfImpact(impact)))],
    ),
  );
  const explainedOf = ({ ref, extra }: RisePart) => Math.min(extra, reported.get(ref.id) ?? 0);
  const workloads = splitByWorkloads(pool, view, context);
  const known = new Set(pool.workloads().map(({ workload }) => workload.id));
  const principals = pool.parent ? [{ ref: pool.ref, extra: Infinity }] : splitByPrincipals(pool, view, context);
  return sum(
    principals.map((principal) => {
      const isOwn = ({ principal: name }: WorkloadRef) => name === principal.ref.principal;
      // A query that ran once is soon merged into its principal's one-offs, and then only its finding has its cost.
      const oneOffs = findings.filter(
        ({ workload }) =>
          workload.kind === "ad-hoc" &&
          isOwn(workload) &&
          workload.project === principal.ref.project &&
          !known.has(workload.id),
      );
      const byWorkloads =
        sum(workloads.filter(({ ref }) => isOwn(ref)).map(explainedOf)) +
        sum(oneOffs.map(({ impact }) => rankOfImpact(impact)));
      return Math.min(principal.extra, Math.max(byWorkloads, pool.parent ? 0 : explainedOf(principal)));
    }),
  );
}

/** A cause is named when it accounts for this share of the rise. */
export const MAIN_SHARE = 0.6;

/** When lasting findings account for most of a rise: the one on its largest part. */
export function findExplainer(pool: Pool, view: RiseView, context: TrackerContext<unknown>): Finding | undefined {
  // One that opens in this batch has yet to be announced, which a merge into it would prevent.
  const lasting = context
    .explainers()
    .filter(
      ({ status, impact, openedAt }) => status === "open" && impact.recurring && Date.parse(openedAt) < context.nowMs,
    );
  if (lasting.length === 0) return undefined;
  const rise = billOf(readSpendDays(pool.billedDays(), context).on(view.peakDay)) - billOf(view.usual);
  if (rise <= 0 || explainedPart(pool, view, lasting, context) < MAIN_SHARE * rise) return undefined;
  const byId = groupBy(lasting.sort(byImpact), ({ workload }) => workload.id);
  const parts = largestFirst([...splitByWorkloads(pool, view, context), ...splitByPrincipals(pool, view, context)]);
  return parts.flatMap(({ ref }) => byId.get(ref.id) ?? [])[0];
}

const countFailed = (days: readonly DayTotals[], day: number) =>
  days.find((one) => one.day === day)?.totals.notJudged.error ?? 0;

/** The jobs that failed on a day, if the workloads that mostly failed then make most of the rise. They count as no runs. */
export function countCostlyFailures(parts: readonly WorkloadPart[], day: number): number {
  const failing = parts.filter(({ usage, now }) => countFailed(usage.days, day) > Math.max(0, now.runs - 1));
  const extraOf = (some: readonly RisePart[]) => sum(some.map(({ extra }) => extra));
  return extraOf(failing) >= MAIN_SHARE * extraOf(parts)
    ? sum(failing.map(({ usage }) => countFailed(usage.days, day)))
    : 0;
}

/** The table that several workloads read, if their costlier runs make most of the rise. */
export function findSharedTable(parts: readonly WorkloadPart[]): string | undefined {
  const reads = parts.flatMap(({ usage, extra, moreRuns }) => {
    const profile = moreRuns ? undefined : usage.history?.runs(7).findLast((run) => run.profile)?.profile;
    return (profile && traitsOf(profile).tables?.map((table) => ({ table, extra }))) ?? [];
  });
  const least = MAIN_SHARE * sum(parts.map(({ extra }) => extra));
  const tables = Array.from(
    groupBy(reads, ({ table }) => table),
    ([table, own]) => ({ table, count: own.length, extra: sum(own.map(({ extra }) => extra)) }),
  );
  return tables.filter(({ count, extra }) => count >= 3 && extra >= least).sort((a, b) => b.extra - a.extra)[0]?.table;
}

const MAX_CONTRIBUTORS = 3;
const MIN_SHARE = 0.05;

export function listContributors(kind: Contributor["kind"], parts: readonly RisePart[]): Contributor[] {
  const total = sum(parts.map(({ extra }) => extra));
  const nameOf = ({ name, principal }: WorkloadRef) =>
    name === ONE_OFFS_NAME && principal ? `${name} of ${principal}` : name;
  return parts
    .slice(0, MAX_CONTRIBUTORS)
    .map(({ ref, extra }) => ({ kind, id: ref.id, name: nameOf(ref), share: extra / total }))
    .filter(({ share }) => share >= MIN_SHARE);
}

export const describeContributors = (contributors: readonly Contributor[]): string =>
  contributors.map(({ name, share }) => `\`${name}\` (${formatPercent(share)})`).join(", ");
