// Defines what `slotwatch capacity --format json` prints. Dollars are for the period that a reservation's timeline covers.
import type { Plan, Price } from "../usage/prices.js";
import type { AutoscalerModel } from "./autoscaler.js";
import type { Setting } from "./setting.js";

export interface Forecast extends Setting {
  /** Of the commitment that it buys. Those that exist are always counted. */
  readonly plan: Plan;
  /** It includes `othersUsd`. */
  readonly usd: number;
  /** What it adds to the bills of the reservations that share idle slots with this one. */
  readonly othersUsd: number;
  /** The total elapsed time of its jobs, over that with today's setting. */
  readonly slowdown: number;
  /** The largest such figure among those other reservations. */
  readonly othersSlowdown?: number;
}

/** A scheduled job that no other waits for, and how much later it would end. */
export interface LatePipeline {
  readonly name: string;
  readonly principal?: string;
  readonly runs: number;
  /** In one run, with those that it waits for. */
  readonly jobs: number;
  readonly medianDelayMs: number;
  readonly maxDelayMs: number;
}

export interface MissedDeadline {
  readonly table: string;
  readonly by: string;
  /** The days on which it was met and would not be, out of those on which it was met. */
  readonly days: number;
  readonly ofDays: number;
  readonly maxLateMs: number;
}

export interface NewCommitment {
  readonly slots: number;
  /** For the whole year, which cannot be cancelled. */
  readonly totalUsd: number;
  /** The share of the time in which its slots must replace pay-as-you-go ones, and in which they would have. */
  readonly breakEvenUse: number;
  readonly use: number;
}

/** A forecast, with its effects and the statements that apply it. */
export interface Proposal extends Forecast {
  readonly commitment?: NewCommitment;
  readonly latePipelines: readonly LatePipeline[];
  readonly missedDeadlines: readonly MissedDeadline[];
  /** Both are absent when nothing changes, or the forecast cannot be trusted. */
  readonly ddl?: string;
  readonly terraform?: string;
}

export const PARTS = [
  "usedBaseline",
  "idleBaseline",
  "usedAutoscale",
  "idleAutoscale",
  "unassignedCommitment",
] as const;

export type Parts = Readonly<Record<(typeof PARTS)[number], { readonly slotHours: number; readonly usd: number }>>;

/** A workload, and the idle autoscaled slots that were held because of it. */
export interface Raiser {
  readonly name: string;
  readonly project?: string;
  readonly jobs: number;
  readonly usedSlotHours: number;
  readonly idleSlotHours: number;
  readonly idleUsd: number;
}

/** Why there is no advice. */
export interface Refusal {
  readonly reason: "missing-projects" | "model-error" | "no-jobs" | "deleted" | "failover" | "no-setting";
  readonly message: string;
}

export interface ReservationCapacity {
  readonly id: string;
  readonly edition: string;
  readonly hours: number;
  readonly jobs: number;
  readonly usdPerSlotHour: number;
  readonly priceBasis: Price["basis"];
  readonly billedUsd: number;
  readonly billedSlotHours: number;
  /** With `borrowedSlotHours`: what its jobs used beyond its own slots. */
  readonly usedSlotHours: number;
  readonly borrowedSlotHours: number;
  /** They add up to the bill. */
  readonly parts: Parts;
  /** How long it was scaled to its ceiling, and for how much of that work was waiting. */
  readonly atCeilingMs: number;
  readonly waitingAtCeilingMs: number;
  readonly raisers: readonly Raiser[];
  readonly model: AutoscalerModel;
  /** How far a replay is from the bill, as a share of it: in total, and with no hour's error cancelling another's. */
  readonly modelError: number;
  readonly hourlyError: number;
  /** The same for the jobs' total elapsed time. */
  readonly elapsedError: number;
  readonly refusals: readonly Refusal[];
  /** A project that was not read may use its baseline, so what a smaller baseline saves is an upper bound. */
  readonly mayMissProjects: boolean;
  /** What the forecasts have not seen, or assume. */
  readonly notes: readonly string[];
  /** Its latest setting. `usd` is the bill, unless the setting changed in the period. */
  readonly current: Forecast;
  /** Null when the setting is not allowed, or cannot keep up with the jobs. A note says which. */
  readonly whatIf?: Proposal | null;
  /** Null when the advice is withheld. `withCommitment` is `recommended` when no commitment pays. */
  readonly recommended: Proposal | null;
  readonly withCommitment: Proposal | null;
  readonly tried: readonly Forecast[];
}

/** The queries of one project and region that are billed in one way. */
export interface ProjectCapacity {
  readonly project: string | null;
  readonly region: string | null;
  readonly billing: "on-demand" | "editions";
  readonly jobs: number;
  readonly slotHours: number;
  readonly onDemandUsd: number;
  /** Left out of `onDemandUsd`, since their bytes are not known. */
  readonly unpricedJobs: number;
  /**
   * Its share of its reservations' bills, or null if they miss projects. For a project on demand, an Enterprise
   * reservation of its own with no baseline. `fluidUsd` is that one with fluid scaling.
   */
  readonly editionsUsd: number | null;
  readonly fluidUsd?: number;
}

export interface CapacityResult {
  readonly schemaVersion: 1;
  readonly period: { readonly from: string; readonly to: string };
  readonly maxSlowdown: number;
  /** The largest bill first. */
  readonly reservations: readonly ReservationCapacity[];
  readonly projects: readonly ProjectCapacity[];
  readonly warnings: readonly string[];
  /** What reading BigQuery cost. */
  readonly bytesBilled: number;
}

/** Mean slots in equal steps from the period's start, for a chart. */
export interface Series {
  readonly stepMs: number;
  readonly baseline: readonly number[];
  readonly billed: readonly number[];
  readonly used: readonly number[];
}

export interface CapacityReport {
  readonly result: CapacityResult;
  /** By reservation. */
  readonly series: ReadonlyMap<ReservationCapacity, Series>;
}
