// Runs one scheduled cycle: reads new jobs, judges them, stores the state and delivers the alerts.
import { ServiceError, messageOf } from "../base/errors.js";
import { MINUTE, plural } from "../base/units.js";
import type { Config } from "../config/schema.js";
import { enqueue, settle } from "../notify/outbox.js";
import { addReceipts } from "../notify/record.js";
import { type Router, createRouter } from "../notify/router.js";
import type { Sink } from "../notify/sink.js";
import { recordReads } from "../notify/source-health.js";
import { takeAlerts } from "../notify/take-alerts.js";
import { FILES_FEED, type Source } from "../sources/source.js";
import { type Clock, systemClock } from "../state/clock.js";
import type { FeedState, State } from "../state/contents.js";
import { takeLease } from "../state/lease.js";
import { type DeliveryCursor, readProgress } from "../state/progress.js";
import { allSilences, readSilences } from "../state/silences.js";
import { readState, removeUnusedParts } from "../state/state.js";
import type { Store } from "../state/stores/store.js";
import { scopeKey } from "../workloads/scope.js";
import { type Subject, byProject } from "../workloads/subject.js";
import { checkDeadlines } from "./check-deadlines.js";
import { queueCosts } from "./cycle/costs.js";
import { archiveUndelivered, deliver } from "./cycle/deliver.js";
import { addDiscovered } from "./cycle/discover.js";
import { readFeeds } from "./cycle/read.js";
import { openStorage } from "./cycle/storage.js";
import {
  type CycleSummary,
  type SourceReport,
  describeCycle,
  emptySummary,
  listSourceErrors,
} from "./cycle/summary.js";
import { logSavings } from "./savings.js";

export const LEASE_NAME = "lease.json";
export const NO_DESTINATION = "There is no destination. Set SLOTWATCH_SLACK_WEBHOOK_URL to get alerts.";

export interface Cycle {
  readonly source: Source;
  readonly store: Store;
  /** By destination. */
  readonly sinks: ReadonlyMap<string, Sink>;
  /** "Now" in the job history, which also decides whether a silence has ended. */
  readonly nowMs: number;
  readonly clock?: Clock;
  /** How many statements to work on at a time. */
  readonly maxExpanded?: number;
}

/** Reading stops first, to leave time to commit and deliver. The last send must end, and be saved, within the lease. */
function computeDeadlines(startMs: number, timeoutMs: number) {
  const leaseMs = startMs + timeoutMs;
  const sendMs = leaseMs - Math.min(MINUTE, timeoutMs / 3);
  return { leaseMs, sendMs, readMs: sendMs - Math.min(3 * MINUTE, timeoutMs / 4) };
}

/** Queues the alerts for people: about sources that fail or recover, and about findings. */
function queueAlerts(
  state: State,
  config: Config,
  router: Router,
  { reads, caughtUp }: { reads: readonly SourceReport[]; caughtUp: ReadonlySet<FeedState> },
  nowMs: number,
  clockMs: number,
) {
  const { engine, feeds, notificationLog, outbox } = state;
  for (const alert of recordReads(feeds, reads, nowMs))
    for (const channel of router.ownChannels) enqueue(outbox, channel, alert, clockMs);
  // A feed is marked as caught up here, so that this is committed together with the summary of its backfill.
  const ending = new Set([...caughtUp].filter((feed) => !feed.caughtUp));
  for (const feed of ending) feed.caughtUp = true;
  function backfillOf(subject: Subject) {
    const own = byProject(subject).map((one) => feeds.get(scopeKey(one)) ?? feeds.get(FILES_FEED));
    if (own.every((feed) => feed?.caughtUp === false)) return "going on";
    return own.some((feed) => feed && ending.has(feed)) ? "ending" : undefined;
  }
  const context = { settings: config, router, ledger: engine.ledger, outbox, nowMs, backfillOf };
  for (const { channel, alert, ...about } of takeAlerts(notificationLog, context))
    enqueue(outbox, channel, alert, clockMs, about);
}

