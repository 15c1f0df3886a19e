import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DAY, HOUR, isoTime } from "../../../src/base/units.js";
import { parseConfig } from "../../../src/config/index.js";
import { eventsUrl } from "../../../src/destinations/pagerduty/index.js";
import { renderPage } from "../../../src/destinations/pagerduty/render.js";
import { pagerDutySink } from "../../../src/destinations/pagerduty/send.js";
import { createRouter } from "../../../src/notify/router.js";
import { readState } from "../../../src/state/state.js";
import { withChannels } from "../../rig/channels.js";
import { day, memoryStore, runs } from "../../rig/cycle.js";
import { pagerDutyRefusal } from "../../rig/pagerduty.js";

const pages = ({ pagerDuty }) => pagerDuty.alerts.map(({ status }) => status);
const actions = ({ pagerDuty }) => pagerDuty.events.map(({ event_action }) => event_action);
const silenceUntil = (days) => ({
  silences: [{ match: { workload: "*" }, reason: "known", until: isoTime(day(days)) }],
});

const FAILS = runs("orders", ".FFF......");

describe("a page", () => {
  test("is triggered once by a critical incident, and resolved by its end", async () => {
    const world = await withChannels(FAILS);
    await world.until(4);
    expect(world.pagerDuty.alerts).toMatchObject([
      {
        status: "open",
        dedup_key: expect.stringMatching(/^slotwatch-inc-\w+$/),
        payload: {
          summary: expect.stringMatching(/^model.shop.orders ran out of memory/),
          source: "shop/us",
          severity: "critical",
          custom_details: { try: expect.any(String), details: expect.stringMatching(/^slotwatch status inc-/) },
        },
        links: [{ href: expect.stringContaining("https://console.cloud.google.com/") }],
      },
    ]);
    await world.until(10);
    expect([actions(world), pages(world)]).toEqual([["trigger", "resolve"], ["resolved"]]);
  });

  test("waits until a warning becomes critical, and does not outlast the critical part", async () => {
    const world = await withChannels(runs("orders", ".22F222"));
    await world.until(3);
    expect(actions(world)).toEqual([]);
    await world.until(7);
    expect(actions(world)).toEqual(["trigger", "resolve"]);
  });

  test("is not sent for what ended between two cycles", async () => {
    const world = await withChannels(FAILS);
    await world.cycle(1);
    await world.cycle(10);
    expect([actions(world), world.slack.messages.length]).toEqual([[], 1]);
  });

  test.each([
    ["a first read", [2, 6]],
    ["a flood", [1, 2, 6]],
  ])("of its own goes to each incident of %s", async (_, days) => {
    const world = await withChannels([..."abcdefgh"].flatMap((name) => runs(name, ".F....")));
    for (const one of days) await world.cycle(one);
    expect(pages(world)).toEqual(Array(8).fill("resolved"));
  });

  test("stays open while a problem comes and goes, and is then resolved", async () => {
    const world = await withChannels(runs("orders", ".F...F...F........"));
    await world.until(12);
    expect(pages(world)).toEqual(["resolved", "open"]);
    await world.until(18);
    expect(pages(world)).toEqual(["resolved", "resolved"]);
  });

  test("is held back by a silence until that ends", async () => {
    const world = await withChannels(FAILS, silenceUntil(3.5));
    await world.until(3);
    expect(actions(world)).toEqual([]);
    await world.until(4);
    expect(pages(world)).toEqual(["open"]);
  });

  test("is neither triggered nor resolved when a silence covers the whole incident", async () => {
    const world = await withChannels(FAILS, silenceUntil(30));
    await world.until(10);
    expect([actions(world), world.slack.calls]).toEqual([[], []]);
  });
});

describe("an open page is resolved", () => {
  test.each([
    ["under a silence", silenceUntil(30)],
    ["when no route names the pager any more", { defaultRoute: { to: "team" } }],
    ["when its rule is switched off", { rules: { "resource-failure": { enabled: false } } }],
  ])("%s", async (_, settings) => {
    const world = await withChannels(FAILS);
    await world.until(2);
    world.settings = settings;
    await world.until(10);
    expect(pages(world).at(0)).toBe("resolved");
    expect(pages(world)).not.toContain("open");
  });

  test("after the state was deleted, and nobody is paged again", async () => {
    const world = await withChannels(FAILS);
    for (const days of [1, 1.5]) await world.cycle(days);
    expect(pages(world)).toEqual(["open"]);
    world.store = memoryStore();
    for (const days of [3, 10]) await world.cycle(days);
    expect(pages(world)).toEqual(["resolved"]);
  });

  test("when its workload never runs again", async () => {
    const world = await withChannels([...runs("orders", ".F"), ...runs("other", ".".repeat(40))]);
    await world.until(2);
    for (const days of [10, 20, 30, 40]) await world.cycle(days);
    expect(actions(world)).toEqual(["trigger", "resolve"]);
  });

  test("when the pager is configured again after the incident's end", async () => {
    const world = await withChannels(FAILS);
    await world.until(2);
    const { pager, team } = world.destinations;
    world.destinations = { team };
    await world.until(8);
    world.destinations = { team, pager };
    await world.until(9);
    expect(pages(world)).toEqual(["resolved"]);
  });

  test.each([{}, silenceUntil(30)])(
    "after PagerDuty was down for longer than messages wait, with %j",
    async (settings) => {
      const world = await withChannels(FAILS);
      await world.until(2);
      world.settings = settings;
      world.pagerDuty.fail({ status: 500, times: Infinity });
      await world.until(7);
      world.clock.advance(8 * DAY);
      expect((await world.until(8)).message).toContain("pager: gave up on 1 message");
      world.pagerDuty.fail();
      await world.until(9);
      expect(pages(world)).toEqual(["resolved"]);
    },
  );

  test("and a trigger that was refused is not sent after it", async () => {
    const world = await withChannels(runs("orders", ".F......"));
    world.pagerDuty.fail({ status: 400, body: "Event object is invalid", times: 4 });
    expect(await world.until(8)).toMatchObject({ ok: true });
    expect(actions(world)).toEqual(["resolve"]);
  });

  test("and its record is then forgotten", async () => {
    const world = await withChannels(FAILS);
    await world.until(2);
    world.settings = silenceUntil(30);
    await world.until(10);
    expect((await readState(world.store)).state.notificationLog.size).toBe(0);
  });
});

