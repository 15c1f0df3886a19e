// Reads new jobs from every feed into the state during a cycle.
import { once, setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { InputError } from "../../base/errors.js";
import { HOUR, MINUTE, isoTime } from "../../base/units.js";
import type { Config } from "../../config/schema.js";
import { addNeighbours } from "../../engine/add-neighbours.js";
import { advance } from "../../engine/advance.js";
import { coverageOf } from "../../engine/batch.js";
import { checkBudgets, daysOfBudgets } from "../../engine/check-budgets.js";
import type { BatchResult } from "../../engine/context.js";
import { calendarOf } from "../../engine/settings.js";
import { markChanged } from "../../notify/daily-cost.js";
import { takeEvents } from "../../notify/follow.js";
import { enqueue } from "../../notify/outbox.js";
import type { Router } from "../../notify/router.js";
import { createHeldReader } from "../../sources/held-reader.js";
import type { Feed, Source } from "../../sources/source.js";
import type { Clock } from "../../state/clock.js";
import type { FeedState, State } from "../../state/contents.js";
import { partsOfBatch } from "../../usage/history/record.js";
import { addTotals, noTotals } from "../../workloads/history/totals.js";
import { listVolatilePatterns } from "../../workloads/volatile/index.js";
import { createJobFilter } from "./job-filter.js";
import { type ReadySlice, joinSlices } from "./join-slices.js";
import { MAX_ERROR_LENGTH, compareUrgency, readFeed } from "./read-feed.js";
import type { Storage } from "./storage.js";
import type { CycleSummary, SourceReport } from "./summary.js";

/** How often a long backfill is committed, and so the most work that a crash can lose. */
const CHECKPOINT_MS = 3 * MINUTE;
/** Two machines' clocks may differ by this much. A read goes back an hour, so nothing is missed for it. */
const CLOCK_SKEW_MS = 5 * MINUTE;

/** A feed that waits for its turn holds no slice in memory. This many still fill several shared queries. */
const FEEDS_AT_A_TIME = 200;
/** Those that are this far behind have slices of up to a day, so fewer go at a time. */
const [BEHIND_MS, BEHIND_AT_A_TIME] = [3 * HOUR, 25];

export interface ReadContext {
  readonly config: Config;
  readonly source: Source;
  readonly router: Router;
  readonly clock: Clock;
  /** "Now" in the job history. */
  readonly nowMs: number;
  /** When to stop reading, in real time. */
  readonly stopMs: number;
  readonly storage: Storage;
}

/**
 * Reads the feeds concurrently into the state, and updates the summary. A feed that fails is reported, and its
 * completed slices are kept. It throws only when an error leaves the state unsafe to commit. Returns the feeds that
 * it read up to the present.
 */
export async function readFeeds(state: State, summary: CycleSummary, context: ReadContext): Promise<Set<FeedState>> {
  const { config, source, router, clock, nowMs, stopMs, storage } = context;
  const { commit, load } = storage;
  // Files have no watermark that could hide later jobs: they are read whole each time.
  const latestMs = source.lastJobMs === undefined ? clock.nowMs() + CLOCK_SKEW_MS : Infinity;
  if (nowMs > latestMs) {
    throw new InputError(
      `A cycle cannot run as of ${isoTime(nowMs)}, which is in the future: later cycles would skip every job until then.`,
    );
  }
  const stopping = new AbortController();
  const deadline = clock.timeout(Math.max(0, stopMs - clock.nowMs()));
  const stop = () => stopping.abort();
  deadline.addEventListener("abort", stop);
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const stopped = once(signal, "abort");
  // One batch at a time, so that a checkpoint never sees half of one.
  const serially = pLimit(1);
  const ready: ReadySlice[] = [];
  const totals = { ...noTotals(), notJudged: summary.notJudged };
  const { columns } = source.notes();
  const ruleErrors = new Map<string, string>();
  const { usage } = state.engine;
  const held = createHeldReader(source, usage, calendarOf(config), nowMs);
  const counted = createJobFilter(state.engine, calendarOf(config), load);
  const caughtUp = new Set<FeedState>();
  let committedMs = clock.nowMs();
  let fault: { error: unknown } | undefined;

  function takeResult({ events, errors }: Pick<BatchResult, "events" | "errors">, backfill: boolean): void {
    for (const { type } of events) summary.events[type]++;
    const notices = takeEvents(state.notificationLog, events, { router, ledger: state.engine.ledger, backfill });
    for (const [topic, notice] of notices) enqueue(state.outbox, topic, notice, clock.nowMs());
    for (const { rule, workload, message } of errors)
      ruleErrors.set(rule, `The rule ${rule} failed on ${workload}: ${message}`);
  }

  async function applyBatch({ batch: read, members }: ReturnType<typeof joinSlices>[number]): Promise<void> {
    const [{ feed, isFirst }] = members;
    const covers = coverageOf(read, config);
    await storage.turnTo(covers);
    const batch = await held.addTo(read);
    await load(partsOfBatch(usage, batch, covers, config));
    const { events, errors } = advance(state.engine, { ...batch, columns }, config);
    const progress = batch.untilMs < nowMs ? "behind" : isFirst && feed.caughtUp ? "current" : "caught-up";
    const lookUps = addNeighbours(events, state.engine, source, { progress, scope: batch.scope });
    const detailed = await Promise.race([lookUps, stopped.then(() => events)]);
    takeResult({ events: detailed, errors }, !feed.caughtUp);
    markChanged(state.costLog, batch);
    for (const member of members) {
      member.feed.cursor = member.cursor;
      summary.bytesBilled += member.bytesBilled;
    }
    for (const hour of batch.summaries) addTotals(totals, hour.totals);
    summary.jobsRead = totals.jobs;
    if (clock.nowMs() - committedMs < CHECKPOINT_MS) return;
    await commit();
    committedMs = clock.nowMs();
  }

  async function applyReady(): Promise<void> {
    // The slices that one query gave become ready one after another.
    if (ready.length > 0) await setImmediate();
    try {
      for (const joined of joinSlices(ready.splice(0), state.engine, storage.maxExpanded))
        if (!fault) await applyBatch(joined);
    } catch (error) {
      fault = { error };
    }
    if (fault || clock.nowMs() >= stopMs) stop();
  }

  const lateMs = (clock.nowMs() + stopMs) / 2;
  const [inTurn, behindInTurn] = [pLimit(FEEDS_AT_A_TIME), pLimit(BEHIND_AT_A_TIME)];
  const reports = new Map<Feed, SourceReport>();
  async function read({ input, feed }: { input: Feed; feed: FeedState }): Promise<void> {
    const { report, isCaughtUp } = await readFeed(input, feed, {
      ...{ signal, nowMs, latestMs, isLate: clock.nowMs() > lateMs },
      patterns: (scope) => listVolatilePatterns(state.engine, scope),
      findNew: counted.findNew,
      // A read can run out of time while it looks for a query that fits, so what it has learned is stored too.
      onNoSlice(cursor, bytesBilled) {
        feed.cursor = cursor;
        summary.bytesBilled += bytesBilled;
      },
      apply(slice, isFirst) {
        ready.push({ ...slice, feed, isFirst });
        return serially(applyReady);
      },
    });
    reports.set(input, report);
    if (isCaughtUp) caughtUp.add(feed);
  }

  const feeds = source.feeds.map((input) => ({ input, feed: state.feeds.get(input.key) ?? { caughtUp: false } }));
  for (const { input, feed } of feeds) state.feeds.set(input.key, feed);
  await inTurn.map(
    feeds.sort((a, b) => compareUrgency(a.feed, b.feed)),
    (one) => ((one.feed.cursor?.watermarkMs ?? 0) < nowMs - BEHIND_MS ? behindInTurn(read, one) : read(one)),
  );
  deadline.removeEventListener("abort", stop);
  if (fault) throw fault.error;
  const budgetDays = daysOfBudgets(config, usage.untilMs);
  if (budgetDays) {
    const selected = await storage.selectDays([budgetDays]);
    takeResult(checkBudgets({ ...state.engine, usage: selected }, config, usage.untilMs), false);
  }
  const notes = source.notes();
  summary.sources.push(...source.feeds.flatMap((input) => reports.get(input) ?? []));
  summary.bytesBilled += (source.sharedBytesBilled?.() ?? 0) + held.bytesBilled();
  summary.unreadableRows = notes.unreadableRows;
  const warnings = [...notes.warnings, ...held.warnings, ...counted.warnings(), ...ruleErrors.values()];
  summary.warnings.push(...warnings.map((text) => text.slice(0, MAX_ERROR_LENGTH)));
  return caughtUp;
}
