// Explains each cause of a regression in words, with its fixes.
import { type Calendar, formatDay } from "../base/calendar.js";
import { capitalize, sentences } from "../base/text.js";
import type { Cause, Evidence } from "../findings/finding.js";
import { grownTable, sameEdit, suspectTable } from "../findings/shared-cause.js";
import type { Fix } from "../fixes/fix.js";
import { gainsFromIndex, metadataCacheFixes } from "../fixes/metadata-cache.js";
import { type Profile, traitsOf } from "../workloads/history/profile.js";
import { resolveTable } from "../workloads/statement-tables.js";
import { stableTableName } from "../workloads/table-names.js";
import { shortenTable } from "../workloads/tables.js";
import type { Statement, Workload } from "../workloads/workload.js";
import type { RunPoint } from "./run-series.js";
import { findSmallSide } from "./small-side.js";
import { diffOf } from "./sql-diff.js";
import type { WorkloadChange } from "./workload-change.js";

/** A cause in words, and what to try. */
export interface CauseExplanation {
  readonly cause: Cause;
  readonly explanation: string;
  readonly stage?: string | null;
  readonly evidence?: Omit<Evidence, "measures">;
  readonly fixes: readonly Fix[];
}

/**
 * Why a workload's cost rose. It is computed once and stored, because the profiles of the good runs are later
 * discarded.
 */
export type Diagnosis = Required<CauseExplanation>;

export interface DiagnosisInput {
  readonly workload: Workload;
  readonly calendar: Calendar;
}

const code = (names: readonly string[]) => names.map((name) => `\`${name}\``).join(" and ");

/** A rise in the bytes read that is worth a mention. */
export const NOTABLE_INPUT = 1.25;

const OPTIMIZATIONS: Readonly<Record<string, string>> = {
  semi_join_reduction:
    "Filter the large side by the keys of the small one before the join, with `WHERE key IN (SELECT key FROM small)`.",
  join_commutation: "Put the largest table first in the join and the smallest last.",
  join_pushdown: "Apply the selective join inside the subquery, before its aggregation.",
  parallelism_adjustment: "SQL cannot set the parallelism. BigQuery often applies it again after a few runs.",
};

/** The profiles of the last good run, and of the latest bad one. */
export interface Profiles {
  readonly good?: Profile;
  readonly bad?: Profile;
}

export const profilesOf = (before: readonly RunPoint[], after: readonly RunPoint[]): Profiles => ({
  good: before.findLast(({ run }) => run.profile)?.run.profile,
  bad: after.findLast(({ run }) => run.profile)?.run.profile,
});

export const compareRuns = (advice: string): Fix => ({
  kind: "compare-runs",
  title: "Compare a good run with a bad one",
  detail: `\`slotwatch compare\` sets their stages side by side. ${advice}`,
});

/** The command is not stored with the diagnosis, so that it always names the latest bad run. */
export const withCompareCommand = (fixes: readonly Fix[], command: string): Fix[] =>
  fixes.map((fix) => (fix.kind === "compare-runs" ? { ...fix, command } : fix));

function describePlan(
  { was, is, stages }: Extract<WorkloadChange, { cause: "plan-changed" }>,
  { good, bad }: Profiles,
): CauseExplanation {
  const tables = is?.tables.map(stableTableName) ?? [];
  const join = `The join${tables.length > 0 ? ` of ${code(tables)}` : ""}${is?.keys.length ? ` on ${code(is.keys)}` : ""}`;
  const how = is
    ? `${join} is now a ${is.strategy} join${was && was.strategy !== is.strategy ? `, not a ${was.strategy} join` : ""}.`
    : `It has ${stages[1]} stages, and had ${stages[0]}.`;
  const lostBroadcast = was?.strategy === "broadcast" && is?.strategy === "shuffle";
  const small = lostBroadcast ? findSmallSide(was, is, good, bad) : undefined;
  const smallName = small ? code([small.table]) : `the smaller ${tables.length > 0 ? `of ${code(tables)}` : "table"}`;
  const fix = lostBroadcast
    ? {
        title: "Make the small side small enough to broadcast again",
        detail: `Filter ${smallName}, or select fewer of its columns, before the join.`,
      }
    : {
        title: "Pin the good plan",
        detail:
          "Compare the two plans, and write the step that moved to a temporary table, so that the planner knows its size.",
      };
  return {
    cause: "plan-changed",
    explanation: sentences(
      `The plan changed. ${how}`,
      small && `Its small side is ${smallName}${small.size ? ` (${small.size} into the join)` : ""}.`,
      "The SQL is the same.",
    ),
    stage: is?.stage,
    evidence: { tables, keys: is?.keys },
    fixes: [fix],
  };
}

