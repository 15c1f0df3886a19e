// Turns what jobs used into a cost. Nothing else reads a price.
//
// The state keeps quantities and not dollars, so a new price applies to the whole history and does not look like a rise.
import { HOUR, TIB } from "../base/units.js";
import type { Billing, Use } from "../job/billing.js";
import type { DayTotals } from "../workloads/history/daily-totals.js";
import { type Totals, countRuns, totalsOfUse } from "../workloads/history/totals.js";
import type { Cost } from "./cost.js";
import type { DayCost } from "./days.js";

export interface Pricing {
  readonly onDemandUsdPerTib: number;
  /** Unset, slot time on a reservation is not priced: a reservation bills the slots held, not those used. */
  readonly usdPerSlotHour?: number;
}

/** Training a built-in model on demand costs this many times the price of a query. Other models cost less. */
const MODEL_PRICE_FACTOR = 50;

export function priceTotals(totals: Totals, { onDemandUsdPerTib, usdPerSlotHour }: Pricing): Cost {
  const { jobs, slotMs, onDemandSlotMs, freeSlotMs, onDemandBytes, modelBytes, unpricedJobs } = totals;
  // This includes the jobs whose source gives no reservation.
  const reservedSlotMs = slotMs - onDemandSlotMs - freeSlotMs;
  const tib = (onDemandBytes + (MODEL_PRICE_FACTOR - 1) * modelBytes) / TIB;
  return {
    jobs,
    runs: countRuns(totals),
    slotMs,
    reservedSlotMs,
    freeSlotMs,
    onDemandBytes,
    usd: tib * onDemandUsdPerTib + (reservedSlotMs / HOUR) * (usdPerSlotHour ?? 0),
    unpricedSlotMs: usdPerSlotHour === undefined ? reservedSlotMs : 0,
    unpricedJobs,
  };
}

export const priceDays = (days: readonly DayTotals[], pricing: Pricing): (DayTotals & DayCost)[] =>
  days.map(({ day, totals }) => ({ day, totals, cost: priceTotals(totals, pricing) }));

/** The cost of a part of one run, such as the slot time that a skewed stage wasted. */
export const priceUse = ({ slotMs = 0, bytes = 0 }: Partial<Use>, billing: Billing, pricing: Pricing): Cost =>
  priceTotals(totalsOfUse({ slotMs, bytes }, billing), pricing);
