// Looks for signs that a stage flattens an array, which multiplies rows as a join on duplicate keys does.
import { plural } from "../base/units.js";
import type { Job } from "../job/job.js";
import type { PlanNode } from "../job/plan/index.js";
import { MAX_TEXT_LENGTH } from "../job/sql-text.js";

/** An UNNEST in a FROM clause, its short form `orders AS o, o.items`, or legacy SQL's FLATTEN. */
const FLATTENS =
  /(?:,|\bJOIN)\s*UNNEST\s*\(|\bFLATTEN\s*\(|\b(\w+)\s*(?:,|\s(?:(?:CROSS|LEFT|INNER)\s+)?JOIN\s)\s*\1\.\w/i;
/** A plan has no step for an UNNEST, but it shows an array being made, also inside a view. */
const MAKES_ARRAY = /^(?:split|regexp_extract_all|(?:generate|json)\w{0,20}_array)\(/i;

/** Whether the job's SQL is whole, and names every table that feeds the stage. If not, a view may do more. */
export function showsAllSql({ sql }: Job, node: PlanNode): boolean {
  if (!sql?.text || sql.text.length >= MAX_TEXT_LENGTH - 1) return false;
  const words = new Set(sql.text.toLowerCase().match(/\w+/g));
  const tables = [node, ...node.inputs].flatMap(({ tables }) => tables);
  return tables.length > 0 && tables.every((table) => words.has(/(\w+)\W*$/.exec(table.toLowerCase())?.[1] ?? ""));
}

/** A join can repeat a row only as often as its other side has rows. */
function findTinySide({ joins }: PlanNode, growth: number): number | undefined {
  const [join, other] = joins;
  const sides = join && !other ? [join.left, join.right] : [];
  return sides.map(({ keys: [key] }) => key?.inputStage?.recordsWritten).find((rows) => rows && rows < growth);
}

/** The reason to suspect a flattened array, as a clause. `growth` is the stage's rows written over its rows read. */
export function findFlattening(job: Job, node: PlanNode, growth: number): string | undefined {
  const { definitions, reads } = node.operations;
  if (FLATTENS.test(job.sql?.text ?? "")) return "the SQL flattens one";
  if ([...definitions.values()].some((expression) => MAKES_ARRAY.test(expression))) return "the stage builds one";
  const tinyRows = findTinySide(node, growth);
  if (tinyRows) return `one side of the join has only ${plural(tinyRows, "row")}, too few to add so many`;
  if (showsAllSql(job, node)) return undefined;
  const columns = reads.flatMap(({ table, bound }) => (table ? [...bound.values()] : []));
  const nested = columns.find((column) => column.includes("."));
  return nested && `the stage reads the nested field \`${nested}\`, which a view may flatten`;
}