async function runWithLease(
  given: Config,
  cycle: Cycle & { readonly clock: Clock },
  deadlines: ReturnType<typeof computeDeadlines>,
  summary: CycleSummary,
) {
  const { store, sinks, nowMs, clock, maxExpanded } = cycle;
  const stored = await readState(store, { settings: given, maxExpanded });
  const { state } = stored;
  // Discovery may take half of the time, which leaves the rest for the projects that are already known.
  const searching = () => clock.timeout(Math.max(0, deadlines.readMs - clock.nowMs()) / 2);
  const { config, source, reports } = await addDiscovered(
    state,
    { config: given, source: cycle.source },
    nowMs,
    searching,
  );
  summary.sources.push(...reports);
  const storage = openStorage(store, stored, config, nowMs, maxExpanded);
  const { commit, selectDays } = storage;
  const cursors = new Map<string, DeliveryCursor>();
  for (const name of new Set([...Object.keys(config.destinations), ...state.outbox.queues.keys()])) {
    const cursor = await readProgress(store, name);
    settle(state.outbox, name, cursor.progress);
    addReceipts(state.notificationLog, name, cursor.progress.receipts);
    cursors.set(name, cursor);
  }
  summary.errors.push(...(await archiveUndelivered(state, store, clock.nowMs())));

  const storedSilences = await readSilences(store);
  if (storedSilences.damage) summary.warnings.push(storedSilences.damage);
  const router = createRouter({ ...config, silences: allSilences(config, storedSilences) }, nowMs);
  const caughtUp = await readFeeds(state, summary, {
    config,
    source,
    router,
    clock,
    nowMs,
    stopMs: deadlines.readMs,
    storage,
  });
  summary.errors.push(...listSourceErrors(summary.sources));
  summary.warnings.push(...checkDeadlines(state.engine, config));
  queueAlerts(state, config, router, { reads: summary.sources, caughtUp }, nowMs, clock.nowMs());
  await queueCosts(state, config, source, selectDays, clock.nowMs());
  summary.warnings.push(...(await logSavings(state, config, selectDays)));
  const committed = await commit();

  summary.deliveries = await Promise.all(
    Array.from(cursors, ([name, cursor]) =>
      deliver(name, state.outbox.queues.get(name) ?? [], {
        sink: sinks.get(name),
        log: state.notificationLog,
        cursor,
        clock,
        stopMs: deadlines.sendMs,
      }),
    ),
  );
  for (const { destination, undelivered, error } of summary.deliveries) {
    if (undelivered > 0)
      summary.errors.push(`${destination}: ${plural(undelivered, "message")} undelivered: ${error ?? ""}`);
  }
  // The next cycle removes what this one cannot.
  await removeUnusedParts(store, committed).catch((error: unknown) => summary.warnings.push(messageOf(error)));
}

/** Read, judge, commit, deliver. A failure of a source, the store or a destination is in the summary, not thrown. */
export async function runCycle(config: Config, { clock = systemClock, ...cycle }: Cycle): Promise<CycleSummary> {
  const startMs = clock.nowMs();
  const deadlines = computeDeadlines(startMs, config.timeout);
  const summary = emptySummary();
  if (cycle.sinks.size === 0) summary.warnings.push(NO_DESTINATION);
  try {
    const lease = await takeLease(cycle.store, LEASE_NAME, deadlines.leaseMs, clock);
    if (lease.held) {
      await runWithLease(config, { ...cycle, clock }, deadlines, summary).finally(() => lease.release());
      if (summary.errors.length === 0) summary.status = "done";
    } else {
      summary.status = "busy";
      const until = lease.until ? `, until ${lease.until} at the latest` : "";
      summary.errors.push(`Another cycle is using ${cycle.store.location}${until}.`);
    }
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    summary.errors.push(error.message);
  }
  const message = [describeCycle(summary), ...summary.errors].filter(Boolean).join("\n");
  return { ...summary, ok: summary.status === "done", message, durationMs: clock.nowMs() - startMs };
}
