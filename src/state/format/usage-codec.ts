// Converts the history of usage to its stored form and back.
import { groupBy } from "../../base/collections.js";
import { listColumns, nameColumns } from "../../base/columns.js";
import type { HeldHour } from "../../reservations/held.js";
import type { UsageHistory, UsagePart } from "../../usage/history/history.js";
import { USAGE_COLUMNS, type UsageKey, idOfKey } from "../../usage/history/table.js";
import { UNKNOWN_LABELS } from "../../workloads/label-set.js";
import type { StoredHeldHour, StoredUsage, StoredUsageKey, StoredUsagePart, StoredUsageTable } from "./stored-usage.js";
import type { Unchanged } from "./stored.js";

const storeKey = (key: UsageKey): Unchanged<UsageKey, StoredUsageKey> => key;
const storeHeld = (hour: HeldHour): Unchanged<HeldHour, StoredHeldHour> => hour;

const toDifferences = (values: readonly number[]) => values.map((value, i) => value - (values[i - 1] ?? 0));

function fromDifferences(differences: readonly number[]): number[] {
  let value = 0;
  return differences.map((difference) => (value += difference));
}

export function encodeUsagePart({ tables, held, jobIds }: UsagePart): StoredUsagePart {
  const places = new Map<string, number>();
  const keys: StoredUsageKey[] = [];
  function placeOf(key: UsageKey): number {
    const id = idOfKey(key);
    const place = places.get(id) ?? keys.length;
    places.set(id, place);
    keys[place] = storeKey(key);
    return place;
  }
  const stored = tables.map(({ day, fromMs, keys, columns, slotMsByHour }): StoredUsageTable => {
    // In the order of their keys, the rows of one day are like those of the last, and compress well.
    const rows = keys.map((key, row) => ({ place: placeOf(key), row })).sort((a, b) => a.place - b.place);
    const sorted = columns.map((cells) => cells && rows.map(({ row }) => cells[row] ?? 0));
    return {
      day,
      fromMs,
      keys: toDifferences(rows.map(({ place }) => place)),
      columns: nameColumns(sorted, USAGE_COLUMNS),
      slotMsByHour,
    };
  });
  return { keys, tables: stored, held: held.map(storeHeld), jobIds: toDifferences([...jobIds]) };
}

const REPEATED = ["project", "principal", "reservation", "labels"] as const;

/** Parsing gives each key its own copy of the same few texts. */
function shareTexts(keys: readonly StoredUsageKey[]): void {
  const texts = new Map<string, string>();
  for (const key of keys as readonly Partial<Record<(typeof REPEATED)[number], string | null>>[]) {
    for (const field of REPEATED) {
      const text = key[field];
      if (!text) continue;
      if (texts.has(text)) key[field] = texts.get(text);
      else texts.set(text, text);
    }
  }
}

export function decodeUsagePart({ keys, tables, held, jobIds }: StoredUsagePart): UsagePart {
  shareTexts(keys);
  return {
    tables: tables.map((table) => ({
      ...table,
      keys: fromDifferences(table.keys).map((place) => keys[place] ?? { labels: UNKNOWN_LABELS }),
      columns: listColumns(table.columns, USAGE_COLUMNS),
    })),
    held,
    jobIds: Float64Array.from(fromDifferences(jobIds)),
  };
}

export const encodeUsage = (usage: UsageHistory): StoredUsage => ({
  scopes: [...usage.scopes],
  timelines: [...usage.timelines],
  jobIdCounts: [...usage.jobIdCounts],
  withoutIds: [...usage.withoutIds].flatMap(([project, periods]) =>
    periods.map((period): StoredUsage["withoutIds"][number] => [project, period]),
  ),
  continuous: [...usage.continuous],
  editions: [...usage.editions],
  firstDay: usage.firstDay,
  untilMs: usage.untilMs,
});

export const decodeUsage = (stored: StoredUsage): Omit<UsageHistory, "isStored" | "parts"> => ({
  ...stored,
  scopes: new Map(stored.scopes),
  timelines: new Map(stored.timelines),
  jobIdCounts: new Map(stored.jobIdCounts),
  withoutIds: new Map(
    Array.from(
      groupBy(stored.withoutIds, ([project]) => project),
      ([project, own]) => [project, own.map(([, period]) => period)],
    ),
  ),
  continuous: new Map(stored.continuous),
  editions: new Map(stored.editions),
});
