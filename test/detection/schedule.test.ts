import { expect, it } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/base/units.js";
import { scheduleOf, stoppedAtMs } from "../../src/detection/schedule.js";
import { START } from "../rig/jobs.js";

const daysWhere = (count, runsOn) => Array.from({ length: count }, (_, day) => day).filter(runsOn);
const at = (days, hours = [3]) => days.flatMap((day) => hours.map((hour) => START + day * DAY + hour * HOUR));
const dayOf = (ms) => Math.floor(ms / DAY);
const scheduleFor = (endsMs) =>
  scheduleOf({
    runs: (count) => endsMs.slice(-count).map((endMs) => ({ endMs })),
    endsMs: (count) => endsMs.slice(-count),
    runsByDay: () => endsMs.map((ms) => ({ day: dayOf(ms), runs: 1 })),
    dayOf,
  });

const nightly = at(daysWhere(30, () => true));
const weekdays = at(daysWhere(26, (day) => day % 7 < 5));
const officeHours = at(
  daysWhere(26, (day) => day % 7 < 5),
  [9, 11, 13, 15, 17],
);
const weekly = at(daysWhere(70, (day) => day % 7 === 0));
const monthlyClose = at(daysWhere(123, (day) => day % 30 < 3));

it.each([
  ["a nightly run", nightly, [12, 20, 25, 31, 85], "waiting due missed overdue lapsed"],
  ["a run on weekdays, over a weekend", weekdays, [71, 73, 91], "missed overdue lapsed"],
  ["office hours, over a weekend", officeHours, [1, 16, 63, 65, 81], "waiting missed missed overdue lapsed"],
  ["a run on weekdays, in the week", weekdays.slice(0, -2), [25, 31], "missed overdue"],
  ["a weekly run", weekly, [100, 130, 170, 211, 590], "waiting due missed overdue lapsed"],
  ["a single run, which is taken to be daily", at([0]), [12, 20, 25], "waiting due missed"],
])("says how late %s is", (_, endsMs, idleHours, expected) => {
  const schedule = scheduleFor(endsMs);
  expect(idleHours.map((hours) => schedule.latenessAfter(hours * HOUR)).join(" ")).toBe(expected);
});

it.each([
  ["a nightly run", nightly, 7, 8],
  ["a run on weekdays", weekdays, 5, 8],
  ["a weekly run", weekly, 1, 24.5],
  ["a monthly close", monthlyClose, 0.7, 35],
])("gives the rate of %s, and the days after which it has stopped", (_, endsMs, perWeek, days) => {
  const schedule = scheduleFor(endsMs);
  expect([schedule.runsPerWeek(), stoppedAtMs(0, schedule) / DAY]).toEqual([expect.closeTo(perWeek), days]);
});

const atOddTimes = (endsMs) => endsMs.map((ms, i) => ms + ((i * 197) % 480) * MINUTE);
const aroundTheClock = Array.from(
  { length: 36 },
  (_, block) => START + block * 4 * HOUR + ((block * 97) % 240) * MINUTE,
);

it.each([
  ["a nightly run", nightly, true],
  ["a run on weekdays", weekdays, true],
  ["a run that waits up to half an hour for others", nightly.map((ms, i) => ms + ((i * 7) % 30) * MINUTE), true],
  ["runs on the hour, in office hours", officeHours, true],
  ["runs at any minute, day and night", aroundTheClock, true],
  ["four nightly runs", nightly.slice(0, 4), false],
  ["one run a day at odd times", atOddTimes(nightly), false],
  [
    "several a day at odd times",
    atOddTimes(
      at(
        daysWhere(9, () => true),
        [9, 9, 9],
      ),
    ).sort(),
    false,
  ],
])("takes %s for a timer's after five days: %s", (_, endsMs, expected) =>
  expect(scheduleFor(endsMs).isTimed(5)).toBe(expected),
);
