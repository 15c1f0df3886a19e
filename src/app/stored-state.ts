// Loads the stored state for the commands that only read it, and looks findings up in it.
import { InputError } from "../base/errors.js";
import type { Finding } from "../findings/finding.js";
import { type Snapshot, type Store, loadState } from "../state/index.js";
import type { ReadRequest } from "../state/state.js";

/** A mistyped location must not look like a state with nothing wrong in it. */
export async function loadExistingState(store: Store, request?: ReadRequest): Promise<Snapshot> {
  const snapshot = await loadState(store, request);
  if (snapshot.exists) return snapshot;
  throw new InputError(
    `There is no state in ${store.location}. \`slotwatch run\` writes it, and --state or SLOTWATCH_STATE says where it is.`,
  );
}

/** The finding with this id, or the open findings of the incident with it. A closed incident gives its closed ones. */
export function findById({ engine }: Snapshot, id: string, location: string): Finding[] {
  const named = engine.ledger
    .entries()
    .flatMap(({ finding }) => (finding.id === id || finding.incidentId === id ? finding : []));
  if (named.length === 0) {
    throw new InputError(`No finding or incident in ${location} has the id ${id}. \`slotwatch status\` lists them.`);
  }
  const open = named.filter(({ status }) => status === "open");
  return open.length > 0 ? open : named;
}
