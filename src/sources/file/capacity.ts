// Reads what `capacity` needs from exports, and says how to export a view that is missing.
import { InputError } from "../../base/errors.js";
import { MINUTE } from "../../base/units.js";
import { type Demand, createDemandCollector } from "../../capacity/demand.js";
import type { CapacityInput } from "../../capacity/input.js";
import type { SourceNotes } from "../../engine/result.js";
import { shellWord } from "../../fixes/fix.js";
import { adminKey, adminScopesOf } from "../../reservations/id.js";
import { type ReservationTimeline, minuteAt, minuteStarts } from "../../reservations/timeline.js";
import { regionOf } from "../row/index.js";
import { decodeInputs } from "./decode-inputs.js";
import { type FileOptions, filesAt } from "./index.js";
import { createViewCollector } from "./views.js";

function exportCommand(view: string, project: string | undefined, region: string | undefined): string {
  const flags = [project && `--project ${shellWord(project)}`, region && `--region ${shellWord(region)}`];
  return `\`${[`slotwatch sql --view ${view}`, ...flags].filter(Boolean).join(" ")}\``;
}

/** A sentence for each admin project that jobs name, and that has no timeline. */
function describeMissingAdmins({ jobs }: Demand, timelines: readonly ReservationTimeline[]): string[] {
  const read = new Set(timelines.map(adminKey));
  return adminScopesOf(jobs)
    .filter((scope) => !read.has(adminKey(scope)))
    .map(
      (scope) =>
        `The input has no RESERVATIONS_TIMELINE of ${adminKey(scope)}, whose reservations the jobs use. ` +
        `${exportCommand("reservations", scope.adminProject, scope.region)} prints the query that exports it.`,
    );
}

/** The end of the last minute of any reservation. */
function endOf(timelines: readonly ReservationTimeline[]): number | undefined {
  const lastMs = [...minuteStarts(timelines, 0, Infinity)].findLast((ms) => timelines.some((one) => minuteAt(one, ms)));
  return lastMs && lastMs + MINUTE;
}

export async function readCapacityFiles(
  paths: readonly string[],
  options: FileOptions,
): Promise<{ input: CapacityInput; notes: SourceNotes }> {
  const collector = createDemandCollector(options.workloadLabels);
  const views = createViewCollector({ ...options, demand: collector });
  const { notes } = await decodeInputs(filesAt(paths), { ...options, views }, (job) => collector.addJob(job));
  const [demand, history] = [collector.finish(), views.reservations()];
  for (const job of demand.jobs) {
    job.project ??= options.project;
    job.region ??= options.region && regionOf(options.region);
  }

  const missing = describeMissingAdmins(demand, history.timelines);
  if (!demand.range) {
    const command = exportCommand("jobs-timeline", demand.jobs[0]?.project, demand.jobs[0]?.region);
    const sentence = `The input has no JOBS_TIMELINE. ${command} prints the query that exports it. Add one export for each project.`;
    throw new InputError([sentence, ...missing].join("\n"));
  }
  if (missing.length > 0 && history.timelines.length === 0) throw new InputError(missing.join("\n"));

  const { lookBackMs = Infinity, untilMs: toMs = endOf(history.timelines) ?? demand.range.toMs } = options;
  const fromMs = Math.max(options.sinceMs ?? 0, toMs - lookBackMs);
  const knowsCommitments = history.commitments.length > 0;
  // The reader's other warnings are about the columns that rules need.
  const warnings = [...missing, ...notes.warnings.filter((warning) => warning.includes("--max_rows"))];
  return { input: { ...history, demand, fromMs, toMs, knowsCommitments, warnings, bytesBilled: 0 }, notes };
}
