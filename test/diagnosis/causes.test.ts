import { describe, expect, it } from "vitest";
import { HOUR } from "../../src/base/units.js";
import { nightly, play, repeat } from "../rig/engine.js";
import { joinOn, joinPlan } from "../rig/plans.js";

/** The finding on a query whose cost triples on the night that `before` becomes `after`. */
function findingWhen(before, after, overridesOn = () => ({})) {
  const jobs = nightly([...repeat(21, 2), ...repeat(4, 6)], (day) => ({
    ...(day < 21 ? before : after),
    ...overridesOn(day),
  }));
  return play(jobs).events.find(({ finding }) => finding.rule === "slot-regression").finding;
}

const table = "example-shop.raw.events";
const plan = (side, slotMs) => ({ stages: joinPlan({ slotMs }, joinOn("$1 = $10", "INNER", side)) });
const select = (rest) => ({ query: `SELECT id, total FROM raw.orders ${rest}` });

it("names the small side of a join that is no longer broadcast, with its size before and after", () => {
  const withCustomers = ({ stages }, recordsWritten) => ({ stages: stages.with(1, { ...stages[1], recordsWritten }) });
  const finding = findingWhen(withCustomers(plan("ALL", HOUR), 1e6), withCustomers(plan("EACH", 5 * HOUR), 4e6));
  expect(finding.explanation).toContain("small side is `raw.customers` (1,000,000 rows → 4,000,000 rows into");
  expect(finding.fixes[0].detail).toContain("Filter `raw.customers`");
});

it.each([
  [
    "query-changed",
    select("WHERE day = '2026-01-01'"),
    select("WHERE CAST(day AS STRING) = '2026-01-01'"),
    /Mon 23 Mar, run by etl@example.com/,
  ],
  ["input-grew", { tables: [table] }, { tables: [table], bytesProcessed: 3e10 }, /most of all `raw.events`/],
  [
    "plan-changed",
    plan("ALL", HOUR),
    plan("EACH", 5 * HOUR),
    /`raw.events` and .* now a shuffle join, not a broadcast join/,
  ],
  [
    "optimization-lost",
    { optimizations: { semi_join_reduction: "a.id" } },
    { optimizations: {} },
    /`semi_join_reduction`/,
  ],
  [
    "metadata-cache-lost",
    { metadataCache: [{ table }] },
    { metadataCache: [{ table, unusedReason: "EXCEEDED_MAX_STALENESS" }] },
    /`raw.events`.*EXCEEDED_MAX_STALENESS/,
  ],
  [
    "view-changed",
    { queryHash: "aaaa", tables: [table] },
    { queryHash: "bbbb", tables: ["example-shop.raw.clicks"] },
    /now reads `raw.clicks`, and has stopped reading `raw.events`/,
  ],
  [
    "acceleration-lost",
    { materializedViews: [{ view: "example-shop.marts.daily", chosen: true }] },
    {
      materializedViews: [
        { view: "example-shop.marts.daily", chosen: false, rejectedReason: "BASE_TABLE_DATA_CHANGE" },
      ],
    },
    /`marts.daily` served it before.*BASE_TABLE_DATA_CHANGE/,
  ],
  [
    "acceleration-lost",
    { biEngine: { mode: "FULL", reasons: [] } },
    { biEngine: { mode: "DISABLED", reasons: [{ code: "INSUFFICIENT_RESERVATION" }] } },
    /BI Engine served it before.*INSUFFICIENT_RESERVATION/,
  ],
  [
    "unexplained",
    plan("EACH", HOUR),
    plan("EACH", 5 * HOUR),
    /Ruled out: the SQL .*, the bytes read, the plan\. S02: Join\+ grew most/,
  ],
])("names %s", (cause, before, after, explanation) => {
  const finding = findingWhen(before, after);
  expect(finding).toMatchObject({ cause, explanation: expect.stringMatching(explanation) });
  expect(finding.fixes.length).toBeGreaterThan(0);
});

