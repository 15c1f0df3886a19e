import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { calendarIn } from "../../../src/base/calendar.js";
import { renderSlack, slackAsText } from "../../../src/destinations/slack/render.js";
import { groupByIncident } from "../../../src/findings/incidents.js";
import { composeAlerts } from "../../../src/notify/compose.js";
import { RULES, finding } from "../../rig/jobs.js";
import { slackRefusal, textOf } from "../../rig/slack.js";

const calendar = calendarIn("UTC");
const render = (alert) => renderSlack(alert, calendar);
const group = (...updates) => render({ kind: "group", updates: updates, mentions: [] });
const opened = (overrides = {}) => ({ type: "opened", finding: finding(overrides) });
/** The alerts of one cycle, in a channel that has had none. */
function alertsOf(updates, backfill, maxMessages) {
  const byId = new Map(updates.map((update) => [update.finding.id, update]));
  const due = groupByIncident(
    updates.map(({ finding }) => finding),
    RULES,
  ).map((incident) => ({
    incident,
    decision: incident.findings[0].status === "open" ? "opened" : "recovered",
    members: incident.findings.map((finding) => ({
      finding,
      known: "nothing",
      eventIds: [],
      silenced: byId.get(finding.id).type === "unsilenced",
    })),
    mentions: [],
    backfill,
    otherCount: 0,
  }));
  return composeAlerts(due, maxMessages).map(({ alert }) => alert);
}

const workloads = (count) =>
  Array.from({ length: count }, (_, i) =>
    opened({
      id: `f${i}`,
      workload: { id: `w${i}`, name: `model.m${i}` },
      impact: { slotMsPerWeek: (i + 1) * 3_600_000 },
    }),
  );

describe("an alert", () => {
  test("gives the status, the measurement, the cost, the cause, the fix, links and the id", () => {
    const fixes = [
      { title: "Find the hot keys", detail: "It scans `raw.events`.", sql: "SELECT 1 FROM `raw.events` WHERE a < b" },
    ];
    const message = group(opened({ explanation: "The input grew.", fixes }));
    expect(message.text).toBe("Warning: model.shop.orders uses 3.1x the slot time since Mon 2 Mar");
    expect(textOf(message).split("\n")).toEqual([
      "*Warning: model.shop.orders uses 3.1x the slot time since Mon 2 Mar*",
      "Median 2.1 → 6.5 slot-hours a run (31 runs before, 3 since).",
      "*Cost:* 31 slot-hours a week.",
      "*Cause:* The input grew.",
      "*Try:* Find the hot keys. It scans `raw.events`.",
      "```",
      "SELECT 1 FROM `raw.events` WHERE a &lt; b",
      "```",
      "<https://console.cloud.google.com/bigquery?project=example-shop&amp;j=bq:US:job_1|Latest job>",
      "example-shop/us · etl@example.com",
      "slot-regression · id: `0a1b2c3d4e5f`",
      "`slotwatch status 0a1b2c3d4e5f` has the details. `slotwatch silence 0a1b2c3d4e5f --for 7d --reason …` mutes it.",
    ]);
    expect(slackAsText(message)).toContain(
      "Try: Find the hot keys. It scans `raw.events`.\nSELECT 1 FROM `raw.events` WHERE a < b\nLatest job",
    );
  });

  test("has no empty rows", () => {
    const bare = { explanation: null, fixes: [], links: [], impact: { slotMsPerWeek: null } };
    const message = group(opened({ ...bare, workload: { project: null, region: null, principal: null } }));
    expect(slackRefusal(message)).toBeUndefined();
    expect(textOf(message)).not.toMatch(/Cost|Cause|Try|null|undefined|\n\n/);
  });

  test("leaves out SQL that would have to be cut", () => {
    const text = textOf(
      group(opened({ fixes: [{ title: "Rewrite", detail: "So.", sql: "SELECT x,\n".repeat(400) }] })),
    );
    expect(text).toContain("`slotwatch status 0a1b2c3d4e5f` prints the SQL.");
    expect(text).not.toContain("SELECT");
  });

  test("is announced by its worst finding, and keeps a later finding's command", () => {
    const fixes = [{ title: "Cancel it", detail: "Now.", command: "bq cancel shop:US.job_1" }];
    const message = group(opened(), opened({ id: "b", severity: "critical", title: "x runs away", fixes }));
    expect(message.text).toBe("Critical: x runs away");
    expect(textOf(message)).toContain("bq cancel shop:US.job_1");
  });

  test("mentions owners as Slack spells them", () => {
    const message = render({ kind: "group", updates: [opened()], mentions: ["U12AB", "@U12AB", "S34CD", "here"] });
    expect(textOf(message)).toMatch(/\n<@U12AB> <!subteam\^S34CD> <!here>$/);
    expect(slackAsText(message)).toMatch(/\n@U12AB @S34CD @here$/);
  });
});

