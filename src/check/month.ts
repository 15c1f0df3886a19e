// Prices a month of one of production's statements, as `top` does.
import type { Use } from "../job/billing.js";
import type { BillOf } from "../savings/bill.js";
import { type Cost, scaleCost } from "../usage/cost.js";
import type { Pricing } from "../usage/prices.js";
import { priceWorkloadUse } from "../usage/pricing.js";
import type { Workload } from "../workloads/workload.js";

export interface Prices {
  readonly pricing: Pricing;
  readonly billOf: BillOf;
}

export interface Month {
  /** What grows with the work of a run. */
  readonly cost: Cost;
  /** For autoscaled slots that stay after each run, however long it is. */
  readonly heldUsd: number;
}

export function priceMonth(use: Partial<Use>, workload: Workload, prices: Prices): Month {
  const [cost, bill] = [priceWorkloadUse(use, workload, prices.pricing), prices.billOf({ statement: workload.latest })];
  if (!bill?.slotMs || !cost.reservedSlotMs || !cost.usd) return { cost, heldUsd: 0 };
  const share = cost.reservedSlotMs / bill.slotMs;
  const usd = share * bill.usd;
  return { cost: { ...scaleCost(cost, usd / cost.usd), usd, timelineUsd: usd }, heldUsd: share * bill.heldUsd };
}