describe("one page is triggered and resolved", () => {
  const FAULTS = [
    { status: 429 },
    { status: 429, retryAfter: "600" },
    { status: 500, times: 6 },
    { status: 400, body: "Invalid routing key 0a1b2c3d4e5f60718293a4b5c6d7e8f9", times: 2 },
    { status: 400, body: "Event object is invalid" },
    { status: 200, body: "<html>Please sign in.</html>" },
    { status: 307 },
  ];

  test.each([0, 1].flatMap((before) => FAULTS.map((fault) => [before, fault])))(
    "when event %i meets %j",
    async (before, fault) => {
      const world = await withChannels(FAILS);
      world.pagerDuty.fail(...Array(before).fill({}), fault);
      for (let days = 1; days <= 10; days++) {
        await world.cycle(days);
        world.clock.advance(HOUR);
      }
      expect(actions(world)).toEqual(["trigger", "resolve"]);
      expect(world.traces()).not.toContain(world.pagerDuty.key);
    },
  );

  test.each([
    [1, ["trigger", "trigger", "resolve"]],
    [6, ["trigger", "resolve", "resolve"]],
  ])("after a crash between sending and storing, after day %i", async (days, expected) => {
    const world = await withChannels(FAILS);
    await world.until(days);
    await world.crashAfterSend("pager");
    await world.until(10);
    expect([actions(world), pages(world)]).toEqual([expected, ["resolved"]]);
  });
});

test("a timeout is worth another try", async () => {
  const { pagerDuty } = await withChannels([]);
  pagerDuty.fail({ hang: true });
  const result = await pagerDutySink(eventsUrl("us", pagerDuty.url), pagerDuty.key, 100).probe();
  expect(result).toEqual({ kind: "busy", reason: "PagerDuty did not answer in 0.1 s" });
});

test("each service region has its address", () => {
  expect([eventsUrl("us"), eventsUrl("eu"), eventsUrl("eu", "http://127.0.0.1:1/v2/enqueue")]).toEqual([
    "https://events.pagerduty.com/v2/enqueue",
    "https://events.eu.pagerduty.com/v2/enqueue",
    "http://127.0.0.1:1/v2/enqueue",
  ]);
});

test("a key that is given in place of its variable is not repeated", () => {
  const pager = { type: "pagerduty", routingKeyEnv: "a1b2c3d4e5f60718293a4b5c6d7e8f90" };
  expect(() => parseConfig({ destinations: { pager } })).toThrow(/^(?!.*a1b2).*not the key/s);
});

describe("routes", () => {
  const destinations = { chat: { type: "slack" }, pager: { type: "pagerduty", routingKeyEnv: "KEY" } };
  const workload = { id: "w", name: "orders", kind: "pipeline", project: "shop", labels: {} };
  const match = { project: "shop" };

  test.each([
    [{}, { severity: "critical" }, true],
    [{}, { incidentSeverity: "critical" }, true],
    [{}, {}, false],
    [{}, { running: true }, false],
    [{ defaultRoute: { minSeverity: "info" } }, {}, false],
    [{ routes: [{ match, minSeverity: "info" }] }, {}, false],
    [{ routes: [{ match, to: "pager" }], defaultRoute: { minSeverity: "info" } }, {}, false],
    [{ routes: [{ match, to: "pager", minSeverity: "warning" }] }, {}, true],
    [{ defaultRoute: { to: "pager", minSeverity: "warning" } }, {}, true],
    [{ routes: [{ match, to: "chat" }] }, { severity: "critical" }, false],
  ])("with %j, a warning with %j pages: %s", (settings, changes, isPaged) => {
    const router = createRouter(parseConfig({ destinations, ...settings }), 0);
    expect(router.channelsFor({ id: "f", rule: "r", severity: "warning", workload, ...changes }).has("pager")).toBe(
      isPaged,
    );
  });

  test("a failing source pages nobody", () => {
    const config = parseConfig({ destinations, defaultRoute: { to: "pager" } });
    expect(createRouter(config, 0).ownChannels).toEqual(["chat"]);
  });
});

test("any text gives an event within PagerDuty's limits, with a summary of one line", async () => {
  const world = await withChannels(FAILS);
  await world.until(2);
  const [finding] = (await readState(world.store)).state.engine.ledger.openFindings();
  const texts = fc.tuple(fc.string({ unit: "grapheme", minLength: 1 }), fc.nat(3000));
  const property = fc.property(texts, ([part, count]) => {
    const title = `a\n${part.repeat(count)}`;
    const changed = { ...finding, title, summary: title, workload: { ...finding.workload, name: title } };
    const news = { kind: "group", updates: Array(50).fill({ type: "opened", finding: changed }) };
    const event = renderPage({ key: "inc-1", isOpen: true, title, severity: "critical", news });
    expect(pagerDutyRefusal(event)).toBeUndefined();
    expect(event.payload.summary).toMatch(/^a[^\n\p{Cs}]*$/u);
    expect(Buffer.byteLength(JSON.stringify(event))).toBeLessThan(512_000);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
