// Works out what one model's build says about its cost in production.
import { largest, sumOf } from "../base/statistics.js";
import { GIB, HOUR, MIB, SECOND, formatBytes, formatRatio, formatSlotTime, formatUsd, plural } from "../base/units.js";
import { type Cost, listBases, sumCosts } from "../usage/cost.js";
import type { Run } from "../workloads/history/run.js";
import { isFullBuild, refuseTarget, statementsFor } from "./alike.js";
import type { ModelBuild } from "./build.js";
import { type Month, type Prices, priceMonth } from "./month.js";
import { type Target, isStaging } from "./production.js";
import type { Change, ModelCheck } from "./result.js";
import { type Usual, areAlike, findUsual, isUsual } from "./usual.js";

export type Comparison = Omit<ModelCheck, "id" | "downstream">;

export const refusal = (reason: string, more: Partial<Comparison> = {}): Comparison => ({
  compared: false,
  reason,
  usdPerMonth: null,
  notes: [],
  ...more,
});

const DAYS_IN_MONTH = 30;
/** BigQuery bills at least this for a query. */
const MIN_BILLED_BYTES = 10 * MIB;

/** What production can pay for. `minRatio` is the least change that counts, however steady the model has been. */
const MEASURES = {
  bytes: {
    noun: "bytes",
    minRatio: 1.05,
    ofRun: (run: Run) => run.onDemandBytes ?? run.bytesProcessed,
    // On a reservation, CI can bill nothing for what it reads.
    ofBuild: ({ bytesBilled, bytesProcessed }: ModelBuild) =>
      bytesBilled || (bytesProcessed && Math.max(bytesProcessed, MIN_BILLED_BYTES)),
  },
  "slot-ms": {
    noun: "slot time",
    minRatio: 1.2,
    ofRun: (run: Run) => run.slotMs,
    ofBuild: ({ slotMs }: ModelBuild) => slotMs,
  },
};

type Unit = keyof typeof MEASURES;

/** Below this, slot time is mostly the overhead of starting a query. */
const MIN_SLOT_MS = 10 * SECOND;
/** For the changes that are noted and not priced: in rows, and between two full builds. */
const LARGE_RATIO = 1.5;
const MIN_ROWS = 100;
const MIN_NOTED_BYTES = GIB;
/** Either costs about $1.50 at list prices, or $45 a month if it runs daily. */
const LARGE_BUILD = { bytes: 250 * GIB, slotMs: 25 * HOUR };
/** A fall this large is seldom an optimization, unless the same rows are written. */
const SAMPLE_RATIO = 0.5;
const SUSPECT_RATIO = 0.1;
const NOTED_HELD_SHARE = 0.1;

const GIVE_BASE = "If CI reads a sample of the data, give --base.";
const UNSEEN_STAGING =
  "Its SQL runs in a job that fills __dbt_tmp, which dbt does not report. Give a history with CI's jobs, as with --project.";

/** What one target pays for the statements that a build stands for. */
interface Baseline {
  readonly target: Target;
  readonly unit: Unit;
  readonly usual: Usual;
  readonly runsPerMonth: number;
  readonly month: Cost;
  /** For each of its statements. */
  readonly today: readonly Month[];
}

/** Returns a reason where there is none. */
function baselineOf(model: ModelBuild, target: Target, prices: Prices): Baseline | string {
  const { last } = target;
  const runsPerWeek = last.schedule.runsPerWeek();
  if (!runsPerWeek) return "Production has not built it often enough to show how often it runs.";
  const unit = last.billing() === "slots" ? "slot-ms" : "bytes";
  const runsPerMonth = (runsPerWeek * DAYS_IN_MONTH) / 7;
  const today = [last, ...target.earlier].flatMap((workload) => {
    const usual = findUsual(workload, MEASURES[unit].ofRun);
    const use = { [unit === "bytes" ? "bytes" : "slotMs"]: runsPerMonth * (usual?.mean ?? 0) };
    return usual ? { workload, usual, ...priceMonth(use, workload, prices) } : [];
  });
  const compared = today.filter(({ workload }) => statementsFor(model, target).includes(workload));
  const parts = compared.map(({ usual }) => usual);
  const main = largest(parts, ({ level }) => level);
  if (!main) return `Production's jobs do not show their ${MEASURES[unit].noun}, as under row-level security.`;
  const usual = { ...main, level: sumOf(parts, ({ level }) => level), mean: sumOf(parts, ({ mean }) => mean) };
  return { target, unit, usual, runsPerMonth, month: sumCosts(compared.map(({ cost }) => cost)), today };
}

