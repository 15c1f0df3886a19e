// Shrinks the parts of the state that a cycle is not working on, so that a large organization fits in memory.
//
// Rules look across projects: up the graph of tables, and at all the workloads of a reservation. So a part keeps what
// they may read, with its statements' SQL and runs compressed and read-only. The rest is read from the store again.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { groupBy } from "../base/collections.js";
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
const STATEMENTS_IN_BLOCK = 8;

/** The records that `compressParts` changes or drops. Reading these again undoes it. */
export const isCompressedKind = ([kind]: StoredRecord): boolean =>
  kind === "statement" || kind === "stubs" || kind === "activity" || kind === "template";

/** A reader asks for several fields of one statement, and then often for the next. */
let last: { block: Buffer; lines: string[]; place?: number; statement?: Statement } | undefined;

function readFrom(block: Buffer, place: number): Statement {
  if (last?.block !== block) last = { block, lines: inflateRawSync(block).toString().split("\n") };
  if (last.place !== place || !last.statement)
    [last.place, last.statement] = [place, decodeStatement(JSON.parse(last.lines[place] ?? "") as StoredStatement)];
  return last.statement;
}

/** The fields without a getter are small, and are read for every workload in every batch. */
class CompressedHistory implements RunHistory {
  readonly closedUntilMs: number;
  readonly outcomes: RunHistory["outcomes"];

  constructor(
    { closedUntilMs, outcomes }: RunHistory,
    private readonly block: Buffer,
    private readonly place: number,
  ) {
    [this.closedUntilMs, this.outcomes] = [closedUntilMs, outcomes];
  }

  get hours() {
    return readFrom(this.block, this.place).history.hours;
  }
  get detailed() {
    return readFrom(this.block, this.place).history.detailed;
  }
  get packed() {
    return readFrom(this.block, this.place).history.packed;
  }
  get days() {
    return readFrom(this.block, this.place).history.days;
  }
}

class CompressedText {
  constructor(
    private readonly block: Buffer,
    private readonly place: number,
  ) {}

  get text() {
    return readFrom(this.block, this.place).identity.text;
  }
}

function compressIdentity({ text, ...rest }: Identity, block: Buffer, place: number): Identity {
  return text === undefined ? rest : Object.assign(new CompressedText(block, place), rest);
}

function compressBlock(statements: readonly Statement[]): Statement[] {
  const lines = statements.map((statement) => JSON.stringify(encodeStatement(statement)));
  // The result of zlib is a view of a larger buffer.
  const block = Buffer.from(deflateRawSync(lines.join("\n"), COMPRESSION));
  return statements.map((statement, place) =>
    Object.freeze({
      ...statement,
      identity: compressIdentity(statement.identity, block, place),
      history: Object.freeze(new CompressedHistory(statement.history, block, place)),
    }),
  );
}

/** The statements of each part that could be compressed. That of no known project serves every other. */
export function listExpandedParts({ engine, compressed }: State): Map<string, [Statement, ...Statement[]]> {
  const expanded = [...engine.statements.values()].filter(({ history }) => !(history instanceof CompressedHistory));
  const parts = groupBy(expanded, ({ identity }) => scopeKey(identity));
  for (const scope of [UNKNOWN_SCOPE, ...compressed.keys()]) parts.delete(scope);
  return parts;
}

/** The store must have these parts as they are now. */
export function compressParts({ engine, compressed }: State, parts: ReturnType<typeof listExpandedParts>): void {
  for (const [scope, statements] of parts) {
    const { project, region } = statements[0].identity;
    compressed.set(scope, { project, region });
    engine.stubs.delete(scope);
    for (let at = 0; at < statements.length; at += STATEMENTS_IN_BLOCK)
      for (const one of compressBlock(statements.slice(at, at + STATEMENTS_IN_BLOCK)))
        engine.statements.set(one.identity.fingerprint, one);
  }
  for (const [key, activity] of engine.activities) if (parts.has(scopeKey(activity))) engine.activities.delete(key);
  // What a template has learned is needed for the query that reads its project.
  for (const [key, template] of engine.templates)
    if (parts.has(scopeKey(template)) && !template.learned) engine.templates.delete(key);
}
