import { hash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { sum } from "../../src/base/statistics.js";
import { DAY, HOUR } from "../../src/base/units.js";
import { maskSql } from "../../src/job/sql-text.js";
import { readDays } from "../../src/workloads/history/daily-totals.js";
import { identify } from "../../src/workloads/identity.js";
import { dropRepeats, markLists } from "../../src/workloads/volatile/lists.js";
import { patternInput, patternOf, readTokens } from "../../src/workloads/volatile/tokens.js";
import { daysOf, workloadOf } from "../../src/workloads/workload.js";
import { listStubs } from "../../src/workloads/stubs.js";
import { jobOn, nightly, play, repeat, reread, workloadCount } from "../rig/engine.js";
import { START, job } from "../rig/jobs.js";

const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const bytesOf = (seed) => [...hash("sha256", `${seed}`, "buffer")];
const random = (seed, length, alphabet = `${LETTERS}0123456789`) =>
  bytesOf(seed)
    .slice(0, length)
    .map((byte) => alphabet[byte % alphabet.length])
    .join("");
/** A list of another length on each day. `item` gets a random byte. */
const list = (day, separator, item) =>
  bytesOf(day)
    .slice(0, 3 + ((day * 7) % 29))
    .map(item)
    .join(separator);

const SELECT = "SELECT region, SUM(amount) FROM `shop.raw.orders` GROUP BY 1";
const into = (table, query = SELECT) => ({ query: `CREATE TABLE \`shop.${table}\` AS ${query}` });
const plain = (make) => (day) => ({ destination: undefined, ...make(day) });
const nullOr = (value) => (byte) => (byte % 2 ? "NULL" : value);

describe("one statement, whose fivefold rise is found", () => {
  const cases = [
    ["a suffix of letters and digits", (day) => into(`stage.orders_${random(day, 8)}`)],
    ["a suffix of letters", (day) => into(`stage.orders_${random(day, 8, LETTERS)}`)],
    ["a short suffix", (day) => into(`stage.orders_${random(day, 4)}`)],
    ["a counter", (day) => into(`stage.orders_run_${95 + day}`)],
    ["a temporary dataset", (day) => into(`tmp_${random(day, 8, LETTERS)}.orders`)],
    ["a destination", (day) => ({ query: SELECT, destination: `shop.scratch.result_${random(day, 10)}` })],
    ["numbered aliases", (day) => ({ query: `SELECT a AS col${600 + 2 * day}, b AS col${601 + 2 * day} FROM raw.t` })],
    [
      "aliases that a BI tool makes for any viewer",
      (day) => ({
        query: `SELECT region AS qt_${random(day, 10)} FROM raw.orders`,
        labels: { requestor: "looker_studio" },
        principal: `viewer${day % 5}@example.com`,
      }),
    ],
    [
      "inserted rows",
      (day) => ({ query: `INSERT d.log VALUES ${list(day, ", ", (b) => `(1, ${nullOr("'a'")(b)})`)}` }),
    ],
    [
      "rows joined by UNION ALL",
      (day) => ({ query: `INSERT d.log ${list(day, " UNION ALL ", (b) => `SELECT 1 AS a, ${nullOr("2")(b)} AS b`)}` }),
    ],
    [
      "an array of rows",
      (day) => into("d.log", `SELECT * FROM UNNEST([${list(day, ", ", (b) => `STRUCT(${nullOr("TRUE")(b)} AS a)`)}])`),
    ],
    [
      "values joined by OR",
      (day) => ({ query: `SELECT a FROM raw.t WHERE ${list(day, " OR ", () => "id = 1")} LIMIT 5` }),
    ],
    [
      "exclusions joined by AND",
      (day) => ({ query: `SELECT a FROM raw.t WHERE ${list(day, " AND ", () => "url NOT LIKE 'a'")}` }),
    ],
    [
      "the branches of a CASE",
      (day) => ({ query: `UPDATE d.t SET a = CASE id ${list(day, " ", () => "WHEN 1 THEN 'a'")} END WHERE TRUE` }),
    ],
    [
      "parameters in a list",
      (day) => ({ query: `SELECT a FROM raw.t WHERE a IN (${list(day, ",", (b) => `@p${b}`)})` }),
    ],
  ];

  it.each(cases.flatMap(([name, make]) => [24, 1].map((hours) => [name, hours, make])))(
    "through %s, at cycles of %d h",
    (_, hours, make) => {
      const jobs = nightly([...repeat(14, 2), ...repeat(5, 10)], plain(make));
      const { state, events } = play(jobs, { everyMs: hours * HOUR });
      expect(workloadCount(state)).toBe(1);
      expect(events.filter(({ finding }) => finding.rule === "slot-regression")).toMatchObject([{ type: "opened" }]);
    },
  );

  it.each([24, 1])("although its task gained labels the day before, at cycles of %d h", (hours) => {
    const jobs = nightly([...repeat(14, 2), ...repeat(7, 10)], (day) => ({
      ...plain(cases[0][1])(day),
      labels: day < 13 ? {} : { "airflow-dag": "daily", "airflow-task": "orders" },
    }));
    const { state, events } = play(jobs, { everyMs: hours * HOUR });
    expect(workloadCount(state)).toBe(1);
    expect(events).toMatchObject([{ type: "opened", finding: { rule: "slot-regression" } }]);
    expect(events[0].finding.cause).not.toBe("query-changed");
  });

  it.each([24, 1])("although its task was renamed the day before, at cycles of %d h", (hours) => {
    const jobs = nightly([...repeat(14, 2), ...repeat(7, 10)], (day) => ({
      ...plain(cases[0][1])(day),
      labels: { "airflow-dag": "daily", "airflow-task": day < 13 ? "load" : "orders" },
    }));
    const { state, events } = play(jobs, { everyMs: hours * HOUR });
    expect(workloadCount(state)).toBe(1);
    expect(events.filter(({ finding }) => finding.rule === "slot-regression")).toMatchObject([{ type: "opened" }]);
  });

  it("is named for the table that it writes, and has the runs from before it was learned", () => {
    const { state } = play(nightly(repeat(8, 2), plain(cases[0][1])));
    const [statement] = state.statements.values();
    expect(statement.identity.name).toBe("stage.orders_*");
    expect(statement.firstMs).toBeLessThan(START + DAY);
  });

  it("has no more runs from its first days than from later ones, however often it ran", () => {
    const jobs = Array.from({ length: 4 * 48 }, (_, run) => jobOn(0, run / 2, plain(cases[0][1])(run)));
    const { state } = play(jobs, { everyMs: HOUR });
    const statement = [...state.statements.values()].find(({ identity }) => identity.writes === "stage.orders_*");
    const runs = workloadOf([statement], calendarIn("UTC")).runs();
    expect(runs.filter(({ endMs }) => endMs < START + DAY)).toHaveLength(6);
  });
});

/** `makeOn` gives the jobs of a day, which run a minute apart. */
const history = (days, makeOn) =>
  Array.from({ length: days }, (_, day) =>
    [makeOn(day)]
      .flat()
      .map((columns, i) => jobOn(day, (columns.hour ?? 3) + i / 60, { destination: undefined, ...columns })),
  ).flat();

describe("statements that stay apart", () => {
  const NAMES = ["alpine", "bistro", "canyon", "dahlia", "empire", "fabric", "galaxy", "harbor", "indigo", "jungle"];
  const tenants = (ids) => ids.map((id) => into(`marts.orders_${id}`));

  it.each([
    ["numbered tenants that run daily", () => tenants([1001, 1002, 1003, 1004, 1005, 1006])],
    ["tenants with random ids that run daily", () => tenants([1, 2, 3, 4, 5].map((id) => random(id, 8)))],
    ["tenants of which one joins each day", (day) => tenants(Array.from({ length: day + 1 }, (_, i) => `c${100 + i}`))],
    ["a backfill of one named tenant a day", (day) => tenants([NAMES[day]])],
    ["a dataset for each CI build", (day) => into(`ci_${random(day, 8)}.orders`)],
    ["a column a day", (day) => ({ query: `SELECT SUM(${NAMES[day]}) FROM raw.orders` })],
    [
      "numbered columns that each have a tile",
      () => [1, 2, 3, 4, 5].map((n) => ({ query: `SELECT q${n} FROM raw.t` })),
    ],
    [
      "tables that different people make",
      (day) => ({ ...into(`stage.orders_${random(day, 8)}`), principal: `${NAMES[day]}@example.com` }),
    ],
    [
      "tables that someone makes at any time of day",
      (day) => (day < 6 ? { ...into(`stage.orders_${random(day, 8)}`), hour: 4 * day } : []),
    ],
    ["a burst within one day", (day) => (day === 3 ? tenants(NAMES.map((_, i) => random(i, 8))) : [])],
    [
      "the same suffixes under different tasks",
      (day) => ({ ...into(`stage.t_${random(day, 8)}`), labels: { "airflow-dag": "d", "airflow-task": NAMES[day] } }),
    ],
    [
      "lists on different columns",
      (day) => ({ query: `SELECT a FROM raw.t WHERE ${list(day, " OR ", () => `${NAMES[day]} = 1`)}` }),
    ],
    [
      "long queries that differ only past the text that is kept",
      (day) => ({
        query: `SELECT ${"a = 1 OR ".repeat(1000)} ${NAMES[day]} FROM raw.t`,
        hour: (day * 7) % 24,
        principal: NAMES[day],
      }),
    ],
  ])("%s", (_, makeOn) => {
    const jobs = history(10, makeOn);
    const { state } = play(jobs);
    const own = new Set(jobs.map((one) => identify(one).fingerprint));
    expect(
      new Set([
        ...state.statements.keys(),
        ...[...state.stubs.values()].flatMap((own) => Array.from(listStubs(own), ([id]) => id)),
      ]),
    ).toEqual(own);
  });

  it("two statements that both have generated names", () => {
    const jobs = history(10, (day) =>
      ["orders", "carts"].map((name) => into(`stage.t_${random(name + day, 8)}`, `SELECT a FROM raw.${name}`)),
    );
    expect(workloadCount(play(jobs).state)).toBe(2);
  });

  it("weekly tenants, once they have come back, even if the history is read again", () => {
    const jobs = history(22, (day) => tenants([0, 1].map((i) => `t${1000 + 2 * (day % 7) + i}`)));
    const { state, config } = play(jobs.slice(0, 24));
    const countJobs = () =>
      sum(
        [
          ...[...state.statements.values()].flatMap((statement) => daysOf(statement, calendarIn("UTC"))),
          ...[...state.oneOffs.values()].flatMap(({ days }) => readDays(days)),
        ].map(({ totals }) => totals.jobs),
      );
    expect(countJobs()).toBe(24);
    reread(state, jobs, START, START + 12 * DAY, config);
    expect(countJobs()).toBe(24);

    play(jobs.slice(24), { state });
    const running = [...state.statements.values()].filter(({ lastMs }) => lastMs > START + 15 * DAY);
    expect(new Set(running.map(({ identity }) => identity.writes)).size).toBe(14);
  });
});

describe("lists", () => {
  const shortened = (sql) => {
    const marked = markLists(maskSql(sql).masked);
    return marked && dropRepeats(marked);
  };

  it.each([
    ["SELECT a WHERE b = 1 OR b = NULL OR b = @c GROUP BY 1", "SELECT a WHERE b = ? GROUP BY ?"],
    ["SELECT a WHERE (b = 1 AND c = 2) OR (b = 3 AND c = 4)", "SELECT a WHERE (b = ? AND c = ?)"],
    ["SELECT a WHERE x AND (b = 1 OR b = 2 OR c = 3)", "SELECT a WHERE x AND (b = ? OR c = ?)"],
    ["SELECT a WHERE b != 1 AND b != 2 AND c OR d", "SELECT a WHERE b != ? AND c OR d"],
    ["SELECT CASE WHEN a = 1 THEN 2 WHEN a = 3 THEN NULL ELSE 4 END", "SELECT CASE WHEN a = ? THEN ? ELSE ? END"],
    ["SELECT CASE WHEN a OR a THEN 1 WHEN a OR a OR a THEN 2 END", "SELECT CASE WHEN a THEN ? END"],
    ["SELECT a WHERE b BETWEEN 1 AND 2 OR b BETWEEN 3 AND 4", "SELECT a WHERE b BETWEEN ? AND ?"],
    ["SELECT a WHERE b IN (DATE '1', DATE '2')", "SELECT a WHERE b IN (?)"],
    ["SELECT 1, f(2) UNION ALL SELECT NULL, f(3) ORDER BY 1", "SELECT ?, f(?) ORDER BY ?"],
    ["INSERT d.t (a, b) VALUES (1, NOW()), (NULL, NULL)", "INSERT d.t (a, b) VALUES (?)"],
  ])("in %s leave one item", (sql, expected) => expect(shortened(sql)).toBe(expected));

  it.each([
    "SELECT a WHERE b = 1 OR c = 1",
    "SELECT a WHERE tab = 1 OR b = 1",
    "SELECT a WHERE b BETWEEN 1 AND 2 AND c BETWEEN DATE('1') AND DATE('2')",
    "SELECT a WHERE b > 1 AND b < 2",
    "SELECT CASE WHEN a THEN 1 END, CASE WHEN a THEN 2 END",
    "SELECT a WHERE b IS NULL OR b IS TRUE",
    "SELECT a WHERE b IN (1, 2, 3)",
    "SELECT SUBSTR(a, 1, 2), b, b WHERE c OR d GROUP BY 1, 2",
    "SELECT a FROM d.t UNION ALL SELECT a FROM d.u",
    "SELECT a FROM d.t WHERE ((b OR",
  ])("are not in %s", (sql) => expect(shortened(sql)).toBeUndefined());

  it("have a pattern that fits other lengths, and no other statement", () => {
    const where = (condition) => identify(job({ query: `SELECT a FROM d.t WHERE ${condition} LIMIT 5` }));
    const pattern = new RegExp(patternOf(readTokens(where("b = 1 OR b = 2")), []));
    expect(patternInput(where("b = 1 OR b = NULL OR b = @c OR b = DATE '1'"))).toMatch(pattern);
    for (const other of ["b = 1 OR c = 2", "b = 1 OR b = c", "b = 1 OR b = 2 AND c"])
      expect(patternInput(where(other))).not.toMatch(pattern);
  });
});
