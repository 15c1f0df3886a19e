// Defines a statement, and a workload: the versions of one recurring statement.
import type { Calendar } from "../base/calendar.js";
import { flatten } from "../base/collections.js";
import { HOUR } from "../base/units.js";
import { type Schedule, type ScheduleInput, scheduleOf } from "../detection/schedule.js";
import type { Billing } from "../job/billing.js";
import { keepsSchedule } from "./development.js";
import { type DayRuns, type DayTotals, addRuns, addRunsByDay, mergeDays, readDays } from "./history/daily-totals.js";
import type { RunHistory } from "./history/history.js";
import { type Failures, type Outcomes, joinOutcomes } from "./history/outcomes.js";
import { type FigureSeries, type PastRun, PastRuns, columnOf, readPastRuns } from "./history/past-runs.js";
import { type Figure, byEnd } from "./history/run.js";
import { type NotJudged, countRuns, isMostlyOnDemand } from "./history/totals.js";
import type { Identity } from "./identity.js";
import type { StatementTables } from "./statement-tables.js";
import type { WorkloadSubject } from "./subject.js";
import { findToolUrl } from "./tools/index.js";

/** One version of a workload's SQL, and its runs. */
export interface Statement {
  identity: Identity;
  readonly unaudited?: NotJudged;
  /** The fingerprint of its workload's first version. */
  workloadId: string;
  /** The first and the last end of a job. */
  firstMs: number;
  lastMs: number;
  /** The last reservation that it ran on, even if it has since run on demand. */
  reservation?: string;
  edition?: string;
  /** The names in its latest run suggest a developer's or a CI build. */
  development?: boolean;
  /** The last successful script of which it was the main statement. */
  script?: { readonly fingerprint: string; readonly createdMs: number };
  /** Those of its latest successful run. */
  tables: StatementTables;
  readonly history: RunHistory;
}

/** The statements of one workload, in any order. */
export type Versions = [Statement, ...Statement[]];

/** A statement through its edits. Each part is worked out once, when it is first asked for. */
export interface Workload {
  readonly id: string;
  /** The one that ran last comes last. */
  readonly statements: readonly Statement[];
  readonly latest: Statement;
  /** The end of its first known job. */
  readonly firstMs: number;
  ref(): WorkloadSubject;
  /** Sampled, oldest first: all of them, or the latest `count`. */
  runs(count?: number): readonly PastRun[];
  /** Those that ended then or later. They are read anew on each call, so that a workload that lives long stays small. */
  runsSince(fromMs: number): readonly PastRun[];
  column(figure: Figure): FigureSeries;
  /** Exact totals for each of its last 22 days that had a job, oldest first. */
  days(): readonly DayTotals[];
  /** Only the number of runs on each of those days, which is far quicker to read. */
  runsByDay(): readonly DayRuns[];
  /** The jobs that have failed since its last success, if any has. */
  failures(): Failures | undefined;
  /** Its names suggest a developer's or a CI build, and it keeps no schedule. */
  isDevelopment(): boolean;
  /** How it is billed now. */
  billing(): Billing;
  readonly schedule: Schedule;
}

export const refOf = (identity: Identity, id = identity.fingerprint, recurs = false): WorkloadSubject => ({
  id,
  name: identity.name,
  kind: identity.scheduled || recurs ? "pipeline" : "ad-hoc",
  tool: identity.tool ?? null,
  project: identity.project ?? null,
  region: identity.region ?? null,
  writes: identity.writes ?? null,
  principal: identity.principal ?? null,
  labels: identity.labels,
  ...(identity.transfer && { jobType: identity.transfer }),
  ...(identity.toolIds && { toolIds: identity.toolIds, toolUrl: findToolUrl(identity.toolIds) }),
});

export const daysOf = ({ history, unaudited }: Statement, calendar: Calendar): DayTotals[] =>
  readDays(
    history.days,
    history.hours.map(({ hourMs, totals }) => ({ day: calendar.dayOf(hourMs), totals })),
    unaudited,
  );

/** Someone who tries a query today and again tomorrow has not made a pipeline. */
function recurs(endsMs: readonly number[]): boolean {
  const spanMs = (endsMs.at(-1) ?? 0) - (endsMs[0] ?? 0);
  return endsMs.length >= 3 && spanMs >= 44 * HOUR;
}

/** At six sampled runs a day, this many span the time that `recurs` asks for. */
const RECENT_RUNS = 15;

