// Turns the shares of hour summaries into tables of usage.
import { type Calendar, startOfDay } from "../../base/calendar.js";
import { HOUR } from "../../base/units.js";
import type { HourSummary } from "../../workloads/hour-summary.js";
import type { Share } from "../../workloads/shares.js";
import { isScheduler } from "../../workloads/tools/index.js";
import { HOURS_BEFORE, TableBuilder, type UsageKey, type UsageTable, hourIndexOf, idOfKey } from "./table.js";

export type Counted = Pick<HourSummary, "identity" | "unaudited" | "hourMs" | "shares">;

export function usageKeyOf(
  { identity, unaudited }: Pick<Counted, "identity" | "unaudited">,
  share: Pick<Share, "principal" | "reservation" | "edition" | "labels">,
): UsageKey {
  const { project, region, tool, transfer, fingerprint, name, writes, owner } = identity;
  const { principal, reservation, edition, labels } = share;
  const model = isScheduler(tool) ? owner?.name : undefined;
  return {
    project,
    region,
    principal,
    reservation,
    edition,
    labels,
    tool,
    model,
    transfer,
    unaudited,
    fingerprint,
    name,
    writes,
  };
}

/** Returns the hours in which it ran on a reservation. Its slot time is taken to be even from its first start to its last end. */
function addHours(builder: TableBuilder, share: Share, dayStartMs: number): number {
  const { reservation, totals, endMs } = share;
  let hours = 0;
  if (reservation && totals.slotMs > totals.freeSlotMs) {
    const startMs = Math.min(endMs - 1, Math.max(share.startMs, dayStartMs - HOURS_BEFORE * HOUR));
    for (let hour = hourIndexOf(startMs, dayStartMs); hour <= hourIndexOf(endMs - 1, dayStartMs); hour++) {
      const hourMs = dayStartMs + (hour - HOURS_BEFORE) * HOUR;
      const overlapMs = Math.min(endMs, hourMs + HOUR) - Math.max(startMs, hourMs);
      builder.addSlotMs(reservation, hour, Math.ceil((totals.slotMs * overlapMs) / (endMs - startMs)));
      hours |= 1 << hour;
    }
  }
  return hours;
}

interface KnownKey {
  readonly key: UsageKey;
  readonly id: string;
}

function haveSameFields(a: UsageKey, b: UsageKey): boolean {
  for (const field in a) if (a[field as keyof UsageKey] !== b[field as keyof UsageKey]) return false;
  return true;
}

/** A statement nearly always has the key that it last had, and comparing is quicker than making a long id. */
const lastByStatement = new Map<string | undefined, KnownKey>();
const MAX_REMEMBERED = 20_000;

/** Gives the first key that had the same id, so that the tables share their keys, which are most of their memory. */
function createFindKey(): (key: UsageKey) => KnownKey {
  const byId = new Map<string, KnownKey>();
  return (key) => {
    const last = lastByStatement.get(key.fingerprint);
    if (last && haveSameFields(key, last.key)) return last;
    const id = idOfKey(key);
    let known = byId.get(id);
    if (!known) byId.set(id, (known = { key, id }));
    if (lastByStatement.size >= MAX_REMEMBERED) lastByStatement.clear();
    lastByStatement.set(key.fingerprint, known);
    return known;
  };
}

/** One table for each day, and for each `fromMs` that `fromMsOf` gives. */
export function tabulateUsage(
  summaries: readonly Counted[],
  calendar: Calendar,
  fromMsOf: (hourMs: number) => number | undefined,
): UsageTable[] {
  const tables = new Map<string, { day: number; fromMs?: number; dayStartMs: number; builder: TableBuilder }>();
  const findKey = createFindKey();
  for (const summary of summaries) {
    const fromMs = fromMsOf(summary.hourMs);
    for (const share of summary.shares) {
      const { day } = share;
      const place = `${day} ${fromMs}`;
      let table = tables.get(place);
      if (!table)
        tables.set(
          place,
          (table = { day, fromMs, dayStartMs: startOfDay(day, calendar), builder: new TableBuilder() }),
        );
      const { key, id } = findKey(usageKeyOf(summary, share));
      const hours = addHours(table.builder, share, table.dayStartMs);
      table.builder.addRow({ key, totals: share.totals, slots: share.slots, hours }, id);
    }
  }
  return Array.from(tables.values(), (table) => table.builder.build(table));
}