it.each([
  ["SELECT", true],
  ["MERGE", false],
])("advises on a lost metadata index only where the statement gains from one: %s", (statementType, advised) => {
  const { cause, fixes } = findingWhen(
    { statementType, metadataCache: [{ table }] },
    { statementType, metadataCache: [{ table, unusedReason: "EXCEEDED_MAX_STALENESS" }] },
  );
  expect(cause).toBe("metadata-cache-lost");
  expect(fixes.some(({ sql }) => sql)).toBe(advised);
});

it("does not name a bracket as a change", () => {
  const { explanation, evidence } = findingWhen(
    select("WHERE ( paid ) AND day = 1"),
    select("WHERE paid AND note = 1"),
  );
  expect(evidence.sqlDiff).toEqual(["- (", "- )", "- day", "+ note"]);
  expect(explanation).toContain("It drops `day` and adds `note`.");
});

it("shows an edit without its literals, and suspects pruning when it reads more", () => {
  const finding = findingWhen(select("WHERE day = 'private'"), {
    ...select("WHERE note = 'private'"),
    bytesProcessed: 4e10,
  });
  expect(finding.evidence.sqlDiff).toEqual(["- day", "+ note"]);
  expect(finding.summary).toContain("It reads 4x the bytes.");
  expect(finding.fixes[0].title).toContain("prunes partitions");
  expect(JSON.stringify(finding)).not.toContain("private");
});

it("blames the input when that tips the plan over", () => {
  expect(findingWhen(plan("ALL", HOUR), { ...plan("EACH", 5 * HOUR), bytesProcessed: 3e10 }).cause).toBe("input-grew");
});

it.each([
  [
    "a new date in a table's name",
    (day) => ({ query: `SELECT id FROM raw.events_202603${10 + (day % 20)}`, queryHash: `h${day}` }),
  ],
  ["an optimization that comes and goes", (day) => ({ optimizations: day % 2 ? {} : { join_pushdown: "applied" } })],
  ["an edit of ten days before", (day) => select(day < 11 ? "" : "WHERE paid")],
  ["a little more input", (day) => ({ bytesProcessed: day < 21 ? 1e10 : 1.3e10 })],
])("does not blame %s", (_, overridesOn) => expect(findingWhen({}, {}, overridesOn).cause).toBe("unexplained"));

describe("when the input grew", () => {
  const tables = [table, "example-shop.raw.customers"];
  const withRows = (events, customers) => {
    const stages = joinPlan();
    return stages.with(0, { ...stages[0], recordsRead: events }).with(1, { ...stages[1], recordsRead: customers });
  };

  it("names the table whose rows grew, and not the largest", () => {
    const finding = findingWhen(
      { tables, stages: withRows(1e7, 1e6) },
      { tables, stages: withRows(1e7, 9e6), bytesProcessed: 3e10 },
    );
    expect(finding.explanation).toContain("most of all `raw.customers`");
    expect(finding.evidence.tables).toEqual(["raw.customers"]);
    expect(finding.fixes[0].detail).toContain("the filter on `raw.customers`");
  });

  it("does not blame the table that the statement writes", () => {
    const both = { tables: [table, "example-shop.marts.orders"] };
    expect(findingWhen(both, { ...both, bytesProcessed: 3e10 }).evidence.tables).toEqual(["raw.events"]);
  });

  it("lists the candidates, and blames none, when there is no plan", () => {
    const finding = findingWhen({ tables }, { tables, bytesProcessed: 3e10 });
    expect(finding.explanation).toContain("do not show in which of `raw.customers` and `raw.events`");
    expect(finding.evidence.tables ?? []).toEqual([]);
  });
});

it("gives an unexplained regression the command that compares its last good job with its latest", () => {
  expect(findingWhen({}, {}).fixes.map(({ command }) => command)).toEqual([
    "slotwatch compare example-shop:us.job_20_3 example-shop:us.job_22_3",
  ]);
});
