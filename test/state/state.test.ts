import { createCipheriv } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { ServiceError } from "../../src/base/errors.js";
import { sum } from "../../src/base/statistics.js";
import { enqueue } from "../../src/notify/outbox.js";
import { newState } from "../../src/state/contents.js";
import { PARTS_FOLDER, STATE_NAME, readState, removeUnusedParts, writeState } from "../../src/state/state.js";
import { usageByWorkload } from "../../src/usage/usage.js";
import { day, inMemory, memoryStore, runs } from "../rig/cycle.js";
import { row } from "../rig/rows.js";
import { FIXTURE_DAYS, FIXTURE_ROWS } from "./fixture.js";

test("state of many megabytes, with any characters, comes back as it was", async () => {
  const [state, store] = [newState(), memoryStore()];
  for (let i = 0; i < 300; i++)
    enqueue(state.outbox, "slack", { kind: "source-failing", error: `${i}\u2028€😀\n`.repeat(1000) }, i);
  const commit = await writeState(store, state, undefined, 0);
  expect(await readState(store)).toEqual({ state, commit });
});

test("a stored state of format 1 opens, delivers its outbox, and goes on", async () => {
  const world = inMemory(FIXTURE_ROWS);
  await world.store.write(STATE_NAME, readFileSync(new URL("state-v1.ndjson.gz", import.meta.url)), undefined);
  expect(await world.cycle(FIXTURE_DAYS + 4)).toMatchObject({ ok: true, events: { opened: 0, resolved: 1 } });
  expect(world.slack.notices).toMatchObject([
    { kind: "backfill" },
    { updates: [{ type: "resolved", firstMessage: false }] },
  ]);
  expect(world.pubsub.notices.map(({ event }) => event.type)).toEqual(["opened", "opened", "resolved"]);
});

describe("the parts", () => {
  const ROWS = [
    ...runs("orders", "......"),
    ...runs("clicks", "...", { project_id: "ads" }),
    row({ job_id: "one_off", project_id: "ads", end_time: day(1.5) }),
  ];
  const partsIn = async (store) => (await store.list(PARTS_FOLDER)).map(({ name }) => name).sort();
  const historiesIn = async (store) => (await partsIn(store)).filter((name) => !name.includes("-usage_"));
  async function worldAfter(days) {
    const world = inMemory(ROWS);
    await world.cycle(days);
    return world;
  }

  test("hold one project each, and only one that changed is written again", async () => {
    const world = await worldAfter(4);
    const [ads, shop] = await historiesIn(world.store);
    expect([ads, shop]).toEqual([expect.stringContaining("-ads_"), expect.stringContaining("-shop_")]);
    expect(gunzipSync(world.store.objects.get(ads).body).toString()).not.toContain("model.shop.orders");
    await world.cycle(5);
    expect(await historiesIn(world.store)).toEqual([ads, expect.not.stringContaining(shop)]);
  });

  test("take several objects when they are large, and come back whole", async () => {
    const world = await worldAfter(4);
    const { state, commit: last } = await readState(world.store);
    const statements = [...state.engine.statements.values()].filter(({ identity }) => identity.project === "shop");
    // Text that does not compress.
    const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(3.2e6));
    statements[0].identity = { ...statements[0].identity, text: noise.toString("base64") };
    const commit = await writeState(world.store, state, last, 0);
    await removeUnusedParts(world.store, commit);
    expect([commit.parts["shop/us"].length, commit.parts["ads/us"]]).toEqual([2, last.parts["ads/us"]]);
    expect(await readState(world.store)).toEqual({ state, commit });
    expect((await writeState(world.store, state, commit, 0)).parts).toEqual(commit.parts);
  });

  test("of a commit that failed are no part of the state, and the next cycle removes them", async () => {
    const world = await worldAfter(4);
    const [before, { write }] = [await readState(world.store), world.store];
    world.store.write = (name, ...rest) =>
      name === STATE_NAME ? Promise.reject(new ServiceError("Down.")) : write(name, ...rest);
    expect((await world.cycle(5)).ok).toBe(false);
    expect([await readState(world.store), (await historiesIn(world.store)).length]).toEqual([before, 3]);
    world.store.write = write;
    await world.cycle(6);
    expect(await historiesIn(world.store)).toHaveLength(2);
    expect(await partsIn(world.store)).toEqual(
      Object.values((await readState(world.store)).commit.parts)
        .flat()
        .sort(),
    );
  });

  test("are the only files that a cycle removes from their folder", async () => {
    const world = await worldAfter(4);
    const others = ["2024-orders.csv", "00001.parquet"].map((name) => `${PARTS_FOLDER}/${name}`);
    for (const name of others) await world.store.write(name, Buffer.from("x"), undefined);
    await world.cycle(5);
    expect(await partsIn(world.store)).toEqual(expect.arrayContaining(others));
  });

  test("of a later commit are safe from a process that has lost its lease", async () => {
    const world = await worldAfter(4);
    const { commit } = await readState(world.store);
    await world.cycle(5);
    const parts = await partsIn(world.store);
    await removeUnusedParts(world.store, commit);
    expect(await partsIn(world.store)).toEqual(parts);
  });

  test("can be replaced while someone reads them", async () => {
    const world = await worldAfter(4);
    let cycle;
    const read = async (name) => {
      if (name !== STATE_NAME) await (cycle ??= world.cycle(5));
      return world.store.read(name);
    };
    expect(await readState({ ...world.store, read })).toEqual(await readState(world.store));
  });

  test.each([
    ["missing", (objects, name) => objects.delete(name)],
    ["damaged", (objects, name) => objects.set(name, { body: objects.get(name).body.subarray(0, 200), version: "x" })],
  ])("stop a cycle when one is %s, and nothing is changed", async (_, spoil) => {
    const world = await worldAfter(4);
    const [name] = await partsIn(world.store);
    spoil(world.store.objects, name);
    const before = new Map(world.store.objects);
    expect((await world.cycle(5)).errors).toEqual([expect.stringMatching(/damaged.*Restore an earlier version/)]);
    expect((await world.cycle(5)).errors[0]).toContain(name);
    expect(world.store.objects).toEqual(before);
  });
});

test("jobs that are read again after a label has become their owner count once", async () => {
  const world = inMemory(runs("orders", "....", { query: "SELECT id FROM shop.raw.orders", labels: { job: "a" } }));
  await world.cycle(3.55);
  world.settings = { workloadLabels: ["job"] };
  await world.cycle(3.6);
  const usage = [
    ...usageByWorkload((await readState(world.store)).state.engine, calendarIn("UTC"), { onDemandUsdPerTib: 6.25 }),
  ];
  expect(sum(usage.flatMap(({ days }) => days.map(({ totals }) => totals.jobs)))).toBe(4);
});
