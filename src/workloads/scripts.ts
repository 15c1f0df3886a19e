// Counts a script's own failure against its main statement, since only a script's children are workloads.
import type { Calendar } from "../base/calendar.js";
import { flatten, groupBy, lazy, mapDefined } from "../base/collections.js";
import { largest } from "../base/statistics.js";
import { DAY, HOUR, MINUTE } from "../base/units.js";
import type { Catalog } from "./catalog.js";
import type { HourSummary } from "./hour-summary.js";
import type { Identity } from "./identity.js";
import { mergeSameHours } from "./volatile/merge-hours.js";
import { type Statement, workloadOf } from "./workload.js";

/** A scheduler starts a script within this long of its usual time. */
const START_SLACK_MS = 10 * MINUTE;

const writesTable = ({ tables }: Statement) => tables.writes !== undefined && !tables.scratch;

function preferWriters<T>(items: readonly T[], statementOf: (item: T) => Statement): readonly T[] {
  const writers = items.filter((item) => writesTable(statementOf(item)));
  return writers.length > 0 ? writers : items;
}

/** Marks the main statement of each script that succeeded: its costliest writer. A cheap one may fill a log that all scripts share. */
export function markMainStatements(stored: ReadonlyMap<Statement, readonly HourSummary[]>): void {
  const children = lazy(() =>
    groupBy(
      flatten(
        Array.from(stored, ([statement, hours]) =>
          mapDefined(hours, ({ typical }) => (typical?.parentId ? { statement, job: typical } : undefined)),
        ),
      ),
      ({ job }) => job.parentId,
    ),
  );
  for (const [{ unaudited }, hours] of stored) {
    if (unaudited !== "script") continue;
    for (const { fingerprint, jobId, createdMs } of flatten(hours.map(({ scripts = [] }) => scripts))) {
      const own = preferWriters(children().get(jobId) ?? [], ({ statement }) => statement);
      const main = largest(own, ({ job }) => job.slotMs ?? 0)?.statement;
      if (main && createdMs > (main.script?.createdMs ?? 0)) main.script = { fingerprint, createdMs };
    }
  }
}

const starterOf = ({ project, region, principal, tool, owner }: Identity) =>
  [project, region, principal, tool, owner?.name, owner?.namespace].join(" ");

/** Whether its script's next run was to start at this time. */
function isDueAt(statement: Statement, atMs: number, calendar: Calendar): boolean {
  const { schedule } = workloadOf([statement], calendar);
  const idleMs = atMs - (statement.script?.createdMs ?? 0);
  const periodMs = schedule.msUntil("missed") > DAY / 2 ? DAY : HOUR;
  const isInStep = (idleMs + START_SLACK_MS) % periodMs <= 2 * START_SLACK_MS;
  return isInStep && idleMs >= schedule.msUntil("due") && atMs - statement.lastMs < schedule.msUntil("lapsed");
}

const latestOf = (statements: readonly Statement[]) =>
  largest(
    preferWriters(statements, (one) => one),
    ({ script }) => script?.createdMs ?? 0,
  );

/** A failed script is known by its text. After an edit it is known by its task, or as the only one that was due and did not run. */
export function resolveFailedScripts(
  { statements }: Catalog,
  summaries: readonly HourSummary[],
  calendar: Calendar,
): readonly HourSummary[] {
  if (!summaries.some(({ failedScript }) => failedScript)) return summaries;
  const mains = groupBy(
    [...statements.values()].filter(({ script }) => script),
    ({ identity }) => starterOf(identity),
  );
  const byFingerprint = lazy(() => groupBy(summaries, ({ identity }) => identity.fingerprint));

  function findEdited(known: readonly Statement[], { owner }: Identity, atMs: number): Statement | undefined {
    if (owner?.name) return latestOf(known);
    const hasRun = ({ identity }: Statement) =>
      byFingerprint()
        .get(identity.fingerprint)
        ?.some(({ succeededMs = 0 }) => Math.abs(succeededMs - atMs) < HOUR);
    const due = known.filter((one) => !hasRun(one) && isDueAt(one, atMs, calendar));
    return new Set(due.map(({ script }) => script?.fingerprint)).size === 1 ? latestOf(due) : undefined;
  }

  const resolved = summaries.map((summary) => {
    const { identity, failures, failedScript } = summary;
    if (!failedScript || !failures) return summary;
    const known = mains.get(starterOf(identity)) ?? [];
    const same = latestOf(known.filter(({ script }) => script?.fingerprint === identity.fingerprint));
    const main = same ?? findEdited(known, identity, failures.lastCreatedMs);
    if (!main) return summary;
    // A script's own children are no retry of it. But if it may be another script, any success of that run clears it.
    const lastCreatedMs = same || identity.owner?.name ? failures.lastEndMs : failures.lastCreatedMs - START_SLACK_MS;
    return {
      ...summary,
      identity: main.identity,
      development: main.development ?? false,
      failures: { ...failures, lastCreatedMs },
    };
  });
  return mergeSameHours(resolved);
}
