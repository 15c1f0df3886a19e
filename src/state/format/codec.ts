// Converts between the live state and the stored records.
import { groupBy } from "../../base/collections.js";
import type { EngineState } from "../../engine/state.js";
import type { LedgerEntry } from "../../findings/ledger.js";
import { type Message, queueOf } from "../../notify/outbox.js";
import { type FollowedFinding, type LastMessage, type ShownStatus, keyOfRecord } from "../../notify/record.js";
import type { LoggedSaving } from "../../savings/log.js";
import { type UnnamedRead, keyOfUnnamedRead } from "../../tables/unnamed-reads.js";
import { type TableUse, keyOfUse } from "../../tables/uses.js";
import { type Account, addToAccount } from "../../workloads/accounts.js";
import type { Activity } from "../../workloads/activity.js";
import { type OneOffs, addToOneOffs } from "../../workloads/catalog.js";
import { readDays } from "../../workloads/history/daily-totals.js";
import { scopeKey } from "../../workloads/scope.js";
import { listStubs, restoreStubs } from "../../workloads/stubs.js";
import { shareTableName } from "../../workloads/tables.js";
import type { Template } from "../../workloads/volatile/template.js";
import type { Statement } from "../../workloads/workload.js";
import type { FeedState, State } from "../contents.js";
import { decodeDays, decodeStatement, encodeDays, encodeStatement } from "./statement-codec.js";
import type {
  StoredActivity,
  StoredCommit,
  StoredFeed,
  StoredFinding,
  StoredFollowedFinding,
  StoredLastMessage,
  StoredMessage,
  StoredNotification,
  StoredRecord,
  StoredSaving,
  StoredShownStatus,
  StoredStub,
  StoredTableUse,
  StoredTemplate,
  StoredUnnamedRead,
  Unchanged,
} from "./stored.js";
import { decodeUsage, decodeUsagePart, encodeUsage } from "./usage-codec.js";

const storeFeed = (feed: FeedState): Unchanged<FeedState, StoredFeed> => feed;
const storeMessage = (message: Message): Unchanged<Message, StoredMessage> => message;
const storeFollowed = (followed: FollowedFinding): Unchanged<FollowedFinding, StoredFollowedFinding> => followed;
const storeLastMessage = (last: LastMessage): Unchanged<LastMessage, StoredLastMessage> => last;
const storeShown = (shown: ShownStatus): Unchanged<ShownStatus, StoredShownStatus> => shown;
const storeActivity = (activity: Activity): Unchanged<Activity, StoredActivity> => activity;
const storeTableUse = (use: TableUse): Unchanged<TableUse, StoredTableUse> => use;
const storeUnnamedRead = (read: UnnamedRead): Unchanged<UnnamedRead, StoredUnnamedRead> => read;
const storeSaving = (saving: LoggedSaving): Unchanged<LoggedSaving, StoredSaving> => saving;
const storeFinding = (entry: LedgerEntry): Unchanged<LedgerEntry, StoredFinding> => entry;
const storeTemplate = (template: Template): Unchanged<Template, StoredTemplate> => template;

const STUBS_PER_RECORD = 1000;

/** All that belongs to one project and region. */
interface ProjectState {
  readonly statements?: readonly Statement[];
  readonly stubs?: ReadonlyMap<string, string>;
  readonly oneOffs?: readonly OneOffs[];
  readonly accounts?: readonly Account[];
  readonly activities?: readonly [string, Activity][];
  readonly templates?: readonly [string, Template][];
  readonly tableUses?: readonly TableUse[];
}

function* encodePart(scope: string, part: ProjectState): Iterable<StoredRecord> {
  const { statements = [], stubs, oneOffs = [], accounts = [], activities = [], templates = [] } = part;
  for (const statement of statements) yield ["statement", encodeStatement(statement)];
  let some: StoredStub[] = [];
  for (const stub of listStubs(stubs)) {
    if (some.push(stub) < STUBS_PER_RECORD) continue;
    yield ["stubs", scope, some];
    some = [];
  }
  if (some.length > 0) yield ["stubs", scope, some];
  for (const { days, ...owner } of oneOffs) yield ["one-offs", { ...owner, days: encodeDays(days) }];
  for (const { project, region, principal, reservation, edition, days } of accounts) {
    yield ["account", { project, region, principal, reservation, edition, days: encodeDays(days) }];
  }
  for (const [key, activity] of activities) yield ["activity", key, storeActivity(activity)];
  for (const [key, template] of templates) yield ["template", key, storeTemplate(template)];
  for (const use of part.tableUses ?? []) yield ["table", storeTableUse(use)];
}

