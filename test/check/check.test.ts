import { describe, expect, test } from "vitest";
import { checkAgainstJobs } from "../../src/app/check.js";
import { GIB, HOUR, MINUTE, isoTime } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { parseRunResults } from "../../src/sources/file/run-results.js";
import { isWeekday, range, timeOf } from "../rig/histories.js";
import { build, query } from "../rig/pipelines.js";
import { MAIN } from "../rig/reservations.js";
import { built, runResults } from "../rig/run-results.js";

/** At these prices, a build of cost 1 is a dollar on demand, and two on a reservation. */
const config = parseConfig({ pricing: { onDemandUsdPerTib: 102.4, usdPerSlotHour: 2 } });
const ON_DEMAND = { reservation_id: null, edition: null };

async function check(rows, change, base?, args?) {
  const read = (models) => parseRunResults(runResults([models].flat(), args), "results.json");
  const source = await openRowSource(rows.flat(9), config);
  return checkAgainstJobs(config, source, source.lastJobMs, { change: read(change), base: base && read(base) });
}
const checkOne = async (...args) => (await check(...args)).models[0];

const days = (make, count = 21) => range(count).flatMap((day) => make(timeOf(day, 5), day) || []);
const nightly = (name, optionsOn = () => ({}), count?) =>
  days((at, day) => build(at, name, ["raw.orders"], { ...ON_DEMAND, ...optionsOn(day) }), count);
const statement = (at, sql, statement_type, to, { target = "prod", node = "orders", ...options } = {}) =>
  query(at, `/* {"app": "dbt", "target_name": "${target}", "node_id": "model.shop.${node}"} */ ${sql}`, {
    ...{ reads: ["raw.orders"], to, statement_type, ...ON_DEMAND, ...options },
  });
const create = (at, to, options) =>
  statement(at, `CREATE OR REPLACE TABLE \`shop.${to}\` AS SELECT 1`, "CREATE_TABLE_AS_SELECT", to, options);
const merge = (at, options?) =>
  statement(at, "MERGE INTO `shop.marts.orders` USING `shop.raw.orders` ON FALSE", "MERGE", "marts.orders", options);

const ORDERS = nightly("orders");
const dollars = (usd) => expect.toSatisfy((value) => Math.abs(value - usd) <= Math.abs(usd) * 0.03);

