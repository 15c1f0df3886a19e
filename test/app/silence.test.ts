import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { dryRunCycle } from "../../src/app/cycle/dry-run.js";
import { addSilence, endSilence, listSilences } from "../../src/app/silence.js";
import { readStatus } from "../../src/app/status.js";
import { calendarIn } from "../../src/base/calendar.js";
import { InputError } from "../../src/base/errors.js";
import { DAY, isoTime } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { renderStatus, renderStatusOf } from "../../src/reports/terminal/status.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { readSilences, SILENCES_NAME } from "../../src/state/silences.js";
import { readState, writeState } from "../../src/state/state.js";
import { bucketStore } from "../../src/state/stores/bucket.js";
import { folderStore } from "../../src/state/stores/folder.js";
import { withRetries } from "../../src/state/stores/store.js";
import { scratchFolder, slotwatch } from "../rig/cli.js";
import { day, inMemory, memoryStore, runs } from "../rig/cycle.js";
import { startStorage } from "../rig/storage.js";

const modelOf = ({ workload }) => workload.name.split(".")[2];

/** Three models that have run out of memory by day 2, and whose alerts have been sent. */
async function setUp({ pattern = ".FFFFFFF", store = memoryStore(), ...settings } = {}) {
  const rows = ["a", "b", "c"].flatMap((name) => runs(name, pattern));
  const world = Object.assign(inMemory(rows, settings), { store });
  await world.cycle(1);
  await world.cycle(2);
  world.slack.notices.length = 0;
  const config = parseConfig(settings);
  const at = (days) => ({ store, nowMs: day(days), clock: world.clock });
  const status = (id?, days = 2) => readStatus(config, store, day(days), id);
  const ids = Object.fromEntries((await status()).findings.map((finding) => [modelOf(finding), finding.id]));
  return {
    world,
    rows,
    config,
    store,
    ids,
    at,
    status,
    silence: (id, days = 30, more = {}) => addSilence({ id, forMs: days * DAY, reason: "Known.", ...more }, at(2)),
    silenced: async (days = 2) =>
      (await status(undefined, days)).findings
        .filter((one) => one.silenced)
        .map(modelOf)
        .sort(),
    alerts: () =>
      world.slack.notices
        .flatMap(({ updates }) => updates.map(({ type, finding }) => `${type} ${modelOf(finding)}`))
        .sort(),
    async changeFinding(id, changes) {
      const { state, commit } = await readState(store);
      const entry = state.engine.ledger.get(id);
      state.engine.ledger.restore({ ...entry, finding: { ...entry.finding, ...changes } });
      await writeState(store, state, commit, 0);
    },
  };
}

describe("status", () => {
  it("lists the open findings, and marks those under a stored or a configured silence until it ends", async () => {
    const silences = [{ match: { workload: "model.shop.b" }, reason: "Configured.", until: isoTime(day(9)) }];
    const { ids, silence, silenced, status } = await setUp({ silences });
    await silence(ids.a, 3);
    expect(await status()).toMatchObject({ readUntil: isoTime(day(2)), findings: { length: 3 }, warnings: [] });
    expect([await silenced(2), await silenced(5), await silenced(9)]).toEqual([["a", "b"], ["b"], []]);
    expect((await status(ids.a)).findings).toMatchObject([{ silence: { reason: "Known.", until: isoTime(day(5)) } }]);
  });

  it("lists a resolved finding apart for a week, and after that only when it is asked for", async () => {
    const { world, config, ids, status } = await setUp({ pattern: `.F${".".repeat(18)}` });
    await world.cycle(8);
    const recent = await status();
    expect(recent).toMatchObject({ findings: [], resolved: { length: 3 } });
    const view = { calendar: calendarIn("UTC"), terminal: { width: 100, color: false }, rules: config.registry.rules };
    expect(renderStatus(recent, { ...view, nowMs: day(8) })).toMatch(
      new RegExp(`^No open findings[^]*Resolved in the last seven days.*\\nRESOLVED +model.shop[^]*id ${ids.a}`),
    );
    await world.cycle(19);
    expect((await status()).resolved).toEqual([]);
    expect((await status(ids.a)).findings).toMatchObject([{ status: "resolved" }]);
  });

  it("warns of messages that are waiting", async () => {
    const { world, status } = await setUp({ pattern: ".F......" });
    world.slack.outcomes.push({ kind: "down", reason: "no" });
    await world.cycle(8);
    expect((await status()).warnings).toEqual([expect.stringContaining("not been delivered")]);
  });

  it("does not take a missing state for a healthy one", async () => {
    await expect(readStatus(parseConfig({}), memoryStore(), day(2))).rejects.toThrow("There is no state");
  });
});

