import { expect, it } from "vitest";
import { renderCapacityReport } from "../../../src/reports/html/capacity.js";
import { renderCapacity } from "../../../src/reports/terminal/capacity.js";
import { calendarIn } from "../../../src/base/calendar.js";
import { WORLD, dashboards, nightly, reportOn, saveViews } from "../../capacity/setup.js";
import { viewsOf } from "../../rig/autoscaling.js";
import { slotwatch } from "../../rig/cli.js";

const views = viewsOf([{ baseline: 300, max: 1000, chains: [...dashboards(), ...nightly()] }], WORLD);
const capacity = (...flags) => slotwatch(["capacity", "--input", ...saveViews(views), ...flags]);

it("prints the bill, the model's error, and the advice with its statements", async () => {
  const { code, stdout, stderr } = await capacity();
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(
    /Baseline, idle[^]*off the bill[^]*Recommended[^]*ALTER RESERVATION[^]*google_bigquery_reservation[^]*On demand or editions/,
  );
  expect(stdout).toContain("has not been tested against a real autoscaler");
  expect(stdout.split("\n").filter((line) => line.length > 100)).toEqual([]);
});

it.each([
  ["a baseline, which a project that was not read may use", 300, /It saves up to \$/],
  ["no baseline", 0, /It saves \$/],
])("claims only the saving that it knows, with %s", async (_, baseline, words) => {
  const { result } = await reportOn(viewsOf([{ baseline, max: 1000, chains: dashboards() }], WORLD));
  expect(renderCapacity(result, calendarIn("UTC"), { width: 100, color: false })).toMatch(words);
});

it.each([
  [2 ** 42, true],
  [2 ** 30, false],
])("explains a large gain from editions, for queries of %d bytes", async (total_bytes_billed, gains) => {
  const own = viewsOf([{ id: null, baseline: 2000, max: 2000, chains: dashboards() }], WORLD);
  const { result } = await reportOn({ ...own, jobs: own.jobs.map((job) => ({ ...job, total_bytes_billed })) });
  const text = renderCapacity(result, calendarIn("UTC"), { width: 500, color: false });
  expect(/bi would cost less on editions.*many bytes/.test(text)).toBe(gains);
});

it("keeps what a forecast's flags leave out", async () => {
  const { stdout } = await capacity("--baseline", "0", "--reservation", "main", "--format", "json");
  expect(JSON.parse(stdout)).toMatchObject({
    schemaVersion: 1,
    reservations: [{ id: "admin:US.main", whatIf: { baseline: 0, max: 1000, fluid: false, plan: "none" } }],
  });
});

it.each([
  [["--max", "120"], "multiple of 50"],
  [["--baseline", "200", "--max", "100"], "at least 200"],
  [["--max-slowdown", "10%"], "such as 1.1"],
  [["--reservation", "mian"], "The input has: admin:US.main"],
])("refuses %j", async (flags, words) => {
  expect(await capacity(...flags)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(words) });
});

it("keeps users' text as text, and says why there is no advice", async () => {
  const odd = (rows) =>
    rows.map((row) => ({ ...row, user_email: "<img src=x>\x1b[2J" })).filter((row) => row.project_id === "bi");
  const report = await reportOn({ ...views, jobs: odd(views.jobs), timeline: odd(views.timeline).slice(0, 300) });
  const html = renderCapacityReport(report, calendarIn("UTC"));
  const text = renderCapacity(report.result, calendarIn("UTC"), { width: 100, color: false });
  expect(html).toContain("&lt;img src=x>");
  for (const page of [html, text]) {
    expect(page).toContain("No advice. JOBS_TIMELINE lacks");
    for (const part of ["\x1b", "ALTER", "NaN", "undefined"]) expect(page).not.toContain(part);
  }
});
