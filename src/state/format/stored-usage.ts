// The stored form of the history of usage. See `stored.ts`.
import { USAGE_COLUMNS } from "../../usage/history/table.js";
import type { NotJudged } from "../../workloads/history/totals.js";
import type { Tool } from "../../workloads/tools/index.js";

export interface StoredUsage {
  scopes: [
    key: string,
    { project?: string; region?: string; sinceMs?: number; lastHourMs?: number; closedUntilMs: number },
  ][];
  timelines: [admin: string, { adminProject: string; region: string; untilMs: number }][];
  jobIdCounts: [day: number, count: number][];
  withoutIds: [project: string, { region?: string; fromMs: number; toMs: number }][];
  continuous: [jobId: string, { slotMs: number; untilMs: number }][];
  editions: [reservation: string, edition: string][];
  firstDay?: number;
  untilMs: number;
}

export interface StoredUsageKey {
  project?: string;
  region?: string;
  principal?: string;
  reservation?: string | null;
  edition?: string;
  /** As JSON. */
  labels: string;
  tool?: Tool;
  model?: string;
  transfer?: "LOAD" | "COPY" | "EXTRACT";
  unaudited?: NotJudged;
  fingerprint?: string;
  name?: string;
  writes?: string;
}

export interface StoredUsageTable {
  day: number;
  fromMs?: number;
  /** For each row, how far its key comes after that of the row before it, among the part's keys. */
  keys: readonly number[];
  /** A column that is missing is all zeros. */
  columns: Partial<Record<(typeof USAGE_COLUMNS)[number], number[]>>;
  slotMsByHour: Readonly<Record<string, readonly number[]>>;
}

export interface StoredHeldHour {
  adminProject: string;
  region: string;
  edition: string;
  hourMs: number;
  coveredMs: number;
  minutes?: readonly number[];
  committedSlotMs: { "1y": number; "3y": number };
  uncoveredSlotMs: number;
  reservations: readonly { id: string; baselineSlotMs: number; autoscaleSlotMs: number; borrowsIdle: boolean }[];
}

export interface StoredUsagePart {
  keys: readonly StoredUsageKey[];
  tables: readonly StoredUsageTable[];
  held: readonly StoredHeldHour[];
  /** Each as its difference from the one before it. */
  jobIds: readonly number[];
}
