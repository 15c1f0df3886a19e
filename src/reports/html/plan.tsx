// Renders a job's plan: the graph, the worker times and the table of stages.
import { sumOf } from "../../base/statistics.js";
import { formatBytes, formatChange, plural } from "../../base/units.js";
import type { Finding } from "../../findings/finding.js";
import type { Job } from "../../job/job.js";
import { type PlanNode, planOf, statusOf } from "../../job/plan/index.js";
import { type BarRow, Bars } from "./bars.js";
import { Cards, WholePlan } from "./graph.js";
import { byCost, focusOn } from "./layout.js";
import { type PlanView, compact, fit, viewOf, wordsOf } from "./view.js";

const MAX_CARDS = 10;
/** A larger graph is unreadable, and slow to lay out. */
const MAX_MAP_SIZE = { nodes: 400, edges: 800 };
const MAX_TABLE_ROWS = 500;

function Workers({ view, nodes }: { view: PlanView; nodes: readonly PlanNode[] }) {
  const rows = nodes.flatMap((node): BarRow[] => {
    const { name, computeMsAvg: value, computeMsMax: peak, spilledBytes } = node.stage;
    if (!view.measured || value === undefined || peak === undefined) return [];
    const note = spilledBytes ? `spills ${formatBytes(spilledBytes)}` : undefined;
    return [
      {
        name,
        note,
        value,
        peak,
        label: formatChange(value, peak, "ms"),
        tone: node === view.marked ? "fault" : undefined,
      },
    ];
  });
  return <Bars heading="Compute time: average → slowest worker" rows={rows} />;
}

function StageTable({ view }: { view: PlanView }) {
  const { plan, measured } = view;
  const rows = (count?: number) => (measured && count !== undefined ? compact.format(count) : "");
  return (
    <details class="more">
      <summary>
        {plan.nodes.length > MAX_TABLE_ROWS
          ? `The ${MAX_TABLE_ROWS} costliest stages`
          : "Every stage, the costliest first"}
      </summary>
      <div class="scroll">
        <table class="stages">
          <tr>
            {["Stage", "What it does", "Cost", "Rows in", "Rows out", "Spilled"].map((heading) => (
              <th>{heading}</th>
            ))}
          </tr>
          {plan.nodes
            .toSorted(byCost)
            .slice(0, MAX_TABLE_ROWS)
            .map((node) => (
              <tr>
                <td>{node.stage.name}</td>
                <td>{fit(wordsOf(node), 200)}</td>
                <td>{view.costOf(node)}</td>
                <td>{rows(node.stage.recordsRead)}</td>
                <td>{rows(node.stage.recordsWritten)}</td>
                <td>{node.stage.spilledBytes ? formatBytes(node.stage.spilledBytes) : ""}</td>
              </tr>
            ))}
        </table>
      </div>
    </details>
  );
}

interface PlanProps {
  readonly job: Job;
  /** The finding whose stage is highlighted. Without one, the bottleneck is highlighted. */
  readonly finding?: Finding;
  /** Adds a table of the stages, and a map of a plan that is too large to draw in full. */
  readonly whole: boolean;
}

/**
 * The label of the highlighted stage. A stage that only waited for slots, or where the job stopped, is not "at fault".
 */
function markOf(job: Job, { stage }: PlanNode, finding: Finding | undefined): string {
  if (job.error && statusOf(stage, job)) return "stopped";
  if (finding?.stage !== stage.name) return "bottleneck";
  return finding.rule === "slot-contention" ? "starved" : "at fault";
}

export function PlanFigure({ job, finding, whole }: PlanProps) {
  const plan = planOf(job);
  if (!plan) return null;
  const atFault = plan.nodeOf(job.stages?.find(({ name }) => name === finding?.stage)?.id);
  const view = viewOf(job, plan, atFault ?? plan.bottleneck);
  const focus = focusOn(plan, view.marked, MAX_CARDS);
  const partial = focus.nodes.length < plan.nodes.length;
  const mappable = plan.nodes.length <= MAX_MAP_SIZE.nodes && plan.edges.length <= MAX_MAP_SIZE.edges;
  const folded = sumOf(plan.nodes, (node) => node.folded.length);
  const caption = [
    `${plural(plan.nodes.length + folded, "stage")}${folded > 0 ? `, with ${plural(folded, "repartition or coalesce stage")} folded in` : ""}.`,
    view.measured
      ? plan.nodes.some((node) => node.slotMs)
        ? "Stronger shades mean more slot time, and wider lines carry more rows."
        : "Wider lines carry more rows. The plan gives no slot time for its stages."
      : "The job reports no rows or slot time for its stages, as happens when one fails.",
    partial &&
      `The cards are the ${focus.nodes.length} that matter most${focus.edges.some((edge) => edge.indirect) ? "; a dashed line passes through others" : ""}.`,
  ];
  return (
    <figure>
      {partial && whole && mappable && <WholePlan view={view} />}
      <div class="plan">
        <Cards view={view} focus={focus} mark={view.marked ? markOf(job, view.marked, finding) : ""} />
        <Workers view={view} nodes={focus.nodes} />
      </div>
      <figcaption>{caption.filter(Boolean).join(" ")}</figcaption>
      {whole && <StageTable view={view} />}
    </figure>
  );
}
