// Adds up what a whole audited period cost, and finds its costliest workloads.
import { formatSlotTime, formatUsd, plural } from "../base/units.js";
import { rankOf, sumCosts } from "./cost.js";
import { type RowPart, rankRows } from "./top.js";

export interface WorkloadCost {
  readonly id: string;
  readonly name: string;
  readonly project: string | null;
  readonly jobs: number;
  readonly slotMs: number;
  readonly onDemandBytes: number;
  readonly usd: number;
}

/** This is public JSON: fields may be added, never renamed. */
export interface PeriodCost {
  /** Of on-demand bytes, and of slot time on reservations if that has a price. */
  readonly usd: number;
  /** Slot time on reservations that has no price, and so is not in `usd`. */
  readonly unpricedSlotMs: number;
  /** On-demand queries whose bytes billed are not known. */
  readonly unpricedJobs: number;
  readonly costliest: readonly WorkloadCost[];
}

const MAX_COSTLIEST = 5;

/** The total and the first rows of `top`, from the parts of its rows by workload. */
export function periodCostOf(parts: readonly RowPart[]): PeriodCost {
  const { usd, unpricedSlotMs, unpricedJobs } = sumCosts(parts.map(({ current }) => current));
  const ofWorkloads = parts.filter(({ name }) => name.workload);
  const { rows } = rankRows(ofWorkloads, { by: "workload", compare: false, limit: MAX_COSTLIEST });
  const costliest = rows
    .filter((row) => rankOf(row) > 0)
    .flatMap(({ workload, key, jobs, slotMs, onDemandBytes, usd }) =>
      workload
        ? { id: workload.id, name: key, project: workload.project, jobs, slotMs, onDemandBytes, usd: usd ?? 0 }
        : [],
    );
  return { usd, unpricedSlotMs, unpricedJobs, costliest };
}

/** `About $412, and 310 slot-hours on reservations that have no price.` Undefined when nothing is known to cost anything. */
export function describePeriodCost({ usd, unpricedSlotMs, unpricedJobs }: PeriodCost): string | undefined {
  const parts = [
    usd > 0 && (usd < 0.005 ? "Under $0.01" : `About ${formatUsd(usd)}`),
    unpricedSlotMs > 0 && `${formatSlotTime(unpricedSlotMs)} on reservations, which have no price set`,
    unpricedJobs > 0 && `${plural(unpricedJobs, "query", "queries")} whose bytes billed are not known`,
  ].filter(Boolean);
  return parts.length > 0 ? `${parts.join(", and ")}.` : undefined;
}

export const formatWorkloadCost = ({ usd, slotMs }: WorkloadCost): string =>
  usd > 0 ? formatUsd(usd) : formatSlotTime(slotMs);
