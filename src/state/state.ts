// Reads and commits the state: a part for each project and region, and a main object for what spans them.
//
// A part is written once, under a new name, and never changed. The main object names the parts, so its one conditional
// write commits them all. A crash before that write leaves the old state, and some parts that nothing refers to.
import pLimit from "p-limit";
import { hash } from "node:crypto";
import { SECOND } from "../base/units.js";
import { type State, newState } from "./contents.js";
import { decodeRecord, encodeMain, encodeParts } from "./format/codec.js";
import type { StoredCommit, StoredRecord } from "./format/stored.js";
import { damaged, readRecords, writeRecords } from "./objects.js";
import { type Store, type Stored, writeOnce } from "./stores/store.js";

export const STATE_NAME = "state.ndjson.gz";
export const PARTS_FOLDER = "parts";
const CONCURRENT_REQUESTS = 8;

/** What a read or a write found in the store. The next write needs it. */
export interface Commit extends StoredCommit {
  /** Of the main object. */
  readonly version: string;
}

export interface StoredState {
  readonly state: State;
  /** Undefined when nothing is stored. */
  readonly commit: Commit | undefined;
}

const endingOf = (body: Buffer) => `-${hash("sha256", body, "hex").slice(0, 16)}.ndjson.gz`;

/** Such as `parts/1775001600-my-project_us-9f86d081884c7d65.ndjson.gz`. */
const nameOfPart = (sequence: number, scope: string, body: Buffer) =>
  `${PARTS_FOLDER}/${sequence}-${scope.replace(/[^\w-]/g, "_").slice(0, 80)}${endingOf(body)}`;

/** NaN for any other file, since the folder may be shared. A folder's write that was cut off leaves a `.new`. */
const sequenceOfPart = (name: string) =>
  Number(/^(\d+)-[\w-]*-[\da-f]{16}\.ndjson\.gz(?:\.new)?$/.exec(name.slice(PARTS_FOLDER.length + 1))?.[1]);

/** The name of a missing part, or else the whole state. */
async function readCommit(store: Store, { body, version }: Stored): Promise<StoredState | string> {
  const state = newState();
  let commit: Commit = { version, sequence: 0, parts: {} };
  const take = (record: StoredRecord) => {
    if (record[0] === "commit") commit = { version, ...record[1] };
    else decodeRecord(state, record);
  };
  await readRecords(body, `${store.location}/${STATE_NAME}`, take);
  const read = async (name: string) => ({ name, part: await store.read(name) });
  for (const { name, part } of await pLimit(CONCURRENT_REQUESTS).map(Object.values(commit.parts), read)) {
    if (!part) return name;
    await readRecords(part.body, `${store.location}/${name}`, take);
  }
  return { state, commit };
}

/** It needs no lease. If a cycle commits meanwhile and removes a part, the read starts again from that commit. */
export async function readState(store: Store): Promise<StoredState> {
  let main = await store.read(STATE_NAME);
  while (main) {
    const result = await readCommit(store, main);
    if (typeof result !== "string") return result;
    const { version } = main;
    main = await store.read(STATE_NAME);
    if (main?.version === version) throw damaged(`${store.location}/${STATE_NAME}`, `its part ${result} is missing`);
  }
  return { state: newState(), commit: undefined };
}

/** Writes the parts that have changed since `last`, and then commits. The engine's state must not change meanwhile. */
export async function writeState(store: Store, state: State, last: Commit | undefined, nowMs: number): Promise<Commit> {
  // With the time in it, a state that was started again soon counts past the parts that the one before it left.
  const sequence = Math.max((last?.sequence ?? 0) + 1, Math.floor(nowMs / SECOND));
  const named = await pLimit(CONCURRENT_REQUESTS).map(encodeParts(state.engine), async ([scope, records]) => {
    const [body, old] = [writeRecords(records), last?.parts[scope]];
    if (old?.endsWith(endingOf(body))) return [scope, old] as const;
    const name = nameOfPart(sequence, scope, body);
    await writeOnce(store, name, body);
    return [scope, name] as const;
  });
  const commit = { sequence, parts: Object.fromEntries(named) };
  const version = await store.write(STATE_NAME, writeRecords(encodeMain(state, commit)), last?.version);
  return { version, ...commit };
}

/**
 * Removes the parts that `commit` does not refer to. A later commit refers only to this one's parts, and to new ones
 * with a higher sequence number. So this is safe even in a process that has lost its lease.
 */
export async function removeUnusedParts(store: Store, { sequence, parts }: Commit): Promise<void> {
  const used = new Set(Object.values(parts));
  const unused = (await store.list(PARTS_FOLDER)).filter(
    ({ name }) => !used.has(name) && sequenceOfPart(name) <= sequence,
  );
  await pLimit(CONCURRENT_REQUESTS).map(unused, ({ name, version }) => store.remove(name, version));
}
