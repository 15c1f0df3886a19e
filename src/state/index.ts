// Opens the state store, and loads a read-only snapshot of the state.
import { randomUUID } from "node:crypto";
import { InputError } from "../base/errors.js";
import type { Config } from "../config/schema.js";
import type { EngineState } from "../engine/state.js";
import { type Undelivered, undeliveredOf } from "../notify/outbox.js";
import { type FailingSource, failingSources } from "../notify/source-health.js";
import { systemClock } from "./clock.js";
import type { State } from "./contents.js";
import { readProgress } from "./progress.js";
import { type StoredSilences, readSilences } from "./silences.js";
import { PARTS_FOLDER, type ReadRequest, readState } from "./state.js";
import { folderStore } from "./stores/folder.js";
import { type Store, jsonBody, withRetries } from "./stores/store.js";

export type { Store } from "./stores/store.js";

/** A folder, or gs://BUCKET/PREFIX. Nothing is created before the first write. */
export async function openStore(location: string, { emulators }: Pick<Config, "emulators">): Promise<Store> {
  if (location.startsWith("gs://")) {
    const { bucketStore } = await import("./stores/bucket.js");
    return withRetries(await bucketStore(location, emulators.storage), systemClock);
  }
  if (location === "" || /^\w{2,}:\//.test(location)) {
    throw new InputError(`The state location "${location}" is neither a folder nor gs://BUCKET/PREFIX.`);
  }
  return folderStore(location);
}

export interface Snapshot {
  /** False before the first cycle. */
  readonly exists: boolean;
  readonly engine: EngineState;
  readonly feeds: State["feeds"];
  readonly savingsLog: State["savingsLog"];
  readonly undelivered: readonly Undelivered[];
  readonly failingSources: readonly FailingSource[];
  readonly storedSilences: StoredSilences;
}

/** The state as the last cycle left it, for read-only use. It needs no lease. */
export async function loadState(store: Store, request?: ReadRequest): Promise<Snapshot> {
  const { state, commit } = await readState(store, request);
  const undelivered: Undelivered[] = [];
  for (const [destination, messages] of state.outbox.queues) {
    const { progress } = await readProgress(store, destination);
    undeliveredOf(destination, messages, progress).forEach((message) => undelivered.push(message));
  }
  return {
    exists: commit !== undefined,
    engine: state.engine,
    feeds: state.feeds,
    savingsLog: state.savingsLog,
    undelivered,
    failingSources: failingSources(state.feeds),
    storedSilences: await readSilences(store),
  };
}

/** Writes, reads and deletes a scratch object, and lists a folder, as a cycle does. */
export async function probeStore(store: Store): Promise<void> {
  const name = `probe-${randomUUID()}.json`;
  const version = await store.write(name, jsonBody({}), undefined);
  await store.read(name);
  await store.remove(name, version);
  await store.list(PARTS_FOLDER);
}
