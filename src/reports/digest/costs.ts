// Works out where one week's cost went, and whether it rose enough to be news.
import { groupBy } from "../../base/collections.js";
import { type Cost, rankOf, subtractCost } from "../../usage/cost.js";
import { type DailyRow, partsIn, rangeBefore } from "../../usage/daily-rows.js";
import type { DayRange } from "../../usage/days.js";
import { type TwoPeriods, sumPeriods } from "../../usage/split.js";
import { type RowName, type RowPart, rowIdOf } from "../../usage/top.js";

export type CostRow = RowName & TwoPeriods;

/** The rows of `top --state` for the week and the one before, the costliest first. */
export function costRowsOf(rows: readonly DailyRow[], week: DayRange): CostRow[] {
  const parts = groupBy(partsIn(rows, week, rangeBefore(week)), ({ name }: RowPart) => rowIdOf(name));
  return Array.from(parts.values(), (same) => ({ ...same[0].name, ...sumPeriods(same) })).sort(
    ({ current: a }, { current: b }) => rankOf(b) - rankOf(a) || b.slotMs - a.slotMs,
  );
}

export interface WeeklyRise {
  /** Slot time is that on reservations, when it has no price. */
  readonly unit: "usd" | "slot-ms";
  readonly amountOf: (cost: Cost) => number;
  /** In dollars, to compare with an incident. It is never printed. */
  readonly rank: number;
}

/** A smaller rise is within the ordinary difference between two weeks, or is too cheap to act on. */
const MIN_RISE = { ratio: 1.2, usd: 10 };

/** Spend and unpriced slot time are judged apart, so that a large reservation cannot hide a jump in the bill. */
export function findRise({ current, before }: TwoPeriods): WeeklyRise | undefined {
  const change = subtractCost(current, before);
  const rises: WeeklyRise[] = [
    { unit: "usd", amountOf: ({ usd }) => usd, rank: change.usd },
    { unit: "slot-ms", amountOf: ({ reservedSlotMs }) => reservedSlotMs, rank: rankOf(change) - change.usd },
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
