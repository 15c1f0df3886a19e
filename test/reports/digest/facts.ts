import { calendarIn } from "../../../src/base/calendar.js";
import { DAY, HOUR, WEEK } from "../../../src/base/units.js";
import { rowsOfWorkloads } from "../../../src/usage/daily-rows.js";
import { priceDays } from "../../../src/usage/pricing.js";
import { noTotals } from "../../../src/workloads/history/totals.js";
import { RULES, START, finding } from "../../rig/jobs.js";

export const NOW = START + WEEK + 8 * HOUR;

export function facts({ pricing = { onDemandUsdPerTib: 6.25 }, usage: unpriced = [], ...overrides } = {}) {
  const usage = unpriced.map((row) => ({ ...row, days: priceDays(row.days, pricing) }));
  return {
    nowMs: NOW,
    calendar: calendarIn("UTC"),
    pricing,
    silences: [],
    tracked: [],
    usage,
    principals: rowsOfWorkloads(usage, "principal"),
    rules: RULES,
    history: { sinceMs: START - WEEK, untilMs: NOW },
    undelivered: [],
    failingSources: [],
    ...overrides,
  };
}

/** Changes are in days from the digest's Monday. */
export const tracked = (changes, overrides = {}) => ({
  finding: finding(overrides),
  changes: Object.entries(changes).map(([type, day]) => ({ type, atMs: START + day * DAY })),
});

/** A finding on a workload of its own. */
export const on = (name, changes, overrides = {}) =>
  tracked(changes, { id: name, workload: { id: name, name }, ...overrides });

export const closed = (reason, savedHours = 10) => ({
  status: "resolved",
  resolution: { reason, summary: "Back to normal.", savedSlotMsPerWeek: savedHours * HOUR, savedUsdPerWeek: null },
});

/** A workload's totals in the week before, and in the week. */
export const cost = (name, before, after, { principal = "etl@example.com", ...more } = {}) => ({
  workload: finding({ workload: { id: name, name, principal } }).workload,
  days: [before, after].map((totals, week) => ({
    day: START / DAY - 7 + 7 * week,
    totals: { ...noTotals(), jobs: 1, ...totals },
  })),
  ...more,
});
