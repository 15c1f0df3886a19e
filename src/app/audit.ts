// The audit: every finding in a period of history.
import { groupBy } from "../base/collections.js";
import type { Audit } from "../engine/result.js";
import { type Settings, calendarOf } from "../engine/settings.js";
import { type EngineState, readUntilMs } from "../engine/state.js";
import type { Finding } from "../findings/finding.js";
import { byImpact } from "../findings/impact.js";
import { graphIncident } from "../findings/incident-graph.js";
import { incidentIdOf } from "../findings/incidents.js";
import { type Silence, isMutedBy } from "../notify/router.js";
import type { DetailedAudit } from "../reports/html/detailed-audit.js";
import { findSavings } from "../savings/index.js";
import type { SavingsSettings } from "../savings/view.js";
import type { Source } from "../sources/source.js";
import { resolveDeadlines } from "../tables/deadlines.js";
import { buildGraph } from "../tables/graph.js";
import { ALL_DAYS, readCostRows } from "../usage/cost-rows.js";
import { type MonthSummary, summariseMonth } from "../usage/month-summary.js";
import { readMonth } from "../usage/month.js";
import { periodUsageOf } from "../usage/period-usage.js";
import { createExampleRunCollector } from "./example-runs.js";
import { type Filter, describeLeftOut, narrow } from "./filter.js";
import { type Replay, replay } from "./replay.js";

function toAudit(replayed: Replay, settings: Settings, filter: Filter = {}): Audit {
  const { keeps, warnings } = narrow(filter, replayed.state, settings);
  const [findings, suppressed] = [replayed.findings.filter(keeps).sort(byImpact), replayed.suppressed.filter(keeps)];
  const leftOut = replayed.findings.length - findings.length;
  const note = leftOut > 0 ? [`${describeLeftOut(leftOut)} The cost is that of all jobs.`] : [];
  const coverage = { ...replayed.coverage, warnings: [...warnings, ...note, ...replayed.coverage.warnings] };
  return { result: { schemaVersion: 1, findings, suppressed, cost: replayed.cost, coverage }, charts: replayed.charts };
}

/** Reports on a source's whole history. Stores and sends nothing. */
export const audit = async (source: Source, settings: Settings, nowMs: number, filter?: Filter): Promise<Audit> =>
  toAudit(await replay(source, settings, nowMs), settings, filter);

function graphIncidents(open: readonly Finding[], state: EngineState, settings: Settings): DetailedAudit["graphs"] {
  const nowMs = readUntilMs(state) ?? 0;
  const graph = buildGraph(state, calendarOf(settings), nowMs);
  const context = { graph, deadlines: resolveDeadlines(graph, settings.deadlines), nowMs };
  const rooted = [...groupBy(open, incidentIdOf)].filter(([, all]) => all.some((one) => one.root ?? one.downstream));
  return new Map(rooted.map(([id, findings]) => [id, graphIncident(findings, context)]));
}

function findSilences(open: readonly Finding[], all: readonly Silence[], nowMs: number): DetailedAudit["silences"] {
  const inForce = all.filter(({ until }) => until > nowMs);
  return new Map(
    open.flatMap((finding) =>
      inForce.filter((silence) => isMutedBy(silence, finding, inForce)).map((silence) => [finding.id, silence]),
    ),
  );
}

function summariseLastMonth(state: EngineState, settings: Settings, nowMs: number): MonthSummary | undefined {
  const { firstDay } = state.usage;
  if (firstDay === undefined) return undefined;
  const month = readMonth(state.usage, calendarOf(settings).dayOf(nowMs - 1), nowMs, settings);
  return summariseMonth(month, { budgets: settings.budgets, catalog: state, firstDay });
}

/** The same with what the HTML report draws, which takes more memory and no more queries. */
export async function auditInDetail(
  source: Source,
  settings: SavingsSettings & { readonly silences: readonly Silence[] },
  nowMs: number,
  filter?: Filter,
): Promise<DetailedAudit> {
  const runs = createExampleRunCollector();
  const replayed = await replay(source, settings, nowMs, undefined, (outcome, state) => runs.add(outcome, state));
  const { state } = replayed;
  const found = toAudit(replayed, settings, filter);
  const open = found.result.findings.filter(({ status }) => status === "open");
  return {
    ...found,
    usage: periodUsageOf(readCostRows(state.usage, ALL_DAYS, settings), state, calendarOf(settings).dayOf(nowMs)),
    month: summariseLastMonth(state, settings, nowMs),
    savings: findSavings(state, settings),
    exampleRuns: runs.finish(),
    graphs: graphIncidents(open, state, settings),
    silences: findSilences(open, settings.silences, nowMs),
  };
}
