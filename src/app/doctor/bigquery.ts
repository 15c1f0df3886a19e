// Checks that each project's job history and reservations can be read, and estimates the monthly cost.
import pLimit from "p-limit";
import { sentences } from "../../base/text.js";
import { formatBytes, formatCount, formatDuration, formatSlotTime, formatUsd, plural } from "../../base/units.js";
import type { Config } from "../../config/index.js";
import { findRegions } from "../../google/remedies.js";
import type { Check } from "../../reports/terminal/doctor.js";
import { type AdminScope, adminKey, adminScopesOf } from "../../reservations/id.js";
import type { Forecast } from "../../sources/bigquery/forecast.js";
import { BigQueryError, type Probe, probeAdmin, probeScope } from "../../sources/bigquery/index.js";
import { parentOf } from "../../sources/bigquery/parent.js";
import { scaleCost, sumCosts } from "../../usage/cost.js";
import { priceUse, ratesAt } from "../../usage/pricing.js";
import { type Scope, scopesOf } from "../../workloads/scope.js";
import { failed, remedyFor } from "./check.js";
import { checkDiscovery } from "./discovery.js";
import { checkQueries } from "./queries.js";

const DAYS_A_MONTH = 365 / 12;

const PREVIOUS_SLOT_MS_NOTES: Record<Probe["avgPreviousSlotMs"], string> = {
  present: "is available, so a regression can be found before slotwatch has a baseline of its own",
  null: "is empty, so regressions are judged against slotwatch's own history alone",
  absent: "is not offered here, so regressions are judged against slotwatch's own history alone",
  unknown: "could not be looked for, as no job had performance insights",
};

const subjectOf = ({ project, region }: Scope) => `BigQuery ${project}/${region}`;

function checkHistory(scope: Scope, { jobs, jobsWithPlan, avgPreviousSlotMs, windowMs, slowDay }: Probe): Check {
  const [subject, period] = [subjectOf(scope), `in the last ${formatDuration(windowMs)}`];
  if (jobs === 0) {
    const message = `No jobs ${period}. BigQuery answers a wrong region with no rows and no error.`;
    return { subject, status: "warning", message, remedy: findRegions(scope.project) };
  }
  if (slowDay) {
    const message = `A whole day does not fit in one query, so a backfill will be slow, in shorter slices. ${slowDay}`;
    return { subject, status: "warning", message };
  }
  const plans = jobsWithPlan
    ? `Plans are available, for ${formatCount(jobsWithPlan)} of them.`
    : "None has a plan, so only the rules that read history can fire. Loads, cache hits and queries under row-level security have none.";
  return {
    subject,
    status: jobsWithPlan ? "ok" : "warning",
    message: `Every query ran. ${plural(jobs, "job")} ${period}. ${plans} avg_previous_slot_ms ${PREVIOUS_SLOT_MS_NOTES[avgPreviousSlotMs]}.`,
  };
}

/** A reservation may serve several projects, so one project's audit can queue behind another's jobs. */
function checkSharedReservations(probes: readonly Probe[]): Check[] {
  const watched = new Set(probes.flatMap(({ reservations }) => reservations));
  const shared = new Set(probes.flatMap(({ ownReservation: own }) => (own && watched.has(own) ? [own] : [])));
  return [...shared].map((reservation) => ({
    subject: `Reservation ${reservation}`,
    status: "warning",
    message:
      "slotwatch's own queries run in this reservation, which it watches. When it is full, the alert that says so waits too.",
    remedy: {
      advice: "Set bigquery.billingProject (billing_project_id in Terraform) to a project that is billed on demand.",
    },
  }));
}

/** Only a warning: without the timeline, slotwatch still works, and prices the slots that jobs used. */
async function checkAdmin(config: Config, scope: AdminScope, nowMs: number, address?: string): Promise<Check> {
  const subject = `Admin project ${adminKey(scope)}`;
  const { timelines, unread, withoutCommitments, bytesBilled } = await probeAdmin(config, scope, nowMs);
  const { error } = unread[0] ?? withoutCommitments[0] ?? {};
  if (!error) {
    const message = `The timeline and the commitments can be read, for ${formatBytes(bytesBilled)} a cycle. The timeline has ${plural(timelines.length, "reservation")} now.`;
    return { subject, status: "ok", message };
  }
  const effect = unread[0]
    ? "Its reservations are priced by the slots that jobs used, which is less than Google bills."
    : "Its commitments are priced as pay as you go.";
  const remedy = error instanceof BigQueryError ? remedyFor(error, address) : undefined;
  const terraform =
    remedy?.command?.includes("resourceViewer") && "In Terraform, add it to reservation_admin_projects.";
  return { subject, status: "warning", message: sentences(effect, error.message, terraform), remedy };
}

function estimateCost(
  probes: readonly (Forecast & Pick<Scope, "region">)[],
  unread: number,
  { pricing }: Config,
): Check {
  const { onDemandBytes, reservedSlotMs, usd } = scaleCost(
    sumCosts(
      probes.map(({ region, ownReservation: reservation, bytesPerDay: bytes, slotMsPerDay: slotMs }) =>
        priceUse({ bytes, slotMs }, reservation ? "slots" : "bytes", ratesAt(pricing, { region, reservation })),
      ),
    ),
    DAYS_A_MONTH,
  );
  const parts = [
    probes.some((probe) => !probe.ownReservation) && `${formatBytes(onDemandBytes)} on demand`,
    probes.some((probe) => probe.ownReservation) && `${formatSlotTime(reservedSlotMs)} of reservations`,
  ];
  const unreadPart = unread ? `${plural(unread, "region")} that could not be read, ` : "";
  return {
    subject: "Cost",
    status: "ok",
    message:
      `Hourly audits would use about ${parts.filter(Boolean).join(" and ")} (${formatUsd(usd)}) a month, if each day is like yesterday (UTC). ` +
      `That counts one look-up a day of who held the slots. It leaves out ${unreadPart}the first backfill and the function itself.`,
  };
}

export async function checkBigQuery(config: Config, nowMs: number, address: string | undefined): Promise<Check[]> {
  const parent = parentOf(config);
  const discovery = parent && (await checkDiscovery(config, parent, nowMs, address));
  const scopes = [...scopesOf(config.projects), ...(discovery?.examined ?? [])];
  const probes: (Probe & Scope)[] = [];
  const refusing: Scope[] = [];
  const checks = await pLimit(config.bigquery.concurrency).map(scopes, async (scope) => {
    try {
      const probe = await probeScope(config, scope, nowMs);
      probes.push({ ...probe, ...scope });
      return checkHistory(scope, probe);
    } catch (error) {
      if (error instanceof BigQueryError && error.kind === "refused") refusing.push(scope);
      return failed(subjectOf(scope), error, error instanceof BigQueryError ? remedyFor(error, address) : undefined);
    }
  });
  const [readable] = [
    ...refusing,
    ...probes.map(({ project, region }) => ({ project, region })),
    ...(discovery?.refusing ?? []),
  ];
  if (discovery) checks.unshift(discovery.check);
  if (readable) checks.push(await checkQueries(config, readable, nowMs));
  if (probes.length === 0) return checks;
  const admins = adminScopesOf(
    probes.flatMap(({ reservations, region }) => reservations.map((reservation) => ({ reservation, region }))),
  );
  return [
    ...checks,
    ...(await pLimit(config.bigquery.concurrency).map(admins, (scope) => checkAdmin(config, scope, nowMs, address))),
    ...checkSharedReservations(probes),
    estimateCost([...probes, ...(discovery?.forecastRest(probes) ?? [])], scopes.length - probes.length, config),
  ];
}
