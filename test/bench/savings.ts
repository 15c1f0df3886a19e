// The time that `savings --state` takes on 50,000 tables with a month of history.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { logSavings, savingsOfState } from "../../src/app/savings.js";
import { formatCount, plural } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { newState } from "../../src/state/contents.js";
import { decodeRecord, encodeParts } from "../../src/state/format/codec.js";
import { readState, writeState } from "../../src/state/state.js";
import { folderStore } from "../../src/state/stores/folder.js";
import { day, inMemory } from "../rig/cycle.js";
import { range, word } from "../rig/histories.js";
import { eachDay, load } from "../rig/pipelines.js";
import { billed, dashboard, model } from "../rig/savings.js";
import { measured, path } from "./process.js";

const CLI = path("../../dist/cli/main.js");
const [PROJECTS, CHAINS, LENGTH, DAYS, MAX_SECONDS] = [100, 100, 5, 30, 2];

/** Chains of nightly models, one in ten of them unread. One model in five costs over $10 a month. */
const listJobs = () =>
  eachDay(DAYS, (at) => [
    load(at(1), "raw.events"),
    ...range(CHAINS).map((chain) => {
      const nameOf = (i) => `t_${word(chain)}_${word(i)}x`;
      const models = range(LENGTH).map((i) =>
        model(
          at(3 + i / 10),
          nameOf(i),
          ["raw.events", ...(i > 0 ? [`marts.${nameOf(i - 1)}`] : [])],
          billed(i === 0 ? 200 : 10),
        ),
      );
      return [...models, chain % 10 > 0 && dashboard(at(9), `marts.${nameOf(LENGTH - 1)}`)];
    }),
  ]);

/** Reading 1.8 million jobs would take minutes, so one project's state is copied under other names. */
async function buildLargeState() {
  const world = inMemory(listJobs());
  await world.cycle(DAYS);
  const { engine } = (await readState(world.store)).state;
  const text = JSON.stringify(
    encodeParts(engine)
      .flatMap(([, records]) => [...records])
      .filter(([kind]) => kind === "statement" || kind === "table"),
  );
  const state = newState();
  for (const project of range(PROJECTS).map((i) => `p${word(i)}`)) {
    const renamed = text.replace(/\bshop\b/g, project).replace(/(?<="(?:fingerprint|workloadId)":")/g, project);
    for (const record of JSON.parse(renamed)) decodeRecord(state, record);
    for (const [scope, span] of engine.read) state.engine.read.set(scope.replace("shop", project), span);
  }
  return { state, expected: PROJECTS * (await savingsOfState(parseConfig({}), world.store)).savings.length };
}

export async function measureSavings(folder) {
  const { state, expected } = await buildLargeState();
  const start = process.cpuUsage();
  await logSavings(state, parseConfig({}), async () => state.engine.usage);
  const { user, system } = process.cpuUsage(start);
  await writeState(folderStore(folder), state, undefined, day(DAYS));

  const config = join(folder, "config.json");
  writeFileSync(config, JSON.stringify({ savings: { minUsdPerMonth: 10.01 } }));
  const run = (...args) => measured(CLI, "savings", "--state", folder, "--format", "json", ...args);
  const [daily, anew] = [await run(), await run("--config", config)];
  const [savings, savingsAnew] = [daily, anew].map(({ stdout }) => JSON.parse(stdout).savings);
  const describe = ({ seconds, cpuSeconds, peakMb }) =>
    `${seconds.toFixed(1)} s (${cpuSeconds.toFixed(1)} s of CPU time), ${formatCount(peakMb)} MB`;
  return [
    {
      measure: `\`savings --state\` on ${formatCount(PROJECTS * CHAINS * LENGTH)} tables`,
      baseline: `${((user + system) / 1e6).toFixed(1)} s of CPU time in one cycle a day`,
      result: `${describe(daily)}, ${plural(savings.length, "saving")}`,
      target: `${MAX_SECONDS} s, ${plural(expected, "saving")}`,
      met: daily.seconds < MAX_SECONDS && savings.length === expected,
    },
    {
      measure: "The same with other settings than the cycle's, which loads the whole state",
      result: describe(anew),
      target: "the same savings",
      met: isDeepStrictEqual(savingsAnew, savings),
    },
  ];
}
