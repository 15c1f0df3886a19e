// Runs the job rules on single jobs, and groups the results (a detection, clean or cannot tell) by rule and hour.
import { mapDefined } from "../../base/collections.js";
import { largest } from "../../base/statistics.js";
import { HOUR, MINUTE, floorTo } from "../../base/units.js";
import { byImpact } from "../../findings/impact.js";
import { type Job, endOf } from "../../job/job.js";
import { CLEAN, type Detection, type JobContext, type JobRule, type Verdict, cannotTell } from "../../rules/rule.js";
import type { Run } from "../../workloads/history/run.js";
import { NO_WAITS } from "../../workloads/history/waits.js";
import type { Subject } from "../../workloads/subject.js";
import type { Workload } from "../../workloads/workload.js";
import { type BatchContext, noteRuleError } from "../context.js";
import { type RuleOptions, optionsFor } from "../settings.js";
import type { WorkloadBatch } from "../workload-batch.js";
import { jobProblemState } from "./state.js";

/** A detection, with the job and the workload that it was in. */
export interface DetectedJob {
  readonly detection: Detection;
  readonly job: Job;
  readonly workload: Subject;
}

/** What one job rule found in one hour of a statement, or in a workload's open jobs. */
export interface JudgedHour {
  readonly hourMs: number;
  readonly lastEndMs: number;
  /** Zero for open jobs. */
  readonly runs: number;
  /** Empty when the hour was clean. */
  readonly detected: readonly DetectedJob[];
  /** Set when the hour's typical run has the problem. All its runs are then assumed to have it. */
  readonly typical?: DetectedJob;
  /** One of its jobs, with the problem if any has it. */
  readonly example: Job;
}

export interface Judge {
  /** The job rules that are on for the workload. */
  readonly rules: readonly JobRule[];
  /** In the order of `rules`. */
  verdicts(job: Job): Verdict[];
}

/** A day's batch usually holds this many sampled runs, which may all be later than the job that is judged. */
const BATCH_RUNS = 7;

const FAILED = cannotTell("the rule failed");
const UNFINISHED = cannotTell("the job has not finished");

export function createJudge(context: BatchContext, ref: Subject, workload?: Workload): Judge {
  const { settings, nowMs, calendar, pools } = context;
  const { pricing } = settings;
  let current: Job | undefined;
  const earlierRuns = (count = Infinity) => {
    if (!workload) return [];
    const endMs = current?.state === "DONE" ? endOf(current) : nowMs;
    // A packed run has no id and its end is rounded to the minute, so it could be this very job.
    const isEarlier = (run: Run) => run.jobId !== current?.id && run.endMs < endMs - (run.jobId ? 0 : MINUTE);
    const near = workload.runs(count + BATCH_RUNS).filter(isEarlier);
    return (near.length >= count ? near : workload.runs().filter(isEarlier)).slice(-count);
  };
  const poolWaits = () =>
    current
      ? context.waitsIn(current, floorTo(current.state === "DONE" ? endOf(current) : nowMs - 1, HOUR)).waits
      : NO_WAITS;
  const openFindings = () => context.state.ledger.openOn(ref.id).sort(byImpact);
  const tablesWritten = () => context.graph().steps.get(ref.id)?.targets ?? [];
  const rules: JobRule[] = [];
  const contexts: JobContext<RuleOptions>[] = [];
  for (const rule of context.rules) {
    const options = rule.kind === "job" && optionsFor(rule, ref, settings);
    if (!options) continue;
    rules.push(rule);
    contexts.push({
      options,
      nowMs,
      calendar,
      pricing,
      pools,
      workload: ref,
      history: workload,
      openFindings,
      tablesWritten,
      poolWaits,
      earlierRuns,
      earlierSpikes: () =>
        jobProblemState.safeParse(context.state.ledger.find(rule.id, ref.id)?.state).data?.spikes ?? [],
    });
  }
  return {
    rules,
    verdicts(job) {
      current = job;
      const verdicts = rules.map((rule, i) => {
        const given = contexts[i];
        try {
          return given && (job.state === "DONE" || rule.judgesOpenJobs) ? rule.judge(job, given) : UNFINISHED;
        } catch (error) {
          noteRuleError(context, rule, ref, error);
          return FAILED;
        }
      });
      rules.forEach(({ id, lastResort }, i) => {
        if (!lastResort || verdicts[i]?.kind !== "found") return;
        const explained = verdicts.some(
          (other, j) => other.kind === "found" && !other.detection.suppressedBy && rules[j]?.explains?.includes(id),
        );
        if (explained) verdicts[i] = CLEAN;
      });
      return verdicts;
    },
  };
}

interface JobsOfHour extends Pick<JudgedHour, "hourMs" | "lastEndMs" | "runs"> {
  readonly typical: Job | undefined;
  readonly jobs: readonly { readonly job: Job; readonly verdicts: readonly Verdict[] }[];
}

/** Undefined when the rule could not tell for any job of the hour. */
function selectRule(hour: JobsOfHour, ruleIndex: number, workload: Subject): JudgedHour | undefined {
  const { hourMs, lastEndMs, runs, jobs } = hour;
  const detected: DetectedJob[] = [];
  let clean = false;
  for (const { job, verdicts } of jobs) {
    const verdict = verdicts[ruleIndex];
    if (verdict?.kind === "found") detected.push({ detection: verdict.detection, job, workload });
    // A job that is fine so far is not yet a clean run.
    else if (verdict?.kind === "clean" && job.state === "DONE") clean = true;
  }
  const example = detected[0]?.job ?? (clean ? jobs[0]?.job : undefined);
  const typical = detected.find(({ job }) => job === hour.typical);
  return example && { hourMs, lastEndMs, runs, detected, typical, example };
}

export interface WorkloadVerdicts {
  readonly rules: readonly JobRule[];
  /** Most rules find nothing in most workloads, and this is quicker to ask than `hoursOf`. */
  foundBy(rule: JobRule): boolean;
  hoursOf(rule: JobRule): JudgedHour[];
}

export function judgeWorkloadJobs(
  context: BatchContext,
  { ref, workload, hours, open }: WorkloadBatch,
): WorkloadVerdicts {
  const judge = createJudge(context, ref, workload);
  const { rules } = judge;
  const found = new Set<JobRule | undefined>();
  const judgeAll = (jobs: readonly Job[]) =>
    jobs.map((job) => {
      const verdicts = judge.verdicts(job);
      verdicts.forEach(({ kind }, i) => kind === "found" && found.add(rules[i]));
      return { job, verdicts };
    });
  const all = hours.map(({ hourMs, lastEndMs, runs, typical, evidence }): JobsOfHour => {
    // In an hour with no success, the runs all failed. The evidence has the worst of them, so the least stands for all.
    const usual = typical ?? largest(evidence, ({ slotMs = 0 }) => -slotMs);
    return { hourMs, lastEndMs, runs: Math.max(runs, 1), typical: usual, jobs: judgeAll(evidence) };
  });
  if (open.length > 0) {
    const { nowMs } = context;
    all.push({ hourMs: floorTo(nowMs, HOUR), lastEndMs: nowMs, runs: 0, typical: undefined, jobs: judgeAll(open) });
  }
  return {
    rules,
    foundBy: (rule) => found.has(rule),
    hoursOf: (rule) => mapDefined(all, (hour) => selectRule(hour, rules.indexOf(rule), ref)),
  };
}
