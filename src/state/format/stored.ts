// The current format of the state: a header, then one record on each line.
//
// These types are declared apart from the live ones, so that a rename in the code cannot change what is stored. The
// exceptions are public JSON, such as `Finding`, whose fields are never renamed. To change a released format, raise
// the version and add a migration. A field that is optional, or a new column of days, needs neither.
import type { EventType } from "../../findings/event.js";
import type { Downstream, Finding, Impact, Severity } from "../../findings/finding.js";
import type { FailureKind } from "../../job/job.js";
import type { DailyCost, FindingEvent } from "../../notify/alert.js";
import type { DayColumn } from "../../workloads/history/daily-totals.js";
import type { NotJudged } from "../../workloads/history/totals.js";
import type { Subject } from "../../workloads/subject.js";
import type { Tool } from "../../workloads/tools/index.js";
import type { StoredUsage, StoredUsagePart } from "./stored-usage.js";

export const FORMAT_VERSION = 3;

export type StoredRecord =
  | [kind: "commit", StoredCommit]
  | [kind: "feed", key: string, StoredFeed]
  | [kind: "notification", StoredNotification]
  | [
      kind: "published-days",
      destination: string,
      [day: number, { hash: string; versionMs: number; checkedMs?: number; changed?: boolean; prices?: string }][],
    ]
  | [kind: "message", destination: string, StoredMessage]
  | [kind: "read", scope: string, { sinceMs: number; untilMs: number }]
  | [kind: "statement", StoredStatement]
  | [kind: "stubs", scope: string, StoredStub[]]
  | [kind: "template", key: string, StoredTemplate]
  | [kind: "one-offs", StoredOneOffs]
  /** Several records of one account add up. */
  | [kind: "account", StoredAccount]
  | [kind: "aliases", [fingerprint: string, other: string, lastMs: number][]]
  | [kind: "usage", StoredUsage]
  | [kind: "usage-part", name: string, StoredUsagePart]
  | [kind: "activity", key: string, StoredActivity]
  | [kind: "table", StoredTableUse]
  | [kind: "unnamed-read", StoredUnnamedRead]
  | [kind: "finding", StoredFinding]
  | [
      kind: "incident",
      id: string,
      { severity: Severity; harmed?: readonly { subject: Subject; downstream: Downstream }[] },
    ]
  | [kind: "savings", day: number, readonly StoredSaving[], daily?: { settings: string; json: string } | null]
  | [kind: "retired-id", findingId: string, untilMs: number]
  | [kind: "outbox", lastSeq: number]
  | [kind: "end"];

export interface StoredCommit {
  /** Higher in each commit. It opens the names of the parts that the commit wrote. */
  sequence: number;
  /** The objects of each part, by its `project/region`, or by `usage ` and its name in the history of usage. */
  parts: Readonly<Record<string, readonly string[]>>;
}

export interface StoredFeed {
  caughtUp: boolean;
  cursor?: {
    watermarkMs: number;
    openSinceMs: readonly number[];
    pace?: { maxHours: number; detail: "full" | "no-plans" | "totals"; reducedSlices: number };
    totalsUntilMs?: number;
    counts?: { fromMs: number; jobs: readonly (number | null)[]; checkedMs: number };
    continuousSinceMs?: readonly number[];
  };
  failing?: { sinceMs: number; cycles: number; error: string };
  found?: {
    searchedMs: number;
    scopes: readonly { project: string; region: string; lastJobMs: number; unreadable?: boolean }[];
  };
}

export interface StoredUpdate {
  type: EventType | "unsilenced";
  finding: Finding;
  firstMessage?: boolean;
}

export interface StoredExtent {
  severity: Severity;
  failed: boolean;
  size: number;
  runningJobIds: readonly string[];
}

export interface StoredFollowedFinding {
  known: "nothing" | "open" | "closed";
  eventIds: readonly string[];
  changedMs: number;
  silenced?: boolean;
}

export interface StoredLastMessage extends StoredExtent {
  atMs: number;
  workloads: number;
}

export interface StoredShownStatus {
  key: string;
  title: string;
  severity: Severity;
  notifiedSeverity: Severity;
  openFindings: number;
}

