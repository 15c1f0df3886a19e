import { describe, expect, it } from "vitest";
import { range } from "../rig/histories.js";
import { account, eachDay, insert, load, query, transfer } from "../rig/pipelines.js";
import { USD_PER_GIB, billed, dashboard, eachHour, listSavings, model, savingsOf } from "../rig/savings.js";

const DAYS = 16;
const usdOfRuns = (perDay, gib = 100) => 30 * perDay * gib * USD_PER_GIB;

describe("unread-builds", () => {
  const hourly = (more) =>
    eachHour(DAYS, (at, day, hour) => [
      load(at(0), "raw.marks"),
      model(at(0.2), "scores", ["raw.marks"], billed(100)),
      more(at, day, hour),
    ]);

  it("keeps the build before each read", async () => {
    const { savings } = await savingsOf(hourly((at, _, hour) => hour === 6 && dashboard(at(0.5), "marts.scores")));
    expect(savings).toMatchObject([
      {
        title: "marts.scores is rebuilt 24 times a day, and once a day would serve its readers",
        evidence: expect.stringContaining("the hour from 06:00"),
        usdPerMonth: expect.closeTo(usdOfRuns(23), 1),
      },
    ]);
  });

  it.each([
    [[0, 1, 2, 3, 4], "Run it 5 times a week, Monday to Friday."],
    [[0, 3], "Run it twice a week, on Monday and Thursday."],
    [range(7), "Run it once a day. "],
  ])("names the days of the week, for reads on days %j", async (days, words) => {
    const read = (at, day, hour) => hour === 6 && days.includes(day % 7) && dashboard(at(0.5), "marts.scores");
    expect((await savingsOf(hourly(read))).savings[0].fixes[0].detail).toContain(words);
  });

  it.each([
    ["SELECT id FROM `shop.raw.marks`", ["unread-builds marts.scores"]],
    ["SELECT id FROM `shop.raw.marks` WHERE loaded_at > @run_time", []],
    ["SELECT id, CURRENT_TIMESTAMP() AS taken FROM `shop.raw.marks`", []],
  ])(
    "takes a query with a destination to overwrite only if it would else add duplicates: %s",
    async (sql, expected) => {
      const rows = hourly((at, _, hour) => hour === 6 && dashboard(at(0.5), "marts.scores")).map((row) =>
        row.statement_type === "CREATE_TABLE_AS_SELECT" ? { ...row, statement_type: "SELECT", query: sql } : row,
      );
      expect(await listSavings(rows)).toEqual(expected);
    },
  );

  it("follows the chain upstream", async () => {
    const rows = hourly((at, _, hour) => [
      model(at(0.3), "ranks", ["marts.scores"], billed(100)),
      hour === 6 && dashboard(at(0.5), "marts.ranks"),
    ]);
    expect((await savingsOf(rows.flat().filter(Boolean))).usdPerMonth).toBeCloseTo(usdOfRuns(46), 1);
  });

  it.each([
    ["it is read every hour", hourly((at) => dashboard(at(0.5), "marts.scores"))],
    ["it is exported every hour", hourly((at) => transfer("EXTRACT", at(0.5), null))],
    ["nothing has read it, in too short a history to say so", hourly(() => [])],
    [
      "each run appends",
      eachHour(DAYS, (at, _, hour) => [
        load(at(0), "raw.marks"),
        insert(at(0.2), "marts.log", ["raw.marks"], 1000, billed(100)),
        hour === 6 && dashboard(at(0.5), "marts.log"),
      ]),
    ],
    [
      "each run builds on the one before",
      eachHour(DAYS, (at, _, hour) => [
        load(at(0), "raw.marks"),
        model(at(0.2), "log", ["raw.marks", "marts.log"], billed(100)),
        hour === 6 && dashboard(at(0.5), "marts.log"),
      ]),
    ],
    [
      "people read a nightly table on no fixed day",
      eachDay(35, (at, day) => [
        load(at(1), "raw.marks"),
        model(at(4), "scores", ["raw.marks"]),
        day % 4 === 0 && dashboard(at(9), "marts.scores"),
      ]),
    ],
  ])("finds nothing when %s", async (_, rows) => expect(await listSavings(rows)).toEqual([]));
});

