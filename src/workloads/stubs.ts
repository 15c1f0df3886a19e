// Keeps the little that is needed of a one-off query, in case it runs again.
import { HOUR } from "../base/units.js";
import { type Located, scopeKey } from "./scope.js";

/** The hour in which to forget it, its last hour, and then its packed runs. */
export type Stub = readonly number[];

/** By the key of a scope, and then by fingerprint. */
export type Stubs = Map<string, Map<string, Stub>>;

/** A fingerprint includes its project, so a stub whose project is not known can match only its own statement. */
export const UNKNOWN_SCOPE = scopeKey({});

export const findStub = (stubs: Stubs, where: Located, fingerprint: string): Stub | undefined =>
  stubs.get(scopeKey(where))?.get(fingerprint) ?? stubs.get(UNKNOWN_SCOPE)?.get(fingerprint);

export function addStub(stubs: Stubs, scope: string, fingerprint: string, stub: Stub): void {
  const own = stubs.get(scope) ?? new Map<string, Stub>();
  stubs.set(scope, own.set(fingerprint, stub));
}

export function removeStub(stubs: Stubs, where: Located, fingerprint: string): void {
  for (const scope of [scopeKey(where), UNKNOWN_SCOPE]) stubs.get(scope)?.delete(fingerprint);
}

export function forgetStubs(stubs: Stubs, atMs: number): void {
  for (const [scope, own] of stubs) {
    for (const [fingerprint, [forgetHour = 0]] of own) if (forgetHour * HOUR < atMs) own.delete(fingerprint);
    if (own.size === 0) stubs.delete(scope);
  }
}
