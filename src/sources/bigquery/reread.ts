// Reads again the recent hours that gained late jobs, or that were read as totals.
import { HOUR, isoTime } from "../../base/units.js";
import { summarise } from "../../workloads/hour-summary.js";
import { type Scope, scopeKey } from "../../workloads/scope.js";
import type { ReadOptions, Slice } from "../source.js";
import { BigQueryError, asResult } from "./errors.js";
import type { FeedContext, WarnOfSkipped } from "./feed-context.js";
import { findLateHours, withCount } from "./late-jobs.js";
import { DETAILS, isTooHeavy } from "./pace.js";
import { readSlice } from "./slice.js";

/** In one cycle. The next one goes on. */
const MAX_LATE_HOURS = 6;

/** Follows the latest slice, so that a failure here never holds back the present. */
export async function* readLateHours(
  scope: Scope,
  { client, config, report, activity, maxJobBytes, warnOfSkipped }: FeedContext & { warnOfSkipped: WarnOfSkipped },
  latest: Slice,
  { signal, onNoSlice, patterns }: ReadOptions,
): AsyncGenerator<Slice> {
  const key = scopeKey(scope);
  let { cursor } = latest;
  const found = await findLateHours(client, scope, cursor, activity?.hours, signal).catch(asResult);
  if (found instanceof BigQueryError) {
    report.warning(`${key} was not checked for jobs that reached the view late. ${found.message}`);
    return onNoSlice?.(cursor, found.bytesBilled);
  }
  if (!found) return;
  let counts = { ...found.counts, checkedMs: cursor.watermarkMs };
  onNoSlice?.((cursor = { ...cursor, counts }), found.bytesBilled);
  for (const hour of found.hours.slice(0, MAX_LATE_HOURS)) {
    const { hourMs: fromMs, openSinceMs } = hour;
    const request = {
      cursor: { watermarkMs: fromMs, openSinceMs },
      fromMs,
      untilMs: fromMs + HOUR,
      isLatest: false,
      maxRows: Infinity,
      maxJobBytes,
    };
    const options = { ...config, volatilePatterns: patterns?.(scope) };
    for (const detail of DETAILS) {
      const result = await readSlice(client, options, scope, { ...request, detail }, signal).catch(asResult);
      if (result instanceof BigQueryError) {
        onNoSlice?.(cursor, result.bytesBilled);
        if (detail !== "totals" && (isTooHeavy(result) || result.kind === "refused")) continue;
        report.warning(`The hour of ${key} from ${isoTime(fromMs)} could not be read again. ${result.message}`);
        return;
      }
      warnOfSkipped({ ...request, detail }, result.oversized);
      const summaries = summarise(result.groups, { ...config, totalsOnly: detail === "totals" });
      cursor = { ...cursor, counts: (counts = withCount(counts, hour)) };
      const { untilMs, open } = latest.batch;
      const batch = { scope, untilMs, open, summaries, replaces: { fromMs, toMs: fromMs + HOUR } };
      yield { batch, cursor, bytesBilled: result.cost.bytesBilled };
      break;
    }
  }
}