const isFarApart = ({ before, after }: Change) =>
  Math.max(before, after) >= Math.max(MIN_ROWS, LARGE_RATIO * Math.min(before, after));

function compareRows({ rows: after }: ModelBuild, base: ModelBuild | undefined, { last }: Target): Change | undefined {
  const usual = base ? undefined : findUsual(last, (run) => run.rowsWritten);
  const before = base ? base.rows : usual?.level;
  if (before === undefined || after === undefined || !isFarApart({ before, after })) return undefined;
  return usual && isUsual(usual, after / before, LARGE_RATIO) ? undefined : { before: Math.round(before), after };
}

/** The least that is billed would hide the change between two small samples, so bytes processed come first. */
function measurePair(model: ModelBuild, base: ModelBuild, unit: Unit): Change | undefined {
  const isProcessed = unit === "bytes" && model.bytesProcessed && base.bytesProcessed;
  const [before, after] = [base, model].map((one) => (isProcessed ? one.bytesProcessed : MEASURES[unit].ofBuild(one)));
  return before && after ? { before, after } : undefined;
}

/** A change of one build, and the share by which it changes production's cost. Or else the reason that there is none. */
type Estimate = { readonly build: Change; readonly growth: number } | string;

const noFigure = (unit: Unit) =>
  `dbt reported no ${MEASURES[unit].noun} for it, as for a cached result or under row-level security.`;

function estimateFromBase(model: ModelBuild, base: ModelBuild, { unit, usual }: Baseline): Estimate {
  const build = measurePair(model, base, unit);
  if (!build) return noFigure(unit);
  const ratio = build.after / build.before;
  // Two builds of the same data read the same bytes, however much production's data varies from day to day.
  const spread = unit === "bytes" ? { ...usual, sigma: 0 } : usual;
  if (areAlike(spread, ratio, MEASURES[unit].minRatio)) return { build, growth: 0 };
  if (unit === "slot-ms" && Math.max(build.before, build.after) < MIN_SLOT_MS)
    return "Both builds are too small for their slot time to say anything.";
  return { build, growth: ratio - 1 };
}

/** CI has the data of one target. If its build is like any target's, nothing has changed. */
function estimateFromProduction(model: ModelBuild, { unit }: Baseline, all: readonly Baseline[]): Estimate {
  const { ofBuild, minRatio } = MEASURES[unit];
  const after = ofBuild(model);
  if (!after) return noFigure(unit);
  const usuals = all.flatMap((one) => (one.unit === unit ? one.usual : []));
  const same = usuals.find((usual) => isUsual(usual, after / usual.level, minRatio));
  if (same) return { build: { before: same.level, after }, growth: 0 };
  const { level, mean } = usuals.reduce((a, b) => (b.level > a.level ? b : a));
  if (after < level && usuals.some((usual) => after > usual.level))
    return "Production builds it in several targets of different sizes. Give --base.";
  return { build: { before: level, after }, growth: Math.max(-1, (after - level) / mean) };
}

/** Two full builds do not show what an increment will cost, but a large rise between them is worth knowing. */
function noteFullBuilds(model: ModelBuild, base: ModelBuild | undefined): string[] {
  const bytes = base && isFullBuild(model) ? measurePair(model, base, "bytes") : undefined;
  return bytes && bytes.after >= Math.max(LARGE_RATIO * bytes.before, MIN_NOTED_BYTES)
    ? [`Its full build reads ${formatRatio(bytes.after / bytes.before)} the bytes of the base's.`]
    : [];
}

