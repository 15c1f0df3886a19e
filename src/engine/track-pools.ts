// Runs the rules whose subject is a pool: a reservation, a project or a principal.
import { append, lazy } from "../base/collections.js";
import { stoppedAtMs } from "../detection/schedule.js";
import type { JobRule } from "../rules/rule.js";
import { type Pool, slotPoolId } from "../usage/pools.js";
import { type Origin, keyOfAccount } from "../workloads/accounts.js";
import type { HourSummary } from "../workloads/hour-summary.js";
import type { BatchContext } from "./context.js";
import type { JudgedHour } from "./jobs/judge.js";
import { jobProblemState } from "./jobs/state.js";
import { assessJobs } from "./jobs/tracker.js";
import { track, trackWithRule } from "./track.js";

/** The verdicts of pooled job rules over all workloads, by rule and by the id of the pool that the jobs ran in. */
export type PooledVerdicts = Map<JobRule, Map<string, [JudgedHour, ...JudgedHour[]]>>;

export function addPooledVerdicts(pooled: PooledVerdicts, rule: JobRule, hours: readonly JudgedHour[]): void {
  let pools = pooled.get(rule);
  if (!pools) pooled.set(rule, (pools = new Map<string, [JudgedHour, ...JudgedHour[]]>()));
  for (const hour of hours) append(pools, slotPoolId(hour.example), hour);
}

/** The pools that these hours belong to, each with the end of its last job. */
function findActivePools({ pools }: BatchContext, hours: readonly HourSummary[]): Map<Pool, number> {
  const origins = new Map<string, Origin & { lastMs: number }>();
  for (const {
    identity: { project, region },
    shares,
    lastEndMs,
  } of hours) {
    for (const { principal, reservation } of shares) {
      const origin = { project, region, principal, reservation, lastMs: lastEndMs };
      const key = keyOfAccount(origin);
      if (lastEndMs > (origins.get(key)?.lastMs ?? 0)) origins.set(key, origin);
    }
  }
  const active = new Map<Pool, number>();
  for (const origin of origins.values()) {
    const principal = pools.principalOf(origin);
    for (const pool of [principal, principal?.parent, pools.projectOf(origin)]) {
      if (pool) active.set(pool, Math.max(active.get(pool) ?? 0, origin.lastMs));
    }
  }
  return active;
}

/** `hours` are those of the batch. */
export function trackPools(context: BatchContext, hours: readonly HourSummary[], pooled: PooledVerdicts): void {
  for (const [rule, pools] of pooled) {
    for (const judged of pools.values()) {
      const lastMs = judged.reduce((ms, { lastEndMs }) => Math.max(ms, lastEndMs), 0);
      const subject = { ref: context.pools.slotsOf(judged[0].example), expiresMs: () => stoppedAtMs(lastMs) };
      track(context, rule, subject, jobProblemState, (previous) => assessJobs(context, rule, judged, previous));
    }
  }

  const active = lazy(() => findActivePools(context, hours));
  // All pools go through one rule before the next, so that a principal's finding can explain its project's.
  for (const rule of context.rules) {
    if (rule.kind !== "pool") continue;
    for (const [pool, lastMs] of active()) {
      if (rule.subjects.includes(pool.kind))
        trackWithRule(context, rule, { ref: pool.ref, expiresMs: () => stoppedAtMs(lastMs) }, pool);
    }
  }
}
