// Holds each headline figure of the report and the digest to the jobs that it is about.
import { describe, expect, it } from "vitest";
import { previewDigest } from "../../src/app/digest.js";
import { replay } from "../../src/app/replay.js";
import { DAY, HOUR } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { SAMPLE, sampleRows } from "../../src/sample/index.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { ALL_DAYS, matchableOf, readCostRows } from "../../src/usage/cost-rows.js";
import { costing, dbt, withExports } from "../rig/bill.js";
import { day } from "../rig/cycle.js";
import { range } from "../rig/histories.js";
import { reportOfRows, textIn } from "../rig/reports.js";
import { MAIN, reservationRows } from "../rig/reservations.js";
import { row } from "../rig/rows.js";

const tilesOf = (html) => textIn(/<div class="tiles">.*?<\/header>/s.exec(html)[0]);
const toNumber = (dollars) => Number(dollars.replace(/[$,]/g, ""));

/** The title of each incident, with its first sum of money and what follows that. */
const incidentsOf = (html) =>
  Array.from(html.matchAll(/<h3>([^<]*)<\/h3><span class="muted">(.*?)<\/summary>/gs), ([, title, rest]) => {
    const [, usd = "0", caption] = /<b>(\$[\d,.]+)<\/b> ([^<]*)/.exec(rest) ?? [];
    return { title, usd: toNumber(usd), caption };
  });

describe("a history whose every cost is known", async () => {
  /** The dollars of each model's daily run, from Mon 2 Mar to Sun 19 Apr. */
  const MODELS = {
    steady: () => 20,
    open: (i) => (i >= 40 ? 110 : 10),
    fixed: (i) => (i >= 21 && i < 35 ? 60 : 10),
    brief: (i) => (i >= 15 && i < 19 ? 210 : 10),
  };
  const rows = range(49).flatMap((i) =>
    Object.entries(MODELS).map(([name, usdOn]) =>
      costing(usdOn(i), day(i + 0.3), { query: dbt(name), labels: { team: name }, user_email: `${name}@example.com` }),
    ),
  );
  const settings = {
    budgets: [
      { name: "All", usdPerMonth: 9000 },
      { name: "Steady", match: { labels: { team: "steady" } }, usdPerMonth: 500 },
    ],
    smtp: { host: "smtp.example.com", from: "slotwatch@example.com" },
    digests: [{ name: "steady", to: "steady@example.com", match: { labels: { team: "steady" } } }],
  };
  const { html } = await reportOfRows(rows, settings, day(49));
  const world = withExports(settings);
  await world.run(rows, day(49));
  const digestOf = async (name, nowMs = day(49.3)) =>
    (await previewDigest(world.config, world.store, nowMs, name)).text.replace(/\s+/g, " ");

  it.each([
    ["open", 7 * 100, "a week"],
    ["fixed", 7 * 50, "saved a week"],
    ["brief", 4 * 200, "in all"],
  ])("tells the %s problem as $%d %s", (name, usd, caption) => {
    expect(incidentsOf(html).find(({ title }) => title.startsWith(`model.shop.${name} `))).toMatchObject({
      usd,
      caption,
    });
  });

  it("adds up only what goes on, and only what a lasting problem would have cost", () => {
    expect(tilesOf(html)).toMatch(/\$700 a week if they go on.* 1 fix already saves \$350 a week$/);
  });

  // April's 19 days: 380 of steady, 1,090 of open, 440 of fixed and 190 of brief. Each of the other 11 costs 150.
  it("gives the month, its forecast and its budgets", async () => {
    const budgets =
      /Budget Steady:? \$380 of \$500, will reach \$600 Budget All:? \$2,100 of \$9,000, forecast \$3,750/;
    expect(tilesOf(html)).toContain("April so far $2,100 Forecast: $3,750 by 30 Apr");
    expect(tilesOf(html)).toMatch(budgets);
    expect(await digestOf()).toContain("April so far: $2,100. Forecast: $3,750 by 30 Apr");
    expect(await digestOf()).toMatch(budgets);
  });

  it("gives a team its own month, and no budget that counts the cost of others", async () => {
    expect(await digestOf("steady")).toContain(
      "April so far: $380. Forecast: $600 by 30 Apr Budget Steady: $380 of $500, will reach $600 Spend",
    );
  });

  it("tells an earlier week's month as it stood when that week ended", async () => {
    expect(await digestOf("steady", day(38))).toContain("April so far: $100. Forecast: $600");
    expect(await digestOf("steady", day(29))).toContain("March from Mon 2 Mar: $560. Forecast: $600");
  });
});

