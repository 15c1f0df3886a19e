import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/config/index.js";
import { takeEvent, takeNotifications } from "../../src/notify/notification-log.js";
import { createRouter } from "../../src/notify/router.js";
import { newState } from "../../src/state/contents.js";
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

/** Plays one event, or none, a cycle. Returns who was told what in each. */
function play(settings, steps) {
  const { notificationLog } = newState();
  return steps.map(([type, severity = "warning", more = {}]) => {
    const routing = router({ ...settings, ...more });
    const status = type === "resolved" || type === "expired" ? type : "open";
    const now = finding({ severity, status });
    const topics = type ? takeEvent(notificationLog, { id: type, type, finding: now }, routing, undefined) : [];
    const told = takeNotifications(notificationLog, status === "open" ? [now] : [], routing, () => false);
    return [...topics.map(([name]) => name), ...told.map(({ channel, update }) => `${channel} ${update.type}`)].join(
      ", ",
    );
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
      play(paged, [["opened"], ["worsened", "critical"], ["resolved", "info"], ["reopened"], ["resolved", "critical"]]),
    ).toEqual([
      "slack opened",
      "slack worsened, pager opened",
      "slack resolved, pager resolved",
      "slack reopened",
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
  const { notificationLog: log } = newState();
  const routes = router({ routes: [{ match: { id: "duplicate" }, to: "team" }], defaultRoute: { to: "slack" } });
  const [kept, duplicate] = [finding({ id: "kept" }), finding({ id: "duplicate" })];
  const step = (open, ...changes) => {
    for (const [type, one] of changes)
      takeEvent(log, { id: type, type, at: one.openedAt, finding: one }, routes, undefined);
    return takeNotifications(log, open, routes, () => false).map(({ channel, update }) => `${channel} ${update.type}`);
  };
  expect(step([kept, duplicate], ["opened", kept], ["opened", duplicate])).toEqual(["slack opened", "team opened"]);
  expect(
    step([kept], ["expired", { ...duplicate, status: "expired", expiry: { reason: "merged", mergedInto: "kept" } }]),
  ).toEqual([]);
  expect(step([], ["resolved", { ...kept, status: "resolved" }])).toEqual(["slack resolved", "team resolved"]);
});
