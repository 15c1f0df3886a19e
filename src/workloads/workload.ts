// Defines a statement, and a workload: the versions of one recurring statement.
import type { Calendar } from "../base/calendar.js";
import { flatten, lazy } from "../base/collections.js";
import { HOUR } from "../base/units.js";
import { type Schedule, scheduleOf } from "../detection/schedule.js";
import type { Billing } from "../job/billing.js";
import { keepsSchedule } from "./development.js";
import { type DayTotals, mergeDays, readDays } from "./history/daily-totals.js";
import type { RunHistory } from "./history/history.js";
import { type Failures, joinOutcomes } from "./history/outcomes.js";
import { type FigureSeries, type PastRun, columnOf, readPastRuns } from "./history/past-runs.js";
import type { Figure } from "./history/run.js";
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
  column(figure: Figure): FigureSeries;
  /** Exact totals for each of its last 22 days that had a job, oldest first. */
  days(): readonly DayTotals[];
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
function recurs(runs: readonly PastRun[]): boolean {
  const spanMs = (runs.at(-1)?.endMs ?? 0) - (runs[0]?.endMs ?? 0);
  return runs.length >= 3 && spanMs >= 44 * HOUR;
}

/** At six sampled runs a day, this many span the time that `recurs` asks for. */
const RECENT_RUNS = 15;

export function workloadOf(versions: Versions, calendar: Calendar): Workload {
  const statements = versions.length > 1 ? versions.toSorted((a, b) => a.lastMs - b.lastMs) : versions;
  const latest = statements.at(-1) ?? versions[0];
  const pasts = lazy(() => versions.map(({ history, identity }) => readPastRuns(history, identity.fingerprint)));
  let [known, knownCount]: [PastRun[], number] = [[], 0];
  const columns: Partial<Record<Figure, FigureSeries>> = {};
  const workload: Workload = {
    id: latest.workloadId,
    statements,
    latest,
    firstMs: statements.reduce((ms, { firstMs }) => Math.min(ms, firstMs), Infinity),
    ref: lazy(() =>
      refOf(latest.identity, latest.workloadId, !latest.identity.scheduled && recurs(workload.runs(RECENT_RUNS))),
    ),
    runs(count = Infinity) {
      if (count > knownCount) {
        known = ([] as PastRun[]).concat(...pasts().map((past) => past.runs(count)));
        knownCount = known.length < count ? Infinity : count;
        if (versions.length > 1) known.sort((a, b) => a.endMs - b.endMs);
      }
      return known.length > count ? known.slice(-count) : known;
    },
    column(figure) {
      const only = versions.length === 1 ? pasts()[0] : undefined;
      return (columns[figure] ??= only?.column(figure, calendar) ?? columnOf(workload.runs(), figure, calendar));
    },
    days: lazy(() =>
      versions.length > 1
        ? mergeDays(flatten(statements.map((one) => daysOf(one, calendar))))
        : daysOf(latest, calendar),
    ),
    failures: lazy(
      () => joinOutcomes(flatten(statements.map(({ history }) => [history.outcomes, ...history.hours]))).failures,
    ),
    isDevelopment: lazy(() => latest.development === true && !keepsSchedule(latest.identity, workload.schedule)),
    billing() {
      // A run that failed has no bytes billed, and nor has one whose bytes are hidden. The totals know how it ran.
      const lastDay = workload.days().findLast(({ totals }) => totals.slotMs > 0);
      if (workload.runs(1)[0]?.onDemandBytes === undefined && !(lastDay && isMostlyOnDemand(lastDay.totals)))
        return "slots";
      return workload.days().some(({ totals }) => totals.modelBytes > 0) ? "model-bytes" : "bytes";
    },
    schedule: scheduleOf({
      runs: (count) => workload.runs(count),
      days: () => workload.days().map(({ day, totals }) => ({ day, runs: countRuns(totals) })),
      dayOf: (ms) => calendar.dayOf(ms),
    }),
  };
  return workload;
}
