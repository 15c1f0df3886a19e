import { describe, expect, it } from "vitest";
import { HOUR, MIB, TIB } from "../../../src/base/units.js";
import { nightly, play, repeat } from "../../rig/engine.js";
import { every, follow, model, usd } from "../../rig/histories.js";

const billing = (before, after, overrides = {}) =>
  nightly(repeat(28, 2), (day) => {
    const bytes = day < 21 ? before : after;
    return { reservation: null, bytesBilled: bytes, bytesProcessed: bytes, ...overrides };
  });

it("prices a lost partition filter that barely moves slot time, on its first run", () => {
  const { events, timeline } = play(billing(TIB, 21 * TIB));
  expect(timeline).toEqual(["21 opened bytes-regression"]);
  const { title, summary, severity, impact } = events[0].finding;
  expect(title).toBe("marts.orders bills 21x the bytes in its latest run, on Mon 23 Mar");
  expect(summary).toContain("It may not repeat");
  expect(severity).toBe("critical");
  expect(impact).toMatchObject({ slotMsPerWeek: null, recurring: false });
  expect(impact.usdPerWeek / (20 * 6.25)).toBeCloseTo(1, 2);
});

it("keeps its price when the latest run failed, and so billed no bytes", () => {
  const failure = { error: { kind: "resources", reason: "resourcesExceeded", message: "" }, bytesBilled: undefined };
  const jobs = billing(TIB, 21 * TIB);
  const { state } = play([...jobs.slice(0, -1), { ...jobs.at(-1), ...failure }]);
  const finding = state.ledger.openFindings().find(({ rule }) => rule === "bytes-regression");
  expect(finding.impact.usdPerWeek / (20 * 7 * 6.25)).toBeCloseTo(1, 2);
});

/** One run a night for each figure, in TiB. Null is a night off. */
const billingEach = (tebibytes) =>
  nightly(
    tebibytes.map((value) => value && 2),
    (day) => ({ reservation: null, bytesBilled: tebibytes[day] * TIB, bytesProcessed: tebibytes[day] * TIB }),
  );

describe("one run", () => {
  const steady = repeat(21, 1);

  it("becomes a lasting rise in the same finding", () => {
    const { state, events } = play(billingEach([...steady, 20, 20, 20]));
    expect(events).toHaveLength(1);
    expect(state.ledger.entries().map(({ finding }) => finding.title)).toEqual([
      "marts.orders bills 20x the bytes since Mon 23 Mar",
    ]);
  });

  it("resolves on the next normal run, claims no saving, and makes a later rise wait for its second run", () => {
    const { events, timeline } = play(billingEach([...steady, 20, ...steady, 20, 1, 1, 1, 20, 20, 20, 20]));
    expect(timeline).toEqual(
      [/^21 opened/, /^22 resolved/, /^(48|49|50) reopened/].map((line) => expect.stringMatching(line)),
    );
    expect(events[1].finding.resolution.savedUsdPerWeek).toBeNull();
  });

  it("needs the configured ratio", () => {
    const config = { rules: { "bytes-regression": { minRatioFirstRun: 2.5 } } };
    expect(play(billingEach([...steady, 3]), { config }).timeline).toEqual(["21 opened bytes-regression"]);
  });

  it.each([
    ["it is under four times the usual", [...steady, 3]],
    ["the history is under a week", [1, 1, 1, 1, 1, 20]],
    ["the bytes were never steady", [...steady.map((_, day) => 2 ** ((day * day) % 5)), 40]],
    ["it is the weekly rebuild", steady.map((_, day) => (day % 7 === 6 ? 20 : 1))],
    ["it catches up after a pause", [...steady, ...repeat(9, null), 10]],
  ])("is not enough when %s", (_, tebibytes) => expect(play(billingEach(tebibytes)).timeline).toEqual([]));
});

