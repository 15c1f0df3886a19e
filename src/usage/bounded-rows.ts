// Prices the history of usage for the scheduled function, in which a month of a large organization's rows would not fit.
import { flatten } from "../base/collections.js";
import { type LabelSettings, labelsIn, listExactLabels, listSelectors, toLabelSet } from "../workloads/label-set.js";
import { type CostRow, type CostSettings, addCostRow, priceEachDay, readCostRows } from "./cost-rows.js";
import type { DayRange } from "./days.js";
import type { UsageHistory } from "./history/history.js";
import { FEW_PROJECTS } from "./history/limit-rows.js";
import type { UsageKey } from "./history/table.js";

const MAX_ROWS_IN_DAY = 3000;

/** The cheaper rows of a day keep only their reservation and what a budget or a digest selects by. */
function combineCheapest(rows: readonly CostRow[], settings: LabelSettings, maxRows: number): CostRow[] {
  const [selectors, labels] = [listSelectors(settings), listExactLabels(settings)];
  const [byProject, byPrincipal, byWorkload] = (["project", "principal", "workload"] as const).map((field) =>
    selectors.some((selector) => selector[field] !== undefined),
  );
  const coarsen = ({ project, region, principal, reservation, edition, ...key }: UsageKey): UsageKey => ({
    ...{ region, reservation, edition, labels: toLabelSet(labelsIn(key.labels), (label) => labels.includes(label)) },
    ...(byProject && { project }),
    ...(byPrincipal && { principal }),
    ...(byWorkload && { fingerprint: key.fingerprint, name: key.name }),
  });
  const ranked = rows.toSorted((a, b) => b.cost.usd - a.cost.usd);
  const combined = new Map<string, CostRow>();
  for (const row of ranked.slice(maxRows)) addCostRow(combined, { ...row, key: coarsen(row.key) });
  return [...ranked.slice(0, maxRows), ...combined.values()];
}

/** The rows of `readCostRows`, or for many projects fewer rows with the same sums. */
export function readBoundedRows(
  usage: UsageHistory,
  range: DayRange,
  settings: CostSettings & LabelSettings,
  maxRows = MAX_ROWS_IN_DAY,
): CostRow[] {
  if (usage.scopes.size <= FEW_PROJECTS) return readCostRows(usage, range, settings);
  return flatten(Array.from(priceEachDay(usage, range, settings), (rows) => combineCheapest(rows, settings, maxRows)));
}
