// Builds the graph of a job's stages, with its critical path and bottleneck.
import { largest } from "../../base/statistics.js";
import type { Job, Stage } from "../job.js";
import { type Join, joinsIn } from "./joins.js";
import { type Trace, tracer } from "./lineage.js";
import { type Operations, operationsOf } from "./steps.js";

/** A query stage, with the Repartition and Coalesce stages that BigQuery added after it ("folded" stages). */
export interface PlanNode {
  readonly stage: Stage;
  readonly folded: readonly Stage[];
  readonly inputs: readonly PlanNode[];
  readonly operations: Operations;
  /** The tables that it reads itself. */
  readonly tables: readonly string[];
  readonly joins: readonly Join[];
  /** These two include the folded stages. */
  readonly slotMs?: number;
  readonly spilledBytes?: number;
  /** The time from when its inputs were ready to its end. If the plan has no timestamps, its slowest worker's time. */
  readonly ownMs: number;
  /** From its start to when its inputs were ready. */
  readonly earlyMs: number;
  /** The input that it spent most of its time waiting for. When set, that input is the cause of its slot time. */
  readonly waitedFor?: PlanNode;
}

export interface PlanEdge {
  /** Stage ids. */
  readonly from: number;
  readonly to: number;
  readonly rows?: number;
  readonly bytes?: number;
}

export interface Plan {
  /** In topological order: each node comes after its inputs. */
  readonly nodes: readonly PlanNode[];
  readonly edges: readonly PlanEdge[];
  /** The path through the stages with the largest total `ownMs`, first to last. */
  readonly criticalPath: readonly PlanNode[];
  /** The stage that a failed job stopped in, where the plan shows it. */
  readonly stoppedIn?: PlanNode;
  /** `stoppedIn`, or else the stage on the critical path with the largest `ownMs`. */
  readonly bottleneck?: PlanNode;
  /** The node of a stage, or the one that it is folded into. */
  nodeOf(stageId: number | undefined): PlanNode | undefined;
  readonly trace: Trace;
}

/** A shorter wait for an input is ordinary pipelining. */
const MIN_WAIT_MS = 10_000;

export const isRepartition = ({ name }: Stage): boolean => name.endsWith("Repartition");

export const isFolded = (stage: Stage): boolean => isRepartition(stage) || stage.name.endsWith("Coalesce");

/** A failed job can report zero rows and slot time on every stage. Its worker times are then unreliable too. */
export const hasFigures = (stages: readonly Stage[]): boolean =>
  stages.some((stage) => stage.recordsRead !== 0 || stage.recordsWritten || stage.slotMs);

const inputIdsOf = (stage: Stage): readonly number[] =>
  stage.inputs.length > 0 ? stage.inputs : operationsOf(stage.steps).reads.flatMap((read) => read.stageId ?? []);

/** Sorts topologically. It uses no recursion, as a plan can be thousands of stages deep. Cyclic edges are ignored. */
function sortTopologically(stages: readonly Stage[]): Stage[] {
  const waiting = new Map(stages.map((stage) => [stage.id, stage]));
  const stack: (number | Stage)[] = [...waiting.keys()].sort((a, b) => b - a);
  const ordered: Stage[] = [];
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    const stage = typeof next === "number" ? waiting.get(next) : undefined;
    if (typeof next !== "number") ordered.push(next);
    if (!stage) continue;
    waiting.delete(stage.id);
    stack.push(stage);
    for (const id of inputIdsOf(stage)) stack.push(id);
  }
  return ordered;
}

/** A plan may leave the project out of a table's name. */
function fullNames(tables: readonly string[] = []): (table: string) => string {
  const byEnding = new Map<string, string | undefined>();
  for (const table of new Set(tables)) {
    const ending = table.split(".").slice(-2).join(".");
    byEnding.set(ending, byEnding.has(ending) ? undefined : table);
  }
  return (table) => byEnding.get(table) ?? table;
}

export function buildPlan(job: Job, stages: readonly Stage[]): Plan {
  type Draft = { -readonly [K in keyof PlanNode]: PlanNode[K] } & { folded: Stage[] };
  const byId = new Map<number | undefined, Draft>();
  const nodes: Draft[] = [];
  const fullName = fullNames(job.tables);
  const trace = tracer((id) => byId.get(id)?.stage, fullName);
  const timed = stages.every((stage) => stage.startMs !== undefined && stage.endMs !== undefined);
  // The input that ends last need not be the slow one: BigQuery may start a small stage only when a large one is done.
  const pathMs = new Map<PlanNode | undefined, number>();
  const slowestOf = (candidates: readonly PlanNode[]) => largest(candidates, (node) => pathMs.get(node));

  for (const stage of sortTopologically(stages)) {
    const inputs = [...new Set(inputIdsOf(stage).flatMap((id) => byId.get(id) ?? []))];
    const [source] = inputs;
    if (source && inputs.length === 1 && isFolded(stage)) {
      source.folded.push(stage);
      for (const figure of ["slotMs", "spilledBytes"] as const) {
        if (stage[figure] !== undefined) source[figure] = (source[figure] ?? 0) + stage[figure];
      }
      byId.set(stage.id, source);
      continue;
    }
    const operations = operationsOf(stage.steps);
    const inputsMs = largest(inputs, (input) => input.stage.endMs)?.stage.endMs ?? 0;
    const { startMs = 0, endMs = 0, readMsMax = 0, computeMsMax = 0, writeMsMax = 0 } = stage;
    const ownMs = timed ? Math.max(0, endMs - Math.max(startMs, inputsMs)) : readMsMax + computeMsMax + writeMsMax;
    const earlyMs = timed ? Math.max(0, inputsMs - startMs) : 0;
    const waited = earlyMs >= Math.max(MIN_WAIT_MS, 4 * ownMs) && computeMsMax < earlyMs;
    const node: Draft = {
      stage,
      folded: [],
      inputs,
      operations,
      tables: [...new Set(operations.reads.flatMap((read) => (read.table ? fullName(read.table) : [])))],
      joins: joinsIn(stage, trace),
      slotMs: stage.slotMs,
      spilledBytes: stage.spilledBytes,
      ownMs,
      earlyMs,
      waitedFor: waited ? slowestOf(inputs) : undefined,
    };
    pathMs.set(node, ownMs + (pathMs.get(slowestOf(inputs)) ?? 0));
    byId.set(stage.id, node);
    nodes.push(node);
  }

  const consumed = new Set(nodes.flatMap((node) => node.inputs));
  const path: PlanNode[] = [];
  for (let node = slowestOf(nodes.filter((node) => !consumed.has(node))); node; node = slowestOf(node.inputs))
    path.push(node);
  const firstWith = (status: string) => nodes.find(({ stage }) => stage.status === status);
  const stoppedIn = job.error && (firstWith("FAILED") ?? firstWith("RUNNING"));
  const slowest = largest(path, (node) => node.ownMs);
  return {
    nodes,
    edges: nodes.flatMap(({ stage: to, inputs }) =>
      inputs.map(({ stage }) => ({
        from: stage.id,
        to: to.id,
        rows: stage.recordsWritten,
        bytes: stage.shuffledBytes,
      })),
    ),
    criticalPath: path.reverse(),
    stoppedIn,
    bottleneck: stoppedIn ?? (slowest?.ownMs ? slowest : undefined),
    nodeOf: (stageId) => byId.get(stageId),
    trace,
  };
}
