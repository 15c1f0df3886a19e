// Splits a pool's costly day into the workloads and principals behind it, and the part that other findings explain.
import { createLastResults, groupBy } from "../../base/collections.js";
import { sum } from "../../base/statistics.js";
import { formatPercent } from "../../base/units.js";
import { onsetOf } from "../../findings/explains.js";
import type { Contributor, Finding } from "../../findings/finding.js";
import { byImpact, rankOfImpact } from "../../findings/impact.js";
import { MAIN_SHARE } from "../../findings/same-cause.js";
import { sharedCausesOf } from "../../findings/shared-cause.js";
import { type Cost, NO_COST, extraCost, medianCost, sumCosts } from "../../usage/cost.js";
import type { Pool } from "../../usage/pools.js";
import { shareFromMoreRuns } from "../../usage/split.js";
import type { WorkloadUsage } from "../../usage/usage.js";
import type { DayTotals } from "../../workloads/history/daily-totals.js";
import { type Totals, isMostlyOnDemand } from "../../workloads/history/totals.js";
import { type Subject, byProject } from "../../workloads/subject.js";
import type { TrackerContext } from "../tracker.js";
import { type CostContext, type CostDays, readCostDays } from "./days.js";
import type { DailyRise, RiseView } from "./tracker.js";

export interface RisePart {
  readonly ref: Subject;
  /** Above its usual day, in dollars. */
  readonly extra: number;
  /** It stands for the one-off queries of a principal. */
  readonly oneOffs?: boolean;
}

interface WorkloadPart extends RisePart {
  readonly usage: WorkloadUsage;
  readonly moreRuns: boolean;
  readonly usual: Cost;
  readonly now: Cost;
  /** The last day with a run before the rise. It is empty for a new workload. */
  readonly lastRunDay: Cost;
}

const USUAL_DAYS = 14;

function compareDay(days: CostDays, day: number, { onsetDay }: DailyRise, firstDay: number) {
  const [usual, now] = [medianCost(days.between(Math.max(firstDay, onsetDay - USUAL_DAYS), onsetDay)), days.on(day)];
  return { usual, now, extra: now.usd - usual.usd, moreRuns: now.runs > 1.5 * usual.runs };
}

const largestFirst = <P extends RisePart>(parts: readonly P[]) =>
  parts.filter(({ extra }) => extra > 0).sort((a, b) => b.extra - a.extra);

/** A rise is taken apart to check it, and again to report it. */
const splits = createLastResults<WorkloadPart[]>();

export const splitByWorkloads = (pool: Pool, view: RiseView, context: CostContext): WorkloadPart[] =>
  splits(view, [pool], () => compareWorkloads(pool, view, context));

function compareWorkloads(pool: Pool, view: RiseView, context: CostContext): WorkloadPart[] {
  const reserved = (pool.parent ?? pool).kind === "reservation";
  // A workload's totals do not say which reservation it used, only whether it used one.
  const isOwn = (totals: Totals) => {
    const onDemand = isMostlyOnDemand(totals);
    return reserved ? !onDemand : onDemand || view.current.reservedSlotMs > 0 || view.current.usd === 0;
  };
  return largestFirst(
    pool.workloads().map((usage) => {
      const days = readCostDays(
        usage.days.filter(({ totals }) => isOwn(totals)),
        context,
      );
      const before = days.between(view.onsetDay - USUAL_DAYS, view.onsetDay);
      const lastRunDay = before.findLast(({ runs }) => runs > 0) ?? NO_COST;
      return {
        ref: usage.workload,
        oneOffs: usage.oneOffs,
        usage,
        lastRunDay,
        ...compareDay(days, view.peakDay, view, pool.firstDay()),
      };
    }),
  );
}

/**
 * The share of a pool's rise that comes from more runs. Each pipeline is compared with itself, and a new one is all more
 * runs, so that twenty large jobs among a thousand small ones are not called costlier runs. The rest is one group.
 */
