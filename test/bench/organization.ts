// One hourly cycle over an organization of 1,000 projects that runs ten million jobs a day.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sum, sumOf } from "../../src/base/statistics.js";
import { DAY, MIB, SECOND, TIB, formatBytes, formatCount, formatUsd } from "../../src/base/units.js";
import { US_USD_PER_TIB } from "../../src/usage/prices.js";
import { apiError } from "../rig/bigquery-wire.js";
import { startBigQuery } from "../rig/bigquery.js";
import { SUMMARY_SCHEMA, summaryRowsOf } from "./fleet-rows.js";
import { HOUR, SCALE, START_MS, groupsIn, projectName } from "./fleet.mjs";
import { measured, path } from "./process.js";

/** Each project runs 10,000 jobs a day, from 31 workloads or, with `BENCH_FLEET=large`, from 100. */
const SHAPES = { usual: { scale: 0.003, busyJobs: 403 }, large: { scale: 0.01 } };
const FLEET = { ...SHAPES[process.env.BENCH_FLEET ?? "usual"], project: projectName(9999) };
const PROJECTS = 1000 * SCALE;
const JOBS_A_DAY = 10_000 * PROJECTS;
const SETTINGS = {
  projects: [],
  discover: { parent: "organizations/1" },
  bigquery: { billingProject: "example-ops" },
  budgets: [{ name: "All", usdPerMonth: 1e6 }],
};

/** The state is full after 63 days. A day's parts are largest in its last hour, and its first hour finds the savings. */
const [LAST_HOUR, FIRST_HOUR] = [65 * 24 - 1, 65 * 24];

const QUERY_MS = 3 * SECOND;

/** From Google's "Quotas and limits". */
const LIMITS = {
  requestsASecond: 100,
  requestsAtOnce: 300,
  queued: 1000,
  views: 1000,
  sql: 1024e3,
  parameters: 10_000,
};

/** Refuses what passes a limit, as BigQuery does. */
function createQuotas() {
  const [recent, held] = [new Map<string, number[]>(), { requests: 0, queries: 0, refusals: 0 }];
  function check(isWithin: boolean, reason: string, limit: string) {
    if (isWithin) return;
    held.refusals++;
    throw apiError(reason === "invalid" ? 400 : 403, reason, `Exceeded the limit on ${limit}.`);
  }
  async function holding(what: "requests" | "queries", work) {
    held[what]++;
    return work().finally(() => held[what]--);
  }
  return {
    refusals: () => held.refusals,
    request(method, answer) {
      const times = [...(recent.get(method) ?? []).filter((ms) => ms > Date.now() - SECOND), Date.now()];
      recent.set(method, times);
      check(times.length <= LIMITS.requestsASecond, "rateLimitExceeded", "requests a second");
      check(held.requests < LIMITS.requestsAtOnce, "rateLimitExceeded", "concurrent requests");
      return holding("requests", answer);
    },
    query({ sql, views, parameters }, answer) {
      check(held.queries < LIMITS.queued, "quotaExceeded", "jobs that can be queued");
      const fits = views.length <= LIMITS.views && sql.length <= LIMITS.sql;
      check(fits && Object.keys(parameters).length <= LIMITS.parameters, "invalid", "the size of a query");
      return holding("queries", answer);
    },
  };
}

const countOf = (groups) => sumOf(groups, ({ count }) => count);

/** Every project has as many jobs as the others in each hour, and each day is like the last. */
const JOBS_BY_HOUR = Array.from({ length: 24 }, (_, hour) => countOf([...groupsIn(hour, FLEET)]));

function discoveryRows(projects, { parameters }) {
  const [fromMs, recentMs, toMs] = ["ended_from", "recent_from", "ended_to"].map((name) =>
    Date.parse(parameters[name][1]),
  );
  const periods = [];
  for (let ms = Math.max(fromMs, START_MS); ms < toMs; ms = periods.at(-1).last_end_ms + 1) {
    const endMs = ms < recentMs ? Math.min(ms + DAY, recentMs) : ms + HOUR;
    const jobs = sum(Array.from({ length: (endMs - ms) / HOUR }, (_, i) => JOBS_BY_HOUR[(ms / HOUR + i) % 24]));
    periods.push({ hour_ms: ms, jobs, first_created_ms: ms, last_end_ms: endMs - 1, earlier_minutes: [ms - 60_000] });
  }
  return Array.from(projects, (project_id) => ({ project_id, periods: JSON.stringify(periods) }));
}

/** The one reservation has a baseline, and autoscales in every minute. */
function timeline({ bounds: [[fromMs, toMs]] }) {
  const minutes = Array.from({ length: 60 }, (_, minute) => `${minute}:${60 * 1000 * SCALE}::`).join();
  const reservation = { reservation_id: "example-admin:US.default", edition: "ENTERPRISE", autoscale_max: 5000 };
  const rows = [];
  for (let hour_ms = HOUR * Math.ceil(Math.max(fromMs, START_MS) / HOUR); hour_ms + HOUR <= toMs; hour_ms += HOUR)
    rows.push({ ...reservation, hour_ms, baselines: "500", minutes });
  const [text, integer] = ["STRING", "INT64"];
  return {
    schema: {
      reservation_id: text,
      edition: text,
      autoscale_max: integer,
      hour_ms: integer,
      baselines: text,
      minutes: text,
    },
    rows,
  };
}

