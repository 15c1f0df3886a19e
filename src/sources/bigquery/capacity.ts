// Reads what `capacity` needs from BigQuery: the jobs' timeline and names, and their reservations.
import { sum } from "../../base/statistics.js";
import { DAY, HOUR, MINUTE, floorTo } from "../../base/units.js";
import { type DemandCollector, createDemandCollector } from "../../capacity/demand.js";
import type { CapacityInput } from "../../capacity/input.js";
import type { Config } from "../../config/index.js";
import type { SourceNotes } from "../../engine/result.js";
import { adminKey, adminScopesOf } from "../../reservations/id.js";
import type { Scope } from "../../workloads/scope.js";
import { addTimelineRow } from "../row/demand.js";
import { type Fields, RowError } from "../row/values.js";
import { readAssignees } from "./assignments.js";
import { openClient } from "./client.js";
import { type NamedJob, type NamesRow, demandQuery, namesQuery } from "./demand-query.js";
import { listReadableScopes } from "./discover.js";
import { openAdminClient, readReservations } from "./reservations.js";
import { jobDecoder } from "./statement.js";
import type { Query, Range } from "./view.js";
import { RETENTION_MS } from "./windows.js";

export interface CapacityRead extends Range {
  /** Called before anything is billed, with BigQuery's estimate for each project and region. */
  readonly onEstimate?: (estimates: readonly (Scope & { readonly bytes: number })[]) => void;
  readonly onProgress?: (jobsRead: number) => void;
}

/** A query may run this long, so one that was created this much earlier can still be running when the period starts. */
const LEAD_MS = 6 * HOUR;

const MAX_NAMED_ROWS = 5;

/** A query reads one UTC day, which keeps it under the cap on bytes and the timeout. */
function splitByDay({ fromMs, toMs }: Range): Range[] {
  const days: Range[] = [];
  for (let dayMs = floorTo(fromMs, DAY); dayMs < toMs; dayMs += DAY)
    days.push({ fromMs: Math.max(fromMs, dayMs), toMs: Math.min(toMs, dayMs + DAY) });
  return days;
}

function addNames(demand: DemandCollector, scope: Scope, row: NamesRow): void {
  const job = jobDecoder(scope, {})(row.job);
  for (const one of JSON.parse(row.jobs) as NamedJob[]) {
    const figure = (value: number | string | null) => (value === null ? undefined : Number(value));
    const [createdMs, endedMs, slotMs] = [Number(one.created_ms), figure(one.ended_ms), figure(one.slot_ms)];
    const [bytesBilled, bytesProcessed] = [figure(one.billed), figure(one.processed)];
    demand.addJob({ ...job, id: one.id, createdMs, endedMs, slotMs, bytesBilled, bytesProcessed });
  }
}

export async function readCapacity(
  config: Config,
  { onEstimate, onProgress, ...range }: CapacityRead,
): Promise<{ input: CapacityInput; notes: Pick<SourceNotes, "unreadableRows" | "unreadable"> }> {
  const toMs = floorTo(range.toMs, MINUTE);
  const fromMs = floorTo(Math.max(range.fromMs, toMs - RETENTION_MS), MINUTE);
  const client = await openClient(config);
  const { scopes, isRead, warnings: ofScopes } = await listReadableScopes(client, config, { fromMs, toMs });
  const created = { fromMs: fromMs - LEAD_MS, toMs };

  const estimate = async (scope: Scope) => {
    const queries = [demandQuery(scope, created), namesQuery(scope, created, config)];
    return { ...scope, bytes: sum(await Promise.all(queries.map((query) => client.estimate(scope, query)))) };
  };
  onEstimate?.(await Promise.all(scopes.map(estimate)));

  const collector = createDemandCollector(config.workloadLabels);
  const notes = { unreadableRows: 0, unreadable: [] as string[] };
  const stop = new AbortController();
  let [bytesBilled, jobsRead] = [0, 0];

  /** A retry gives its rows again, which the collector counts once. */
  async function read(scope: Scope, query: Query, add: (row: unknown) => void): Promise<void> {
    const take = (rows: readonly unknown[]) => {
      for (const row of rows) {
        try {
          add(row);
        } catch (error) {
          if (!(error instanceof RowError)) throw error;
          if (notes.unreadableRows++ < MAX_NAMED_ROWS)
            notes.unreadable.push(`${scope.project}/${scope.region}: ${error.message}`);
        }
      }
      onProgress?.(jobsRead);
      return true;
    };
    const { cost } = await client.stream(scope, query, () => ({ take }), stop.signal);
    bytesBilled += cost.bytesBilled;
  }
  const reads = scopes.flatMap((scope) =>
    splitByDay(created).flatMap((day) => [
      read(scope, demandQuery(scope, day), (row) => {
        addTimelineRow(collector, row as Fields, {});
        jobsRead++;
      }),
      read(scope, namesQuery(scope, day, config), (row) => addNames(collector, scope, row as NamesRow)),
    ]),
  );
  // After one failure there is no result, so the other queries must not be billed.
  await Promise.all(reads).finally(() => stop.abort());
  const demand = collector.finish();

  const admins = adminScopesOf(demand.jobs);
  const adminClient = await openAdminClient(config);
  const history = await readReservations(adminClient, admins, { fromMs, toMs }, { bySecond: true });
  const [failed] = history.unread;
  if (failed && history.timelines.length === 0) throw failed.error;
  const assigned = await readAssignees(adminClient, history.timelines, isRead);
  const warnings = [
    ...ofScopes,
    ...history.warnings,
    ...history.unread.map((admin) => `The reservations of ${adminKey(admin)} are left out. ${admin.error.message}`),
    ...assigned.warnings,
  ];
  const input = {
    ...{ ...history, demand, fromMs, toMs, warnings, assignees: assigned.assignees },
    knowsCommitments: history.withoutCommitments.length === 0,
    bytesBilled: bytesBilled + history.bytesBilled + assigned.bytesBilled,
  };
  return { input, notes };
}
