import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { sum } from "../../src/base/statistics.js";
import { HOUR } from "../../src/base/units.js";
import { STATE_NAME, readState, writeState } from "../../src/state/state.js";
import { daysOf } from "../../src/workloads/workload.js";
import { day, inMemory, memoryStore, textOfState } from "../rig/cycle.js";
import { LAST_DAY, SNAPSHOT_DAY, TOOLS, TOOL_ROWS } from "./tools-fixture.js";

const body = readFileSync(new URL("state-v1-tools.ndjson.gz", import.meta.url));
const textOf = (compressed) => gunzipSync(compressed).toString();
const records = textOf(body)
  .trimEnd()
  .split("\n")
  .map((line) => JSON.parse(line));
const stored = records.flatMap((record) => record[1]?.entry?.finding ?? []);
const isOf = (tool) => (one) => one.principal === `${tool}@example.com`;

describe("cycles that go on from format 1", () => {
  const world = inMemory(TOOL_ROWS);
  const summaries = [];
  let engineWhileOpen, engineAtEnd;

  beforeAll(async () => {
    await world.store.write(STATE_NAME, body, undefined);
    // The first comes while the hour of the last stored runs can still be read again.
    summaries.push(await world.cycle(SNAPSHOT_DAY + 1 / 24));
    for (let days = 22; days <= LAST_DAY; days++) {
      summaries.push(await world.cycle(days));
      if (days === 27) engineWhileOpen = (await readState(world.store)).state.engine;
    }
    engineAtEnd = (await readState(world.store)).state.engine;
  });

  test("have no error", () => expect(summaries.filter(({ ok }) => !ok)).toEqual([]));

  test("send no literal from the events that were waiting", () => {
    expect(JSON.stringify(world.pubsub.notices)).toContain("BigQuery says: Resources exceeded for ?");
    expect(JSON.stringify([world.pubsub.notices, world.slack.notices])).not.toContain("PLANTED");
  });

  describe.each(Object.keys(TOOLS))("for the %s workload", (tool) => {
    const [before] = stored.filter(({ workload }) => isOf(tool)(workload));
    const findingsIn = ({ ledger }) =>
      ledger.entries().flatMap(({ finding }) => (isOf(tool)(finding.workload) ? finding : []));
    const statementsIn = ({ statements }) => [...statements.values()].filter(({ identity }) => isOf(tool)(identity));

    test("keep its finding open under the same ids, and name the tool", () => {
      expect(before).toMatchObject({ rule: "slot-regression", status: "open" });
      expect(findingsIn(engineWhileOpen)).toMatchObject([
        { id: before.id, status: "open", openedAt: before.openedAt, workload: { id: before.workload.id, tool } },
      ]);
    });

    test("keep all its runs in that workload, and count none twice", () => {
      const statements = statementsIn(engineWhileOpen);
      expect(new Set(statements.map(({ workloadId }) => workloadId))).toEqual(new Set([before.workload.id]));
      const calendar = calendarIn("UTC");
      const days = statements.flatMap((statement) => daysOf(statement, calendar));
      const lastWeeks = days.filter((one) => one.day >= calendar.dayOf(day(13)));
      expect(sum(lastWeeks.map(({ totals }) => totals.jobs))).toBe(14);
    });

    test("resolve it against its old baseline, and say nothing else", () => {
      const events = world.pubsub.notices.map(({ event }) => event).filter((one) => isOf(tool)(one.finding.workload));
      expect(events.map(({ type, finding }) => [type, finding.id])).toEqual([
        ["opened", before.id],
        ["resolved", before.id],
      ]);
      expect(Date.parse(events[0].at)).toBeLessThan(day(SNAPSHOT_DAY));
      expect(findingsIn(engineAtEnd)).toMatchObject([{ resolution: { reason: "fixed", after: { value: 2 * HOUR } } }]);
      expect(world.slack.notices.filter((notice) => JSON.stringify(notice).includes(before.id))).toHaveLength(1);
    });
  });
});

describe("the migration", () => {
  let state, written;

  beforeAll(async () => {
    const store = memoryStore();
    await store.write(STATE_NAME, body, undefined);
    const stored = await readState(store);
    state = stored.state;
    await writeState(store, state, stored.commit, 0);
    written = textOfState(store);
  });

  const textOfStatement = (name) =>
    [...state.engine.statements.values()].find(({ identity }) => identity.name === name).identity.text;

  test("drops each literal that format 1 had stored", () => {
    expect(new Set(textOf(body).match(/PLANTED_\d/g)).size).toBe(6);
    expect(written).not.toMatch(/PLANTED|Brien/);
  });

  test("keeps the verb and the table of a broken statement", () =>
    expect(textOfStatement("nightly.apostrophe")).toMatch(/^INSERT `shop\.crm\.people` \/\* The rest is not kept/));

  test("keeps the text of a sound statement, even of one that ran out of resources", () => {
    expect(textOfStatement("nightly.error")).toMatch(/^SELECT region, .* WHERE amount > \? GROUP BY \?$/);
    expect(textOfStatement("spark._bqc_*")).toMatch(/^SELECT region, .* WHERE amount > \? GROUP BY \?$/);
  });
});