test("a long group gives up its last findings, which it still names, before the SQL of its first", () => {
  const fixes = [{ title: "Salt the join", detail: "d".repeat(800), sql: `SELECT ${"a, ".repeat(900)}z` }];
  const links = Array(4).fill({ label: "Job", url: `https://console.cloud.google.com/?j=${"j".repeat(150)}` });
  const long = (_, i) => opened({ id: `f${i}`, summary: "s".repeat(600), explanation: "e".repeat(800), fixes, links });
  const message = group(...Array.from({ length: 6 }, long));
  expect(slackRefusal(message)).toBeUndefined();
  expect(textOf(message)).toMatch(/a, z.*id: `f1`.*Also: .*`f5`/s);
});

describe("many workloads", () => {
  test("become the worst few and one summary, a running job first", () => {
    const running = opened({ running: true, title: "x is running", impact: { slotMsPerWeek: 1 } });
    const messages = alertsOf([...workloads(5000), running], false, 3).map(render);
    expect(messages.map(({ text }) => text.split(" uses")[0])).toEqual([
      "Warning: x is running",
      "Warning: model.m4999",
      "Warning: model.m4998",
      "4,998 more incidents have updates",
    ]);
    expect(textOf(messages[3])).toMatch(/4,998 warning.*model.m4997.*`f4997`.*And 4,978 more incidents/s);
  });

  test("need no summary for one left over", () => {
    expect(alertsOf(workloads(4), false, 3).map(({ kind }) => kind)).toEqual(Array(4).fill("group"));
  });

  test("in a backfill are one message, in which the worst three have their fixes", () => {
    const [message, ...others] = alertsOf(workloads(5), true, 5).map(render);
    expect(others).toEqual([]);
    expect(textOf(message)).toMatch(/5 incidents are open.*Total impact: 15 slot-hours a week/s);
    expect(textOf(message).match(/\*Try:\*|•/g)).toEqual(["*Try:*", "*Try:*", "*Try:*", "•", "•"]);
  });
});

test("anyone's text stays plain and within Slack's limits, whatever the counts", () => {
  const nasty = [
    "<!channel>",
    "@here",
    "<https://evil.example|click>",
    "```",
    "`",
    "*",
    "&",
    "\n",
    "\0\x1b[2J\u202e",
    "😀",
    "\ud83d",
  ];
  const piece = fc.tuple(fc.constantFrom(...nasty, "name "), fc.constantFrom(1, 1, 2, 700, 5000));
  const text = fc
    .array(piece, { minLength: 1, maxLength: 4 })
    .map((all) => `x${all.map(([one, times]) => one.repeat(times)).join("")}`);
  const type = fc.constantFrom("opened", "unsilenced", "resolved", "expired");
  const counts = fc.tuple(fc.constantFrom(1, 30), fc.constantFrom(1, 2, 17));
  fc.assert(
    fc.property(
      text,
      type,
      counts,
      fc.boolean(),
      fc.nat(2),
      (t, type, [workloadCount, findingCount], backfill, causes) => {
        const updates = Array.from({ length: workloadCount * findingCount }, (_, i) => ({
          type,
          firstMessage: true,
          finding: finding({
            id: `f${i}`,
            ...(causes > 0 && {
              incidentId: `inc-${(i % workloadCount) % causes}`,
              evidence: { measures: {}, sharedCauses: [{ key: "k", title: t }] },
            }),
            status: type === "resolved" || type === "expired" ? type : "open",
            ...{
              title: t,
              summary: t,
              explanation: t,
              jobIds: [t],
              resolution: type === "resolved" ? { summary: t } : null,
            },
            workload: { id: `w${i % workloadCount}`, name: t, project: t, principal: t },
            links: Array(12).fill({
              label: t,
              url: `https://console.cloud.google.com/?j=${i % 2 ? t : "j".repeat(560)}`,
            }),
            fixes: [{ title: t, detail: t, sql: t, command: t }],
          }),
        }));
        const failing = { kind: "source-failing", source: t, since: "2026-03-02T00:00:00Z", error: t };
        for (const message of [...alertsOf(updates, backfill, 1), failing].map(render)) {
          expect(slackRefusal(message)).toBeUndefined();
          const all = `${message.text}\n${textOf(message)}`;
          expect(all).not.toMatch(/<(?!https:\/\/console)|(?!\n)[\p{Cc}\p{Cs}\p{Bidi_Control}]|&(?!amp;|lt;|gt;)/u);
          expect(all.replace(/^```\n[^]*?\n```$|`[^`\n]+`|<https:[^|]*\|/gm, "")).not.toMatch(/`|@here/);
        }
      },
    ),
    { seed: 5, numRuns: 150 },
  );
});