it("finds a fivefold step in an hourly model on its first run", () => {
  const jobs = every(1, 0, 11, (day, i) => ({ ...model("orders"), ...usd((day < 10 ? 2 : 10) * (1 + (i % 7) / 100)) }));
  const { hoursAfter, loudRules } = follow("bytes-regression", jobs, { everyMs: HOUR });
  expect(hoursAfter(10)).toBeLessThanOrEqual(1);
  expect(loudRules).toEqual(["bytes-regression"]);
});

it("uses the configured price", () => {
  const { events } = play(billing(TIB, 21 * TIB), { config: { pricing: { onDemandUsdPerTib: 10 } } });
  expect(events[0].finding.impact.usdPerWeek / (20 * 10)).toBeCloseTo(1, 2);
});

it("resolves with the money saved", () => {
  const jobs = nightly(repeat(33, 2), (day) => ({
    reservation: null,
    bytesBilled: day >= 21 && day < 28 ? 5 * TIB : TIB,
  }));
  const { events, timeline } = play(jobs);
  expect(timeline).toEqual(["21 opened bytes-regression", "30 resolved bytes-regression"]);
  expect(events[1].finding.resolution.savedUsdPerWeek / (4 * 7 * 6.25)).toBeCloseTo(1, 1);
});

const billedOnDemand = (onDemandOn) =>
  nightly(repeat(50, 2), (day) => ({
    bytesBilled: (day < 21 ? 1 : 21) * TIB,
    ...(onDemandOn(day) && { reservation: null }),
  }));

it("closes for good when the query moves to a reservation, but not when it does so on some days", () => {
  expect(play(billedOnDemand((day) => day < 24)).timeline).toEqual([
    "21 opened bytes-regression",
    "32 resolved bytes-regression",
  ]);
  expect(play(billedOnDemand((day) => day % 7 < 4)).timeline).toEqual(["21 opened bytes-regression"]);
});

it.each([
  ["a reservation, which does not bill bytes", billing(TIB, 21 * TIB, { reservation: "admin:US.etl" })],
  ["an export that does not say how it is billed", billing(TIB, 21 * TIB, { reservation: undefined })],
  ["steady bytes", billing(TIB, TIB)],
  ["fewer bytes", billing(TIB, TIB / 10)],
  ["a rise of pennies", billing(10 * MIB, 50 * MIB)],
  [
    "the 10 MiB minimum against BigQuery's mean",
    billing(10 * MIB, 10 * MIB, { previous: { bytesProcessed: 99, count: 50 } }),
  ],
])("stays quiet on %s", (_, jobs) => expect(play(jobs).timeline).toEqual([]));

it("prices the rise of a model's training at that rate", () => {
  const jobs = billingEach([...repeat(21, 1), 2, 2, 2, 2]);
  const usdOf = (statementType) =>
    play(jobs.map((one) => ({ ...one, statementType }))).events[0].finding.impact.usdPerWeek;
  expect(usdOf("CREATE_MODEL")).toBeCloseTo(50 * usdOf("SELECT"));
});

describe("a frequent query, whose few heavy runs make most of its cost", () => {
  const panel = (factorOn) =>
    every(0.25, 0, 34, (day, i) => ({ ...model("orders"), ...usd(factorOn(day) * (i % 16 === 5 ? 1.7 : 0.1)) }));
  const weeklyUsd = 2 * 7 * 96 * 0.2;

  it("is priced from its exact totals, and so is its fix", () => {
    const { first, last } = follow(
      "bytes-regression",
      panel((day) => (day >= 18 && day < 28 ? 3 : 1)),
    );
    expect(first.impact.usdPerWeek / weeklyUsd).toBeCloseTo(1, 1);
    expect(last.resolution.savedUsdPerWeek / weeklyUsd).toBeCloseTo(1, 1);
  });

  it("is not priced by one runaway job", () => {
    const runaway = every(24, 30.5, 31, () => ({ ...model("orders"), ...usd(500) }));
    const { last } = follow("bytes-regression", [...panel((day) => (day >= 18 ? 3 : 1)), ...runaway]);
    expect(last.impact.usdPerWeek / weeklyUsd).toBeCloseTo(1, 1);
  });
});
