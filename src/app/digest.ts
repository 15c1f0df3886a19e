// Builds the weekly digests from the stored state, and previews or sends them.
import { type Calendar, calendarIn, formatDay, startOfDay } from "../base/calendar.js";
import { InputError } from "../base/errors.js";
import { shortHash } from "../base/hash.js";
import { DAY, MINUTE, WEEK, isoTime, plural } from "../base/units.js";
import type { DigestSettings } from "../config/digest.js";
import type { Config } from "../config/schema.js";
import type { Env } from "../destinations/destination.js";
import type { RefusedRecipient } from "../destinations/email/send.js";
import { type EngineState, readSinceMs, readUntilMs } from "../engine/state.js";
import { type RenderedDigest, renderDigest } from "../reports/digest/index.js";
import { type DigestFacts, buildDigest, mondayBefore } from "../reports/digest/model.js";
import { type Clock, systemClock } from "../state/clock.js";
import { type Store, loadState } from "../state/index.js";
import { takeLease } from "../state/lease.js";
import { readSentDigests } from "../state/sent-digests.js";
import { allSilences } from "../state/silences.js";
import { readBoundedRows } from "../usage/bounded-rows.js";
import type { DayRange } from "../usage/days.js";
import { daysOfMonthCost, readMonth } from "../usage/month.js";

const LEASE_NAME = "digests-lease.json";
const LEASE_MS = 5 * MINUTE;
/** Time for all the attempts to send one digest, so that its result is recorded before the lease ends. */
const SEND_MS = 2 * MINUTE;

export interface DigestDelivery {
  readonly name: string;
  readonly sent: readonly string[];
  readonly alreadySent: readonly string[];
  /** The next trigger tries these again. */
  readonly undelivered: readonly RefusedRecipient[];
}

export interface DigestSummary {
  /** Every recipient has this week's digest. */
  readonly ok: boolean;
  /** The date of its Monday. */
  readonly week: string;
  readonly message: string;
  readonly digests: readonly DigestDelivery[];
}

export interface DigestRun {
  readonly store: Store;
  readonly env: Env;
  /** Picks the week. */
  readonly nowMs: number;
  readonly clock?: Clock;
}

function historyOf(engine: EngineState): DigestFacts["history"] {
  const untilMs = readUntilMs(engine);
  return untilMs ? { sinceMs: readSinceMs(engine) ?? 0, untilMs } : undefined;
}

/**
 * If the history ended before last week, as in an old export, moves "now" back to the end of the history. A history of
 * under two weeks may contain no full week, so the digest then covers the week around its midpoint.
 */
function atEndOfHistory(history: DigestFacts["history"], nowMs: number, calendar: Calendar): number {
  if (!history || calendar.dayOf(history.untilMs - 1) >= mondayBefore(nowMs, calendar)) return nowMs;
  return Math.max(history.untilMs, (history.sinceMs + history.untilMs) / 2 + WEEK);
}

async function readFacts(config: Config, store: Store, askedMs: number, mayGoBack = false): Promise<DigestFacts> {
  const calendar = calendarIn(config.timeZone);
  const nowOf = (engine: EngineState) => (mayGoBack ? atEndOfHistory(historyOf(engine), askedMs, calendar) : askedMs);
  const mondayOf = (engine: EngineState) => mondayBefore(nowOf(engine), calendar);
  const weeks = (engine: EngineState) => ({ fromDay: mondayOf(engine) - 7, toDay: mondayOf(engine) + 7 });
  /** The month is told as it stood when the week ended, so that a digest says the same whenever it is sent. */
  const endOf = (engine: EngineState) =>
    Math.min(startOfDay(weeks(engine).toDay, calendar), readUntilMs(engine) ?? Infinity);
  function days(engine: EngineState): DayRange {
    const [week, month] = [weeks(engine), daysOfMonthCost(calendar.dayOf(endOf(engine) - 1), endOf(engine), calendar)];
    return { fromDay: Math.min(week.fromDay, month.fromDay), toDay: Math.max(week.toDay, month.toDay) };
  }
  const { exists, engine, undelivered, failingSources, storedSilences, savingsLog } = await loadState(store, {
    settings: config,
    days,
  });
  if (!exists)
    throw new InputError(`There is no state in ${store.location} to make a digest from. \`slotwatch run\` writes it.`);
  return {
    nowMs: nowOf(engine),
    calendar,
    silences: allSilences(config, storedSilences),
    rules: config.registry.rules,
    tracked: engine.ledger.entries(),
    savings: savingsLog.savings,
    costs: readBoundedRows(engine.usage, weeks(engine), config),
    month: readMonth(engine.usage, calendar.dayOf(endOf(engine) - 1), endOf(engine), config, readBoundedRows),
    budgets: config.budgets,
    catalog: engine,
    history: historyOf(engine),
    undelivered,
    failingSources: failingSources.map(({ source }) => source),
  };
}

