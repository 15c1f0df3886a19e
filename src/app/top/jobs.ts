// Works out where the cost went from the jobs of BigQuery or of files.
import { formatTime, startOfDay } from "../../base/calendar.js";
import { InputError } from "../../base/errors.js";
import { DAY, WEEK, isoTime, plural } from "../../base/units.js";
import type { Config } from "../../config/schema.js";
import { advance } from "../../engine/advance.js";
import { calendarOf } from "../../engine/settings.js";
import { emptyState } from "../../engine/state.js";
import { createRuleRegistry } from "../../rules/registry.js";
import { createHeldReader } from "../../sources/held-reader.js";
import { type SourceRequest, openSource } from "../../sources/open.js";
import type { Source, VolatilePatterns } from "../../sources/source.js";
import { ALL_DAYS, type CostRow, readCostRows } from "../../usage/cost-rows.js";
import { NO_COST } from "../../usage/cost.js";
import { type UsageHistory, emptyUsage } from "../../usage/history/history.js";
import { recordUsage } from "../../usage/history/record.js";
import { daysOfMonthCost, partsOfMonth, periodOfMonth, readMonth } from "../../usage/month.js";
import { nameCosts } from "../../usage/top-keys.js";
import { type TopResult, type TopView, labelOf, rankRows } from "../../usage/top.js";
import { listVolatilePatterns } from "../../workloads/volatile/index.js";

