// Converts between the live state and the stored records.
import type { EngineState } from "../../engine/state.js";
import type { HeldUpdate, LastMessage } from "../../notify/notification-log.js";
import { type Message, queueOf } from "../../notify/outbox.js";
import type { Previous } from "../../rules/tracker.js";
import { addToAccount } from "../../workloads/accounts.js";
import type { Activity } from "../../workloads/activity.js";
import { keyOfOneOffs } from "../../workloads/catalog.js";
import { readDays } from "../../workloads/history/daily-totals.js";
import type { Template } from "../../workloads/volatile/template.js";
import type { FeedState, State } from "../contents.js";
import { decodeDays, decodeStatement, encodeDays, encodeStatement } from "./statement-codec.js";
import type {
  StoredActivity,
  StoredFeed,
  StoredFinding,
  StoredHeldUpdate,
  StoredLastMessage,
  StoredMessage,
  StoredRecord,
  StoredStub,
  StoredTemplate,
  Unchanged,
} from "./stored.js";

const storeFeed = (feed: FeedState): Unchanged<FeedState, StoredFeed> => feed;
const storeMessage = (message: Message): Unchanged<Message, StoredMessage> => message;
const storeHeld = (held: HeldUpdate): Unchanged<HeldUpdate, StoredHeldUpdate> => held;
const storeLastMessage = (last: LastMessage): Unchanged<LastMessage, StoredLastMessage> => last;
const storeActivity = (activity: Activity): Unchanged<Activity, StoredActivity> => activity;
const storeFinding = (entry: Previous): Unchanged<Previous, StoredFinding> => entry;
const storeTemplate = (template: Template): Unchanged<Template, StoredTemplate> => template;

const STUBS_PER_RECORD = 1000;

function* encodeEngine({
  read,
  statements,
  stubs,
  oneOffs,
  accounts,
  activities,
  ledger,
}: EngineState): Iterable<StoredRecord> {
  for (const [scope, { sinceMs, untilMs }] of read) yield ["read", scope, { sinceMs, untilMs }];
  for (const statement of statements.values()) yield ["statement", encodeStatement(statement)];
  let some: StoredStub[] = [];
  for (const [fingerprint, [forgetHour = 0, lastHour = 0, ...runs]] of stubs) {
    if (some.push([fingerprint, forgetHour, lastHour, ...runs]) < STUBS_PER_RECORD) continue;
    yield ["stubs", some];
    some = [];
  }
  if (some.length > 0) yield ["stubs", some];
  for (const { project, region, principal, name, labels, days } of oneOffs.values()) {
    yield ["one-offs", { project, region, principal, name, labels, days: encodeDays(days) }];
  }
  for (const { project, region, principal, reservation, days } of accounts.values()) {
    yield ["account", { project, region, principal, reservation, days: encodeDays(days) }];
  }
  for (const [key, activity] of activities) yield ["activity", key, storeActivity(activity)];
  for (const entry of ledger.entries()) yield ["finding", storeFinding(entry)];
  for (const [id, untilMs] of ledger.retiredIds()) yield ["retired-id", id, untilMs];
}

export function* encodeState({ engine, feeds, notificationLog: log, outbox }: State): Iterable<StoredRecord> {
  for (const [key, feed] of feeds) yield ["feed", key, storeFeed(feed)];
  for (const [id, { channels, silenced }] of log.notified) yield ["notified", id, { channels, silenced }];
  for (const [id, topics] of log.published) yield ["published", id, topics];
  for (const [id, feedKey] of log.backfilled) yield ["backfilled", id, feedKey];
  for (const event of log.pendingEvents) yield ["pending-event", event];
  for (const [key, held] of log.held) yield ["held", key, storeHeld(held)];
  for (const [key, { atMs, pausedRank, relapsed }] of log.closings)
    yield ["closing", key, { atMs, pausedRank, relapsed }];
  for (const [key, last] of log.lastMessages) yield ["last-message", key, storeLastMessage(last)];
  for (const [destination, queue] of outbox.queues) {
    for (const message of queue) yield ["message", destination, storeMessage(message)];
  }
  yield* encodeEngine(engine);
  for (const [key, template] of engine.templates) yield ["template", key, storeTemplate(template)];
  yield ["end", outbox.lastSeq];
}

/** Adds one record to the state. Throws on a record that `encodeState` does not write. */
export function decodeRecord({ engine, feeds, notificationLog: log, outbox }: State, record: StoredRecord): void {
  switch (record[0]) {
    case "feed":
      feeds.set(record[1], record[2]);
      break;
    case "notified":
      log.notified.set(record[1], record[2]);
      break;
    case "published":
      log.published.set(record[1], record[2]);
      break;
    case "backfilled":
      log.backfilled.set(record[1], record[2]);
      break;
    case "pending-event":
      log.pendingEvents.push(record[1]);
      break;
    case "held":
      log.held.set(record[1], record[2]);
      break;
    case "closing":
      log.closings.set(record[1], record[2]);
      break;
    case "last-message":
      log.lastMessages.set(record[1], record[2]);
      break;
    case "message":
      queueOf(outbox, record[1]).push(record[2]);
      break;
    case "read":
      engine.read.set(record[1], record[2]);
      break;
    case "statement":
      engine.statements.set(record[1].identity.fingerprint, decodeStatement(record[1]));
      break;
    case "stubs":
      for (const stub of record[1]) engine.stubs.set(stub[0], stub.slice(1) as number[]);
      break;
    case "template":
      engine.templates.set(record[1], record[2]);
      break;
    case "one-offs": {
      const oneOffs = { ...record[1], days: decodeDays(record[1].days) };
      engine.oneOffs.set(keyOfOneOffs(oneOffs), oneOffs);
      break;
    }
    case "account": {
      const { days, ...origin } = record[1];
      for (const { day, totals } of readDays(decodeDays(days))) addToAccount(engine.accounts, origin, day, totals);
      break;
    }
    case "activity":
      engine.activities.set(record[1], record[2]);
      break;
    case "finding":
      engine.ledger.restore(record[1]);
      break;
    case "retired-id":
      engine.ledger.restoreRetiredId(record[1], record[2]);
      break;
    case "end":
      outbox.lastSeq = record[1];
      break;
    default:
      throw new Error("a record is of no known kind");
  }
}
