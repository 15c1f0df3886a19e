// Finds joins that produce many times the rows that they read.
import { z } from "zod";
import { largest } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatCount, formatRatio, plural } from "../../base/units.js";
import { findFlattening, showsAllSql } from "../../diagnosis/flattening.js";
import { measures } from "../../findings/measures.js";
import { deduplicateFirst, duplicateKeyProbe } from "../../fixes/duplicates.js";
import type { Fix } from "../../fixes/fix.js";
import { pairOf } from "../../fixes/pair.js";
import { sideOf } from "../../fixes/quote.js";
import { tablesBehind } from "../../fixes/shuffle.js";
import type { Job, Stage } from "../../job/job.js";
import {
  type Join,
  type PlanNode,
  describeJoin,
  describeKeys,
  listTables,
  planOf,
  sidesOf,
  tablesOf,
} from "../../job/plan/index.js";
import { delayOf, workedSlotMs } from "../../job/plan/lost-time.js";
import { threshold } from "../options.js";
import { found, jobRule } from "../rule.js";
import { insightsOf, namesIn, nothingInPlan, soundStages } from "./helpers.js";

/** A cross join with a few rows, such as parameters or the days of a week, is normal. */
const MIN_CROSS_SIDE_ROWS = 100;

interface Explosion {
  readonly basis: "insight" | "stage" | "cross";
  readonly node?: PlanNode;
  readonly join?: Join;
  readonly leftRows?: number;
  readonly rightRows?: number;
  readonly rowsIn?: number;
  readonly rowsOut?: number;
}

interface Cause {
  readonly kind: "join" | "likely-join" | "unknown" | "flattening";
  /** Why a flattened array is suspected. */
  readonly evidence?: string;
}

const FLATTEN_LESS: Fix = {
  title: "If an array is flattened, flatten less of it",
  detail:
    "Look for UNNEST in the query and in the views that it reads. Filter the rows before it, or read the array in a " +
    "subquery such as `(SELECT COUNT(*) FROM UNNEST(items))`, which keeps one row. Not when every element is wanted as a row.",
};

const CROSS_FIX: Fix = {
  title: "Give the join an equality",
  detail:
    "With no equality in its condition, a join compares every pair of rows. For a range, add a coarse key that both " +
    "sides share, such as the day, and keep the range as a filter. For a running total or the previous row, use a " +
    "window function. If every pair is wanted, filter and aggregate both sides first.",
};

const hasJoin = ({ name, steps }: Stage) => steps.some((step) => step.kind === "JOIN") || name.includes("Join");

const hasCrossJoin = ({ steps }: Stage) =>
  steps.some((step) => step.kind === "JOIN" && step.substeps.some((text) => text.startsWith("CROSS")));

/** The join to blame, when only one of a stage's can multiply rows, or they are all alike. */
function findSuspectJoin(node: PlanNode | undefined): Join | undefined {
  const joins = node?.joins.filter(({ kind }) => kind !== "semi" && kind !== "anti") ?? [];
  return joins.length === 1 || joins.every(({ kind }) => kind === "cross") ? joins[0] : undefined;
}

/**
 * The explosions that BigQuery reports. An insight with no stage id is matched to the only join stage, or to the stage
 * that wrote the same number of rows.
 */
function findReportedExplosions(job: Job): Explosion[] {
  const insights = insightsOf(job, "high-cardinality-join");
  if (insights.length === 0) return [];
  const plan = planOf(job);
  const joining = plan?.nodes.filter(({ joins }) => joins.length > 0) ?? [];
  const byRows = new Map<number | undefined, PlanNode>(joining.map((node) => [node.stage.recordsWritten ?? -1, node]));
  return insights.map(({ stageId, stepIndex, leftRows, rightRows, outputRows }) => {
    const node = plan?.nodeOf(stageId) ?? (joining.length === 1 ? joining[0] : byRows.get(outputRows));
    const join = node?.joins.find((join) => join.stepIndex === stepIndex) ?? findSuspectJoin(node);
    const rowsIn = leftRows === undefined || rightRows === undefined ? undefined : leftRows + rightRows;
    return { basis: "insight", node, join, leftRows, rightRows, rowsIn, rowsOut: outputRows };
  });
}

