// The cost that formats 1 and 2 stored must come through an upgrade whole, and no job may count twice after it.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { topOfState } from "../../src/app/top/state.js";
import { DAY } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { top } from "../../src/index.js";
import { STATE_NAME, readState } from "../../src/state/state.js";
import { ALL_DAYS, readCostRows } from "../../src/usage/cost-rows.js";
import { readDays } from "../../src/workloads/history/daily-totals.js";
import { usdByKey } from "../rig/bill.js";
import { day, inMemory, memoryStore } from "../rig/cycle.js";
import { ROWS, SETTINGS, SNAPSHOT_DAY } from "./incidents-fixture.js";

const fixture = (name) => readFileSync(new URL(`state-${name}.ndjson.gz`, import.meta.url));

function sumByOwner(entries) {
  const sums = {};
  for (const { day, key, totals } of entries) {
    const own = (sums[`${day} ${key.project} ${key.reservation} ${key.principal}`] ??= [0, 0, 0]);
    [totals.jobs, totals.slotMs, totals.onDemandBytes].forEach((figure, i) => (own[i] += figure));
  }
  return sums;
}

it.each(["v1", "v1-full", "v2", "v2-full"])("the usage of the state %s has every day of its accounts", async (name) => {
  const store = memoryStore();
  await store.write(STATE_NAME, fixture(name), undefined);
  const { usage, accounts } = (await readState(store, { settings: { timeZone: "UTC" } })).state.engine;
  const stored = [...accounts.values()].flatMap((key) => readDays(key.days).map((one) => ({ ...one, key })));
  expect(stored.length).toBeGreaterThan(5);
  expect(sumByOwner(readCostRows(usage, ALL_DAYS, { timeZone: "UTC", pricing: {} }))).toEqual(sumByOwner(stored));
});

it("has the cost that the jobs have, after an export that overlaps all that format 2 had read", async () => {
  const world = inMemory(ROWS, SETTINGS);
  await world.store.write(STATE_NAME, fixture("v2"), undefined);
  expect(await world.cycle(SNAPSHOT_DAY + 2)).toMatchObject({ errors: [], warnings: [] });
  const [sinceMs, untilMs] = [day(SNAPSHOT_DAY - 12), day(SNAPSHOT_DAY + 2)].map((ms) => Math.floor(ms / DAY) * DAY);
  for (const by of ["project", "principal", "model"]) {
    const stored = await topOfState(parseConfig(SETTINGS), world.store, { sinceMs, untilMs }, { by, compare: false });
    const direct = await top({
      rows: ROWS,
      by,
      since: new Date(sinceMs),
      asOf: new Date(untilMs - 1),
      config: SETTINGS,
    });
    expect([stored.total.jobs, usdByKey(stored)]).toEqual([direct.total.jobs, usdByKey(direct)]);
  }
});
