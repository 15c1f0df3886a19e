// Reads all the inputs, removes duplicate jobs, and gives the jobs back hour by hour.
import { HOUR, plural } from "../../base/units.js";
import type { SourceNotes } from "../../engine/result.js";
import { BACKGROUND, type Job, endOf, inherit, isScript } from "../../job/job.js";
import { type DecodeInputsOptions, type Input, decodeInputs } from "./decode-inputs.js";
import { type JobLocation, createLocationResolver } from "./locations.js";
import type { UnpackedJob } from "./pack.js";
import { type JobDays, type Span, countJob, findSpan } from "./span.js";
import { openSpillBuffer } from "./spill-buffer.js";
import { createScriptFinder } from "./unmarked-scripts.js";

export interface InputOptions extends DecodeInputsOptions, JobLocation {
  /** How much of the input is held in memory before it goes to a temporary file. */
  readonly memoryBytes?: number;
}

/** The jobs that ended in one hour. The last of a walk has no time, and holds the jobs that had not ended. */
export interface JobsInHour {
  readonly hourMs?: number;
  readonly jobs: readonly Job[];
}

/** The jobs of the inputs: each once, with its project and region, and with the labels and comment of its script. */
export interface InputJobs {
  readonly notes: SourceNotes;
  readonly span: Span;
  /** Oldest first, and complete for the jobs that were queued or running at some time between the two bounds. */
  walk(fromMs: number, toMs: number): Iterable<JobsInHour>;
  close(): void;
}

/** A script may run this long, which matters when an export lacks one end of it. */
const SCRIPT_HOURS = 24;

/** By this, an export with no parent_job_id still shows that it has children. */
const CHILD_ID_PREFIX = "script_job_";

const STATE_RANK = { PENDING: 0, RUNNING: 1, DONE: 2 };

const hourOf = (ms: number) => Math.floor(ms / HOUR);

const endHourOf = (job: Job) => (job.state === "DONE" ? hourOf(endOf(job)) : Infinity);

/** The last hour in which the job, or a child of it, can be running. */
const lastHourOf = (job: Job) => endHourOf(job) + (isScript(job) && job.endedMs === undefined ? SCRIPT_HOURS : 0);

/** All copies of a job share its creation, whatever their state, and a script is created before its children. */
const bufferHourOf = (job: Job) =>
  hourOf(job.createdMs) - (isScript(job) && job.createdMs === job.endedMs ? SCRIPT_HOURS : 0);

const completenessOf = (job: Job) => [
  STATE_RANK[job.state],
  job.endedMs === undefined ? 0 : 1,
  job.stages?.length ?? 0,
  Object.values(job).filter((value) => value !== undefined).length,
  job.slotMs ?? 0,
];

/** The later state wins, then the richer row. The text settles a tie, so that the order of rows never does. */
function isBetter(job: Job, other: Job): boolean {
  const theirs = completenessOf(other);
  const lead = completenessOf(job).reduce((first, own, index) => first || own - (theirs[index] ?? 0), 0);
  if (lead !== 0) return lead > 0;
  const [text, otherText] = [JSON.stringify(job), JSON.stringify(other)];
  return text.length === otherText.length ? text > otherText : text.length > otherText.length;
}

const agree = (a?: string, b?: string) => a === undefined || b === undefined || a === b;

/** An id is unique only within a project and region. Nearly always it is enough, and a copy may lack the others. */
function keyOf(id: string, { project, region }: JobLocation, find: (key: string) => JobLocation | undefined): string {
  const other = find(id);
  return !other || (agree(project, other.project) && agree(region, other.region)) ? id : `${project}:${region}.${id}`;
}

/** Joins a child to its script. A job that has children is one, even in an export with no statement_type. */
function linkToScript(child: UnpackedJob, script: UnpackedJob): void {
  script.statementType ??= "SCRIPT";
  if (child.error) script.childFailed = true;
  // BigQuery gives a script no reservation, which would make its own failure look like one on demand.
  if (script.error && child.reservation) [script.reservation, script.edition] = [child.reservation, child.edition];
  ({ labels: child.labels, sql: child.sql } = inherit(child, { tags: script.sql?.tags, labels: script.labels }));
}

/**
 * Holds only the jobs that are queued or running in the current hour. Most end in the hour that they arrive in, and are kept out
 * of the long-lived map: passing through it, they would all survive into the old generation of the heap.
 */