/** The row counts of a cross join are known only if it is the stage's only join, and no aggregate runs before it. */
function measureCrossJoin(node: PlanNode | undefined): Explosion[] {
  if (node?.joins.length !== 1 || node.inputs.length + node.tables.length !== 2) return [];
  const { stage, inputs, joins, operations } = node;
  if (operations.groupings.length + operations.aggregates.length > 0 && !joinRunsFirst(stage)) return [];
  const [first, second] = inputs.map((input) => input.stage.recordsWritten);
  if (first === undefined) return [];
  // Each worker counts the broadcast rows again among those that it read.
  const other = inputs.length === 2 ? second : (stage.recordsRead ?? 0) - first * (stage.parallelInputs ?? 1);
  if (other === undefined || Math.min(first, other) < MIN_CROSS_SIDE_ROWS) return [];
  const sides = { leftRows: Math.max(first, other), rightRows: Math.min(first, other) };
  return [{ basis: "cross", node, join: joins[0], ...sides, rowsIn: first + other, rowsOut: first * other }];
}

const joinRunsFirst = ({ steps }: Stage) =>
  steps.findLast(({ kind }) => kind === "JOIN" || kind === "AGGREGATE")?.kind === "JOIN";

function describe({ basis, node, leftRows, rightRows, rowsIn, rowsOut }: Explosion): string {
  const where = node?.stage.name ?? "The job";
  const out = plural(rowsOut ?? 0, "row");
  if (basis === "stage") return `${where} read ${plural(rowsIn ?? 0, "row")} and wrote ${out}.`;
  const sides = `${formatCount(leftRows ?? 0)} and ${plural(rightRows ?? 0, "row")}`;
  if (basis === "cross") return `${where} crosses ${sides}: up to ${formatCount(rowsOut ?? 0)} pairs.`;
  return sentences(
    rowsIn && rowsOut && `${where} joined ${sides} into ${out}.`,
    "BigQuery reports a high-cardinality join.",
  );
}

/** What the plan supports as the cause. A plan has no step for flattening an array, which also multiplies rows. */
function findCause(job: Job, { basis, node, join, rowsIn, rowsOut }: Explosion): Cause {
  if (basis !== "stage" || join?.kind === "cross" || !node) return { kind: "join" };
  const evidence = findFlattening(job, node, (rowsOut ?? 0) / (rowsIn ?? Infinity));
  if (evidence) return { kind: "flattening", evidence };
  return { kind: showsAllSql(job, node) ? "likely-join" : "unknown" };
}

function explain({ node, join }: Explosion, cause: Cause): string {
  if (node && join?.kind === "cross") {
    const tables = listTables(tablesBehind(node));
    return `A cross join pairs every row with every other${tables && `, here rows that come from ${tables}`}.`;
  }
  const joins = node?.joins ?? [];
  const which = join ? `the ${describeJoin(join)}` : "a join";
  const explanations = {
    join: `Keys repeat on both sides of ${which}, so each match multiplies.`,
    "likely-join": `Most likely, keys repeat on both sides of ${which}: the SQL flattens no array.`,
    unknown: `The plan does not show what adds the rows: duplicate keys in ${which}, or an array that is flattened in a view or in SQL that the input lacks.`,
    flattening: `A flattened array may be what adds the rows, and not ${which}: ${cause.evidence ?? ""}.`,
  };
  return sentences(
    explanations[cause.kind],
    !join &&
      joins.length > 1 &&
      `The plan does not say which of the stage's ${joins.length} joins, on ${describeKeys(...sidesOf(joins))}: probe each.`,
  );
}

