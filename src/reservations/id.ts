// Parses the id of a reservation.
import { groupBy } from "../base/collections.js";

/** Where reservations and commitments are administered. */
export interface AdminScope {
  readonly adminProject: string;
  /** In lower case. */
  readonly region: string;
}

export interface ReservationName extends AdminScope {
  readonly name: string;
}

/** `admin:US.name`, where the project may hold a colon too. Google's free pool, `default-pipeline`, has no such id. */
export function parseReservationId(id: string): ReservationName | undefined {
  const [, adminProject, region, name] = /^(.+):([^:.]+)\.([^:]+)$/.exec(id) ?? [];
  if (!adminProject || !region || !name) return undefined;
  return { adminProject: adminProject.toLowerCase(), region: region.toLowerCase(), name };
}

export const adminKey = ({ adminProject, region }: AdminScope): string => `${adminProject}/${region}`;

/** The same for every spelling of one reservation's id. */
export const reservationKey = (reservation: ReservationName): string => `${adminKey(reservation)}/${reservation.name}`;

/** The id of a failover reservation names the region where it was created, wherever the job ran. */
interface ReservedJob {
  readonly reservation?: string | null;
  readonly region?: string;
}

export function jobReservationKey(job: ReservedJob): string | undefined {
  const name = parseReservationId(job.reservation ?? "");
  return name && reservationKey({ ...name, region: job.region ?? name.region });
}

/** The admin projects and regions that bill these jobs, each once. After a failover, both regions do. */
export function adminScopesOf(jobs: readonly ReservedJob[]): AdminScope[] {
  const scopes = new Map<string, AdminScope>();
  for (const [job] of groupBy(jobs, ({ reservation, region }) => `${reservation} ${region}`).values()) {
    const name = parseReservationId(job.reservation ?? "");
    if (!name) continue;
    const { adminProject } = name;
    for (const region of [name.region, job.region ?? name.region])
      scopes.set(adminKey({ adminProject, region }), { adminProject, region });
  }
  return [...scopes.values()].sort((a, b) => adminKey(a).localeCompare(adminKey(b)));
}
