// Keeps a few whole jobs of each recurring statement during an audit, so that a regression can show both its plans.
import { groupBy } from "../base/collections.js";
import { largest, sum } from "../base/statistics.js";
import type { BatchResult } from "../engine/context.js";
import type { EngineState } from "../engine/state.js";
import type { ExampleRuns, Trend } from "../findings/chart-data.js";
import type { Finding } from "../findings/finding.js";
import { type Job, endOf } from "../job/job.js";
import { type Figure, runOf } from "../workloads/history/run.js";
import type { ResolvedBatch } from "../workloads/volatile/index.js";

const FIGURES: Readonly<Record<Trend["unit"], Figure>> = {
  "slot-ms": "slotMs",
  bytes: "onDemandBytes",
  ms: "durationMs",
};

/** Runs within this ratio of each other are at one level. */
const LEVEL_RATIO = 1.4;
const MAX_LEVELS = 6;
/** Bounds the memory. Past it, the cheapest statements lose their jobs. */
const MAX_STAGES = 100_000;

/**
 * For each figure, the latest job at each level. After a rise no job replaces the one at the old level, so a good run
 * is still there however long the rise takes to be found, while a steady statement holds only one or two jobs.
 */
type Levels = Map<Figure, Map<number, Job>>;

function keep(levels: Levels, job: Job): void {
  const run = runOf(job);
  for (const figure of Object.values(FIGURES)) {
    const value = run[figure];
    if (!value) continue;
    const jobs = levels.get(figure) ?? new Map<number, Job>();
    const level = Math.round(Math.log(value) / Math.log(LEVEL_RATIO));
    jobs.delete(level);
    levels.set(figure, jobs.set(level, job));
    if (jobs.size > MAX_LEVELS) jobs.delete(jobs.keys().next().value ?? level);
  }
}

const jobsIn = (levels: Levels) => [...new Set([...levels.values()].flatMap((jobs) => [...jobs.values()]))];

/** The jobs that are nearest to the medians which the finding gives. */
function choose(jobs: readonly Job[], { evidence }: Finding, { unit, onsetMs }: Trend): ExampleRuns | undefined {
  const { baseline, median } = evidence.measures;
  if (!baseline || !median) return undefined;
  const valueOf = (job: Job) => runOf(job)[FIGURES[unit]] ?? NaN;
  const nearest = (some: readonly Job[], value: number) =>
    largest(some, (job) => -Math.abs(Math.log(valueOf(job) / value)));
  const middle = Math.sqrt(baseline.value * median.value);
  const low = jobs.filter((job) => valueOf(job) > 0 && valueOf(job) < middle);
  const high = jobs.filter((job) => valueOf(job) >= middle && endOf(job) >= onsetMs);
  const earlier = low.filter((job) => endOf(job) < onsetMs);
  const bad = nearest(high, median.value);
  return bad && { good: nearest(earlier.length > 0 ? earlier : low, baseline.value), bad };
}

export function createExampleRunCollector() {
  /** By fingerprint. */
  const kept = new Map<string, Levels>();
  const chosen = new Map<string, ExampleRuns>();

  function forget({ statements }: EngineState): void {
    const held = Array.from(kept, ([fingerprint, levels]) => {
      const jobs = jobsIn(levels);
      const slotMs = Math.max(0, ...jobs.map((job) => job.slotMs ?? 0));
      return { fingerprint, slotMs, stages: sum(jobs.map(({ stages }) => stages?.length ?? 0)) };
    });
    let room = MAX_STAGES;
    for (const { fingerprint, stages } of held.sort((a, b) => b.slotMs - a.slotMs)) {
      if (!statements.has(fingerprint) || (room -= stages) < 0) kept.delete(fingerprint);
    }
  }

  return {
    add({ summaries, charts }: BatchResult & ResolvedBatch, state: EngineState): void {
      for (const { identity, typical, firstEndMs } of summaries) {
        const { fingerprint } = identity;
        const statement = state.statements.get(fingerprint);
        const recurs = statement && (statement.firstMs < firstEndMs || statement.workloadId !== fingerprint);
        if (!recurs || !typical?.stages) continue;
        const levels = kept.get(fingerprint) ?? (new Map() as Levels);
        kept.set(fingerprint, levels);
        keep(levels, typical);
      }
      const byWorkload = groupBy(kept, ([fingerprint]) => state.statements.get(fingerprint)?.workloadId);
      for (const finding of state.ledger.openFindings()) {
        const chart = charts.get(finding.id);
        if (chart?.kind !== "trend") continue;
        const jobs = (byWorkload.get(finding.workload.id) ?? []).flatMap(([, levels]) => jobsIn(levels));
        const good = chosen.get(finding.id)?.good;
        const runs = choose(good ? [...jobs, good] : jobs, finding, chart.trend);
        if (runs) chosen.set(finding.id, runs);
      }
      forget(state);
    },
    finish: (): ReadonlyMap<string, ExampleRuns> => chosen,
  };
}