describe("a month's change", () => {
  test.each([
    ["a nightly model", ORDERS, 30],
    ["an hourly one", days((at) => range(24).map((hour) => create(at + hour * HOUR, "marts.orders")), 10), 720],
    ["one that rests at weekends", days((at, day) => isWeekday(day) && create(at, "marts.orders")), 21.4],
    ["a weekly one", days((at, day) => day % 7 === 0 && create(at, "marts.orders"), 36), 4.3],
  ])("of %s counts its runs", async (_, rows, runs) => {
    expect(await checkOne(rows, built("orders", { cost: 3 }))).toMatchObject({
      compared: true,
      usdPerMonth: dollars(2 * runs),
      production: { runsPerMonth: dollars(runs), usdPerMonth: dollars(runs), pricedBy: ["user"] },
    });
  });

  test("is in what production pays for", async () => {
    const rows = [ORDERS, days((at) => build(at, "reserved", ["raw.orders"]))];
    const changes = (response) => check(rows, [built("orders", response), built("reserved", response)]);
    expect((await changes({ slot_ms: 3 * HOUR })).models).toMatchObject([
      { usdPerMonth: 0, build: { unit: "bytes" } },
      { usdPerMonth: dollars(120), build: { unit: "slot-ms" } },
    ]);
    expect((await changes({ bytes_billed: 30 * GIB })).usdPerMonth).toEqual(dollars(60));
  });

  test("counts the bytes of CI on a reservation, which bills none", async () => {
    expect((await check(ORDERS, built("orders", { cost: 2, bytes_billed: 0 }))).usdPerMonth).toEqual(dollars(30));
  });

  test("is negative for a saving, and the total is net", async () => {
    const result = await check(
      [ORDERS, nightly("items")],
      [built("orders", { cost: 0.25 }), built("items", { cost: 2 })],
    );
    expect(result).toMatchObject({ usdPerMonth: dollars(7.5), models: [{ usdPerMonth: dollars(-22.5) }, {}] });
  });

  test("starts from the version that runs today", async () => {
    const rows = nightly("orders", (day) => (day >= 19 ? { cost: 4, edit: "JOIN b USING (id)" } : {}));
    expect((await check(rows, built("orders", { cost: 4 }))).usdPerMonth).toBe(0);
    expect((await check(rows, built("orders", { cost: 8 }))).usdPerMonth).toEqual(dollars(120));
  });

  test.each([
    [
      "a developer's builds",
      days((at, day) => day % 3 === 0 && create(at + day * 29 * MINUTE, "dbt_kim.orders", { target: "dev" })),
    ],
    [
      "CI's builds",
      days((at, day) => create(at + day * 37 * MINUTE, `ci_pr_${day}.orders`, { target: "ci", cost: 3 })),
    ],
    ["a hook", days((at) => statement(at, "INSERT `shop.audit.log` SELECT 1", "INSERT", "audit.log", { cost: 9 }))],
    ["a failed build", [create(timeOf(20, 9), "marts.orders", { cost: 50, error_result: { reason: "invalidQuery" } })]],
  ])("is not moved by %s", async (_, others) => {
    const rows = [days((at) => create(at, "marts.orders")), others];
    expect((await check(rows, built("orders", { cost: 3 }))).usdPerMonth).toEqual(dollars(60));
  });

  test("adds up the targets that build the model", async () => {
    const rows = days((at) => [
      create(at, "us.orders", { target: "us" }),
      create(at, "eu.orders", { target: "eu", cost: 2 }),
    ]);
    expect((await check(rows, built("orders", { cost: 0.2 }), built("orders", { cost: 0.1 }))).usdPerMonth).toEqual(
      dollars(90),
    );
    expect((await check(rows, built("orders"))).usdPerMonth).toBe(0);
  });

  test.each([
    ["labels", { node_id: "model_shop_orders", target_name: "prod" }],
    ["its table", { dbt_invocation_id: "1" }],
  ])("finds a model with no query comment by %s", async (_, labels) => {
    const rows = nightly("orders", () => ({
      query: "CREATE OR REPLACE TABLE `shop.marts.orders` AS SELECT 1",
      labels,
    }));
    expect((await check(rows, built("orders", { cost: 2 }))).usdPerMonth).toEqual(dollars(30));
  });

  test("of an increment leaves out a full refresh, and says what dbt does not report", async () => {
    const rows = days((at, day) =>
      day === 20
        ? create(at, "marts.orders", { cost: 500 })
        : [create(at, "marts.orders__dbt_tmp", { cost: 4 }), merge(at + 5 * MINUTE)],
    );
    expect(await checkOne(rows, built("orders", { code: "MERGE", cost: 2 }))).toMatchObject({
      usdPerMonth: dollars(30),
      notes: [expect.stringContaining("only its last job")],
    });
    expect((await check(rows, built("orders", { code: "SCRIPT", cost: 5 }))).usdPerMonth).toBe(0);
  });
});

