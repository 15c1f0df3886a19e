// Keeps the little that is needed of a one-off query, in case it runs again.
import { groupBy } from "../base/collections.js";
import { HOUR } from "../base/units.js";
import { type Located, scopeKey } from "./scope.js";

export type Stub = [fingerprint: string, forgetHour: number, lastHour: number, ...packedRuns: number[]];

/**
 * By the key of a scope, and then by the start of a fingerprint: the stubs as JSON, one after another. A busy project
 * has over 100,000, and as text they take a third of the memory.
 */
export type Stubs = Map<string, Map<string, string>>;

/** A fingerprint includes its project, so a stub whose project is not known can match only its own statement. */
export const UNKNOWN_SCOPE = scopeKey({});

const prefixOf = (fingerprint: string) => fingerprint.slice(0, 3);

function findText(own: ReadonlyMap<string, string> | undefined, fingerprint: string): string | undefined {
  const text = own?.get(prefixOf(fingerprint));
  const at = text?.indexOf(`["${fingerprint}",`) ?? -1;
  return at < 0 ? undefined : text?.slice(at, text.indexOf("]", at) + 1);
}

export function findStub(stubs: Stubs, where: Located, fingerprint: string): Stub | undefined {
  const text = findText(stubs.get(scopeKey(where)), fingerprint) ?? findText(stubs.get(UNKNOWN_SCOPE), fingerprint);
  return text === undefined ? undefined : (JSON.parse(text) as Stub);
}

function replaceText(own: Map<string, string>, fingerprint: string, text: string): void {
  const [prefix, old] = [prefixOf(fingerprint), findText(own, fingerprint)];
  const others = old ? own.get(prefix)?.split(old) : [own.get(prefix)];
  // Unlike `+`, `join` gives one string, and not a tree of its parts.
  if (old ?? text) own.set(prefix, [...(others ?? []), text].join(""));
}

export function addStub(stubs: Stubs, scope: string, stub: Stub): void {
  const own = stubs.get(scope) ?? new Map<string, string>();
  stubs.set(scope, own);
  replaceText(own, stub[0], JSON.stringify(stub));
}

/** Adds many at once, of which none is there yet. */
export function restoreStubs(stubs: Stubs, scope: string, stored: readonly Stub[]): void {
  const own = stubs.get(scope) ?? new Map<string, string>();
  stubs.set(scope, own);
  for (const [prefix, some] of groupBy(stored, ([fingerprint]) => prefixOf(fingerprint)))
    own.set(prefix, [own.get(prefix), ...some.map((stub) => JSON.stringify(stub))].join(""));
}

export function removeStub(stubs: Stubs, where: Located, fingerprint: string): void {
  for (const own of [stubs.get(scopeKey(where)), stubs.get(UNKNOWN_SCOPE)]) if (own) replaceText(own, fingerprint, "");
}

export function* listStubs(own: ReadonlyMap<string, string> = new Map()): Iterable<Stub> {
  for (const text of own.values()) yield* JSON.parse(`[${text.replaceAll("][", "],[")}]`) as Stub[];
}

export function forgetStubs(stubs: Stubs, atMs: number): void {
  for (const [scope, own] of stubs) {
    for (const [prefix, text] of own) {
      let kept = text;
      for (const [stub, hour] of text.matchAll(/\[[^,]*,(\d+)[^\]]*\]/g))
        if (Number(hour) * HOUR < atMs) kept = kept.split(stub).join("");
      if (kept) own.set(prefix, kept);
      else own.delete(prefix);
    }
    if (own.size === 0) stubs.delete(scope);
  }
}
