// Runs queries in BigQuery, with paging, timeouts, retries and cost tracking.
import { randomUUID } from "node:crypto";
import type { BigQuery, Job as QueryJob, JobMetadata, TableField } from "@google-cloud/bigquery";
import pLimit from "p-limit";
import pRetry from "p-retry";
import { MINUTE, SECOND, formatDuration } from "../../base/units.js";
import type { Config } from "../../config/index.js";
import { googleOptions } from "../../google/client-options.js";
import { OWN_LABEL, locationOf } from "../../job/job.js";
import type { Scope } from "../../workloads/scope.js";
import { BigQueryError, type FailedQuery, explain, failure, isDuplicate, isTransient, needsNewJob } from "./errors.js";
import { OMNI_REGIONS } from "./omni.js";
import type { Query } from "./view.js";

const queryLocationOf = ({ region }: Scope) => OMNI_REGIONS.get(region) ?? locationOf(region);

export interface QueryCost {
  readonly bytesBilled: number;
  readonly bytesProcessed: number;
  readonly slotMs: number;
  /** From its creation to its end, so with its time in the queue. */
  readonly elapsedMs: number;
  /** Where the query ran. Null on demand. */
  readonly reservation: string | null;
}

export const NO_QUERY_COST: QueryCost = {
  bytesBilled: 0,
  bytesProcessed: 0,
  slotMs: 0,
  elapsedMs: 0,
  reservation: null,
};

/** Takes a result a page at a time, and returns false to stop early. */
export interface Reader {
  take(rows: readonly unknown[], totalRows: number): boolean;
}

export interface Client {
  /** A retried job returns its rows from the start, so each attempt gets a new reader. */
  stream<R extends Reader>(
    scope: Scope,
    query: Query,
    newReader: () => R,
    signal?: AbortSignal,
  ): Promise<{ reader: R; cost: QueryCost }>;
  all(scope: Scope, query: Query, signal?: AbortSignal): Promise<{ rows: unknown[]; cost: QueryCost }>;
  /** BigQuery's estimate of the bytes that a query would read, from a dry run. */
  estimate(scope: Scope, query: Query, signal?: AbortSignal): Promise<number>;
  /** The columns of a query's result, from a dry run. */
  describe(scope: Scope, query: Query): Promise<TableField[]>;
  /** Any other call about the watched project, with the same retries and errors. */
  call<T>(scope: Scope, request: (bigquery: BigQuery) => Promise<T>): Promise<T>;
}

type Around = <T extends { cost: QueryCost }>(
  query: Query,
  send: (query: Query) => Promise<T>,
  scope: Scope,
  signal?: AbortSignal,
) => Promise<T>;

/** A client whose queries pass through `around`, which may change them or send them again. */
export const wrapQueries = (client: Client, around: Around): Client => ({
  ...client,
  stream: (scope, query, newReader, signal) =>
    around(query, (one) => client.stream(scope, one, newReader, signal), scope, signal),
  all: (scope, query, signal) => around(query, (one) => client.all(scope, one, signal), scope, signal),
  async estimate(scope, query, signal) {
    const send = async (one: Query) => ({ bytes: await client.estimate(scope, one, signal), cost: NO_QUERY_COST });
    return (await around(query, send, scope, signal)).bytes;
  },
});

/** Reports what each query billed, also one that failed. */
export const metered = (client: Client, onBill: (bytes: number) => void): Client =>
  wrapQueries(client, async (query, send) => {
    const result = await send(query).catch((error: unknown) => {
      if (error instanceof BigQueryError) onBill(error.bytesBilled);
      throw error;
    });
    onBill(result.cost.bytesBilled);
    return result;
  });

/** A query that timed out in a reservation, with fewer slots than this on average, was short of slots and not too heavy. */
const FEW_SLOTS = 50;

const TIMEOUTS = { replyMs: MINUTE, cancelMs: 3 * SECOND, firstRetryMs: SECOND / 2 };

/** About 2 MB of jobs. The client holds a page several times over, and BigQuery's own pages are 10 MB or more. */
const PAGE_ROWS = 500;