describe("a stored silence", () => {
  it("mutes its finding alone, in a dry run and in a cycle, and Pub/Sub still gets the event", async () => {
    const { world, rows, config, store, ids, silence, alerts } = await setUp({ pattern: ".F......" });
    await silence(ids.a);
    const { messages } = await dryRunCycle(config, { source: await openRowSource(rows, config), store, nowMs: day(8) });
    const shown = messages.map(({ text }) => text).join();
    expect([shown.includes("model.shop.a"), shown.includes("model.shop.b")]).toEqual([false, true]);
    await world.cycle(8);
    expect(alerts()).toEqual(["resolved b", "resolved c"]);
    expect(world.pubsub.notices.findLast(({ event }) => event.finding.id === ids.a).event).toMatchObject({
      type: "resolved",
      silenced: true,
    });
  });

  it("is followed by an alert when it runs out or is ended", async () => {
    const { world, ids, at, silence, alerts } = await setUp();
    await silence(ids.a, 2);
    await silence(ids.b);
    await silence(ids.c);
    await world.cycle(3);
    await endSilence(ids.b, at(3));
    await world.cycle(4);
    expect(alerts()).toEqual(["unsilenced a", "unsilenced b"]);
  });

  it("can be set while a cycle runs, and neither loses its write", async () => {
    const { world, ids, silence, silenced, status } = await setUp();
    const interrupted = (feed) => ({
      key: feed.key,
      async *read(...args) {
        await silence(ids.a);
        yield* feed.read(...args);
      },
    });
    expect(await world.cycle(3, (feed) => [interrupted(feed)])).toMatchObject({ ok: true });
    expect([await silenced(), (await status()).readUntil]).toEqual([["a"], isoTime(day(3))]);
  });

  it.each([
    ["a folder", async () => folderStore(scratchFolder())],
    [
      "a bucket",
      async () => {
        const storage = await startStorage();
        onTestFinished(storage.stop);
        return withRetries(await bucketStore(storage.location, storage.url), inMemory([]).clock);
      },
    ],
  ])("is kept when others write to %s at the same time", async (_, open) => {
    const { ids, at, silence, silenced } = await setUp({ store: await open() });
    await Promise.all([silence(ids.a), silence(ids.b)]);
    expect(await silenced()).toEqual(["a", "b"]);
    await Promise.all([endSilence(ids.a, at(2)), silence(ids.c)]);
    expect(await silenced()).toEqual(["b", "c"]);
  });

  it("replaces the one before it, clears out those that ended, and is listed with the configured ones", async () => {
    const silences = [{ match: { project: "shop" }, reason: "Configured.", until: isoTime(day(9)) }];
    const { config, store, ids, at, silence } = await setUp({ silences });
    await silence(ids.a);
    await silence(ids.b, 1);
    await addSilence({ id: ids.a, forMs: DAY, reason: "Shorter." }, at(4));
    expect((await readSilences(store)).silences).toHaveLength(1);
    expect((await listSilences(config, at(4))).silences).toMatchObject([
      { match: { id: ids.a }, reason: "Shorter.", until: isoTime(day(5)), stored: true, findings: [{ id: ids.a }] },
      { reason: "Configured.", stored: false, findings: { length: 3 } },
    ]);
  });

  it("survives another that is set as of a later date", async () => {
    const { world, ids, at, silence, silenced } = await setUp();
    world.clock.advance(day(2) - world.clock.nowMs());
    await silence(ids.a, 3);
    await addSilence({ id: ids.b, forMs: DAY, reason: "Later." }, at(100));
    expect(await silenced()).toContain("a");
  });

  it("is refused, with nothing stored, for a bad id, length or reason", async () => {
    const { store, ids, at, silence, changeFinding } = await setUp();
    await changeFinding(ids.c, { status: "expired", expiry: { reason: "merged", mergedInto: ids.b } });
    await changeFinding(ids.b, { status: "resolved", incidentId: "inc-closed" });
    for (const attempt of [
      () => silence("*"),
      () => silence(ids.a.slice(0, 6)),
      () => silence(ids.a, 367),
      () => silence(ids.a, 1, { reason: " " }),
      () => silence(ids.a, 1, { reason: "x".repeat(501) }),
      () => silence(ids.c),
      () => silence("inc-closed"),
      () => endSilence(ids.a, at(2)),
    ]) {
      await expect(attempt()).rejects.toThrow(InputError);
    }
    expect(await store.read(SILENCES_NAME)).toBeUndefined();
  });

  it("does not stop alerts when its file is damaged, and the file is left alone", async () => {
    const { world, store, ids, silence, status, alerts } = await setUp({ pattern: ".F......" });
    await store.write(SILENCES_NAME, Buffer.from("{"), undefined);
    const warned = { warnings: [expect.stringContaining("silences.json is damaged")] };
    await expect(silence(ids.a)).rejects.toThrow("is damaged");
    expect(await status()).toMatchObject(warned);
    expect(await world.cycle(8)).toMatchObject({ ok: true, ...warned });
    expect([alerts().length, `${(await store.read(SILENCES_NAME)).body}`]).toEqual([3, "{"]);
  });
});

