// A synthetic project that runs a million jobs a day, or a share of that, reduced to groups as the summary query would.
import { hash } from "node:crypto";
import { NO_WAITS } from "../../dist/workloads/history/waits.js";
import { runOf } from "../../dist/workloads/history/run.js";
import { groupOfOne } from "../../dist/workloads/hour-summary.js";
import { readSql } from "../../dist/workloads/read-sql.js";

export const HOUR = 3_600_000;
export const START_MS = Date.UTC(2026, 0, 5);
/** Names of one length, so that none is part of another. */
export const projectName = (n) => `example-shop-${String(n).padStart(4, "0")}`;
export const SCOPE = { project: projectName(0), region: "us" };
/** Below 1 for a quick look: it scales the workloads and the one-off queries. */
export const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const ONE_OFFS_PER_DAY = 20_000;
/** 10,000 workloads, and 980,000 jobs a day. */
const KINDS = [
  { workloads: 7000, everyHours: 24, jobs: 1 },
  { workloads: 1400, everyHours: 6, jobs: 1 },
  { workloads: 1500, everyHours: 1, jobs: 2 },
  { workloads: 100, everyHours: 1, jobs: 373 },
];

const countAt = (count, scale) => Math.max(1, Math.round(count * scale));

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const noisy = (figure, spread) => Math.round(figure * Math.exp(2 * spread * (random() + random() + random() - 1.5)));
const WORDS = Array.from({ length: 50_021 }, (_, n) =>
  hash("sha256", String(n), "base64url")
    .replace(/[^a-z]/g, "")
    .slice(0, 9),
);
const word = (n) => WORDS[n % WORDS.length];

/** Each model builds a table from a source and from an earlier model. A tenth read that model in the first project. */
function statementOf(n, scale, isModel = false) {
  const [sources, models] = [countAt(900, scale), countAt(KINDS[0].workloads, scale)];
  const parent = isModel ? n >> 1 : n % models;
  const table = `raw.${word(n % sources)}`;
  const other = `${n % 10 === 9 ? `${SCOPE.project}.` : ""}${parent === n ? "raw" : "marts"}.${word(parent)}`;
  const destination = isModel ? `marts.${word(n)}` : undefined;
  const head = isModel ? `/* {"node_id": "model.shop.${word(n)}"} */ CREATE OR REPLACE TABLE ${destination} AS` : "";
  const columns = Array.from(
    { length: 24 },
    (_, i) => `SUM(f.${word((n % 900) * 100 + i)}) AS ${word(Math.floor((31 * n) / (i + 1)))}`,
  );
  const query = `${head} SELECT d.id, ${columns} FROM ${table} f JOIN \`${other}\` d USING (id) WHERE day = 1 GROUP BY 1`;
  const step = (kind, ...substeps) => ({ kind, substeps });
  const steps = [
    [step("READ", "$1:id, $2:amount", `FROM ${table}`), step("WRITE", "$1, $2", "TO __stage00_output")],
    [step("READ", "$10:id", `FROM ${other}`), step("WRITE", "$10", "TO __stage01_output")],
    [step("JOIN", "INNER HASH JOIN EACH  WITH EACH  ON $1 = $10"), step("WRITE", "$20", "TO __stage02_output")],
    [step("AGGREGATE", "GROUP BY $30 := $20"), step("WRITE", "$30", "TO __stage03_output")],
    [step("WRITE", "$30", "TO __stage04_output")],
  ];
  return {
    n,
    owner: n % Math.max(10, countAt(300, scale)),
    query,
    sql: readSql(query),
    steps,
    inputs: [[], [], [0, 1], [2], [3]],
    tables: [table, other],
    destination,
    queryHash: hash("sha256", `q${n}`),
  };
}

const STAGES = ["S00: Input", "S01: Input", "S02: Join+", "S03: Aggregate+", "S04: Output"];

