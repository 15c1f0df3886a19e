import { describe, expect, it } from "vitest";
import { DAY } from "../../src/base/units.js";
import { Ledger } from "../../src/findings/ledger.js";
import { START, finding } from "../rig/jobs.js";

const draft = (overrides) => Object.fromEntries(Object.entries(finding(overrides)).filter(([key]) => key !== "id"));

const seen = (severity, size, weight = size, more = {}) => ({
  finding: draft({ severity }),
  size,
  weight,
  expiresMs: START + 8 * DAY,
  state: null,
  ...more,
});

const typesOf = (...observations) => {
  const ledger = new Ledger();
  return observations.map((observation) => ledger.observe(observation, START)?.type ?? "-").join(" ");
};

it.each([
  ["nothing while nothing changes", [seen("warning", 3), seen("warning", 3), seen("warning", 5.9)], "opened - -"],
  [
    "each doubling since the last event",
    [3, 5, 6, 11, 12].map((size) => seen("warning", size)),
    "opened - worsened - worsened",
  ],
  ["a clear step up in severity", [seen("warning", 3, 0.7), seen("critical", 3, 1.1)], "opened worsened"],
  ["nothing of a wobble round a threshold", [seen("warning", 3, 0.95), seen("critical", 3, 1.05)], "opened -"],
  [
    "nothing of a return to a severity already reported",
    [seen("critical", 3), seen("warning", 2), seen("critical", 3)],
    "opened - -",
  ],
  [
    "growth that is still only info, once it is tenfold",
    [1, 9, 10].map((size) => seen("info", size)),
    "opened - worsened",
  ],
  [
    "each running job once",
    ["a", "a", "b"].map((id) => seen("warning", 1, 1, { finding: draft({ running: true, jobIds: [id] }) })),
    "opened - worsened",
  ],
])("reports %s", (_, observations, expected) => expect(typesOf(...observations)).toBe(expected));

it("remembers a closed finding for five weeks, so that a relapse is a reopening", () => {
  const relapseAfter = (days) => {
    const ledger = new Ledger();
    ledger.resolve(ledger.observe(seen("warning", 3), START).finding, { summary: "Fixed." }, START);
    ledger.forgetClosed(START + days * DAY, () => true);
    return ledger.observe(seen("warning", 3), START + days * DAY).type;
  };
  expect([relapseAfter(34), relapseAfter(36)]).toEqual(["reopened", "opened"]);
});

describe("between two workloads", () => {
  const on = (id) => seen("warning", 3, 3, { finding: draft({ workload: { id } }) });
  const openOn = (ledger, id, atMs = START) => ledger.observe(on(id), atMs).finding;

  it("a merge moves an open finding, which keeps its id", () => {
    const ledger = new Ledger();
    const { id } = openOn(ledger, "edit");
    expect(ledger.merge("edit", "old", START)).toEqual([]);
    expect(ledger.openFindings()).toMatchObject([{ id, workload: { id: "old" } }]);
  });

  it("a merge closes a duplicate, and names the finding that goes on", () => {
    const ledger = new Ledger();
    const [kept, duplicate] = [openOn(ledger, "old"), openOn(ledger, "edit")];
    expect(ledger.merge("edit", "old", START)).toMatchObject([
      { type: "expired", finding: { id: duplicate.id, expiry: { reason: "merged", mergedInto: kept.id } } },
    ]);
    expect(ledger.openFindings()).toEqual([kept]);
  });

  it("a merge keeps the fixed finding that it replaces, also after it is stored", () => {
    const ledger = new Ledger();
    const moved = openOn(ledger, "edit");
    const fixed = ledger.resolve(openOn(ledger, "old"), { summary: "Fixed." }, START).finding;
    ledger.merge("edit", "old", START);
    const restored = new Ledger();
    for (const entry of ledger.entries()) restored.restore(entry);
    expect([restored.get(fixed.id).finding, restored.find(fixed.rule, "old").finding.id]).toEqual([fixed, moved.id]);
  });

  it("an id that a split took away is not given out again, even once its finding is forgotten", () => {
    const ledger = new Ledger();
    const { id, rule } = openOn(ledger, "old");
    ledger.split("old", "edit");
    expect(ledger.idOf(rule, "old")).not.toBe(id);
    ledger.resolve(ledger.get(id).finding, { summary: "Fixed." }, START);
    ledger.forgetClosed(START + 40 * DAY, () => true);
    expect(ledger.entries()).toEqual([]);
    expect(openOn(ledger, "old", START + 40 * DAY).id).not.toBe(id);
  });
});
