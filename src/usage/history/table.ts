// Holds the exact totals of one day or hour, with a row for each combination of all that cost is split by.
import { type Columns, addToCell, cellOf, insertRow } from "../../base/columns.js";
import { HOUR } from "../../base/units.js";
import type { Transfer } from "../../job/job.js";
import { type Origin, keyOfAccount } from "../../workloads/accounts.js";
import { TOTALS_COLUMNS, addToRow, readRow } from "../../workloads/history/daily-totals.js";
import type { NotJudged, Totals } from "../../workloads/history/totals.js";
import type { LabelSet } from "../../workloads/label-set.js";
import type { Tool } from "../../workloads/tools/index.js";

/** What the jobs of one row have in common. */
export interface UsageKey extends Origin {
  readonly labels: LabelSet;
  readonly tool?: Tool;
  /** A dbt node, a Dataform action or an Airflow task. */
  readonly model?: string;
  readonly transfer?: Transfer;
  readonly unaudited?: NotJudged;
  /** Of the statement. A row that several cheap statements were combined into has none of the three. */
  readonly fingerprint?: string;
  readonly name?: string;
  readonly writes?: string;
}

export interface UsageRow {
  readonly key: UsageKey;
  readonly totals: Totals;
  /** As in a share. */
  readonly slots: number;
  /** One bit for each hour of `HOUR_COUNT` in which its jobs ran on a reservation. */
  readonly hours: number;
}

/** A job counts on the day when it ends, and a query may run for six hours. So a day's hours begin that long before it. */
export const HOURS_BEFORE = 6;
/** A day has up to 25. */
export const HOUR_COUNT = HOURS_BEFORE + 25;

export const hourIndexOf = (ms: number, dayStartMs: number): number =>
  Math.max(0, Math.min(HOUR_COUNT - 1, HOURS_BEFORE + Math.floor((ms - dayStartMs) / HOUR)));

/** The cells of a row. Their names are stored. */
export const USAGE_COLUMNS = ["hours", ...TOTALS_COLUMNS, "slots"] as const;
const SLOTS = USAGE_COLUMNS.indexOf("slots");

export interface UsageTable {
  readonly day: number;
  /** For a table of one hour, or of its rest: where it begins. A later read of that time replaces it. */
  readonly fromMs?: number;
  readonly keys: readonly UsageKey[];
  /** `USAGE_COLUMNS`, with a row for each key. Objects would take several times the memory. */
  readonly columns: Columns;
  /** By reservation: the slot time that all the rows used in each hour. */
  readonly slotMsByHour: Readonly<Record<string, readonly number[]>>;
}

export function idOfKey(key: UsageKey): string {
  const { labels, tool, model, transfer, unaudited, fingerprint } = key;
  return `${fingerprint} ${keyOfAccount(key)} ${tool} ${transfer} ${unaudited} ${labels} ${model}`;
}

export const rowsOf = ({ keys, columns }: UsageTable): UsageRow[] =>
  keys.map((key, row) => ({
    key,
    totals: readRow(columns, row, key.unaudited),
    slots: cellOf(columns, SLOTS, row),
    hours: cellOf(columns, 0, row),
  }));

/** Adds up rows with equal keys. The later key stays, since a statement's name can change. */
export class TableBuilder {
  readonly #places = new Map<string, number>();
  readonly #keys: UsageKey[] = [];
  readonly #hours: number[] = [];
  readonly #columns: Columns = [this.#hours];
  readonly #slotMsByHour = new Map<string, number[]>();

  /** Returns the key's row. */
  #addHours(key: UsageKey, hours: number, id = idOfKey(key)): number {
    let row = this.#places.get(id);
    if (row === undefined) {
      this.#places.set(id, (row = this.#keys.length));
      insertRow(this.#columns, row, 0);
    }
    this.#keys[row] = key;
    this.#hours[row] = (this.#hours[row] ?? 0) | hours;
    return row;
  }

  addRow({ key, totals, slots, hours }: UsageRow, id?: string): void {
    const row = this.#addHours(key, hours, id);
    addToRow(this.#columns, row, totals);
    addToCell(this.#columns, SLOTS, row, slots);
  }

  addSlotMs(reservation: string, hour: number, slotMs: number): void {
    const hours = this.#slotMsByHour.get(reservation) ?? new Array<number>(HOUR_COUNT).fill(0);
    this.#slotMsByHour.set(reservation, hours);
    hours[hour] = (hours[hour] ?? 0) + slotMs;
  }

  /** `rekey` gives the key under which each row is added. */
  addTable(table: UsageTable, rekey: (key: UsageKey) => UsageKey = (key) => key): this {
    const rows = table.keys.map((key, from) => this.#addHours(rekey(key), cellOf(table.columns, 0, from)));
    for (let column = 1; column < table.columns.length; column++)
      table.columns[column]?.forEach((cell, from) => addToCell(this.#columns, column, rows[from] ?? 0, cell));
    for (const [reservation, hours] of Object.entries(table.slotMsByHour))
      hours.forEach((slotMs, hour) => this.addSlotMs(reservation, hour, slotMs));
    return this;
  }

  build({ day, fromMs }: Pick<UsageTable, "day" | "fromMs">): UsageTable {
    // A list that has grown has room to spare, and its copy has none.
    const [keys, columns] = [this.#keys.slice(), this.#columns.map((cells) => cells?.slice())];
    return { day, fromMs, keys, columns, slotMsByHour: Object.fromEntries(this.#slotMsByHour) };
  }
}

/** One table for the day of the given ones. */
export const mergeTables = (tables: readonly [UsageTable, ...UsageTable[]]): UsageTable =>
  tables.length === 1
    ? { ...tables[0], fromMs: undefined }
    : tables.reduce((builder, table) => builder.addTable(table), new TableBuilder()).build({ day: tables[0].day });
