// Pools are the subjects that hold many workloads: a project, a reservation, or a principal within either.
import type { Calendar } from "../base/calendar.js";
import { groupBy, lazy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import { sumOf } from "../base/statistics.js";
import { FREE_RESERVATION } from "../job/job.js";
import { ACCOUNT_DAYS_KEPT, type Account, type Origin } from "../workloads/accounts.js";
import type { Catalog } from "../workloads/catalog.js";
import { readDays, sumSlotMs } from "../workloads/history/daily-totals.js";
import { scopeKey } from "../workloads/scope.js";
import { type PoolKind, type Subject, poolSubject } from "../workloads/subject.js";
import { type Cost, medianCost, scaleCost, sumCosts } from "./cost.js";
import { type CostsByDay, type DayCost, costsByDay, listDayCosts, addDayCost } from "./days.js";
import { type UsageHistory, withEdition } from "./history/history.js";
import type { Pricing } from "./prices.js";
import { priceDays, ratesAt } from "./pricing.js";
import { type WorkloadUsage, usageByWorkload } from "./usage.js";

/** A pool, as rules see it. Its parts are computed when they are first asked for. */
export interface Pool {
  readonly kind: PoolKind;
  readonly ref: Subject;
  /** For a principal: the reservation or the project that its jobs are billed to. */
  readonly parent?: Pool;
  /** The cost of each day on which it had a job, oldest first. */
  days(): readonly DayCost[];
  /** The same for the jobs that are billed to it. For a project, that leaves out those on a reservation. */
  billedDays(): readonly DayCost[];
  /** The same for its jobs that are billed by slot time. */
  reservedDays(): readonly DayCost[];
  /** The first whole day that is known. From then on, a day with no cost had no jobs. */
  firstDay(): number;
  /** Seven times its median day. */
  usualWeek(): Cost;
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
  /** The usual weeks of all projects together. */
  usualWeekOfAll(): Cost;
  /** The slots that a job competes for, even if no job on them has finished yet. */
  slotsOf(origin: Origin): Subject;
}

const ids = new Map<string, string>();

function poolId(key: string): string {
  let id = ids.get(key);
  if (!id) ids.set(key, (id = shortHash("pool", key)));
  return id;
}

/** The id of the slots that a job competes for: its reservation's, or its project's on demand. */
export const slotPoolId = ({ reservation, project, region }: Origin): string =>
  poolId(reservation || `${project} ${region}`);

const projectSubject = ({ project, region }: Origin) =>
  poolSubject({ subject: "project" }, slotPoolId({ project, region }), `project ${project ?? "unknown"}`, {
    project,
    region,
  });

const reservationSubject = (reservation: string, projects: readonly string[], { region }: Origin) =>
  poolSubject(
    { subject: "reservation", reservation, projects },
    slotPoolId({ reservation }),
    `reservation ${reservation}`,
    { region },
  );

const principalId = (origin: Origin) => shortHash("principal", slotPoolId(origin), origin.principal);

type Accounts = readonly Account[];

const USUAL_DAYS = 28;
/** A pool whose first job came this long after reading began is new, and had no jobs on the days before. */
const NEW_POOL_DAYS = 7;

/** The busiest first. */
function listProjects(accounts: Accounts): string[] {
  return [...groupBy(accounts, ({ project }) => project)]
    .flatMap(([project, own]) =>
      project === undefined ? [] : { project, slotMs: sumOf(own, ({ days }) => sumSlotMs(days)) },
    )
    .sort((a, b) => b.slotMs - a.slotMs)
    .map(({ project }) => project);
}

const keyOfOwner = ({ project, region, principal }: Partial<Record<keyof Origin, string | null>>) =>
  `${project ?? ""} ${region ?? ""} ${principal ?? ""}`;

export function poolsOf(
  catalog: Catalog & { readonly usage: UsageHistory },
  calendar: Calendar,
  pricing: Pricing,
  nowMs: number,
): Pools {
  function daysOfAll(accounts: Accounts): DayCost[] {
    const sums: CostsByDay = new Map();
    for (const account of accounts) {
      const rates = ratesAt(pricing, withEdition(catalog.usage, account));
      for (const { day, cost } of priceDays(readDays(account.days), rates)) addDayCost(sums, day, cost);
    }
    return listDayCosts(sums);
  }
  const usage = lazy(() =>
    groupBy(usageByWorkload(catalog, calendar, pricing), ({ workload }) => keyOfOwner(workload)),
  );

  /** By project and region: the last day on which a source did not say what its jobs were billed to. */
  const lastUnknownDays = lazy(() => {
    const unknown = [...catalog.accounts.values()].filter(({ reservation }) => reservation === undefined);
    const lastDayOf = (own: readonly Account[]) => Math.max(...own.map(({ days }) => readDays(days).at(-1)?.day ?? 0));
    return new Map(Array.from(groupBy(unknown, scopeKey), ([scope, own]) => [scope, lastDayOf(own)]));
  });

  /** From when the accounts would show any job of this origin. */
  function firstDayRead(origin: Origin): number {
    const { scopes, firstDay = Infinity } = catalog.usage;
    const sinceMs = scopes.get(scopeKey(origin))?.sinceMs;
    return Math.max(
      sinceMs === undefined ? firstDay : calendar.dayOf(sinceMs),
      calendar.dayOf(nowMs) - ACCOUNT_DAYS_KEPT,
      lastUnknownDays().get(scopeKey(origin)) ?? 0,
    );
  }

  function createPool(kind: PoolKind, ref: Subject, all: Accounts, billed: Accounts, parent?: Pool): Pool {
    const days = lazy(() => daysOfAll(all));
    const principals = lazy(() =>
      Array.from(groupBy(billed, ({ principal }) => principal).values(), (own) => {
        const name = own[0].principal ?? "an unknown principal";
        const where = ref.reservation ? { reservation: ref.reservation, projects: listProjects(own) } : {};
        return createPool(
          "principal",
          poolSubject({ subject: "principal", ...where }, principalId(own[0]), name, own[0]),
          own,
          own,
          pool,
        );
      }),
    );
    const pool: Pool = {
      kind,
      ref,
      parent,
      days,
      billedDays: billed.length === all.length ? days : lazy(() => daysOfAll(billed)),
      reservedDays: () => daysOfAll(all.filter(({ reservation }) => reservation)),
      // The first day that was read is only partly known. A principal had no jobs on its projects' earlier days.
      firstDay: lazy(() => {
        if (parent) return Math.min(...pool.projects().map((one) => one.firstDay()));
        const [ownDay, readDay] = [days()[0]?.day ?? 0, Math.min(...all.map(firstDayRead))];
        return 1 + (ownDay - readDay > NEW_POOL_DAYS ? readDay : ownDay);
      }),
      projects: lazy(() => [...new Set(all.flatMap((account) => projectOf(account) ?? []))]),
      usualWeek: lazy(() => {
        const toDay = calendar.dayOf(nowMs);
        const fromDay = Math.min(toDay, Math.max((days()[0]?.day ?? 0) + 1, toDay - USUAL_DAYS));
        return scaleCost(medianCost(costsByDay([{ days: days() }], { fromDay, toDay })), 7);
      }),
      principals: () => (parent ? [] : principals()),
      workloads: lazy(() => [...new Set(all.map(keyOfOwner))].flatMap((owner) => usage().get(owner) ?? [])),
    };
    return pool;
  }

  const billingPools = lazy(() => {
    const accounts = [...catalog.accounts].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, account]) => account);
    const pools = new Map<string, Pool>();
    for (const [id, all] of groupBy(accounts, ({ project, region }) => slotPoolId({ project, region }))) {
      pools.set(
        id,
        createPool(
          "project",
          projectSubject(all[0]),
          all,
          all.filter(({ reservation }) => !reservation),
        ),
      );
    }
    for (const [reservation, all] of groupBy(accounts, (account) => account.reservation)) {
      if (!reservation || reservation === FREE_RESERVATION) continue;
      const ref = reservationSubject(reservation, listProjects(all), all[0]);
      pools.set(ref.id, createPool("reservation", ref, all, all));
    }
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
    usualWeekOfAll: lazy(() =>
      sumCosts([...billingPools().values()].flatMap((pool) => (pool.kind === "project" ? pool.usualWeek() : []))),
    ),
    slotsOf(origin) {
      const { reservation, project } = origin;
      if (!reservation) {
        const subject = projectSubject(origin);
        return reservation === null ? { ...subject, name: `on-demand ${subject.name}` } : subject;
      }
      const known = billingPools().get(slotPoolId(origin))?.ref.projects ?? [];
      return reservationSubject(reservation, [...new Set([...known, ...(project ? [project] : [])])], origin);
    },
  };
}
