// Finds tables that are rebuilt more often than they are read.
import { WEEKDAYS, weekdayOf } from "../../base/calendar.js";
import { sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { DAY, HOUR, WEEK, plural } from "../../base/units.js";
import { reschedule } from "../../fixes/schedule.js";
import { type GraphStep, type Table, listUseHours } from "../../tables/table.js";
import {
  MIN_SPARE_SHARE,
  OVERWRITES,
  describeRuns,
  findBuilder,
  formatRate,
  isBuiltAnew,
  listCostlyTables,
  listStepsOfBuild,
  replacesTable,
  spread,
} from "../rebuilds.js";
import { inWeek } from "../repeats.js";
import { type SavingKind, sameShare } from "../saving.js";
import { filtersByTime, findClockCall, findWholeText } from "../sql-clues.js";
import { type SavingsView, nameOf } from "../view.js";

const ID = "unread-builds";
/** One week does not show that the reads keep to a pattern. */
const MIN_HISTORY_MS = 2 * WEEK;

interface Demand {
  readonly builder: GraphStep;
  /** In the view's week. */
  readonly runs: number;
  readonly needed: number;
  /** The hours of the builds that are needed, in all known weeks. */
  readonly hours: readonly number[];
  /** It is read only by builds that could themselves run less often. */
  readonly isUpstream: boolean;
}

/** The jobs do not say whether a query with a destination appends. One that selects no new days would only add duplicates. */
function seemsToOverwrite(builder: GraphStep, table: Table): boolean {
  const text = builder.tables.mode === "unknown" && isBuiltAnew(table) ? findWholeText(builder) : undefined;
  return text !== undefined && !text.includes("@") && !findClockCall(text) && !filtersByTime(text);
}

function findDemand(table: Table, known: ReadonlyMap<Table, Demand>, view: SavingsView): Demand | undefined {
  const builder = findBuilder(table, view);
  if (!builder || !(replacesTable(builder, table) || seemsToOverwrite(builder, table)) || view.hasDeadline(table))
    return undefined;
  const reads = view.readsOf(table);
  const built = listUseHours(table.uses, "writeHours");
  if (view.nowMs - (built[0] ?? Infinity) < MIN_HISTORY_MS) return undefined;
  if (reads.targets.size + reads.unnamed().length === 0) return undefined;

  const fed = Array.from(reads.targets, (target) => view.graph.get(target)).map((one) => one && known.get(one));
  const isUpstream =
    reads.unnamed().length === 0 &&
    fed.every((one) => one !== undefined) &&
    !table.outputs.some((output) => view.findDismissal(ID, output.name, known.get(output)?.builder ?? builder));
  const read = isUpstream ? fed.flatMap((one) => one.hours) : reads.hours();

  // A schedule repeats each week, so a time of the week is needed if its build was read in any week.
  const lately = inWeek(built, view);
  const unitMs = lately.length > 7 ? HOUR : DAY;
  const timeOfWeek = (ms: number) => Math.floor((view.calendar.localMs(ms) % WEEK) / unitMs);
  const wanted = new Set(read.flatMap((ms) => built.findLast((builtMs) => builtMs <= ms) ?? []).map(timeOfWeek));
  const hours = built.filter((ms) => wanted.has(timeOfWeek(ms)));
  const runs = view.countRuns(builder);
  const readsAnHour = sumOf(table.readers, (step) => view.countRuns(step)) / Math.max(1, inWeek(read, view).length);
  const runsAnHour = Math.min(runs / lately.length, isUpstream ? 1 : readsAnHour);
  const needed = Math.max(1, inWeek(hours, view).length) * Math.max(1, runsAnHour);
  return needed <= (1 - MIN_SPARE_SHARE) * runs ? { builder, runs, needed, hours, isUpstream } : undefined;
}

/** `Monday to Friday`, or `on Monday and Thursday`. Nothing if it is needed every day. */
function describeDays({ hours }: Demand, { calendar }: SavingsView): string | false {
  const days = [...new Set(hours.map((ms) => weekdayOf(calendar.dayOf(ms))))].sort((a, b) => a - b);
  const names = days.flatMap((day) => WEEKDAYS[day] ?? []);
  if (days.length === 0 || days.length === WEEKDAYS.length) return false;
  return days.length > 2 && days.at(-1) === (days[0] ?? 0) + days.length - 1
    ? `${names[0]} to ${names.at(-1)}`
    : `on ${new Intl.ListFormat("en-GB").format(names)}`;
}

function describeTimes({ hours }: Demand, { calendar }: SavingsView): string {
  const times = [...new Set(hours.map((ms) => Math.floor((calendar.localMs(ms) % DAY) / HOUR)))].sort((a, b) => a - b);
  const [first, last] = [times[0], times.at(-1)].map((hour) => `${String(hour).padStart(2, "0")}:00`);
  if (times.length === 0) return "";
  return `The builds that are needed end in ${times.length > 1 ? `${plural(times.length, "hour")} of the day, from ${first} to ${last}` : `the hour from ${first}`}, ${calendar.timeZone}.`;
}

export const unreadBuilds: SavingKind = {
  id: ID,
  reduces: "runs",
  find(view) {
    if (!view.knowsAllJobs) return [];
    const found = spread<Demand>(listCostlyTables(view), "inputs", (table, known) => findDemand(table, known, view));
    return Array.from(found, ([table, demand]) => {
      const { builder, runs, needed, isUpstream } = demand;
      return {
        key: table.name,
        owner: builder,
        shares: sameShare(listStepsOfBuild(table, builder, view), 1 - needed / runs),
        describe: () => ({
          title: `${nameOf(table, builder)} is rebuilt ${formatRate(runs)}, and ${formatRate(needed)} would serve its readers`,
          tables: [table.name],
          certainty: "if",
          assumption: sentences(
            isUpstream
              ? "The tables that are built from it are rebuilt less often too."
              : "Its readers keep to their times or can use an older build, and none reads it through the Storage Read API or from another project.",
            builder.tables.mode === "unknown" && OVERWRITES,
          ),
          evidence: sentences(
            `In the last week, ${describeRuns(runs - needed, runs)} were replaced before ${isUpstream ? "a build that is needed" : "any query in the watched projects"} read them.`,
            view.readsOf(table).unnamed().length > 0 && "Copies and exports that may be of this table count as reads.",
            describeTimes(demand, view),
          ),
          fixes: [
            reschedule(
              builder.statement.identity.tool,
              "Rebuild it only before it is read",
              `Run it ${[formatRate(needed), describeDays(demand, view)].filter(Boolean).join(", ")}.`,
            ),
          ],
        }),
      };
    });
  },
};
