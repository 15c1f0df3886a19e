// Works out where one week's cost went, and whether it rose enough to be news.
import { groupBy } from "../../base/collections.js";
import { type DailyRow, partsIn, rangeBefore } from "../../usage/daily-rows.js";
import { type Pricing, rankingUsdOf, reservedSlotMsOf, usdOfTotals } from "../../usage/pricing.js";
import { type RowName, type RowPart, type TwoPeriods, rowIdOf } from "../../usage/top.js";
import type { DayRange } from "../../usage/usage.js";
import { type Totals, sumTotals } from "../../workloads/history/totals.js";

export type CostRow = RowName & TwoPeriods;

export const sumRows = (rows: readonly TwoPeriods[]): TwoPeriods => ({
  current: sumTotals(rows.map(({ current }) => current)),
  before: sumTotals(rows.map(({ before }) => before)),
});

/** The rows of `top --state` for the week and the one before, the costliest first. */
export function costRowsOf(rows: readonly DailyRow[], week: DayRange, pricing: Pricing): CostRow[] {
  const parts = groupBy(partsIn(rows, week, rangeBefore(week)), ({ name }: RowPart) => rowIdOf(name));
  return Array.from(parts.values(), (same) => ({ ...same[0].name, ...sumRows(same) })).sort(
    ({ current: a }, { current: b }) => rankingUsdOf(b, pricing) - rankingUsdOf(a, pricing) || b.slotMs - a.slotMs,
  );
}

export interface WeeklyRise {
  /** Slot time is that on reservations, when it has no price. */
  readonly unit: "usd" | "slot-ms";
  readonly amountOf: (totals: Totals) => number;
  /** In dollars, to compare with an incident. It is never printed. */
  readonly rank: number;
}

/** A smaller rise is within the ordinary difference between two weeks, or is too cheap to act on. */
const MIN_RISE = { ratio: 1.2, usd: 10 };

/** Spend and unpriced slot time are judged apart, so that a large reservation cannot hide a jump in the bill. */
export function findRise({ current, before }: TwoPeriods, pricing: Pricing): WeeklyRise | undefined {
  const spendOf = (totals: Totals) => usdOfTotals(totals, pricing);
  const unpricedOf = (totals: Totals) => rankingUsdOf(totals, pricing) - spendOf(totals);
  const rises: WeeklyRise[] = [
    { unit: "usd", amountOf: spendOf, rank: spendOf(current) - spendOf(before) },
    { unit: "slot-ms", amountOf: reservedSlotMsOf, rank: unpricedOf(current) - unpricedOf(before) },
  ];
  return rises
    .filter(({ amountOf, rank }) => rank >= MIN_RISE.usd && amountOf(current) >= MIN_RISE.ratio * amountOf(before))
    .sort((a, b) => b.rank - a.rank)[0];
}

/** The rows whose amount rose by a notable ratio, the largest rise first. */
export function findRisers(rows: readonly CostRow[], amountOf: WeeklyRise["amountOf"]): CostRow[] {
  const riseOf = ({ current, before }: CostRow) => amountOf(current) - amountOf(before);
  return rows
    .filter(({ current, before }) => amountOf(current) > MIN_RISE.ratio * amountOf(before))
    .sort((a, b) => riseOf(b) - riseOf(a));
}
