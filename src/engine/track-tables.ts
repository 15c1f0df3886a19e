// Runs the rules whose subject is a table.
import { groupBy } from "../base/collections.js";
import { HOUR } from "../base/units.js";
import { stoppedAtMs } from "../detection/schedule.js";
import type { TableRule, TablesView } from "../rules/rule.js";
import { type GraphStep, type Table, mainWriterOf, subjectOf } from "../tables/table.js";
import type { Run } from "../workloads/history/run.js";
import type { HourSummary } from "../workloads/hour-summary.js";
import { scopeKey } from "../workloads/scope.js";
import type { Statement } from "../workloads/workload.js";
import { type Batch, readIn } from "./batch.js";
import { type BatchContext, knownUntilMsOf } from "./context.js";
import { type RuleOptions, optionsFor } from "./settings.js";
import { trackWithRule } from "./track.js";

function trackWithTableRule(context: BatchContext, rule: TableRule, view: TablesView<RuleOptions>): void {
  const { ledger } = context.state;
  const signs = rule.select(view);
  for (const table of new Set([...signs.keys(), ...view.open])) {
    if (!view.isKnown(table)) continue;
    const [ref, workload] = [subjectOf(table), mainWriterOf(table)?.workload()];
    const entry = ledger.find(rule.id, ref.id);
    const tracked = {
      ref,
      expiresMs: () => (entry && !signs.has(table) ? entry.expiresMs : stoppedAtMs(view.nowMs, workload?.schedule)),
      isDevelopment: () => workload?.isDevelopment() ?? false,
    };
    trackWithRule(context, rule, tracked, { table, ref, sign: signs.get(table), view });
  }
}

/** `previousMs` is how far the batch's project had been read before it. */
export function trackTables(
  context: BatchContext,
  batch: Batch,
  hours: ReadonlyMap<Statement, readonly HourSummary[]>,
  previousMs: number,
): void {
  const { state, settings, calendar } = context;
  const rules = context.rules.filter((rule) => rule.kind === "table");
  // Overlapping exports bring earlier days again, and the graph is already past them.
  if (rules.length === 0 || state.tableUses.size === 0 || context.nowMs < previousMs) return;
  const [graph, nowMs] = [context.graph(), knownUntilMsOf(context, batch)];

  const newRuns = new Map<GraphStep, Run[]>();
  for (const [{ workloadId }, summaries] of hours) {
    const step = graph.steps.get(workloadId);
    if (!step?.targets.length) continue;
    const runs = newRuns.get(step) ?? [];
    for (const { sample } of summaries) runs.push(...sample);
    newRuns.set(step, runs);
  }
  const isReadUpToNow = ({ statement }: GraphStep) => {
    const untilMs = state.read.get(scopeKey(statement.identity))?.untilMs ?? 0;
    // One that is far ahead has been judged since, while this project's first read goes on.
    return untilMs >= nowMs && untilMs < nowMs + HOUR;
  };
  const isKnown = ({ writers }: Table) => !batch.scope || writers.every(isReadUpToNow);
  const isInBatch = readIn(batch);
  const findings = groupBy(state.ledger.openFindings(), ({ rule }) => rule);
  for (const rule of rules) {
    const optionsOn = (table: Table) => optionsFor(rule, subjectOf(table), settings);
    const open = findings.get(rule.id)?.flatMap(({ workload }) => graph.get(workload.table ?? "") ?? []) ?? [];
    const view = {
      graph,
      deadlines: context.deadlines(),
      nowMs,
      previousMs,
      open,
      calendar,
      newRuns,
      isKnown,
      isInBatch,
      optionsOn,
    };
    trackWithTableRule(context, rule, view);
  }
}
