// Computes medians, sums, means and maxima.

/** Allocating a typed array takes longer than sorting a short one, so one of each length is kept. */
const buffers: Float64Array[] = [];
const MAX_BUFFERED = 256;
/** Up to this length, sorting by insertion is quicker than the call to the built-in sort. */
const MAX_INSERTED = 64;

/** The values in ascending order, with NaN last. The result holds only until the next call. */
export function sortInBuffer(values: readonly number[]): Float64Array {
  const { length } = values;
  const buffer = length > MAX_BUFFERED ? new Float64Array(length) : (buffers[length] ??= new Float64Array(length));
  let isSorted = length <= MAX_INSERTED;
  for (let i = 0; i < length; i++) {
    const value = values[i] ?? NaN;
    isSorted &&= !Number.isNaN(value);
    let at = i;
    if (isSorted) for (; at > 0 && (buffer[at - 1] ?? NaN) > value; at--) buffer[at] = buffer[at - 1] ?? NaN;
    buffer[at] = value;
  }
  return isSorted ? buffer : buffer.sort();
}

/** NaN for no values. */
export function median(values: readonly number[]): number {
  const sorted = sortInBuffer(values);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}

export function sum(values: readonly number[]): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i] ?? NaN;
  return total;
}

export const mean = (values: readonly number[]): number => sum(values) / values.length;

/** The median of the values that are defined, or undefined when there are none. */
export function medianOf<T>(items: readonly T[], figureOf: (item: T) => number | undefined): number | undefined {
  const figures = items.map(figureOf).filter((figure) => figure !== undefined);
  return figures.length > 0 ? median(figures) : undefined;
}

export const sumOf = <T>(items: readonly T[], figureOf: (item: T) => number | undefined): number =>
  items.reduce((sum, item) => sum + (figureOf(item) ?? 0), 0);

/** The first of the items that score highest. */
export function largest<T>(items: readonly T[], figureOf: (item: T) => number | undefined): T | undefined {
  let best: { item: T; figure: number } | undefined;
  for (const item of items) {
    const figure = figureOf(item) ?? 0;
    if (!best || figure > best.figure) best = { item, figure };
  }
  return best?.item;
}
