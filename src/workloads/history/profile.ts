// Summarises how a run was executed (its tables, joins and costliest stages), so that a later rise can be explained.
import { createLastResults } from "../../base/collections.js";
import { largest, sumOf } from "../../base/statistics.js";
import { MINUTE } from "../../base/units.js";
import { type Job, type PreviousRuns, type Stage, type TextChecksums, elapsedMsOf } from "../../job/job.js";
import { type PlanNode, buildPlan, describeJoins } from "../../job/plan/index.js";
import { waitOf } from "../../job/plan/waits.js";
import { stableTableName } from "../table-names.js";
import { packFigure, unpackFigure } from "./packed-runs.js";

/** How a run was executed, kept so that a later rise in cost can be explained. */
export interface Profile {
  /** `Traits` as JSON. It seldom changes, so runs share one string. */
  readonly traits: string;
  /** The start of Google's query hash. */
  readonly hash?: string;
  /**
   * Slot time and rows read for each of the traits' stages, then bytes and rows for each of their join inputs, then
   * the rows kept by each stage that reads a wildcard. Each is packed into a character, which takes a third of an array's memory.
   */
  readonly figures?: string;
  readonly previous?: PreviousRuns;
  /** Only for a run that was long enough for a delay to matter. */
  readonly timing?: Timing;
  readonly checksums?: TextChecksums;
}

/** Where a run's time went, along the critical path of its plan. */
export interface Timing {
  /** Waiting for slots. */
  readonly waitedMs: number;
  /** The stage that took longest apart from that waiting, and how long. */
  readonly slowestStage: string;
  readonly slowestMs: number;
}

export interface Traits {
  readonly principal?: string;
  readonly tables?: readonly string[];
  readonly optimizations?: Readonly<Record<string, string>>;
  /** By table: why its column metadata index was not used, or null when it was. */
  readonly metadataCache?: Readonly<Record<string, string | null>>;
  /** Kept only beside `metadataCache`, since the index does not help every kind of statement. */
  readonly statementType?: string;
  /** By materialized view: why it was not used, or null when it was. */
  readonly views?: Readonly<Record<string, string | null>>;
  readonly biEngine?: { readonly mode?: string; readonly reason?: string };
  readonly joins?: ReturnType<typeof describeJoins>;
  /** The sides of joins that come from an earlier stage, each with the stage of its join and the table of its keys. */
  readonly joinInputs?: readonly (readonly [joinStage: string, table: string])[];
  /** The stages of the plan, less those that BigQuery adds as it runs. */
  readonly stageCount?: number;
  /** The costliest stages, each with the table that it reads. */
  readonly stages?: readonly (readonly [name: string, table?: string])[];
}

const MAX_STAGES = 6;
const MAX_JOIN_INPUTS = 8;
const MAX_ITEMS = 24;

function named(stage: Stage): [string, string?] {
  for (const { kind, substeps } of stage.steps) {
    const from = kind === "READ" && substeps.find((line) => line.startsWith("FROM ") && !line.startsWith("FROM __"));
    if (from) return [stage.name, stableTableName(from.split(" ")[1] ?? "")];
  }
  return [stage.name];
}

const byName = <T>(items: readonly T[] | undefined, entry: (item: T) => [string, string | null]) =>
  items && Object.fromEntries(items.map(entry).sort().slice(0, MAX_ITEMS));

function readsFrom(node: PlanNode, table: string): boolean {
  const upstream = new Set([node]);
  for (const { inputs } of upstream) for (const input of inputs) upstream.add(input);
  return [...upstream].some(({ tables }) => tables.includes(table));
}

/** Only of joins whose sides were traced to two tables, since the sides of others cannot be told apart. */
const findJoinInputs = (node: PlanNode) =>
  node.joins.flatMap(({ left, right }) =>
    (left.table && right.table && left.table !== right.table ? [left.table, right.table] : []).flatMap((table) => {
      const [input, other] = node.inputs.filter((one) => readsFrom(one, table));
      return input && !other
        ? { joinStage: node.stage.name, table: stableTableName(table), stageId: input.stage.id }
        : [];
    }),
  );

interface Description {
  readonly traits: string;
  /** The stage that writes each of the traits' join inputs. */
  readonly inputStageIds: readonly number[];
}

function describe(job: Job, stages: readonly Stage[] | undefined): Description {
  const joins = stages && describeJoins(job).slice(0, MAX_ITEMS);
  const nodes = joins?.length && job.stages ? buildPlan(job, job.stages).nodes : [];
  const inputs = nodes.flatMap(findJoinInputs).slice(0, MAX_JOIN_INPUTS);
  const traits = JSON.stringify({
    principal: job.principal,
    tables: job.tables && [...new Set(job.tables.map(stableTableName))].sort().slice(0, MAX_ITEMS),
    optimizations: job.optimizations,
    metadataCache: byName(job.metadataCache, (use) => [stableTableName(use.table), use.unusedReason ?? null]),
    statementType: job.metadataCache && job.statementType,
    views: byName(job.materializedViews, (use) => [
      stableTableName(use.view),
      use.chosen ? null : (use.rejectedReason ?? ""),
    ]),
    biEngine: job.biEngine && { mode: job.biEngine.mode, reason: job.biEngine.reasons[0]?.code },
    joins,
    joinInputs: inputs.length > 0 ? inputs.map(({ joinStage, table }) => [joinStage, table]) : undefined,
    stageCount: job.stages?.filter(({ name }) => !/Repartition|Coalesce/.test(name)).length,
    stages: stages?.map(named),
  } satisfies Traits);
  return { traits, inputStageIds: inputs.map(({ stageId }) => stageId) };
}

