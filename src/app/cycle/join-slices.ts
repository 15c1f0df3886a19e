// Joins the slices of several feeds into one batch, since the engine goes over its whole state for each batch.
import { flatten, groupBy } from "../../base/collections.js";
import { sumOf } from "../../base/statistics.js";
import type { Batch } from "../../engine/batch.js";
import type { Slice } from "../../sources/source.js";
import type { FeedState } from "../../state/contents.js";
import { scopesOfBatch } from "../../usage/history/record.js";
import type { Catalog } from "../../workloads/catalog.js";
import { scopeKey } from "../../workloads/scope.js";

export interface ReadySlice extends Slice {
  readonly feed: FeedState;
  /** The first of its feed in this cycle. */
  readonly isFirst: boolean;
}

/** Slices can be joined when they differ only in their projects and jobs. Files and continuous queries stay apart. */
function keyOf(slice: ReadySlice): unknown {
  const { batch, feed, isFirst } = slice;
  if (!batch.scope || batch.continuous || batch.held) return slice;
  const { untilMs, replaces, open } = batch;
  return JSON.stringify([untilMs, replaces, !open, feed.cursor?.watermarkMs, feed.caughtUp, isFirst]);
}

type Slices = [ReadySlice, ...ReadySlice[]];

/** Into runs whose projects have about `maxStatements` together. */
function split(slices: Slices, { statements }: Catalog, maxStatements: number): Slices[] {
  if (slices.length === 1) return [slices];
  const byScope = groupBy(statements.values(), ({ identity }) => scopeKey(identity));
  let [run, size] = [0, 0];
  const runs = groupBy(slices, ({ batch }) => {
    const own = sumOf(scopesOfBatch(batch), (scope) => byScope.get(scopeKey(scope))?.length);
    if (size > 0 && size + own > maxStatements) [run, size] = [run + 1, 0];
    size += own;
    return run;
  });
  return [...runs.values()];
}

export function joinSlices(
  slices: readonly ReadySlice[],
  catalog: Catalog,
  maxStatements: number,
): { batch: Batch; members: Slices }[] {
  const joinable = [...groupBy(slices, keyOf).values()].flatMap((same) => split(same, catalog, maxStatements));
  return joinable.map((members) => {
    const [first, batches] = [members[0].batch, members.map(({ batch }) => batch)];
    if (members.length === 1) return { batch: first, members };
    const batch = {
      ...first,
      scope: batches.flatMap(scopesOfBatch),
      summaries: flatten(batches.map(({ summaries }) => summaries)).sort((a, b) => a.hourMs - b.hourMs),
      open: first.open && flatten(batches.map(({ open = [] }) => open)),
    };
    return { batch, members };
  });
}
