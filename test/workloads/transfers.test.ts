import { describe, expect, it } from "vitest";
import { decodeRow } from "../../src/sources/row/index.js";
import { identify } from "../../src/workloads/identity.js";
import { range, timeOf } from "../rig/histories.js";
import { inMemory } from "../rig/cycle.js";
import { readState } from "../../src/state/state.js";
import { sumTotals } from "../../src/workloads/history/totals.js";
import { daysOf } from "../../src/workloads/workload.js";
import { calendarIn } from "../../src/base/calendar.js";
import { eachDay, fails, load, transfer, watch, watchDaily } from "../rig/pipelines.js";

const identityOf = (row) => identify(decodeRow(row));
const AT = timeOf(0);

it.each([
  [load(AT, "raw.clicks$20260302"), "load of raw.clicks"],
  [transfer("COPY", AT, "audit.sales_20260302"), "copy to audit.sales_*"],
  [load(AT, `stage.${"0a".repeat(16)}`), "load by loader@shop.iam.gserviceaccount.com"],
  [
    transfer("EXTRACT", AT, null, { labels: { "airflow-dag": "feeds", "airflow-task": "partner" } }),
    "export by feeds.partner",
  ],
])("names job %# %s", (row, name) => expect(identityOf(row).name).toBe(name));

it("tells apart the type, the table and the table's project", () => {
  const rows = [load(AT, "raw.a"), load(AT, "raw.b"), load(AT, "lake.raw.a"), transfer("COPY", AT, "raw.a")];
  expect(new Set(rows.map((row) => identityOf(row).fingerprint)).size).toBe(4);
});

it("reads the source and the rows of a job from the REST API", () => {
  const table = (tableId) => ({ projectId: "shop", datasetId: "raw", tableId });
  const job = decodeRow({
    jobReference: { projectId: "shop", jobId: "a" },
    configuration: { copy: { sourceTables: [table("a")], destinationTable: table("b") } },
    statistics: { creationTime: AT, copy: { copiedRows: "7" } },
    status: { state: "DONE" },
  });
  expect(job).toMatchObject({ type: "COPY", tables: ["shop.raw.a"], destination: "shop.raw.b", rowsWritten: 7 });
});

it.each([
  [
    "LOAD",
    "invalid",
    "Error while reading data, error message: No such field: a",
    /load of raw.a fails on its data/,
    "Compare the source",
  ],
  ["LOAD", "notFound", "Not found: URI gs://b/a.csv", /a file or a bucket is missing/, "delivers the file"],
  ["LOAD", "resourcesExceeded", "Resources exceeded during query execution", /fails on its data/, "Compare the source"],
  [
    "COPY",
    "quotaExceeded",
    "Quota exceeded: Your table exceeded quota for copies per project",
    /copy to raw.a fails on a quota/,
    "used up the quota",
  ],
  [
    "EXTRACT",
    "invalid",
    "Table gs://b/a too large to be exported to a single file.",
    /export by loader.* outgrown one file/,
    "Put a ∗ in",
  ],
])("reports a %s that fails with %s", async (type, reason, message, title, advice) => {
  const rows = eachDay(9, (at, day) =>
    transfer(type, at(1), type !== "EXTRACT" && "raw.a", day >= 6 && fails(reason, message)),
  );
  const { problems } = await watchDaily(rows);
  expect(problems).toMatchObject([{ title: expect.stringMatching(title), text: expect.stringContaining(advice) }]);
});

it("does not take a load's free slot time for a cost", async () => {
  const rows = eachDay(20, (at, day) => load(at(1), "raw.a", { total_slot_ms: day < 14 ? 1e6 : 1e9 }));
  expect((await watchDaily(rows)).findings).toEqual([]);
});

describe("one account's exports", () => {
  const exported = (ms, columns) => transfer("EXTRACT", ms, null, columns);

  it("are told apart by their time, so that one's success does not hide the other's failure", async () => {
    const rows = eachDay(9, (at, day) => [
      exported(at(2.95 + (day % 2) / 10), day >= 6 && fails("accessDenied")),
      exported(at(5)),
    ]);
    const { findings, coverage } = await watchDaily(rows);
    expect([coverage.workloads, findings]).toMatchObject([2, [{ rule: "pipeline-failure", status: "open" }]]);
  });

  it.each([
    ["each night", [2]],
    ["each hour", range(24)],
  ])("report one that fails among three that end in the same hour, %s", async (_, hours) => {
    const rows = eachDay(9, (at, day) =>
      hours.map((hour) =>
        range(3).map((i) => exported(at(hour + i / 10), i === 0 && [5, 6].includes(day) && fails("accessDenied"))),
      ),
    );
    for (const run of [watch, watchDaily]) {
      const { titles, findings } = await run(rows);
      expect(titles.map((title) => title.split(":")[0])).toEqual(["Critical", "Resolved"]);
      expect(findings[0].evidence.measures.attempts.value).toBe(2 * hours.length);
    }
  });

  it.each([2.5, 3.2])("are quiet when one of three is retried at %s", async (hour) => {
    const rows = eachDay(9, (at, day) => [
      range(3).map((i) => exported(at(2 + i / 10), i === 0 && day === 6 && fails("backendError"))),
      day === 6 && [exported(at(hour - 0.1), fails("backendError")), exported(at(hour))],
    ]);
    expect((await watch(rows)).titles).toEqual([]);
  });

  it("are one message when all of them fail", async () => {
    const rows = eachDay(9, (at, day) => range(4).map((i) => exported(at(6 * i), day >= 6 && fails("accessDenied"))));
    expect((await watch(rows)).problems).toHaveLength(1);
  });

  it("have their retries, even in the next hour", async () => {
    const rows = eachDay(9, (at, day) =>
      day === 6 ? [exported(at(2.9), fails("backendError")), exported(at(3.3))] : exported(at(2.9)),
    );
    expect((await watch(rows)).titles).toEqual([]);
  });

  it("are one workload when they run each hour, so that the next mends a failure", async () => {
    const rows = eachDay(5, (at, day) =>
      range(24).map((hour) => exported(at(hour), day === 3 && hour === 9 && fails("backendError"))),
    );
    expect((await watch(rows)).titles).toEqual([]);
  });

  it("count once when their hours are read again", async () => {
    const world = inMemory(eachDay(6, (at) => [3, 9, 23].map((hour) => exported(at(hour)))));
    for (const days of [2, 2, 4.4, 6, 6]) await world.cycle(days);
    const { statements } = (await readState(world.store)).state.engine;
    const days = [...statements.values()].flatMap((statement) => daysOf(statement, calendarIn("UTC")));
    expect(sumTotals(days.map(({ totals }) => totals)).jobs).toBe(18);
  });
});
