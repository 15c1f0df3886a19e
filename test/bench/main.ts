// Prints the speeds in docs/benchmarks.md. Name parts to run only those: npm run bench -- audit cycle
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { measureAudit, measureStartUp } from "./audit.js";
import { measureBigQuery } from "./bigquery.js";
import { measureCapacity } from "./capacity.js";
import { measureCycle } from "./cycle.js";
import { measureFamilies } from "./families.js";
import { measureMonths } from "./months.js";
import { measureSavings } from "./savings.js";
import { measureOrganization } from "./organization.js";
import { measureTables } from "./tables.js";

const PARTS = {
  bigquery: measureBigQuery,
  audit: measureAudit,
  capacity: measureCapacity,
  cycle: measureCycle,
  families: measureFamilies,
  months: measureMonths,
  savings: measureSavings,
  organization: measureOrganization,
  tables: measureTables,
  "start-up": measureStartUp,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (names.some((name) => !(name in PARTS))) throw new Error(`The parts are ${Object.keys(PARTS).join(", ")}.`);

console.log(`Synthetic data. Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}.\n`);
console.log("| Measure | Baseline | Result | Target | Met |\n| --- | --- | --- | --- | --- |");
for (const name of names) {
  const folder = mkdtempSync(join(tmpdir(), "slotwatch-bench-"));
  try {
    for (const { measure, baseline = "", result, target = "", met } of [await PARTS[name](folder)].flat()) {
      console.log(`| ${[measure, baseline, result, target, target && (met ? "yes" : "**no**")].join(" | ")} |`);
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