/** The records of each project and region. They are made as they are read, so only one part's are held at a time. */
export function encodeParts(engine: EngineState): [scope: string, records: Iterable<StoredRecord>][] {
  const { stubs } = engine;
  const statements = groupBy(engine.statements.values(), ({ identity }) => scopeKey(identity));
  const oneOffs = groupBy(engine.oneOffs.values(), scopeKey);
  const accounts = groupBy(engine.accounts.values(), scopeKey);
  const activities = groupBy(engine.activities, ([, activity]) => scopeKey(activity));
  const templates = groupBy(engine.templates, ([, template]) => scopeKey(template));
  const tableUses = groupBy(engine.tableUses.values(), scopeKey);
  const scopes = [statements, stubs, oneOffs, accounts, activities, templates, tableUses].flatMap((some) => [
    ...some.keys(),
  ]);
  return [...new Set(scopes)].sort().map((scope) => [
    scope,
    encodePart(scope, {
      statements: statements.get(scope),
      stubs: stubs.get(scope),
      oneOffs: oneOffs.get(scope),
      accounts: accounts.get(scope),
      activities: activities.get(scope),
      templates: templates.get(scope),
      tableUses: tableUses.get(scope),
    }),
  ]);
}

/** The records of what spans projects. */
export function* encodeMain(
  { engine, feeds, notificationLog: log, costLog, outbox, savingsLog }: State,
  commit: StoredCommit,
): Iterable<StoredRecord> {
  yield ["commit", commit];
  for (const [key, feed] of feeds) yield ["feed", key, storeFeed(feed)];
  for (const { destination, incidentId, findings, last, comesAndGoes, shown, receipt } of log.values()) {
    const followed = Array.from(findings, ([id, one]): StoredNotification["findings"][number] => [
      id,
      storeFollowed(one),
    ]);
    yield [
      "notification",
      {
        destination,
        incidentId,
        findings: followed,
        last: last && storeLastMessage(last),
        comesAndGoes,
        shown: shown && storeShown(shown),
        receipt,
      },
    ];
  }
  for (const [destination, days] of costLog) yield ["published-days", destination, [...days]];
  for (const [destination, queue] of outbox.queues) {
    for (const message of queue) yield ["message", destination, storeMessage(message)];
  }
  yield ["outbox", outbox.lastSeq];
  yield ["savings", savingsLog.day, savingsLog.savings.map(storeSaving), savingsLog.daily ?? null];
  for (const [scope, { sinceMs, untilMs }] of engine.read) yield ["read", scope, { sinceMs, untilMs }];
  yield ["usage", encodeUsage(engine.usage)];
  yield ["aliases", Array.from(engine.aliases, ([key, { fingerprint, lastMs }]) => [key, fingerprint, lastMs])];
  for (const read of engine.unnamedReads.values()) yield ["unnamed-read", storeUnnamedRead(read)];
  for (const entry of engine.ledger.entries()) yield ["finding", storeFinding(entry)];
  for (const [id, { severity, harmed }] of engine.ledger.incidents) yield ["incident", id, { severity, harmed }];
  for (const [id, untilMs] of engine.ledger.retiredIds()) yield ["retired-id", id, untilMs];
}

/** Adds one record to the state. Throws on a record of no known kind. */
export function decodeRecord(
  { engine, feeds, notificationLog: log, costLog, outbox, savingsLog }: State,
  record: StoredRecord,
): void {
  switch (record[0]) {
    case "feed":
      feeds.set(record[1], record[2]);
      break;
    case "notification":
      log.set(keyOfRecord(record[1].destination, record[1].incidentId), {
        ...record[1],
        findings: new Map(record[1].findings),
      });
      break;
    case "published-days":
      costLog.set(record[1], new Map(record[2]));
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
      restoreStubs(engine.stubs, record[1], record[2]);
      break;
    case "template":
      engine.templates.set(record[1], record[2]);
      break;
    case "one-offs":
      addToOneOffs(engine, record[1], readDays(decodeDays(record[1].days)));
      break;
    case "aliases":
      for (const [key, fingerprint, lastMs] of record[1]) engine.aliases.set(key, { fingerprint, lastMs });
      break;
    case "usage":
      Object.assign(engine.usage, decodeUsage(record[1]));
      break;
    case "usage-part":
      engine.usage.parts.set(record[1], decodeUsagePart(record[2]));
      break;
    case "account": {
      const { days, ...origin } = record[1];
      for (const { day, totals } of readDays(decodeDays(days))) addToAccount(engine.accounts, origin, day, totals);
      break;
    }
    case "activity":
      engine.activities.set(record[1], record[2]);
      break;
    case "table": {
      const { table, inputs } = record[1];
      const use = { ...record[1], table: shareTableName(table), inputs: inputs?.map(shareTableName) };
      engine.tableUses.set(keyOfUse(use, table), use);
      break;
    }
    case "unnamed-read":
      engine.unnamedReads.set(keyOfUnnamedRead(record[1]), record[1]);
      break;
    case "finding":
      engine.ledger.restore(record[1]);
      break;
    case "incident":
      engine.ledger.incidents.set(record[1], record[2]);
      break;
    case "savings":
      [, savingsLog.day, savingsLog.savings] = record;
      if (record[3]) savingsLog.daily = record[3];
      break;
    case "retired-id":
      engine.ledger.restoreRetiredId(record[1], record[2]);
      break;
    case "outbox":
      outbox.lastSeq = record[1];
      break;
    case "end":
      break;
    default:
      throw new Error("a record is of no known kind");
  }
}
