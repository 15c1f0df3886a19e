// Reads and writes the state of a cycle as one object in the store.
import { ServiceError, messageOf } from "../base/errors.js";
import { type State, newState } from "./contents.js";
import { decodeRecord, encodeState } from "./format/codec.js";
import { migrationFrom } from "./format/migrations.js";
import { FORMAT_VERSION, type Migration, type StoredRecord } from "./format/stored.js";
import { readJsonLines, writeJsonLines } from "./json-lines.js";
import type { Store } from "./stores/store.js";

export const STATE_NAME = "state.ndjson.gz";

const FORMAT = "slotwatch-state";

function versionOf(header: unknown, path: string): number {
  const { format, version } = header as { format?: unknown; version?: unknown };
  if (format !== FORMAT || typeof version !== "number") throw new Error("it has no header");
  if (version > FORMAT_VERSION) {
    throw new ServiceError(
      `${path} has format ${version}, from a newer slotwatch; this one reads format ${FORMAT_VERSION}. ` +
        "It was left as it is. Upgrade slotwatch, or restore a copy from before the upgrade.",
    );
  }
  return version;
}

async function decode(body: Buffer, path: string): Promise<State> {
  const state = newState();
  let migrate: Migration | undefined;
  let last: StoredRecord | undefined;
  try {
    for await (const line of readJsonLines(body)) {
      if (migrate) for (last of migrate(line) as Iterable<StoredRecord>) decodeRecord(state, last);
      else migrate = migrationFrom(versionOf(line, path));
    }
    if (last?.[0] !== "end") throw new Error("it is cut short");
    return state;
  } catch (error) {
    if (error instanceof ServiceError) throw error;
    throw new ServiceError(
      `${path} is damaged (${error instanceof SyntaxError ? "a line is not JSON" : messageOf(error)}). ` +
        "It was left as it is. Restore an earlier version of it, or move it away to start again with a backfill.",
    );
  }
}

/** An empty state, with no version, when none is stored. */
export async function readState(store: Store): Promise<{ state: State; version: string | undefined }> {
  const stored = await store.read(STATE_NAME);
  const state = stored ? await decode(stored.body, `${store.location}/${STATE_NAME}`) : newState();
  return { state, version: stored?.version };
}

function* linesOf(state: State): Iterable<unknown> {
  yield { format: FORMAT, version: FORMAT_VERSION };
  yield* encodeState(state);
}

/** Serialises the state before it returns, so the state may change while the write is in progress. */
export const writeState = (store: Store, state: State, ifVersion: string | undefined): Promise<string> =>
  store.write(STATE_NAME, writeJsonLines(linesOf(state)), ifVersion);
