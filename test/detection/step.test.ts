import { describe, expect, it } from "vitest";
import { DAY } from "../../src/base/units.js";
import { fitBaseline } from "../../src/detection/step/baseline.js";
import { findStepFrom, findSteps } from "../../src/detection/step/index.js";
import { findRecovery } from "../../src/detection/step/recovery.js";

/** A Monday. */
const FIRST_DAY = Date.UTC(2026, 2, 2) / DAY;
const OPTIONS = { minRatio: 1.45, minEvidence: 8.5 };
const NO_HINTS = { knownChanges: () => [], changedBetween: () => false, isGain: (_, after) => after.length >= 14 };

/** One point a day, with a little noise. */
const seriesOf = (values) =>
  values.map((value, i) => ({
    atMs: (FIRST_DAY + i) * DAY,
    day: FIRST_DAY + i,
    startHour: 24 * (FIRST_DAY + i),
    logValue: Math.log(value * (1 + 0.04 * Math.sin(i * i))),
    isLowerBound: false,
  }));

/** `.` is 2, `#` is 6 and `!` is 18. */
const drawn = (text) => [...text].map((mark) => ({ ".": 2, "#": 6, "!": 18 })[mark]);
const stepIn = (values, hints = {}) => findSteps(seriesOf(values), OPTIONS, { ...NO_HINTS, ...hints })[0];

const STEADY = ".".repeat(30);
const STREAKY = "..#....##.....###...#......##...#...";
const WEEKLY_HIGH = "......#".repeat(4);

it.each([
  ["on its second day", STEADY, "##"],
  ["that outlasts the usual streaks", STREAKY, "#############"],
  ["far above the usual streaks", STREAKY, "!!"],
  ["from a weekly high to a daily one", WEEKLY_HIGH, "##"],
  ["that loses a gain", "#".repeat(20) + ".".repeat(20), "###"],
])("finds a step %s, at its first point", (_, before, after) =>
  expect(stepIn(drawn(before + after))?.onset).toBe(before.length),
);

it.each([
  ["a steady series", STEADY],
  ["one high point", `${STEADY}#`],
  ["a rise that has ended", `${STEADY}###..`],
  ["a streak like earlier ones", `${STREAKY}####`],
  ["a weekly high", WEEKLY_HIGH],
  ["the end of a short lull", `${"#".repeat(25)}.....###`],
  ["a fall", `${"#".repeat(30)}.....`],
  ["too few points", "..##"],
])("finds none in %s", (_, text) => expect(stepIn(drawn(text))).toBeUndefined());

it("measures the rise", () => expect(Math.exp(stepIn(drawn(`${STEADY}####`)).shift)).toBeCloseTo(3, 0));

it("needs less evidence where something is known to have changed", () => {
  const values = [...drawn(STEADY), 3.3, 3.3];
  expect([stepIn(values), stepIn(values, { changedBetween: () => true })?.onset]).toEqual([undefined, 30]);
});

it("finds a rise in every second point, with its share", () => {
  expect(stepIn(drawn(`${STEADY}${"!.".repeat(7)}!`)).share).toBeCloseTo(0.5, 1);
});

it("finds slow growth, with its rate", () => {
  expect(stepIn(Array.from({ length: 60 }, (_, day) => 1.01 ** day)).dailyGrowth).toBeCloseTo(0.01, 2);
});

describe("against a level from before the series", () => {
  const from = (text) =>
    findStepFrom({ value: 2, count: 9 }, seriesOf(drawn(text)), { ofMedian: 2, ofEach: 1.45 })?.onset;

  it.each([
    ["###", 0],
    [".###", 1],
    ["##", undefined],
    ["#.#", undefined],
  ])("%s has its onset at %s", (text, onset) => expect(from(text)).toBe(onset));
});

describe("recovery", () => {
  const rise = { baseline: fitBaseline(seriesOf(drawn(STEADY))), shift: Math.log(3) };

  it.each([
    ["#####...", 5],
    ["#####..", undefined],
    ["##.####", undefined],
  ])("in %s begins at %s", (text, index) => expect(findRecovery(seriesOf(drawn(text)), rise, OPTIONS)).toBe(index));
});
