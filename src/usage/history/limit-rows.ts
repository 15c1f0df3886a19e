// Bounds the size of a stored table, by combining its cheapest rows. Its totals stay exact.
import { groupBy } from "../../base/collections.js";
import { sumOf } from "../../base/statistics.js";
import { DAY, HOUR, TIB } from "../../base/units.js";
import { countRuns } from "../../workloads/history/totals.js";
import {
  type LabelSettings,
  NOT_KEPT,
  labelsIn,
  listExactLabels,
  listSelectors,
  toLabelSet,
} from "../../workloads/label-set.js";
import { matches } from "../../workloads/matcher.js";
import { AUTOSCALE_STEP, HOLD_MS } from "../bill.js";
import { US_USD_PER_SLOT_HOUR, US_USD_PER_TIB } from "../prices.js";
import { TableBuilder, type UsageKey, type UsageRow, type UsageTable, rowsOf } from "./table.js";

/** Past this many rows, models and labels are combined too. */
const MAX_ROWS = 4000;
/** A label with more values than this in one table is more likely an id than a team. */
const MANY_VALUES = 50;

/** Roughly the dollars of each of these rows. A small job on a reservation costs its share of the slots that are held for it. */
function createWeigh(rows: readonly UsageRow[]): (row: UsageRow) => number {
  const runsOf = ({ key, totals }: UsageRow) => (key.reservation ? countRuns(totals) : 0);
  const heldMs = AUTOSCALE_STEP * Math.min(HOLD_MS, DAY / sumOf(rows, runsOf));
  return (row) =>
    (Math.max(row.totals.slotMs, heldMs * runsOf(row)) / HOUR) * US_USD_PER_SLOT_HOUR +
    (row.totals.onDemandBytes / TIB) * US_USD_PER_TIB;
}

/** The one with most values first. */
function listVariedLabels({ keys }: UsageTable): string[] {
  const pairs = [...new Set(keys.map(({ labels }) => labels))].flatMap((set) => Object.entries(labelsIn(set)));
  return Array.from(
    groupBy(pairs, ([key]) => key),
    ([key, own]) => ({ key, count: new Set(own.map(([, value]) => value)).size }),
  )
    .filter(({ count }) => count > MANY_VALUES)
    .sort((a, b) => b.count - a.count)
    .map(({ key }) => key);
}

/**
 * While the table is too long, its cheaper rows lose in turn their statement, the labels with many values, their model
 * and their other labels. They never lose a principal, or anything that a budget or a digest selects by.
 */
export function limitRows(
  table: UsageTable,
  maxStatements: number,
  settings: LabelSettings,
  { keepsModels = true } = {},
): UsageTable {
  if (table.keys.length <= maxStatements) return table;
  const exactLabels = listExactLabels(settings);
  const selected = listSelectors(settings).flatMap(({ workload }) => (workload === undefined ? [] : { workload }));
  const isSelected = ({ fingerprint: id, name }: UsageKey) =>
    selected.some((one) => matches(one, { id, name, labels: {} }));
  const withoutLabels = (drops: (label: string) => boolean) => (key: UsageKey) => ({
    ...key,
    labels: toLabelSet(labelsIn(key.labels), (label) => exactLabels.includes(label) || !drops(label)),
  });
  const combine = (longer: UsageTable, limit: number, coarsen: (key: UsageKey) => UsageKey) => {
    if (longer.keys.length <= limit) return longer;
    const rows = rowsOf(longer);
    const weigh = createWeigh(rows);
    const costliest = rows.sort((a, b) => weigh(b) - weigh(a)).slice(0, limit / 2);
    const kept = new Set(costliest.map(({ key }) => key));
    return new TableBuilder()
      .addTable(longer, (key) => (kept.has(key) || isSelected(key) ? key : coarsen(key)))
      .build(longer);
  };
  const shorter = combine(table, maxStatements, (key) => ({
    ...key,
    fingerprint: undefined,
    name: undefined,
    writes: undefined,
    model: keepsModels ? key.model : key.model && NOT_KEPT,
  }));
  if (shorter.keys.length <= MAX_ROWS) return shorter;
  return [
    ...listVariedLabels(shorter).map((varied) => withoutLabels((label) => label === varied)),
    (key: UsageKey) => ({ ...key, model: key.model && NOT_KEPT }),
    withoutLabels(() => true),
  ].reduce((longer, coarsen) => combine(longer, MAX_ROWS, coarsen), shorter);
}

/** In one day of all projects together, though each has the second number while there are few. */
const [MAX_STATEMENTS_IN_DAY, MIN_STATEMENTS_IN_DAY] = [3000, 400];
export const FEW_PROJECTS = 25;
/** However many projects there are, a statement that costs this much in a day has room. The bill bounds their number. */
const NOTABLE_USD = 1;

/** One project's day, with its share of the rows. A month of all projects must fit in memory. */
export function limitDay(table: UsageTable, projects: number, settings: LabelSettings): UsageTable {
  if (projects <= FEW_PROJECTS)
    return limitRows(table, Math.max(MIN_STATEMENTS_IN_DAY, MAX_STATEMENTS_IN_DAY / projects), settings);
  const rows = rowsOf(table);
  const notable = rows.map(createWeigh(rows)).filter((usd) => usd >= NOTABLE_USD).length;
  const share = (MIN_STATEMENTS_IN_DAY * FEW_PROJECTS) / projects;
  return limitRows(table, Math.min(MAX_STATEMENTS_IN_DAY, Math.max(share, 2 * notable)), settings, {
    keepsModels: false,
  });
}
