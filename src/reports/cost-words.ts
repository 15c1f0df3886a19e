// Writes the cost figures that the report and the digest share.
import {
  HOUR,
  formatBytes,
  formatNumber,
  formatPercent,
  formatRatio,
  formatSlotTime,
  formatUsd,
  plural,
} from "../base/units.js";
import { type Cost, knownUsdOf } from "../usage/cost.js";
import type { Pricing } from "../usage/pricing.js";
import type { CostFigures } from "../usage/top.js";

export const NOT_PRICED = "Not priced";
export const PRICE_SETTING = "`pricing.usdPerSlotHour`";

/** One of the two totals that both lead with. They are the Cost and Slot-hours columns of `top`. */
export interface CostMeasure {
  readonly label: string;
  readonly unit: "usd" | "slot-ms";
  valueOf(cost: Cost): number;
  /** False when there is a cost, and none of it has a price. */
  isKnown(cost: Cost): boolean;
  /** What the total holds or leaves out. Settings are in backticks. */
  noteOn(cost: Cost): string;
}

export const listed = (...parts: unknown[]): string => parts.filter(Boolean).join(", ");

export function costMeasures(pricing: Pricing): readonly [spend: CostMeasure, slotTime: CostMeasure] {
  const { onDemandUsdPerTib, usdPerSlotHour } = pricing;
  return [
    {
      label: "Estimated spend",
      unit: "usd",
      valueOf: ({ usd }) => usd,
      isKnown: (cost) => knownUsdOf(cost) !== null,
      noteOn({ usd, onDemandBytes, reservedSlotMs, unpricedSlotMs, unpricedJobs }) {
        return listed(
          onDemandBytes > 0 && `${formatBytes(onDemandBytes)} on demand at $${onDemandUsdPerTib} a TiB`,
          usdPerSlotHour && reservedSlotMs > 0 && `reservations at $${usdPerSlotHour} a slot-hour`,
          usd === 0 && unpricedSlotMs > 0 && `Set ${PRICE_SETTING} to see slot time in dollars`,
          unpricedJobs > 0 && `${plural(unpricedJobs, "query", "queries")} with no known bill`,
        );
      },
    },
    {
      label: "Slot time",
      unit: "slot-ms",
      valueOf: ({ slotMs }) => slotMs,
      isKnown: () => true,
      noteOn({ slotMs, reservedSlotMs: reserved }) {
        const amount = reserved === slotMs ? "All" : formatSlotTime(reserved);
        return reserved > 0 ? listed(`${amount} on reservations`, usdPerSlotHour === undefined && "not priced") : "";
      },
    },
  ];
}

export interface Change {
  readonly direction: "up" | "down" | "level";
  /** `12%`, or `2.5x` for a figure that has at least doubled. Empty when level. */
  readonly size: string;
}

/** Undefined when there was nothing before. */
export function changeBetween(before: number, after: number): Change | undefined {
  const ratio = after / before;
  if (!Number.isFinite(ratio)) return undefined;
  if (Math.abs(ratio - 1) < 0.01) return { direction: "level", size: "" };
  const size = ratio >= 2 ? formatRatio(ratio) : formatPercent(Math.round(100 * Math.abs(ratio - 1)) / 100);
  return { direction: ratio > 1 ? "up" : "down", size };
}

/** For a table's cell, which is narrow. */
export const formatDollars = (usd: number): string => formatUsd(usd).replace("under ", "<");

export const formatSpend = ({ usd }: CostFigures): string => (usd === null ? "not priced" : formatDollars(usd));

/** For a table's cell, whose heading gives the unit. */
export const formatHours = (slotMs: number): string =>
  slotMs > 0 && slotMs < HOUR / 100 ? "<0.01" : formatNumber(slotMs / HOUR);

/** Smaller changes are ordinary, and colouring them would hide the ones that matter. */
const NOTABLE_RATIO = 1.15;

export interface ChangeLabel {
  /** `▲ 12%`, `▼ 3%`, `level` or `new`. */
  readonly words: string;
  /** Set when the change is large enough to colour. */
  readonly tone?: "up" | "down";
}

export function labelChange(before: number, after: number): ChangeLabel | undefined {
  const change = changeBetween(before, after);
  if (!change) return after > 0 ? { words: "new", tone: "up" } : undefined;
  const { direction, size } = change;
  if (direction === "level") return { words: "level" };
  const notable = Math.max(after / before, before / after) >= NOTABLE_RATIO;
  return { words: `${direction === "up" ? "▲" : "▼"} ${size}`, tone: notable ? direction : undefined };
}
