import { expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { daily, follow, isWeekday, jobAt, model, range, slotHours, timeOf } from "../../rig/histories.js";

const USUAL = { ...model("orders"), ...slotHours(2) };
const HEAVY = { ...USUAL, query: `${USUAL.query} WHERE full_refresh`, ...slotHours(10) };

it("reports a weekend's heavier SQL only the first time", () => {
  const jobs = daily(50, (day) => (day >= 14 && !isWeekday(day) ? HEAVY : USUAL));
  expect(follow("slot-regression", jobs)).toMatchObject({
    timeline: ["20 opened", "23 resolved"],
    suppressions: ["weekly-pattern"],
  });
});

it("does not take a second statement of a model for a costly edit, while the first still runs", () => {
  const jobs = range(30).flatMap((day) => [
    ...(day >= 21 ? [jobAt(timeOf(day, 1), HEAVY)] : []),
    jobAt(timeOf(day, 5), USUAL),
  ]);
  expect(follow("slot-regression", jobs, { everyMs: HOUR })).toMatchObject({
    timeline: [],
    suppressions: ["versions-overlap"],
  });
});
