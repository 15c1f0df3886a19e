// Reads the job history of one project and region, a slice of time at a time.
import { sum } from "../../base/statistics.js";
import { DAY, HOUR, floorTo, isoTime } from "../../base/units.js";
import { OWN_LABEL } from "../../job/job.js";
import { summarise } from "../../workloads/hour-summary.js";
import { type Scope, scopeKey } from "../../workloads/scope.js";
import type { Cursor, Feed, Pace, ReadOptions, Slice } from "../source.js";
import { queryTimeoutMs } from "./client.js";
import { BigQueryError, asResult } from "./errors.js";
import { type FeedContext, createSkipWarner } from "./feed-context.js";
import { updateCounts } from "./late-jobs.js";
import { DETAILS, FULL_PACE, MAX_SLICE_ROWS, hoursThatFit, paceAfterFailure, paceAfterSuccess } from "./pace.js";
import { readLateHours } from "./reread.js";
import { EMPTY_SLICE, type SliceRequest, boundsOf, readSlice } from "./slice.js";
import { createSupplements } from "./supplements.js";
import { RETENTION_MS, findLongJobs, rereadFrom } from "./windows.js";

export function bigQueryFeed(scope: Scope, context: FeedContext): Feed {
  const { client, config, report, activity, readGrouped, maxSliceRows = MAX_SLICE_ROWS, maxJobBytes } = context;
  const key = scopeKey(scope);
  const warnOfSkipped = createSkipWarner(key, context);
  const { addShuffleRatios, addContinuous } = createSupplements(scope, context);

  async function begin(stored: Cursor | undefined, nowMs: number, signal?: AbortSignal) {
    const earliestMs = nowMs - RETENTION_MS;
    if (stored && stored.watermarkMs >= earliestMs) {
      return { cursor: stored, fromMs: rereadFrom(stored.watermarkMs), bytesBilled: 0 };
    }
    const fromMs = Math.max(earliestMs, stored?.watermarkMs ?? nowMs - config.bigquery.backfill);
    if (fromMs === earliestMs)
      report.warning(`BigQuery keeps 180 days of jobs, so ${key} is read from ${isoTime(fromMs)}.`);
    const atMs = rereadFrom(fromMs);
    const isIdle = activity?.countJobs({ fromMs: atMs, toMs: atMs }) === 0;
    const long = isIdle ? undefined : await findLongJobs(client, scope, atMs, signal);
    const cursor = { watermarkMs: fromMs, openSinceMs: long?.minutesMs ?? [] };
    return { cursor, fromMs, bytesBilled: long?.cost.bytesBilled ?? 0 };
  }

  function requestAt(cursor: Cursor, fromMs: number, nowMs: number, resumes: boolean, most: Pace["detail"]) {
    const { maxHours, detail: paced } = cursor.pace ?? FULL_PACE;
    const detail = DETAILS.indexOf(paced) > DETAILS.indexOf(most) ? paced : most;
    const hourMs = floorTo(cursor.watermarkMs, HOUR);
    // The usual cycle is one query, even across midnight.
    const isCycle = resumes && nowMs < hourMs + 2 * HOUR;
    // Only an hour is read in less detail, so that the hours around a bad one lose nothing.
    const limitMs = hourMs + (paced === "full" ? maxHours : 1) * HOUR;
    const untilMs = isCycle ? nowMs : Math.min(nowMs, floorTo(hourMs, DAY) + DAY, limitMs);
    const hours = isCycle ? 1 : Math.max(1, Math.ceil((untilMs - hourMs) / HOUR));
    const maxRows = hours > 1 ? maxSliceRows : Infinity;
    return { cursor, fromMs, untilMs, isLatest: untilMs === nowMs, detail, maxRows, maxJobBytes, hours };
  }

  /** A discovered project needs no query while it is idle, and shares one with others while it gives no trouble. */
  async function readOne(request: SliceRequest, { signal, patterns }: ReadOptions, hasFailed: boolean) {
    const { cursor, untilMs, detail } = request;
    const options = { ...config, volatilePatterns: patterns?.(scope) };
    const jobs = activity?.countJobs({ fromMs: rereadFrom(cursor.watermarkMs), toMs: untilMs }) ?? Infinity;
    // Where the project's own view showed jobs that the parent's does not, it is the one to trust.
    if (jobs === 0 && cursor.openSinceMs.length === 0 && !cursor.counts?.jobs.slice(-2).some(Boolean))
      return EMPTY_SLICE;
    const mayShare = activity && detail === "full" && !hasFailed && !cursor.pace?.reducedSlices;
    const shared = mayShare ? await readGrouped?.({ scope, request, jobs }, options, signal) : undefined;
    return shared ?? readSlice(client, options, scope, request, signal).catch(asResult);
  }

  async function* read(stored: Cursor | undefined, nowMs: number, options: ReadOptions = {}): AsyncGenerator<Slice> {
    const { signal, onNoSlice } = options;
    if (stored && nowMs < stored.watermarkMs) {
      report.warning(`${key} has been read up to ${isoTime(stored.watermarkMs)}, which is later than now.`);
      return;
    }
    const start = await begin(stored, nowMs, signal);
    let cursor: Cursor = start.cursor;
    let { fromMs, bytesBilled } = start;
    let [resumes, sawJobs] = [cursor === stored, stored !== undefined || activity !== undefined];
    let cause: BigQueryError | undefined;
    /** The most detail that BigQuery will give. A refusal is free, so the next cycle asks for all of it again. */
    let most: Pace["detail"] = context.hasOnlyTotals ? "totals" : "full";
    for (let done = false; !done;) {
      const pace = cursor.pace ?? FULL_PACE;
      const request = requestAt(cursor, fromMs, nowMs, resumes, most);
      const { untilMs, isLatest, detail, hours } = request;
      const result = await readOne(request, options, cause !== undefined);

      if (result instanceof BigQueryError && result.kind === "refused" && detail !== "totals") {
        [most, cause] = [detail === "full" ? "no-plans" : "totals", result];
        continue;
      }
      if (result instanceof BigQueryError) {
        const next = paceAfterFailure(hours > 1 ? pace : { ...pace, detail }, hours, result);
        // If even the totals fail, the fault is not in these jobs, so the next cycle asks for them in full again.
        const retry = { ...cursor, pace: next ?? { ...pace, detail: "full" as const } };
        onNoSlice?.(next || cursor.pace ? retry : stored, bytesBilled + result.bytesBilled);
        if (!next) throw result;
        [cursor, cause, bytesBilled] = [retry, result, 0];
        continue;
      }
      bytesBilled += result.cost.bytesBilled;
      const rowShare = result.totalRows / maxSliceRows;
      if (result.totalRows > request.maxRows) {
        cursor = { ...cursor, pace: { ...pace, maxHours: hoursThatFit(hours, rowShare) } };
        continue;
      }

      const { groups, open, unfinished, longMinutesMs, unreadable } = result;
      const totalsOnly = detail === "totals";
      unreadable.forEach((what) => report.unreadable(`${key} ${what}`));
      report.jobs(sum(groups.map(({ count }) => count)), unfinished);
      warnOfSkipped(request, result.oversized, cause);
      sawJobs ||= open.length > 0 || groups.some(({ like }) => !(OWN_LABEL in like.labels));
      done = isLatest;
      if (done && !sawJobs) {
        report.warning(
          `No jobs were found in ${key}. A wrong region gives no rows and no error, and us does not include us-central1.`,
        );
      }
      const measured = await addShuffleRatios(summarise(groups, { ...config, totalsOnly }), signal);
      const { ended } = boundsOf(request);
      const timeShare = result.cost.elapsedMs / queryTimeoutMs(config);
      const nextPace = paceAfterSuccess(pace, { hours, isLatest, rowShare, timeShare });
      const isRefused = most !== "full" && !context.hasOnlyTotals;
      cursor = {
        watermarkMs: untilMs,
        openSinceMs: longMinutesMs,
        pace: isRefused ? { ...nextPace, reducedSlices: pace.reducedSlices + 1 } : nextPace,
        totalsUntilMs: totalsOnly ? ended.toMs : cursor.totalsUntilMs,
        counts: updateCounts(cursor.counts, ended, totalsOnly ? undefined : result.counts),
        continuousSinceMs: [...new Set([...(cursor.continuousSinceMs ?? []), ...result.continuousMinutesMs])],
      };
      const batch = {
        scope,
        untilMs,
        summaries: measured.summaries,
        replaces: ended,
        open: isLatest && !totalsOnly ? open : undefined,
      };
      const plain = { batch, cursor, bytesBilled: bytesBilled + measured.bytesBilled };
      const slice = isLatest ? await addContinuous(plain, stored ? 0 : start.fromMs, signal) : plain;
      yield slice;
      if (isLatest && stored && !totalsOnly) yield* readLateHours(scope, { ...context, warnOfSkipped }, slice, options);
      [fromMs, bytesBilled, resumes] = [untilMs, 0, false];
    }
  }

  return { key, read };
}
