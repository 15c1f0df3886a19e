// Groups the stored findings into the incidents of one week: those that are open, and those that closed in it.
import type { Calendar } from "../../base/calendar.js";
import type { EventType } from "../../findings/event.js";
import type { Finding } from "../../findings/finding.js";
import type { RuleFacts } from "../../findings/groups.js";
import { type Incident, groupByIncident, incidentIdOf } from "../../findings/incidents.js";
import type { LedgerEntry } from "../../findings/ledger.js";
import { outcomeOf } from "../incident-words.js";

export type Tracked = Pick<LedgerEntry, "finding" | "changes">;

export interface WeekIncident extends Incident {
  /** `open` has not changed this week. `over` ended with no weekly saving, as a spike or a failure does. */
  readonly status: "new" | "worse" | "open" | "fixed" | "over";
  /** It got this status after the week ended, so the next digest counts it. */
  readonly later: boolean;
  readonly silenced: boolean;
}

export interface WeekIncidents {
  /** Warning and critical incidents. The open ones come first, and then the largest impact. */
  readonly listed: readonly WeekIncident[];
  /** Every open incident, minor ones too. */
  readonly open: readonly Incident[];
  /** The findings that were fixed in the week, and in the `EARLIER_WEEKS` before it. */
  readonly fixed: Readonly<Record<"thisWeek" | "earlier", readonly Finding[]>>;
  /** How many incidents expired or were accepted in the week. */
  readonly retired: number;
}

/** The ledger keeps a closed finding for five weeks, and a digest may be sent two weeks after its Monday. */
export const EARLIER_WEEKS = 3;

const inWeek = (day: number) => day >= 0 && day <= 6;
const isNotable = ({ severity }: Pick<Incident, "severity">) => severity !== "info";

interface Context {
  readonly monday: number;
  readonly calendar: Calendar;
  readonly rules: RuleFacts;
  /** Ids of findings. */
  readonly silenced: ReadonlySet<string>;
}

export function incidentsOfWeek(tracked: readonly Tracked[], context: Context): WeekIncidents {
  const { monday, calendar, rules, silenced } = context;
  const changesOf = new Map(tracked.map(({ finding, changes }) => [finding, changes]));
  /** In days from Monday. A change is dated at the end of what was read, so midnight belongs to the day before. */
  const daysOf = (finding: Finding, ...types: EventType[]) =>
    (changesOf.get(finding) ?? []).flatMap(({ type, atMs }) =>
      types.includes(type) ? calendar.dayOf(atMs - 1) - monday : [],
    );
  const openedDay = (finding: Finding) => Math.max(...daysOf(finding, "opened", "reopened"));
  const closedDay = (finding: Finding) => Math.max(...daysOf(finding, "resolved", "expired"));

  function describeOpen(incident: Incident): WeekIncident {
    const { findings } = incident;
    // Many minor findings can make one incident that is not minor.
    const main = findings.some(isNotable) ? findings.filter(isNotable) : findings;
    const grew = main.some((one) => [openedDay(one), ...daysOf(one, "worsened")].some(inWeek));
    return {
      ...incident,
      status: main.every((one) => openedDay(one) >= 0) ? "new" : grew ? "worse" : "open",
      later: main.every((one) => openedDay(one) > 6),
      silenced: main.every(({ id }) => silenced.has(id)),
    };
  }

  const describeClosed = (incident: Incident): WeekIncident => ({
    ...incident,
    status: incident.findings.some((one) => outcomeOf(one) === "fixed") ? "fixed" : "over",
    later: incident.findings.every((one) => closedDay(one) > 6),
    silenced: false,
  });

  const all = [...changesOf.keys()];
  const incidentsOf = (keep: (finding: Finding) => boolean) => groupByIncident(all.filter(keep), rules);
  const isResolved = ({ resolution }: Finding) => resolution?.reason === "fixed";
  const open = incidentsOf(({ status }) => status === "open");
  const closed = incidentsOf((one) => isResolved(one) && closedDay(one) >= 0).filter(isNotable);
  const stillListed = new Set(open.filter(isNotable).map(({ id }) => id));
  const fixedIn = (from: number, to: number) =>
    all.filter((one) => outcomeOf(one) === "fixed" && closedDay(one) >= from && closedDay(one) < to);
  const retired = incidentsOf(
    (one) => one.status !== "open" && !isResolved(one) && inWeek(closedDay(one)) && !stillListed.has(incidentIdOf(one)),
  );
  return {
    listed: [
      ...open.filter(isNotable).map(describeOpen),
      // Part of an open incident gets a row of its own only for what it saves.
      ...closed.map(describeClosed).filter(({ id, status }) => status === "fixed" || !stillListed.has(id)),
    ],
    open,
    fixed: { thisWeek: fixedIn(0, 7), earlier: fixedIn(-7 * EARLIER_WEEKS, 0) },
    retired: retired.filter(isNotable).length,
  };
}
