import { expect, it } from "vitest";
import { HOUR, MIB, MINUTE } from "../../../src/base/units.js";
import { checkBigQuery } from "../../../src/app/doctor/bigquery.js";
import { adminScopesOf } from "../../../src/reservations/id.js";
import { openFileSource, openRowSource } from "../../../src/sources/file/index.js";
import { viewSchema } from "../../rig/bigquery-views.js";
import { slotwatch } from "../../rig/cli.js";
import { MAIN, changing, commitmentRow, reservationRows } from "../../rig/reservations.js";
import { row } from "../../rig/rows.js";
import { csv, ndjson, save } from "../file/files.js";
import { april, useBigQuery } from "./setup.js";

const { bigquery, configOf, open, schedule } = await useBigQuery();

const at = (clock: string) => `2026-04-01T${clock}Z`;
const OTHER = "other-admin:EU.main";
const adminsOf = (...ids) => adminScopesOf(ids.map((reservation) => ({ reservation })));
const REQUEST = { admins: adminsOf(MAIN, OTHER), fromMs: april("01T12:00"), toMs: april("01T14:00"), offsetMs: 0 };

const main = reservationRows(at("11:30:00"), 180, {
  baseline: changing([at("11:00:00"), 100], [at("12:40:17"), 300]),
  autoscaled: changing([at("12:10:30"), 450], [at("12:11:31"), 50], [at("12:20:02"), 0]),
});
const damage = {
  // The gap and the NULL capacity are at the period's edges, where the rows outside it decide.
  30: undefined,
  41: { period_autoscale_slot_seconds: 5 },
  43: { per_second_details: [] },
  44: { per_second_details: [], period_autoscale_slot_seconds: null },
  149: { slot_capacity: null, slots_assigned: null, autoscale: null },
};
const reservations = [
  ...main.flatMap((one, index) => (index in damage && !damage[index] ? [] : [{ ...one, ...damage[index] }])),
  ...reservationRows(at("12:30:00"), 40, { id: "admin:US.adhoc", baseline: 50, ignore_idle_slots: false }),
  ...reservationRows(at("12:00:00"), 5, { id: OTHER, region: "eu", baseline: 100, is_creation_region: false }),
];
const commitments = [
  commitmentRow("2025-06-01T00:00:00Z", 150),
  commitmentRow(at("13:05:40"), 150, { action: "UPDATE", commitment_plan: "THREE_YEAR" }),
];

const held = async (request = REQUEST, config = {}) => (await open(config)).held(request);
const fromRows = async (rows, request = REQUEST) => (await openRowSource([row(), ...rows], configOf())).held(request);

it.each([0, 45 * MINUTE])("gives the same hours and warnings as the files, at an offset of %d ms", async (offsetMs) => {
  bigquery.reset({ reservations, commitments });
  const request = { ...REQUEST, offsetMs };
  const expected = await fromRows([...reservations, ...commitments], request);
  expect(expected.warnings).toHaveLength(4);
  expect(await held(request)).toEqual({ ...expected, bytesBilled: 40 * MIB });
});

it("reads each admin project once, from a watched project, and gets a row for each hour and setting", async () => {
  bigquery.reset({ reservations: main });
  await held({ ...REQUEST, admins: adminsOf(MAIN, "admin:US.adhoc", "default-pipeline") });
  expect(bigquery.queries).toMatchObject([
    { labels: { slotwatch: "reservations" }, project: "admin", billingProject: "shop" },
    { labels: { slotwatch: "commitments" }, project: "admin", billingProject: "shop" },
  ]);
  expect(bigquery.queries[0].bytesReturned).toBeLessThan(JSON.stringify(main).length / 20);
});

