// Estimates what a dbt pull request will add to a month, from its CI build and production's history.
import type { Calendar } from "../base/calendar.js";
import { sumOf } from "../base/statistics.js";
import { listBuiltFrom } from "../findings/harm.js";
import { type TableCatalog, type TableGraph, buildGraph } from "../tables/graph.js";
import { refuseBuild, refusePair } from "./alike.js";
import type { Build, ModelBuild } from "./build.js";
import { type Comparison, compareModel, noteNewModel, refusal } from "./compare.js";
import { addEarlierJobs } from "./earlier-jobs.js";
import type { Prices } from "./month.js";
import { type ModelIndex, type Target, findTargets, indexModels, tableWrittenBy } from "./production.js";
import type { CheckResult } from "./result.js";

export interface Builds {
  readonly change: Build;
  /** The same models, built from the branch that the pull request merges into. */
  readonly base?: Build;
}

interface CheckContext extends Prices {
  readonly calendar: Calendar;
  /** The end of the history. */
  readonly nowMs: number;
}

function assess(
  model: ModelBuild,
  { change, base }: Builds,
  targets: readonly Target[],
  index: ModelIndex,
  context: CheckContext,
): Comparison {
  const own = refuseBuild(model, change, "CI");
  if (own) return refusal(own);
  if (targets.length === 0)
    return refusal("It is new: the history has no build of it in production.", { notes: noteNewModel(model) });
  const [first, ...others] = targets.filter(({ hasStopped }) => !hasStopped);
  if (!first) return refusal("Production has stopped building it.");
  if (!base && change.limitedBy) return refusal(`CI ran dbt with ${change.limitedBy}. Give --base.`);
  if (base && base.limitedBy !== change.limitedBy)
    return refusal(`Only one of CI and the base ran dbt with ${base.limitedBy ?? change.limitedBy ?? ""}.`);
  const before = base?.models.get(model.id);
  const unlike = base && (refuseBuild(before, base, "The base") ?? (before && refusePair(model, before)));
  if (unlike) return refusal(unlike);
  const [whole, wholeBefore] = [model, before].map((one) => one && addEarlierJobs(one, index, context.calendar));
  return whole && (wholeBefore || !before)
    ? compareModel(whole, wholeBefore, [first, ...others], context)
    : compareModel(model, before, [first, ...others], context);
}

function listDownstream(targets: readonly Target[], graph: TableGraph): string[] {
  const tables = targets.flatMap((target) => graph.get(tableWrittenBy(target)) ?? []);
  return listBuiltFrom(tables).flatMap((table) => (tables.includes(table) ? [] : table.name));
}

export function checkBuild(builds: Builds, catalog: TableCatalog, context: CheckContext): CheckResult {
  const { calendar, nowMs } = context;
  const index = indexModels(catalog.statements.values());
  const graph = buildGraph(catalog, calendar, nowMs);
  const models = Array.from(builds.change.models.values(), (model) => {
    const targets = findTargets(index, model, calendar, nowMs);
    return {
      id: model.id,
      ...assess(model, builds, targets, index, context),
      downstream: listDownstream(targets, graph),
    };
  });
  const isBlind = index.size === 0 && models.length > 0;
  return {
    schemaVersion: 1,
    usdPerMonth: sumOf(models, ({ usdPerMonth }) => usdPerMonth ?? 0),
    comparedWith: builds.base ? "base" : "production",
    models,
    warnings: isBlind
      ? ["The history has no dbt job, so every model looks new. Check that it is of production's project and region."]
      : [],
  };
}