describe("unchanged-input", () => {
  const hourly = (options = () => ({}), more = () => []) =>
    eachHour(DAYS, (at, day, hour) => [
      hour === 0 && load(at(0), "raw.products"),
      model(at(0.2), "catalog", ["raw.products"], { ...billed(100), ...options(day, hour) }),
      dashboard(at(0.6), "marts.catalog"),
      ...[more(at, day, hour)].flat(),
    ]);

  it("is exact when the bytes show that nothing was streamed in", async () => {
    expect((await savingsOf(hourly())).savings).toMatchObject([
      { kind: "unchanged-input", certainty: "exact", assumption: null, usdPerMonth: expect.closeTo(usdOfRuns(23), 1) },
    ]);
  });

  it("is conditional when the build reads the clock", async () => {
    const { savings } = await savingsOf(hourly(() => ({ edit: "WHERE CURRENT_TIMESTAMP() < ends" })));
    expect(savings).toMatchObject([{ certainty: "if", assumption: expect.stringContaining("time of the run") }]);
  });

  it("follows the chain downstream", async () => {
    const rows = hourly(undefined, (at) => [
      model(at(0.4), "prices", ["marts.catalog"], billed(50)),
      dashboard(at(0.7), "marts.prices"),
    ]);
    expect(await listSavings(rows)).toEqual(["unchanged-input marts.catalog", "unchanged-input marts.prices"]);
  });

  const update = (at) =>
    query(at(0.1), "UPDATE `shop.raw.products` SET price = 1 WHERE TRUE", {
      to: "raw.products",
      statement_type: "UPDATE",
      user_email: account("shop"),
      ...billed(0.1),
    });
  it.each([
    ["rows are streamed in between the loads", hourly((day, hour) => billed(100 + day / 10 + hour / 1000)), {}],
    ["an UPDATE changes the input", hourly(undefined, update), {}],
    ["an ignored job changes the input", hourly(undefined, update), { ignore: [{ principal: account("shop") }] }],
  ])("finds nothing when %s", async (_, rows, settings) => expect(await listSavings(rows, settings)).toEqual([]));
});

describe("uncached-query", () => {
  const SQL = "SELECT COUNT(*) FROM `shop.product.usage` WHERE plan = 'pro'";
  const CLOCK = `${SQL} AND at > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY)`;
  const panel = (sqlOf, options = () => ({})) =>
    eachHour(9, (at, day, hour) => [
      hour % 12 === 0 && load(at(0), "product.usage"),
      ...range(2).map((i) => {
        const run = 48 * day + 2 * hour + i;
        return query(at(0.1 + i / 2), sqlOf(run), { reads: ["product.usage"], ...billed(100), ...options(run) });
      }),
    ]);

  it.each([
    ["CURRENT_TIMESTAMP", () => CLOCK],
    ["a changing comment", (run) => `/* request ${run} */ ${SQL}`],
  ])("names %s as the obstacle", async (obstacle, sqlOf) => {
    expect((await savingsOf(panel(sqlOf))).savings).toMatchObject([
      {
        title: expect.stringContaining(`${obstacle} keeps it out of the cache`),
        usdPerMonth: expect.closeTo(usdOfRuns(46), 1),
      },
    ]);
  });

  it.each([
    ["each run has other literals", panel((run) => `/* request ${run} */ ${CLOCK} AND id = ${run}`)],
    ["it has parameters", panel(() => `${CLOCK} AND id = @id`)],
    ["nothing in its text is an obstacle", panel(() => `/* panel */ ${SQL}`)],
    [
      "its table is streamed into",
      panel(
        () => CLOCK,
        (run) => billed(100 + run / 1000),
      ),
    ],
    [
      "each run is another user's",
      panel(
        () => CLOCK,
        (run) => ({ user_email: `user${run}@example.com` }),
      ),
    ],
  ])("finds nothing when %s", async (_, rows) => expect(await listSavings(rows)).toEqual([]));
});
