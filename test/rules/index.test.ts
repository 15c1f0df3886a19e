import { readFileSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { describe, expect, it } from "vitest";
import { audit } from "../../src/app/audit.js";
import { DAY, HOUR } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { createRegistry } from "../../src/config/registry.js";
import { BUILT_IN_DESTINATION_TYPES } from "../../src/destinations/index.js";
import { BUILT_IN_RULES } from "../../src/rules/index.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { START, job, judgeWith } from "../rig/jobs.js";
import { fromTable, joinOn, joinPlan, planned } from "../rig/plans.js";
import { row, stageRow } from "../rig/rows.js";

const at = (path) => new URL(`../../${path}`, import.meta.url);
const ids = BUILT_IN_RULES.map(({ id }) => id);
const jobRules = BUILT_IN_RULES.filter(({ kind }) => kind === "job");

it.each([
  ["src/rules", ".ts"],
  ["test/rules", ".test.ts"],
  ["docs/rules", ".md"],
])("%s has one file for each rule", (folder, ending) => {
  const files = readdirSync(at(folder), { recursive: true })
    .map((path) => basename(path))
    .filter((name) => name.includes("-"));
  expect(files.sort()).toEqual(ids.map((id) => id + ending).sort());
});

describe.each(BUILT_IN_RULES)("$id", ({ id, options, explains = [] }) => {
  it("has a page in the index, with each option and its default", () => {
    const page = readFileSync(at(`docs/rules/${id}.md`), "utf8");
    expect(readFileSync(at("docs/rules/README.md"), "utf8")).toContain(`[${id}](${id}.md)`);
    for (const heading of ["Signal", "Before and after", "When to ignore it"])
      expect(page).toContain(`\n## ${heading}\n`);
    for (const [name, value] of Object.entries(options.parse({}))) {
      expect(page.replace(/(?<=\d),(?=\d)/g, "")).toMatch(new RegExp(`\`${name}\` *\\| *\`?${value}\\b`));
      expect(options.shape[name].description).toMatch(/\.$/);
    }
  });

  it("comes before the rules that it explains", () => {
    expect(ids.slice(ids.indexOf(id) + 1)).toEqual(expect.arrayContaining(explains));
  });
});

const answersTo = (subject, rules = jobRules) => new Set(rules.map((rule) => judgeWith(rule, subject).kind));

it("finds nothing in a healthy join, nor in the one stage of a short query", () => {
  const short = [
    planned(0, "Output", [], { slotMs: 40, parallelInputs: 1 }, fromTable("events", "$1:id"), joinOn("$1 = $2")),
  ];
  for (const stages of [joinPlan(), short]) expect(answersTo(job({ stages }))).not.toContain("found");
});

it.each([
  ["a cache hit", { cacheHit: true, slotMs: undefined }],
  ["a dry run", { slotMs: undefined, startedMs: undefined, endedMs: undefined }],
  ["row-level security", { bytesProcessed: undefined, bytesBilled: undefined }],
])("the plan rules cannot tell for %s", (_, overrides) => {
  const planRules = jobRules.filter(({ needs, pooled }) => needs.flat().includes("job_stages") && !pooled);
  expect(answersTo(job(overrides), planRules)).toEqual(new Set(["cannot-tell"]));
});

async function audited(rows) {
  const config = parseConfig({});
  const source = await openRowSource(rows, config);
  return (await audit(source, config, source.lastJobMs).finally(() => source.close())).result;
}

it.each([
  [1, []],
  [0.3, []],
  [5, ["slot-regression"]],
])("a plan that shrinks to one stage, at %d times the cost, gives %j", async (factor, rules) => {
  const join = { kind: "JOIN", substeps: ["INNER HASH JOIN EACH  WITH EACH  ON $1 = $2"] };
  const long = [
    stageRow({ name: "S00: Input" }),
    stageRow({ id: 1, name: "S01: Join+", input_stages: [0], steps: [join] }),
  ];
  const runs = Array.from({ length: 30 }, (_, day) =>
    row({
      end_time: START + day * DAY,
      total_slot_ms: HOUR * (day < 22 ? 1 : factor),
      job_stages: day < 22 ? long : [stageRow({ shuffle_output_bytes: 0 })],
    }),
  );
  expect((await audited(runs)).findings.map(({ rule }) => rule)).toEqual(rules);
});

it("counts the jobs that have no plan in the coverage", async () => {
  const blank = { job_stages: [], total_bytes_processed: null, total_bytes_billed: null };
  const cacheHit = row({ ...blank, cache_hit: true, total_slot_ms: null });
  const dryRun = row({ ...blank, total_slot_ms: null });
  const rowLevelSecurity = row(blank);
  expect(await audited([row(), cacheHit, dryRun, rowLevelSecurity])).toMatchObject({
    findings: [],
    coverage: { jobsRead: 4, notJudged: { "cache-hit": 1, "no-figures": 1 }, withoutPlan: 1 },
  });
});

it("runs no rule that the coverage calls off", async () => {
  const spike = Array.from({ length: 12 }, (_, day) =>
    row({ end_time: START + day * DAY, total_slot_ms: HOUR * (day < 11 ? 1 : 90) }),
  );
  const needy = {
    ...BUILT_IN_RULES.find(({ id }) => id === "runaway-job"),
    explains: [],
    needs: [["bi_engine_statistics"]],
  };
  const config = parseConfig({}, { registry: createRegistry([needy], BUILT_IN_DESTINATION_TYPES) });
  const auditOf = async (rows) => (await audit(await openRowSource(rows, config), config, START + 12 * DAY)).result;
  expect(await auditOf(spike)).toMatchObject({ findings: [], coverage: { rulesOff: [{ rule: "runaway-job" }] } });
  const whole = await auditOf(spike.map((one) => ({ ...one, bi_engine_statistics: null })));
  expect(whole).toMatchObject({ findings: [{ rule: "runaway-job" }], coverage: { rulesOff: [] } });
});
