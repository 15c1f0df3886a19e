// Reads and commits the state: a part for each project and region, the parts of the history of usage, and a main object.
//
// A part is written once, under a new name, and never changed. The main object names the parts, so its one conditional
// write commits them all. A crash before that write leaves the old state, and some parts that nothing refers to.
import pLimit from "p-limit";
import { hash } from "node:crypto";
import { calendarIn } from "../base/calendar.js";
import { MIB, SECOND } from "../base/units.js";
import type { Covers } from "../engine/batch.js";
import type { EngineState } from "../engine/state.js";
import type { DayRange } from "../usage/days.js";
import type { UsageHistory, UsagePart } from "../usage/history/history.js";
import type { UsageSettings } from "../usage/history/record.js";
import { selectDays } from "../usage/history/select-days.js";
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
/** A larger part takes several objects, so that its bytes are never all in memory beside the state. */
const OBJECT_BYTES = 2 * MIB;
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
const nameOfPart = (sequence: number, scope: string, ending: string) =>
  `${PARTS_FOLDER}/${sequence}-${scope.replace(/[^\w-]/g, "_").slice(0, 80)}${ending}`;

/** NaN for any other file, since the folder may be shared. A folder's write that was cut off leaves a `.new`. */
const sequenceOfPart = (name: string) =>
  Number(/^(\d+)-[\w-]*-[\da-f]{16}\.ndjson\.gz(?:\.new)?$/.exec(name.slice(PARTS_FOLDER.length + 1))?.[1]);

const USAGE = "usage ";

/** Without the lease, a cycle may have replaced the part meanwhile. */
async function whyMissing(store: Store, name: string, commit: Commit | undefined) {
  const isReplaced = (await store.read(STATE_NAME))?.version !== commit?.version;
  return isReplaced
    ? new ConflictError(store.location, STATE_NAME)
    : damaged(`${store.location}/${STATE_NAME}`, `its part ${name} is missing`);
}

async function readParts(
  store: Store,
  commit: Commit | undefined,
  keys: readonly string[],
  take: (record: StoredRecord) => void,
  beforeEach?: () => void,
): Promise<void> {
  const parts = keys.map((key) => commit?.parts[key] ?? []);
  for (let at = 0; at < parts.length; at += CONCURRENT_REQUESTS) {
    const some = parts.slice(at, at + CONCURRENT_REQUESTS);
    // Only the first object of each part is fetched ahead, since the memory of many would not go back to the system.
    const firsts = await Promise.all(some.map(async ([first]) => first && store.read(first)));
    for (const [i, names] of some.entries()) {
      beforeEach?.();
      for (const name of names) {
        const stored = name === names[0] ? firsts[i] : await store.read(name);
        if (!stored) throw await whyMissing(store, name, commit);
        await readRecords(stored.body, `${store.location}/${name}`, take);
      }
    }
  }
}

/** Loads those of the named parts that are stored and not yet loaded. It needs the lease, or a cycle may remove them. */
export function loadUsage(store: Store, { parts }: UsageHistory, commit: Commit | undefined, names: readonly string[]) {
  const keys = names.flatMap((name) => (parts.has(name) && !parts.get(name) ? USAGE + name : []));
  return readParts(store, commit, keys, (record) => {
    if (record[0] === "usage-part") parts.set(record[1], decodeUsagePart(record[2]));
  });
}

/** Undoes the compression of the parts that are needed. Like `loadUsage`, it needs the lease. */
export async function expandParts(store: Store, state: State, commit: Commit | undefined, isNeeded: Covers) {
  const scopes = [...state.compressed].flatMap(([scope, where]) => (isNeeded(where) ? scope : []));
  await readParts(store, commit, scopes, (record) => isCompressedKind(record) && decodeRecord(state, record));
  for (const scope of scopes) state.compressed.delete(scope);
}

export interface ReadRequest {
  /** An older format has hours that are not yet in any day, so even a plain read needs the time zone. */
  readonly settings: UsageSettings;
  /** The days of usage to load, for pricing. Such a state must not be written. */
  days?(state: EngineState): DayRange;
  readonly maxExpanded?: number;
}

async function readCommit(store: Store, { body, version }: Stored, request?: ReadRequest): Promise<StoredState> {
  const state = newState();
  const { engine } = state;
  let commit: Commit = { version, sequence: 0, parts: {} };
  const take = (record: StoredRecord) => {
    if (record[0] === "commit") commit = { version, ...record[1] };
    else decodeRecord(state, record);
  };
  await readRecords(body, `${store.location}/${STATE_NAME}`, take, request && calendarIn(request.settings.timeZone));
  const scopes: string[] = [];
  for (const key of Object.keys(commit.parts)) {
    if (key.startsWith(USAGE)) engine.usage.parts.set(key.slice(USAGE.length), undefined);
    else scopes.push(key);
  }
  let compressedCount = 0;
  await readParts(store, commit, scopes, take, () => {
    const { size } = engine.statements;
    if (size - compressedCount <= (request?.maxExpanded ?? MAX_EXPANDED_STATEMENTS)) return;
    compressParts(state, listExpandedParts(state));
    compressedCount = size;
  });
  if (!request?.days) return { state, commit };
  const usage = await selectDays(engine.usage, [request.days(engine)], request.settings, (some, names) =>
    loadUsage(store, some, commit, names),
  );
  return { state: { ...state, engine: { ...engine, usage } }, commit };
}

/** It needs no lease. If a cycle commits meanwhile and removes a part, the read starts again from that commit. */
export async function readState(store: Store, request?: ReadRequest): Promise<StoredState> {
  for (let main = await store.read(STATE_NAME); main; main = await store.read(STATE_NAME)) {
    try {
      return await readCommit(store, main, request);
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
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
  async function writePart([scope, records]: readonly [string, Iterable<StoredRecord> | undefined]) {
    const old = last?.parts[scope] ?? [];
    // A part that is compressed, or was never loaded, stays as it is.
    if (!records) return [scope, old] as const;
    const names: string[] = [];
    for (const body of writeRecords(records, OBJECT_BYTES)) {
      const ending = endingOf(body);
      const unchanged = old.find((name) => name.endsWith(ending));
      const name = unchanged ?? nameOfPart(sequence, scope, ending);
      if (!unchanged) await writeOnce(store, name, body);
      names.push(name);
    }
    return [scope, names] as const;
  }
  // Usage is one long record. It goes last, when the garbage of the batch before it has been collected.
  const limit = pLimit(CONCURRENT_REQUESTS);
  const named = [...(await limit.map(projectParts, writePart)), ...(await limit.map(usageParts, writePart))];
  const commit = { sequence, parts: Object.fromEntries(named) };
  const body = Buffer.concat([...writeRecords(encodeMain(state, commit), Infinity)]);
  const version = await store.write(STATE_NAME, body, last?.version);
  return { version, ...commit };
}

/**
 * Removes the parts that `commit` does not refer to. A later commit refers only to this one's parts, and to new ones
 * with a higher sequence number. So this is safe even in a process that has lost its lease.
 */
export async function removeUnusedParts(store: Store, { sequence, parts }: Commit): Promise<void> {
  const used = new Set(Object.values(parts).flat());
  const unused = (await store.list(PARTS_FOLDER)).filter(
    ({ name }) => !used.has(name) && sequenceOfPart(name) <= sequence,
  );
  await pLimit(CONCURRENT_REQUESTS).map(unused, ({ name, version }) => store.remove(name, version));
}
