import fc from "fast-check";
import { expect, it } from "vitest";
import { HOUR } from "../../src/base/units.js";
import { UNKNOWN_SCOPE, addStub, findStub, forgetStubs, listStubs, removeStub } from "../../src/workloads/stubs.js";

const WHERE = { project: "shop", region: "us" };
/** Most share their start, and one is the start of another. */
const FINGERPRINTS = ["abc1", "abc12", "abc2", "abc3", "def1"];

it("finds what a map of them would, whatever is added, removed or forgotten", () => {
  const runs = fc.array(fc.integer({ min: -1, max: 99 }), { maxLength: 5 });
  const step = fc.tuple(
    fc.constantFrom("add", "add", "remove", "forget"),
    fc.constantFrom(...FINGERPRINTS),
    fc.nat(20),
    runs,
  );
  const property = fc.property(fc.array(step, { minLength: 10 }), (steps) => {
    const [stubs, expected] = [new Map(), new Map()];
    for (const [kind, fingerprint, hour, packed] of steps) {
      if (kind === "add") {
        addStub(stubs, "shop/us", [fingerprint, hour, 7, ...packed]);
        expected.set(fingerprint, [fingerprint, hour, 7, ...packed]);
      } else if (kind === "remove") {
        removeStub(stubs, WHERE, fingerprint);
        expected.delete(fingerprint);
      } else {
        forgetStubs(stubs, hour * HOUR);
        for (const [key, [, forgetHour]] of expected) if (forgetHour < hour) expected.delete(key);
      }
      for (const one of FINGERPRINTS) expect(findStub(stubs, WHERE, one)).toEqual(expected.get(one));
    }
    expect([...listStubs(stubs.get("shop/us"))].sort()).toEqual([...expected.values()].sort());
  });
  fc.assert(property, { seed: 1 });
});

it("finds one whose project is not known, and not that of another project", () => {
  const stubs = new Map();
  addStub(stubs, UNKNOWN_SCOPE, ["abc1", 9, 1]);
  addStub(stubs, "ads/us", ["abc2", 9, 1]);
  expect([findStub(stubs, WHERE, "abc1"), findStub(stubs, WHERE, "abc2")]).toEqual([["abc1", 9, 1], undefined]);
});
