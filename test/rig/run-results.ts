import { GIB, HOUR, isoTime } from "../../src/base/units.js";

/** One model in dbt's run_results.json. `cost` is a factor on the 10 GiB and one slot-hour of a build in pipelines.ts. */
export const built = (name, { cost = 1, status = "success", dataset = "ci_pr_7", atMs = 0, ...response } = {}) => ({
  unique_id: `model.shop.${name}`,
  status,
  relation_name: `\`shop\`.\`${dataset}\`.\`${name}\``,
  timing: [{ name: "execute", started_at: isoTime(atMs), completed_at: isoTime(atMs + HOUR / 4) }],
  adapter_response:
    status === "success"
      ? {
          code: "CREATE TABLE",
          bytes_processed: 10 * GIB * cost,
          bytes_billed: 10 * GIB * cost,
          slot_ms: HOUR * cost,
          ...response,
        }
      : {},
});

export const runResults = (results, args = {}) =>
  JSON.stringify({
    metadata: { dbt_schema_version: "https://schemas.getdbt.com/dbt/run-results/v6.json" },
    results,
    args: { which: "build", ...args },
  });