it("shows an incident's open findings together, and its silence covers one that joins later", async () => {
  const { config, store, ids, silence, silenced, status, changeFinding } = await setUp();
  const incidentId = "inc-0123456789ab";
  await changeFinding(ids.a, { incidentId });
  await changeFinding(ids.b, { incidentId, status: "resolved" });
  await changeFinding(ids.c, { incidentId: undefined });
  expect((await silence(incidentId)).map(modelOf)).toEqual(["a"]);
  expect((await readSilences(store)).silences).toMatchObject([{ id: incidentId }]);
  expect(await silenced()).toEqual(["a"]);
  await changeFinding(ids.c, { incidentId });
  expect(await silenced()).toEqual(["a", "c"]);
  const view = {
    calendar: calendarIn("UTC"),
    terminal: { width: 100, color: false },
    rules: config.registry.rules,
    nowMs: day(2),
  };
  const text = renderStatusOf(incidentId, await status(incidentId), view);
  expect(text).toMatch(/^CRITICAL .*\n +incident inc-0123456789ab · 2 findings/);
  expect([...new Set(text.match(/model\.shop\.\w(?= ran out)/g))].sort()).toEqual(["model.shop.a", "model.shop.c"]);
});

it("lists a large incident as its total and its worst findings, so that other problems stay in sight", async () => {
  const { config, status } = await setUp();
  const {
    findings: [template],
    ...rest
  } = await status();
  const finding = (name, incidentId?) => ({
    ...template,
    id: name,
    incidentId,
    title: `${name} costs more`,
    workload: { ...template.workload, id: name },
    evidence: {
      measures: {},
      sharedCauses: incidentId === "big" ? [{ key: "t", title: "A table has grown" }] : undefined,
    },
    impact: { ...template.impact, failed: false, recurring: true, slotMsPerWeek: null, usdPerWeek: 10 },
  });
  const findings = [...Array.from({ length: 40 }, (_, i) => finding(`m${i}`, "big")), finding("alone", "small")];
  const view = {
    calendar: calendarIn("UTC"),
    terminal: { width: 100, color: false },
    rules: config.registry.rules,
    nowMs: day(2),
  };
  const text = renderStatus({ ...rest, findings }, view);
  expect(text).toContain(
    "CRITICAL  A table has grown: 40 workloads affected\n          incident big · 40 findings · in all about $400 a week",
  );
  expect(text.match(/\w+(?= costs more)/g)).toEqual(["m0", "m1", "m10", "alone"]);
  expect(text).toContain("and 37 more: slotwatch status big\n\nCRITICAL  alone");
  const whole = renderStatusOf("big", { ...rest, findings: findings.slice(0, 40) }, view);
  expect(whole.match(/costs more/g)).toHaveLength(40);
});

it("lists, silences, shows and ends from the command line, and keeps a reason as text", async () => {
  const folder = scratchFolder();
  const { ids } = await setUp({ store: folderStore(folder) });
  const run = (...args) => slotwatch([...args, "--state", folder, "--as-of", isoTime(day(2))]);
  const added = await run("silence", ids.a, "--for", "7d", "--reason", "Known\x1b[2J.");
  expect(added.stdout).toContain(`Silenced ${ids.a} until Wed 11 Mar 00:00 UTC`);
  const [all, one, list, noReason] = await Promise.all([
    run("status"),
    run("status", ids.a),
    run("silence", "--list"),
    run("silence", ids.b, "--for", "7d"),
  ]);
  expect(all.stdout).toContain("3 open findings: 3 critical. 1 is silenced.");
  expect(one.stdout).toMatch(/model\.shop\.a ran out of memory[^]*slotwatch inspect[^]*Silenced until/);
  for (const { stdout } of [all, one, list]) expect(stdout).toContain("Known [2J.");
  expect(noReason.code).toBe(2);
  expect(await run("silence", ids.a, "--end")).toMatchObject({ code: 0 });
  expect((await readSilences(folderStore(folder))).silences).toEqual([]);
  writeFileSync(join(folder, SILENCES_NAME), "{");
  expect(await run("silence", "--list")).toMatchObject({ stderr: expect.stringContaining("is damaged") });
});
