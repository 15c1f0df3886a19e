// Writes the sentences and table cells of `capacity`, for the terminal and the HTML page alike.
import { type Calendar, formatTime } from "../base/calendar.js";
import { largest } from "../base/statistics.js";
import { capitalize, sentences } from "../base/text.js";
import { HOUR, formatCount, formatDuration, formatNumber, formatPercent, formatUsd, plural } from "../base/units.js";
import { ON_DEMAND_SLOTS } from "../capacity/projects.js";
import {
  type CapacityResult,
  type Forecast,
  PARTS,
  type ProjectCapacity,
  type Proposal,
  type Raiser,
  type ReservationCapacity,
} from "../capacity/result.js";
import type { Setting } from "../capacity/setting.js";
import { formatDollars, formatHours } from "./cost-words.js";
import type { TableColumn } from "./terminal/stages.js";

export interface Table<T> {
  readonly rows: readonly T[];
  readonly columns: readonly (TableColumn<T> & {
    /** A narrow screen leaves it out. */
    readonly minor?: boolean;
  })[];
}

const SHOWN_ROWS = 5;
const MONTH_HOURS = 30 * 24;

export const MODEL_CAVEAT =
  "The model follows Google's documentation, and has not been tested against a real autoscaler.";

export const formatShare = (share: number): string => `${Math.round(100 * share)}%`;

export const formatError = (share: number): string => (share < 0.001 ? "under 0.1%" : formatPercent(share));

export const formatSlowdown = (ratio: number): string => `${ratio.toFixed(2)}x`;

const slotHours = (hours: number) => formatHours(hours * HOUR);

export function describePeriod({ period: { from, to } }: CapacityResult, calendar: Calendar): string {
  const [fromMs, toMs] = [Date.parse(from), Date.parse(to)];
  return `${formatTime(fromMs, calendar)} to ${formatTime(toMs, calendar)} (${formatDuration(toMs - fromMs)})`;
}

export const describeSetting = ({ baseline, max, fluid }: Setting): string =>
  `baseline ${formatCount(baseline)}, max ${formatCount(max)}, fluid scaling ${fluid ? "on" : "off"}`;

export const describeReservation = ({ edition, current, jobs }: ReservationCapacity): string =>
  `${edition.toLowerCase().split("_").map(capitalize).join(" ")}, ${describeSetting(current)}. ${plural(jobs, "job")}.`;

export const idleUsdOf = ({ parts }: ReservationCapacity): number => parts.idleBaseline.usd + parts.idleAutoscale.usd;

export const missesJobs = ({ refusals }: ReservationCapacity): boolean =>
  refusals.some(({ reason }) => reason === "missing-projects" || reason === "no-jobs");

const PRICES = { list: "the list price", assumed: "the US price, as this region's is not known", user: "your price" };

export function describeBill(reservation: ReservationCapacity): string {
  const { billedUsd, billedSlotHours, usedSlotHours, borrowedSlotHours, usdPerSlotHour, priceBasis } = reservation;
  return sentences(
    `Billed ${formatUsd(billedUsd)} for ${formatNumber(billedSlotHours)} slot-hours. Its jobs used ${formatNumber(usedSlotHours)}` +
      (borrowedSlotHours > usedSlotHours / 100
        ? `, of which ${formatNumber(borrowedSlotHours)} were not its own.`
        : "."),
    missesJobs(reservation) && "Work that was not read counts as idle.",
    `Pay as you go is $${Number(usdPerSlotHour.toPrecision(4))} a slot-hour, ${PRICES[priceBasis]}.`,
  );
}

export function describeCeiling({ atCeilingMs, waitingAtCeilingMs, hours, current }: ReservationCapacity): string {
  const time = (ms: number) => `${formatDuration(ms)} (${formatError(ms / HOUR / hours)} of the time)`;
  if (current.max === current.baseline)
    return waitingAtCeilingMs > 0
      ? `Work waited for slots for ${time(waitingAtCeilingMs)}.`
      : "No work waited for slots.";
  if (atCeilingMs === 0)
    return "It never reached its ceiling, so a higher one would not help a job that was short of slots.";
  const waited =
    waitingAtCeilingMs > 0 ? `work waited for ${formatDuration(waitingAtCeilingMs)} of that` : "no work waited";
  return `It was at its ceiling for ${time(atCeilingMs)}, and ${waited}.`;
}

