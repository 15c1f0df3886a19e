// Explains why one worker of a stage was slow, and suggests fixes.
import { sentences } from "../base/text.js";
import { duplicateKeyProbe } from "../fixes/duplicates.js";
import type { Fix } from "../fixes/fix.js";
import { pairOf } from "../fixes/pair.js";
import { sideOf } from "../fixes/quote.js";
import {
  type Aggregate,
  MAX_BUCKETS,
  filterEmptyKeys,
  hotKeyProbe,
  hotKeySplit,
  saltedJoin,
  twoStepAggregate,
} from "../fixes/skew.js";
import type { Stage } from "../job/job.js";
import {
  type Join,
  type Keyed,
  type Plan,
  type PlanNode,
  describeJoin,
  describeKeys,
  isNullFiltered,
  keyedBy,
  listTables,
} from "../job/plan/index.js";

/** Smaller buckets would cost more in copies than they save. */
const MIN_BUCKET_ROWS = 100_000;
/** For a stage that BigQuery reports as skewed, though its worker times show little. */
const MIN_BUCKETS = 10;
/** A key with a smaller share of the rows is not worth a filter. */
const MAX_DROPPED_SHARE = 0.01;

interface SkewContext {
  /** The delay is long enough to justify rewriting the query. */
  readonly slow: boolean;
  /** The stages whose output BigQuery reports as skewed. */
  readonly sources: readonly Stage[];
}

interface SkewDiagnosis {
  readonly subject: string;
  readonly explanation: string;
  readonly sides: readonly Keyed[];
  readonly fixes: readonly Fix[];
}

/** What an average worker read, as a round number. */
const bucketRowsOf = ({ recordsRead = 0, parallelInputs }: Stage) =>
  Math.max(MIN_BUCKET_ROWS, Number((recordsRead / (parallelInputs || Infinity)).toPrecision(1)));

/**
 * The preserved side of an outer join is assumed to be skewed, by its NULL keys, unless the other is this many times
 * larger.
 */
const CLEARLY_LARGER = 2;

/** The side that BigQuery names as the source of the skew, or else the side with more rows. */
function hotSideOf({ kind, left, right }: Join, sources: readonly Stage[]): Keyed {
  const [named, also] = [left, right].filter(({ keys }) =>
    keys.some((key) => key?.inputStage && sources.includes(key.inputStage)),
  );
  if (named && !also) return named;
  const [first, other] = kind === "right" ? [right, left] : [left, right];
  const margin = kind === "inner" || kind === "full" ? 1 : CLEARLY_LARGER;
  return (other.keys[0]?.rows ?? 0) > margin * (first.keys[0]?.rows ?? Infinity) ? other : first;
}

const oneOf = (joins: number) =>
  joins > 1 && `The stage has ${joins} such joins, and the plan does not time them apart.`;

/** As many buckets as the slowest worker did the work of average ones. */
function countBuckets({ computeMsMax, computeMsAvg }: Stage): number {
  const ratio = computeMsMax && computeMsAvg ? computeMsMax / computeMsAvg : 0;
  return Math.min(MAX_BUCKETS, Math.max(MIN_BUCKETS, Number(ratio.toPrecision(1))));
}

const dropsNulls = (plan: Plan, { keys }: Keyed) => keys.length > 0 && keys.every((key) => isNullFiltered(plan, key));

/** An inner join drops NULL and unmatched keys. If it writes about a row for each of the side's, there are few. */
function matchesNearlyAll(plan: Plan, { kind, stage }: Join, { keys: [key] }: Keyed): boolean {
  const kept = (stage.recordsWritten ?? 0) / (key?.rows ?? Infinity);
  return kind === "inner" && plan.nodeOf(stage.id)?.joins.length === 1 && Math.abs(kept - 1) <= MAX_DROPPED_SHARE;
}

function diagnoseJoin(plan: Plan, join: Join, among: number, { slow, sources }: SkewContext): SkewDiagnosis {
  const rows = bucketRowsOf(join.stage);
  const hot = hotSideOf(join, sources);
  const isLeft = hot === join.left;
  const canFilter = !dropsNulls(plan, hot) && !matchesNearlyAll(plan, join, hot);
  const [left, right] = [sideOf(join.left, "left"), sideOf(join.right, "right")];
  const [a, b] = isLeft ? [left, right] : [right, left];
  const kept = join.kind === (isLeft ? "left" : "right");
  // Salting copies the other side, so it cannot be the one that an outer join keeps.
  const pair = slow && (kept || join.kind === "inner") && ({ a, b, kind: kept ? "left" : "inner" } as const);
  return {
    subject: "join",
    explanation: sentences(
      `The likely cause is a hot key in the ${describeJoin(join)}: one worker handles all the rows of a key.`,
      oneOf(among),
    ),
    sides: [join.left, join.right],
    fixes: [
      hotKeyProbe(a, rows),
      ...(canFilter ? [filterEmptyKeys(a, kept || join.kind === "full" || join.kind === "anti")] : []),
      ...(pair ? [saltedJoin(pair, countBuckets(join.stage)), hotKeySplit(pair)] : []),
    ],
  };
}

