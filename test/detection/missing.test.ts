import { expect, it } from "vitest";
import { HOUR } from "../../src/base/units.js";
import { findDue, findMissing } from "../../src/detection/missing.js";

/** Day 0 is a Monday. */
const timeOf = (day, hour) => Date.UTC(2026, 2, 2 + day, hour);
const events = (days, happensOn, hours = [3]) =>
  Array.from({ length: days }, (_, day) => (happensOn(day) ? hours.map((hour) => timeOf(day, hour)) : [])).flat();

const always = () => true;
const isWeekday = (day) => day % 7 < 5;
const OFFICE_HOURS = [9, 10, 11, 12, 13, 14, 15, 16];

it.each([
  ["a nightly event", events(21, always), timeOf(21, 3)],
  ["one on weekdays, on a Tuesday", events(23, isWeekday), timeOf(23, 3)],
  ["one on weekdays, on a Friday", events(26, isWeekday), timeOf(28, 3)],
  ["a weekly one", events(22, (day) => day % 7 === 0), timeOf(28, 3)],
  ["office hours, in the evening", events(23, isWeekday, OFFICE_HOURS), timeOf(23, 9)],
  [
    "a nightly one that had an outage in one of four weeks",
    events(30, (day) => day !== 16 && day !== 17),
    timeOf(30, 3),
  ],
])("knows when %s is due", (_, timesMs, dueMs) => expect(findDue(timesMs)?.hourMs).toBe(dueMs));

it.each([
  ["no events", []],
  ["under a week of them", events(6, always)],
  ["those that someone starts now and then", events(30, (day) => [0, 8, 11, 27].includes(day))],
])("expects nothing after %s", (_, timesMs) => expect(findMissing(timesMs, timeOf(90, 0), 0)).toBeUndefined());

it("says that an event is missing only after the grace", () => {
  const isMissingAt = (hour) => findMissing(events(21, always), timeOf(21, hour), 3 * HOUR) !== undefined;
  expect([5, 6].map(isMissingAt)).toEqual([false, true]);
});

it("does not wait longer after a few earlier outages", () => {
  const nightly = events(35, (day) => ![6, 15, 25].includes(day));
  expect(findMissing(nightly, timeOf(35, 6), 3 * HOUR)).toBeDefined();
});

it("waits longer for events that often pause for no reason", () => {
  const hourly = events(
    21,
    always,
    Array.from({ length: 24 }, (_, hour) => hour),
  );
  const patchy = hourly.filter((_, i) => ![50, 170, 301].some((from) => i > from && i < from + 4));
  expect([hourly, patchy].map((timesMs) => findMissing(timesMs, timeOf(21, 4), 3 * HOUR) !== undefined)).toEqual([
    true,
    false,
  ]);
});

it("does not depend on the order of the events, or on repeats", () => {
  const timesMs = events(26, isWeekday);
  expect(findDue([...timesMs.toReversed(), ...timesMs])).toEqual(findDue(timesMs));
});
