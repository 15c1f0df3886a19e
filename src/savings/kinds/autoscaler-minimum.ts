// Finds small jobs that keep a reservation's autoscaler awake, where its timeline shows that.
import { startOfDay } from "../../base/calendar.js";
import { groupBy } from "../../base/collections.js";
import { largest, medianOf, sumOf } from "../../base/statistics.js";
import { HOUR, MIB, formatSlotTime, formatUsd, plural } from "../../base/units.js";
import { MOVE_TO_ON_DEMAND } from "../../fixes/schedule.js";
import type { GraphStep } from "../../tables/table.js";
import { AUTOSCALE_STEP, HOLD_MS } from "../../usage/bill.js";
import { readTables } from "../../usage/cost-rows.js";
import { partsOfDays, readPart } from "../../usage/history/history.js";
import { HOURS_BEFORE, HOUR_COUNT, rowsOf } from "../../usage/history/table.js";
import { slotHourPrice } from "../../usage/prices.js";
import { priceUse, ratesOf } from "../../usage/pricing.js";
import { findWorkloadId } from "../../workloads/catalog.js";
import { countRuns } from "../../workloads/history/totals.js";
import { daysOfBill, hasTimeline } from "../bill.js";
import { formatRate } from "../rebuilds.js";
import { listRuns } from "../run-figures.js";
import { type SavingKind, type Waste, sameShare } from "../saving.js";
import { type SavingsView, byId } from "../view.js";
import { WEEKS_A_MONTH } from "../weekly-cost.js";

const HOLD_SLOT_MS = AUTOSCALE_STEP * HOLD_MS;
/** Of one hold, the most that a small job uses, and the most that it would cost on demand. */
const MAX_USED_SHARE = 0.2;
const MAX_ON_DEMAND_SHARE = 0.5;
/** On demand, a query is billed at least this for each table. */
const MIN_BYTES_BILLED = 10 * MIB;

/** What a run would cost on demand, if the workload is a small one that would be cheaper there. */
function priceSmallRun(step: GraphStep, { pricing }: SavingsView["settings"]): number | undefined {
  const [runs, rates] = [listRuns(step), ratesOf(step.workload(), pricing)];
  const [slotMs = Infinity, bytes] = [medianOf(runs, (run) => run.slotMs), medianOf(runs, (run) => run.bytesProcessed)];
  if (step.statement.identity.transfer || step.workload().billing() !== "slots" || bytes === undefined)
    return undefined;
  const { usd } = priceUse({ bytes: Math.max(bytes, MIN_BYTES_BILLED * step.tables.reads.length) }, "bytes", rates);
  const holdUsd = priceUse({ slotMs: HOLD_SLOT_MS }, "slots", rates).usd;
  return slotMs <= MAX_USED_SHARE * HOLD_SLOT_MS && usd <= MAX_ON_DEMAND_SHARE * holdUsd ? usd : undefined;
}

/** By reservation and hour: the runs of the small workloads, and the slot time of all others. */
function indexHours(small: ReadonlyMap<GraphStep, unknown>, { state, graph, calendar }: SavingsView) {
  const days = daysOfBill(state, calendar, 1);
  const hours = new Map<string, { runs: number; otherSlotMs: number }>();
  const hourOf = (reservation: string, hourMs: number) => {
    const key = `${reservation.toLowerCase()} ${Math.floor(hourMs / HOUR)}`;
    const hour = hours.get(key) ?? { runs: 0, otherSlotMs: 0 };
    hours.set(key, hour);
    return hour;
  };
  for (const table of readTables(state.usage, partsOfDays(state.usage, days), days)) {
    const timeOf = (index: number) => startOfDay(table.day, calendar) + (index - HOURS_BEFORE) * HOUR;
    for (const [reservation, used] of Object.entries(table.slotMsByHour))
      used.forEach((slotMs, index) => (hourOf(reservation, timeOf(index)).otherSlotMs += slotMs));
    for (const { key, totals, hours: bits } of rowsOf(table)) {
      const step = key.fingerprint && graph.steps.get(findWorkloadId(state, key.fingerprint));
      if (!step || !key.reservation || !small.has(step)) continue;
      const indexes = Array.from({ length: HOUR_COUNT }, (_, index) => index).filter((index) => bits & (1 << index));
      for (const index of indexes) {
        const hour = hourOf(key.reservation, timeOf(index));
        hour.runs += countRuns(totals) / indexes.length;
        hour.otherSlotMs -= totals.slotMs / indexes.length;
      }
    }
  }
  return hourOf;
}

