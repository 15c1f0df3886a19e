// Reads and writes gzipped JSON lines, without ever holding their whole text in memory.
import { createGunzip, gzipSync } from "node:zlib";
import { sumOf } from "../base/statistics.js";
import { MIB } from "../base/units.js";

const CHUNK_BYTES = MIB;

/** Twice as fast as the default, for 8% more bytes. */
export const COMPRESSION = { level: 4 };

/** A new one for each of thousands of small parts would set off a full garbage collection every few dozen. */
const chunk = Buffer.alloc(CHUNK_BYTES);
const encoder = new TextEncoder();

/**
 * A gzip file may have many members, so each megabyte of text is compressed by itself. `listValues` can ask for the
 * size so far.
 */
export function writeJsonLines(listValues: (countBytes: () => number) => Iterable<unknown>): Buffer {
  const members: Buffer[] = [];
  let length = 0;
  function flush(): void {
    members.push(gzipSync(chunk.subarray(0, length), COMPRESSION));
    length = 0;
  }
  for (const value of listValues(() => sumOf(members, (member) => member.length))) {
    for (let rest = `${JSON.stringify(value)}\n`; rest;) {
      const { read, written } = encoder.encodeInto(rest, chunk.subarray(length));
      length += written;
      rest = rest.slice(read);
      if (rest) flush();
    }
  }
  flush();
  return Buffer.concat(members);
}

/** Node's readline is not used, since it also ends a line at U+2028, which JSON leaves unescaped. */
export async function* readJsonLines(body: Buffer): AsyncIterable<unknown> {
  let rest = "";
  const text = createGunzip({ chunkSize: 2 ** 16 })
    .end(body)
    .setEncoding("utf8") as AsyncIterable<string>;
  for await (const chunk of text) {
    // Splitting `rest + chunk` would copy a long line once for each of its chunks.
    const [first = "", ...starts] = chunk.split("\n");
    rest += first;
    for (const start of starts) {
      yield JSON.parse(rest);
      rest = start;
    }
  }
}
