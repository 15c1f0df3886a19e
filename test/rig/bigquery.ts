import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { OMNI_REGIONS } from "../../src/sources/bigquery/omni.js";
import { asOf, creationBounds, restJob, scan, timelineOf, viewSchema } from "./bigquery-views.js";
import { FAULTS, apiError, fieldsOf, parametersOf, wireValue } from "./bigquery-wire.js";
import { startZetaSql } from "./zetasql.js";

export { timelineOf };

export interface Fault {
  /** `bad-page` cuts a reply short, `html-page` is a proxy's, `hang` never finishes the job, and `silence` never answers the request. */
  kind: keyof typeof FAULTS | "bad-page" | "html-page" | "hang" | "silence";
  /**
   * The call that it strikes. By default that is `results` for what befalls a running job, and else `insert`.
   * With `start` the insert succeeds, and returns a job that has already failed.
   */
  on?: "insert" | "start" | "results" | "get" | "list" | "cancel";
  /** Only calls about this watched project. */
  project?: string;
  /** Only queries of this view, such as `CAPACITY_COMMITMENT_CHANGES`. */
  view?: string;
  /** Only queries whose SQL has this. */
  sql?: string;
  /** Calls to let through first. */
  after?: number;
  /** By default, until `reset`. */
  times?: number;
}

const defaults = () => ({
  /** Rows of JOBS_BY_PROJECT. `project_id` and an optional `region` (`us`) say which view holds each, and `folder_numbers` puts it in the folder's view too. One with `createdNoJob` is not known to `jobs.get`. */
  rows: [],
  /** Rows of JOBS_TIMELINE_BY_PROJECT. By default each job's slot time is spread over its minutes. */
  timeline: undefined,
  /** Rows of RESERVATIONS_TIMELINE and CAPACITY_COMMITMENT_CHANGES, by `project_id` and `region` too. */
  reservations: [],
  commitments: [],
  /** Rows of ASSIGNMENTS, likewise. */
  assignments: [],
  /** A job that ends after this time shows as queued or running, and one created after it not at all. */
  nowMs: Infinity,
  pageSize: 200,
  /** How often each job answers that it is not complete. */
  unfinishedReplies: 0,
  /** Fields that the views lack, such as `avg_previous_slot_ms`. */
  withoutFields: [],
  /** Where the queries themselves run. Undefined is on demand. */
  reservation: undefined,
  /** How long a query waits in the queue, and then runs. No real time passes: past its `jobTimeoutMs` it fails at once. */
  queueMs: 0,
  runMs: (() => 1000) as (query, tables) => number,
  /** Gives a query's `{ schema, rows }` in ZetaSQL's place, for a result that is too large for it. */
  answer: (() => undefined) as (query) => { schema; rows } | undefined,
  /** Wraps the answer to each request, such as `POST jobs`, and may throw an error in its place. */
  around: (method: string, answer: () => Promise<unknown>) => answer(),
  /** The HTTP status for the results of a job that timed out. Users report 499, and Google's table of errors says 200. */
  stoppedStatus: 499,
  /** The largest row that a result may have. */
  maxRowBytes: 20e6,
  /** Whether a query pays for each whole UTC day that its bounds touch. Google does not say. */
  prunesDays: false,
  /** Each byte of a test's rows is billed as this many. */
  bytesPerByte: 1,
  /** The estimate is this many times what a query reads, as when it counts the jobs of other projects. */
  overestimate: 1,
  /** Each dry run, in the same form as `queries`. */
  dryRuns: [],
  /** Each query that was run: `{ sql, parameters, bounds, location, labels, billingProject, bytesReturned, ... }`. */
  queries: [],
  faults: [],
});

