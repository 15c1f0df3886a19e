import { describe, expect, test } from "vitest";
import { DAY, isoTime } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { Ledger } from "../../src/findings/ledger.js";
import { takeEvents } from "../../src/notify/follow.js";
import { createRouter } from "../../src/notify/router.js";
import { takeAlerts } from "../../src/notify/take-alerts.js";
import { finding } from "../rig/jobs.js";

const slack = (name) => ({ type: "slack", webhookUrlEnv: name });
const topic = (name) => ({ type: "pubsub", topic: `projects/p/topics/${name}` });
const destinations = { slack: slack("A"), team: slack("B"), pager: slack("C") };
const router = (settings) => createRouter(parseConfig({ destinations, ...settings }), Date.UTC(2026, 2, 5));

describe("by default", () => {
  test.each([
    ["critical", "pipeline", false, true],
    ["warning", "pipeline", false, true],
    ["warning", "pool", false, true],
    ["info", "pipeline", false, false],
    ["critical", "ad-hoc", false, true],
    ["warning", "ad-hoc", false, false],
    ["warning", "ad-hoc", true, true],
    ["info", "ad-hoc", true, true],
  ])("%s, %s, running %s: reaches Slack %s", (severity, kind, running, reaches) => {
    expect(
      router({})
        .channelsFor(finding({ severity, running, workload: { kind } }))
        .has("slack"),
    ).toBe(reaches);
  });
});

describe("routes", () => {
  const routes = [
    { match: { severity: "critical" }, to: "pager", mention: "here", continue: true },
    { match: { labels: { team: "growth" } }, to: ["team", "slack"], mention: "S0GROWTH", minSeverity: "info" },
    { match: { project: "sandbox-*" }, to: [] },
    { match: { principal: "ml@*", rule: "slot-*" }, mention: "U0ML" },
    { match: { workload: "model.finance.*" }, to: "team" },
  ];
  test.each([
    [{}, { slack: [] }],
    [{ severity: "critical" }, { pager: ["here"], slack: [] }],
    [
      { severity: "info", workload: { labels: { team: "growth" } } },
      { team: ["S0GROWTH"], slack: ["S0GROWTH"] },
    ],
    [{ workload: { project: "sandbox-1", name: "model.finance.tax" } }, {}],
    [{ workload: { principal: "ml@example.com" } }, { slack: ["U0ML"] }],
    [{ rule: "stage-skew", workload: { principal: "ml@example.com" } }, { slack: [] }],
    [
      { severity: "critical", workload: { name: "model.finance.tax" } },
      { pager: ["here"], team: [] },
    ],
  ])("take %j to %j", (overrides, expected) => {
    expect(Object.fromEntries(router({ routes }).channelsFor(finding(overrides)))).toEqual(expected);
  });
});

/** A ledger and a log. `cycle(routing, ...changes)` applies `[type, finding]` pairs, and says who was told what. */
function createWorld() {
  const [ledger, log] = [new Ledger(), new Map()];
  let nowMs = Date.UTC(2026, 2, 5);
  return (routing, ...changes) => {
    nowMs += 3 * DAY;
    const events = changes.map(([type, one]) => {
      ledger.restore({ finding: { incidentId: `inc-${one.id}`, ...one } });
      ledger.raiseIncident(`inc-${one.id}`, "info");
      return { id: type, type, at: isoTime(nowMs), finding: ledger.get(one.id).finding };
    });
    const topics = takeEvents(log, events, { router: routing, ledger, backfill: false });
    const context = { settings: parseConfig({}), router: routing, ledger, nowMs, backfillOf: () => undefined };
    const told = takeAlerts(log, context).map(({ channel, alert }) => `${channel} ${alert.updates[0].type}`);
    return [...topics.map(([name]) => name), ...told];
  };
}

/** Plays one event, or none, a cycle. Returns who was told what in each. */
function play(settings, steps) {
  const cycle = createWorld();
  return steps.map(([type, severity = "warning", more = {}]) => {
    const status = type === "resolved" || type === "expired" ? type : "open";
    return cycle(router({ ...settings, ...more }), ...(type ? [[type, finding({ severity, status })]] : [])).join(", ");
  });
}