it("splits a reservation's bill into what was used and what was not", async () => {
  // 100 slots for a day at $0.06, of which one job an hour uses a quarter.
  const jobs = range(24).map((hour) => {
    const times = { creation_time: day(0) + hour * HOUR, end_time: day(0) + (hour + 0.9) * HOUR };
    return row({ ...times, reservation_id: MAIN, region: "us", edition: "ENTERPRISE", total_slot_ms: 25 * HOUR });
  });
  const timeline = reservationRows(day(0), 24 * 60, { baseline: 100 });
  const textOf = async (rows) => textIn((await reportOfRows(rows, {}, day(1))).html);
  expect(await textOf([...jobs, ...timeline])).toContain(
    `${MAIN} $144 billed, 25% used $36 used by jobs $108 unused baseline Jobs used 600 slot-hours.`,
  );
  expect(await textOf([...jobs, ...timeline])).toContain("Not counted here: unused baseline cost $108");
  expect(await textOf(jobs)).toContain(`${MAIN} $36 used, bill not known`);
});

describe("the sample", async () => {
  const [rows, config] = [[...sampleRows()], parseConfig({})];
  const { state } = await replay(await openRowSource(rows, config), config, SAMPLE.untilMs);
  const costRows = readCostRows(state.usage, ALL_DAYS, config);
  const { html, result, savings } = await reportOfRows(rows, {}, SAMPLE.untilMs);
  const today = SAMPLE.untilMs / DAY;
  const usdOf = (ids, fromDay, toDay) =>
    costRows
      .filter((one) => one.day >= fromDay && one.day < toDay && ids.includes(matchableOf(one, state).id))
      .reduce((sum, { cost }) => sum + cost.usd, 0);
  const dayOf = (at) => Math.floor(Date.parse(at) / DAY);
  const ofWorkloads = result.findings.filter(({ workload }) => workload.kind !== "pool");

  it("has no rate or saving above seven of the workload's costliest days", () => {
    const rates = ofWorkloads.flatMap(({ workload, evidence, openedAt, impact, resolution }) => {
      const from = dayOf(evidence.onsetAt ?? openedAt) - 1;
      const most = Math.max(...range(today - from).map((i) => usdOf([workload.id], from + i, from + i + 1)));
      const claims = [impact.recurring && impact.usdPerWeek, resolution?.savedUsdPerWeek];
      return claims.flatMap((usd) => (usd ? { name: workload.name, share: usd / (7 * most) } : []));
    });
    expect(rates.length).toBeGreaterThan(10);
    expect(rates.filter(({ share }) => share > 1.001)).toEqual([]);
  });

  it("has no saving above a month of its workloads' last week", () => {
    expect(savings.savings.length).toBeGreaterThan(3);
    const tooLarge = savings.savings.filter(
      ({ usdPerMonth, workloads }) => usdPerMonth > (30 / 7) * usdOf(workloads, today - 7, today) + 0.01,
    );
    expect(tooLarge).toEqual([]);
  });

  it("has tiles that are the sums of its rows", () => {
    const sumOf = (caption) => incidentsOf(html).reduce((sum, one) => sum + (one.caption === caption ? one.usd : 0), 0);
    const tile = (pattern) => toNumber(pattern.exec(tilesOf(html))[1]);
    // Each row is rounded to the dollar.
    expect(Math.abs(tile(/(\S+) a week if they go on/) - sumOf("a week"))).toBeLessThan(5);
    expect(tile(/already saves? (\S+)/)).toBeCloseTo(sumOf("saved a week"), 0);
    expect(tile(/up to (\S+) a month/)).toBe(
      Math.round(savings.savings.reduce((sum, one) => sum + one.usdPerMonth, 0)),
    );
  });
});
