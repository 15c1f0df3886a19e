// Says why a build of a model cannot be compared with another, or with production.
import type { WriteMode } from "../workloads/statement-tables.js";
import type { Build, ModelBuild } from "./build.js";
import type { Target } from "./production.js";

const MODES: Readonly<Record<string, WriteMode>> = {
  "CREATE TABLE": "replace",
  MERGE: "merge",
  INSERT: "append",
  UPDATE: "update",
};

const isView = ({ code = "" }: ModelBuild) => code.includes("VIEW");
export const isScript = ({ code }: ModelBuild): boolean => code === "SCRIPT";
export const isFullBuild = ({ code = "" }: ModelBuild): boolean => MODES[code] === "replace";

/** `where` is the subject of a sentence: `CI`. */
export function refuseBuild(model: ModelBuild | undefined, { limitedBy }: Build, where: string): string | undefined {
  if (!model) return `${where} did not build it.`;
  if (model.status === "failed") return `${where} failed to build it.`;
  if (model.status === "skipped") return `${where} skipped it.`;
  if (isView(model)) return `${where} built it as a view, whose cost falls on the queries that read it.`;
  if (limitedBy === "--empty") return `${where} ran dbt with --empty, which reads no data.`;
  if (!isScript(model) && !Object.hasOwn(MODES, model.code ?? ""))
    return `${where} has no figures from BigQuery for it, as for a Python or a microbatch model.`;
  return undefined;
}

export function refusePair(model: ModelBuild, base: ModelBuild): string | undefined {
  if (model.code === base.code) return undefined;
  if (isFullBuild(model)) return "CI built it in full, and the base added an increment or ran a script.";
  if (isFullBuild(base)) return "The base built it in full, and CI added an increment or ran a script.";
  return "CI and the base built it with different kinds of statement.";
}

export function refuseTarget(model: ModelBuild, { mode, earlier }: Target): string | undefined {
  if (mode === undefined) return "It is a view in production, whose cost falls on the queries that read it.";
  // A table with a `sql_header` is built by a script, and so is an increment that overwrites partitions.
  if (isScript(model)) {
    return mode === "replace" || earlier.length > 0
      ? undefined
      : "CI ran a script, which may have been a full build, and production adds increments.";
  }
  if (MODES[model.code ?? ""] === mode || (isFullBuild(model) && mode === "unknown")) return undefined;
  if (isFullBuild(model)) return "CI built it in full, and production adds increments.";
  return mode === "replace"
    ? "CI added an increment, and production builds it in full."
    : "CI and production add increments with different kinds of statement.";
}

/** The statements of production that a build's figures stand for. dbt reports only its last job. */
export const statementsFor = (model: ModelBuild, { last, earlier }: Target) =>
  isScript(model) || model.hasEarlierJobs ? [last, ...earlier] : [last];