export function describeModel({ modelError, hourlyError, elapsedError, model, parts }: ReservationCapacity): string {
  const { overshoot, waitingShare, lagSeconds, holdSeconds, fluid } = model;
  const when = `${lagSeconds > 0 ? `after ${lagSeconds} s` : waitingShare < 1 ? "with no delay" : "at once"}${waitingShare < 1 ? ", in several steps" : ""}`;
  return sentences(
    `The forecasts are simulated. A replay of its own settings is ${formatError(modelError)} off the bill, ${formatError(hourlyError)} hour by hour, and ${formatError(elapsedError)} off the jobs' time.`,
    parts.usedAutoscale.slotHours + parts.idleAutoscale.slotHours > 0 &&
      `To match the bill, the simulation adds ${overshoot === 1 ? "" : `${formatShare(overshoot)} of `}the slots that jobs need ${when}, and ` +
        (fluid ? "releases them as soon as they are idle." : `keeps them for at least ${holdSeconds} s.`),
  );
}

const PART_NAMES: Readonly<Record<(typeof PARTS)[number], string>> = {
  usedBaseline: "Baseline, used",
  idleBaseline: "Baseline, idle",
  usedAutoscale: "Autoscale, used",
  idleAutoscale: "Autoscale, held but idle",
  unassignedCommitment: "Committed, in no baseline",
};

export const listParts = ({ parts, billedUsd }: ReservationCapacity) =>
  PARTS.filter((part) => parts[part].slotHours > 1e-6).map((part) => ({
    ...parts[part],
    name: PART_NAMES[part],
    isIdle: !part.startsWith("used"),
    share: parts[part].usd / billedUsd,
  }));

export const raiserTable = ({ raisers }: ReservationCapacity): Table<Raiser> => ({
  rows: raisers.slice(0, SHOWN_ROWS),
  columns: [
    { title: "Idle autoscale was raised by", left: true, cell: ({ name }) => name },
    { title: "Jobs", minor: true, cell: ({ jobs }) => formatCount(jobs) },
    { title: "Used slot-h", cell: (row) => slotHours(row.usedSlotHours) },
    { title: "Idle slot-h", cell: (row) => slotHours(row.idleSlotHours) },
    { title: "Idle cost", cell: ({ idleUsd }) => formatDollars(idleUsd) },
  ],
});

export interface Option {
  readonly label: string;
  readonly forecast: Forecast;
  /** Absent for today's setting. */
  readonly proposal?: Proposal;
}

/** Today's setting, then each forecast that differs from it. */
export function listOptions({ current, whatIf, recommended, withCommitment }: ReservationCapacity): Option[] {
  const optionOf = (label: string, proposal: Proposal) => ({ label, forecast: proposal, proposal });
  return [
    { label: "Today", forecast: current },
    ...(whatIf ? [optionOf("What if", whatIf)] : []),
    ...(recommended && changes(recommended, current) ? [optionOf("Recommended", recommended)] : []),
    ...(withCommitment?.commitment ? [optionOf("With a commitment", withCommitment)] : []),
  ];
}

/** One setting in place of a schedule of them is a change too, though it needs no statement. */
export const changes = (proposal: Proposal, current: Forecast): boolean =>
  proposal.ddl !== undefined || proposal.usd !== current.usd;

