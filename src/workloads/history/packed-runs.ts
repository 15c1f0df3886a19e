// Packs older runs into five integers each, and reads them back.
import { HOUR, MINUTE, floorTo } from "../../base/units.js";
import { type Figure, type Run, startHourOf } from "./run.js";

/**
 * Older runs, packed five integers to a run, since a large project keeps millions. Figures keep three significant digits.
 *
 * 0. The minute of the end, doubled, plus one for a failure.
 * 1. How many hours earlier it started, plus `HOURS_LIMIT` times one more than the code of its duration. That code is
 *    zero when the duration is not known.
 * 2. Slot time, plus `CODE_LIMIT` times one more than the code of the rows written.
 * 3. Bytes processed.
 * 4. On-demand bytes.
 */
export type PackedRuns = Int32Array;

export const PACKED_WIDTH = 5;
export const NO_PACKED_RUNS: PackedRuns = new Int32Array(0);

const MISSING = -1;
/** No job runs for this many hours. */
const HOURS_LIMIT = 1000;
/** No figure has a code this high. */
const CODE_LIMIT = 2 ** 15;
const POWERS = Array.from({ length: 20 }, (_, exponent) => 10 ** exponent);

/** Codes count through the numbers with three significant digits, so close figures have close codes. */
export function packFigure(figure: number | undefined): number {
  if (figure === undefined) return MISSING;
  const exponent = Math.max(0, Math.floor(Math.log10(figure)) - 2);
  return 900 * exponent + Math.round(figure / (POWERS[exponent] ?? Infinity));
}

export function unpackFigure(code = MISSING): number | undefined {
  if (code < 1000) return code === MISSING ? undefined : code;
  const exponent = Math.floor((code - 100) / 900);
  return (code - 900 * exponent) * (POWERS[exponent] ?? Infinity);
}

export const packedCount = (packed: PackedRuns): number => packed.length / PACKED_WIDTH;

export const packedEndMs = (packed: PackedRuns, index: number): number =>
  ((packed[index * PACKED_WIDTH] ?? 0) >> 1) * MINUTE;

export const packedFailed = (packed: PackedRuns, index: number): boolean =>
  ((packed[index * PACKED_WIDTH] ?? 0) & 1) === 1;

export const packedStartHourMs = (packed: PackedRuns, index: number): number =>
  floorTo(packedEndMs(packed, index), HOUR) - ((packed[index * PACKED_WIDTH + 1] ?? 0) % HOURS_LIMIT) * HOUR;

export function packedFigure(packed: PackedRuns, index: number, figure: Figure): number | undefined {
  const at = index * PACKED_WIDTH;
  if (figure === "durationMs") return unpackFigure(Math.trunc((packed[at + 1] ?? 0) / HOURS_LIMIT) + MISSING);
  if (figure === "slotMs") return unpackFigure((((packed[at + 2] ?? 0) - MISSING) % CODE_LIMIT) + MISSING);
  return unpackFigure(packed[at + (figure === "bytesProcessed" ? 3 : 4)] ?? 0);
}

export const packedRows = (packed: PackedRuns, index: number): number | undefined =>
  unpackFigure(Math.trunc(((packed[index * PACKED_WIDTH + 2] ?? 0) - MISSING) / CODE_LIMIT) + MISSING);

/** Inserts runs, keeping the order of time. */
export function packRuns(packed: PackedRuns, runs: readonly Run[]): PackedRuns {
  const next = new Int32Array(packed.length + runs.length * PACKED_WIDTH);
  next.set(packed);
  let length = packed.length;
  for (const run of runs) {
    const time = 2 * Math.floor(run.endMs / MINUTE) + Number(run.failed ?? false);
    const hours = Math.max(0, Math.min(HOURS_LIMIT - 1, (floorTo(run.endMs, HOUR) - startHourOf(run)) / HOUR));
    const span = hours + HOURS_LIMIT * (packFigure(run.durationMs) - MISSING);
    const work = packFigure(run.slotMs) + CODE_LIMIT * (packFigure(run.rowsWritten) - MISSING);
    const row = [time, span, work, packFigure(run.bytesProcessed), packFigure(run.onDemandBytes)];
    // Runs of one minute are ordered by their figures, so that the order of arrival leaves no trace.
    const precedes = (at: number) => row.reduce((order, cell, i) => order || cell - (next[at + i] ?? 0), 0) < 0;
    let at = length;
    while (at > 0 && precedes(at - PACKED_WIDTH)) at -= PACKED_WIDTH;
    next.copyWithin(at + PACKED_WIDTH, at, length).set(row, at);
    length += PACKED_WIDTH;
  }
  return next;
}