/** The autoscaled slot time of one hour that only the small jobs account for. */
function countSpareSlotMs(
  autoscaleSlotMs: number,
  { runs, otherSlotMs }: { runs: number; otherSlotMs: number },
): number {
  const raisedMs = Math.min(AUTOSCALE_STEP * HOUR, runs * HOLD_SLOT_MS);
  // Projects that are not watched may have raised the rest.
  const othersMs = Math.max(0, otherSlotMs, autoscaleSlotMs - raisedMs);
  const asleepShare = Math.max(0, 1 - othersMs / (AUTOSCALE_STEP * HOUR));
  return Math.max(0, autoscaleSlotMs - othersMs) * asleepShare;
}

export const autoscalerMinimum: SavingKind = {
  id: "autoscaler-minimum",
  reduces: "size",
  *find(view): Iterable<Waste> {
    const { state, settings, week } = view;
    if (!hasTimeline(state)) return;
    const small = new Map<GraphStep, number>();
    for (const step of view.graph.steps.values()) {
      const usd = step.statement.reservation && view.monthOf(step).usd > 0 ? priceSmallRun(step, settings) : undefined;
      if (usd !== undefined) small.set(step, usd * view.countRuns(step));
    }
    const hourOf = indexHours(small, view);
    const held = partsOfDays(state.usage, daysOfBill(state, view.calendar, 1))
      .flatMap((name) => readPart(state.usage, name).held)
      .filter(({ hourMs }) => hourMs >= week.fromMs && hourMs < week.toMs)
      .flatMap((hour) => hour.reservations.map((one) => ({ ...hour, ...one })));

    for (const [id, steps] of groupBy([...small.keys()].sort(byId), ({ statement }) => statement.reservation ?? "")) {
      // A small job fits in a baseline, and wakes nothing.
      const hours = held.filter((hour) => hour.id.toLowerCase() === id.toLowerCase() && hour.baselineSlotMs === 0);
      const slotMs = sumOf(hours, (hour) => countSpareSlotMs(hour.autoscaleSlotMs, hourOf(id, hour.hourMs)));
      const heldUsd =
        (WEEKS_A_MONTH * slotMs * slotHourPrice(settings.pricing, { ...hours[0], reservation: id }).usd) / HOUR;
      const onDemandUsd = WEEKS_A_MONTH * sumOf(steps, (step) => small.get(step));
      const usedUsd = sumOf(steps, (step) => view.monthOf(step).usd);
      if (heldUsd <= onDemandUsd + usedUsd) continue;
      const owner = largest(steps, (step) => view.countRuns(step)) ?? steps[0];
      const subject =
        owner.statement.identity.name +
        (steps.length > 1 ? ` and ${plural(steps.length - 1, "other small workload")} keep` : " keeps");
      yield {
        key: id,
        owner,
        shares: sameShare(steps, 1),
        extraUsd: heldUsd - onDemandUsd - usedUsd,
        describe: () => ({
          title: `${subject} the autoscaler of ${id} awake`,
          tables: [...new Set([owner, ...steps].flatMap(({ tables }) => tables.reads))],
          certainty: "if",
          assumption: "They can run on demand, and no project that is not watched keeps the same slots awake.",
          evidence:
            `Small jobs run ${formatRate(sumOf(steps, (step) => view.countRuns(step)))}, and each holds ${AUTOSCALE_STEP} slots for a minute. ` +
            `In the last week, that was ${formatSlotTime(slotMs)} that no other job needed. On demand they would cost ${formatUsd(onDemandUsd)} a month.`,
          fixes: [MOVE_TO_ON_DEMAND],
        }),
      };
    }
  },
};
