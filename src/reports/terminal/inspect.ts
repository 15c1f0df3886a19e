// Renders the result of `slotwatch inspect` for the terminal.
import { type Calendar, formatTime } from "../../base/calendar.js";
import { formatBytes, formatDuration, formatSlotTime, plural } from "../../base/units.js";
import type { Finding } from "../../findings/finding.js";
import type { RuleFacts } from "../../findings/groups.js";
import { describeBilling, isDated } from "../../job/facts.js";
import { type Job, type JobError, elapsedMsOf, isScript } from "../../job/job.js";
import { planOf } from "../../job/plan/index.js";
import { renderFindings } from "./finding.js";
import { renderStages, shown, slotColumns, tabulate } from "./stages.js";
import { type Terminal, colorsOf, plain, wrap } from "./style.js";

/** How many of a script's costliest children are listed, and how many have their plans shown. */
const LISTED_CHILDREN = 30;
const DRAWN_CHILDREN = 3;

export interface InspectOptions {
  readonly calendar: Calendar;
  readonly terminal: Terminal;
  readonly rules: RuleFacts;
  /** The columns of the file that the jobs came from. */
  readonly columns?: ReadonlySet<string>;
  /** Every stage and every child. */
  readonly all?: boolean;
}

export function whyNoPlan(job: Job, columns?: ReadonlySet<string>): string {
  if (isScript(job)) return "A script has no plan: its children hold the plans, and none was found in the input.";
  if (job.cacheHit) return "No plan: the cache answered.";
  if (job.type && job.type !== "QUERY") return `No plan: this is a ${job.type} job.`;
  if (job.state === "PENDING") return "No plan: the job has not started.";
  if (columns && !columns.has("job_stages")) return "No plan: the input has no job_stages.";
  if (job.error) return "No plan: the job failed, and the input has none for it.";
  return "No plan: a dry run, row-level security, a jobs.list page or an export without job_stages leaves none.";
}

/** `Failed (timeout): ...`, with whichever of the two parts the input has. */
export const describeError = ({ reason, message }: JobError): string =>
  `Failed${reason && ` (${reason})`}${message && `: ${message}`}`;

function renderHeader(job: Job, { calendar, terminal }: InspectOptions): string {
  const { bold, red } = colorsOf(terminal);
  const line = (...facts: (string | false | undefined)[]) => wrap(plain(facts.filter(Boolean).join(" · ")), terminal);
  return [
    bold(plain(`Job ${job.id}`)),
    line(job.project, job.region, describeBilling(job), job.principal),
    line(
      job.statementType ?? job.type,
      job.state !== "DONE" && job.state.toLowerCase(),
      isDated(job) && formatTime(job.createdMs, calendar),
      shown(elapsedMsOf(job), formatDuration),
      shown(job.slotMs, formatSlotTime),
      shown(job.bytesProcessed, (bytes) => `${formatBytes(bytes)} read`),
    ),
    job.error && red(line(describeError(job.error))),
  ]
    .filter(Boolean)
    .join("\n");
}

function renderJob(job: Job, findings: readonly Finding[], options: InspectOptions): string {
  const { terminal, all } = options;
  const plan = planOf(job);
  const blamed = findings.filter(({ jobIds }) => jobIds.includes(job.id)).map(({ stage }) => stage);
  const body = plan
    ? renderStages(job, plan, terminal, { blamed, all })
    : wrap(plain(whyNoPlan(job, options.columns)), terminal);
  return `${renderHeader(job, options)}\n\n${body}`;
}

function renderChildren(children: readonly Job[], findings: readonly Finding[], options: InspectOptions): string[] {
  const { terminal, all } = options;
  const costliest = children.toSorted((a, b) => (b.slotMs ?? 0) - (a.slotMs ?? 0));
  const blamed = new Set(findings.flatMap(({ jobIds }) => jobIds));
  const pick = (limit: number) => {
    const top = new Set(costliest.slice(0, all ? undefined : limit));
    return children.filter((job) => top.has(job) || blamed.has(job.id));
  };
  const listed = pick(LISTED_CHILDREN);
  const [header = "", ...lines] = tabulate(listed, [
    { title: "Child", left: true, cell: ({ id }) => id },
    {
      title: "Statement",
      left: true,
      cell: (job) => `${job.statementType ?? ""}${job.error ? " (failed)" : ""}`.trim(),
    },
    ...slotColumns(listed, (job) => job.slotMs, { ...terminal, width: 0 }),
    { title: "Elapsed", cell: (job) => shown(elapsedMsOf(job), formatDuration) },
  ]);
  const unlisted = children.length - listed.length;
  const more = unlisted > 0 ? [`and ${plural(unlisted, "cheaper child", "cheaper children")} (--all lists them)`] : [];
  const drawn = pick(DRAWN_CHILDREN).filter(({ stages }) => stages);
  return [
    [colorsOf(terminal).bold(header), ...lines, ...more].join("\n"),
    ...drawn.map((job) => renderJob(job, findings, options)),
  ];
}

/** `jobs` is one job, or a script followed by its children. The script itself may be missing. */
export function renderInspection(jobs: readonly Job[], findings: readonly Finding[], options: InspectOptions): string {
  const { terminal } = options;
  const { bold } = colorsOf(terminal);
  const [first, ...others] = jobs;
  if (!first) return "";
  const plans =
    others.length === 0
      ? [renderJob(first, findings, options)]
      : first.id === others[0]?.parentId
        ? [renderHeader(first, options), ...renderChildren(others, findings, options)]
        : [bold(plain(`Children of script ${first.parentId ?? ""}`)), ...renderChildren(jobs, findings, options)];
  const findingSections =
    findings.length > 0
      ? [
          bold(plural(findings.length, "finding")),
          renderFindings(findings, terminal, { rules: options.rules, allFixes: true }),
        ]
      : [
          jobs.some(({ stages }) => stages)
            ? "No findings."
            : "Little could be judged without a plan, and nothing was found.",
        ];
  return `${[...plans, ...findingSections].join("\n\n")}\n`;
}
