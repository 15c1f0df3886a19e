// Opens BigQuery as a source of job history.
import { lazy } from "../../base/collections.js";
import { InputError } from "../../base/errors.js";
import { sum } from "../../base/statistics.js";
import type { Config } from "../../config/index.js";
import type { Window } from "../../findings/finding.js";
import { heldHours } from "../../reservations/bill.js";
import { type Scope, scopeKey, scopesOf } from "../../workloads/scope.js";
import type { Discovered, DiscoveryRequest, Source } from "../source.js";
import { withinBilledBytes } from "./byte-cap.js";
import { type Client, metered, openClient } from "./client.js";
import { createScopeFilter, describeUnreadable, discoverProjects } from "./discover.js";
import type { FeedContext } from "./feed-context.js";
import { bigQueryFeed } from "./feed.js";
import { createGroupedRead } from "./grouped-slices.js";
import { withoutMissingColumns } from "./missing-columns.js";
import { readNeighbours } from "./neighbours.js";
import { type Parent, parentOf, sharingQuery, throughParent } from "./parent.js";
import { openAdminClient, readReservations } from "./reservations.js";

export { BigQueryError, type BigQueryErrorKind } from "./errors.js";
export { fetchJobs } from "./jobs.js";
export { type Probe, probeAdmin, probeScope } from "./probe.js";

const MAX_NAMED_ROWS = 5;

export interface BigQuerySourceOptions {
  /** Called after each slice, with the jobs read so far from all feeds. */
  readonly onProgress?: (jobsRead: number) => void;
}

/** One feed for each configured project and region. Nothing is asked of BigQuery until a feed is read, or more are found. */
export async function openBigQuerySource(config: Config, options: BigQuerySourceOptions = {}): Promise<Source> {
  const [scopes, parent] = [scopesOf(config.projects), parentOf(config)];
  if (scopes.length === 0 && !parent)
    throw new InputError("There is no project to read: list one under `projects`, or set `discover`.");
  const [unreadable, warnings] = [[] as string[], new Map<string, string>()];
  const warn = (sentence: string, topic = sentence) => void warnings.set(topic, sentence);
  let [jobsRead, unreadableRows, sharedBytes] = [0, 0, 0];
  const unfinished = new Map<string, number>();
  const client = withoutMissingColumns(await openClient(config), warn);
  const capped = (one: Client) => withinBilledBytes(one, config.bigquery.maxBytesBilled, warn);
  const shared = metered(capped(client), (bytes) => (sharedBytes += bytes));
  // Cancels the queries of any look-up that a cycle stopped waiting for at its deadline.
  const closing = new AbortController();

  function feedOf(scope: Scope, context: Partial<FeedContext> = {}) {
    const report: FeedContext["report"] = {
      jobs(finished, open) {
        unfinished.set(scopeKey(scope), open);
        options.onProgress?.((jobsRead += finished));
      },
      unreadable(what) {
        if (unreadableRows++ < MAX_NAMED_ROWS) unreadable.push(what);
      },
      warning: (sentence, topic = sentence) => warn(sentence, `${scopeKey(scope)} ${topic}`),
    };
    return bigQueryFeed(scope, { config, report, ...context, client: capped(context.client ?? client) });
  }

  async function find(parent: Parent, request: DiscoveryRequest): Promise<Discovered> {
    const { projects, memory, error, warnings } = await discoverProjects(shared, config, parent, request);
    warnings.forEach((sentence) => warn(sentence));
    // One that cannot be read and has no new job may have been deleted or moved away, which is not a stopped schedule.
    const watched = projects.filter(
      (one) =>
        !one.unreadable || (one.activity && one.lastJobMs > (request.cursorOf?.(scopeKey(one))?.watermarkMs ?? 0)),
    );
    for (const sentence of describeUnreadable(
      watched.filter((one) => one.unreadable),
      "costed and not judged",
    ))
      warn(sentence);
    const [readGrouped, totalsClient] = [createGroupedRead(shared, warn), throughParent(client, parent)];
    const feeds = watched.map(({ project, region, activity, unreadable }) =>
      feedOf(
        { project, region },
        unreadable ? { activity, client: totalsClient, hasOnlyTotals: true } : { activity, readGrouped },
      ),
    );
    return { feeds, scopes: watched.map(({ project, region }) => ({ project, region })), memory, error };
  }

  async function neighbours(window: Window) {
    const { region, reservation } = window;
    const all: Client["all"] = (scope, query) => shared.all(scope, query, closing.signal);
    if (!parent || region === null || reservation === null) return readNeighbours({ all }, config, window);
    const { rows } = await all({ project: parent.project, region }, sharingQuery(parent, region, window));
    const isWanted = createScopeFilter(config);
    const sharing = (rows as { project_id: string }[]).flatMap(({ project_id: id }) =>
      isWanted({ project: id, region }) ? { id, regions: [region] } : [],
    );
    return readNeighbours({ all }, { ...config, projects: [...config.projects, ...sharing] }, window);
  }

  const adminClient = lazy(() => openAdminClient(config));
  return {
    feeds: scopes.map((scope) => feedOf(scope)),
    discovery: parent && { key: parent.name, find: (request) => find(parent, request) },
    neighbours,
    sharedBytesBilled: () => sharedBytes,
    async held(asked) {
      const request = { ...asked, fromMs: asked.fromMs ?? asked.toMs - config.bigquery.backfill };
      const read = await readReservations(await adminClient(), request.admins, request, { signal: closing.signal });
      const { hours, warnings } = heldHours(read, request);
      return { hours, bytesBilled: read.bytesBilled, warnings: [...read.warnings, ...warnings], unread: read.unread };
    },
    notes: () => ({
      unreadableRows,
      unreadable,
      unfinished: sum([...unfinished.values()]),
      warnings: [...warnings.values()],
    }),
    close() {
      closing.abort();
      return Promise.resolve();
    },
  };
}