it("reads both regions of a reservation that has failed over, and goes on reading them when its jobs stop", async () => {
  const second = reservationRows(at("11:30:00"), 180, { id: MAIN, region: "eu", is_creation_region: false });
  bigquery.reset({
    rows: [row({ region: "eu", reservation_id: MAIN, creation_time: april("01T12:10") })],
    reservations: [...main, ...second],
  });
  const cycles = schedule({ projects: [{ id: "shop", regions: ["eu"] }] });
  for (const time of ["01T13:00", "01T18:00"]) await cycles.at(april(time));
  const read = bigquery.queries.filter(({ labels }) => labels.slotwatch === "reservations");
  expect(read.map(({ location }) => location).sort()).toEqual(["EU", "EU", "US", "US"]);
});

it("asks nothing when no job named a reservation", async () => {
  expect(await held({ ...REQUEST, admins: [] })).toEqual({ hours: [], bytesBilled: 0, warnings: [], unread: [] });
});

it("reads the other admin projects when one is denied, or is no project's id", async () => {
  bigquery.reset({ reservations, commitments });
  bigquery.fail({ kind: "denied", project: "other-admin" });
  const { hours, unread } = await held({ ...REQUEST, admins: adminsOf(MAIN, OTHER, "x` UNION:US.main") });
  expect(hours.map(({ adminProject }) => adminProject)).toEqual(["admin", "admin"]);
  expect(unread.map(({ region, error }) => [region, error.message])).toEqual([
    ["eu", expect.stringContaining("Grant roles/bigquery.resourceViewer on other-admin")],
    ["us", expect.stringContaining("is not a project id")],
  ]);
});

it("prices as pay as you go when the commitments are denied, but not when they fail for another reason", async () => {
  bigquery.reset({ reservations: main, commitments });
  bigquery.fail({ kind: "denied", project: "admin", view: "CAPACITY_COMMITMENT_CHANGES", times: 1 });
  expect(await held()).toMatchObject({
    hours: (await fromRows(main)).hours,
    warnings: [expect.stringMatching(/admin\/us is priced as pay as you go.*resourceViewer/)],
    unread: [],
  });
  bigquery.fail({ kind: "admission-denied", project: "admin", view: "CAPACITY_COMMITMENT_CHANGES" });
  expect(await held()).toMatchObject({ hours: [], unread: [{ adminProject: "admin" }] });
});

it.each([ndjson, csv])("has exports that lose nothing", async (write) => {
  const own = reservations.filter(({ project_id }) => project_id === "admin");
  const views = {
    reservations: ["RESERVATIONS_TIMELINE", own],
    commitments: ["CAPACITY_COMMITMENT_CHANGES", commitments],
  };
  const files = Object.entries(views).map(async ([view, [name, rows]]) => {
    const { stdout } = await slotwatch(["sql", "--view", view, "--project", "admin", "--as-of", "2026-04-02"]);
    const table = { name: `admin.region-us.INFORMATION_SCHEMA.${name}`, schema: viewSchema(name), rows };
    return save(write(await bigquery.zetasql.query(stdout, [table])), view);
  });
  const source = await openFileSource([save(ndjson([row()])), ...(await Promise.all(files))], configOf());
  expect(await source.held(REQUEST)).toEqual(await fromRows([...own, ...commitments]));
});

it.each([
  [undefined, "priced by the slots that jobs used"],
  ["CAPACITY_COMMITMENT_CHANGES", "priced as pay as you go"],
])("has doctor say which role to grant where, when %s is denied", async (view, effect) => {
  const nowMs = april("01T14:00");
  bigquery.reset({ rows: [row({ creation_time: nowMs - HOUR })], reservations, nowMs });
  bigquery.fail({ kind: "denied", project: "admin", view });
  const troubles = (await checkBigQuery(configOf(), nowMs, "ana@example.com")).filter(({ status }) => status !== "ok");
  expect(troubles).toMatchObject([
    {
      ...{ subject: "Admin project admin/us", status: "warning", message: expect.stringContaining(effect) },
      remedy: {
        command: expect.stringMatching(/binding admin .*ana@example.com.* --role=roles\/bigquery.resourceViewer/),
      },
    },
  ]);
});
