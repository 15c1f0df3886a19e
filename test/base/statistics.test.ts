import fc from "fast-check";
import { expect, it } from "vitest";
import { sortInBuffer } from "../../src/base/statistics.js";

it("sorts lists of any length as the built-in sort does", () => {
  // Zero and minus zero are equal, and may come in either order.
  const value = fc.double().map((one) => one + 0);
  fc.assert(
    fc.property(fc.array(value, { maxLength: 300, size: "max" }), fc.nat(), fc.boolean(), (values, at, hasNaN) => {
      if (hasNaN) values.splice(at % (values.length + 1), 0, NaN);
      expect([...sortInBuffer(values)]).toEqual([...Float64Array.from(values).sort()]);
    }),
    { seed: 1 },
  );
});