describe("a finding", () => {
  const plain = { defaultRoute: { to: "slack" } };
  const paged = { ...plain, routes: [{ match: { severity: "critical" }, to: "pager" }] };
  const silenced = { silences: [{ match: { id: "0a1b*" }, reason: "Known.", until: "2026-03-06" }] };

  test("that never reached Slack does not resolve there", () => {
    expect(
      play(plain, [
        ["opened", "info"],
        ["resolved", "info"],
      ]),
    ).toEqual(["", ""]);
  });

  test("that worsens past the bar is announced then", () => {
    expect(play(plain, [["opened", "info"], ["worsened"], [], ["expired"]])).toEqual([
      "",
      "slack opened",
      "",
      "slack expired",
    ]);
  });

  test("resolves wherever it was heard of, whatever the routes say by then", () => {
    expect(
      play(paged, [
        ["opened"],
        ["worsened", "critical"],
        ["resolved", "info"],
        ["reopened"],
        ["resolved", "critical"],
        [],
      ]),
    ).toEqual([
      "slack opened",
      "slack worsened, pager opened",
      "slack resolved, pager resolved",
      "slack reopened",
      "",
      "slack resolved",
    ]);
  });

  test("is announced to a channel that a new route adds", () => {
    expect(play(plain, [["opened"], [undefined, "warning", { defaultRoute: { to: ["slack", "team"] } }]])).toEqual([
      "slack opened",
      "team opened",
    ]);
  });

  test("that opens under a silence is announced when the silence is removed, unless it has closed", () => {
    expect(play(plain, [["opened", "warning", silenced], [], []])).toEqual(["", "slack unsilenced", ""]);
    expect(play(plain, [["opened", "warning", silenced], ["resolved"]])).toEqual(["", ""]);
  });

  test("goes to a routed topic from its first match until it closes, and always to an unrouted one", () => {
    const settings = {
      destinations: { all: topic("all"), grave: topic("grave") },
      routes: [{ match: { severity: "critical" }, to: "grave" }],
    };
    expect(play(settings, [["opened"], ["worsened", "critical"], ["resolved"], ["reopened"]])).toEqual([
      "all",
      "grave, all",
      "grave, all",
      "all",
    ]);
  });
});

test("a channel that knew a duplicate gets no message of the merge, and is notified when the other finding closes", () => {
  const cycle = createWorld();
  const routes = router({ routes: [{ match: { id: "duplicate" }, to: "team" }], defaultRoute: { to: "slack" } });
  const [kept, duplicate] = [finding({ id: "kept" }), finding({ id: "duplicate" })];
  const merged = { ...duplicate, status: "expired", expiry: { reason: "merged", mergedInto: "kept" } };
  expect(cycle(routes, ["opened", kept], ["opened", duplicate])).toEqual(["slack opened", "team opened"]);
  expect(cycle(routes, ["expired", merged])).toEqual([]);
  expect(cycle(routes, ["resolved", { ...kept, status: "resolved" }])).toEqual(["slack resolved", "team resolved"]);
});

test("a standing cost whose workload pauses is not announced again when it resumes, and its fix is", () => {
  const [cycle, routes] = [createWorld(), router({ defaultRoute: { to: "slack" } })];
  const steps = [
    ["opened", finding()],
    ["expired", finding({ status: "expired", expiry: { reason: "stopped" } })],
    ["reopened", finding()],
    ["resolved", finding({ status: "resolved" })],
  ];
  expect(steps.map((step) => cycle(routes, step).join())).toEqual([
    "slack opened",
    "slack expired",
    "",
    "slack resolved",
  ]);
});

describe("a reservation's finding", () => {
  const workload = { kind: "pool", subject: "reservation", project: "sandbox", projects: ["sandbox", "shop", "ads"] };
  const shared = finding({ workload });
  const silence = (project) => ({ silences: [{ match: { project }, reason: "Known.", until: "2026-03-06" }] });

  test("takes the routes of each of its projects", () => {
    const routes = [
      { match: { project: "sandbox" }, to: [] },
      { match: { project: "ads" }, to: "team" },
    ];
    expect([
      ...router({ routes, defaultRoute: { to: "slack" } })
        .channelsFor(shared)
        .keys(),
    ]).toEqual(["slack", "team"]);
  });

  test("is not routed for a project that is silenced, and is silenced once each of them is", () => {
    const routes = [{ match: { project: "ads" }, to: "team" }];
    const silences = ["sandbox", "shop", "ads"].flatMap((project) => silence(project).silences);
    expect([
      ...router({ routes, silences: silences.slice(0, 2) })
        .channelsFor(shared)
        .keys(),
    ]).toEqual(["team"]);
    expect(router({ silences }).isSilenced(shared)).toBe(true);
  });

  test("is muted only by a silence that covers all its projects", () => {
    expect([silence("sandbox"), silence(["s*", "ads"])].map((one) => router(one).isSilenced(shared))).toEqual([
      false,
      true,
    ]);
  });
});

test("a topic that is routed critical findings gets the warnings of a critical incident", () => {
  const routing = router({
    destinations: { pager: topic("pager") },
    routes: [{ match: { severity: "critical" }, to: "pager" }],
  });
  const warnings = [finding({ severity: "warning" }), finding({ severity: "warning", incidentSeverity: "critical" })];
  expect(warnings.map(routing.topicsFor)).toEqual([[], ["pager"]]);
});
