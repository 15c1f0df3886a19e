// Reads the same slice of many projects in one query, and of fewer if that fails.
import { setTimeout as sleep } from "node:timers/promises";
import { groupBy } from "../../base/collections.js";
import { sumOf } from "../../base/statistics.js";
import type { Config } from "../../config/index.js";
import { type Client, NO_QUERY_COST } from "./client.js";
import { BigQueryError, asResult, isTemporary } from "./errors.js";
import { MAX_SLICE_ROWS } from "./pace.js";
import { type ReadSlice, type SliceRequest, boundsOf, newSummaryReader } from "./slice.js";
import { summaryQuery } from "./summary-query.js";
import type { Scope } from "../../workloads/scope.js";

/** More projects would save few queries, and one that is slow would hold them all up. */
export const MAX_PROJECTS = 25;
/** Few enough that their rows are likely to fit in one slice. */
const MAX_JOBS = 2 * MAX_SLICE_ROWS;
/** How long a request waits for others like it. */
const WAIT_MS = 20;

type SummaryConfig = Config & { readonly volatilePatterns?: readonly string[] };

interface Member {
  readonly scope: Scope;
  readonly request: SliceRequest;
  /** At most this many are in the slice. */
  readonly jobs: number;
}

/** A project's part of the result. When there is none, it must be read by itself. */
export type GroupedRead = (
  member: Member,
  config: SummaryConfig,
  signal?: AbortSignal,
) => Promise<ReadSlice | undefined>;

async function readGroup(
  client: Client,
  members: readonly [Member, ...Member[]],
  config: SummaryConfig,
  signal?: AbortSignal,
) {
  const [first, ...rest] = members;
  const others = rest.map(({ scope, request }) => ({ scope, created: boundsOf(request).created }));
  const query = summaryQuery(first.scope, boundsOf(first.request), config, { plans: true, others });
  const newReader = () => {
    const readers = new Map(
      members.map(({ scope, request }) => [scope.project, newSummaryReader(config, scope, request)]),
    );
    const counts = new Map<string, number>();
    const reader = {
      readers,
      fits: true,
      take(rows: readonly unknown[], totalRows: number) {
        const byProject = groupBy(rows as { project_id: string }[], (row) => row.project_id);
        reader.fits = totalRows <= MAX_SLICE_ROWS && [...byProject.keys()].every((project) => readers.has(project));
        for (const [project, own] of reader.fits ? byProject : []) {
          counts.set(project, (counts.get(project) ?? 0) + own.length);
          readers.get(project)?.take(own, counts.get(project) ?? 0);
        }
        return reader.fits;
      },
    };
    return reader;
  };
  return client.stream(first.scope, query, newReader, signal).catch(asResult);
}

/** The client must have a billing project, and must count the bytes that its queries bill. */
export function createGroupedRead(client: Client, warn: (sentence: string, topic: string) => void): GroupedRead {
  /** The groups that can still be joined, by what their members must have in common. */
  const forming = new Map<string, { members: Member[]; slices: ReturnType<typeof readInHalves> }>();

  /** One slice for each member. A group that fails is tried in halves, unless each try would be another long wait. */
  async function readInHalves(
    members: readonly Member[],
    config: SummaryConfig,
    signal?: AbortSignal,
  ): Promise<(ReadSlice | undefined)[]> {
    const [first, second, ...rest] = members;
    if (!first || !second) return members.map(() => undefined);
    const result = await readGroup(client, [first, second, ...rest], config, signal);
    if (result instanceof BigQueryError) {
      if (isTemporary(result)) return members.map(() => undefined);
      if (result.kind === "refused" || result.kind === "over-cap")
        warn(
          `A query of several projects failed, so fewer were read at a time, with more queries. ${result.message}`,
          "groups",
        );
    } else if (result.reader.fits) {
      const cost = { ...NO_QUERY_COST, elapsedMs: result.cost.elapsedMs };
      return members.map(({ scope }) => {
        const own = result.reader.readers.get(scope.project)?.finish();
        return own && { ...own, cost };
      });
    }
    const halves = [members.slice(0, members.length >> 1), members.slice(members.length >> 1)];
    return (await Promise.all(halves.map((half) => readInHalves(half, config, signal)))).flat();
  }

  return async (member, config, signal) => {
    if (member.jobs > MAX_JOBS) return undefined;
    const key = JSON.stringify([
      member.scope.region,
      { ...boundsOf(member.request), created: null },
      config.volatilePatterns,
    ]);
    let group = forming.get(key);
    if (
      !group ||
      group.members.length === MAX_PROJECTS ||
      sumOf([member, ...group.members], ({ jobs }) => jobs) > MAX_JOBS
    ) {
      const members: Member[] = [];
      const slices = sleep(WAIT_MS).then(() => {
        if (forming.get(key)?.members === members) forming.delete(key);
        return readInHalves(members, config, signal);
      });
      forming.set(key, (group = { members, slices }));
    }
    const place = group.members.push(member) - 1;
    return (await group.slices)[place];
  };
}