export interface StoredNotification {
  destination: string;
  incidentId: string;
  findings: [id: string, StoredFollowedFinding][];
  last?: StoredLastMessage;
  comesAndGoes?: boolean;
  shown?: StoredShownStatus;
  receipt?: string;
}

export interface StoredIncidentUpdate {
  id: string;
  type: "opened" | "reopened" | "grown" | "unsilenced" | "recovered";
  cause: { key: string; title: string; workloads: number };
  severity: Severity;
  impact: { weekly: Impact; once: Impact };
  otherCount: number;
  worst: readonly StoredUpdate[];
}

export interface StoredMessage {
  seq: number;
  queuedMs: number;
  notice: StoredNotice;
  findingIds?: readonly string[];
  incidentId?: string;
}

type StoredIncidentAlert =
  | { kind: "incident"; incident: StoredIncidentUpdate; mentions: readonly string[] }
  | { kind: "group"; updates: readonly StoredUpdate[]; mentions: readonly string[] };

export type StoredNotice =
  | StoredIncidentAlert
  | { kind: "event"; event: FindingEvent }
  | { kind: "cost"; cost: DailyCost }
  | {
      kind: "status";
      key: string;
      isOpen: boolean;
      title: string;
      severity: Severity;
      escalated: boolean;
      news?: StoredIncidentAlert;
      whole?: StoredIncidentAlert;
    }
  | {
      kind: "backfill" | "flood";
      incidents?: readonly StoredIncidentUpdate[];
      groups: readonly (readonly StoredUpdate[])[];
      counts: Record<Severity | "closed", number>;
      weekly: Impact;
      mentions: readonly string[];
    }
  | { kind: "source-failing" | "source-recovered"; source: string; since: string; error: string };

export interface StoredIdentity {
  fingerprint: string;
  family: string;
  name: string;
  tool?: Tool;
  owner?: { name?: string; namespace?: string };
  unowned?: string;

  temporary?: boolean;
  transfer?: "LOAD" | "COPY" | "EXTRACT";
  toolIds?: Readonly<Record<string, string>>;
  scheduled: boolean;
  project?: string;
  region?: string;
  writes?: string;
  text?: string;
  principal?: string;
  labels: Readonly<Record<string, string>>;
}

export interface StoredTotals {
  jobs: number;
  slotMs: number;
  onDemandSlotMs: number;
  freeSlotMs: number;
  onDemandBytes: number;
  modelBytes: number;
  unpricedJobs: number;
  withoutPlan: number;
  notJudged: Partial<Record<NotJudged, number>>;
}

export interface StoredOutcomes {
  succeededMs?: number;
  failures?: {
    count: number;
    slotMs: number;
    onDemandBytes: number;
    firstEndMs: number;
    lastEndMs: number;
    lastCreatedMs: number;
    jobId: string;
    error: { kind: FailureKind; reason: string; message: string };
  };
}

export interface StoredHour extends StoredOutcomes {
  hourMs: number;
  firstEndMs: number;
  lastEndMs: number;
  totals: StoredTotals;
  runs: number;
  sample: StoredRun[];
}

/** Daily totals, with one list for each column. A column that is missing is all zeros. */
export type StoredDays = Partial<Record<DayColumn, number[]>>;

// Runs and stubs are tuples because there are millions of them.

type StoredFigure = number | null;

export type StoredProfile = [
  /** An index into the statement's `traits`. */
  traits: number,
  queryHash: string | null,
  stageFigures: readonly number[] | null,
  previous: { slotMs?: number; elapsedMs?: number; bytesProcessed?: number; count?: number } | null,
  timing?: [waitedMs: number, slowestStage: string, slowestMs: number] | null,
  checksums?: [literals: number, comments: number],
];

export type StoredRun = [
  jobId: string,
  endMs: number,
  elapsedMs: StoredFigure,
  slotMs: StoredFigure,
  bytesProcessed: StoredFigure,
  onDemandBytes: StoredFigure,
  failed: 0 | 1,
  profile?: StoredProfile | null,
  /** What the duration adds to `elapsedMs`.  */
  queuedMs?: StoredFigure,
  rowsWritten?: number,
];