export function splitPoolRise(parts: readonly WorkloadPart[], usual: Cost, now: Cost): number | undefined {
  const pipelines = parts.filter(({ ref }) => ref.kind === "pipeline");
  const rest = {
    before: extraCost(usual, sumCosts(pipelines.map((part) => part.usual))),
    current: extraCost(now, sumCosts(pipelines.map((part) => part.now))),
  };
  // A weekly pipeline has no run on its median day, so it is compared with the last day on which it ran.
  const own = pipelines.map((part) => ({
    current: part.now,
    before: part.usual.runs > 0 ? part.usual : part.lastRunDay,
  }));
  return usual.runs > 0 ? shareFromMoreRuns([...own, rest]) : undefined;
}

export const splitByPrincipals = (pool: Pool, view: RiseView, context: CostContext): RisePart[] =>
  largestFirst(
    pool.principals().map((one) => ({
      ref: one.ref,
      ...compareDay(readCostDays(one.billedDays(), context), view.peakDay, view, pool.firstDay()),
    })),
  );

/** The findings of other rules that may account for a day. */
export const findingsOn = (day: number, { explainers, calendar }: TrackerContext<unknown>): Finding[] =>
  explainers().filter((finding) => {
    const { status, impact, workload, lastSeenAt } = finding;
    // A pipeline's one costly run also accounts for the next, which is too early for a regression to open.
    if (status === "open" && (impact.recurring || workload.kind === "pipeline")) return true;
    const lastDay = calendar.dayOf(Date.parse(lastSeenAt));
    return day <= lastDay && day >= (impact.recurring ? calendar.dayOf(onsetOf(finding)) : lastDay);
  });

/** How much of the day's rise these findings already report, in dollars. */
export function explainedPart(pool: Pool, view: RiseView, current: readonly Finding[], context: CostContext): number {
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
      const isOwn = ({ principal: name }: Subject) => name === principal.ref.principal;
      // A query that ran once is soon merged into its principal's one-offs, and then only its finding has its cost.
      const oneOffs = findings.filter(
        ({ workload }) =>
          workload.kind !== "pool" &&
          isOwn(workload) &&
          byProject(principal.ref).some(({ project }) => project === workload.project) &&
          !known.has(workload.id),
      );
      const byWorkloads =
        sum(workloads.filter(({ ref }) => isOwn(ref)).map(explainedOf)) +
        sum(oneOffs.map(({ impact }) => rankOfImpact(impact)));
      return Math.min(principal.extra, Math.max(byWorkloads, pool.parent ? 0 : explainedOf(principal)));
    }),
  );
}

/** When lasting findings account for most of a rise: the one on its largest part. */
export function findExplainer(pool: Pool, view: RiseView, context: TrackerContext<unknown>): Finding | undefined {
  // One that opens in this batch has yet to be announced, which a merge into it would prevent.
  const lasting = context
    .explainers()
    .filter(
      ({ status, impact, openedAt }) => status === "open" && impact.recurring && Date.parse(openedAt) < context.nowMs,
    );
  if (lasting.length === 0) return undefined;
  const rise = readCostDays(pool.billedDays(), context).on(view.peakDay).usd - view.usual.usd;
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
  const reads = parts.flatMap(({ usage, extra, moreRuns }) =>
    moreRuns ? [] : (usage.history?.latest.tables.reads.map((table) => ({ table, extra })) ?? []),
  );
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
  const nameOf = ({ ref: { name, principal }, oneOffs }: RisePart) =>
    oneOffs && principal ? `${name} of ${principal}` : name;
  return parts
    .slice(0, MAX_CONTRIBUTORS)
    .map((part) => ({ kind, id: part.ref.id, name: nameOf(part), share: part.extra / total }))
    .filter(({ share }) => share >= MIN_SHARE);
}

export const describeContributors = (contributors: readonly Contributor[]): string =>
  contributors.map(({ name, share }) => `\`${name}\` (${formatPercent(share)})`).join(", ");