const VIEW = /`([^`]+)\.region-([\w-]+)\.INFORMATION_SCHEMA\.(\w+)`/g;
const LOCATION = /^(us|eu|(us|europe|asia|australia|me|africa|northamerica|southamerica)-[a-z]+\d+)$/i;
const ON_RESULTS = ["bad-page", "html-page", "hang", "job-backend-error", "resources"];
const MIN_BYTES_BILLED = 10 * 2 ** 20;
const DAY = 86_400_000;

const sameLocation = (a = "us", b = "us") => a.toLowerCase() === b.toLowerCase();

/**
 * BigQuery's REST API on a loopback port, with ZetaSQL to run the SQL. Give its `url` to `emulators.bigquery`.
 * The settings are fields of what it returns, and may be changed between calls.
 */
export async function startBigQuery(settings: Partial<ReturnType<typeof defaults>> = {}) {
  const zetasql = await startZetaSql();
  const shim = { ...defaults(), ...settings };

  const rowsOf = (rows, project, region) =>
    rows.filter((row) => row.project_id === project && sameLocation(row.region, region));
  const jobsOf = (project, region) => rowsOf(shim.rows, project, region).flatMap((row) => asOf(row, shim.nowMs) ?? []);

  function viewOf([name, project, region, view], location) {
    if (!sameLocation(OMNI_REGIONS.get(region) ?? region, location)) {
      throw apiError(
        404,
        "notFound",
        `Not found: Dataset ${project}:region-${region} was not found in location ${location}`,
      );
    }
    const nowMs = Math.min(shim.nowMs, Date.now());
    const timeline = () =>
      shim.timeline
        ? rowsOf(shim.timeline, project, region)
        : jobsOf(project, region).flatMap((row) => timelineOf(row, { nowMs }));
    const ofAll = () =>
      shim.rows.filter((row) => sameLocation(row.region, region)).flatMap((row) => asOf(row, shim.nowMs) ?? []);
    const rows = {
      JOBS_BY_ORGANIZATION: ofAll,
      JOBS_BY_FOLDER: () => ofAll().filter((row) => row.folder_numbers),
      JOBS_BY_PROJECT: () => jobsOf(project, region),
      JOBS_TIMELINE_BY_PROJECT: timeline,
      RESERVATIONS_TIMELINE: () =>
        rowsOf(shim.reservations, project, region).filter((row) => +new Date(row.period_start) < nowMs),
      CAPACITY_COMMITMENT_CHANGES: () => rowsOf(shim.commitments, project, region),
      ASSIGNMENTS: () => rowsOf(shim.assignments, project, region),
    }[view]();
    return { name: name.slice(1, -1), schema: viewSchema(view, shim.withoutFields), rows };
  }

  function tablesOf({ sql, location }, bounds) {
    const views = new Map([...sql.matchAll(VIEW)].map((match) => [match[0], match]));
    return [...views.values()].map((match) => scan(viewOf(match, location), sql, bounds));
  }

  function bytesOf(job) {
    const days = job.bounds.map(([from, to]) => [Math.floor(from / DAY) * DAY, Math.ceil(to / DAY) * DAY]);
    const rows = tablesOf(job, shim.prunesDays ? days : job.bounds).flatMap((table) => table.rows);
    return shim.bytesPerByte * rows.reduce((bytes, row) => bytes + JSON.stringify(row).length, 0);
  }

  async function execute(job) {
    const tables = tablesOf(job, job.bounds);
    job.bytesProcessed = bytesOf(job);
    const [bytes, estimate] = [1, shim.overestimate].map((times) =>
      Math.max(MIN_BYTES_BILLED * new Set(tables.map(({ name }) => name)).size, times * job.bytesProcessed),
    );
    if (estimate > job.maximumBytesBilled) {
      const message = `Query exceeded limit for bytes billed: ${job.maximumBytesBilled}. ${estimate} or higher required.`;
      throw apiError(500, "bytesBilledLimitExceeded", message);
    }
    const [neededMs, limitMs] = [shim.queueMs + shim.runMs(job, tables), Number(job.jobTimeoutMs ?? Infinity)];
    job.elapsedMs = Math.min(neededMs, limitMs);
    if (shim.queueMs < limitMs) Object.assign(job, { queuedMs: shim.queueMs, bytesBilled: bytes });
    if (neededMs > limitMs) {
      throw apiError(
        shim.stoppedStatus,
        "stopped",
        `Job execution was cancelled: Job timed out after ${limitMs / 1000} sec`,
      );
    }
    const result = await Promise.resolve(shim.answer(job) ?? zetasql.execute(job.sql, tables, job.parameters)).catch(
      (error) => {
        // The analyser refuses a query before any slot is used. An error in evaluation is OUT_OF_RANGE.
        if (error.cause?.code === status.INVALID_ARGUMENT)
          Object.assign(job, { queuedMs: undefined, bytesBilled: undefined });
        throw apiError(400, "invalidQuery", error.message);
      },
    );
    if (result.rows.some((row) => JSON.stringify(row).length > shim.maxRowBytes)) {
      throw apiError(
        403,
        "apiLimitExceeded",
        "API limit exceeded: Unable to return a row that exceeds the API limits.",
      );
    }
    return result;
  }

  /** A dry run: the SQL is checked against empty views. */
  async function plan(job) {
    shim.dryRuns.push(job);
    const empty = tablesOf(job, []);
    const { schema } = await Promise.resolve(
      shim.answer({ ...job, labels: {} }) ?? zetasql.execute(job.sql, empty, job.parameters),
    ).catch((error) => {
      throw apiError(400, "invalidQuery", error.message);
    });
    return { ...job, bytesProcessed: shim.overestimate * bytesOf(job), schema: { fields: fieldsOf(schema) } };
  }

  /** Throws the failure that was injected for this call, or returns the kind of one that is not an error reply. */
  function strike(on, about) {
    const struckBy = ({ project, view, sql = "" }) =>
      (about.sql ?? "").includes(sql) &&
      (about.views ?? [about]).find(
        (one) => (project ?? one.project) === one.project && (!view || one.view?.endsWith(view)),
      );
    const fault = shim.faults.find((f) => f.on === on && f.times > 0 && struckBy(f));
    if (!fault || fault.after-- > 0) return undefined;
    fault.times--;
    if (fault.kind in FAULTS) throw FAULTS[fault.kind]({ ...about, ...struckBy(fault) });
    return fault.kind;
  }

  async function insert(billingProject, id, location = "US", { labels, jobTimeoutMs, dryRun }, query) {
    const views = [...query.query.matchAll(VIEW)].map(([view, project]) => ({ project, view: view.slice(1, -1) }));
    const about = { billingProject, ...views[0], views: views.length > 0 ? views : undefined, sql: query.query };
    const fault = strike("insert", about);
    if (!LOCATION.test(location))
      throw apiError(400, "invalid", `Location ${location} does not support this operation.`);
    if (query.useLegacySql !== false) throw apiError(400, "invalidQuery", "The query is not legacy SQL.");
    if (shim.queries.some((job) => job.id === id)) throw apiError(409, "duplicate", `Already Exists: Job ${id}`);
    const parameters = parametersOf(query.queryParameters);
    const job = {
      ...{ ...about, id, location, labels, jobTimeoutMs, parameters },
      bounds: creationBounds(query.query, parameters),
      maximumBytesBilled: Number(query.maximumBytesBilled ?? Infinity),
      unfinishedReplies: shim.unfinishedReplies,
      pages: 0,
      bytesReturned: 0,
      cancelled: false,
    };
    try {
      strike("start", about);
    } catch (error) {
      job.error = error;
    }
    if (dryRun) return plan(job);
    // Kept out of what a failed assertion prints.
    const outcome = job.error ? Promise.reject(job.error) : execute(job);
    Object.defineProperty(job, "outcome", { value: outcome.catch((error) => ({ error })) });
    shim.queries.push(job);
    return fault === "silence" ? new Promise(() => {}) : job;
  }

  const referenceTo = (job) => ({ projectId: job.billingProject, jobId: job.id, location: job.location });

  const describe = (job) => ({
    jobReference: referenceTo(job),
    status: job.error
      ? { state: "DONE", errors: [{ reason: job.error.reason, message: job.error.message }] }
      : { state: job.pages ? "DONE" : "RUNNING" },
    statistics: {
      reservation_id: shim.reservation,
      creationTime: "1000",
      startTime: job.queuedMs === undefined ? undefined : String(1000 + job.queuedMs),
      endTime: job.elapsedMs && String(1000 + job.elapsedMs),
      totalSlotMs: job.queuedMs === undefined ? undefined : String(job.elapsedMs - job.queuedMs),
      totalBytesProcessed: job.bytesProcessed?.toString(),
      query: { totalBytesBilled: job.bytesBilled?.toString(), schema: job.schema },
    },
  });

  async function results(job, { pageToken = "0", maxResults = Infinity }, int64Timestamps) {
    const fault = strike("results", job);
    if (fault === "silence") await new Promise(() => {});
    if (job.cancelled) throw apiError(400, "stopped", "Job execution was cancelled: User requested cancellation");
    if (fault === "hang" || job.unfinishedReplies-- > 0) {
      return sleep(10, { jobReference: referenceTo(job), jobComplete: false });
    }
    if (fault === "html-page") return "<html>Please sign in.</html>";
    const { schema, rows, error } = await job.outcome;
    if (error?.code === 200) {
      const errors = [{ reason: error.reason, message: error.message }];
      return { jobReference: referenceTo(job), jobComplete: true, errors };
    }
    if (error) throw error;
    const end = +pageToken + Math.min(shim.pageSize, maxResults);
    const page = JSON.stringify({
      jobReference: referenceTo(job),
      jobComplete: true,
      schema: { fields: fieldsOf(schema) },
      totalRows: String(rows.length),
      totalBytesProcessed: String(job.bytesBilled),
      rows: rows.length ? rows.slice(+pageToken, end).map((row) => wireValue(schema, row, int64Timestamps)) : undefined,
      pageToken: end < rows.length ? String(end) : undefined,
    });
    job.pages++;
    job.bytesReturned += Buffer.byteLength(page);
    return fault === "bad-page" ? page.slice(0, page.length / 2) : page;
  }

  function list(project, { parentJobId, pageToken = "0", projection, allUsers }) {
    strike("list", { project, billingProject: project });
    // The caller made none of these jobs, and only the full projection has their configuration.
    const rows = shim.rows.filter((row) => allUsers && row.project_id === project);
    const jobs = rows
      .filter((row) => (row.parent_job_id ?? undefined) === parentJobId)
      .map((row) => restJob({ ...row, job_stages: null }, row.region ?? "US"))
      .map((job) => (projection === "full" ? job : { ...job, configuration: undefined }))
      .reverse();
    const end = +pageToken + shim.pageSize;
    return { jobs: jobs.slice(+pageToken, end), nextPageToken: end < jobs.length ? String(end) : undefined };
  }

  async function route(method, url, body) {
    const [, project, collection, id, verb] = /\/projects\/([^/]+)\/(jobs|queries)(?:\/([^/]+))?(\/cancel)?$/
      .exec(url.pathname)
      .map((part) => part && decodeURIComponent(part));
    const search = Object.fromEntries(url.searchParams);
    if (!id && method === "GET") return list(project, search);
    if (!id && collection === "jobs") {
      const { jobReference, configuration } = body;
      return describe(
        await insert(project, jobReference.jobId, jobReference.location, configuration, configuration.query),
      );
    }
    if (!id) {
      const job = await insert(project, randomUUID(), body.location, body, body);
      return results(job, body, body.formatOptions?.useInt64Timestamp);
    }
    const own = shim.queries.find((job) => job.id === id && sameLocation(job.location, search.location));
    if (own && collection === "queries")
      return results(own, search, search["formatOptions.useInt64Timestamp"] === "true");
    strike(verb ? "cancel" : "get", own ?? { project, billingProject: project });
    if (own && verb) own.cancelled = true;
    if (own) return verb ? { job: describe(own) } : describe(own);
    const row = jobsOf(project, search.location).find((row) => row.job_id === id && !row.createdNoJob);
    if (!row) throw apiError(404, "notFound", `Not found: Job ${project}:${search.location}.${id}`);
    return restJob(row, search.location ?? "US");
  }

  const server = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    try {
      const body = JSON.parse((await text(request)) || "{}");
      const url = new URL(request.url, "http://localhost");
      const method = `${request.method} ${/\/(jobs|queries)\b/.exec(url.pathname)?.[1]}`;
      const reply = await shim.around(method, () => route(request.method, url, body));
      if (reply[0] === "<") response.setHeader("content-type", "text/html");
      response.end(typeof reply === "string" ? reply : JSON.stringify(reply));
    } catch ({ code, reason, message }) {
      response.statusCode = reason ? code : 400;
      response.end(JSON.stringify({ error: { code: response.statusCode, message, errors: [{ reason, message }] } }));
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return Object.assign(shim, {
    url: `http://127.0.0.1:${server.address().port}`,
    zetasql,
    fail(fault: Fault) {
      shim.faults.push({
        on: ON_RESULTS.includes(fault.kind) ? "results" : "insert",
        after: 0,
        times: Infinity,
        ...fault,
      });
    },
    /** Forgets the rows, the faults and the queries, and takes new settings. */
    reset: (next: typeof settings = {}) => void Object.assign(shim, defaults(), next),
    async stop() {
      zetasql.stop();
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  });
}