describe("an increment that first fills __dbt_tmp", () => {
  const production = days((at) => [create(at, "marts.orders__dbt_tmp", { cost: 4 }), merge(at + 5 * MINUTE)]);
  const atMs = timeOf(20, 12);
  const staged = (cost, at = atMs, dataset = "ci_pr_7") =>
    create(at, `${dataset}.orders__dbt_tmp`, { target: "ci", cost });
  const merged = (options?) => built("orders", { code: "MERGE", atMs, ...options });

  test.each([
    [14, 300],
    [4, 0],
    [2, -60],
  ])("is compared whole when the history has CI's job, of cost %d", async (cost, usd) => {
    expect(await checkOne([production, staged(cost)], merged())).toMatchObject({
      usdPerMonth: dollars(usd),
      production: { usdPerMonth: dollars(150) },
      notes: [],
    });
  });

  test("is compared whole with a base", async () => {
    const rows = [production, staged(5), staged(2, atMs - HOUR)];
    expect((await check(rows, merged(), merged({ atMs: atMs - HOUR }))).usdPerMonth).toEqual(dollars(150));
  });

  test.each([
    ["no job of CI", []],
    ["only an earlier build's job", staged(14, atMs - HOUR)],
    ["only another pull request's job", staged(14, atMs, "ci_pr_8")],
  ])("is not called unchanged with %s", async (_, others) => {
    expect(await checkOne([production, others], merged())).toMatchObject({
      compared: false,
      reason: expect.stringContaining("__dbt_tmp"),
    });
  });
});

test("today's cost is that of `top`, and slots that are held after a run do not grow with it", async () => {
  const reserved = { reservation_id: MAIN, edition: "ENTERPRISE", minutes: 0.9, total_slot_ms: 100 * MINUTE };
  const timeline = range(9 * 1440).map((minute) => ({
    period_start: isoTime(timeOf(0) + minute * MINUTE),
    reservation_id: MAIN,
    edition: "ENTERPRISE",
    slots_assigned: 0,
    period_autoscale_slot_seconds: minute % 1440 === 300 ? 60 * 200 : 0,
  }));
  const settings = parseConfig({});
  const source = await openRowSource([nightly("orders", () => reserved, 9), timeline].flat(9), settings);
  const change = parseRunResults(runResults([built("orders", { slot_ms: 200 * MINUTE })]), "results.json");
  expect((await checkAgainstJobs(settings, source, source.lastJobMs, { change })).models).toMatchObject([
    { usdPerMonth: dollars(3), production: { usdPerMonth: dollars(6), pricedBy: ["timeline", "list"] } },
  ]);
});

describe("the usual spread", () => {
  /** Log-normal noise, the same in each run of the test. */
  function noise(sigma, seed = 1) {
    const uniform = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
    return () => Math.exp(sigma * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()));
  }

  test.each([
    [0.1, 2],
    [0.3, 6],
  ])("with noise of %f hides few changes of %ix, and shows few where there is none", async (sigma, factor) => {
    const next = noise(sigma);
    const names = range(100).map((i) => `m_${String.fromCharCode(97 + (i % 10), 97 + i / 10)}`);
    const rows = names.map((name) =>
      days((at) => build(at, name, ["raw.orders"], { total_slot_ms: Math.round(HOUR * next()) })),
    );
    const builds = (cost) => names.map((name) => built(name, { cost: cost * next() }));
    const changed = async (...args) => (await check(rows, ...args)).models.filter((one) => one.usdPerMonth).length;
    expect(await changed(builds(1))).toBeLessThanOrEqual(2);
    expect(await changed(builds(1), builds(1))).toBeLessThanOrEqual(2);
    expect(await changed(builds(factor))).toBeGreaterThanOrEqual(90);
  });

  test("covers the busy days of the week, however often the model runs", async () => {
    const rows = days((at, day) =>
      range(6).map((i) => create(at + 3 * i * HOUR, "marts.orders", { cost: day % 7 < 2 ? 3 : 1 })),
    );
    expect((await check(rows, built("orders", { cost: 3 }))).usdPerMonth).toBe(0);
  });

  test("does not hide a small change in steady bytes", async () => {
    expect((await check(ORDERS, built("orders", { cost: 1.02 }))).usdPerMonth).toBe(0);
    expect((await check(ORDERS, built("orders", { cost: 1.1 }))).usdPerMonth).toEqual(dollars(3));
  });
});