/** Nobody knows yet how often a new model will run, so only a build that is large in itself is noted. */
export function noteNewModel({ bytesProcessed = 0, bytesBilled = 0, slotMs = 0 }: ModelBuild): string[] {
  const bytes = Math.max(bytesProcessed, bytesBilled);
  return bytes >= LARGE_BUILD.bytes || slotMs >= LARGE_BUILD.slotMs
    ? [`Its build in CI read ${formatBytes(bytes)} and used ${formatSlotTime(slotMs)}.`]
    : [];
}

/** `targets` are those that still build the model. `base` is a build of the same kind. */
export function compareModel(
  model: ModelBuild,
  base: ModelBuild | undefined,
  targets: readonly [Target, ...Target[]],
  prices: Prices,
): Comparison {
  const found = targets.map((target) => refuseTarget(model, target) ?? baselineOf(model, target, prices));
  const baselines = found.filter((one) => typeof one !== "string");
  const main = largest(baselines, ({ month }) => month.usd);
  if (!main) {
    const rows = base && compareRows(model, base, targets[0]);
    return refusal(found.find((one) => typeof one === "string") ?? "", { rows, notes: noteFullBuilds(model, base) });
  }
  const estimateFor = (one: Baseline) =>
    base ? estimateFromBase(model, base, one) : estimateFromProduction(model, one, baselines);
  const rowChanges = baselines.map(({ target }) => compareRows(model, base, target));
  const rows = rowChanges.every(Boolean) ? compareRows(model, base, main.target) : undefined;
  const estimate = estimateFor(main);
  if (typeof estimate === "string") return refusal(estimate, { rows });
  const ratio = base || estimate.growth === 0 ? 1 : estimate.build.after / estimate.build.before;
  if (ratio < SAMPLE_RATIO && rows && rows.after < SAMPLE_RATIO * rows.before)
    return refusal(`CI used and wrote far less than production does. ${GIVE_BASE}`, { rows });
  const unseen = main.target.earlier.filter((one) => !statementsFor(model, main.target).includes(one));
  // The model's own SQL is in the staging job, so only a rise in the last job says anything.
  if (estimate.growth <= 0 && unseen.some(({ latest }) => isStaging(latest))) return refusal(UNSEEN_STAGING, { rows });

  const priced = baselines.flatMap((one) => {
    const own = estimateFor(one);
    return typeof own === "string" ? [] : { ...one, growth: own.growth };
  });
  const today = priced.flatMap((one) => one.today);
  const [month, heldUsd] = [sumCosts(today.map(({ cost }) => cost)), sumOf(today, (one) => one.heldUsd)];
  const notes = [
    ratio < SUSPECT_RATIO && GIVE_BASE,
    unseen.length > 0 && "dbt reports only its last job, so this leaves out any change in the statements before that.",
    heldUsd >= NOTED_HELD_SHARE * month.usd &&
      heldUsd > 0 &&
      `${formatUsd(heldUsd)} of today's cost is for autoscaled slots that stay after each run, which does not change.`,
    priced.length > 1 && `This is the sum over ${plural(priced.length, "target")} in production.`,
    priced.length < targets.length &&
      `It leaves out ${plural(targets.length - priced.length, "target")} that could not be compared.`,
  ];
  return {
    compared: true,
    usdPerMonth: sumOf(priced, ({ month, growth }) => month.usd * growth),
    build: { unit: main.unit, ...estimate.build },
    production: {
      runsPerMonth: sumOf(priced, ({ runsPerMonth }) => runsPerMonth),
      usdPerMonth: month.usd + heldUsd,
      pricedBy: listBases(month),
    },
    rows,
    notes: notes.filter((note) => typeof note === "string"),
  };
}
