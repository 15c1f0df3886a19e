// Reads the `run_results.json` that dbt writes. It keeps none of the SQL or the messages in it.
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { InputError, messageOf } from "../../base/errors.js";
import type { Build, ModelBuild } from "../../check/build.js";

/** Some tools write BigQuery's integers as text. */
const count = z
  .union([z.number().nonnegative(), z.string().regex(/^\d+$/).transform(Number)], "expected a number")
  .nullish()
  .transform((value) => value ?? undefined);

/** dbt's statuses, with those of its tests. Any other is refused, since a wrong guess could pass a costly model. */
const STATUSES = {
  success: "success",
  pass: "success",
  warn: "success",
  error: "failed",
  fail: "failed",
  "runtime error": "failed",
  "partial success": "failed",
  skipped: "skipped",
  "no-op": "skipped",
  reused: "skipped",
} as const;

const resultSchema = z.object({
  unique_id: z.string(),
  status: z.enum(Object.keys(STATUSES) as (keyof typeof STATUSES)[]),
  relation_name: z.string().nullish(),
  timing: z
    .array(z.object({ name: z.string(), started_at: z.string().nullish(), completed_at: z.string().nullish() }))
    .catch([]),
  adapter_response: z
    .object({
      code: z.string().nullish(),
      bytes_billed: count,
      bytes_processed: count,
      slot_ms: count,
      // Python's database API gives -1 where the count is not known.
      rows_affected: count.catch(undefined),
    })
    .nullish(),
});

const headerSchema = z.object({
  metadata: z.object({ dbt_schema_version: z.string() }).optional().catch(undefined),
  args: z
    .object({ which: z.string().nullish(), empty: z.boolean().nullish(), sample: z.unknown().optional() })
    .optional()
    .catch(undefined),
});

const fileSchema = z.object({ results: z.array(resultSchema) });

const BUILDING_COMMANDS = ["build", "run", "retry", "snapshot"];
const KEEP_IT = "Each dbt command overwrites target/run_results.json, so copy it right after `dbt build` or `dbt run`.";
const EXPECTED = "Give the target/run_results.json that `dbt build` or `dbt run` wrote.";

/** Tests and seeds are in the file too. */
const isModel = ({ unique_id }: z.output<typeof resultSchema>) => /^(model|snapshot)\./.test(unique_id);

function toModelBuild({
  unique_id,
  status,
  relation_name,
  timing,
  adapter_response,
}: z.output<typeof resultSchema>): ModelBuild {
  const { code, bytes_billed, bytes_processed, slot_ms, rows_affected } = adapter_response ?? {};
  const execute = timing.find(({ name }) => name === "execute");
  const [fromMs, toMs] = [Date.parse(execute?.started_at ?? ""), Date.parse(execute?.completed_at ?? "")];
  return {
    id: unique_id,
    status: STATUSES[status],
    code: code?.toUpperCase().replaceAll("_", " "),
    table: relation_name?.replaceAll("`", ""),
    bytesBilled: bytes_billed,
    bytesProcessed: bytes_processed,
    slotMs: slot_ms,
    rows: rows_affected,
    ran: fromMs <= toMs ? { fromMs, toMs } : undefined,
  };
}

function parseJson(text: string, name: string): unknown {
  if (text.trim() === "") throw new InputError(`${name} is empty. ${EXPECTED}`);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's message quotes the text, which can hold SQL.
    throw new InputError(`${name} is not run results: it is not one whole JSON document in UTF-8. ${EXPECTED}`);
  }
}

/** `name` is for errors. */
export function parseRunResults(text: string, name: string): Build {
  const json = parseJson(text, name);
  const { metadata, args } = headerSchema.safeParse(json).data ?? {};
  const artifact = /\/dbt\/([\w-]{1,40})\//.exec(metadata?.dbt_schema_version ?? "")?.[1];
  if (artifact && artifact !== "run-results")
    throw new InputError(`${name} is not run results: it is dbt's ${artifact}.json. ${EXPECTED}`);
  const { data, error } = fileSchema.safeParse(json);
  if (!data) {
    const path = error.issues[0]?.path ?? [];
    const fault = path.length > 1 ? `${z.core.toDotPath(path)} is not as dbt writes it` : 'it has no list of "results"';
    throw new InputError(`${name} is not run results: ${fault}. ${EXPECTED}`);
  }
  const models = data.results.filter(isModel).map(toModelBuild);
  const command = args?.which?.replace(/^generate$/, "docs generate");
  if (command && !BUILDING_COMMANDS.includes(command))
    throw new InputError(`${name} is from \`dbt ${command.slice(0, 40)}\`, which builds no model. ${KEEP_IT}`);
  const isCompiled = ({ status, code, bytesBilled, slotMs }: ModelBuild) =>
    status === "success" && (code ?? bytesBilled ?? slotMs) === undefined;
  if (!command && models.length > 0 && models.every(isCompiled)) {
    throw new InputError(
      `${name} shows no job for any model, as after \`dbt docs generate\` or \`dbt compile\`. ${KEEP_IT}`,
    );
  }
  return {
    models: new Map(models.map((model) => [model.id, model])),
    limitedBy: args?.empty ? "--empty" : args?.sample ? "--sample" : undefined,
  };
}

export async function readRunResults(path: string): Promise<Build> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}`);
  });
  return parseRunResults(new TextDecoder().decode(bytes), path);
}
