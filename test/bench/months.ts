// Measures what 13 months of usage add to the state at a million jobs a day, and how much of that a cycle loads.
import { DAY, GIB, HOUR, MIB } from "../../src/base/units.js";
import { shortHash } from "../../src/base/hash.js";
import { sumOf } from "../../src/base/statistics.js";
import { newState } from "../../src/state/contents.js";
import { writeState } from "../../src/state/state.js";
import { listParts } from "../../src/usage/history/history.js";
import { partsOfBatch, recordUsage } from "../../src/usage/history/record.js";
import { totalsOfUse } from "../../src/workloads/history/totals.js";
import { labelSetOf } from "../../src/workloads/label-set.js";
import { memoryStore } from "../rig/cycle.js";

const SETTINGS = { timeZone: "UTC" };
const PROJECTS = 10;
/** In each project, on each day. */
const [MODELS, DASHBOARDS, ONE_OFFS, PEOPLE] = [200, 800, 1000, 30];
/** From the first of a month to the last of the 13th after it, which is the most that is ever kept. */
const [FIRST_DAY, DAYS] = [Date.UTC(2026, 0, 1) / DAY, 423];

const hexOf = (random) =>
  Math.floor(2 ** 48 * random())
    .toString(16)
    .padStart(12, "0");

function summariesOf(project, day, random) {
  const summary = (i, name, jobs, reserved, identity, share) => {
    const hourMs = day * DAY + (i % 24) * HOUR;
    const size = Math.exp((i % 9) + random()) * jobs;
    const use = { slotMs: Math.round(3000 * size), bytes: MIB * Math.round((size * GIB) / 20 / MIB) };
    const where = reserved
      ? { reservation: "admin:US.main", edition: "ENTERPRISE", slots: Math.ceil(size / 20) }
      : { reservation: null, slots: 0 };
    const totals = totalsOfUse(use, reserved ? "slots" : "bytes", jobs);
    return {
      identity: { project, region: "us", name, fingerprint: shortHash(project, name), ...identity },
      hourMs,
      shares: [{ day, startMs: hourMs, endMs: hourMs + HOUR / 2, totals, ...where, ...share }],
    };
  };
  const labels = (i, more) => labelSetOf({ team: `team-${i % 4}`, ...more }, []);
  return [
    ...Array.from({ length: MODELS }, (_, i) => {
      const name = `model.${project}.table_${shortHash(String(i))}`;
      const identity = { tool: "dbt", owner: { name }, writes: `marts.${name.slice(-18)}` };
      const invocation = hexOf(random).repeat(3);
      return summary(i, name, 1 + (i % 24), true, identity, {
        principal: "dbt@example.com",
        labels: labels(i, { dbt_invocation_id: invocation }),
      });
    }),
    ...Array.from({ length: DASHBOARDS }, (_, i) =>
      summary(
        i,
        `looker query ${i} on marts.tile`,
        60 + Math.floor(122 * random()),
        true,
        { tool: "looker" },
        { principal: "looker@example.com", labels: labels(i) },
      ),
    ),
    ...Array.from({ length: ONE_OFFS }, (_, i) =>
      summary(
        i,
        `query ${hexOf(random).slice(0, 6)} on raw.events`,
        1,
        false,
        {},
        { principal: `person-${i % PEOPLE}@example.com`, labels: "{}" },
      ),
    ),
  ];
}

export async function measureMonths() {
  let seed = 1;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const [state, store] = [newState(), memoryStore()];
  const { usage } = state.engine;
  const batchOf = (i, fromMs, untilMs, summaries) => ({
    scope: { project: `project-${i}`, region: "us" },
    replaces: { fromMs, toMs: untilMs },
    untilMs,
    summaries,
  });
  const coversOf =
    ({ scope }) =>
    ({ project }) =>
      project === scope.project;
  let [jobs, commit] = [0, undefined];
  for (let day = FIRST_DAY; day < FIRST_DAY + DAYS; day++) {
    for (let i = 0; i < PROJECTS; i++) {
      const batch = batchOf(i, day * DAY, (day + 1) * DAY, summariesOf(`project-${i}`, day, random));
      jobs += batch.summaries.reduce((sum, { shares }) => sum + shares[0].totals.jobs, 0);
      recordUsage(usage, batch, coversOf(batch), SETTINGS);
    }
    // As in a later cycle, the months that have ended are stored and not loaded.
    if (new Date(day * DAY).getUTCDate() !== 10) continue;
    commit = await writeState(store, state, commit, day * DAY);
    for (const { name, toDay, kind } of listParts(usage))
      if (kind === "days" && toDay <= day) usage.parts.set(name, undefined);
  }
  const nowMs = (FIRST_DAY + DAYS) * DAY;
  const { parts } = await writeState(store, state, commit, nowMs);
  const sizeOf = (names) =>
    sumOf(
      names.flatMap((name) => parts[`usage ${name}`] ?? []),
      (object) => store.objects.get(object).body.length,
    ) / 1e6;
  const all = sizeOf([...usage.parts.keys()]);
  const needed = Array.from({ length: PROJECTS }, (_, i) => batchOf(i, nowMs - 2 * HOUR, nowMs, [])).flatMap((batch) =>
    partsOfBatch(usage, batch, coversOf(batch), SETTINGS),
  );
  const months = needed.filter((name) => name.startsWith("days")).length;
  return [
    {
      measure: `13 months of usage, ${Math.round(jobs / DAYS).toLocaleString("en")} jobs a day`,
      result: `${all.toFixed(1)} MB`,
      target: "20 MB",
      met: all <= 20,
    },
    {
      measure: "Of that, loaded by an hourly cycle",
      result: `${sizeOf(needed).toFixed(1)} MB, ${months} months`,
      target: "no earlier month",
      met: months === 0,
    },
  ];
}
