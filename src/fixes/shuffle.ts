// Suggests ways to shuffle less data.
import { type PlanNode, describeNode, listTables, shortName } from "../job/plan/index.js";
import type { Fix } from "./fix.js";

const MAX_TABLES = 10;

/** The tables that a stage reads, directly or through its inputs, nearest first. */
export function tablesBehind(node: PlanNode): string[] {
  const upstream = new Set([node]);
  for (const { inputs } of upstream) for (const input of inputs) upstream.add(input);
  return [...new Set([...upstream].flatMap(({ tables }) => tables))].slice(0, MAX_TABLES);
}

/** `S03: Join+ (shuffle join on ...)`. */
export function describeStage(node: PlanNode): string {
  const work = describeNode(node).join("; ");
  return work ? `${node.stage.name} (${work})` : node.stage.name;
}

/** For the stage that writes most to shuffle, when the plan shows it. */
export function shuffleLess(node: PlanNode | undefined): Fix[] {
  const tables = node ? tablesBehind(node) : [];
  const where = node ? shortName(node.stage) : "the joins";
  return [
    {
      title: `Send fewer rows and columns into ${where}`,
      detail:
        `Filter ${listTables(tables) || "the tables"} on the partition and cluster columns as they are read, and name ` +
        "only the columns that you need: wide strings, JSON and arrays weigh most, and can be joined on last.",
    },
    {
      title: "Aggregate before joining",
      detail:
        "Where the result is a total, reduce each large input to one row for each join key first. " +
        "Not when the result needs the single rows.",
    },
  ];
}

export const RUN_APART: Fix = {
  kind: "run-apart",
  title: "Run it apart from other heavy jobs",
  detail:
    "All the jobs of a reservation, or of an on-demand project, share one allowance of shuffle. Stagger those that " +
    "overlap. It does not help a job that fills the allowance alone.",
};
