// How the detector behaves on the noise that real run times have: two levels, streaks and outliers.
import { describe, expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { makeRandom } from "../../bench/history.js";
import { jobOn, nightly, play, repeat } from "../../rig/engine.js";

const eventsOf = (jobs, options) =>
  play(jobs, options).events.filter(({ finding }) => finding.rule === "slot-regression");
const timelineOf = (jobs, options) =>
  play(jobs, options).timeline.flatMap((line) => /^(.*) slot-regression$/.exec(line)?.[1] ?? []);
const days = (count, figureOn) => Array.from({ length: count }, (_, day) => figureOn(day));

/** One night for each character: `.` is a usual run, `#` is three times as costly, and a digit is that many times. */
const drawn = (nights) => nightly([...nights].map((night) => 2 * ({ ".": 1, "#": 3 }[night] ?? Number(night))));

const STEADY = ".".repeat(30);
const TWO_LEVELS = "..#....##.....###...#......##...#...";

describe("stays quiet on", () => {
  it.each([
    ["a streak like earlier ones", `${TWO_LEVELS}###....`],
    ["a streak twice as long as any before", `${TWO_LEVELS}######....`],
    ["the first streak on a level that single runs have reached", "....#.......#...#.........#.....####...."],
    ["streaks that come back after five calm weeks", `${TWO_LEVELS}##..#####.###${".".repeat(35)}###..#.`],
    ["streaks that come close together", `${TWO_LEVELS}##.###.##.....`],
    ["a job that is high half of the time", ".#.##..#..#.##.#.###...##.#..####.#..##...###.#"],
    ["every second run, as it always was", ".#".repeat(25)],
    ["three levels", "..2..#.22...##..2.#...22#..2...##2..#22#..."],
    ["outliers of any size", "......9.......4..........7....2......9....."],
    ["two outliers in a row, after earlier ones", "....5......3.....6.......4......53....."],
    ["a few cheap nights, and the return from them", "333333333333333333333...33333333333333"],
    ["a high first week", `#######${STEADY}`],
  ])("%s", (_, nights) => expect(timelineOf(drawn(nights))).toEqual([]));

  it.each([
    ["a slow wave of a quarter each way", (day) => 2 * 1.25 ** Math.sin(day / 4)],
    ["a young pipeline that settles a third higher", (day) => [2, 2.1, 2.4, 2.6][day] ?? 2.7],
    ["a young pipeline with one costly night", (day) => (day === 3 ? 9 : 2)],
    ["a young pipeline whose first runs were trials", (day) => (day < 1 ? 0.2 : 2)],
    ["a young pipeline that jumps about", (day) => [2, 3.5, 1.5, 4, 2.2, 3.8, 1.8][day % 7]],
  ])("%s", (_, figureOn) => expect(timelineOf(nightly(days(45, figureOn)))).toEqual([]));

  it("nine in ten seeded histories with two levels, once it has seen them for a month", () => {
    const loud = days(20, (seed) => {
      const random = makeRandom(`two levels ${seed}`);
      let isHigh = false;
      const figures = days(90, () => {
        isHigh = random.next() < (isHigh ? 0.45 : 0.15);
        return (isHigh ? 6 : 2) * Math.exp(0.15 * random.normal());
      });
      return timelineOf(nightly(figures)).some((line) => line.endsWith("opened") && parseInt(line) >= 30);
    });
    expect(loud.filter(Boolean).length).toBeLessThanOrEqual(2);
  });
});

describe("on a workload with two levels", () => {
  it("waits longer for a rise to the known level than a steady workload does", () => {
    expect(timelineOf(drawn(`${STEADY}${"#".repeat(14)}`))).toEqual(["31 opened"]);
    const [line, ...rest] = timelineOf(drawn(`${TWO_LEVELS}${"#".repeat(14)}`));
    expect(parseInt(line) - TWO_LEVELS.length).toBeGreaterThanOrEqual(6);
    expect(rest).toEqual([]);
  });

  it("is quick on a rise above both levels, and measures it from the lower one", () => {
    const [{ finding }] = eventsOf(drawn(`${TWO_LEVELS}999`));
    expect(finding.evidence.measures.ratio.value).toBeCloseTo(9, 0);
  });

  it("finds both levels moved up", () => {
    expect(timelineOf(drawn(`${TWO_LEVELS}2262226622`))).toEqual([expect.stringContaining("opened")]);
  });
});

describe("a streak", () => {
  it("is reported the first time, and is expected after that", () => {
    const timeline = timelineOf(drawn(`${STEADY}#####${".".repeat(12)}###......`));
    expect(timeline).toEqual(["31 opened", expect.stringContaining("resolved")]);
  });

  it("is not learned from a regression that lasted over a week", () => {
    const timeline = timelineOf(drawn(`${STEADY}${"#".repeat(10)}${".".repeat(12)}###`));
    expect(timeline).toEqual(["31 opened", expect.stringContaining("resolved"), "53 reopened"]);
  });
});

describe("finds", () => {
  it("a climb from a history's third run, by its eighth", () => {
    const [line] = timelineOf(nightly([2, 2.1, 3.9, 5, 7.2, 9.5, 14, 19, 27]));
    expect(parseInt(line)).toBeLessThan(8);
  });

  it("a rise in every second run, and gives their share", () => {
    const [{ finding }] = eventsOf(drawn(`${STEADY}${"5.".repeat(10)}`));
    expect(finding.title).toMatch(/uses [45](\.\d)?x the slot time in [56]\d% of its runs/);
  });

  it("a rise to a level that varies more than the old one", () => {
    expect(timelineOf(drawn(`${STEADY}3849`))).toEqual([expect.stringContaining("opened")]);
  });

  it("growth of 1% a day before it has doubled", () => {
    const [{ finding }] = eventsOf(nightly(days(70, (day) => 2 * 1.01 ** day)));
    expect(finding.explanation).toMatch(/risen steadily, by about 1(\.\d)?% a day/);
  });

  it("the loss of a gain that had lasted three weeks", () => {
    expect(timelineOf(drawn(`${"#".repeat(21)}${".".repeat(21)}####`))).toEqual([expect.stringContaining("opened")]);
  });
});

it("needs more nights as minEvidence rises", () => {
  const openedOn = (minEvidence) =>
    parseInt(
      timelineOf(drawn(STEADY + "2".repeat(14)), { config: { rules: { "slot-regression": { minEvidence } } } })[0],
    );
  expect(openedOn(4)).toBeLessThan(openedOn(12));
});

describe("the weekly cost", () => {
  /** Two slot-hours a run, and six from day 21. */
  function weeklySlotHours(runsOn) {
    const jobs = days(28, (day) =>
      repeat(runsOn(day), 0).map((_, i) => jobOn(day, 3 + i / 4, { slotMs: (day < 21 ? 2 : 6) * HOUR })),
    );
    const { state, events } = play(jobs.flat());
    const { workload } = events.find(({ finding }) => finding.rule === "slot-regression").finding;
    const { impact, summary } = state.ledger.find("slot-regression", workload.id).finding;
    return { hours: Math.round(impact.slotMsPerWeek / HOUR), summary };
  }

  it("includes extra runs that began with the rise", () => {
    const { hours, summary } = weeklySlotHours((day) => (day < 21 ? 1 : 3));
    expect(hours).toBe(7 * (3 * 6 - 2));
    expect(summary).toContain("from 1 to 3 runs a day");
  });

  it.each([
    ["the schedule is the same", () => 3, 7 * 3 * 4],
    ["it ran more often well before", (day) => (day < 10 ? 1 : 3), 7 * 3 * 4],
    ["it was rerun on one night", (day) => (day === 21 ? 4 : 1), 10 * 4],
  ])("is the rise alone when %s", (_, runsOn, expected) => {
    const { hours, summary } = weeklySlotHours(runsOn);
    expect(hours).toBe(expected);
    expect(summary).not.toContain("runs a day");
  });
});
