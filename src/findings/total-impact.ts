// Adds up the cost or the saving of several findings, without counting the same cost twice.
import { groupBy } from "../base/collections.js";
import { DAY } from "../base/units.js";
import { NO_COST } from "../usage/cost.js";
import { scopeKey } from "../workloads/scope.js";
import { byProject } from "../workloads/subject.js";
import { onsetOf } from "./explains.js";
import type { Finding, Impact } from "./finding.js";
import { describeImpact, impactOf } from "./impact.js";

/** A pool's usual day is the median of five weeks, so it already has a cost that began this long before its rise. */
const IN_BASELINE_MS = 18 * DAY;

/** Workloads lie within principals, and those within projects and reservations. */
const levelOf = ({ workload: { subject } }: Finding) =>
  subject === "project" || subject === "reservation" ? 2 : Number(subject === "principal");

const paysForSlots = ({ impact }: Finding) => Boolean(impact.slotMsPerWeek) && !impact.slotsOnDemand;

/** Whether a pool's figure may include that of another finding: by who ran it and where, how it is billed, and when. */
function mayInclude(pool: Finding, part: Finding): boolean {
  const [whole, own] = [pool.workload, part.workload];
  const scopes = byProject(whole).map(scopeKey);
  const billsAlike = whole.reservation
    ? own.reservation
      ? own.reservation === whole.reservation
      : paysForSlots(part)
    : paysForSlots(pool) || !paysForSlots(part);
  const overlaps = pool.impact.recurring
    ? onsetOf(part) >= onsetOf(pool) - IN_BASELINE_MS
    : onsetOf(part) <= Date.parse(pool.lastSeenAt) + DAY && onsetOf(pool) <= Date.parse(part.lastSeenAt) + DAY;
  return (
    levelOf(pool) > levelOf(part) &&
    (whole.subject !== "principal" || whole.principal === own.principal) &&
    byProject(own).some((one) => scopes.includes(scopeKey(one))) &&
    billsAlike &&
    overlaps
  );
}

/**
 * Two findings on one subject describe the same cost, so only the larger counts. A pool counts as its own figure or as the
 * sum of the subjects that it includes, whichever is larger.
 */
function sumOnce(all: readonly Finding[], figureOf: (finding: Finding) => number | null): number {
  const subjects = Array.from(groupBy(all.filter(figureOf), ({ workload }) => workload.id).values(), (findings) => ({
    findings,
    level: levelOf(findings[0]),
    own: Math.max(...findings.map((one) => figureOf(one) ?? 0)),
    included: 0,
  })).sort((a, b) => a.level - b.level);
  const pools = subjects.filter(({ level }) => level > 0);
  let total = 0;
  for (const { findings, own, included } of subjects) {
    const pool = pools.find((one) => one.findings.some((whole) => findings.some((part) => mayInclude(whole, part))));
    if (pool) pool.included += Math.max(own, included);
    else total += Math.max(own, included);
  }
  return total;
}

/** What some findings cost each week, and apart from that, what those that are not expected to repeat have cost. */
export interface TotalImpact {
  readonly weekly: Impact;
  readonly once: Impact;
}

/** It has the prices and the way of billing of the findings that it adds up. */
function impactFrom(slotMs: number, usd: number, recurring: boolean, findings: readonly Finding[]): Impact {
  const impacts = findings.map(({ impact }) => impact);
  const onDemand = impacts.every(({ slotMsPerWeek, slotsOnDemand }) => !slotMsPerWeek || slotsOnDemand);
  const usdAt = (basis: Impact["pricedBy"]) => (impacts.some(({ pricedBy }) => pricedBy === basis) ? usd : 0);
  const prices = { usd, userUsd: usdAt("user"), assumedUsd: usdAt("assumed") };
  return impactOf({ ...NO_COST, slotMs, reservedSlotMs: onDemand ? 0 : slotMs, ...prices }, { recurring });
}

export function totalImpact(findings: readonly Finding[]): TotalImpact {
  const totalOf = (recurring: boolean) => {
    const some = findings.filter(({ impact }) => impact.recurring === recurring);
    return impactFrom(
      sumOnce(some, ({ impact }) => impact.slotMsPerWeek),
      sumOnce(some, ({ impact }) => impact.usdPerWeek),
      recurring,
      some,
    );
  };
  return { weekly: totalOf(true), once: totalOf(false) };
}

/** What fixes save each week. */
export const totalSaving = (fixed: readonly Finding[]): Impact =>
  impactFrom(
    sumOnce(fixed, ({ resolution }) => resolution?.savedSlotMsPerWeek ?? null),
    sumOnce(fixed, ({ resolution }) => resolution?.savedUsdPerWeek ?? null),
    true,
    fixed,
  );

/** `31 slot-hours a week. One-time cost so far: about $40`, or undefined when there is no figure. */
export function describeTotalImpact({ weekly, once }: TotalImpact): string | undefined {
  const [week, past] = [describeImpact(weekly), describeImpact(once)];
  return week && past ? `${week}. One-time cost so far: ${past}` : (week ?? (past && `${past} so far`));
}
