// Works out where the cost went from the jobs of BigQuery or of files.
import { formatTime } from "../../base/calendar.js";
import { InputError } from "../../base/errors.js";
import { DAY, WEEK, isoTime, plural } from "../../base/units.js";
import type { Config } from "../../config/schema.js";
import { advance } from "../../engine/advance.js";
import { calendarOf } from "../../engine/settings.js";
import { type EngineState, emptyState } from "../../engine/state.js";
import { createRuleRegistry } from "../../rules/registry.js";
import { type SourceRequest, openSource } from "../../sources/open.js";
import type { Feed, Source } from "../../sources/source.js";
import { createCostCollector } from "../../usage/cost-collector.js";
import type { TwoPeriods } from "../../usage/split.js";
import { type TopResult, type TopView, labelOf, rankRows } from "../../usage/top.js";
import { listVolatilePatterns } from "../../workloads/volatile/index.js";

/** Reads one period after another. The engine follows edits only if the view needs workloads, since that is slower. */
function createReader(config: Config, { by, compare }: TopView) {
  const collector = createCostCollector(by, config.pricing);
  const withoutRules = { ...config, registry: { rules: createRuleRegistry([]) } };
  const states = new Map<string, EngineState>();
  let firstEndMs = Infinity;

  async function readFeed(period: keyof TwoPeriods, feed: Feed, untilMs: number, signal: AbortSignal) {
    const state = by === "workload" || compare ? (states.get(feed.key) ?? emptyState()) : undefined;
    if (state) states.set(feed.key, state);
    const patterns = state && (() => listVolatilePatterns(state));
    for await (const { batch } of feed.read(undefined, untilMs, { signal, patterns })) {
      collector.add(state ? advance(state, { ...batch, open: undefined }, withoutRules) : batch, state, period);
      for (const summary of batch.summaries) firstEndMs = Math.min(firstEndMs, summary.firstEndMs);
    }
  }

  return {
    async read(period: keyof TwoPeriods, { feeds }: Source, untilMs: number) {
      const stopping = new AbortController();
      const reads = feeds.map((feed) => readFeed(period, feed, untilMs, stopping.signal));
      // When one project fails, the queries of the others would only add to the bill.
      await Promise.all(reads).finally(() => stopping.abort());
    },
    finish: () => ({ parts: collector.parts(), firstEndMs }),
  };
}

function warningsOf(source: Source): string[] {
  const { warnings, unreadable, unreadableRows, columns } = source.notes();
  const unbilled =
    columns?.has("reservation_id") === false
      ? ["The input lacks reservation_id, so no job is known to be on demand, and no bytes are priced."]
      : [];
  const leftOut =
    unreadableRows > 0 ? [`The totals leave out ${plural(unreadableRows, "row")} that could not be read.`] : [];
  return [...warnings, ...unbilled, ...unreadable, ...leftOut];
}

/** Each period is read by itself, so the two meet exactly even in the middle of an hour. */
export async function topOfJobs(given: Config, asked: SourceRequest, view: TopView): Promise<TopResult> {
  const config = { ...given, splitLabel: labelOf(view.by) };
  const isLive = "projects" in asked;
  const usualMs = view.compare ? WEEK : isLive ? config.bigquery.backfill : undefined;
  const lookBackMs = asked.sinceMs === undefined ? (asked.lookBackMs ?? usualMs) : undefined;
  const request = { ...asked, lookBackMs, untilMs: asked.untilMs ?? (isLive ? Date.now() : undefined) };
  const source = await openSource(config, request);
  let earlier: Source | undefined;
  try {
    const toMs = request.untilMs ?? source.lastJobMs ?? Date.now();
    const fromMs = request.sinceMs ?? (lookBackMs === undefined ? undefined : Math.max(0, toMs - lookBackMs));
    if (fromMs !== undefined && fromMs > toMs) throw new InputError("The period begins after the last job.");
    const reader = createReader(config, view);
    const before =
      view.compare && fromMs !== undefined ? { sinceMs: 2 * fromMs - toMs, untilMs: fromMs - 1 } : undefined;
    if (before) {
      if (before.sinceMs <= 0) throw new InputError("The period is too long to compare with the one before it.");
      earlier =
        source.between?.(before.sinceMs, before.untilMs) ?? (await openSource(config, { ...request, ...before }));
      await reader.read("before", earlier, before.untilMs);
    }
    await reader.read("current", source, toMs);

    const { parts, firstEndMs } = reader.finish();
    const warnings = warningsOf(source);
    const known = new Set(warnings);
    for (const warning of earlier ? warningsOf(earlier) : []) {
      if (!known.has(warning)) warnings.push(`In the earlier period: ${warning}`);
    }
    if (before && firstEndMs > before.sinceMs + DAY && firstEndMs <= toMs) {
      const first = formatTime(firstEndMs, calendarOf(config));
      warnings.push(
        `The first job ended ${first}. If the history begins there, the earlier period is incomplete and rises look too large.`,
      );
    }
    const { unfinished = 0 } = source.notes();
    if (unfinished > 0) warnings.push(`The totals leave out ${plural(unfinished, "job")} that had not finished.`);
    return {
      schemaVersion: 1,
      by: view.by,
      source: "jobs",
      period: { from: isoTime(fromMs ?? Math.min(firstEndMs, toMs)), to: isoTime(toMs) },
      ...(before && { periodBefore: { from: isoTime(before.sinceMs), to: isoTime(before.untilMs + 1) } }),
      ...rankRows(parts, view),
      warnings,
    };
  } finally {
    await Promise.all([source.close(), earlier?.close()]);
  }
}
