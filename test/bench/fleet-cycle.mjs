// Runs one cycle of the built code over the synthetic fleet, and prints its summary.
//   node fleet-cycle.mjs FOLDER FROM_DAY TO_DAY [OPTIONS]
// OPTIONS is JSON. With its `url` it reads BigQuery's result pages from there, and its `settings` are added to the
// configuration. Without, it takes the groups of its `scale` and `project` directly, which is far quicker.
import "@google-cloud/bigquery";
// The function has these in memory too.
import "@google-cloud/functions-framework";
import "@google-cloud/pubsub";
import "@google-cloud/storage";
import { runCycle } from "../../dist/app/cycle.js";
import { keepHeapSmall } from "../../dist/app/heap.js";
import { parseConfig } from "../../dist/config/index.js";
import { openSource } from "../../dist/sources/open.js";
import { openStore } from "../../dist/state/index.js";
import { summarise } from "../../dist/workloads/hour-summary.js";
import { HOUR, SCOPE, START_MS, groupsIn } from "./fleet.mjs";

const [folder, fromDay, toDay, options = "{}"] = process.argv.slice(2);
const { url, settings, ...fleet } = JSON.parse(options);
const scope = { ...SCOPE, project: fleet.project ?? SCOPE.project };

const [fromHour, toHour] = [fromDay, toDay].map((day) => Math.round(24 * day));
const config = parseConfig({
  timeout: "3h",
  projects: [{ id: scope.project, regions: [scope.region] }],
  emulators: { bigquery: url },
  ...settings,
});

/** Like the BigQuery source, it reads the last hour again, and at most a day and 20,000 rows at a time. */
async function* read() {
  for (let hour = Math.max(0, fromHour - 1); hour < toHour;) {
    const [groups, fromMs] = [[], START_MS + hour * HOUR];
    do groups.push(...groupsIn(hour++, fleet));
    while (hour < toHour && hour % 24 > 0 && groups.length < 16_000);
    const untilMs = START_MS + hour * HOUR;
    const batch = {
      scope,
      untilMs,
      summaries: summarise(groups, config),
      replaces: { fromMs, toMs: untilMs },
      open: [],
    };
    yield { batch, cursor: { watermarkMs: untilMs, openSinceMs: [] }, bytesBilled: 0 };
  }
}

const direct = {
  feeds: [{ key: `${scope.project}/${scope.region}`, read }],
  neighbours: async () => undefined,
  held: async () => ({ hours: [], bytesBilled: 0, warnings: [], unread: [] }),
  notes: () => ({ unreadableRows: 0, unreadable: [], warnings: [] }),
};
// Only the cycle that reads result pages is measured.
if (url) keepHeapSmall("cycle");
const source = url
  ? await openSource(config, { projects: config.projects, discover: config.discover, isCycle: true })
  : direct;
const store = await openStore(folder, config);
const summary = await runCycle(config, { source, store, sinks: new Map(), nowMs: START_MS + toHour * HOUR });
if (!summary.ok) throw new Error(summary.message);
console.log(JSON.stringify(summary));
