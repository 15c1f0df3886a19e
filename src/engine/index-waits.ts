// Adds up the queue waits of a batch for each reservation or on-demand project, and each hour.
import { slotPoolId } from "../usage/pools.js";
import type { Origin } from "../workloads/accounts.js";
import { NO_WAITS, type Waits, addWaits } from "../workloads/history/waits.js";
import type { HourSummary } from "../workloads/hour-summary.js";

/** Gives the waits of a batch for the pool and the hour of a job. */
export function indexWaits(summaries: readonly HourSummary[]): (origin: Origin, hourMs: number) => Waits {
  const byKey = new Map<string, Waits>();
  for (const {
    identity: { project, region },
    shares,
    hourMs,
    waits,
  } of summaries) {
    if (waits.length === 0) continue;
    const key = `${slotPoolId({ project, region, reservation: shares[0]?.reservation })} ${hourMs}`;
    byKey.set(key, addWaits(byKey.get(key) ?? NO_WAITS, waits));
  }
  return (origin, hourMs) => byKey.get(`${slotPoolId(origin)} ${hourMs}`) ?? NO_WAITS;
}
