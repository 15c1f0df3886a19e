// Names the small side of a join that is no longer broadcast, and says how its size changed.
import { formatChange, formatValue } from "../base/units.js";
import type { JoinSummary } from "../job/plan/index.js";
import { type JoinInput, type Profile, joinInputsOf } from "../workloads/history/profile.js";
import { stableTableName } from "../workloads/table-names.js";

export interface SmallSide {
  readonly table: string;
  /** Such as `80 → 310 MiB`, where the plans have it. */
  readonly size?: string;
}

const sidesOf = (join: JoinSummary, profile: Profile | undefined): JoinInput[] =>
  (profile ? joinInputsOf(profile) : []).filter(
    ({ joinStage, table }) => joinStage === join.stage && join.tables.map(stableTableName).includes(table),
  );

/** Undefined when the sizes of two sides cannot be compared. */
function smallerOf([first, second]: readonly JoinInput[]): JoinInput | undefined {
  if (!first || !second) return first;
  const figure = (["bytes", "rows"] as const).find((name) => first[name] && second[name]);
  return figure && ((first[figure] ?? 0) < (second[figure] ?? 0) ? first : second);
}

function describeSize(before: JoinInput | undefined, after: JoinInput | undefined): string | undefined {
  const unit = after?.bytes ? "bytes" : "rows";
  const [was, is] = [before?.[unit], after?.[unit]];
  if (!is) return undefined;
  return was ? formatChange(was, is, unit) : `now ${formatValue(is, unit)}`;
}

/** The side that was broadcast came from an earlier stage. Where both did, it was the smaller. */
export function findSmallSide(
  was: JoinSummary,
  is: JoinSummary,
  good: Profile | undefined,
  bad: Profile | undefined,
): SmallSide | undefined {
  const [before, sidesNow] = [smallerOf(sidesOf(was, good)), sidesOf(is, bad)];
  const table = (before ?? (sidesNow.length > 1 ? smallerOf(sidesNow) : undefined))?.table;
  const after = sidesNow.find((side) => side.table === table);
  return table ? { table, size: describeSize(before, after) } : undefined;
}