function jobOf({ n, owner, sql, steps, inputs, tables, destination, queryHash }, hour, scale, project) {
  const endedMs = START_MS + Math.round((hour + random()) * HOUR - 0.5);
  // One workload in two hundred triples, each on a day of its own.
  const slotMs = noisy(scale * (1 + (n % 7)) * (n % 200 === 0 && hour / 24 > 20 + n / 200 ? 3 : 1), 0.2);
  const bytesProcessed = noisy(scale * 5000, 0.03);
  const startedMs = endedMs - noisy(5000, 0.1);
  return {
    id: `job_${hash("sha256", `${random()}`).slice(0, 32)}`,
    ...SCOPE,
    project,
    principal: `user${owner}@example.com`,
    type: "QUERY",
    statementType: destination ? "CREATE_TABLE_AS_SELECT" : "SELECT",
    destination,
    rowsWritten: destination && noisy(1e6, 0.03),
    state: "DONE",
    createdMs: startedMs - noisy(300, 0.3),
    startedMs,
    endedMs,
    sql,
    queryHash,
    labels: { team: `team${owner % 20}` },
    reservation: "example-admin:US.default",
    slotMs,
    bytesProcessed,
    bytesBilled: bytesProcessed,
    tables,
    optimizations: {},
    previous: { elapsedMs: noisy(5000, 0.01) },
    stages: STAGES.map((name, id) => ({
      id,
      name,
      inputs: inputs[id],
      steps: steps[id],
      slotMs: noisy(slotMs / 5, 0.1),
      recordsRead: noisy(1e6, 0.03),
      recordsWritten: noisy(1e6, 0.03),
    })),
  };
}

const statements = new Map();

/** Each group comes with the text of its query. `busyJobs` replaces the 373 jobs an hour. */
export function* groupsIn(hour, { scale = SCALE, project = SCOPE.project, busyJobs = KINDS.at(-1).jobs } = {}) {
  const kinds = KINDS.with(-1, { ...KINDS.at(-1), jobs: busyJobs });
  const recurring = kinds.flatMap((kind) => Array.from({ length: countAt(kind.workloads, scale) }, () => kind));
  // Seeds that rise in step would give figures that do too, and those compress better than real ones.
  seed = 1 + parseInt(hash("sha256", `${hour} ${project}`).slice(0, 7), 16);
  for (const [n, { everyHours, jobs }] of recurring.entries()) {
    if ((hour + n) % everyHours !== 0) continue;
    const key = `${scale} ${n}`;
    if (!statements.has(key)) statements.set(key, statementOf(n, scale, jobs <= 2));
    const runs = Array.from({ length: Math.min(jobs, 5) }, () =>
      jobOf(statements.get(key), hour, (everyHours * 60_000) / jobs, project),
    );
    const ends = runs.map(({ endedMs }) => endedMs);
    const [like] = runs;
    const [use] = groupOfOne(like).uses;
    yield {
      query: statements.get(key).query,
      like,
      count: jobs,
      uses: [
        {
          labels: use.labels,
          count: jobs,
          slotMs: jobs * use.slotMs,
          bytesBilled: jobs * use.bytesBilled,
          startMs: Math.min(...runs.map(({ startedMs }) => startedMs)),
          endMs: Math.max(...ends),
          slots: jobs * use.slots,
        },
      ],
      firstEndMs: Math.min(...ends),
      lastEndMs: Math.max(...ends),
      lastCreatedMs: Math.max(...runs.map(({ createdMs }) => createdMs)),
      waits: NO_WAITS,
      sample: runs.map(runOf),
      worst: runs.slice(0, 2),
    };
  }
  const oneOffsBy = (hours) => Math.round((ONE_OFFS_PER_DAY * scale * hours) / 24);
  for (let i = 0; i < oneOffsBy(hour + 1) - oneOffsBy(hour); i++) {
    const statement = statementOf(1e6 + hour * 1009 + i, scale);
    yield { query: statement.query, ...groupOfOne(jobOf(statement, hour, 20_000, project)) };
  }
}
