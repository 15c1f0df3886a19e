import { describe, expect, it } from "vitest";
import { START_MS, queries, run, viewsOf } from "../rig/autoscaling.js";
import { range } from "../rig/histories.js";
import { commitmentRow, reservationRows } from "../rig/reservations.js";
import { HOURS, WORLD, ask, askFirst, dashboards, nightly, offBy, steady } from "./setup.js";

const mixed = [...dashboards(), ...nightly()];

describe.each([
  ["the one-minute hold", { max: 1000 }, { overshoot: 1.15, lag: 2 }],
  ["fluid scaling", { max: 1000, fluid: true }, { overshoot: 1.05, lag: 1 }],
  ["a baseline, at its ceiling", { baseline: 100, max: 400 }, { overshoot: 1, lag: 3 }],
  ["an autoscaler that climbs in steps", { max: 1000 }, { overshoot: 1.1, lag: 1, waitingShare: 0.25 }],
])("a reservation with %s", (_, setting, { overshoot, lag, waitingShare = 1 }) => {
  const [today, world] = [
    { baseline: 0, fluid: false, ...setting, chains: mixed },
    { ...WORLD, overshoot, lag, waitingShare },
  ];
  const views = viewsOf([today], world);
  const [truth] = views.truth;

  it("has its bill, split into parts that add up, and its autoscaler is fitted", async () => {
    const { billedUsd, current, parts, model, modelError, usedSlotHours } = await askFirst(views);
    expect(billedUsd).toBeCloseTo(truth.usd, 6);
    expect(current.usd).toBeCloseTo(truth.usd, 6);
    expect(Object.values(parts).reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(truth.usd, 6);
    expect(parts.usedBaseline.slotHours + parts.usedAutoscale.slotHours).toBeCloseTo(usedSlotHours, 2);
    expect(model).toEqual({ overshoot, waitingShare, lagSeconds: lag, holdSeconds: 60, fluid: today.fluid });
    expect(modelError).toBeLessThan(0.01);
  });

  it.each([{ max: today.max / 2 }, { max: 2 * today.max }, { baseline: 200 }, { fluid: !today.fluid }])(
    "gets a forecast within 3% for %j",
    async (whatIf) => {
      const [other] = run([{ ...today, ...whatIf }], world);
      const answer = (await askFirst(views, { whatIf })).whatIf;
      expect(offBy(answer.usd, other.usd)).toBeLessThan(0.03);
      expect(offBy(answer.slowdown, other.elapsedSeconds / truth.elapsedSeconds)).toBeLessThan(0.03);
    },
  );
});

it("splits a bill that can be worked out by hand", async () => {
  // 100 slots for a second, and then 250 for 10 s. The autoscaler adds 150 after a second, and holds them for 60.
  const task = { project_id: "bi", user_email: "ana@example.com", query: "SELECT 1", stages: [[250, 10.4]] };
  const answer = await askFirst(
    viewsOf([{ baseline: 100, max: 250, chains: [{ second: 300, tasks: [task] }] }], { seconds: 600 }),
  );
  const slotSeconds = Object.values(answer.parts).map(({ slotHours }) => Math.round(3600 * slotHours));
  expect(slotSeconds).toEqual([1100, 58_900, 1500, 7500, 0]);
  expect(answer).toMatchObject({ atCeilingMs: 60_000, waitingAtCeilingMs: 0 });
  expect(answer.raisers).toMatchObject([{ name: "queries by ana@example.com", idleUsd: expect.closeTo(0.125, 5) }]);
});

it("ranks short, wide queries above a build that does more work", async () => {
  const { raisers } = await askFirst(
    viewsOf([{ max: 2000, chains: [...dashboards(), ...nightly({ models: 3, seconds: 900 })] }], WORLD),
  );
  expect(raisers[0].name).toBe("queries by looker@example.com");
  expect(raisers[0].usedSlotHours).toBeLessThan(raisers[1].usedSlotHours);
});

describe("idle slots", () => {
  const lender = { id: "admin:US.etl", baseline: 300, max: 600, chains: nightly() };
  const borrower = { id: "admin:US.bi", max: 800, borrows: true, chains: dashboards() };
  const views = viewsOf([lender, borrower], WORLD);

  it("are lent, so a smaller baseline costs the borrower", async () => {
    const [etl, bi] = (await ask(views, { whatIf: { baseline: 0 } })).reservations;
    const after = run([{ ...lender, baseline: 0 }, borrower], WORLD);
    expect(bi.modelError).toBeLessThan(0.02);
    expect(bi.borrowedSlotHours).toBeGreaterThan(1);
    expect(offBy(etl.whatIf.othersUsd, after[1].usd - views.truth[1].usd)).toBeLessThan(0.03);
    expect(offBy(etl.whatIf.usd - etl.whatIf.othersUsd, after[0].usd)).toBeLessThan(0.03);
    expect(offBy(etl.whatIf.othersSlowdown, after[1].elapsedSeconds / views.truth[1].elapsedSeconds)).toBeLessThan(
      0.03,
    );
  });

  it("are not lent to another edition, or to one that ignores them", async () => {
    const apart = viewsOf([lender, { ...borrower, borrows: false }], WORLD);
    const inPlus = apart.reservations.map((row) =>
      row.reservation_id === borrower.id ? { ...row, edition: "ENTERPRISE_PLUS", ignore_idle_slots: false } : row,
    );
    for (const reservations of [apart.reservations, inPlus]) {
      for (const answer of (await ask({ ...apart, reservations }, { whatIf: { baseline: 0 } })).reservations) {
        expect(answer.modelError).toBeLessThan(0.01);
        expect(answer.whatIf.othersUsd).toBeCloseTo(0, 6);
      }
    }
  });

  it("include committed slots that are in no baseline", async () => {
    const committed = viewsOf([borrower], { ...WORLD, committed: 200 });
    const answer = await askFirst({ ...committed, commitments: [commitmentRow("2026-01-01T00:00:00Z", 200)] });
    expect(answer.parts.unassignedCommitment).toEqual({ slotHours: 400, usd: expect.closeTo(400 * 0.048) });
    expect(answer.billedUsd).toBeCloseTo(committed.truth[0].usd + 400 * 0.048);
    expect(answer.modelError).toBeLessThan(0.01);
  });

  it.each([
    ["ALL_SLOTS", 250, true],
    ["IDLE_SLOTS_ONLY", 800, true],
    ["ALL_SLOTS", 800, false],
  ])("count towards max_slots under %s, with a ceiling of %d", async (scaling_mode, max, isAllBorrowed) => {
    const alone = viewsOf(
      [
        { ...lender, chains: [] },
        { ...borrower, max: 0 },
      ],
      WORLD,
    );
    const reservations = alone.reservations.map((row) =>
      row.reservation_id === borrower.id ? { ...row, scaling_mode, max_slots: 300 } : row,
    );
    const { whatIf } = await askFirst({ ...alone, reservations }, { reservation: "bi", whatIf: { max } });
    expect(whatIf.usd < 0.01).toBe(isAllBorrowed);
    expect(whatIf.ddl).toContain(`slot_capacity = 0, max_slots = ${max})`);
  });
});

describe("advice", () => {
  const today = { baseline: 0, max: 1000, chains: steady() };
  const views = viewsOf([today], WORLD);

  it.each([1.02, 1.1, 1.5])("is as cheap as the best of a grid, within a slowdown of %d", async (maxSlowdown) => {
    const truthOf = (setting) => {
      const [{ usd, elapsedSeconds }] = run([{ ...today, ...setting }], WORLD);
      return { usd, slowdown: elapsedSeconds / views.truth[0].elapsedSeconds };
    };
    const grid = range(8).flatMap((i) =>
      [0, 100].map((baseline) => truthOf({ baseline, max: 300 + 50 * i, fluid: true })),
    );
    const least = Math.min(...grid.filter(({ slowdown }) => slowdown <= maxSlowdown).map(({ usd }) => usd));
    const { recommended } = await askFirst(views, { maxSlowdown });
    expect(recommended.plan).toBe("none");
    expect(truthOf(recommended).slowdown).toBeLessThan(maxSlowdown + 0.02);
    expect(truthOf(recommended).usd).toBeLessThan(1.02 * least);
  });

  it("commits steady use for a year, with the whole cost and the break-even", async () => {
    const { recommended, withCommitment } = await askFirst(views);
    const { baseline, usd, commitment, ddl, terraform } = withCommitment;
    expect(usd).toBeLessThan(0.95 * recommended.usd);
    expect(offBy(usd, run([{ ...today, ...withCommitment }], WORLD)[0].usd - 2 * baseline * 0.012)).toBeLessThan(0.02);
    expect(commitment).toMatchObject({
      slots: baseline,
      totalUsd: expect.closeTo(baseline * 8760 * 0.048),
      breakEvenUse: expect.closeTo(0.8),
    });
    expect(commitment.use).toBeGreaterThan(0.8);
    expect(ddl).toContain(`slot_count = ${baseline}`);
    expect(terraform).toContain("google_bigquery_capacity_commitment");
  });

  it("puts an existing commitment to use, and does not buy it again", async () => {
    const commitments = [commitmentRow("2026-01-01T00:00:00Z", 400)];
    const { recommended, withCommitment } = await askFirst({ ...views, commitments });
    expect(recommended.baseline).toBeGreaterThanOrEqual(350);
    expect(withCommitment).toEqual(recommended);
  });

  it("commits nothing for bursts", async () => {
    const { recommended, withCommitment } = await askFirst(viewsOf([{ max: 1000, chains: nightly() }], WORLD));
    expect(withCommitment).toEqual(recommended);
  });

  it("keeps a setting that is already the best", async () => {
    const { recommended } = await askFirst(viewsOf([{ max: 300, fluid: true, chains: nightly() }], WORLD), {
      maxSlowdown: 1.05,
    });
    expect(recommended).toMatchObject({ baseline: 0, max: 300, fluid: true, slowdown: 1, ddl: undefined });
  });

  it("keeps a ceiling that costs nothing", async () => {
    const chains = queries({ to: HOURS, gap: 200, width: 200, seconds: 10 });
    const { recommended } = await askFirst(viewsOf([{ max: 1000, chains }], { ...WORLD, lag: 0 }), {
      maxSlowdown: 1.01,
    });
    expect(recommended).toMatchObject({ max: 1000, fluid: true });
  });

  it("keeps the hold where fluid scaling's lag would slow short queries", async () => {
    const chains = queries({ to: HOURS, gap: 5, width: 30, seconds: 3 });
    const { recommended } = await askFirst(viewsOf([{ max: 500, chains }], { ...WORLD, lag: 3 }));
    expect(recommended).toMatchObject({ baseline: 0, fluid: false });
  });

  it("stays within the Standard edition's limits", async () => {
    const standard = viewsOf([{ ...today, columns: { edition: "STANDARD" } }], WORLD);
    const { tried, billedUsd, whatIf, notes } = await askFirst(standard, { whatIf: { max: 2000 } });
    expect(billedUsd).toBeCloseTo((standard.truth[0].usd * 2) / 3);
    expect(tried.filter(({ baseline, max, plan }) => baseline > 0 || max > 1600 || plan !== "none")).toEqual([]);
    expect(whatIf).toBeNull();
    expect(notes[0]).toContain("at most 1,600 slots");
  });

  it("uses the user's prices", async () => {
    const config = { pricing: { rates: [{ usdPerSlotHour: 0.03 }] } };
    const { billedUsd, priceBasis, withCommitment } = await askFirst(views, { config });
    expect([billedUsd, priceBasis, withCommitment.plan]).toEqual([
      expect.closeTo(views.truth[0].usd / 2),
      "user",
      "none",
    ]);
  });

  it("does not count a saving that was already made", async () => {
    const later = viewsOf([{ max: 300, fluid: true, chains: nightly() }], { seconds: 25 * HOURS });
    const before = reservationRows(START_MS - 3_600_000, 60, { baseline: 500 });
    const answer = await askFirst(
      { ...later, reservations: [...before, ...later.reservations] },
      { maxSlowdown: 1.05 },
    );
    expect(answer.billedUsd).toBeCloseTo(later.truth[0].usd + 30);
    expect(answer.recommended).toMatchObject({ usd: expect.closeTo(later.truth[0].usd, 1), ddl: undefined });
    expect(answer.notes).toContainEqual(expect.stringContaining("changed on Mon 6 Apr 00:00"));
  });
});

describe("a slower pipeline", () => {
  const today = { max: 800, chains: nightly({ threads: 1, models: 12 }) };
  const views = viewsOf([today], WORLD);
  const endOf = ({ jobs }) => Date.parse(jobs.at(-1).end_time);
  const delayMs = endOf(viewsOf([{ ...today, max: 100 }], WORLD)) - endOf(views);
  const answer = (table, by, max = 100) => ask(views, { whatIf: { max }, config: { deadlines: [{ table, by }] } });

  it("is named by its last job, with the delays of all before it", async () => {
    const { latePipelines } = (await askFirst(views, { whatIf: { max: 100 } })).whatIf;
    expect(latePipelines).toMatchObject([{ name: "model.shop.m_dede", jobs: 12, runs: 1 }]);
    expect(offBy(latePipelines[0].maxDelayMs, delayMs)).toBeLessThan(0.03);
  });

  it.each([
    ["marts.m_dede", "00:22", 100, 1],
    ["shop.marts.M_DEDE", "00:22", 100, 1],
    ["marts.m_dede", "00:22", 600, 0],
    ["marts.m_dede", "01:00", 100, 0],
    ["marts.m_dede", "00:12", 100, 0],
    ["marts.m_ba", "00:22", 100, 0],
  ])("%s by %s, with a ceiling of %d, is newly missed on %d days", async (table, by, max, days) => {
    const { reservations, warnings } = await answer(table, by, max);
    expect(reservations[0].whatIf.missedDeadlines).toMatchObject(days ? [{ table, by, days, ofDays: 1 }] : []);
    expect(warnings).toEqual([]);
  });

  it("is not advised when it would miss a deadline", async () => {
    const advice = (by) => askFirst(views, { maxSlowdown: 10, config: { deadlines: [{ table: "marts.m_dede", by }] } });
    const [loose, tight] = [await advice("23:00"), await advice("00:22")];
    const passedOver = expect.stringContaining("would miss one of your deadlines");
    expect(tight.recommended.missedDeadlines).toEqual([]);
    expect(tight.recommended.usd).toBeGreaterThan(loose.recommended.usd);
    expect(tight.notes).toContainEqual(passedOver);
    expect(loose.notes).not.toContainEqual(passedOver);
  });

  it("does not let a mistyped deadline look met", async () => {
    expect((await answer("marts.dede", "00:22")).warnings).toEqual([
      expect.stringContaining("marts.dede is not checked"),
    ]);
  });

  it("is not made up of independent queries", async () => {
    const { whatIf } = await askFirst(viewsOf([{ max: 1000, chains: steady() }], WORLD), { whatIf: { max: 300 } });
    expect(whatIf.slowdown).toBeGreaterThan(2);
    expect(whatIf.latePipelines).toEqual([]);
  });
});

describe("projects", () => {
  it("share a reservation's bill, and the one that raises idle slots pays for them", async () => {
    const views = viewsOf([{ max: 1000, chains: mixed }], WORLD);
    const { projects } = await ask(views);
    const [bi, shop] = ["bi", "shop"].map((id) => projects.find(({ project }) => project === id));
    expect(bi.editionsUsd + shop.editionsUsd).toBeCloseTo(views.truth[0].usd);
    expect(bi.editionsUsd / bi.slotHours).toBeGreaterThan((3 * shop.editionsUsd) / shop.slotHours);
    expect(shop.onDemandUsd).toBeCloseTo(((shop.slotHours * 8) / 1024) * 6.25);
  });

  it("on demand need no reservation, and are priced with the autoscaler's waste", async () => {
    const chains = dashboards({ gap: 200 });
    const { reservations, projects } = await ask(viewsOf([{ id: null, baseline: 2000, max: 2000, chains }], WORLD));
    const usdWith = (fluid) => run([{ max: 2000, fluid, chains }], { ...WORLD, lag: 0 })[0].usd;
    expect(reservations).toEqual([]);
    expect(projects).toMatchObject([{ project: "bi", billing: "on-demand" }]);
    expect(offBy(projects[0].editionsUsd, usdWith(false))).toBeLessThan(0.03);
    expect(offBy(projects[0].fluidUsd, usdWith(true))).toBeLessThan(0.03);
  });

  it("pay nothing on demand for a failed query, and count the jobs whose bytes are hidden", async () => {
    const views = viewsOf([{ max: 1000, chains: nightly({ models: 3 }) }], WORLD);
    const changes = [
      { error_result: { reason: "invalidQuery" } },
      { total_bytes_billed: null, total_bytes_processed: null },
      { total_bytes_billed: 2 ** 40 },
    ];
    const { projects } = await ask({ ...views, jobs: views.jobs.map((job, i) => ({ ...job, ...changes[i] })) });
    expect(projects).toMatchObject([{ onDemandUsd: 6.25, unpricedJobs: 1 }]);
  });
});
