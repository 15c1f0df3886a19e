// Reads a statement's runs out of its history, whichever form each is kept in.
import type { Calendar } from "../../base/calendar.js";
import { type DetailedRun, type RunHistory, withHours } from "./history.js";
import {
  type PackedRuns,
  packedCount,
  packedEndMs,
  packedFailed,
  packedFigure,
  packedRows,
  packedStartHourMs,
} from "./packed-runs.js";
import type { Profile } from "./profile.js";
import { type Figure, type Run, startHourOf } from "./run.js";

/** A run in a workload's series. */
export interface PastRun extends Run {
  /** The version of the statement that ran. */
  readonly fingerprint: string;
  readonly startHourMs: number;
  readonly profile?: Profile;
}

/** One figure of the runs that have it, oldest first. */
export interface FigureSeries {
  /** The local day on which each run ended. */
  readonly days: readonly number[];
  readonly logValues: readonly number[];
}

export function columnOf(runs: readonly Run[], figure: Figure, calendar: Calendar): FigureSeries {
  const known = runs.filter((run) => run[figure]);
  return {
    days: known.map(({ endMs }) => calendar.dayOf(endMs)),
    logValues: known.map((run) => Math.log(run[figure] ?? NaN)),
  };
}

const fromPacked = (packed: PackedRuns, index: number, fingerprint: string): PastRun => ({
  fingerprint,
  jobId: undefined,
  endMs: packedEndMs(packed, index),
  startHourMs: packedStartHourMs(packed, index),
  elapsedMs: undefined,
  durationMs: packedFigure(packed, index, "durationMs"),
  slotMs: packedFigure(packed, index, "slotMs"),
  bytesProcessed: packedFigure(packed, index, "bytesProcessed"),
  onDemandBytes: packedFigure(packed, index, "onDemandBytes"),
  rowsWritten: packedRows(packed, index),
  failed: packedFailed(packed, index),
  profile: undefined,
});

const fromDetailed = (run: DetailedRun, fingerprint: string): PastRun => ({
  fingerprint,
  jobId: run.jobId,
  endMs: run.endMs,
  startHourMs: startHourOf(run),
  elapsedMs: run.elapsedMs,
  durationMs: run.durationMs,
  slotMs: run.slotMs,
  bytesProcessed: run.bytesProcessed,
  onDemandBytes: run.onDemandBytes,
  rowsWritten: run.rowsWritten,
  failed: run.failed,
  profile: run.profile,
});

/** A statement's runs, with the hours that are not yet closed sampled as they will be. */
export class PastRuns {
  readonly #packed: PackedRuns;
  readonly #recent: readonly DetailedRun[];
  readonly #fingerprint: string;

  constructor({ packed, detailed, hours }: RunHistory, fingerprint: string) {
    this.#packed = packed;
    this.#recent = withHours(detailed, hours);
    this.#fingerprint = fingerprint;
  }

  /** The latest `count` of the runs that ended at `fromMs` or later, oldest first. */
  runs(count: number, fromMs = -Infinity): PastRun[] {
    const packed = this.#packed;
    const runs: PastRun[] = [];
    let b = packedCount(packed) - 1;
    let d = this.#recent.length - 1;
    while (runs.length < count && (b >= 0 || d >= 0)) {
      const run = d >= 0 ? this.#recent[d] : undefined;
      if (!run || (b >= 0 && packedEndMs(packed, b) >= run.endMs)) {
        if (packedEndMs(packed, b) >= fromMs) runs.push(fromPacked(packed, b, this.#fingerprint));
        b--;
      } else {
        if (run.endMs >= fromMs) runs.push(fromDetailed(run, this.#fingerprint));
        d--;
      }
    }
    return runs.reverse();
  }

  /** The ends of the latest `count` runs, oldest first. That is all that a schedule needs, and far quicker to read. */
  endsMs(count: number): number[] {
    const packed = this.#packed;
    const endsMs: number[] = [];
    let b = packedCount(packed) - 1;
    let d = this.#recent.length - 1;
    while (endsMs.length < count && (b >= 0 || d >= 0)) {
      const run = d >= 0 ? this.#recent[d] : undefined;
      if (!run || (b >= 0 && packedEndMs(packed, b) >= run.endMs)) {
        endsMs.push(packedEndMs(packed, b--));
      } else {
        endsMs.push(run.endMs);
        d--;
      }
    }
    return endsMs.reverse();
  }

  /** Many times quicker than `columnOf` all the runs, for the first check that every workload gets in every cycle. */
  column(figure: Figure, calendar: Calendar): FigureSeries {
    const packed = this.#packed;
    const recent = this.#recent;
    const days: number[] = [];
    const logValues: number[] = [];
    const count = packedCount(packed);
    for (let b = 0, d = 0; b < count || d < recent.length;) {
      const run = d < recent.length ? recent[d] : undefined;
      const isPacked = !run || (b < count && packedEndMs(packed, b) < run.endMs);
      const value = isPacked ? packedFigure(packed, b, figure) : run[figure];
      if (value) {
        days.push(calendar.dayOf(isPacked ? packedEndMs(packed, b) : run.endMs));
        logValues.push(Math.log(value));
      }
      if (isPacked) b++;
      else d++;
    }
    return { days, logValues };
  }
}

export const readPastRuns = (history: RunHistory, fingerprint: string): PastRuns => new PastRuns(history, fingerprint);
