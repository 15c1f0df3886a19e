// Commits the state during a cycle, and brings into memory the parts that its next step needs.
import { sumOf } from "../../base/statistics.js";
import type { Covers } from "../../engine/batch.js";
import { compressParts, listExpandedParts } from "../../state/compress.js";
import {
  type Commit,
  MAX_EXPANDED_STATEMENTS,
  type StoredState,
  expandParts,
  loadUsage,
  writeState,
} from "../../state/state.js";
import type { Store } from "../../state/stores/store.js";
import type { UsageSettings } from "../../usage/history/record.js";
import { type SelectDays, selectDays } from "../../usage/history/select-days.js";

/** The engine goes over every project once for each step, so more steps would take time that grows as their square. */
const MAX_STEPS = 10;

export interface Storage {
  /** How many statements to work on at a time, unless one project has more. */
  readonly maxExpanded: number;
  readonly commit: () => Promise<Commit>;
  /** Loads these parts of the history of usage. */
  readonly load: (parts: readonly string[]) => Promise<void>;
  /** It first makes room, as `turnTo` does. */
  readonly selectDays: SelectDays;
  /** Expands these projects. If too much else is expanded, it first commits, compresses that, and unloads all usage. */
  readonly turnTo: (isNeeded: Covers) => Promise<void>;
}

export function openStorage(
  store: Store,
  stored: StoredState,
  settings: UsageSettings,
  nowMs: number,
  given?: number,
): Storage {
  const { state } = stored;
  const { usage } = state.engine;
  const maxExpanded = given ?? Math.max(MAX_EXPANDED_STATEMENTS, state.engine.statements.size / MAX_STEPS);
  let last = stored.commit;
  const commit = async () => (last = await writeState(store, state, last, nowMs));

  async function release(isNeeded: Covers): Promise<void> {
    const unneeded = [...listExpandedParts(state)].filter(([, [one]]) => !isNeeded(one.identity));
    if (sumOf(unneeded, ([, statements]) => statements.length) <= maxExpanded / 2) return;
    await commit();
    compressParts(state, new Map(unneeded));
    for (const name of usage.parts.keys()) usage.parts.set(name, undefined);
  }

  return {
    maxExpanded,
    commit,
    load: (parts) => loadUsage(store, usage, last, parts),
    async selectDays(ranges) {
      await release(() => false);
      return selectDays(usage, ranges, settings, (some, names) => loadUsage(store, some, last, names));
    },
    async turnTo(isNeeded) {
      await release(isNeeded);
      await expandParts(store, state, last, isNeeded);
    },
  };
}
