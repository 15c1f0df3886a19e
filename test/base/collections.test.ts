import { expect, it } from "vitest";
import { createLastResults, mapDefined } from "../../src/base/collections.js";

it("leaves out only what is undefined", () => {
  expect(mapDefined([0, undefined, null, []], (item) => item)).toEqual([0, null, []]);
});

it("gives a result again only for the same key and the same inputs", () => {
  const lastResult = createLastResults();
  const [a, b] = [{}, {}];
  const calls = [
    [a, [1]],
    [b, [1]],
    [a, [1]],
    [a, [2]],
    [a, [2, undefined]],
    [undefined, [1]],
    [undefined, [1]],
  ];
  expect(calls.map(([key, inputs], i) => lastResult(key, inputs, () => i))).toEqual([0, 1, 0, 3, 4, 5, 6]);
});