export function describeChange(
  change: WorkloadChange,
  workload: Workload,
  onset: RunPoint,
  profiles: Profiles,
  calendar: Calendar,
): CauseExplanation {
  const { cause } = change;
  const traits = profiles.bad && traitsOf(profiles.bad);
  switch (cause) {
    case "query-changed": {
      const statementOf = (id: string) => workload.statements.find(({ identity }) => identity.fingerprint === id);
      const [was, is] = [statementOf(change.from), statementOf(change.to)];
      const sqlDiff = diffOf(was?.identity.text, is?.identity.text);
      const principal = traits?.principal ?? is?.identity.principal;
      const when = `${formatDay(calendar.dayOf(onset.run.endMs))}${principal ? `, run by ${principal}` : ""}`;
      // A bracket or a comma that has moved says nothing by itself.
      const telling = sqlDiff.filter((line) => /[^\s(),]/.test(line.slice(2)));
      const first = telling
        .slice(0, 2)
        .map((line) => `${line.startsWith("+") ? "adds" : "drops"} \`${line.slice(2).replaceAll("`", "")}\``);
      const more = telling.length > 2 ? ", among other changes" : "";
      return {
        cause,
        explanation: `The SQL changed. The new version dates from ${when}.${first.length > 0 ? ` It ${first.join(" and ")}${more}.` : ""}`,
        evidence: { sqlDiff, ...(sqlDiff.length > 0 && { sharedCauses: [sameEdit(sqlDiff)] }) },
        fixes: [
          {
            title: "Review the edit",
            detail:
              "Revert it or rework it. If the new cost is the price of the change, accept it with `baselines` in the configuration.",
          },
        ],
      };
    }
    case "view-changed": {
      const { came, went } = change;
      const moves = [
        came.length > 0 && `now reads ${code(came)}`,
        went.length > 0 && `has stopped reading ${code(went)}`,
      ].filter(Boolean);
      const explanation =
        moves.length > 0
          ? `A view under it changed. The SQL is the same, but it ${moves.join(", and ")}.`
          : "A view under it changed, or the columns behind a `SELECT *`. The SQL and its tables are the same, but BigQuery gives it a new query hash.";
      return {
        cause,
        explanation,
        evidence: { tables: [...came, ...went] },
        fixes: [
          {
            title: "Review the view's new definition",
            detail: "Check that this query's filters still reach the tables under it.",
          },
        ],
      };
    }
    case "acceleration-lost": {
      const what = change.view ? `the materialized view \`${change.view}\`` : "BI Engine";
      const detail = change.view
        ? "Refresh the view, and check what changed in its base tables: an update or a delete invalidates it."
        : "Check the size of the BI Engine reservation, and its preferred tables.";
      return {
        cause,
        explanation: `${capitalize(what)} served it before, and does not now${change.reason ? ` (${change.reason})` : ""}.`,
        fixes: [{ title: `Get ${change.view ? "the view" : what} used again`, detail }],
      };
    }
    case "optimization-lost":
      return {
        cause,
        explanation: `BigQuery stopped applying \`${change.name}\`${/^(applied)?$/.test(change.detail) ? "" : ` (${change.detail})`}. The SQL is the same.`,
        fixes: [
          {
            title: "Write the optimization into the SQL",
            detail: OPTIMIZATIONS[change.name] ?? "Compare the two plans, and make the query do what the good one did.",
          },
        ],
      };
    case "metadata-cache-lost": {
      return {
        cause,
        explanation: `The column metadata index of \`${change.table}\` was used before, and is not now (${change.reason}).`,
        evidence: { tables: [change.table] },
        fixes: gainsFromIndex(traits?.statementType)
          ? metadataCacheFixes({ region: workload.latest.identity.region }, [
              { table: change.table, unusedReason: change.reason },
            ])
          : [
              compareRuns(
                "Google documents no gain from the index for this kind of statement, so look for another cause.",
              ),
            ],
      };
    }
    case "plan-changed":
      return describePlan(change, profiles);
  }
}

/** More tables than this are too many to list as candidates. */
const MAX_CANDIDATES = 4;
/** This many are kept, to find the one that other workloads with more input also read. */
const MAX_SUSPECTS = 10;

/** `grown` are the tables that may have grown, as a plan names them. It has one entry when the jobs show which did. */
export function describeInput(
  grown: readonly string[],
  { identity: { project }, tables }: Statement,
): CauseExplanation {
  const whole = grown.flatMap((table) => resolveTable(table, tables, project));
  const suspects = whole.map((table) => shortenTable(table, project));
  const isKnown = suspects.length === 1;
  const name = isKnown ? code(suspects) : "the table that grew";
  const isFew = suspects.length > 1 && suspects.length <= MAX_CANDIDATES;
  return {
    cause: "input-grew",
    explanation: sentences(
      `The input grew${isKnown ? `, most of all ${name}` : ""}.`,
      isFew && `The jobs do not show in which of ${code(suspects)}.`,
      "The SQL is the same, unless a literal changed.",
    ),
    evidence: isKnown
      ? { tables: grown, sharedCauses: whole.map((table) => grownTable(table, project)) }
      : { sharedCauses: whole.slice(0, MAX_SUSPECTS).map((table) => suspectTable(table, project)) },
    fixes: [
      {
        title: "Check the partition filter and the latest loads",
        detail: `Check that the filter on ${name} still prunes partitions, that no date range was widened, and that nothing upstream loaded it twice. If the growth is real, process only the new rows.`,
      },
    ],
  };
}

export const LOST_PRUNING: Fix = {
  title: "Check that the new SQL still prunes partitions",
  detail:
    "It reads more than the old one did. Look for a dropped filter, a function round the partition column, or a wider `SELECT`.",
};

export function unexplained(
  { good, bad }: Profiles,
  input: number,
  hasPast: boolean,
  sameSql: boolean,
): CauseExplanation {
  const [was, is] = [good && traitsOf(good), bad && traitsOf(bad)];
  const same = [
    sameSql && "the SQL (but not its literals)",
    input < Math.log(NOTABLE_INPUT) && "the bytes read",
    was?.stageCount && is?.stageCount && "the plan",
    was?.optimizations && is?.optimizations && "BigQuery's optimizations",
    was?.metadataCache && is?.metadataCache && "the metadata index",
  ].filter(Boolean);
  const grew = input >= Math.log(NOTABLE_INPUT) ? " The input grew too little to account for it." : "";
  return {
    cause: "unexplained",
    explanation: hasPast
      ? `No cause found.${same.length > 0 ? ` Ruled out: ${same.join(", ")}.` : ""}${grew}`
      : "No cause found: the good runs are older than the history that was read.",
    fixes: [
      compareRuns(
        "With the same SQL and bytes, look for data that changed shape: a hot key, or duplicate keys in a join.",
      ),
    ],
  };
}
