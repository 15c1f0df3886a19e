// Adds up the cost or the saving of several findings, without counting the same cost twice.
import { groupBy } from "../base/collections.js";
import { sum } from "../base/statistics.js";
import { NO_COST } from "../usage/cost.js";
import { scopeKey } from "../workloads/scope.js";
import { byProject } from "../workloads/subject.js";
import type { Finding, Impact } from "./finding.js";
import { describeImpact, impactOf } from "./impact.js";

const sumOver = (
  findings: readonly Finding[],
  keyOf: (finding: Finding) => unknown,
  valueOf: (same: Finding[]) => number,
) => sum(Array.from(groupBy(findings, keyOf).values(), valueOf));

/**
 * Two findings on one subject describe the same cost, so only the larger counts. A project's cost includes its
 * principals', and theirs includes their workloads', so only the largest of those three sums counts.
 */
function sumOnce(all: readonly Finding[], figureOf: (finding: Finding) => number | null): number {
  const findings = all.filter(figureOf);
  const ofSubjects = (some: readonly Finding[]) =>
    sumOver(
      some,
      ({ workload }) => workload.id,
      (same) => Math.max(...same.map((one) => figureOf(one) ?? 0)),
    );
  const levelOf = ({ workload: { subject } }: Finding) => (subject === "reservation" ? "project" : subject);
  // A reservation's cost includes that of its projects.
  const shared = new Set(
    findings.flatMap(({ workload }) => (workload.reservation ? byProject(workload).map(scopeKey) : [])),
  );
  const scopeOf = ({ workload }: Finding) => (shared.has(scopeKey(workload)) ? workload.region : scopeKey(workload));
  return sumOver(findings, scopeOf, (same) => Math.max(...Array.from(groupBy(same, levelOf).values(), ofSubjects)));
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
