import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { enqueue } from "../../src/notify/outbox.js";
import { newState } from "../../src/state/contents.js";
import { STATE_NAME, readState, writeState } from "../../src/state/state.js";
import { inMemory, memoryStore } from "../rig/cycle.js";
import { FIXTURE_DAYS, FIXTURE_ROWS } from "./fixture.js";

test("state of many megabytes, with any characters, comes back as it was", async () => {
  const [state, store] = [newState(), memoryStore()];
  for (let i = 0; i < 300; i++)
    enqueue(state.outbox, "slack", { kind: "source-failing", error: `${i}\u2028€😀\n`.repeat(1000) }, i);
  const version = await writeState(store, state, undefined);
  expect(await readState(store)).toEqual({ state, version });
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
