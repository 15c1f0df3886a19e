// Gives one identity to an Airflow task whose id has a part that is new in each run.
import { append, groupBy, lazy } from "../../base/collections.js";
import { HOUR } from "../../base/units.js";
import type { Catalog } from "../catalog.js";
import type { HourSummary } from "../hour-summary.js";
import type { Identity } from "../identity.js";
import { mergeSameHours } from "./merge-hours.js";

interface Task {
  identity: Identity;
  readonly firstMs: number;
  lastMs: number;
}

/** Thousands of tenants' tasks can share one statement, and a renamed task follows one of the latest. */
const MAX_COMPARED = 50;

const partsOf = ({ owner }: Identity) => (owner?.name ?? "").split(/(?<=[-_.])|(?=[-_.])/);
const looksRandom = (part: string) => /^(?=.*\d)(?=.*[a-z])[a-z\d]{5,}$/.test(part);

/** The name of both with a `*` for their one different part, if that looks generated. */
function maskDifference(
  { identity, firstMs, lastMs }: Task,
  { identity: next, hourMs }: HourSummary,
): string | undefined {
  const [known, parts] = [partsOf(identity), partsOf(next)];
  const [at, other] = parts.flatMap((part, place) => (part === known[place] ? [] : place));
  if (at === undefined || other !== undefined || known.length !== parts.length) return undefined;
  const [was = "", is = ""] = [known[at], parts[at]];
  // Tasks that run side by side, or under one id on several days, are different tasks.
  const tookOver = lastMs < hourMs - HOUR && lastMs - firstMs < 6 * HOUR;
  const isGenerated =
    was === "*" ? is.length >= 5 : tookOver && was.length === is.length && [was, is].some(looksRandom);
  return isGenerated ? known.with(at, "*").join("") : undefined;
}

/** A new id with the SQL and the table of an older one, which differs only in a random part, is that task again. */
export function resolveTaskNames({ statements }: Catalog, summaries: readonly HourSummary[]): readonly HourSummary[] {
  const bySql = lazy(() =>
    groupBy(
      [...statements.values()].flatMap(({ identity, firstMs, lastMs }): Task | [] =>
        identity.tool === "airflow" ? { identity, firstMs, lastMs } : [],
      ),
      ({ identity }) => identity.unowned,
    ),
  );
  const resolved = summaries.map((summary) => {
    const { identity, firstEndMs: firstMs, lastEndMs: lastMs } = summary;
    if (identity.tool !== "airflow" || statements.has(identity.fingerprint)) return summary;
    const tasks = bySql().get(identity.unowned)?.slice(-MAX_COMPARED) ?? [];
    const own = tasks.find((task) => task.identity.fingerprint === identity.fingerprint);
    const task = own ?? tasks.find((one) => maskDifference(one, summary));
    const name = task && !own && maskDifference(task, summary);
    if (!task) append(bySql(), identity.unowned, { identity, firstMs, lastMs });
    else task.lastMs = Math.max(task.lastMs, lastMs);
    if (!task || !name) return summary;
    const { fingerprint, family } = task.identity;
    task.identity = {
      ...identity,
      fingerprint,
      family,
      owner: { name },
      name: identity.transfer ? identity.name.replace(identity.owner?.name ?? name, name) : name,
    };
    return { ...summary, identity: task.identity };
  });
  if (resolved.every((summary, i) => summary === summaries[i])) return summaries;
  return mergeSameHours(resolved);
}
