import { expect, it } from "vitest";
import { MONTHLY, turnOfMonth } from "../../src/base/calendar.js";
import { DAY } from "../../src/base/units.js";

const dayOf = (date) => Date.parse(date) / DAY;

it.each([
  ["2026-06-03", "month start"],
  ["2026-06-04", undefined],
  // The first of August is a Saturday, and of October a Thursday.
  ["2026-08-05", "month start"],
  ["2026-08-06", undefined],
  ["2026-10-05", "month start"],
  ["2026-11-04", "month start"],
  ["2026-11-05", undefined],
  ["2026-02-25", undefined],
  ["2026-02-26", "month end"],
  ["2026-12-31", "month end"],
])("places %s at the turn of the month: %s", (date, part) => expect(turnOfMonth(dayOf(date))).toBe(part));

it.each([
  ["2026-04-15", "2026-03-15"],
  ["2026-03-31", "2026-02-28"],
  ["2026-01-01", "2025-12-01"],
])("takes a month before %s to be %s", (date, before) => expect(MONTHLY.dayBefore(dayOf(date))).toBe(dayOf(before)));