// A class, since each batch makes several for every workload, and an object of closures costs far more to make.
class LazyWorkload implements Workload, ScheduleInput {
  readonly id: string;
  readonly statements: readonly Statement[];
  readonly latest: Statement;
  readonly firstMs: number;
  readonly schedule: Schedule;
  readonly #versions: Versions;
  readonly #calendar: Calendar;
  #pasts?: PastRuns[];
  #ref?: WorkloadSubject;
  #runs: PastRun[] = [];
  #runsAsked = 0;
  #columns?: Map<Figure, FigureSeries>;
  #days?: DayTotals[];
  #runsByDay?: DayRuns[];
  #outcomes?: Outcomes;
  #isDevelopment?: boolean;

  constructor(versions: Versions, calendar: Calendar) {
    this.#versions = versions;
    this.#calendar = calendar;
    this.statements = versions.length > 1 ? versions.toSorted((a, b) => a.lastMs - b.lastMs) : versions;
    this.latest = this.statements.at(-1) ?? versions[0];
    this.id = this.latest.workloadId;
    this.firstMs = versions.reduce((ms, { firstMs }) => Math.min(ms, firstMs), Infinity);
    this.schedule = scheduleOf(this);
  }

  #readPasts(): PastRuns[] {
    return (this.#pasts ??= this.#versions.map(({ history, identity }) => readPastRuns(history, identity.fingerprint)));
  }

  /** Those of its one version, if it has no others. They need no merging. */
  #onlyPast(): PastRuns | undefined {
    return this.#versions.length === 1 ? this.#readPasts()[0] : undefined;
  }

  #readRuns(count: number, fromMs?: number): PastRun[] {
    return (
      this.#onlyPast()?.runs(count, fromMs) ??
      flatten(this.#readPasts().map((past) => past.runs(count, fromMs))).sort(byEnd)
    );
  }

  ref(): WorkloadSubject {
    const { identity, workloadId } = this.latest;
    return (this.#ref ??= refOf(identity, workloadId, !identity.scheduled && recurs(this.endsMs(RECENT_RUNS))));
  }

  runs(count = Infinity): readonly PastRun[] {
    if (count > this.#runsAsked) {
      this.#runs = this.#readRuns(count);
      this.#runsAsked = this.#runs.length < count ? Infinity : count;
    }
    return this.#runs.length > count ? this.#runs.slice(-count) : this.#runs;
  }

  runsSince(fromMs: number): readonly PastRun[] {
    return this.#readRuns(Infinity, fromMs);
  }

  endsMs(count: number): readonly number[] {
    return (
      this.#onlyPast()?.endsMs(count) ??
      flatten(this.#readPasts().map((past) => past.endsMs(count)))
        .sort((a, b) => a - b)
        .slice(-count)
    );
  }

  column(figure: Figure): FigureSeries {
    let column = (this.#columns ??= new Map<Figure, FigureSeries>()).get(figure);
    if (!column) {
      column = this.#onlyPast()?.column(figure, this.#calendar) ?? columnOf(this.runs(), figure, this.#calendar);
      this.#columns.set(figure, column);
    }
    return column;
  }

  days(): readonly DayTotals[] {
    return (this.#days ??=
      this.statements.length > 1
        ? mergeDays(flatten(this.statements.map((one) => daysOf(one, this.#calendar))))
        : daysOf(this.latest, this.#calendar));
  }

  runsByDay(): readonly DayRuns[] {
    if (this.#runsByDay) return this.#runsByDay;
    const runs: DayRuns[] = (this.#runsByDay = []);
    for (const { history } of this.statements) {
      addRunsByDay(runs, history.days);
      for (const { hourMs, totals } of history.hours) addRuns(runs, this.dayOf(hourMs), countRuns(totals));
    }
    return runs;
  }

  dayOf(ms: number): number {
    return this.#calendar.dayOf(ms);
  }

  failures(): Failures | undefined {
    this.#outcomes ??= joinOutcomes(
      flatten(this.statements.map(({ history }) => [history.outcomes, ...history.hours])),
    );
    return this.#outcomes.failures;
  }

  isDevelopment(): boolean {
    const { development, identity } = this.latest;
    return (this.#isDevelopment ??= development === true && !keepsSchedule(identity, this.schedule));
  }

  billing(): Billing {
    // A run that failed has no bytes billed, and nor has one whose bytes are hidden. The totals know how it ran.
    const lastDay = this.days().findLast(({ totals }) => totals.slotMs > 0);
    if (this.runs(1)[0]?.onDemandBytes === undefined && !(lastDay && isMostlyOnDemand(lastDay.totals))) return "slots";
    return this.days().some(({ totals }) => totals.modelBytes > 0) ? "model-bytes" : "bytes";
  }
}

export const workloadOf = (versions: Versions, calendar: Calendar): Workload => new LazyWorkload(versions, calendar);
