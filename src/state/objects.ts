// Turns the records of the state into stored objects, and back. An object has a header with the format, then a record on each line.
import { calendarIn } from "../base/calendar.js";
import { ServiceError, messageOf } from "../base/errors.js";
import { FORMAT_VERSION, type Migration, type StoredRecord } from "./format/stored.js";
import { readJsonLines, writeJsonLines } from "./json-lines.js";
import { migrationFrom } from "./migrations/index.js";

const FORMAT = "slotwatch-state";

/** As many objects as it takes to keep each near `maxBytes`. Each is made only when it is asked for. */
export function* writeRecords(records: Iterable<StoredRecord>, maxBytes: number): Iterable<Buffer> {
  const rest = records[Symbol.iterator]();
  let next = rest.next();
  do {
    yield writeJsonLines(function* (countBytes) {
      yield { format: FORMAT, version: FORMAT_VERSION };
      for (; !next.done && countBytes() < maxBytes; next = rest.next()) yield next.value;
      yield ["end"] satisfies StoredRecord;
    });
  } while (!next.done);
}

export const damaged = (path: string, why: string): ServiceError =>
  new ServiceError(
    `${path} is damaged (${why}). ` +
      "It was left as it is. Restore an earlier version of the state, or move it away to start again with a backfill.",
  );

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

/** Gives `take` each record in the current format, whichever format the object has. */
export async function readRecords(
  body: Buffer,
  path: string,
  take: (record: StoredRecord) => void,
  calendar = calendarIn("UTC"),
): Promise<void> {
  let migrate: Migration | undefined;
  let last: StoredRecord | undefined;
  try {
    for await (const line of readJsonLines(body)) {
      if (migrate) for (last of migrate(line) as Iterable<StoredRecord>) take(last);
      else migrate = migrationFrom(versionOf(line, path), calendar);
    }
  } catch (error) {
    if (error instanceof ServiceError) throw error;
    throw damaged(path, error instanceof SyntaxError ? "a line is not JSON" : messageOf(error));
  }
  if (last?.[0] !== "end") throw damaged(path, "it is cut short");
}
