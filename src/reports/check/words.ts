// Words the result of `slotwatch check`, for both the terminal and a pull request's comment.
import { groupBy } from "../../base/collections.js";
import { formatChange, formatCount, formatUsd, plural } from "../../base/units.js";
import type { CheckResult, ModelCheck } from "../../check/result.js";
import { PRICE_BASES } from "../../usage/cost.js";
import { describeBases } from "../cost-words.js";

/** Marks a name, which is the user's text, so that it stays text. */
export type Quote = (name: string) => string;

const MAX_NAMED = 5;

export function listNames(names: readonly string[], quote: Quote): string {
  const more = names.length > MAX_NAMED ? ` and ${formatCount(names.length - MAX_NAMED)} more` : "";
  return names.slice(0, MAX_NAMED).map(quote).join(", ") + more;
}

/** The models that have a change or a note, the largest change first. */
export const listNotable = ({ models }: CheckResult): ModelCheck[] =>
  models
    .filter(({ usdPerMonth, rows, compared, notes }) => usdPerMonth || rows || (!compared && notes.length > 0))
    .sort((a, b) => Math.abs(b.usdPerMonth ?? 0) - Math.abs(a.usdPerMonth ?? 0));

export function describeTotal({ usdPerMonth, models }: CheckResult): string {
  if (models.length === 0) return "dbt built no model";
  if (!models.some(({ compared }) => compared)) return "The change in monthly cost is not known";
  if (Math.abs(usdPerMonth) < 0.005) return "No change in monthly cost was found";
  return `This change ${usdPerMonth > 0 ? "adds" : "saves"} about ${formatUsd(Math.abs(usdPerMonth))} a month`;
}

export function formatMonthlyChange({ usdPerMonth }: ModelCheck): string {
  if (usdPerMonth === null) return "not known";
  return Math.abs(usdPerMonth) < 0.005 ? "$0" : `${usdPerMonth > 0 ? "+" : "-"}${formatUsd(Math.abs(usdPerMonth))}`;
}

export const formatBuild = ({ build }: ModelCheck): string | undefined =>
  build && formatChange(build.before, build.after, build.unit);

export const formatProduction = ({ production }: ModelCheck): string | undefined =>
  production && `${formatUsd(production.usdPerMonth)} for ${plural(Math.round(production.runsPerMonth), "run")}`;

export const listRemarks = ({ reason, rows, notes, downstream }: ModelCheck, quote: Quote): string[] => [
  ...(reason ? [reason] : []),
  ...(rows ? [`Rows written: ${formatCount(rows.before)} → ${formatCount(rows.after)}.`] : []),
  ...notes,
  ...(downstream.length > 0 ? [`Downstream: ${listNames(downstream, quote)}.`] : []),
];

/** A line for the models that did not change, and one for each reason that the others were not compared. */
export function describeOthers(result: CheckResult, quote: Quote): string[] {
  const notable = new Set(listNotable(result));
  const others = result.models.filter((model) => !notable.has(model));
  return Array.from(
    groupBy(others, ({ reason }) => reason),
    ([reason, same]) => {
      const names = listNames(
        same.map(({ id }) => id),
        quote,
      );
      return reason ? `Not compared: ${names}. ${reason}` : `Within the usual spread: ${names}.`;
    },
  );
}

/** Undefined when no model was compared. */
export function describeMethod({ models, comparedWith }: CheckResult): string | undefined {
  const compared = models.filter((model) => model.compared);
  if (compared.length === 0) return undefined;
  const bases = PRICE_BASES.filter((basis) => compared.some(({ production }) => production?.pricedBy.includes(basis)));
  const method =
    comparedWith === "base"
      ? "The ratio of CI's build to the base's is applied to production's cost"
      : "CI's build is compared with production's usual one";
  const slots = compared.some(({ build }) => build?.unit === "slot-ms")
    ? " Inside a reservation's baseline, a change in slot time does not reach the bill."
    : "";
  return `${method}. A month is 30 days${bases.length > 0 ? `, ${describeBases(bases)}` : ""}.${slots}`;
}