export function optionTable(reservation: ReservationCapacity): Table<Option> {
  const { current } = reservation;
  const formatChange = (usd: number) =>
    `${usd < current.usd ? "-" : "+"}${formatShare(Math.abs(usd / current.usd - 1))}`.replace(/^.0%/, "0%");
  return {
    rows: listOptions(reservation),
    columns: [
      { title: "Setting", left: true, cell: ({ label }) => label },
      { title: "Baseline", cell: ({ forecast }) => formatCount(forecast.baseline) },
      { title: "Max", cell: ({ forecast }) => formatCount(forecast.max) },
      { title: "Fluid", cell: ({ forecast }) => (forecast.fluid ? "on" : "off") },
      { title: "Cost", cell: ({ forecast }) => formatDollars(forecast.usd) },
      {
        title: "Change",
        minor: true,
        cell: ({ proposal }) => (proposal && current.usd > 0 ? formatChange(proposal.usd) : ""),
      },
      { title: "Job time", cell: ({ forecast }) => formatSlowdown(forecast.slowdown) },
    ],
  };
}

export const usdPerMonth = (usd: number, { hours }: ReservationCapacity): number => (usd * MONTH_HOURS) / hours;

/** What follows from the search when it gives no row: there is no advice, or nothing to change or to commit to. */
export function describeVerdict(reservation: ReservationCapacity, maxSlowdown: number): string {
  const { refusals, recommended, withCommitment, current, whatIf, edition } = reservation;
  if (!recommended)
    return sentences(
      "No advice.",
      ...refusals.map(({ message }) => message),
      whatIf ? "Do not rely on the forecast either." : "",
    );
  return sentences(
    !changes(recommended, current) &&
      `Keep today's setting: no other within ${formatSlowdown(maxSlowdown)} the job time saves more than 1%.`,
    withCommitment?.plan === "none" && edition !== "STANDARD" && "No new one-year commitment would pay.",
  );
}

function describeEffect(proposal: Proposal, reservation: ReservationCapacity): string {
  const { usd, slowdown, othersUsd, othersSlowdown = 1 } = proposal;
  const savedUsd = reservation.current.usd - usd;
  const amount = `${formatUsd(Math.abs(savedUsd))} in this period, or ${formatUsd(Math.abs(usdPerMonth(savedUsd, reservation)))} in 30 days`;
  const percent = Math.round(100 * (slowdown - 1));
  const saves =
    reservation.mayMissProjects && proposal.baseline < reservation.current.baseline ? "saves up to" : "saves";
  return sentences(
    Math.abs(savedUsd) < 0.005 ? "It costs the same." : `It ${savedUsd > 0 ? saves : "costs a further"} ${amount}.`,
    percent === 0
      ? "Jobs take as long as today."
      : `Jobs take ${Math.abs(percent)}% ${percent > 0 ? "more" : "less"} time in total.`,
    Math.abs(othersUsd) >= 0.01 &&
      `The cost includes ${formatUsd(Math.abs(othersUsd))} ${othersUsd > 0 ? "more" : "less"} on other reservations, which share idle slots or commitments with it.`,
    othersSlowdown >= 1.005 && `Another reservation's jobs take ${formatShare(othersSlowdown - 1)} more time.`,
  );
}

/** A paragraph on its cost, one on its commitment, and one for each deadline or pipeline that it harms. */
export function describeProposal(proposal: Proposal, reservation: ReservationCapacity) {
  const { commitment, latePipelines, missedDeadlines } = proposal;
  const more = latePipelines.length - SHOWN_ROWS;
  return {
    summary: [
      describeEffect(proposal, reservation),
      ...(commitment
        ? [
            `It commits ${plural(commitment.slots, "slot")} for a year, which costs ${formatUsd(commitment.totalUsd)} and cannot be cancelled. ` +
              `They break even if they are needed ${formatShare(commitment.breakEvenUse)} of the time. ` +
              `In this period of ${formatDuration(reservation.hours * HOUR)}, that was ${formatShare(commitment.use)}.`,
          ]
        : []),
    ],
    missed: missedDeadlines.map(
      ({ table, by, days, ofDays, maxLateMs }) =>
        `${table} would miss its ${by} deadline on ${days} of ${plural(ofDays, "day")}, by up to ${formatDuration(maxLateMs)}.`,
    ),
    late: [
      ...latePipelines.slice(0, SHOWN_ROWS).map(({ name, jobs, medianDelayMs, maxDelayMs }) => {
        const usually =
          medianDelayMs > 0 && medianDelayMs < maxDelayMs ? ` (usually ${formatDuration(medianDelayMs)})` : "";
        return `${name}${jobs > 1 ? `, the last of ${formatCount(jobs)} jobs,` : ""} ends up to ${formatDuration(maxDelayMs)} later${usually}.`;
      }),
      ...(more > 0 ? ["More pipelines end later, by less. --format json lists them."] : []),
    ],
  };
}