/** Reads one period after another. The engine follows edits only if the view needs workloads, since that is slower. */
function createReader(config: Config, { by, compare }: TopView) {
  const settings = { ...config, projects: [], registry: { rules: createRuleRegistry([]) } };
  const catalog = emptyState();
  const followsEdits = by === "workload" || by === "model" || compare;
  const patterns: VolatilePatterns = (scope) => listVolatilePatterns(catalog, scope);
  let firstEndMs = Infinity;

  async function read(source: Source, untilMs: number): Promise<{ usage: UsageHistory; warnings: string[] }> {
    const state = { ...catalog, usage: emptyUsage(false) };
    const held = createHeldReader(source, state.usage, calendarOf(config), untilMs);
    const stopping = new AbortController();
    const reads = source.feeds.map(async (feed) => {
      for await (const slice of feed.read(undefined, untilMs, { signal: stopping.signal, patterns })) {
        const batch = await held.addTo({ ...slice.batch, open: undefined });
        if (followsEdits) advance(state, batch, settings);
        else recordUsage(state.usage, batch, () => true, settings);
        for (const summary of batch.summaries) firstEndMs = Math.min(firstEndMs, summary.firstEndMs);
      }
    });
    // When one project fails, the queries of the others would only add to the bill.
    await Promise.all(reads).finally(() => stopping.abort());
    return { usage: state.usage, warnings: [...warningsOf(source), ...held.warnings] };
  }

  return { read, name: (rows: readonly CostRow[]) => nameCosts(rows, by, catalog), firstEndMs: () => firstEndMs };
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

function listUnfinished(source: Source): string[] {
  const { unfinished = 0 } = source.notes();
  return unfinished > 0 ? [`The totals leave out ${plural(unfinished, "job")} that had not finished.`] : [];
}

type Opener = (period: { sinceMs: number; untilMs: number }) => Promise<Source>;

type Top = Omit<TopResult, "schemaVersion" | "by" | "source">;

async function topOfMonth(config: Config, open: Opener, nowMs: number, view: TopView, month: number): Promise<Top> {
  const calendar = calendarOf(config);
  const period = periodOfMonth(month, nowMs, calendar);
  const { fromDay, toDay } = daysOfMonthCost(month, nowMs, calendar);
  // The next day's first jobs may have run in the month's last hours.
  const [sinceMs, untilMs] = [startOfDay(fromDay, calendar), Math.min(nowMs, startOfDay(toDay + 1, calendar))];
  const [reader, source] = [createReader(config, view), await open({ sinceMs, untilMs })];
  const { usage, warnings } = await reader.read(source, untilMs);
  const cost = readMonth(usage, month, nowMs, config);
  if (reader.firstEndMs() > Date.parse(period.from) + DAY && reader.firstEndMs() < Infinity) {
    warnings.push(
      `The first job ended ${formatTime(reader.firstEndMs(), calendar)}. If the history begins there, the month is incomplete.`,
    );
  }
  return { period, ...rankRows(partsOfMonth(cost, reader.name(cost.rows)), view), warnings };
}

/** Each period is read by itself, so the two meet exactly even in the middle of an hour. */
async function topOfPeriod(
  config: Config,
  source: Source,
  open: Opener,
  { fromMs, toMs }: { fromMs?: number; toMs: number },
  view: TopView,
): Promise<Top> {
  if (fromMs !== undefined && fromMs > toMs) throw new InputError("The period begins after the last job.");
  const reader = createReader(config, view);
  const before = view.compare && fromMs !== undefined ? { sinceMs: 2 * fromMs - toMs, untilMs: fromMs - 1 } : undefined;
  if (before && before.sinceMs <= 0) throw new InputError("The period is too long to compare with the one before it.");
  const earlier = before && (await reader.read(await open(before), before.untilMs));
  const { usage, warnings } = await reader.read(source, toMs);
  const [current, past] = [usage, earlier?.usage].map((one) => (one ? readCostRows(one, ALL_DAYS, config) : []));
  const isPast = new Set(past);
  const parts = reader
    .name([...(past ?? []), ...(current ?? [])])
    .map(({ name, workloadId, cost, row }) =>
      isPast.has(row)
        ? { name, workloadId, current: NO_COST, before: cost }
        : { name, workloadId, current: cost, before: NO_COST },
    );

  const firstEndMs = reader.firstEndMs();
  const others = earlier?.warnings.filter((warning) => !warnings.includes(warning)) ?? [];
  warnings.push(...others.map((warning) => `In the earlier period: ${warning}`));
  if (before && firstEndMs > before.sinceMs + DAY && firstEndMs <= toMs) {
    const first = formatTime(firstEndMs, calendarOf(config));
    warnings.push(
      `The first job ended ${first}. If the history begins there, the earlier period is incomplete and rises look too large.`,
    );
  }
  const firstDayMs = current?.some(({ unassigned }) => unassigned)
    ? startOfDay(usage.firstDay ?? 0, calendarOf(config))
    : toMs;
  return {
    period: { from: isoTime(fromMs ?? Math.min(firstEndMs, firstDayMs)), to: isoTime(toMs) },
    ...(before && { periodBefore: { from: isoTime(before.sinceMs), to: isoTime(before.untilMs + 1) } }),
    ...rankRows(parts, view),
    warnings: [...warnings, ...listUnfinished(source)],
  };
}

export async function topOfJobs(given: Config, asked: SourceRequest, view: TopView): Promise<TopResult> {
  const config = { ...given, splitLabel: labelOf(view.by) };
  const isLive = "projects" in asked;
  const usualMs = view.compare ? WEEK : isLive ? config.bigquery.backfill : undefined;
  const lookBackMs = asked.sinceMs === undefined ? (asked.lookBackMs ?? usualMs) : undefined;
  const request = { ...asked, lookBackMs, untilMs: asked.untilMs ?? (isLive ? Date.now() : undefined) };
  const source = await openSource(config, request);
  const opened = [source];
  const open: Opener = async (period) => {
    const other =
      source.between?.(period.sinceMs, period.untilMs) ?? (await openSource(config, { ...request, ...period }));
    opened.push(other);
    return other;
  };
  try {
    const toMs = request.untilMs ?? source.lastJobMs ?? Date.now();
    const fromMs = request.sinceMs ?? (lookBackMs === undefined ? undefined : Math.max(0, toMs - lookBackMs));
    const top = await (view.month === undefined
      ? topOfPeriod(config, source, open, { fromMs, toMs }, view)
      : topOfMonth(config, open, toMs, view, view.month));
    return { schemaVersion: 1, by: view.by, source: "jobs", ...top };
  } finally {
    await Promise.all(opened.map((one) => one.close()));
  }
}