/** A query must time out before the cycle does, or no cycle would learn that it has to ask for less. */
export const queryTimeoutMs = ({ bigquery, timeout }: Config): number =>
  Math.floor(Math.min(bigquery.queryTimeout, timeout / 3));

/**
 * Adds a timeout. Google's client takes no AbortSignal, so an abandoned request continues and its result is ignored.
 */
function withTimeout<T>(request: Promise<T>, withinMs: number, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => {
      settle();
      reject(failure("noReply", `No reply came in ${formatDuration(withinMs)}`));
    };
    const timer = setTimeout(giveUp, withinMs);
    const settle = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    };
    signal?.addEventListener("abort", giveUp);
    void request.then(resolve, reject).finally(settle);
  });
}

export async function openClient(
  config: Config,
  timeouts = { ...TIMEOUTS, jobMs: queryTimeoutMs(config) },
): Promise<Client> {
  const { BigQuery } = await import("@google-cloud/bigquery");
  const options = await googleOptions(config.emulators.bigquery);
  const { billingProject, maxBytesBilled, concurrency } = config.bigquery;
  const limit = pLimit(concurrency);
  const clients = new Map<string, BigQuery>();
  const failedQueries = new WeakMap<Error, FailedQuery>();

  function clientOf(projectId: string): BigQuery {
    // The client's own retries cannot be aborted, and miss a 403 for a rate limit.
    const client =
      clients.get(projectId) ?? new BigQuery({ ...options, projectId, retryOptions: { autoRetry: false } });
    clients.set(projectId, client);
    return client;
  }

  const withRetries = <T>(attempt: () => Promise<T>, when: (error: unknown) => boolean, signal?: AbortSignal) =>
    pRetry(attempt, { retries: 3, minTimeout: timeouts.firstRetryMs, shouldRetry: ({ error }) => when(error), signal });

  const requestWithRetries = <T>(request: () => Promise<T>, signal?: AbortSignal) =>
    withRetries(() => withTimeout(request(), timeouts.replyMs, signal), isTransient, signal);

  async function readPages(job: QueryJob, reader: Reader, signal?: AbortSignal) {
    const deadline = performance.now() + timeouts.jobMs;
    let [pageToken, received] = [undefined as string | undefined, 0];
    for (;;) {
      const { rows, reply } = await requestWithRetries(async () => {
        const [rows, , reply] = await job
          .getQueryResults({ autoPaginate: false, maxResults: PAGE_ROWS, pageToken })
          .catch((error: unknown) => {
            // The parser's message quotes the page, which holds users' SQL.
            if (error instanceof SyntaxError) return [undefined, undefined, undefined] as const;
            throw error;
          });
        // The client treats a reply that is not JSON, such as a proxy's error page, as a last page with no rows.
        if (!rows || reply?.jobComplete === undefined)
          throw failure("badPage", "A page of the result could not be read");
        return { rows, reply };
      }, signal);
      if (!reply.jobComplete) {
        if (performance.now() < deadline) continue;
        throw failure("timeout", `The query did not finish in ${formatDuration(timeouts.jobMs)}`);
      }
      // Google lists status 200 for a job that was stopped. Only a query that succeeded has a schema.
      if (!reply.schema && !pageToken) {
        const { reason = "badPage", message = "The query ended with no result" } = reply.errors?.[0] ?? {};
        throw failure(reason, message);
      }
      const totalRows = Number(reply.totalRows ?? 0);
      received += rows.length;
      pageToken = reply.pageToken;
      if (!pageToken && received < totalRows) throw failure("badPage", "The result ended before its last row");
      if (!reader.take(rows, totalRows) || !pageToken) return;
    }
  }

  /** Undefined when they cannot be fetched, since that is no reason to discard the query's result or its error. */
  async function statisticsOf(job: QueryJob, withinMs: number, signal?: AbortSignal) {
    const [metadata] = await withTimeout(job.getMetadata(), withinMs, signal).catch(() => []);
    return (metadata as JobMetadata | undefined)?.statistics;
  }

  const costOf = (statistics: JobMetadata["statistics"]): QueryCost => ({
    bytesBilled: Number(statistics?.query?.totalBytesBilled ?? 0),
    bytesProcessed: Number(statistics?.totalBytesProcessed ?? 0),
    slotMs: Number(statistics?.totalSlotMs ?? 0),
    elapsedMs: Number(statistics?.endTime) - Number(statistics?.creationTime) || 0,
    reservation: statistics?.reservation_id ?? null,
  });

  function describeFailedQuery(statistics: JobMetadata["statistics"]): FailedQuery {
    const { bytesBilled, slotMs, reservation } = costOf(statistics);
    const queuedMs = Number(statistics?.startTime ?? Infinity) - Number(statistics?.creationTime);
    const hadFewSlots = reservation === null ? slotMs === 0 : slotMs < FEW_SLOTS * timeouts.jobMs;
    return { bytesBilled, ran: slotMs > 0, starved: hadFewSlots || queuedMs > timeouts.jobMs / 2 };
  }

  async function run(scope: Scope, query: Query, reader: Reader, signal?: AbortSignal): Promise<QueryCost> {
    const bigquery = clientOf(billingProject ?? scope.project);
    // With an id of our own, a repeated insert starts no second job, and one that got no reply can be cancelled.
    const [jobId, location] = [`${OWN_LABEL}_${randomUUID()}`, queryLocationOf(scope)];
    const job = bigquery.job(jobId, { location });
    const insert = () =>
      bigquery.createQueryJob({
        jobId,
        location,
        query: query.sql,
        params: query.parameters,
        labels: { [OWN_LABEL]: query.purpose },
        maximumBytesBilled: String(query.maxBytesBilled ?? maxBytesBilled),
        jobTimeoutMs: timeouts.jobMs,
      });
    try {
      await requestWithRetries(insert, signal).catch((error: unknown) => {
        if (!isDuplicate(error)) throw error;
      });
      await readPages(job, reader, signal);
    } catch (error) {
      // Errors from cancelling are ignored: the job may not exist or may have ended, and it has its own timeout.
      await withTimeout(job.cancel(), timeouts.cancelMs).catch(() => undefined);
      if (!signal?.aborted)
        failedQueries.set(error as Error, describeFailedQuery(await statisticsOf(job, timeouts.cancelMs)));
      throw error;
    }
    return costOf(await statisticsOf(job, timeouts.replyMs, signal));
  }

  async function withErrorAdvice<T>(scope: Scope, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await limit(work);
    } catch (error) {
      signal?.throwIfAborted();
      throw explain(error, scope, billingProject ?? scope.project, maxBytesBilled, failedQueries.get(error as Error));
    }
  }

  const stream: Client["stream"] = (scope, query, newReader, signal) => {
    const attempt = async () => {
      const reader = newReader();
      return { reader, cost: await run(scope, query, reader, signal) };
    };
    return withErrorAdvice(scope, () => withRetries(attempt, needsNewJob, signal), signal);
  };

  async function dryRun(scope: Scope, { sql, parameters }: Query, signal?: AbortSignal) {
    const options = { location: queryLocationOf(scope), query: sql, params: parameters, dryRun: true };
    const request = () => clientOf(billingProject ?? scope.project).createQueryJob({ ...options });
    const [, { statistics }] = await withErrorAdvice(scope, () => requestWithRetries(request, signal), signal);
    return statistics;
  }

  return {
    stream,
    async all(scope, query, signal) {
      const collect = () => {
        const pages: (readonly unknown[])[] = [];
        return { pages, take: (rows: readonly unknown[]) => pages.push(rows) > 0 };
      };
      const { reader, cost } = await stream(scope, query, collect, signal);
      return { rows: reader.pages.flat(), cost };
    },
    estimate: async (scope, query, signal) => Number((await dryRun(scope, query, signal))?.totalBytesProcessed ?? 0),
    describe: async (scope, query) => (await dryRun(scope, query))?.query?.schema?.fields ?? [],
    call: (scope, request) => withErrorAdvice(scope, () => requestWithRetries(() => request(clientOf(scope.project)))),
  };
}
