// One hourly cycle at a million jobs a day, and the size of the state as the days go by.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { SCALE, groupsIn } from "./fleet.mjs";
import { sum } from "../../src/base/statistics.js";
import { formatCount } from "../../src/base/units.js";
import { startBigQuery } from "../rig/bigquery.js";
import { SUMMARY_SCHEMA, summaryRowsOf } from "./fleet-rows.js";
import { measured, path } from "./process.js";

/** Daily workloads keep 63 days of runs, so the state is full only after that. */
const [MEASURED_DAY, FULL_DAY, LAST_DAY] = [60, 65, 72];

/** BigQuery cuts a result into pages of at most this size. */
const PAGE_BYTES = 10e6;

/** Answers the summary query with the jobs of the two hours that the measured cycle reads. */
export async function serveLastHours(day = MEASURED_DAY) {
  const groups = [2, 1].flatMap((back) => [...groupsIn(24 * day - back)]);
  const rows = groups.flatMap(summaryRowsOf);
  const bigquery = await startBigQuery({
    pageSize: Math.floor((PAGE_BYTES * rows.length) / JSON.stringify(rows).length),
    answer: ({ labels }) => (labels.slotwatch === "summaries" ? { schema: SUMMARY_SCHEMA, rows } : undefined),
  });
  return { bigquery, jobs: sum(groups.map(({ count }) => count)) };
}

export async function measureCycle(folder) {
  const state = join(folder, "state");
  let day = 0;
  async function readUntil(toDay, options = {}) {
    const run = await measured(path("fleet-cycle.mjs"), state, String(day), String(toDay), JSON.stringify(options));
    day = toDay;
    // The months of cost grow for over a year, and have a benchmark of their own.
    const names = readdirSync(state, { recursive: true }).filter(
      (name) => name.endsWith(".gz") && !name.includes("usage_days"),
    );
    return { ...run, stateMb: sum(names.map((name) => statSync(join(state, name)).size)) / 1e6 };
  }
  await readUntil(MEASURED_DAY - 1 / 24);
  const { bigquery, jobs } = await serveLastHours();
  const cycle = await readUntil(MEASURED_DAY, { url: bigquery.url }).finally(() => bigquery.stop());
  if (JSON.parse(cycle.stdout).jobsRead !== jobs) throw new Error("The cycle did not read every job.");
  const pagesMb = sum(bigquery.queries.map(({ bytesReturned }) => bytesReturned)) / 1e6;
  const [full, last] = [await readUntil(FULL_DAY), await readUntil(LAST_DAY)];
  const size = ({ stateMb }) => `${stateMb.toFixed(1)} MB`;
  return [
    {
      measure: `Peak memory of an hourly cycle at ${formatCount(1e6 * SCALE)} jobs a day, on day ${MEASURED_DAY}`,
      result: `${cycle.peakMb} MB, in ${cycle.seconds.toFixed(0)} s, with ${pagesMb.toFixed(0)} MB of result pages`,
      target: "400 MB",
      met: cycle.peakMb <= 400,
    },
    {
      measure: "Its state, compressed, without the months of cost",
      result: size(cycle),
      target: "35 MB",
      met: cycle.stateMb < 35,
    },
    {
      measure: `The state on days ${FULL_DAY} and ${LAST_DAY}`,
      result: `${size(full)} and ${size(last)}`,
      target: "no growth",
      met: last.stateMb <= 1.005 * full.stateMb,
    },
  ];
}
