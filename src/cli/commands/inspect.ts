// Defines `slotwatch inspect`, which shows one job's plan and findings.
import { existsSync, statSync } from "node:fs";
import type { Command } from "commander";
import {
  attachNeighbours,
  chooseJobs,
  inspectionOf,
  judgeJobs,
  locateJob,
  parseJobReference,
} from "../../app/inspect.js";
import { InputError } from "../../base/errors.js";
import { largest } from "../../base/statistics.js";
import { plural } from "../../base/units.js";
import type { Config } from "../../config/index.js";
import { projectId, region } from "../../config/values.js";
import type { RuleError, SourceNotes } from "../../engine/result.js";
import { calendarOf } from "../../engine/settings.js";
import { isDated } from "../../job/facts.js";
import { type Job, endOf } from "../../job/job.js";
import { renderInspection } from "../../reports/terminal/inspect.js";
import { type SourceRequest, openSource } from "../../sources/open.js";
import { asJson, configOf, formatOption, nowOf, parserOf, terminalOf, warn, writeResult } from "../context.js";
import { warnOfUnreadableRows } from "../source.js";

interface Flags {
  readonly project?: string;
  readonly region?: string;
  readonly job?: string;
  readonly format: "text" | "json" | "html";
  readonly out?: string;
  readonly all?: boolean;
}

interface Loaded {
  readonly jobs: Job[];
  readonly lastJobMs?: number;
  readonly columns?: ReadonlySet<string>;
  /** The source of the other jobs that ran at the same time, if there is one. */
  readonly others?: SourceRequest;
}

async function fromFile(path: string, { project, region, job }: Flags, config: Config): Promise<Loaded> {
  const { readJobs } = await import("../../sources/file/index.js");
  const { describeUnknownColumns } = await import("../../sources/file/column-warnings.js");
  let columns: Loaded["columns"];
  const onNotes = (notes: SourceNotes) => {
    warnOfUnreadableRows(notes);
    columns = notes.columns;
    const unknown = columns && describeUnknownColumns(columns);
    if (unknown) warn(unknown);
  };
  const all = await readJobs([path], { ...config, project, region, onNotes });
  const jobs = chooseJobs(all, job && (parseJobReference(job)?.jobId ?? job));
  if (job === undefined && jobs.length < all.length) {
    warn(
      `The input has ${plural(all.length, "job")}, and this is the costliest. Choose another with --job, or audit them all.`,
    );
  }
  const last = largest(all.filter(isDated), endOf);
  const canAudit = last !== undefined && columns?.has("job_id");
  // A pipe cannot be read a second time.
  const hasOthers = jobs.length < all.length && canAudit && path !== "-" && statSync(path).isFile();
  return {
    jobs,
    columns,
    lastJobMs: last && endOf(last),
    others: hasOthers ? { files: [path], project, region } : undefined,
  };
}

async function load(target: string, flags: Flags, config: Config): Promise<Loaded> {
  // An argument that is not a valid job id is treated as a file, so that a mistyped path gives a file error.
  const reference = target === "-" || existsSync(target) ? undefined : parseJobReference(target);
  if (!reference) return fromFile(target, flags, config);

  const location = locateJob(reference, flags, config);
  if (!location) {
    throw new InputError(
      `There is no file ${target}. To fetch it as a job, give --project and --region, or its whole id: PROJECT:LOCATION.JOB_ID.`,
    );
  }
  const { fetchJobs } = await import("../../sources/bigquery/index.js");
  const jobs = await fetchJobs(config, location);
  const projects = [...config.projects, { id: location.project, regions: [location.region] }];
  return {
    jobs: flags.job === undefined ? jobs : chooseJobs(jobs, flags.job),
    others: { projects },
  };
}

export function register(program: Command): void {
  program
    .command("inspect")
    .description("show one job's plan, findings and fixes")
    .argument(
      "<job-or-file>",
      'a job id, PROJECT:LOCATION.JOB_ID, a console link, or an exported file ("-" is standard input)',
    )
    .option("--project <id>", "the job's project", parserOf(projectId))
    .option("--region <region>", "its region, such as us or europe-west2", parserOf(region))
    .option("--job <id>", "which job of a file or a script to show (default: the costliest)")
    .addOption(formatOption("text", "json", "html"))
    .option("--out <file>", "write the result to a file")
    .option("--all", "in text, list every stage, and every child of a script")
    .action(async (target: string, flags: Flags, command: Command) => {
      const config = await configOf(command);
      const loaded = await load(target, flags, config);
      const { jobs, columns, others } = loaded;
      const errors: RuleError[] = [];
      const judged = judgeJobs(jobs, config, nowOf(command, loaded), errors);
      const findings = others ? await attachNeighbours(judged, () => openSource(config, others)) : judged;
      for (const { rule, message } of errors) warn(`The rule ${rule} failed: ${message}`);
      const calendar = calendarOf(config);
      const { rules } = config.registry;
      const render = {
        text: () =>
          renderInspection(jobs, findings, {
            calendar,
            rules,
            columns,
            terminal: terminalOf(flags.out),
            all: flags.all,
          }),
        json: () => asJson(inspectionOf(jobs, findings)),
        html: async () =>
          (await import("../../reports/html/index.js")).renderJobReport(jobs, findings, calendar, rules),
      };
      await writeResult(await render[flags.format](), flags.out);
    });
}