async function serve(hour) {
  const groupsOf = new Map(
    Array.from({ length: PROJECTS }, (_, n) => {
      const fleet = { ...FLEET, project: projectName(n) };
      return [fleet.project, [2, 1].flatMap((back) => [...groupsIn(hour - back, fleet)])];
    }),
  );
  const quotas = createQuotas();
  function resultOf(job) {
    const { labels, location, views } = job;
    if (labels.slotwatch === "discovery")
      return {
        schema: { project_id: "STRING", periods: "STRING" },
        rows: location === "US" ? discoveryRows(groupsOf.keys(), job) : [],
      };
    if (labels.slotwatch === "reservations") return timeline(job);
    if (labels.slotwatch !== "summaries") return { schema: { none: "INT64" }, rows: [] };
    const rowsOf = ({ project }) =>
      groupsOf
        .get(project)
        .flatMap(summaryRowsOf)
        .map((row) => ({ project_id: project, ...row }));
    return { schema: { project_id: "STRING", ...SUMMARY_SCHEMA }, rows: views.flatMap(rowsOf) };
  }
  const bigquery = await startBigQuery({
    pageSize: Infinity,
    around: quotas.request,
    answer: (job) => quotas.query(job, async () => (await Promise.all([sleep(QUERY_MS), resultOf(job)]))[1]),
  });
  return { bigquery, quotas, groupsOf };
}

/**
 * On demand, a query bills at least 10 MiB for each view. A job's row is taken to be as large as its JSON, and in
 * discovery 40 bytes, or 80 with its id.
 */
function modelBytes({ labels, location, views, bounds: [[fromMs, toMs]], sql }, groupsOf) {
  const ofView = ({ project }) => {
    if (labels.slotwatch === "summaries")
      return sumOf(groupsOf.get(project), (one) => one.count * summaryRowsOf(one)[0].job.length);
    const isBusy = labels.slotwatch === "discovery" && location === "US";
    return isBusy ? ((JOBS_A_DAY * (toMs - fromMs)) / DAY) * (sql.includes("job_id") ? 80 : 40) : 0;
  };
  return sum(views.map((view) => Math.max(10 * MIB, ofView(view))));
}

const runCycle = (state, fromHour, toHour, options) =>
  measured(path("fleet-cycle.mjs"), state, String(fromHour / 24), String(toHour / 24), JSON.stringify(options));

/** The cycle that runs at the start of `hour`, with the queries that it sent and the bytes that they are modelled to bill. */
export async function measureHour(state, hour) {
  const { bigquery, quotas, groupsOf } = await serve(hour);
  const options = { url: bigquery.url, settings: SETTINGS };
  const cycle = await runCycle(state, hour - 1, hour, options).finally(bigquery.stop);
  const { jobsRead, sources } = JSON.parse(cycle.stdout);
  if (jobsRead !== countOf([...groupsOf.values()].flat()) || sources.length !== PROJECTS + 1)
    throw new Error("The cycle did not read every job.");
  const { queries, dryRuns } = bigquery;
  const bytes = sumOf(queries, (query) => modelBytes(query, groupsOf));
  return { ...cycle, queries, dryRuns, bytes, refusals: quotas.refusals() };
}

export async function makeState(folder) {
  const [one, all] = [join(folder, "project"), join(folder, "organization")];
  await runCycle(one, 0, LAST_HOUR - 1, FLEET);
  await measured(
    "--max-old-space-size=8000",
    path("fleet-copy.mjs"),
    one,
    all,
    JSON.stringify(FLEET),
    String(PROJECTS),
  );
  return all;
}

export async function measureOrganization(folder) {
  const state = await makeState(folder);
  // Nothing has been discovered yet, so the first of them searches every region, as one cycle in 24 does.
  const cycles = { "23:00, with the search of all regions": await measureHour(state, LAST_HOUR) };
  cycles["00:00, with the day's savings"] = await measureHour(state, FIRST_HOUR);
  const [search, usual] = Object.values(cycles);
  const monthBytes = (730 * (search.bytes + 23 * usual.bytes)) / 24;
  return [
    ...Object.entries(cycles).flatMap(([name, { seconds, cpuSeconds, peakMb, queries, dryRuns, bytes, refusals }]) => [
      {
        measure: `${formatCount(PROJECTS)} projects and ${formatCount(JOBS_A_DAY)} jobs a day: the cycle at ${name}`,
        result: `${seconds.toFixed(0)} s (${cpuSeconds.toFixed(0)} s of CPU), ${peakMb} MB`,
        target: "600 s, 1 GB",
        met: seconds <= 600 && peakMb <= 1000,
      },
      {
        measure: "Its queries",
        result: `${queries.length} and ${dryRuns.length} dry runs; ${formatBytes(sumOf(queries, (one) => one.bytesReturned))} returned, ${formatBytes(bytes)} billed as modelled`,
        target: "within the quotas",
        met: refusals === 0,
      },
    ]),
    {
      measure: "A month of its cycles, as modelled",
      result: formatUsd((monthBytes / TIB) * US_USD_PER_TIB),
    },
  ];
}