export type StoredStub = [fingerprint: string, forgetHour: number, lastHour: number, ...packedRuns: number[]];

export interface StoredTables {
  reads: readonly string[];
  writes?: string;
  mode?: "replace" | "append" | "merge" | "update" | "remove" | "rename" | "unknown";
  scratch?: boolean;
  scriptId?: string;
}

export interface StoredStatement {
  identity: StoredIdentity;
  unaudited?: NotJudged;
  workloadId: string;
  firstMs: number;
  lastMs: number;
  reservation?: string;
  edition?: string;
  development?: boolean;
  script?: { fingerprint: string; createdMs: number };
  tables: StoredTables;
  closedUntilMs: number;
  outcomes: StoredOutcomes;
  /** The distinct `Traits` of its runs, each as JSON. */
  traits: string[];
  hours: StoredHour[];
  detailed: StoredRun[];
  /** Packed runs, one column after another, which compresses better. The times are differences. */
  packed: number[];
  days: StoredDays;
}

export interface StoredTemplate extends Pick<StoredIdentity, "project" | "region"> {
  lastHourMs: number;
  forgetMs: number;
  reference?: string;
  variants: {
    fingerprint: string;
    firstMs: number;
    principal?: string;
    changed?: Readonly<Record<number, string>>;
    returned?: number[];
    recurred?: boolean;
    joined?: boolean;
  }[];
  learned?: { sinceMs: number; positions: readonly number[]; patterns: Record<string, string> };
  former?: { sinceMs: number; untilMs: number; positions: readonly number[] };
}

export interface StoredOneOffs extends Pick<StoredIdentity, "project" | "region" | "principal"> {
  days: StoredDays;
}

export interface StoredAccount extends Pick<StoredIdentity, "project" | "region" | "principal"> {
  reservation?: string | null;
  edition?: string;
  days: StoredDays;
}

export interface StoredActivity extends Pick<StoredIdentity, "project" | "region" | "principal" | "labels" | "name"> {
  isDag: boolean;
  firstDay: number;
  hours: number[];
}

export interface StoredTableUse extends Pick<StoredIdentity, "project" | "region"> {
  table: string;
  firstMs: number;
  writtenMs?: number;
  inputs?: readonly string[];
  writeHours: { firstDay: number; hours: number[] };
  editHours: { firstDay: number; hours: number[] };
  clearedMs?: number;
  readMs?: number;
  readFor: Record<string, number>;
  readHours: { firstDay: number; hours: number[] };
  queryHours: { firstDay: number; hours: number[] };
}

export interface StoredUnnamedRead extends Pick<StoredIdentity, "project" | "region" | "principal"> {
  target: string;
  lastMs: number;
  hours: { firstDay: number; hours: number[] };
}

export interface StoredSaving {
  id: string;
  kind: string;
  title: string;
  usdPerMonth: number;
  baselineUsdPerMonth: number;
  certainty: "exact" | "at most" | "if";
  owner: Extract<Subject, { kind: "pipeline" | "ad-hoc" }>;
  workloads: readonly string[];
  fix?: string;
  firstDay: number;
  goneDay?: number;
  saved?: { day: number; beforeUsd: number; afterUsd: number };
}

export interface StoredFinding {
  finding: Finding;
  changes: readonly { type: EventType; atMs: number }[];
  eventCount: number;
  lastEvent: StoredExtent & { weight: number };
  expiresMs: number;
  suppressedMs?: number;
  replaced?: boolean;
  /** Its rule declares the schema. */
  state?: unknown;
}

/** Every field that a type has, at any depth, made required. */
type Fields<T> = T extends object ? { readonly [K in keyof T]-?: Fields<NonNullable<T[K]>> } : T;

/**
 * For a live type that is stored as it is. It compiles only while the two types have the same fields, so after a
 * change to the live one, either convert it in the codec or change the format.
 */
export type Unchanged<Live, Stored> = [Fields<Live>, Fields<Stored>] extends [Fields<Stored>, Fields<Live>]
  ? Stored
  : never;

/** Takes one record of a format, and gives any number of records of a later one. Records come in their stored order. */
export type Migration = (record: unknown) => Iterable<unknown>;
