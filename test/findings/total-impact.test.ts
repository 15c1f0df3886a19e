import { expect, it } from "vitest";
import { totalImpact, totalSaving } from "../../src/findings/total-impact.js";
import { finding, weeklyImpact } from "../rig/jobs.js";

const listed = (slotMs, usd) => ({ ...weeklyImpact(slotMs, usd), pricedBy: "list" });
const on = (id, usd, workload = {}) => finding({ workload: { id, ...workload }, impact: listed(null, usd) });
const pool = (subject, usd, where = {}) => on(subject, usd, { kind: "pool", subject, ...where });

const since = (onsetAt, one) => ({ ...one, evidence: { onsetAt } });
const reserved = (one) => ({ ...one, impact: { ...one.impact, slotMsPerWeek: 1 } });

const RESERVATION = pool("reservation", 100, { reservation: "admin:US.a", projects: ["example-shop", "ads"] });

it.each([
  ["nothing", [], 0],
  ["two workloads", [on("a", 10), on("b", 20)], 30],
  ["two findings on one workload", [on("a", 10), on("a", 25)], 25],
  ["workloads within their project", [on("a", 10), on("b", 20), pool("project", 100)], 100],
  ["workloads that exceed their project's finding", [on("a", 70), on("b", 80), pool("project", 100)], 150],
  ["a principal within its project", [pool("principal", 90), pool("project", 100)], 100],
  ["a workload in another project", [on("a", 10, { project: "ads" }), pool("project", 100)], 110],
  ["a workload in a project that a reservation serves", [reserved(on("a", 10, { project: "ads" })), RESERVATION], 100],
  ["a workload on demand in such a project", [on("a", 10), RESERVATION], 110],
  ["a workload on a reservation, and its project's cost on demand", [reserved(on("a", 10)), pool("project", 100)], 110],
  ["a principal and its own workload", [on("a", 10), pool("principal", 90)], 90],
  ["a principal and another's workload", [on("a", 50, { principal: "kim" }), pool("principal", 90)], 140],
  ["both within their project", [on("a", 50, { principal: "kim" }), pool("principal", 90), pool("project", 150)], 150],
  [
    "a rise of last week in the project's",
    [since("2026-03-25", on("a", 10)), since("2026-04-01", pool("project", 100))],
    100,
  ],
  [
    "a rise that the project's baseline has",
    [since("2026-03-01", on("a", 10)), since("2026-04-01", pool("project", 100))],
    110,
  ],
  ["a workload in a project that it does not serve", [reserved(on("a", 10, { project: "crm" })), RESERVATION], 110],
  ["a workload in another region than the reservation", [reserved(on("a", 10, { region: "eu" })), RESERVATION], 110],
])("adds up %s", (_, findings, usd) => expect(totalImpact(findings).weekly.usdPerWeek ?? 0).toBe(usd));

it("keeps what happened once apart from the weekly cost, and slot time apart from dollars", () => {
  const once = finding({ workload: { id: "b" }, impact: { ...listed(7, 1370), recurring: false } });
  expect(totalImpact([on("a", 10), once])).toEqual({ weekly: listed(null, 10), once: once.impact });
});

it.each([
  ["2026-04-01", 100],
  ["2026-03-28", 160],
])("counts a costly job of %s within its project's costly day only if it ran then", (day, usd) => {
  const once = (at, one) => ({ ...since(at, one), lastSeenAt: at, impact: { ...one.impact, recurring: false } });
  expect(totalImpact([once(day, on("a", 60)), once("2026-04-01", pool("project", 100))]).once.usdPerWeek).toBe(usd);
});

it("counts one fix once, though it resolves two findings", () => {
  const fixed = (id, savedUsdPerWeek) => ({ ...on(id, 1), resolution: { savedUsdPerWeek, savedSlotMsPerWeek: null } });
  expect(totalSaving([fixed("a", 30), fixed("a", 50), fixed("b", 5), on("c", 9)])).toEqual(listed(null, 55));
});
