// Renders the findings of one workload as Slack blocks.
import { type Calendar, formatTime } from "../../base/calendar.js";
import { plural } from "../../base/units.js";
import { type Finding, hasKnownCause } from "../../findings/finding.js";
import { describeDownstream } from "../../findings/harm.js";
import { hasPaused } from "../../findings/incident-life.js";
import { bySeverity, describeImpact } from "../../findings/impact.js";
import type { Update, UpdateGroup } from "../../notify/alert.js";
import { describeToolIds } from "../../workloads/tools/index.js";
import { type Block, MAX_TEXT_LENGTH, context, joined, section } from "./blocks.js";
import { codeBlock, link, prose } from "./mrkdwn.js";

export const SEVERITY_LABELS = { info: "Info", warning: "Warning", critical: "Critical" };

function statusOf({ type, finding }: Update): string {
  const severity = SEVERITY_LABELS[finding.severity];
  return {
    opened: severity,
    worsened: `${severity}, and worse`,
    reopened: `${severity}, back again`,
    unsilenced: `${severity}, still open after its silence`,
    resolved: finding.resolution?.reason === "accepted" ? "Accepted" : "Resolved",
    expired: finding.expiry?.reason === "not-watched" ? "No longer watched" : "No longer runs",
  }[type];
}

export function headline(update: Update, maxLength = 300): string {
  const { title, resolution } = update.finding;
  return resolution?.title ? prose(resolution.title, maxLength) : `${statusOf(update)}: ${prose(title, maxLength)}`;
}

export function footer({ id, rule, links, workload }: Finding, withPlace: boolean): Block {
  const { project, region, principal, toolIds, toolUrl } = workload;
  return context(
    ...links.slice(0, 4).map(({ url, label }) => link(url, label)),
    withPlace && toolUrl && link(toolUrl, "Open the dashboard"),
    withPlace && toolIds && prose(describeToolIds(toolIds), 300),
    withPlace && prose(joined(" · ", [joined("/", [project, region]), principal]), 250),
    prose(`${rule} · id: \`${id}\``, 150),
  );
}

function closing(update: Update, calendar: Calendar): Block {
  const { resolution, summary, openedAt, lastSeenAt } = update.finding;
  const time = (at: string) => prose(formatTime(Date.parse(at), calendar), 80);
  return section(
    `*${headline(update)}*`,
    update.firstMessage &&
      `It began on ${time(openedAt)} and ended before it could be reported. ${prose(summary, 600)}`,
    resolution ? prose(resolution.summary, 600) : `Last seen on ${time(lastSeenAt)}, and not known to be fixed.`,
    hasPaused(update.finding) && "If it runs again at this cost, the digest lists it and no new alert is sent.",
  );
}

/** `maxCodeLength` is zero where only the fix's title is wanted. A command, such as a cancel, is always shown. */
export function problem(update: Update, maxCodeLength: number, heading: string | false = headline(update)): Block[] {
  const { summary, explanation, impact, fixes } = update.finding;
  const [fix] = fixes;
  const cost = describeImpact(impact);
  const inFull = maxCodeLength > 0;
  const harm = describeDownstream(update.finding);

  const text = section(
    heading && `*${heading}*`,
    prose(summary, 600),
    inFull && harm && `*${harm[0]}:* ${prose(harm[1], 350)}`,
    cost && `*Cost:* ${prose(cost, 200)}.`,
    inFull &&
      explanation &&
      `${hasKnownCause(update.finding) ? "*Cause:* " : ""}${prose(explanation, harm ? 430 : 790)}`,
    fix && `*Try:* ${prose(fix.title, 150)}.${inFull ? ` ${prose(fix.detail, 800)}` : ""}`,
  );
  const command = fix?.command && codeBlock(fix.command, MAX_TEXT_LENGTH);
  const elsewhere = prose(`\`slotwatch status ${update.finding.id}\` prints the SQL.`, 200);
  const sql = inFull && fix?.sql && (codeBlock(fix.sql, maxCodeLength) ?? elsewhere);
  return [text, ...[command, sql].flatMap((code) => (code ? section(code) : []))];
}

export function renderGroup(
  group: UpdateGroup,
  calendar: Calendar,
  maxFindings: number,
  maxCodeLength: number,
): Block[] {
  const blocks = group
    .slice(0, maxFindings)
    .flatMap((update, index) => [
      ...(update.finding.status === "open"
        ? problem(update, index === 0 ? maxCodeLength : 0)
        : [closing(update, calendar)]),
      footer(update.finding, index === 0),
    ]);
  // A team can be routed an effect, and not its root.
  const { explainedBy, root } = group[0]?.finding ?? {};
  const isRootElsewhere = root && explainedBy && !group.some(({ finding }) => finding.id === explainedBy);
  if (isRootElsewhere) blocks.splice(1, 0, section(`*Root cause:* ${prose(root.title, 300)}`));
  const rest = group.slice(maxFindings).map(({ finding }) => `${finding.rule} (\`${finding.id}\`)`);
  return rest.length > 0 ? [...blocks, context(prose(`Also: ${rest.join(", ")}`, 1000))] : blocks;
}

/** How to act on a finding or an incident. */
export const commandsFor = (id: string): Block =>
  context(
    prose(`\`slotwatch status ${id}\` has the details. \`slotwatch silence ${id} --for 7d --reason …\` mutes it.`, 300),
  );

export function lineOf(group: UpdateGroup): string[] {
  const worst = worstOf(group);
  const more = group.length > 1 ? `, and ${plural(group.length - 1, "more finding")}` : "";
  return worst ? [`• ${headline(worst, 250)}${more} ${prose(`\`${worst.finding.id}\``, 80)}`] : [];
}

export function worstOf(group: UpdateGroup): Update | undefined {
  const open = group.filter(({ finding }) => finding.status === "open");
  return open.sort((a, b) => bySeverity(a.finding, b.finding))[0] ?? group[0];
}