export const projectTable = ({ projects }: CapacityResult): Table<ProjectCapacity> => ({
  rows: projects,
  columns: [
    {
      title: "Project",
      left: true,
      cell: ({ project, region }) => [project ?? "unknown", region].filter(Boolean).join("/"),
    },
    { title: "Today", left: true, cell: ({ billing }) => billing.replace("-", " ") },
    { title: "Slot-hours", minor: true, cell: (row) => slotHours(row.slotHours) },
    {
      title: "On demand",
      cell: ({ onDemandUsd, unpricedJobs, jobs }) =>
        unpricedJobs === jobs ? "unknown" : `${formatDollars(onDemandUsd)}${unpricedJobs > 0 ? "*" : ""}`,
    },
    { title: "Editions", cell: ({ editionsUsd }) => (editionsUsd === null ? "unknown" : formatDollars(editionsUsd)) },
    { title: "With fluid", cell: ({ fluidUsd }) => (fluidUsd === undefined ? undefined : formatDollars(fluidUsd)) },
  ],
});

/** A smaller gap between the two ways of billing is within the error of the estimate. */
const LARGE_GAP = 1.5;

/** Says why the project with the largest gain from a change of billing has it. */
function describeGain(projects: readonly ProjectCapacity[], billing: ProjectCapacity["billing"]): string | undefined {
  const gains = projects.flatMap((row) => {
    const { onDemandUsd, editionsUsd, unpricedJobs, slotHours } = row;
    if (row.billing !== billing || editionsUsd === null || unpricedJobs > 0 || slotHours === 0) return [];
    const [today, other] = billing === "editions" ? [editionsUsd, onDemandUsd] : [onDemandUsd, editionsUsd];
    return today >= LARGE_GAP * other && today - other >= 1 ? { ...row, editionsUsd, gainUsd: today - other } : [];
  });
  const most = largest(gains, ({ gainUsd }) => gainUsd);
  if (!most) return undefined;
  const [name, rate] = [most.project ?? "An unnamed project", (usd: number) => formatUsd(usd / most.slotHours)];
  return billing === "editions"
    ? `${name} would cost less on demand than at today's setting. For each slot-hour that its jobs use, it pays ${rate(most.editionsUsd)} with the idle slots, and the bytes that they read would cost ${rate(most.onDemandUsd)}.`
    : `${name} would cost less on editions, which bill slot time and not bytes. Its jobs read many bytes with little work: they pay ${rate(most.onDemandUsd)} for each slot-hour, against ${rate(most.editionsUsd)} there.`;
}

export const listProjectNotes = ({ projects }: CapacityResult): string[] =>
  [
    describeGain(projects, "editions"),
    projects.some(({ billing }) => billing === "editions") &&
      "A project on editions has its share of the bill, idle slots included. Moving it does not shrink a baseline or a commitment.",
    describeGain(projects, "on-demand"),
    projects.some(({ billing }) => billing === "on-demand") &&
      `For a project on demand, editions means an Enterprise reservation of its own that autoscales from 0 to ${formatCount(ON_DEMAND_SLOTS)} slots, idle slots included. No bill was there to check that against.`,
    projects.some(({ unpricedJobs, jobs }) => unpricedJobs > 0 && unpricedJobs < jobs) &&
      "* This leaves out the jobs whose bytes are not known, as under row-level security.",
  ].filter((note) => typeof note === "string");
