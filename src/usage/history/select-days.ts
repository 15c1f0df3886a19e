// Copies some days out of the stored history of usage, holding the parts of only a few projects at a time.
import pLimit from "p-limit";
import { groupBy } from "../../base/collections.js";
import type { DayRange } from "../days.js";
import { type UsageHistory, listParts, partsOfDays, readPart } from "./history.js";
import { type UsageSettings, addToDays } from "./record.js";

const PROJECTS_AT_A_TIME = 4;

/** Gives a history that is only for pricing these days. */
export type SelectDays = (ranges: readonly DayRange[]) => Promise<UsageHistory>;

/**
 * The latest hours are added to their days, as they will be in the store, since they have a row for every one-off query.
 * `load` fills in the named parts of the history that it is given. `usage` does not change.
 */
export async function selectDays(
  usage: UsageHistory,
  ranges: readonly DayRange[],
  settings: UsageSettings,
  load: (some: UsageHistory, names: readonly string[]) => Promise<void>,
): Promise<UsageHistory> {
  const all = listParts(usage);
  const needed = new Set(ranges.flatMap((range) => partsOfDays(usage, range)));
  // The next day's jobs may have run in the last hours of a range.
  const isSelected = ({ day }: { day: number }) => ranges.some(({ fromDay, toDay }) => day >= fromDay && day <= toDay);
  const byScope = groupBy(
    all.filter(({ name }) => needed.has(name)),
    ({ scope }) => scope,
  );
  const copies = await pLimit(PROJECTS_AT_A_TIME).map(byScope, async ([scope, parts]) => {
    const own = { ...usage, parts: new Map(parts.map(({ name }) => [name, usage.parts.get(name)])) };
    await load(own, [...own.parts.keys()]);
    const hours = parts.flatMap(({ name, kind }) => {
      const part = readPart(own, name);
      const tables = part.tables.filter(isSelected);
      own.parts.set(name, { ...part, tables: kind === "hours" ? [] : tables });
      return kind === "hours" ? tables : [];
    });
    addToDays(own, scope, hours, settings);
    return [...own.parts];
  });
  return { ...usage, parts: new Map([...all.map(({ name }) => [name, undefined] as const), ...copies.flat()]) };
}