describe("with a base", () => {
  test("the ratio applies to production's cost, also below the least that BigQuery bills", async () => {
    const sample = (mib) => built("orders", { bytes_processed: mib * 2 ** 20, bytes_billed: 10 * 2 ** 20 });
    expect((await check(ORDERS, sample(6), sample(2))).usdPerMonth).toEqual(dollars(60));
  });

  test("two full builds of an incremental model are not priced, but a rise is noted", async () => {
    expect(
      await checkOne(
        days((at) => merge(at)),
        built("orders", { cost: 4 }),
        built("orders"),
      ),
    ).toMatchObject({
      compared: false,
      notes: ["Its full build reads 4x the bytes of the base's."],
    });
  });
});

test.each([
  [/in full, and production adds increments/, days((at) => merge(at)), built("orders", { cost: 400 })],
  [/increment, and production builds it in full/, ORDERS, built("orders", { code: "MERGE" })],
  [/CI failed/, ORDERS, built("orders", { status: "error" })],
  [/CI skipped/, ORDERS, built("orders", { status: "skipped" })],
  [/CI built it as a view/, ORDERS, built("orders", { code: "CREATE VIEW", cost: 0 })],
  [
    /view in production/,
    days((at) =>
      statement(at, "CREATE OR REPLACE VIEW `shop.marts.orders` AS SELECT 1", "CREATE_VIEW", "marts.orders", {
        cost: 0,
      }),
    ),
    built("orders"),
  ],
  [/It is new/, ORDERS, built("other")],
  [/It is new/, [nightly("items"), create(timeOf(20), "ci_pr_7.orders", { target: "ci" })], built("orders")],
  [/stopped/, [nightly("orders", undefined, 5), nightly("items")], built("orders")],
  [/often enough/, nightly("orders", undefined, 1), built("orders")],
  [/no bytes/, ORDERS, built("orders", { cost: 0 })],
  [/no figures/, ORDERS, built("orders", { code: null })],
  [/far less.*--base/, ORDERS, built("orders", { cost: 0.01, rows_affected: 10 })],
  [/--empty/, ORDERS, built("orders"), undefined, { empty: true }],
  [/--sample. Give --base/, ORDERS, built("orders"), undefined, { sample: "3 days" }],
  [/base did not build/, ORDERS, built("orders"), built("items")],
  [/base failed/, ORDERS, built("orders"), built("orders", { status: "error" })],
  [/in full, and the base added/, ORDERS, built("orders"), built("orders", { code: "MERGE" })],
  [
    /too small/,
    days((at) => build(at, "orders", [])),
    built("orders", { slot_ms: 900 }),
    built("orders", { slot_ms: 90 }),
  ],
])("it refuses with the reason %s", async (reason, ...args) => {
  expect(await check(...args)).toMatchObject({
    usdPerMonth: 0,
    models: [{ compared: false, usdPerMonth: null, reason: expect.stringMatching(reason) }],
  });
});

test("a new model is noted only if its build is large", async () => {
  const { models } = await check(ORDERS, [built("small"), built("large", { cost: 200 })]);
  expect(models.map(({ notes }) => notes)).toEqual([[], ["Its build in CI read 2 TiB and used 200 slot-hours."]]);
});

test("it lists what pipelines build from a model, and notes a large change in rows", async () => {
  const rows = [
    ORDERS,
    days((at) => [build(at + HOUR, "sales", ["marts.orders"]), build(at + 2 * HOUR, "finance", ["marts.sales"])]),
  ];
  const { models } = await check(rows, [
    built("orders", { rows_affected: 4000 }),
    built("sales", { rows_affected: 1100 }),
  ]);
  expect(models).toMatchObject([
    { downstream: ["shop.marts.sales", "shop.marts.finance"], rows: { before: 1000, after: 4000 } },
    { downstream: ["shop.marts.finance"], rows: undefined },
  ]);
});

test("a history with no dbt job gets a warning", async () => {
  const { warnings } = await check([query(timeOf(0), "SELECT 1")], built("orders"));
  expect(warnings).toEqual([expect.stringContaining("no dbt job")]);
});
