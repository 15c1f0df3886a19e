import { gunzipSync } from "node:zlib";
import { runCycle } from "../../src/app/cycle.js";
import { DAY, GIB, HOUR } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { ConflictError } from "../../src/state/stores/store.js";
import { row, stageRow } from "./rows.js";

/** Time passes only when someone sleeps or a test says so. */
export function virtualClock(startMs = Date.UTC(2026, 5, 1)) {
  let nowMs = startMs;
  let timers = [];
  const advance = (ms) => {
    nowMs += ms;
    const due = timers.filter(({ atMs }) => atMs <= nowMs);
    timers = timers.filter(({ atMs }) => atMs > nowMs);
    for (const { controller } of due) controller.abort();
  };
  return {
    nowMs: () => nowMs,
    advance,
    sleep: async (ms) => advance(ms),
    timeout(ms) {
      const controller = new AbortController();
      timers.push({ atMs: nowMs + ms, controller });
      return controller.signal;
    },
  };
}

export function memoryStore() {
  const objects = new Map();
  let writes = 0;
  return {
    location: "memory",
    local: false,
    objects,
    read: async (name) => objects.get(name),
    list: async (folder) =>
      [...objects].flatMap(([name, { version }]) => (name.startsWith(`${folder}/`) ? { name, version } : [])),
    async write(name, body, ifVersion) {
      if (objects.get(name)?.version !== ifVersion) throw new ConflictError("memory", name);
      objects.set(name, { body, version: `${++writes}` });
      return `${writes}`;
    },
    async remove(name, ifVersion) {
      if (objects.get(name)?.version === ifVersion) objects.delete(name);
    },
  };
}

/** All that a store in memory holds of the state: its main object and its parts. */
export const textOfState = ({ objects }) =>
  [...objects].flatMap(([name, { body }]) => (name.endsWith(".gz") ? gunzipSync(body).toString() : [])).join("");

/** A Monday. */
const START = Date.UTC(2026, 2, 2);
export const day = (count) => START + count * DAY;

/**
 * A daily dbt model, one letter a run, each ending at noon: `.` is healthy, `F` runs out of memory,
 * and a digit spills to disk and costs 3 to that power in slot-hours. A space is a day with no run.
 */
export function runs(name, pattern, overrides = {}) {
  return [...pattern].flatMap((letter, index) => {
    if (letter === " ") return [];
    const size = Number(letter) || 0;
    const slotMs = (size > 0 ? 3 ** size : 1) * HOUR;
    const spill = { shuffle_output_bytes: 100 * GIB, shuffle_output_bytes_spilled: 100 * GIB };
    const message =
      "Resources exceeded during query execution: The query could not be executed in the allotted memory.";
    return row({
      job_id: `${name}_${index}`,
      end_time: day(index + 0.5),
      query: `/* {"app": "dbt", "node_id": "model.shop.${name}"} */ SELECT id FROM \`shop.raw.${name}\``,
      total_slot_ms: slotMs,
      job_stages: [stageRow({ slot_ms: slotMs, ...(size > 0 && spill) })],
      error_result: letter === "F" ? { reason: "resourcesExceeded", message } : null,
      ...overrides,
    });
  });
}

/** Keeps what it is sent. Each of `outcomes` answers one send first. */
export function memorySink(batchSize, intervalMs, clock) {
  const sink = {
    batchSize,
    intervalMs,
    notices: [],
    sendsMs: [],
    outcomes: [],
    async send(notices) {
      sink.sendsMs.push(clock.nowMs());
      const outcome = sink.outcomes.shift() ?? { kind: "sent" };
      if (outcome.kind === "sent") sink.notices.push(...notices);
      return outcome;
    },
  };
  return sink;
}

export const DESTINATIONS = {
  slack: { type: "slack" },
  pubsub: { type: "pubsub", topic: "projects/acme-ops/topics/slotwatch" },
};

/** Real cycles over `rows`, with the store, the sinks and the clock in memory. */
export function inMemory(rows, settings = {}) {
  const clock = virtualClock();
  const world = {
    clock,
    store: memoryStore(),
    slack: memorySink(1, 1000, clock),
    pubsub: memorySink(200, 0, clock),
    settings,
    /** `feeds` may replace the one feed of the rows. */
    async cycle(days, feeds = (feed) => [feed]) {
      const config = parseConfig({ destinations: DESTINATIONS, ...world.settings });
      const source = await openRowSource(rows, config);
      const sinks = new Map(Object.keys(config.destinations).map((name) => [name, world[name]]));
      const { store } = world;
      return runCycle(config, {
        source: { ...source, feeds: feeds(source.feeds[0]) },
        store,
        sinks,
        nowMs: day(days),
        clock,
      });
    },
  };
  return world;
}
