// Renders the demo's findings on about one screen: one example of each kind of problem.
import { plural } from "../../base/units.js";
import type { Finding } from "../../findings/finding.js";
import type { RuleFacts } from "../../findings/groups.js";
import { type Incident, groupByIncident } from "../../findings/incidents.js";
import { describeTotalImpact } from "../../findings/total-impact.js";
import { INDENT, renderCode, renderField } from "./finding.js";
import { renderIncidentHeadline } from "./incident.js";
import { type Terminal, colorsOf, wrap } from "./style.js";

type Field = readonly [label: string, text: string | null | undefined];

interface Highlight {
  readonly fits: (first: Finding, incident: Incident) => boolean;
  readonly fields: (first: Finding, incident: Incident) => readonly Field[];
  readonly withSql?: boolean;
}

const cost = (incident: Incident): Field => ["Cost", describeTotalImpact(incident.impact)];
const fix = ({ fixes }: Finding): Field => ["Try", fixes[0]?.title];

const HIGHLIGHTS: readonly Highlight[] = [
  { fits: ({ rule }) => rule === "pipeline-failure", fields: (first) => [["What", first.summary]] },
  { fits: ({ rule }) => rule === "run-frequency", fields: (first) => [["What", first.summary], fix(first)] },
  {
    fits: ({ cause }) => cause === "plan-changed",
    fields: (first, incident) => [["Why", first.explanation], cost(incident), fix(first)],
  },
  { fits: (_, { cause }) => cause !== undefined, fields: (first, incident) => [cost(incident), fix(first)] },
  { fits: ({ rule }) => rule === "stage-skew", fields: (first) => [fix(first)], withSql: true },
  { fits: ({ resolution }) => resolution !== null, fields: (first) => [["Now", first.resolution?.summary]] },
];

export function renderHighlights(findings: readonly Finding[], terminal: Terminal, rules: RuleFacts): string {
  const incidents = groupByIncident(findings, rules);
  const shown = HIGHLIGHTS.flatMap(({ fits, fields, withSql }) => {
    const incident = incidents.find((one) => fits(one.findings[0], one));
    if (!incident) return [];
    const [first] = incident.findings;
    const sql = withSql ? first.fixes[0]?.sql : undefined;
    return [
      renderIncidentHeadline(incident, terminal),
      ...fields(first, incident).flatMap(([label, text]) => (text ? renderField(label, text, terminal) : [])),
      ...(sql ? renderCode(sql, terminal) : []),
    ].join("\n");
  });
  const rest = `and ${plural(incidents.length - shown.length, "more incident")}, in the report`;
  return [...shown, wrap(colorsOf(terminal).dim(rest), terminal, INDENT)].join("\n");
}
