// Adds to a build the jobs that dbt does not report, such as the one that fills `__dbt_tmp`, if the history has them.
import type { Calendar } from "../base/calendar.js";
import { sumOf } from "../base/statistics.js";
import type { Run } from "../workloads/history/run.js";
import { stableTableName } from "../workloads/table-names.js";
import { type Statement, workloadOf } from "../workloads/workload.js";
import { isFullBuild, isScript } from "./alike.js";
import type { ModelBuild } from "./build.js";
import { type ModelIndex, datasetOf, findStatements, isStaging, tableOf } from "./production.js";

/** Undefined when no job filled a staging table in the build's dataset while dbt built the model. */
export function addEarlierJobs(model: ModelBuild, index: ModelIndex, calendar: Calendar): ModelBuild | undefined {
  const { table, ran } = model;
  if (!table || !ran || isScript(model) || isFullBuild(model)) return undefined;
  const own = findStatements(index, model).filter(
    (one) => datasetOf(tableOf(one)) === datasetOf(stableTableName(table)),
  );
  const runsOf = (statements: readonly Statement[]) =>
    statements
      .flatMap((statement) => workloadOf([statement], calendar).runs())
      .filter(({ jobId, endMs }) => jobId !== undefined && endMs >= ran.fromMs && endMs <= ran.toMs);
  const staging = runsOf(own.filter(isStaging));
  if (staging.length === 0) return undefined;
  const runs = [...staging, ...runsOf(own.filter((one) => !isStaging(one) && one.tables.mode === "remove"))];
  // A sum that lacks one of its parts is not known.
  const add = (last: number | undefined, figureOf: (run: Run) => number | undefined) =>
    last && staging.every(figureOf) ? last + sumOf(runs, figureOf) : undefined;
  return {
    ...model,
    hasEarlierJobs: true,
    bytesBilled: add(model.bytesBilled, (run) => run.onDemandBytes),
    bytesProcessed: add(model.bytesProcessed, (run) => run.bytesProcessed),
    slotMs: add(model.slotMs, (run) => run.slotMs),
  };
}
