// Runs the rules whose subject is a budget. A budget spans projects, so this follows the batches of all of them.
import { calendarIn, isoDay, startOfDay } from "../base/calendar.js";
import { shortHash } from "../base/hash.js";
import { readBoundedRows } from "../usage/bounded-rows.js";
import { type BudgetUse, measureBudgets } from "../usage/budgets.js";
import { type DayRange, monthOf } from "../usage/days.js";
import { daysOfMonthCost, readMonth } from "../usage/month.js";
import type { Matcher } from "../workloads/matcher.js";
import { type Subject, poolSubject } from "../workloads/subject.js";
import { assignIncidents } from "./assign-incidents.js";
import { type BatchResult, createContext } from "./context.js";
import type { Settings } from "./settings.js";
import type { EngineState } from "./state.js";
import { trackWithRule } from "./track.js";

const DAYS_AFTER_MONTH = 7;

/** The one value that a budget's `match` names, so that routes by project or label send its findings to their team. */
const onlyValue = (globs: Matcher["project"]) => {
  const [value, another] = [globs ?? []].flat();
  return another === undefined && !/[*?{[]/.test(value ?? "") ? value : undefined;
};

function subjectOf({ budget: { name, match = {} }, month }: BudgetUse): Subject {
  const [project, region, principal] = [match.project, match.region, match.principal].map(onlyValue);
  const labels = Object.entries(match.labels ?? {}).flatMap(([key, globs]) => {
    const value = onlyValue(globs);
    return value === undefined ? [] : [[key, value] as const];
  });
  const id = shortHash("budget", name, isoDay(month));
  return {
    ...poolSubject({ subject: "budget" }, id, `budget ${name}`, { project, region, principal }),
    labels: Object.fromEntries(labels),
  };
}

/** The days that must be loaded for `checkBudgets`, if any. */
export function daysOfBudgets({ budgets = [], timeZone }: Settings, nowMs: number): DayRange | undefined {
  const calendar = calendarIn(timeZone);
  return budgets.length > 0 ? daysOfMonthCost(calendar.dayOf(nowMs), nowMs, calendar) : undefined;
}

export function checkBudgets(
  state: EngineState,
  settings: Settings,
  nowMs: number,
): Pick<BatchResult, "events" | "errors"> {
  if (!settings.budgets?.length) return { events: [], errors: [] };
  const context = createContext(state, settings, { untilMs: nowMs, summaries: [] });
  const { calendar } = context;
  const today = calendar.dayOf(nowMs);
  const current = readMonth(state.usage, today, nowMs, settings, readBoundedRows);
  // The last jobs of a month are read in the next one.
  const ended =
    today - current.range.fromDay < DAYS_AFTER_MONTH
      ? [{ range: monthOf(current.range.fromDay - 1), rows: current.rows }]
      : [];
  const daysKnown = today - (state.usage.firstDay ?? Infinity);
  for (const month of [...ended, current]) {
    const expiresMs = () => startOfDay(month.range.toDay, calendar) - 1;
    for (const use of measureBudgets(settings.budgets, month, state)) {
      for (const rule of context.rules) {
        if (rule.kind === "budget")
          trackWithRule(context, rule, { ref: subjectOf(use), expiresMs }, { ...use, daysKnown });
      }
    }
  }
  return { events: assignIncidents(context), errors: context.errors };
}
