// Shares out what Google bills for one hour of reservations among the jobs that ran in it.
import { largest, sum, sumOf } from "../base/statistics.js";
import { HOUR, MINUTE } from "../base/units.js";
import type { HeldHour } from "../reservations/held.js";
import { type Price, type Pricing, slotHourPrice } from "./prices.js";

/** What the jobs of one row did on a reservation in one hour. */
export interface HourUse<Row> {
  readonly row: Row;
  readonly slotMs: number;
  readonly runs: number;
  /** That a run used on average. */
  readonly slots: number;
}

export interface ReservationUse<Row> {
  readonly uses: readonly HourUse<Row>[];
  /** It is known to serve projects that are not watched. */
  readonly isShared: boolean;
}

export interface Charge<Row> {
  /** `idle` is baseline that no job used. `unwatched` is what the watched jobs cannot account for. */
  readonly to: Row | "idle" | "unwatched";
  /** Undefined for committed slots that are in no baseline. */
  readonly reservation?: string;
  /** `held`: autoscaled slots that stayed after the job no longer needed them. */
  readonly kind: "baseline" | "autoscale" | "held";
  readonly usd: number;
  readonly basis: Price["basis"];
}

/** The autoscaler adds at least this many slots, and keeps them for this long. */
export const AUTOSCALE_STEP = 50;
export const HOLD_MS = MINUTE;
/** A job's peak is above its average, by up to about this ratio. */
const PEAK_RATIO = 4;

/** The slot time that the autoscaler may have held after these runs. `freeSlots` of the baseline were there for them. */
function estimateHeldMs({ runs, slots }: HourUse<unknown>, freeSlots: number): number {
  const raised = Math.ceil(Math.max(0, slots - freeSlots) / AUTOSCALE_STEP) * AUTOSCALE_STEP;
  return raised * Math.min(HOUR, runs * HOLD_MS);
}

/** Splits one reservation's autoscaled slot time. `lentMs` is what it could have borrowed from other baselines. */
function splitAutoscale<Row>(
  { baselineSlotMs, autoscaleSlotMs }: HeldHour["reservations"][number],
  { uses, isShared }: ReservationUse<Row>,
  lentMs: number,
) {
  const usedMs = sumOf(uses, ({ slotMs }) => slotMs);
  const holds = uses.map((use) => estimateHeldMs(use, Math.max(0, baselineSlotMs - usedMs + use.slotMs) / HOUR));
  // Jobs can use a baseline only while they run.
  const busyShare = Math.min(1, sumOf(uses, ({ slotMs, slots }) => slotMs / slots) / HOUR);
  const overflowMs = Math.max(0, usedMs - busyShare * (baselineSlotMs + lentMs));
  // Even all at once and at their peaks, the jobs may be too small to fill the baseline.
  const mayScale = PEAK_RATIO * sumOf(uses, ({ runs, slots }) => Math.max(1, runs) * slots) > baselineSlotMs / HOUR;
  const workMs = Math.min(autoscaleSlotMs, usedMs, Math.max(overflowMs, mayScale ? autoscaleSlotMs - sum(holds) : 0));
  const mostHeldMs = PEAK_RATIO * sumOf(uses, (use) => estimateHeldMs(use, 0));
  const isExplained = mayScale && !isShared && autoscaleSlotMs - workMs <= mostHeldMs;
  const heldMs = Math.min(autoscaleSlotMs - workMs, isExplained ? Infinity : sum(holds));
  return { usedMs, holds, workMs, heldMs, unwatchedMs: autoscaleSlotMs - workMs - heldMs };
}

