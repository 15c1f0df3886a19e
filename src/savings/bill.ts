// Reads from the reservations' timelines how each workload's slot time was billed.
import type { Calendar } from "../base/calendar.js";
import { type EngineState, readUntilMs } from "../engine/state.js";
import type { GraphStep } from "../tables/table.js";
import { readBoundedRows } from "../usage/bounded-rows.js";
import type { CostRow, CostSettings } from "../usage/cost-rows.js";
import type { DayRange } from "../usage/days.js";
import { listParts } from "../usage/history/history.js";
import { findWorkloadId } from "../workloads/catalog.js";

/** What some slot time was billed, in the hours that a timeline covers and in the others. */
export interface Bill {
  slotMs: number;
  /** Without `heldUsd`. */
  usd: number;
  /** The part of `usd` that is for a baseline, which is paid for whether or not it is used. */
  baselineUsd: number;
  /** For autoscaled slots that stayed after the jobs had ended. */
  heldUsd: number;
}

export type BillOf = (step: Pick<GraphStep, "statement">) => Bill | undefined;

export const hasTimeline = ({ usage }: EngineState): boolean => listParts(usage).some(({ kind }) => kind === "held");

/** The last whole weeks, whose usage must be loaded. It has no days when there is no timeline to read. */
export function daysOfBill(state: EngineState, calendar: Calendar, weeks: number): DayRange {
  const toDay = hasTimeline(state) ? calendar.dayOf(readUntilMs(state) ?? 0) : 0;
  return { fromDay: Math.max(0, toDay - 7 * weeks), toDay };
}

/** A cheap workload may have no rows of its own, and then has the bill of its whole reservation, with nothing held. */
export function readBills(state: EngineState, days: DayRange, settings: CostSettings): BillOf {
  const bills = new Map<string, Bill>();
  function add(id: string, { cost, baselineUsd, heldUsd }: CostRow, holds: boolean): void {
    const bill = bills.get(id) ?? { slotMs: 0, usd: 0, baselineUsd: 0, heldUsd: 0 };
    bills.set(id, bill);
    bill.slotMs += cost.reservedSlotMs;
    bill.usd += cost.usd - heldUsd;
    bill.baselineUsd += baselineUsd;
    if (holds) bill.heldUsd += heldUsd;
  }
  const rows = days.toDay > days.fromDay ? readBoundedRows(state.usage, days, settings) : [];
  const covered = new Set(
    rows.flatMap(({ key, cost }) => (cost.timelineUsd > 0 && key.reservation ? key.reservation : [])),
  );
  for (const row of rows) {
    const { reservation, fingerprint } = row.key;
    if (row.unassigned || !reservation || !covered.has(reservation)) continue;
    add(reservation, row, false);
    if (fingerprint) add(findWorkloadId(state, fingerprint), row, true);
  }
  return ({ statement }) => bills.get(statement.workloadId) ?? bills.get(statement.reservation ?? "");
}
