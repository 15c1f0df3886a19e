// Shrinks the parts of the state that a cycle is not working on, so that a large organization fits in memory.
//
// Rules look across projects: up the graph of tables, and at all the workloads of a reservation. So a part keeps what
// they may read, read-only and with its bulk compressed. The rest is read from the store again.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { groupBy } from "../base/collections.js";
import type { TableUse } from "../tables/uses.js";
import type { RunHistory } from "../workloads/history/history.js";
import type { Identity } from "../workloads/identity.js";
import { scopeKey } from "../workloads/scope.js";
import { UNKNOWN_SCOPE } from "../workloads/stubs.js";
import type { Statement } from "../workloads/workload.js";
import type { State } from "./contents.js";
import { decodeStatement, encodeStatement } from "./format/statement-codec.js";
import type { StoredRecord, StoredStatement } from "./format/stored.js";
import { COMPRESSION } from "./json-lines.js";

/** More would compress better, and make reading one of them slower. */
const ITEMS_IN_BLOCK = 8;

const COMPRESSED_KINDS = new Set<StoredRecord[0]>(["statement", "table", "stubs", "activity", "template"]);

/** The records that `compressParts` changes or drops. Reading these again undoes it. */
export const isCompressedKind = ([kind]: StoredRecord): boolean => COMPRESSED_KINDS.has(kind);

const BLOCK = Symbol("block");
const LINE = Symbol("line");

/** Where an item is: on one line of a compressed block. */
interface Place {
  readonly [BLOCK]: Buffer;
  readonly [LINE]: number;
}

function* compress<T>(items: readonly T[], encode: (item: T) => unknown): Iterable<[T, Place]> {
  for (let at = 0; at < items.length; at += ITEMS_IN_BLOCK) {
    const some = items.slice(at, at + ITEMS_IN_BLOCK);
    // The result of zlib is a view of a larger buffer.
    const block = Buffer.from(deflateRawSync(some.map((item) => JSON.stringify(encode(item))).join("\n"), COMPRESSION));
    for (const [line, item] of some.entries()) yield [item, { [BLOCK]: block, [LINE]: line }];
  }
}

/** It remembers the last item and block, since a caller asks for several fields of one item, and then often for the next. */
function createReader<T>(decode: (json: string) => T): (place: Place) => T {
  let last: { block: Buffer; lines: string[]; line?: number; item?: T } | undefined;
  return ({ [BLOCK]: block, [LINE]: line }) => {
    if (last?.block !== block) last = { block, lines: inflateRawSync(block).toString().split("\n") };
    if (last.line !== line || !last.item) [last.line, last.item] = [line, decode(last.lines[line] ?? "")];
    return last.item;
  };
}

/** Returns a function that makes a read-only copy of an item, in which these fields are read from its place when asked for. */
function withLazyFields<T extends object>(fields: readonly (keyof T & string)[], read: (place: Place) => T) {
  const getters = {};
  for (const field of fields) {
    Object.defineProperty(getters, field, {
      get(this: Place) {
        return read(this)[field];
      },
    });
  }
  return (item: T, place: Place): T => {
    const kept = Object.entries(item).filter(([field]) => !(field in getters));
    return Object.freeze(Object.assign(Object.create(getters) as T, Object.fromEntries(kept), place));
  };
}

const readStatement = createReader((json) => decodeStatement(JSON.parse(json) as StoredStatement));
const compressIdentity = withLazyFields<Identity>(["text"], (place) => readStatement(place).identity);
const compressHistory = withLazyFields<RunHistory>(
  ["hours", "detailed", "packed", "days"],
  (place) => readStatement(place).history,
);
const compressUse = withLazyFields<TableUse>(
  ["readFor", "writeHours", "editHours", "readHours", "queryHours"],
  createReader((json) => JSON.parse(json) as TableUse),
);

/** The statements of each part that could be compressed. That of no known project serves every other. */
export function listExpandedParts({ engine }: State): Map<string, [Statement, ...Statement[]]> {
  const expanded = [...engine.statements.values()].filter(({ history }) => !(BLOCK in history));
  const parts = groupBy(expanded, ({ identity }) => scopeKey(identity));
  parts.delete(UNKNOWN_SCOPE);
  return parts;
}

/** The store must have these parts as they are now. */
export function compressParts({ engine, compressed }: State, parts: ReturnType<typeof listExpandedParts>): void {
  for (const [scope, statements] of parts) {
    const { project, region } = statements[0].identity;
    compressed.set(scope, { project, region });
    engine.stubs.delete(scope);
    for (const [statement, place] of compress(statements, encodeStatement)) {
      const [identity, history] = [
        compressIdentity(statement.identity, place),
        compressHistory(statement.history, place),
      ];
      engine.statements.set(identity.fingerprint, Object.freeze({ ...statement, identity, history }));
    }
  }
  const uses = [...engine.tableUses].filter(([, use]) => !(BLOCK in use) && parts.has(scopeKey(use)));
  for (const [[key, use], place] of compress(uses, ([, one]) => one))
    engine.tableUses.set(key, compressUse(use, place));
  for (const [key, activity] of engine.activities) if (parts.has(scopeKey(activity))) engine.activities.delete(key);
  // What a template has learned is needed for the query that reads its project.
  for (const [key, template] of engine.templates)
    if (parts.has(scopeKey(template)) && !template.learned) engine.templates.delete(key);
}
