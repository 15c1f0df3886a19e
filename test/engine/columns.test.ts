import { expect, it } from "vitest";
import { parseConfig } from "../../src/config/index.js";
import { emptyState } from "../../src/engine/state.js";
import { cycle } from "../rig/engine.js";
import { daily, failing, model, timeOf } from "../rig/histories.js";

const jobs = daily(10, (day) => ({ ...model("orders"), ...((day === 5 || day === 6) && failing("notFound")) }));

/** The events of ten daily batches. Those from `firstDay` on come from files that have no `error_result`. */
function playWithoutErrorsFrom(firstDay) {
  const [state, config] = [emptyState(), parseConfig({})];
  return Array.from({ length: 10 }, (_, day) => {
    const columns = day >= firstDay ? new Set(["query", "total_slot_ms"]) : undefined;
    const { events } = cycle(state, jobs, timeOf(day), timeOf(day + 1), config, { columns });
    return events.map(({ type, finding }) => `${day} ${type} ${finding.rule}`);
  }).flat();
}

it("does not run a rule whose columns the input lacks", () => {
  expect(playWithoutErrorsFrom(0)).toEqual([]);
});

it("follows an open finding to its end, though the files of good days lack the column", () => {
  expect(playWithoutErrorsFrom(7)).toEqual(["5 opened pipeline-failure", "7 resolved pipeline-failure"]);
});
