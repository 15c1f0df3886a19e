import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { parseConfig } from "../../../src/config/index.js";
import { openFileSource, readJobs } from "../../../src/sources/file/index.js";
import { timelineOf } from "../../rig/bigquery-views.js";
import { changing, commitmentRow, reservationRows } from "../../rig/reservations.js";
import { row } from "../../rig/rows.js";
import { csv, ndjson, save } from "./files.js";

const NOON = "2026-04-01T12:00:00Z";
const job = row();
const jobs = save(ndjson([job]));
const minutes = reservationRows(NOON, 4, { baseline: 200, autoscaled: changing(["2026-04-01T12:01:30Z", 50]) });
const commitments = [commitmentRow("2025-06-01 00:00:00 UTC", 100)];

let saved = 0;
const open = (...contents) =>
  openFileSource([jobs, ...contents.map((content) => save(content, `view-${saved++}`))], parseConfig({}));

async function read(...contents) {
  const source = await open(...contents);
  const { hours } = await source.held({ admins: [], fromMs: 0, toMs: Infinity, offsetMs: 0 });
  return { hours, notes: source.notes() };
}

const rename = (value, nameOf) =>
  JSON.parse(JSON.stringify(value).replace(/"(\w+)":/g, (_, key) => `"${nameOf(key)}":`));
const renameColumns = (rows, nameOf) =>
  rows.map((one) => Object.fromEntries(Object.entries(one).map(([key, value]) => [nameOf(key), value])));
const flattened = ({ autoscale, ...rest }) =>
  autoscale ? { ...rest, "autoscale.max_slots": autoscale.max_slots } : rest;

const FORMS = {
  NDJSON: ndjson,
  "bq's JSON, with numbers as text": (rows) =>
    JSON.stringify(rows, (_, v) => (/num|boo/.test(typeof v) ? `${v}` : v), 2),
  camelCase: (rows) => ndjson(rename(rows, (key) => key.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()))),
  CSV: csv,
  "CSV with a title and written headings": (rows) =>
    `Export\n${csv(
      renameColumns(rows, (key) => key.toUpperCase().replaceAll("_", " ")),
      ";",
    )}`,
  "flattened CSV": (rows) => csv(rows.map(flattened)),
  "two overlapping CSV files joined": (rows) => csv(rows.slice(0, 3)) + csv(rows),
  gzip: (rows) => gzipSync(ndjson(rows)),
};

it.each(Object.keys(FORMS))("reads the timeline and the commitments as %s", async (form) => {
  const { hours, notes } = await read(FORMS[form](minutes), FORMS[form](commitments));
  expect(hours).toMatchObject([
    {
      committedSlotMs: { "1y": 24_000_000 },
      uncoveredSlotMs: 24_000_000,
      reservations: [{ id: "admin:US.main", baselineSlotMs: 48_000_000, autoscaleSlotMs: 7_500_000 }],
    },
  ]);
  expect(notes).toEqual((await read()).notes);
});

it.each([ndjson, csv])("tells the views apart in one file, and takes no timeline row for a job", async (write) => {
  const seconds = timelineOf(job).map(({ job_id, period_start, period_slot_ms }) => ({
    period_start,
    job_id: `${job_id}_2`,
    period_slot_ms,
  }));
  const all = [minutes, seconds, [job], commitments].map((rows) => write(rows)).join("");
  expect(await read(all)).toEqual(await read(write(minutes), write(commitments)));
  expect((await readJobs([save(all, "all")])).map(({ id }) => id)).toEqual([job.job_id]);
});

it("still reads jobs that were given a period_start", async () => {
  expect(await readJobs([save(ndjson([{ ...job, period_start: NOON }]), "with-period")])).toHaveLength(1);
});

it("builds the id from a reservation's name, project and region", async () => {
  const named = minutes.map((one) => ({ ...one, reservation_id: undefined, reservation_name: "main", region: "US" }));
  expect(await read(ndjson(named))).toEqual(await read(ndjson(minutes)));
});

it.each([
  [{ slot_capacity: "lots" }, "slot_capacity is not a number"],
  [{ reservation_id: "main" }, "reservation_id is not of the form PROJECT:LOCATION.NAME"],
  [{ edition: "GOLD" }, "edition is not STANDARD, ENTERPRISE or ENTERPRISE_PLUS"],
  [{ per_second_details: minutes[2].per_second_details[0] }, "per_second_details holds one second"],
])("names a row with %j, and refuses a file with no other", async (columns, problem) => {
  const bad = { ...minutes[0], ...columns };
  expect((await read(ndjson([...minutes, bad]))).notes.unreadable).toEqual([
    expect.stringContaining(`line 5: ${problem}`),
  ]);
  await expect(open(ndjson([bad]))).rejects.toThrow(/holds no readable row.*RESERVATIONS_TIMELINE/);
});

it("takes one empty file for an export of no commitments, but only beside a timeline", async () => {
  expect((await read(ndjson(minutes), "[]")).notes.warnings).toContainEqual(expect.stringContaining("has no rows"));
  await expect(open("[]")).rejects.toThrow("holds no job");
  await expect(open(ndjson(minutes), "[]", "")).rejects.toThrow("holds no job");
});

it("asks for the jobs when it is given only the other views", async () => {
  await expect(openFileSource([save(ndjson(minutes), "alone")], parseConfig({}))).rejects.toThrow(
    "Add an export of JOBS",
  );
});