export interface Preview extends RenderedDigest {
  /** Set when the digest covers a week other than last week. */
  readonly warning?: string;
}

/**
 * Renders the named digest, or a digest of all workloads when there is no name. Nothing is sent or stored. Without
 * `asOfMs` it covers last week, unless the history ended before that.
 */
export async function previewDigest(
  config: Config,
  store: Store,
  asOfMs: number | undefined,
  name?: string,
): Promise<Preview> {
  const audience = config.digests.find((digest) => digest.name === name);
  if (name !== undefined && !audience) {
    const known = config.digests.map((digest) => digest.name).join(", ") || "none";
    throw new InputError(`No digest is named ${name}. The configuration has: ${known}.`);
  }
  const nowMs = asOfMs ?? Date.now();
  const facts = await readFacts(config, store, nowMs, asOfMs === undefined);
  const digest = buildDigest(facts, audience);
  const warning =
    facts.nowMs === nowMs
      ? undefined
      : `The stored history ends before last week, so this digest is of the week of ${formatDay(digest.monday)}. Choose another with --as-of.`;
  return { ...renderDigest(digest), warning };
}

const describe = ({ name, sent, alreadySent, undelivered }: DigestDelivery): string[] => [
  `${name}: sent to ${plural(sent.length, "recipient")}${alreadySent.length > 0 ? `; ${alreadySent.length} had it already` : ""}.`,
  ...undelivered.map(({ address, reason }) => `${name}: not delivered to ${address}. ${reason}`),
];

/** Sends each digest to those of its recipients who have not had it for the week. */
export async function sendDigests(
  config: Config,
  { store, env, nowMs, clock = systemClock }: DigestRun,
): Promise<DigestSummary> {
  const week = isoTime(mondayBefore(nowMs, calendarIn(config.timeZone)) * DAY).slice(0, 10);
  if (!config.smtp || config.digests.length === 0) {
    return { ok: true, week, message: "No digest is configured, so none was sent.", digests: [] };
  }
  const { openMailer } = await import("../destinations/email/send.js");
  const mailer = openMailer(config.smtp, env);
  const facts = await readFacts(config, store, nowMs);
  const leaseEndMs = clock.nowMs() + LEASE_MS;
  const lease = await takeLease(store, LEASE_NAME, leaseEndMs, clock);
  // The process that holds the lease may still fail, so report a failure to make the scheduler retry.
  if (!lease.held) return { ok: false, week, message: "Another process is sending the digests.", digests: [] };

  async function send(digest: DigestSettings, pending: readonly string[]): Promise<RefusedRecipient[]> {
    if (pending.length === 0) return [];
    if (clock.nowMs() + SEND_MS > leaseEndMs) {
      return pending.map((address) => ({ address, reason: "The digests before it took too long.", permanent: false }));
    }
    const id = `digest.${week}.${shortHash(store.location, digest.name)}`;
    return mailer.send({ ...renderDigest(buildDigest(facts, digest)), to: digest.to, id }, pending);
  }

  try {
    const log = await readSentDigests(store);
    const digests: DigestDelivery[] = [];
    for (const digest of config.digests) {
      const { name, to } = digest;
      const alreadySent = log.recipientsOf(week, name).filter((address) => to.includes(address));
      const pending = to.filter((address) => !alreadySent.includes(address));
      const undelivered = await send(digest, pending);
      const sent = pending.filter((address) => !undelivered.some((one) => one.address === address));
      if (sent.length > 0) await log.add(week, name, sent);
      digests.push({ name, sent, alreadySent, undelivered });
    }
    const message = [`Digests for the week of ${week}:`, ...digests.flatMap(describe)].join("\n");
    return { ok: digests.every(({ undelivered }) => undelivered.length === 0), week, message, digests };
  } finally {
    await lease.release();
  }
}
