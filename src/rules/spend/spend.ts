// The cost of a day or a week, in the figures that the spend rules compare and print.
import { median, sum } from "../../base/statistics.js";
import { HOUR, type Unit, formatChange, formatValue } from "../../base/units.js";
import type { Impact, Resolution } from "../../findings/finding.js";
import { weeklyImpact } from "../../findings/impact.js";
import { resolutionOf } from "../../findings/resolution.js";
import { LIST_USD_PER_SLOT_HOUR, type Pricing, reservedSlotMsOf, usdOfTotals } from "../../usage/pricing.js";
import { type Totals, countRuns } from "../../workloads/history/totals.js";
import { threshold } from "../options.js";

export interface Spend {
  readonly runs: number;
  /** On a reservation. On demand, slot time is not part of the bill. */
  readonly slotMs: number;
  /** The same if slot time has no price. Otherwise it is zero, and the cost is part of `usd`. */
  readonly unpricedSlotMs: number;
  readonly usd: number;
}

const FIGURES = ["runs", "slotMs", "unpricedSlotMs", "usd"] as const;

export const spendFrom = (figureOf: (figure: keyof Spend) => number): Spend =>
  Object.fromEntries(FIGURES.map((figure) => [figure, figureOf(figure)])) as Record<keyof Spend, number>;

export const NO_SPEND = spendFrom(() => 0);

export const spendOfTotals = (totals: Totals, pricing: Pricing): Spend => ({
  runs: countRuns(totals),
  slotMs: reservedSlotMsOf(totals),
  unpricedSlotMs: pricing.usdPerSlotHour === undefined ? reservedSlotMsOf(totals) : 0,
  usd: usdOfTotals(totals, pricing),
});

export const scaleSpend = (spend: Spend, factor: number): Spend => spendFrom((figure) => spend[figure] * factor);

export const sumSpend = (all: readonly Spend[]): Spend => spendFrom((figure) => sum(all.map((one) => one[figure])));

export const meanSpend = (all: readonly Spend[]): Spend => scaleSpend(sumSpend(all), 1 / (all.length || 1));

export const medianSpend = (all: readonly Spend[]): Spend =>
  spendFrom((figure) => median(all.map((one) => one[figure])) || 0);

/** Never below zero. */
export const extraSpend = (spend: Spend, usual: Spend): Spend =>
  spendFrom((figure) => Math.max(0, spend[figure] - usual[figure]));

/** What is paid for, on one scale: dollars, with unpriced slot time at the list price. It is never printed. */
export const billOf = ({ usd, unpricedSlotMs }: Spend): number =>
  usd + (unpricedSlotMs / HOUR) * LIST_USD_PER_SLOT_HOUR;

/** A rise is large enough to report when it reaches either of these. */
export interface Floor {
  readonly minUsd: number;
  readonly minSlotHours: number;
}

export const floorOptions = (what: string, minUsd: number, minSlotHours: number) => ({
  minUsd: threshold(minUsd, `The least ${what}, in dollars.`),
  minSlotHours: threshold(minSlotHours, "The same for slot time on a reservation that has no price."),
});

export const reachesFloor = ({ usd, unpricedSlotMs }: Spend, { minUsd, minSlotHours }: Floor): boolean =>
  (usd > 0 && usd >= minUsd) || (unpricedSlotMs > 0 && unpricedSlotMs >= minSlotHours * HOUR);

/** Dollars where they are most of what `like` pays for, and otherwise slot time. */
const unitOf = (like: Spend) => (like.usd > 0 && like.usd >= billOf(like) / 2 ? "usd" : "slot-ms");

export const measureSpend = (spend: Spend, like = spend): readonly [number, Unit] =>
  unitOf(like) === "usd" ? [spend.usd, "usd"] : [Math.round(spend.slotMs), "slot-ms"];

export const formatSpend = (spend: Spend, like = spend): string => formatValue(...measureSpend(spend, like));

export const impactOfSpend = ({ slotMs, usd }: Spend, recurring: boolean): Impact => ({
  ...weeklyImpact(Math.round(slotMs) || null, usd || null),
  recurring,
});

/** A resolution whose `before` and `after` are the cost of a day. */
export function resolveSpend(lead: string, before: Spend, after: Spend): Resolution {
  const saved = scaleSpend(extraSpend(before, after), 7);
  const [[was, unit], [is]] = [measureSpend(before), measureSpend(after, before)];
  return {
    ...resolutionOf({
      lead: `${lead} ${formatChange(was, is, unit)} a day, which saves ${formatSpend(saved, before)} a week.`,
      savedSlotMsPerWeek: saved.slotMs || null,
      savedUsdPerWeek: saved.usd || null,
    }),
    before: { value: was, unit },
    after: { value: is, unit },
  };
}

/** The share of a rise that comes from more runs. The remainder comes from costlier ones. */
export function splitRise(before: Spend, after: Spend): number | undefined {
  const [[was], [is]] = [measureSpend(before, after), measureSpend(after)];
  if (before.runs === 0 || is <= was) return undefined;
  return Math.max(0, Math.min(1, ((after.runs / before.runs - 1) * was) / (is - was)));
}

export function describeSplit(fromMoreRuns: number | undefined): string | undefined {
  if (fromMoreRuns === undefined) return undefined;
  const percent = Math.round(100 * fromMoreRuns);
  if (percent % 100 === 0) return `All of the rise is from ${percent > 0 ? "more" : "costlier"} runs.`;
  return `${percent}% of the rise is from more runs, and ${100 - percent}% from costlier runs.`;
}
