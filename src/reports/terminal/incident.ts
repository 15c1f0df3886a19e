// Renders incidents for the terminal.
import { plural } from "../../base/units.js";
import { type Incident, titleOfIncident } from "../../findings/incidents.js";
import { describeTotalImpact } from "../../findings/total-impact.js";
import { type FindingOptions, INDENT, renderFinding, renderHeadline } from "./finding.js";
import { type Terminal, colorsOf, plain, wrap } from "./style.js";

/** How many findings of an incident on several workloads are named, besides the worst. */
const MAX_NAMED = 4;

/** The status and the title. For an incident on one workload, they are those of its largest finding. */
export const renderIncidentHeadline = (incident: Incident, terminal: Terminal): string =>
  renderHeadline(
    { status: incident.findings[0].status, severity: incident.severity, title: titleOfIncident(incident) },
    terminal,
  );

/** The headline, and below it the id and the total cost. */
export function renderIncidentHeading(incident: Incident, terminal: Terminal): string {
  const cost = incident.findings[0].status === "open" && describeTotalImpact(incident.impact);
  const details = [`incident ${incident.id}`, plural(incident.findings.length, "finding"), cost && `in all ${cost}`];
  return [
    renderIncidentHeadline(incident, terminal),
    wrap(colorsOf(terminal).dim(plain(details.filter(Boolean).join(" · "))), terminal, INDENT),
  ].join("\n");
}

/** An incident can hold hundreds of findings with one fix, so only the worst is shown in full unless all are asked for. */
export function renderIncident(incident: Incident, terminal: Terminal, options: FindingOptions): string {
  const { cause, findings } = incident;
  const inFull = (cause && !options.allFixes ? findings.slice(0, 1) : findings).map((finding) =>
    renderFinding(finding, findings, terminal, options),
  );
  if (findings.every(({ workload }) => workload.id === findings[0].workload.id)) return inFull.join("\n\n");
  const others = findings.slice(inFull.length);
  const more = others.length > MAX_NAMED ? [`and ${plural(others.length - MAX_NAMED, "more finding")}`] : [];
  const lines = [...others.slice(0, MAX_NAMED).map(({ title }) => title), ...more].map((text, index) =>
    wrap(plain(text), terminal, INDENT, index === 0 ? colorsOf(terminal).dim("  Also".padEnd(INDENT)) : ""),
  );
  return [renderIncidentHeading(incident, terminal), inFull.join("\n\n"), ...lines].join("\n");
}