/** By the job's list of tables. A file's runs of one statement share the parts that are equal, and then need describing once. */
const described = createLastResults<Description>();

function describeOnce(job: Job, stages: readonly Stage[] | undefined): Description {
  const { principal, tables, optimizations, metadataCache, materializedViews, biEngine } = job;
  const parts: unknown[] = [principal, job.statementType, optimizations, metadataCache, materializedViews, biEngine];
  for (const { name, inputs, steps } of job.stages ?? []) parts.push(name, inputs, steps);
  for (const { id } of stages ?? []) parts.push(id);
  return described(tables, parts, () => describe(job, stages));
}

function costliest(stages: readonly Stage[]): readonly Stage[] {
  if (stages.length <= MAX_STAGES) return stages;
  const top = stages.toSorted((a, b) => (b.slotMs ?? 0) - (a.slotMs ?? 0)).slice(0, MAX_STAGES);
  return top.sort((a, b) => a.id - b.id);
}

export const figuresToText = (codes: readonly number[]): string =>
  String.fromCharCode(...codes.map((code) => code + 1));

export function figuresIn({ figures = "" }: Profile): number[] {
  const codes: number[] = [];
  for (let at = 0; at < figures.length; at++) codes.push(figures.charCodeAt(at) - 1);
  return codes;
}

function timingOf(job: Job): Timing | undefined {
  const isTimed = (elapsedMsOf(job) ?? 0) >= MINUTE && job.stages?.some(({ endMs, waitMsAvg }) => endMs ?? waitMsAvg);
  const path = isTimed && job.stages ? buildPlan(job, job.stages).criticalPath : [];
  const workedMs = (node: PlanNode) => node.ownMs - waitOf(node);
  const slowest = largest(path, workedMs);
  return (
    slowest && {
      waitedMs: Math.round(sumOf(path, waitOf)),
      slowestStage: slowest.stage.name,
      slowestMs: Math.round(workedMs(slowest)),
    }
  );
}

export function buildProfile(job: Job, last?: Profile): Profile {
  const stages = job.stages && costliest(job.stages);
  const { traits, inputStageIds } = describeOnce(job, stages);
  const figures: number[] = [];
  for (const { slotMs, recordsRead } of stages ?? []) figures.push(packFigure(slotMs), packFigure(recordsRead));
  for (const stageId of inputStageIds) {
    const input = job.stages?.find(({ id }) => id === stageId);
    figures.push(packFigure(input?.shuffledBytes), packFigure(input?.recordsWritten));
  }
  if (traits.includes('*"]'))
    for (const stage of stages ?? [])
      if (named(stage)[1]?.endsWith("*")) figures.push(packFigure(stage.recordsWritten));
  return {
    traits: traits === last?.traits ? last.traits : traits,
    hash: last?.hash && job.queryHash?.startsWith(last.hash) ? last.hash : job.queryHash?.slice(0, 8),
    figures: stages && figuresToText(figures),
    previous: job.previous,
    timing: timingOf(job),
    checksums: job.sql?.checksums,
  };
}

/** An open regression reads the same traits in every batch. */
const parsedTraits = new Map<string, Traits>();
const MAX_PARSED_TRAITS = 1000;

export function traitsOf({ traits: text }: Profile): Traits {
  let traits = parsedTraits.get(text);
  if (!traits) {
    if (parsedTraits.size >= MAX_PARSED_TRAITS) parsedTraits.clear();
    parsedTraits.set(text, (traits = JSON.parse(text) as Traits));
  }
  return traits;
}

export interface ProfiledStage {
  readonly name: string;
  readonly table?: string;
  readonly slotMs?: number;
  readonly rowsRead?: number;
  /** Only for a stage that reads a wildcard. */
  readonly rowsKept?: number;
}

export function stagesOf(profile: Profile): ProfiledStage[] {
  const codes = figuresIn(profile);
  const { stages = [], joinInputs = [] } = traitsOf(profile);
  const kept = codes.slice(2 * (stages.length + joinInputs.length));
  return stages.map(([name, table], i) => ({
    name,
    table,
    slotMs: unpackFigure(codes[2 * i]),
    rowsRead: unpackFigure(codes[2 * i + 1]),
    rowsKept: table?.endsWith("*") ? unpackFigure(kept.shift()) : undefined,
  }));
}

/** One side of a join, as it reached the join: after its filters, and with only the columns that are used. */
export interface JoinInput {
  readonly joinStage: string;
  readonly table: string;
  readonly bytes?: number;
  readonly rows?: number;
}

export function joinInputsOf(profile: Profile): JoinInput[] {
  const { stages = [], joinInputs = [] } = traitsOf(profile);
  const codes = figuresIn(profile).slice(2 * stages.length);
  return joinInputs.map(([joinStage, table], i) => ({
    joinStage,
    table,
    bytes: unpackFigure(codes[2 * i]),
    rows: unpackFigure(codes[2 * i + 1]),
  }));
}
