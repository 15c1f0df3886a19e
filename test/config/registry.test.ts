import { describe, expect, it } from "vitest";
import { z } from "zod";
import { runCycle } from "../../src/app/cycle.js";
import { isoTime } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { createRegistry } from "../../src/config/registry.js";
import { BUILT_IN_DESTINATION_TYPES } from "../../src/destinations/index.js";
import { forAudience, openSinks } from "../../src/destinations/open.js";
import { resolutionOf } from "../../src/findings/resolution.js";
import { SENT } from "../../src/notify/sink.js";
import { BUILT_IN_RULES } from "../../src/rules/index.js";
import { createRuleRegistry } from "../../src/rules/registry.js";
import { poolRule } from "../../src/rules/rule.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { readState } from "../../src/state/state.js";
import { day, memoryStore, runs, virtualClock } from "../rig/cycle.js";
import { weeklyImpact } from "../rig/jobs.js";

const busyProject = poolRule({
  id: "busy-project",
  summary: "A project runs too many jobs in a day.",
  needs: [],
  pastTense: "ran too many jobs",
  subjects: ["project"],
  state: z.object({ busyDays: z.number() }),
  options: z.object({ maxJobs: z.number().default(100) }),
  assess(pool, previous, { options, nowMs }) {
    const { jobs } = pool.days().at(-1).cost;
    if (jobs <= options.maxJobs) return { kind: "recovered", resolution: resolutionOf({ lead: "It is quiet again." }) };
    const busyDays = (previous?.state?.busyDays ?? 0) + 1;
    const report = {
      title: `${pool.ref.name} ran ${jobs} jobs`,
      summary: `Busy for ${busyDays} days.`,
      evidence: { measures: {} },
      impact: weeklyImpact(null, 900),
      fixes: [],
      lastSeenAt: isoTime(nowMs),
    };
    return { kind: "present", report, size: jobs, state: { busyDays } };
  },
});

function pagerType(audience, pages) {
  const render = (notice) => ({ title: (notice.event ?? notice.updates[0]).finding.title });
  const send = async (pager, notices) => {
    pages.push(
      ...notices.map((notice) => `${pager} ${(notice.event ?? notice.updates[0]).type}: ${render(notice).title}`),
    );
    return SENT;
  };
  return {
    type: "pager",
    audience,
    schema: z.strictObject({ type: z.literal("pager"), number: z.string() }),
    render,
    open: async ({ number }) => ({ batchSize: 1, intervalMs: 0, send: (notices) => send(number, notices) }),
    describeAccess: () => "The pager answers.",
  };
}

it.each(["people", "programs"])("a made-up project rule reaches a made-up destination for %s", async (audience) => {
  const pages = [];
  const registry = createRegistry(
    [...BUILT_IN_RULES, busyProject],
    [...BUILT_IN_DESTINATION_TYPES, pagerType(audience, pages)],
  );
  const settings = {
    rules: { "busy-project": { maxJobs: 2 } },
    destinations: { oncall: { type: "pager", number: "555" } },
  };
  const config = parseConfig(settings, { registry });
  const rows = [...runs("a", "......"), ...runs("b", "  .."), ...runs("c", "  ..")];
  const [store, clock, sinks] = [memoryStore(), virtualClock(), await openSinks(config, {})];
  for (let days = 1; days <= 6; days++) {
    const source = await openRowSource(rows, { ...config, sinceMs: day(days - 1) });
    expect(await runCycle(config, { source, store, sinks, clock, nowMs: day(days) })).toMatchObject({ ok: true });
  }
  expect(pages).toEqual(["555 opened: project shop ran 3 jobs", "555 resolved: project shop ran 3 jobs"]);
  const [{ finding }] = (await readState(store)).state.engine.ledger.entries();
  expect(finding).toMatchObject({ summary: "Busy for 2 days.", workload: { kind: "pool", subject: "project" } });
  expect(() => parseConfig(settings)).toThrow(/busy-project/);
});

describe("the rule registry", () => {
  const rule = (id, ...explains) => ({ id, explains });

  it("puts each cause before its effects, and otherwise keeps the given order", () => {
    const { all } = createRuleRegistry([
      rule("effect"),
      rule("other"),
      rule("middle", "effect"),
      rule("cause", "middle"),
    ]);
    expect(all.map(({ id }) => id)).toEqual(["cause", "middle", "effect", "other"]);
  });

  it.each([
    [[rule("a"), rule("a")], /same id/],
    [[rule("a", "b")], /names b, which is no rule/],
    [[rule("a", "b"), rule("b", "a")], /explain each other/],
  ])("refuses %j", (rules, message) => expect(() => createRuleRegistry(rules)).toThrow(message));
});

it("refuses a message that was queued for a destination's earlier type", async () => {
  const sink = forAudience({ send: async () => SENT }, { audience: "programs" });
  expect([await sink.send([{ kind: "event" }]), await sink.send([{ kind: "group" }])]).toMatchObject([
    SENT,
    { kind: "refused" },
  ]);
});
