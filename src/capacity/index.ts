// Answers `slotwatch capacity`: each reservation's bill and advice, and each project's cost on demand and on editions.
import { groupBy } from "../base/collections.js";
import { InputError } from "../base/errors.js";
import { DAY, MINUTE, floorTo, formatDuration, isoTime } from "../base/units.js";
import { heldHours, splitByAdmin } from "../reservations/bill.js";
import { jobReservationKey, reservationKey } from "../reservations/id.js";
import { minuteAt, minuteStarts } from "../reservations/timeline.js";
import { slotHourPrice } from "../usage/prices.js";
import { type Context, advise } from "./advice.js";
import { billOf, totalOf } from "./bills.js";
import { sumAll } from "./column.js";
import type { CapacityInput, Question } from "./input.js";
import { listNotes, listWarnings, mayMissProjects } from "./notes.js";
import { type Member, type Pool, poolOf } from "./pool.js";
import { mergeShares, priceOnDemandProjects, shareBill } from "./projects.js";
import { chargeIdleSlots, rankRaisers } from "./raisers.js";
import { replay } from "./replay.js";
import type { CapacityReport, ReservationCapacity } from "./result.js";
import { type Span, supplyOf } from "./supply.js";
import { errorsOf, findRefusal } from "./trust.js";
import { figuresOf, measureUse, seriesOf } from "./use.js";

/** The views keep 180 days. Memory grows with the period, so a stray date must not stretch it. */
const MAX_PERIOD_MS = 190 * DAY;

/** What the reservations' timelines cover, or with none what the jobs do. */
function spanOf({ timelines, demand, fromMs, toMs }: CapacityInput): Span {
  const starts = [...minuteStarts(timelines, fromMs, toMs)].filter((ms) => timelines.some((one) => minuteAt(one, ms)));
  const jobs = demand.range ?? { fromMs: Infinity, toMs: 0 };
  const firstMs = starts[0] ?? floorTo(Math.max(fromMs, jobs.fromMs), MINUTE);
  const lengthMs = (starts.at(-1) ?? Math.min(toMs, jobs.toMs) - 1) + 1 - firstMs;
  if (!(lengthMs > 0))
    throw new InputError("No job ran in this period. Check --since and --as-of, the projects and the region.");
  if (lengthMs > MAX_PERIOD_MS)
    throw new InputError(
      `The input spans ${formatDuration(lengthMs)}. Choose at most 180 days with --since and --as-of.`,
    );
  return { fromMs: firstMs, minutes: Math.ceil(lengthMs / MINUTE) };
}

function priceOf({ reservation: { id, region }, supply: { edition } }: Member, { pricing }: Question) {
  return slotHourPrice(pricing, { region, edition, reservation: id });
}

function reportOn(pool: Pool, fluid: Context["fluid"], input: CapacityInput, question: Question) {
  const replays = replay(pool);
  const checked = pool.members.map((member) => {
    const errors = errorsOf(member, replays, priceOf(member, question).usd);
    return { member, errors, refusal: findRefusal(member, errors, input, question) };
  });
  const refusals = new Map(checked.map(({ member, refusal }) => [member, refusal]));
  return checked
    .filter(({ member }) => isAsked(member.reservation, question))
    .map(({ member, errors, refusal }) => {
      const { reservation, supply, model } = member;
      const { usd: usdPerSlotHour, basis: priceBasis } = priceOf(member, question);
      const [use, billedUsd] = [measureUse(member), totalOf(member.bill)];
      const jobs = chargeIdleSlots(member, use);
      const advice = advise(member, { pool, replays, refusals, fluid, question });
      const result: ReservationCapacity = {
        ...{ id: reservation.id, edition: supply.edition, hours: sumAll(supply.covered) / 60, jobs: jobs.length },
        ...{ usdPerSlotHour, priceBasis, billedUsd, ...figuresOf(member, use) },
        ...{ raisers: rankRaisers(jobs, usdPerSlotHour), model, ...errors, ...advice },
        mayMissProjects: mayMissProjects(member, input),
        notes: [
          ...advice.notes,
          ...(advice.recommended || advice.whatIf ? listNotes(member, input, question.calendar) : []),
        ],
      };
      const sharedUsd = refusal?.reason === "missing-projects" ? null : billedUsd;
      const bill = { jobs, region: reservation.region, billedUsd: sharedUsd, usdPerSlotHour };
      return { result, series: seriesOf(member, use), shares: shareBill(bill, question.pricing) };
    });
}

const isAsked = ({ id, name }: Member["reservation"], { reservation }: Question) =>
  reservation === undefined || [id, name].some((one) => one.toLowerCase() === reservation.toLowerCase());

export function analyseCapacity(input: CapacityInput, question: Question): CapacityReport {
  const { demand, timelines } = input;
  const { pricing, maxSlowdown } = question;
  if (question.reservation !== undefined && !timelines.some((one) => isAsked(one, question))) {
    const known = timelines.map(({ id }) => id).join(", ") || "none";
    throw new InputError(`There is no reservation "${question.reservation}". The input has: ${known}.`);
  }
  const span = spanOf(input);
  const toMs = span.fromMs + span.minutes * MINUTE;
  const held = heldHours(input, { fromMs: span.fromMs, toMs, offsetMs: 0 });
  const named = groupBy(demand.jobs, jobReservationKey);

  const reports = splitByAdmin(input).admins.flatMap((admin) => {
    if (!admin.timelines.some((one) => isAsked(one, question))) return [];
    const hours = held.hours.filter(({ region }) => region === admin.region);
    const candidates = admin.timelines.flatMap((reservation) => {
      const supply = supplyOf(reservation, span);
      const bill = billOf(reservation.id, hours, pricing);
      return supply ? { reservation, supply, bill, named: named.get(reservationKey(reservation)) ?? [] } : [];
    });
    const pools = [...groupBy(candidates, ({ supply }) => supply.edition)].map(([edition, members]) =>
      poolOf(members, admin.commitments.get(edition) ?? [], demand, span),
    );
    const fluid = pools.flatMap(({ members }) =>
      members.flatMap((one) => (one.model.fluid ? one.reservation.name : [])),
    );
    return pools.flatMap((pool) => reportOn(pool, fluid, input, question));
  });
  reports.sort((a, b) => b.result.billedUsd - a.result.billedUsd);

  const onDemand = question.reservation === undefined ? priceOnDemandProjects(demand, span, pricing) : [];
  const projects = [...mergeShares(reports.flatMap(({ shares }) => shares)), ...onDemand];
  return {
    result: {
      schemaVersion: 1,
      period: { from: isoTime(span.fromMs), to: isoTime(toMs) },
      maxSlowdown,
      reservations: reports.map(({ result }) => result),
      projects: projects.sort((a, b) => b.slotHours - a.slotHours),
      warnings: [...input.warnings, ...held.warnings, ...listWarnings(input, held.hours, question)],
      bytesBilled: input.bytesBilled,
    },
    series: new Map(reports.map(({ result, series }) => [result, series])),
  };
}
