// Defines the interface of a source of job history.
import type { Batch } from "../engine/batch.js";
import type { SourceNotes } from "../engine/result.js";
import type { Neighbours, Window } from "../findings/finding.js";
import type { Job } from "../job/job.js";
import type { HeldPeriod } from "../reservations/bill.js";
import type { HeldHour } from "../reservations/held.js";
import type { AdminScope } from "../reservations/id.js";
import type { JobIds } from "../usage/history/counted-jobs.js";
import type { Scope } from "../workloads/scope.js";

/** How much a feed's next query asks for. */
export interface Pace {
  /** The longest slice. */
  readonly maxHours: number;
  readonly detail: "full" | "no-plans" | "totals";
  /** How many slices in a row were read in less than full detail. */
  readonly reducedSlices: number;
}

/** How many jobs were read for each of the latest hours. A later count that is higher shows that some came late. */
export interface HourCounts {
  /** The start of the first hour. */
  readonly fromMs: number;
  /** Null for an hour that was read as totals only. */
  readonly jobs: readonly (number | null)[];
  /** When they were last compared with BigQuery's. */
  readonly checkedMs: number;
}

/** How far a feed has been read. It is stored as JSON, in the same write as the state changes from that read. */
export interface Cursor {
  readonly watermarkMs: number;
  /** The creation times of long jobs that the next read must look for again. */
  readonly openSinceMs: readonly number[];
  readonly pace?: Pace;
  /** The end of the last slice that was read as totals only. Only the check for late jobs reads before it again. */
  readonly totalsUntilMs?: number;
  readonly counts?: HourCounts;
  /** The creation times of continuous queries that were last seen running. */
  readonly continuousSinceMs?: readonly number[];
}

/** Called after queries that gave no slice, as when one fails, with where to resume and what they billed. */
export type OnNoSlice = (cursor: Cursor | undefined, bytesBilled: number) => void;

export interface Slice {
  readonly batch: Batch;
  /** Where to resume, once the batch is stored. */
  readonly cursor: Cursor;
  /** What reading it cost. */
  readonly bytesBilled: number;
}

/** The statements of a project that are known so far to differ only in volatile tokens. It is asked before each slice. */
export type VolatilePatterns = (scope: Scope) => readonly string[];

export interface ReadOptions {
  readonly signal?: AbortSignal;
  readonly onNoSlice?: OnNoSlice;
  readonly patterns?: VolatilePatterns;
  /** For files, which have no cursor: leaves out the jobs that were counted before, and adds the others to `ids`. */
  readonly findNew?: (jobs: readonly Job[], ids: JobIds) => Promise<readonly Job[]>;
}

/** The key of the one feed that input files make, whatever their projects. */
export const FILES_FEED = "files";

/** One project and region of BigQuery, or all the input files. */
export interface Feed {
  /** Names it in state, logs and messages: `my-project/us`, `files`. */
  readonly key: string;
  /**
   * Whole slices of at most a day, oldest first; the last ends at `nowMs`. With no cursor it starts at the beginning.
   * With a cursor, hours that gained late jobs may follow. It throws a ServiceError when the service fails, and stops when aborted.
   */
  read(cursor: Cursor | undefined, nowMs: number, options?: ReadOptions): AsyncIterable<Slice>;
}

export interface HeldRequest extends Omit<HeldPeriod, "fromMs"> {
  /** By default, where the jobs of this source begin. */
  readonly fromMs?: number;
  /** Files return all that they have. */
  readonly admins: readonly AdminScope[];
}

export interface UnreadAdmin extends AdminScope {
  /** Its message says how to fix it. */
  readonly error: Error;
}

export interface Held {
  readonly hours: HeldHour[];
  /** What reading them cost. */
  readonly bytesBilled: number;
  readonly warnings: string[];
  readonly unread: UnreadAdmin[];
}

/** A project and region that was found in an organization or a folder. */
export interface FoundScope extends Scope {
  readonly lastJobMs: number;
  /** Its own view cannot be read. */
  readonly unreadable?: boolean;
}

/** What one discovery leaves for the next. It is stored as JSON. */
export interface FoundScopes {
  /** When all regions were last searched. */
  readonly searchedMs: number;
  readonly scopes: readonly FoundScope[];
}

export interface DiscoveryRequest {
  readonly nowMs: number;
  readonly memory?: FoundScopes;
  readonly cursorOf?: (key: string) => Cursor | undefined;
  readonly signal?: AbortSignal;
}

export interface Discovered {
  /** Besides the source's own. */
  readonly feeds: readonly Feed[];
  /** Those of the feeds. */
  readonly scopes: readonly Scope[];
  readonly memory: FoundScopes;
  /** Some projects may be missing. Those that were found before still have their feeds. */
  readonly error?: Error;
}

export interface Discovery {
  /** Names it in state, logs and messages: `organizations/123`. */
  readonly key: string;
  find(request: DiscoveryRequest): Promise<Discovered>;
}

export interface Source {
  readonly feeds: readonly Feed[];
  /** Only for a cycle, which has stored what was found before. Any other source has all its feeds from the start. */
  readonly discovery?: Discovery;
  /** The latest time in the input files, which stands in for "now". */
  readonly lastJobMs?: number;
  /** The other workloads that used slots or shuffle in a time window. */
  neighbours(window: Window): Promise<Neighbours | undefined>;
  /** What has been billed so far for no one slice: look-ups, discovery and shared queries. A free source lacks this. */
  sharedBytesBilled?(): number;
  /** The slots that reservations were billed for. An hour that the timeline does not cover is left out. */
  held(request: HeldRequest): Promise<Held>;
  /** The jobs that ended in another period, both ends included, from input that cannot always be read twice. */
  between?(sinceMs: number, untilMs: number): Source;
  notes(): SourceNotes;
  close(): Promise<void>;
}