function* walk(hours: readonly number[], load: (hour: number) => UnpackedJob[], toMs: number): Iterable<JobsInHour> {
  const carried = new Map<string, UnpackedJob>();
  const dueIn = new Map<number, string[]>();
  const hasEnded = (job: Job) => job.state === "DONE" && endOf(job) <= toMs;
  const due = (hour: number, key: string) => dueIn.get(hour)?.push(key) ?? dueIn.set(hour, [key]);

  for (const hour of hours) {
    const current = new Map<string, UnpackedJob>();
    const find = (key: string) => current.get(key) ?? carried.get(key);
    for (const key of dueIn.get(hour) ?? []) {
      const job = carried.get(key);
      if (job) current.set(key, job);
    }
    dueIn.delete(hour);

    const arrived = load(hour);
    for (const job of arrived) {
      const key = keyOf(job.id, job, find);
      const copy = find(key);
      if (!copy || isBetter(job, copy)) current.set(key, job);
    }
    for (const job of arrived) {
      const script = job.parentId && job.parentId !== job.id && find(keyOf(job.parentId, job, find));
      if (script) linkToScript(job, script);
    }

    const jobs: Job[] = [];
    for (const [key, job] of current) {
      const [endHour, lastHour] = [endHourOf(job), lastHourOf(job)];
      if (endHour === hour && hasEnded(job)) jobs.push(job);
      if (lastHour <= hour && hasEnded(job)) {
        carried.delete(key);
      } else {
        carried.set(key, job);
        due(endHour > hour ? endHour : lastHour, key);
      }
    }
    if (jobs.length > 0) yield { hourMs: hour * HOUR, jobs };
  }
  yield { jobs: [...carried.values()].filter((job) => job.createdMs <= toMs && !hasEnded(job)) };
}

export async function readInputJobs(inputs: readonly Input[], options: InputOptions): Promise<InputJobs> {
  const buffer = openSpillBuffer(options.memoryBytes);
  const locations = createLocationResolver(options);
  /** For each hour in which something happens, the last hour in which a job stored under it can be running. */
  const lastHours = new Map<number, number>();
  const mark = (hour: number, lastHour: number) => {
    if ((lastHours.get(hour) ?? -1) < lastHour && hour < Infinity) lastHours.set(hour, lastHour);
  };
  const jobDays: JobDays = new Map();
  const parentIds = new Set<string>();
  let hasUnlinkedChildren = false;
  const scriptFinder = createScriptFinder();

  const { notes, columns } = await decodeInputs(inputs, options, (job, input) => {
    const hour = bufferHourOf(job);
    const lastHour = lastHourOf(job);
    buffer.put(hour, job, input);
    locations.record(job);
    scriptFinder.add(job);
    if (job.parentId) parentIds.add(job.parentId);
    else hasUnlinkedChildren ||= job.id.startsWith(CHILD_ID_PREFIX);
    mark(hour, lastHour);
    if (lastHour !== hour) for (const later of [endHourOf(job), lastHour]) mark(later, lastHour);
    countJob(jobDays, job.endedMs ?? job.startedMs ?? job.createdMs);
  }).catch((error: unknown) => {
    buffer.close();
    throw error;
  });

  const scripts = scriptFinder.find((hour) => {
    const jobs: Job[] = [];
    buffer.each(hour, (job) => jobs.push(job));
    return jobs;
  });
  const unmatched = `The input has neither statement_type nor parent_job_id, and no job adds up to the children of ${plural(scripts.unmatched, "script")}, whose cost may be counted twice.`;

  function load(hour: number): UnpackedJob[] {
    const jobs: UnpackedJob[] = [];
    buffer.each(hour, (job, input) => {
      if (scripts.ids.has(job.id)) job.statementType = "SCRIPT";
      // Some exports leave NULL keys out, so a column is missing only when no row of the file has it.
      if (columns[input]?.has("reservation_id")) job.reservation ??= null;
      if (columns[input]?.has("job_type") && !job.statementType) job.type ??= BACKGROUND;
      ({ project: job.project, region: job.region } = locations.resolve(job));
      if (isScript(job) && !hasUnlinkedChildren && !parentIds.has(job.id)) job.childless = true;
      jobs.push(job);
    });
    return jobs;
  }

  return {
    notes:
      scripts.unmatched > 0 && !notes.columns?.has("parent_job_id")
        ? { ...notes, warnings: [...notes.warnings, unmatched] }
        : notes,
    span: findSpan(jobDays, Date.now()),
    walk(fromMs, toMs) {
      const hours = [...lastHours.keys()].filter((hour) => hour <= hourOf(toMs)).sort((a, b) => a - b);
      return walk(hours, (hour) => ((lastHours.get(hour) ?? 0) < hourOf(fromMs) ? [] : load(hour)), toMs);
    },
    close: () => buffer.close(),
  };
}
