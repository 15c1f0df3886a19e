import { expect, it } from "vitest";
import { runCycle } from "../../../src/app/cycle.js";
import { DAY, HOUR, MINUTE } from "../../../src/base/units.js";
import { parseConfig } from "../../../src/config/index.js";
import { advance } from "../../../src/engine/advance.js";
import { emptyState } from "../../../src/engine/state.js";
import { joinSlices } from "../../../src/app/cycle/join-slices.js";
import { decodeRow } from "../../../src/sources/row/index.js";
import { groupOfOne, summarise } from "../../../src/workloads/hour-summary.js";
import { memorySink, memoryStore, virtualClock } from "../../rig/cycle.js";
import { row } from "../../rig/rows.js";

const START = Date.parse("2026-04-01T00:00:00Z");
const configOf = (ids) =>
  parseConfig({ projects: ids.map((id) => ({ id, regions: ["us"] })), destinations: { slack: { type: "slack" } } });

it("reads the present first while the backfills of many projects go on over several cycles, with no alert", async () => {
  const [clock, store] = [virtualClock(), memoryStore()];
  const slack = memorySink(1, 0, clock);
  let [reading, mostReading] = [0, 0];
  /** Two days of history. A slice takes two seconds. */
  const feedOf = (project) => ({
    key: `${project}/us`,
    async *read(cursor, nowMs) {
      for (let ms = cursor?.watermarkMs ?? START - 2 * DAY; ms < nowMs;) {
        ms = Math.min(nowMs, ms + DAY);
        clock.advance(2000);
        if (!cursor) mostReading = Math.max(mostReading, ++reading);
        const batch = { scope: { project, region: "us" }, untilMs: ms, summaries: [] };
        try {
          yield { batch, cursor: { watermarkMs: ms, openSinceMs: [] }, bytesBilled: 0 };
        } finally {
          if (!cursor) reading--;
        }
      }
    },
  });
  const cycle = (ids, nowMs) => {
    const source = { feeds: ids.map(feedOf), notes: () => ({ unreadableRows: 0, warnings: [] }) };
    return runCycle(configOf(ids), { source, store, sinks: new Map([["slack", slack]]), nowMs, clock });
  };
  await cycle(["old"], START);

  const ids = [...Array.from({ length: 450 }, (_, n) => `new-${n}`), "old"];
  const behind = [];
  for (let hour = 1; behind.at(-1) !== 0 && hour < 20; hour++) {
    const { ok, sources } = await cycle(ids, START + hour * HOUR);
    expect([ok, sources.at(-1).status]).toEqual([true, "current"]);
    behind.push(sources.filter(({ status }) => status === "behind").length);
  }
  expect([behind.length > 2, behind.at(-1)]).toEqual([true, 0]);
  // Each holds a day of jobs in memory.
  expect(mostReading).toBe(25);
  expect(slack.notices.filter(({ kind }) => kind.startsWith("source"))).toEqual([]);
});

it("finds the same in joined slices as in each by itself", () => {
  const projects = ["steady", "regresses", "stops"];
  const config = configOf(projects);
  const sliceOf = (project, day) => {
    const jobs = (project === "stops" && day > 20 ? [] : ["a", "b"]).map((task) =>
      row({
        project_id: project,
        job_id: `${project}-${task}-${day}`,
        reservation_id: `admin:US.${project}`,
        creation_time: START + day * DAY + 2 * HOUR + 10 * MINUTE,
        query: `INSERT marts.${task} SELECT 1`,
        labels: { "airflow-dag": project, "airflow-task": task },
        total_slot_ms: (project === "regresses" && task === "a" && day > 18 ? 40 : 10) * HOUR,
      }),
    );
    const summaries = summarise(
      jobs.map((job) => groupOfOne(decodeRow({ ...job, region: "us" }))),
      config,
    );
    const replaces = { fromMs: START + day * DAY, toMs: START + (day + 1) * DAY };
    return {
      feed: {},
      batch: { scope: { project, region: "us" }, untilMs: replaces.toMs, replaces, summaries, open: [] },
    };
  };
  const eventsOf = (batchesOf) => {
    const state = emptyState();
    return Array.from({ length: 24 }, (_, day) => batchesOf(projects.map((project) => sliceOf(project, day))))
      .flatMap((batches) => batches.flatMap(({ batch }) => advance(state, batch, config).events))
      .map(({ type, at, finding }) => `${type} ${finding.rule} ${finding.workload.project} ${at} ${finding.summary}`)
      .sort();
  };
  const apart = eventsOf((slices) => slices);
  const join = (slices) => joinSlices(slices, emptyState(), Infinity);
  expect(join(projects.map((project) => sliceOf(project, 0)))).toHaveLength(1);
  expect(eventsOf(join)).toEqual(apart);
  expect(apart.join()).toMatch(/opened missed-schedule stops.*opened slot-regression regresses/);
});
