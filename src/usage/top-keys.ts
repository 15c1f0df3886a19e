// Says which row of `slotwatch top` some jobs belong to.
import type { NotJudged } from "../workloads/history/totals.js";
import type { RowName, TopKey } from "./top.js";

/** What is known of some jobs. */
export interface RowTraits {
  readonly workload?: NonNullable<RowName["workload"]> & { readonly name: string };
  /** Jobs that are not audited have no workload and no tool. */
  readonly unaudited?: NotJudged;
  readonly project?: string | null;
  readonly principal?: string | null;
  /** Null on demand, and undefined when the source does not say. */
  readonly reservation?: string | null;
  readonly tool?: string | null;
  /** The value of the label that the rows are by. */
  readonly label?: string;
}

export const noValue = (description: string): RowName => ({ key: `(${description})`, kind: "none" });

const UNAUDITED: Partial<Record<NotJudged, string>> = {
  "not-a-query": "load, copy and other jobs",
  script: "script parents",
  continuous: "continuous queries",
  ignored: "ignored by the configuration",
  own: "slotwatch itself",
};

export const unauditedRow = (reason: NotJudged): RowName => noValue(UNAUDITED[reason] ?? reason);

const valueOr = (key: string | null | undefined, description: string): RowName =>
  key ? { key, kind: "value" } : noValue(description);

export function rowNameOf(by: TopKey, traits: RowTraits): RowName {
  const { workload, unaudited, reservation } = traits;
  if (by === "project") return valueOr(traits.project, "unknown project");
  if (by === "principal") return valueOr(traits.principal, "unknown principal");
  if (by === "reservation") return valueOr(reservation, reservation === null ? "on demand" : "unknown reservation");
  if (by !== "workload" && by !== "tool")
    return valueOr(traits.label, traits.label === "" ? "empty label" : "no label");
  if (unaudited) return unauditedRow(unaudited);
  if (by === "tool") return valueOr(traits.tool, "no known tool");
  if (!workload) return noValue("unknown workload");
  const { name, id, project, region, writes } = workload;
  return { key: name, kind: "value", workload: { id, project, region, writes } };
}
