// Groups items by key, and computes values lazily.

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

/** Adds an item to the list that a map holds for a key. */
export function append<T, K>(groups: Map<K, [T, ...T[]]>, key: K, item: T): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** Like `lists.flat()`, which takes ten times as long on Node 20. */
export function flatten<T>(lists: readonly (readonly T[])[]): T[] {
  const items: T[] = [];
  for (const list of lists) for (let i = 0; i < list.length; i++) items.push(list[i] as T);
  return items;
}

/** A function that computes its result on the first call, and returns the same on later ones. */
export function lazy<T>(compute: () => T): () => T {
  let result: { value: T } | undefined;
  return () => (result ??= { value: compute() }).value;
}

/** What `pick` gives for each item, unless that is undefined. `flatMap` can do the same, and takes ten times as long. */
export function mapDefined<T, U>(items: readonly T[], pick: (item: T, index: number) => U | undefined): U[] {
  const picked: U[] = [];
  for (let index = 0; index < items.length; index++) {
    const value = pick(items[index] as T, index);
    if (value !== undefined) picked.push(value);
  }
  return picked;
}

/**
 * Keeps the last result for each key, for as long as the key lives, and gives it again while the inputs are the very same.
 * `inputs` must hold all else that `compute` reads.
 */
export function createLastResults<T>(): (key: object | undefined, inputs: readonly unknown[], compute: () => T) => T {
  const results = new WeakMap<object, { readonly inputs: readonly unknown[]; readonly value: T }>();
  return (key, inputs, compute) => {
    const last = key && results.get(key);
    if (last?.inputs.length === inputs.length && inputs.every((input, i) => input === last.inputs[i]))
      return last.value;
    const value = compute();
    if (key) results.set(key, { inputs, value });
    return value;
  };
}
