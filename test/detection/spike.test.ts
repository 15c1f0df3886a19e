import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { DAY, HOUR } from "../../src/base/units.js";
import { findSpike, heavyValueOf } from "../../src/detection/spike.js";

/** Monday 2 March. */
const FIRST_DAY = Date.UTC(2026, 2, 2) / DAY;
const OPTIONS = { threshold: (usual) => 2 * usual, minRatioOverHeavy: 1.5 };

const wobble = (day) => 100 * (1 + 0.05 * Math.sin(day * day));
const sample = (day, value) => ({ atMs: (FIRST_DAY + day) * DAY, value });

/** Judges `value` on the day after `days` days. They are near 100, apart from `high`, which gives others by day. */
function verdict(days, high, value, options = {}) {
  const valueOn = (day) => (typeof high === "function" ? high(day) : high[day]) ?? wobble(day);
  const earlier = Array.from({ length: days }, (_, day) => sample(day, valueOn(day)));
  const spike = findSpike(earlier, sample(days, value), { ...OPTIONS, ...options });
  return spike ? (spike.recurs ?? "spike") : "ordinary";
}

it.each([
  ["after a steady month", 24, {}, 250],
  ["after one like it", 24, { 12: 300 }, 300],
  ["after two far higher days in a row", 24, { 10: 6000, 11: 5500 }, 1000],
  ["after three on other weekdays", 24, { 5: 500, 13: 500, 18: 500 }, 500],
  ["after two in the last few days", 24, { 20: 500, 22: 500 }, 500],
  ["after one on this weekday, in a history of weeks", 24, { 17: 500 }, 500],
  ["after a long streak that has ended", 44, (day) => (day < 18 ? 5 * wobble(day) : undefined), 500],
  ["that is far above the weekly one", 27, (day) => (day % 7 === 6 ? 400 : undefined), 2000],
  ["a month after another, in the middle of the month", 44, { 13: 500 }, 500],
])("finds a spike %s", (_, days, high, value) => expect(verdict(days, high, value)).toBe("spike"));

it.each([
  ["ordinary", "under the threshold", 24, {}, 190],
  ["ordinary", "on a weekday, after quiet weekends", 28, (day) => (day % 7 > 4 ? 2 : undefined), 110],
  ["week", "on the day of a weekly rebuild", 27, { 6: 400, 13: 400, 20: 400 }, 420],
  ["week", "when that has skipped a week", 27, { 6: 400, 13: 400 }, 420],
  ["week", "in the second week of a history", 13, { 6: 400 }, 420],
  ["month", "at the turn of the month, after one close", 60, { 29: 400 }, 420],
  ["month", "in the middle of the month, after two", 75, { 13: 400, 45: 400 }, 420],
  ["often", "after four on any days", 24, { 2: 400, 7: 400, 13: 400, 19: 400 }, 420],
])("says %s %s", (expected, _, days, high, value) => expect(verdict(days, high, value)).toBe(expected));

it("finds a daily pattern among hourly samples, at its own hour only", () => {
  const hourly = Array.from({ length: 5 * 24 }, (_, hour) => ({
    atMs: hour * HOUR,
    value: hour % 24 === 3 ? 900 : 100,
  }));
  const at = (hour) => findSpike(hourly, { atMs: (5 * 24 + hour) * HOUR, value: 900 }, OPTIONS).recurs;
  expect([at(3), at(4), at(15)]).toEqual(["day", "day", undefined]);
});

it("takes the level before a long lull for normal, if the caller says that it may be", () => {
  const holiday = (day) => (day >= 8 ? 5 : undefined);
  expect([verdict(22, holiday, 100), verdict(22, holiday, 100, { familiarShare: 0.25 })]).toEqual(["spike", "often"]);
});

describe("in a noisy series", () => {
  const noisy = (day) => (day === 9 ? 350 : [60, 100, 140, 80, 120][day % 5]);
  const options = { familiarShare: 0.25 };

  it("one value must be above every ordinary one", () => {
    expect([verdict(24, noisy, 400, options), verdict(24, noisy, 600, options)]).toEqual(["often", "spike"]);
  });

  it("a rise that has lasted need only be above the common level", () => {
    expect(verdict(24, noisy, 400, { ...options, hasLasted: true })).toBe("spike");
  });
});

it("gives a heavy value that up to three spikes of any height leave as it was", () => {
  const spikes = fc.dictionary(fc.integer({ min: 0, max: 34 }).map(String), fc.integer({ min: 300, max: 1e6 }), {
    maxKeys: 3,
  });
  const property = fc.property(spikes, (high) => {
    expect(
      heavyValueOf(
        Array.from({ length: 35 }, (_, day) => high[day] ?? wobble(day)),
        0.25,
      ),
    ).toBeLessThanOrEqual(105);
  });
  fc.assert(property, { seed: 3 });
});

it("finds no spike with nothing to compare with", () => expect(findSpike([], sample(0, 5), OPTIONS)).toBeUndefined());
