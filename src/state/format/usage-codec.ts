// Converts the history of usage to its stored form and back.
import { groupBy } from "../../base/collections.js";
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

const WIDTH = USAGE_COLUMNS.length;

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
  const stored = tables.map(({ day, fromMs, keys, cells, slotMsByHour }): StoredUsageTable => {
    // In the order of their keys, the rows of one day are like those of the last, and compress well.
    const rows = keys.map((key, i) => ({ place: placeOf(key), at: i * WIDTH })).sort((a, b) => a.place - b.place);
    const columns = USAGE_COLUMNS.map((name, column) => [name, rows.map(({ at }) => cells[at + column] ?? 0)] as const);
    return {
      day,
      fromMs,
      keys: toDifferences(rows.map(({ place }) => place)),
      columns: Object.fromEntries(columns.filter(([, values]) => values.some(Boolean))),
      slotMsByHour,
    };
  });
  return { keys, tables: stored, held: held.map(storeHeld), jobIds: toDifferences([...jobIds]) };
}

export const decodeUsagePart = ({ keys, tables, held, jobIds }: StoredUsagePart): UsagePart => ({
  tables: tables.map(({ columns, ...table }) => {
    const lists = USAGE_COLUMNS.map((name) => columns[name]);
    return {
      ...table,
      keys: fromDifferences(table.keys).map((place) => keys[place] ?? { labels: UNKNOWN_LABELS }),
      cells: Array.from(
        { length: table.keys.length * WIDTH },
        (_, at) => lists[at % WIDTH]?.[Math.floor(at / WIDTH)] ?? 0,
      ),
    };
  }),
  held,
  jobIds: Float64Array.from(fromDifferences(jobIds)),
});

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
