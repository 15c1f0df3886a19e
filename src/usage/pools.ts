// Pools are the subjects that hold many workloads: a project, a reservation, or a principal within either.
import type { Calendar } from "../base/calendar.js";
import { groupBy, lazy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import { median } from "../base/statistics.js";
import { FREE_RESERVATION } from "../job/job.js";
import { type Origin, keyOfAccount } from "../workloads/accounts.js";
import { type Catalog, readAccounts } from "../workloads/catalog.js";
import { type DayTotals, mergeDays } from "../workloads/history/daily-totals.js";
import type { Totals } from "../workloads/history/totals.js";
import type { PoolKind, WorkloadRef } from "../workloads/workload.js";
import { type Pricing, usdOfTotals } from "./pricing.js";
import { type WorkloadUsage, totalsByDay, usageByWorkload } from "./usage.js";

/** A pool, as rules see it. Its parts are computed when they are first asked for. */
export interface Pool {
  readonly kind: PoolKind;
  readonly ref: WorkloadRef;
  /** For a principal: the reservation or the project that its jobs are billed to. */
  readonly parent?: Pool;
  /** Exact totals for each day on which it had a job, oldest first. */
  days(): readonly DayTotals[];
  /** The same for the jobs that are billed to it. For a project, that leaves out those on a reservation. */
  billedDays(): readonly DayTotals[];
  /** The first whole day that is known. From then on, a day with no totals had no jobs. */
  firstDay(): number;
  /** Seven times its median day. */
  usualWeek(): { readonly slotMs: number; readonly usd: number };
  /** The projects in which it has had jobs. */
  projects(): readonly Pool[];
  /** The principals whose jobs are billed to it. */
  principals(): readonly Pool[];
  /** The workloads of its projects whose latest principal has jobs in it. */
  workloads(): readonly WorkloadUsage[];
}

export interface Pools {
  get(id: string): Pool | undefined;
  projectOf(where: Partial<Record<"project" | "region", string | null>>): Pool | undefined;
  /** The pool of a job's principal. Its `parent` is the pool that the job is billed to. */
  principalOf(origin: Origin): Pool | undefined;
}

const ids = new Map<string, string>();

function poolId(key: string): string {
  let id = ids.get(key);
  if (!id) ids.set(key, (id = shortHash("pool", key)));
  return id;
}

export const poolRef = (
  subject: WorkloadRef["subject"],
  id: string,
  name: string,
  { project, region, principal }: Origin,
): WorkloadRef => ({
  id,
  name,
  kind: "pool",
  subject,
  tool: null,
  project: project ?? null,
  region: region ?? null,
  writes: null,
  principal: principal ?? null,
  labels: {},
});

/** The id of `slotPoolRef`, which is quicker to get. */
export const slotPoolId = ({ reservation, project, region }: Origin): string =>
  poolId(reservation || `${project} ${region}`);

const projectRef = ({ project, region }: Origin): WorkloadRef =>
  poolRef("project", slotPoolId({ project, region }), `project ${project ?? "unknown"}`, { project, region });

const principalId = (origin: Origin) => shortHash("principal", slotPoolId(origin), origin.principal);

/** The slots that a job competes for: its reservation's, or its project's on demand. */
export function slotPoolRef(origin: Origin): WorkloadRef {
  const { reservation, project, region } = origin;
  if (reservation) return poolRef("reservation", slotPoolId(origin), `reservation ${reservation}`, { project, region });
  const ref = projectRef(origin);
  return reservation === null ? { ...ref, name: `on-demand ${ref.name}` } : ref;
}

type Accounts = ReturnType<typeof readAccounts>;

const USUAL_DAYS = 28;

const daysOfAll = (accounts: Accounts) => mergeDays(accounts.flatMap((account) => account.days()));

const keyOfOwner = ({ project, region, principal }: Partial<Record<keyof Origin, string | null>>) =>
  `${project ?? ""} ${region ?? ""} ${principal ?? ""}`;

export function poolsOf(catalog: Catalog, calendar: Calendar, pricing: Pricing, nowMs: number): Pools {
  const usage = lazy(() => groupBy(usageByWorkload(catalog, calendar), ({ workload }) => keyOfOwner(workload)));

  function createPool(kind: PoolKind, ref: WorkloadRef, all: Accounts, billed: Accounts, parent?: Pool): Pool {
    const days = lazy(() => daysOfAll(all));
    const principals = lazy(() =>
      Array.from(groupBy(billed, ({ principal }) => principal).values(), (own) => {
        const name = own[0].principal ?? "an unknown principal";
        return createPool("principal", poolRef("principal", principalId(own[0]), name, own[0]), own, own, pool);
      }),
    );
    const pool: Pool = {
      kind,
      ref,
      parent,
      days,
      billedDays: billed.length === all.length ? days : lazy(() => daysOfAll(billed)),
      // The first day that was read is only partly known. A principal had no jobs on its projects' earlier days.
      firstDay: () => (parent ? Math.min(...pool.projects().map((one) => one.firstDay())) : (days()[0]?.day ?? 0) + 1),
      projects: lazy(() => [...new Set(all.flatMap((account) => projectOf(account) ?? []))]),
      usualWeek: lazy(() => {
        const toDay = calendar.dayOf(nowMs);
        const fromDay = Math.min(toDay, Math.max(pool.firstDay(), toDay - USUAL_DAYS));
        const totals = totalsByDay([{ days: days() }], { fromDay, toDay });
        const weekOf = (figureOf: (day: Totals) => number) => 7 * (median(totals.map(figureOf)) || 0);
        return {
          slotMs: weekOf((day) => day.slotMs - day.freeSlotMs),
          usd: weekOf((day) => usdOfTotals(day, pricing)),
        };
      }),
      principals: () => (parent ? [] : principals()),
      workloads: lazy(() => [...new Set(all.map(keyOfOwner))].flatMap((owner) => usage().get(owner) ?? [])),
    };
    return pool;
  }

  const billingPools = lazy(() => {
    const accounts = readAccounts(catalog, calendar).sort((a, b) => (keyOfAccount(a) < keyOfAccount(b) ? -1 : 1));
    const pools = new Map<string, Pool>();
    for (const [id, all] of groupBy(accounts, ({ project, region }) => slotPoolId({ project, region }))) {
      pools.set(
        id,
        createPool(
          "project",
          projectRef(all[0]),
          all,
          all.filter(({ reservation }) => !reservation),
        ),
      );
    }
    const reserved = accounts.filter(({ reservation }) => reservation && reservation !== FREE_RESERVATION);
    for (const [id, all] of groupBy(reserved, slotPoolId))
      pools.set(id, createPool("reservation", slotPoolRef(all[0]), all, all));
    return pools;
  });
  const principalPools = lazy(
    () => new Map([...billingPools().values()].flatMap((pool) => pool.principals()).map((pool) => [pool.ref.id, pool])),
  );

  const projectOf: Pools["projectOf"] = ({ project, region }) =>
    billingPools().get(slotPoolId({ project: project ?? undefined, region: region ?? undefined }));

  return {
    get: (id) => billingPools().get(id) ?? principalPools().get(id),
    projectOf,
    principalOf: (origin) => principalPools().get(principalId(origin)),
  };
}
