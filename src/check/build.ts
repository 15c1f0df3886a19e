// Defines what one dbt invocation reports of the models that it built.

/** The last statement that dbt ran for a model. Of a script, the figures are those of all its statements. */
export interface ModelBuild {
  /** dbt's `unique_id`: `model.shop.orders`. */
  readonly id: string;
  readonly status: "success" | "failed" | "skipped";
  /** dbt's name for the statement: `CREATE TABLE`, `CREATE VIEW`, `MERGE`, `SCRIPT`. */
  readonly code?: string;
  /** `project.dataset.table`. */
  readonly table?: string;
  readonly bytesBilled?: number;
  readonly bytesProcessed?: number;
  readonly slotMs?: number;
  readonly rows?: number;
  /** When dbt ran its statements. */
  readonly ran?: { readonly fromMs: number; readonly toMs: number };
  /** The figures include the statements before the last, from the job history. */
  readonly hasEarlierJobs?: boolean;
}

export interface Build {
  /** By id. */
  readonly models: ReadonlyMap<string, ModelBuild>;
  /** The flag with which dbt read only a part of the data, or none. */
  readonly limitedBy?: "--empty" | "--sample";
}
