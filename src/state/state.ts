// Reads and commits the state: a part for each project and region, the parts of the history of usage, and a main object.
//
// A part is written once, under a new name, and never changed. The main object names the parts, so its one conditional
// write commits them all. A crash before that write leaves the old state, and some parts that nothing refers to.
import pLimit from "p-limit";
import { hash } from "node:crypto";
import type { Calendar } from "../base/calendar.js";
import { SECOND } from "../base/units.js";
import type { Covers } from "../engine/batch.js";
import type { EngineState } from "../engine/state.js";
import type { DayRange } from "../usage/days.js";
import { type UsageHistory, type UsagePart, partsOfDays } from "../usage/history/history.js";
import { compressParts, isCompressedKind, listExpandedParts } from "./compress.js";
import { type State, newState } from "./contents.js";
import { decodeRecord, encodeMain, encodeParts } from "./format/codec.js";
import type { StoredCommit, StoredRecord } from "./format/stored.js";
import { decodeUsagePart, encodeUsagePart } from "./format/usage-codec.js";
import { damaged, readRecords, writeRecords } from "./objects.js";
import { ConflictError, type Store, type Stored, writeOnce } from "./stores/store.js";

export const STATE_NAME = "state.ndjson.gz";
export const PARTS_FOLDER = "parts";
const CONCURRENT_REQUESTS = 16;
/** Parts that are not being worked on stay expanded up to this many statements, which take about 20 kB each. */
export const MAX_EXPANDED_STATEMENTS = 5000;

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

const USAGE = "usage ";

/** Returns the name of a part that is missing, if any. */
async function readParts(
  store: Store,
  names: readonly string[],
  take: (record: StoredRecord) => void,
  beforeEach?: () => void,
) {
  const read = async (name: string) => ({ name, part: await store.read(name) });
  for (let at = 0; at < names.length; at += CONCURRENT_REQUESTS) {
    for (const { name, part } of await Promise.all(names.slice(at, at + CONCURRENT_REQUESTS).map(read))) {
      if (!part) return name;
      beforeEach?.();
      await readRecords(part.body, `${store.location}/${name}`, take);
    }
  }
  return undefined;
}

function readUsageParts(store: Store, { parts }: UsageHistory, commit: Commit | undefined, wanted: readonly string[]) {
  const names = wanted.flatMap((name) =>
    parts.has(name) && !parts.get(name) ? (commit?.parts[USAGE + name] ?? []) : [],
  );
  return readParts(store, names, (record) => {
    if (record[0] === "usage-part") parts.set(record[1], decodeUsagePart(record[2]));
  });
}

const missing = (store: Store, name: string) =>
  damaged(`${store.location}/${STATE_NAME}`, `its part ${name} is missing`);

/** A dry run has no lease, so a cycle may have replaced the part meanwhile. */
async function whyMissing(store: Store, name: string, commit: Commit | undefined) {
  const isReplaced = (await store.read(STATE_NAME))?.version !== commit?.version;
  return isReplaced ? new ConflictError(store.location, STATE_NAME) : missing(store, name);
}

/** Loads those of the named parts that are stored and not yet loaded. It needs the lease, or a cycle may remove them. */
export async function loadUsage(
  store: Store,
  usage: UsageHistory,
  commit: Commit | undefined,
  names: readonly string[],
): Promise<void> {
  const absent = await readUsageParts(store, usage, commit, names);
  if (absent) throw await whyMissing(store, absent, commit);
}

/** Undoes the compression of the parts that are needed. Like `loadUsage`, it needs the lease. */
export async function expandParts(store: Store, state: State, commit: Commit | undefined, isNeeded: Covers) {
  const scopes = [...state.compressed].flatMap(([scope, where]) => (isNeeded(where) ? scope : []));
  const names = scopes.flatMap((scope) => commit?.parts[scope] ?? []);
  const absent = await readParts(store, names, (record) => isCompressedKind(record) && decodeRecord(state, record));
  if (absent) throw await whyMissing(store, absent, commit);
  for (const scope of scopes) state.compressed.delete(scope);
}

/** For a reader of the history of usage. */
export interface UsageRequest {
  /** An older format has hours that are not yet in any day. */
  readonly calendar: Calendar;
  /** The days whose parts to load. */
  days?(state: EngineState): DayRange;
  readonly maxExpanded?: number;
}

/** The name of a missing part, or else the state. */
async function readCommit(
  store: Store,
  { body, version }: Stored,
  request?: UsageRequest,
): Promise<StoredState | string> {
  const state = newState();
  const { usage } = state.engine;
  let commit: Commit = { version, sequence: 0, parts: {} };
  const take = (record: StoredRecord) => {
    if (record[0] === "commit") commit = { version, ...record[1] };
    else decodeRecord(state, record);
  };
  await readRecords(body, `${store.location}/${STATE_NAME}`, take, request?.calendar);
  const names: string[] = [];
  for (const [key, name] of Object.entries(commit.parts)) {
    if (key.startsWith(USAGE)) usage.parts.set(key.slice(USAGE.length), undefined);
    else names.push(name);
  }
  const wanted = () => (request?.days ? partsOfDays(usage, request.days(state.engine)) : []);
  let compressedCount = 0;
  function keepSmall(): void {
    const { size } = state.engine.statements;
    if (size - compressedCount <= (request?.maxExpanded ?? MAX_EXPANDED_STATEMENTS)) return;
    compressParts(state, listExpandedParts(state));
    compressedCount = size;
  }
  const absent =
    (await readParts(store, names, take, keepSmall)) ?? (await readUsageParts(store, usage, commit, wanted()));
  return absent ?? { state, commit };
}

/** It needs no lease. If a cycle commits meanwhile and removes a part, the read starts again from that commit. */
export async function readState(store: Store, request?: UsageRequest): Promise<StoredState> {
  let main = await store.read(STATE_NAME);
  while (main) {
    const result = await readCommit(store, main, request);
    if (typeof result !== "string") return result;
    const { version } = main;
    main = await store.read(STATE_NAME);
    if (main?.version === version) throw missing(store, result);
  }
  return { state: newState(), commit: undefined };
}

function* encodeUsageRecords(name: string, part: UsagePart): Iterable<StoredRecord> {
  yield ["usage-part", name, encodeUsagePart(part)];
}

/** Writes the parts that have changed since `last`, and then commits. The engine's state must not change meanwhile. */
export async function writeState(store: Store, state: State, last: Commit | undefined, nowMs: number): Promise<Commit> {
  // With the time in it, a state that was started again soon counts past the parts that the one before it left.
  const sequence = Math.max((last?.sequence ?? 0) + 1, Math.floor(nowMs / SECOND));
  const usageParts = Array.from(
    state.engine.usage.parts,
    ([name, part]) => [USAGE + name, part && encodeUsageRecords(name, part)] as const,
  );
  const projectParts = encodeParts(state.engine).map(
    ([scope, records]) => [scope, state.compressed.has(scope) ? undefined : records] as const,
  );
  const named = await pLimit(CONCURRENT_REQUESTS).map([...projectParts, ...usageParts], async ([scope, records]) => {
    const old = last?.parts[scope];
    // A part that is compressed, or was never loaded, stays as it is.
    if (!records) return [scope, old ?? ""] as const;
    const body = writeRecords(records);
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
