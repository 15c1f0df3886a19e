import { expect, test } from "vitest";
import { DAY, HOUR, WEEK } from "../../src/base/units.js";
import { decide } from "../../src/notify/decide.js";

const NOW = 100 * DAY;
const EXTENT = { severity: "warning", failed: false, size: 100, runningJobIds: [], workloads: 1 };

const open = (changes = {}) => ({ ...EXTENT, ...changes });
const told = (changes = {}) => ({ ...EXTENT, atMs: NOW - DAY, ...changes });

/** A finding that the destination knows to be open, with an event that it has not had. */
const changed = (changes = {}) => ({
  isOpen: true,
  known: "open",
  eventIds: ["e"],
  changedMs: NOW,
  failed: false,
  lasting: true,
  mentions: [],

  ...changes,
});
const unchanged = changed({ eventIds: [] });
const unknown = changed({ known: "nothing" });
const closed = (changes = {}) => changed({ isOpen: false, ...changes });

const decision = (last, extent, findings, comesAndGoes = false) =>
  decide({ last, comesAndGoes }, { open: extent, findings }, NOW);

test.each([
  ["is new", undefined, open(), [unknown], "opened"],
  ["has a higher severity", told(), open({ severity: "critical" }), [changed()], "worsened"],
  ["has its first failed run", told(), open({ failed: true }), [unknown], "worsened"],
  ["costs five times as much", told(), open({ size: 500 }), [changed()], "worsened"],
  [
    "has another job to cancel",
    told({ runningJobIds: ["a"] }),
    open({ runningJobIds: ["b"] }),
    [changed()],
    "worsened",
  ],
  ["is back after the reader was told of its end", undefined, open(), [changed({ known: "closed" })], "reopened"],
  ["has a part that is back", told(), open(), [unchanged, changed({ known: "closed" })], "reopened"],
  ["reaches another owner", told(), open(), [unchanged, { ...unknown, mentions: ["U1"] }], "worsened"],
  ["has outlasted its silence", told(), open(), [changed({ eventIds: [], silenced: true })], "unsilenced"],
  ["has ended", told(), undefined, [closed()], "recovered"],
  ["began and ended between two cycles", undefined, undefined, [closed({ known: "nothing" })], "recovered"],
  ["has no failing pipeline left", told({ failed: true }), open(), [unchanged, closed({ failed: true })], "recovered"],
])("a message is due when an incident %s", (_, last, extent, findings, expected) => {
  expect(decision(last, extent, findings)).toBe(expected);
});

test.each([
  ["is as it was", told(), open(), [unchanged]],
  [
    "gains a finding of an owner who was mentioned",
    told(),
    open(),
    [unchanged, unknown].map((one) => ({ ...one, mentions: ["U1"] })),
  ],
  [
    "is coming back on one workload after another",
    told({ atMs: NOW - HOUR }),
    open({ workloads: 5 }),
    [changed({ known: "closed" })],
  ],
  ["costs twice as much", told(), open({ size: 200 }), [changed()]],
  [
    "gains workloads at the same severity",
    told({ workloads: 2 }),
    open({ workloads: 9 }),
    [changed({ known: "nothing", changedMs: NOW - DAY })],
  ],
  [
    "is back at an earlier peak",
    told({ severity: "critical", size: 900 }),
    open({ severity: "critical", size: 900 }),
    [changed()],
  ],
  ["has only drifted, with no event", told(), open({ severity: "critical" }), [unchanged]],
  ["gets its first cost", told({ size: 0 }), open(), [changed()]],
  ["still has the job that was reported", told({ runningJobIds: ["a"] }), open({ runningJobIds: ["a"] }), [changed()]],
  [
    "has one more of a cause's many running jobs",
    told({ runningJobIds: ["a"] }),
    open({ workloads: 3, runningJobIds: ["a", "b"] }),
    [unknown],
  ],
  ["is over, and the reader knows", undefined, undefined, [closed({ known: "closed", eventIds: [] })]],
  [
    "goes on, though one of its jobs has ended",
    told(),
    open(),
    [unchanged, closed({ lasting: false, changedMs: NOW - WEEK })],
  ],
])("none is due when an incident %s", (_, last, extent, findings) => {
  expect(decision(last, extent, findings)).toBeUndefined();
});

test.each([
  ["waits while workloads are joining", 2 * HOUR, HOUR, {}, undefined],
  ["goes once none has for 90 minutes", 4 * HOUR, 2 * HOUR, {}, "worsened"],
  ["waits 12 hours at most", 12 * HOUR, 0, {}, "worsened"],
  ["does not wait with a first failure", HOUR, 0, { failed: true }, "worsened"],
  ["does not wait with a first job to cancel", HOUR, 0, { runningJobIds: ["a"] }, "worsened"],
])("an update on several workloads %s", (_, toldAgoMs, joinedAgoMs, more, expected) => {
  const extent = open({ severity: "critical", workloads: 8, ...more });
  expect(decision(told({ atMs: NOW - toldAgoMs }), extent, [changed({ changedMs: NOW - joinedAgoMs })])).toBe(expected);
});

test.each([
  ["of a part", open(), [unchanged], false],
  ["of a problem that comes and goes", undefined, [], true],
])("the recovery %s is reported after two quiet days", (_, extent, others, comesAndGoes) => {
  const after = (ms) => decision(told(), extent, [...others, closed({ changedMs: NOW - ms })], comesAndGoes);
  expect([after(DAY), after(2 * DAY)]).toEqual([undefined, "recovered"]);
});

test("a problem comes before a recovery", () => {
  expect(decision(told(), open({ severity: "critical" }), [changed(), closed({ changedMs: NOW - WEEK })])).toBe(
    "worsened",
  );
});
