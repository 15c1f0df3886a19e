import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { sum } from "../../src/base/statistics.js";
import { HOUR } from "../../src/base/units.js";
import { renderSlack } from "../../src/destinations/slack/render.js";
import { upgradeLog } from "../../src/state/migrations/from-v2-log.js";
import { STATE_NAME, readState } from "../../src/state/state.js";
import { listStubs } from "../../src/workloads/stubs.js";
import { inMemory } from "../rig/cycle.js";
import { SNAPSHOT_DAY as MID_READ_DAY, resumeFrom } from "./full-fixture.js";
import { LAST_DAY, ROWS, SETTINGS, SNAPSHOT_DAY } from "./incidents-fixture.js";

function openFixture(name) {
  const body = readFileSync(new URL(name, import.meta.url));
  const [header, ...records] = gunzipSync(body)
    .toString()
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { body, header, all: (kind) => records.filter((record) => record[0] === kind).map((record) => record.at(-1)) };
}

const headlineOf = (notice) => renderSlack(notice, calendarIn("UTC")).text;

describe("a state of format 2 with open incidents and undelivered messages", () => {
  const { body, header, all } = openFixture("state-v2.ndjson.gz");
  const stored = all("finding").map(({ finding }) => finding);
  const world = inMemory(ROWS, SETTINGS);
  const [summaries, headlines] = [[], []];
  let opened, atEnd;

  beforeAll(async () => {
    await world.store.write(STATE_NAME, body, undefined);
    opened = (await readState(world.store)).state.engine;
    for (let days = SNAPSHOT_DAY + 1; days <= LAST_DAY; days++) {
      summaries.push(await world.cycle(days));
      headlines.push(...world.slack.notices.splice(0).map((notice) => `${days} ${headlineOf(notice)}`));
    }
    atEnd = (await readState(world.store)).state.engine;
  });

  test("has a finding of each kind of rule, and updates that were held back", () => {
    expect(header.version).toBe(2);
    expect(new Set(stored.map(({ rule }) => rule)).size).toBe(8);
    expect([all("held").length, all("closing").length, all("message").length]).toEqual([2, 1, 5]);
  });

  test("goes on with no error, and every rule understands what it had stored", () => {
    expect(summaries.flatMap(({ errors, warnings }) => [...errors, ...warnings])).toEqual([]);
  });

  // The release that wrote it sends the same messages, but words two of the recoveries differently.
  test("sends each waiting message and each recovery once, and no open incident again", () => {
    expect(headlines).toEqual([
      "27 Critical: model.shop.tax fails on an error in its SQL or data since Fri 27 Mar",
      "27 Warning: model.shop.loop runs 4x as often since Thu 26 Mar",
      "27 Resolved: model.shop.rates fails because a table is missing since Wed 25 Mar",
      "28 Partly resolved for 1 workload: Pipelines fail because a table is missing (raw.fx)",
      "29 Resolved: model.shop.tax fails on an error in its SQL or data since Fri 27 Mar",
      "30 Resolved for 2 workloads: Pipelines fail because a table is missing (raw.fx)",
      "30 Running again: DAG ingest",
      "31 Resolved: project lab spends $240 a day since Wed 25 Mar",
      "32 Resolved: model.shop.loop runs 4x as often since Thu 26 Mar",
      "32 Resolved: model.shop.moved left its reservation, and is billed on demand since Mon 23 Mar",
      "33 Resolved: model.shop.fresh is new since Sun 22 Mar, and costs $30 a day",
      "33 Resolved: reservation admin:US.shared is short of slots",
      "34 Resolved for 5 workloads: The table raw.clicks has grown",
    ]);
  });

  test("keeps every finding's id and incident, and gives the routed topic each one's end", () => {
    const resolved = world.pubsub.notices.flatMap(({ event }) => (event.type === "resolved" ? event.finding.id : []));
    for (const { id, incidentId, openedAt, status } of stored) {
      expect(atEnd.ledger.get(id).finding).toMatchObject({ incidentId, openedAt, status: "resolved" });
      if (status === "open") expect(resolved.filter((one) => one === id)).toHaveLength(1);
    }
  });

  test("remembers how bad a paused workload was, so that it can resume with no message", () => {
    const paused = stored.find(({ rule }) => rule === "run-frequency");
    const closing = ["closing", `slack ${paused.id}`, { atMs: 0, pausedRank: 1 }];
    const [[, { last }]] = upgradeLog([closing], new Map([[paused.id, paused]]));
    expect(last).toMatchObject({ severity: paused.severity, size: paused.impact.usdPerWeek });
  });

  test("keeps every statement, stub and account", () => {
    const stubs = sum([...opened.stubs.values()].map((own) => [...listStubs(own)].length));
    expect([opened.statements.size, stubs, opened.accounts.size]).toEqual([
      all("statement").length,
      all("stubs").flat().length,
      all("account").length,
    ]);
  });

  test("gives a reservation its projects, and counts its waits once", () => {
    const { id } = stored.find(({ rule }) => rule === "slot-contention");
    expect(opened.ledger.get(id).finding.workload).toMatchObject({
      reservation: "admin:US.shared",
      projects: ["ads", "crm"],
    });
    expect(atEnd.ledger.get(id).finding.summary.match(/jobs waited/g)).toHaveLength(1);
  });
});

test("a state of format 2 that was saved in the middle of a read sends what was queued and what was pending, once", async () => {
  const { body, all } = openFixture("state-v2-full.ndjson.gz");
  const queued = all("message").filter(({ notice }) => notice.kind !== "event");
  const world = await resumeFrom(body);
  for (let days = MID_READ_DAY; days <= MID_READ_DAY + 12; days++) {
    await world.cycleOn(days);
    world.clock.advance(HOUR);
  }
  const { notices } = world.slack;
  expect(notices.slice(0, queued.length).map(({ kind }) => kind)).toEqual(queued.map(({ notice }) => notice.kind));
  expect(JSON.stringify(notices.map((notice) => renderSlack(notice, calendarIn("UTC"))))).not.toMatch(/undefined|NaN/);
  expect(notices.slice(queued.length).map(headlineOf)).toEqual([
    "Critical: model.shop.invoices ran out of memory",
    "Critical: model.shop.returns is new since Sat 4 Apr, and costs 81 slot-hours a day",
    "Resolved: model.shop.refunds ran out of memory",
    "slotwatch has read your job history: 2 incidents are open",
    "slotwatch can read crm/us again",
    "Resolved: model.shop.prices had one run that used 100x its usual slot time",
    "Resolved: model.shop.orders uses 4x the slot time since Tue 24 Mar",
  ]);
  const ids = world.pubsub.notices.map(({ event }) => event.id);
  const queuedIds = all("message").flatMap(({ notice }) => notice.event?.id ?? []);
  expect([ids.slice(0, queuedIds.length), new Set(ids).size]).toEqual([queuedIds, ids.length]);
});