function fixesFor({ node, join: blamed }: Explosion, cause: Cause): Fix[] {
  const join = blamed ?? largest(node?.joins.filter(pairOf) ?? [], ({ left, right }) => tablesOf(left, right).length);
  if (join?.kind === "cross") return [CROSS_FIX];
  const unknown = { a: sideOf({ keys: [] }, "left"), b: sideOf({ keys: [] }, "right"), kind: "inner" } as const;
  const pair = (join && pairOf(join)) ?? unknown;
  const probe = duplicateKeyProbe(pair);
  const check = { ...probe, title: "Check the join for duplicate keys" };
  // Removing duplicates changes the result, so it is not advised where the plan points elsewhere.
  if (cause.kind === "flattening") return [FLATTEN_LESS, check];
  return cause.kind === "unknown" ? [check, deduplicateFirst(pair), FLATTEN_LESS] : [probe, deduplicateFirst(pair)];
}

export const joinExplosion = jobRule({
  id: "join-explosion",
  summary: "A join makes many times the rows that go into it.",
  pastTense: "had a join that multiplied its rows",
  needs: [["job_stages", "query_info"]],
  explains: [
    "stage-skew",
    "shuffle-spill",
    "shuffle-pressure",
    "heavy-shuffle",
    "resource-failure",
    "slot-regression",
    "runaway-job",
  ],
  options: z.object({
    minGrowth: threshold(4, "The rows that a join stage writes, as a multiple of all that it reads."),
    minRows: threshold(1_000_000, "The fewest rows that the stage writes."),
    minCrossPairs: threshold(1_000_000_000, "The fewest pairs of rows in a cross join."),
  }),
  judge(job, { options }) {
    const explosions = findReportedExplosions(job);
    for (const stage of explosions.length > 0 ? [] : soundStages(job)) {
      const { id, recordsRead: rowsIn, recordsWritten: rowsOut = 0 } = stage;
      if (rowsIn && rowsOut >= options.minRows && rowsOut >= options.minGrowth * rowsIn && hasJoin(stage)) {
        const node = planOf(job)?.nodeOf(id);
        const onlyFilters = node?.joins.length && node.joins.every(({ kind }) => kind === "semi" || kind === "anti");
        if (!onlyFilters) explosions.push({ basis: "stage", node, join: findSuspectJoin(node), rowsIn, rowsOut });
      } else if (hasCrossJoin(stage)) {
        explosions.push(
          ...measureCrossJoin(planOf(job)?.nodeOf(id)).filter(({ rowsOut = 0 }) => rowsOut >= options.minCrossPairs),
        );
      }
    }
    const worst = largest(
      explosions.sort((a, b) => (b.rowsOut ?? 0) - (a.rowsOut ?? 0)),
      ({ node }) => node && workedSlotMs(node),
    );
    if (!worst) return nothingInPlan(job);

    const { basis, node, join, leftRows, rightRows, rowsIn, rowsOut } = worst;
    const plan = planOf(job);
    const growth = rowsIn && rowsOut ? rowsOut / rowsIn : undefined;
    const excess = growth ? Math.max(0, 1 - 1 / growth) : 0;
    const cause = findCause(job, worst);
    const subject = cause.kind === "join" || cause.kind === "likely-join" ? "join" : "stage";
    const slotMs = node && workedSlotMs(node);
    return found({
      headline:
        basis === "cross"
          ? "has a large cross join"
          : `has a ${subject} that multiplies its rows${growth && growth >= 1.5 ? ` ${formatRatio(growth)}` : ""}`,
      summary: describe(worst),
      explanation: explain(worst, cause),
      stage: node?.stage.name,
      evidence: {
        measures: measures({
          leftRows: [leftRows, "rows"],
          rightRows: [rightRows, "rows"],
          rowsIn: [rowsIn, "rows"],
          rowsOut: [rowsOut, "rows"],
          growth: [growth, "ratio"],
        }),
        ...namesIn(...sidesOf(join ? [join] : (node?.joins ?? []))),
      },
      cost: {
        slotMs: slotMs && slotMs * excess,
        delayMs: plan && node && delayOf(job, plan, node, node.ownMs * excess),
      },
      infoOnly: cause.kind === "flattening",
      fixes: fixesFor(worst, cause),
    });
  },
});