/** What a slot-hour of the baselines costs on average, with the commitments that cover them. */
function priceBaselines(hour: HeldHour, pricing: Pricing) {
  const { committedSlotMs, uncoveredSlotMs, reservations } = hour;
  const baselineMs = sumOf(reservations, ({ baselineSlotMs }) => baselineSlotMs);
  const parts = [
    ...(["1y", "3y"] as const).map((plan) => ({
      ms: committedSlotMs[plan],
      price: slotHourPrice(pricing, hour, plan),
    })),
    ...reservations.map(({ id, baselineSlotMs }) => ({
      ms: (uncoveredSlotMs * baselineSlotMs) / baselineMs || 0,
      price: slotHourPrice(pricing, { ...hour, reservation: id }),
    })),
    { ms: baselineMs > 0 ? 0 : uncoveredSlotMs, price: slotHourPrice(pricing, hour) },
  ];
  const paidMs = sumOf(parts, ({ ms }) => ms);
  const usd = sumOf(parts, ({ ms, price }) => ms * price.usd) / paidMs || 0;
  return {
    unassignedMs: Math.max(0, paidMs - baselineMs),
    price: { usd, basis: largest(parts, ({ ms }) => ms)?.price.basis ?? "list" },
  };
}

/**
 * The charges add up to the hour's bill. A job pays for the baseline that it used or borrowed, for the autoscaled slots
 * that it used, and for those that it made the autoscaler hold.
 */
export function shareBill<Row>(
  hour: HeldHour,
  useOf: (reservation: string) => ReservationUse<Row>,
  pricing: Pricing,
): Charge<Row>[] {
  const baselines = priceBaselines(hour, pricing);
  const uses = hour.reservations.map((held) => ({ held, use: useOf(held.id) }));
  const spareMs =
    baselines.unassignedMs +
    sumOf(uses, ({ held, use }) => Math.max(0, held.baselineSlotMs - sumOf(use.uses, ({ slotMs }) => slotMs)));
  const splits = uses.map(({ held, use }) => {
    const split = splitAutoscale(held, use, held.borrowsIdle ? spareMs : 0);
    const ownMs = Math.min(held.baselineSlotMs, split.usedMs - split.workMs);
    // The autoscaler rises only once the baseline is full, so work that was not seen used some of that too.
    const unwatchedBaselineMs = Math.min(held.baselineSlotMs - ownMs, split.unwatchedMs);
    const wantedMs = held.borrowsIdle ? split.usedMs - split.workMs - ownMs : 0;
    return {
      ...split,
      held,
      uses: use.uses,
      ownMs,
      unwatchedBaselineMs,
      wantedMs,
      idleMs: held.baselineSlotMs - ownMs - unwatchedBaselineMs,
    };
  });
  const idleMs = baselines.unassignedMs + sumOf(splits, (split) => split.idleMs);
  const wantedMs = sumOf(splits, (split) => split.wantedMs);
  const borrowedMs = Math.min(idleMs, wantedMs);
  const unlent = 1 - (borrowedMs / idleMs || 0);

  const charges: Charge<Row>[] = [];
  function charge(
    to: Charge<Row>["to"],
    reservation: string | undefined,
    kind: Charge<Row>["kind"],
    slotMs: number,
    { usd, basis }: Price,
  ) {
    if (slotMs > 0) charges.push({ to, reservation, kind, usd: (slotMs / HOUR) * usd, basis });
  }
  charge("idle", undefined, "baseline", baselines.unassignedMs * unlent, baselines.price);
  for (const split of splits) {
    const { id } = split.held;
    const price = slotHourPrice(pricing, { ...hour, reservation: id });
    charge("idle", id, "baseline", split.idleMs * unlent, baselines.price);
    charge("unwatched", id, "baseline", split.unwatchedBaselineMs, baselines.price);
    charge("unwatched", id, "autoscale", split.unwatchedMs, price);
    const baselineMs = split.ownMs + ((borrowedMs * split.wantedMs) / wantedMs || 0);
    const holds = sum(split.holds) > 0 ? split.holds : split.uses.map((use) => estimateHeldMs(use, 0));
    const allHolds = sum(holds);
    split.uses.forEach(({ row, slotMs }, i) => {
      const share = slotMs / split.usedMs || 0;
      charge(row, id, "baseline", share * baselineMs, baselines.price);
      charge(row, id, "autoscale", share * split.workMs, price);
      charge(row, id, "held", (split.heldMs * (holds[i] ?? 0)) / allHolds, price);
    });
  }
  return charges;
}