/** A broadcast join does not shuffle rows by key, so a key causes skew only by matching many rows. */
function diagnoseBroadcast(join: Join, among: number, tables: readonly string[]): SkewDiagnosis {
  const pair = pairOf(join);
  return {
    subject: "join",
    explanation: sentences(
      `The ${describeJoin(join)} is a broadcast, which does not gather rows by key. A few keys may match many ` +
        "rows, or one part of the large input may be far bigger than the others.",
      oneOf(among),
    ),
    sides: [join.left, join.right],
    fixes: [
      hotKeyProbe(pair?.a ?? sideOf(join.left, "left"), bucketRowsOf(join.stage)),
      ...(pair ? [duplicateKeyProbe(pair)] : []),
      ...(tables.length > 0 ? diagnoseRead(tables).fixes : []),
    ],
  };
}

/** The simple aggregates of a table's columns, taken from the partial aggregation in the stage that reads the table. */
function aggregatesOf(plan: Plan, { table, keys }: Keyed): Aggregate[] {
  const node = plan.nodeOf(keys[0]?.readIn?.id);
  const byText = new Map<string, Aggregate>();
  for (const text of node?.operations.aggregates ?? []) {
    const [, called, variable] = /:= (?:SHARD_)?(\w+)\((\$\d+)\)$/.exec(text) ?? [];
    const name = (["SUM", "MIN", "MAX", "COUNT", "AVG"] as const).find((name) => name === called);
    const column = node && variable ? plan.trace(node.stage, variable) : undefined;
    if (name && column?.template === "%" && column.table === table) {
      byText.set(`${name} ${column.name}`, { name, column: column.name });
    }
  }
  return [...byText.values()];
}

function diagnoseGrouping(
  plan: Plan,
  { stage }: PlanNode,
  variables: readonly string[],
  window: boolean,
): SkewDiagnosis {
  const keyed = keyedBy(variables.map((variable) => plan.trace(stage, variable)));
  // The earlier stage's partial aggregate is part of the skewed aggregate itself, so it needs no caveat.
  const own = keyed.keys.map((key) => (key && !window ? { ...key, groupedIn: undefined } : key));
  const side = sideOf(keyedBy(own), "grouped");
  const latestRow = {
    title: "Make the window smaller, or replace it",
    detail:
      "Add a column, such as the date, to its PARTITION BY if the logic allows. To keep one row for each key, use " +
      "`ARRAY_AGG(t ORDER BY ... LIMIT 1)[OFFSET(0)]` with GROUP BY, which drops rows before the shuffle.",
  };
  return {
    subject: window ? "window" : "aggregate",
    explanation:
      `The likely cause is a hot key in the ${window ? "PARTITION BY" : "GROUP BY"} of ${describeKeys(keyed)}: ` +
      "one worker handles all the rows of a key.",
    sides: [keyed],
    fixes: [
      hotKeyProbe(side, bucketRowsOf(stage)),
      ...(dropsNulls(plan, keyed) ? [] : [filterEmptyKeys(side, true)]),
      window ? latestRow : twoStepAggregate(side, aggregatesOf(plan, keyed)),
    ],
  };
}

const READ_LESS: Fix = {
  title: "Read a narrower part of the view",
  detail:
    "An INFORMATION_SCHEMA view cannot be clustered. Filter it, by time where it has one, and name fewer columns.",
};

const diagnoseRead = (tables: readonly string[]): SkewDiagnosis => ({
  subject: "read",
  explanation: `The likely cause is that one part of ${listTables(tables)} holds far more, or far costlier, rows than the others.`,
  sides: [],
  fixes: [
    tables.every((table) => table.includes("INFORMATION_SCHEMA"))
      ? READ_LESS
      : {
          title: `Even out the parts of ${listTables(tables)}`,
          detail:
            "Cluster the table on a column with many values, or split its largest partition by a bucket column. Look too " +
            "for a few huge rows under UNNEST, a regular expression or a UDF. Not worth it if the slow part changes from run to run.",
        },
  ],
});

/** Rows are assigned to workers by the key of the stage's first operation, which the plan lists last. */
export function diagnoseStraggler(plan: Plan, node: PlanNode, context: SkewContext): SkewDiagnosis {
  const { joins, operations, tables } = node;
  const shuffled = joins.filter((join) => join.strategy === "shuffle");
  const broadcast = joins.filter((join) => join.strategy === "broadcast");
  const [shuffledJoin, broadcastJoin] = [shuffled.at(-1), broadcast.at(-1)];
  const partition = operations.windows.findLast((keys) => keys?.length);
  const grouping = operations.groupings.at(-1);
  if (shuffledJoin) return diagnoseJoin(plan, shuffledJoin, shuffled.length, context);
  if (partition) return diagnoseGrouping(plan, node, partition, true);
  const groupsFirst = node.stage.steps.findLast(({ kind }) => kind === "JOIN" || kind === "AGGREGATE")?.kind !== "JOIN";
  if (grouping && groupsFirst && tables.length === 0) return diagnoseGrouping(plan, node, grouping, false);
  if (broadcastJoin) return diagnoseBroadcast(broadcastJoin, broadcast.length, tables);
  if (tables.length > 0) return diagnoseRead(tables);
  return unknownSkew(node.stage);
}

export const unknownSkew = (stage?: Stage): SkewDiagnosis => ({
  subject: "stage",
  explanation: "One worker took far longer than the others. The plan does not show why.",
  sides: [],
  fixes: [hotKeyProbe(sideOf({ keys: [] }, "skewed"), stage ? bucketRowsOf(stage) : MIN_BUCKET_ROWS)],
});
