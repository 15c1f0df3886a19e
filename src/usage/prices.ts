// Google's list prices, and the choice between them and the user's own.
//
// On demand: Google's pricing page, as a third party recorded it on 2026-09-18. Slots: the US prices and discounts are from
// BigQuery's page on editions as of 2026-08-22, and the few others from public cost queries. Slot prices do not follow
// on-demand prices, so none is derived from them.
import { shortHash } from "../base/hash.js";

export const EDITIONS = ["STANDARD", "ENTERPRISE", "ENTERPRISE_PLUS"] as const;
export const PLANS = ["none", "1y", "3y"] as const;

/** `none` is pay as you go. */
export type Plan = (typeof PLANS)[number];

const USD_PER_TIB: readonly (readonly [usd: number, regions: string])[] = [
  [6.25, "us eu us-central1 us-east1 us-east4 us-east5 us-east7 us-west1 us-west4 us-west8"],
  [6.5625, "asia-southeast4 europe-north2 northamerica-northeast1 northamerica-northeast2"],
  [6.8125, "northamerica-south1"],
  [7.1875, "asia-east1"],
  [7.5, "africa-south1 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1 asia-south2 asia-southeast2"],
  [7.5, "asia-southeast3 europe-north1 europe-west1 europe-west4 me-west1 us-south1"],
  [7.59375, "me-central1"],
  [7.8125, "europe-southwest1 europe-west2 europe-west8 europe-west9"],
  [8.0625, "europe-west12"],
  [8.125, "australia-southeast1 australia-southeast2 europe-central2 europe-west3"],
  [8.4375, "asia-southeast1 us-west2 us-west3"],
  [8.75, "asia-east2 europe-west6"],
  [8.9375, "southamerica-west1"],
  [9.625, "europe-west10"],
  [10, "me-central2"],
  [11.25, "southamerica-east1"],
];

/** Pay as you go, by region and edition. */
const USD_PER_SLOT_HOUR = new Map([
  ["us STANDARD", 0.04],
  ["us ENTERPRISE", 0.06],
  ["us ENTERPRISE_PLUS", 0.1],
  ["eu ENTERPRISE", 0.066],
  ["eu ENTERPRISE_PLUS", 0.11],
  ["asia-south1 STANDARD", 0.046],
  ["asia-south1 ENTERPRISE", 0.069],
]);

const PLAN_FACTOR: Readonly<Record<Plan, number>> = { none: 1, "1y": 0.8, "3y": 0.6 };

/** Training a built-in model on demand costs this many times the price of a query. */
export const MODEL_PRICE_FACTOR = 50;

export const US_USD_PER_TIB = 6.25;
/** That of the Enterprise edition. */
export const US_USD_PER_SLOT_HOUR = 0.06;

const tibPrices = new Map(USD_PER_TIB.flatMap(([usd, regions]) => regions.split(" ").map((region) => [region, usd])));

/** Every region that BigQuery has a list price for. */
export const PRICED_REGIONS = [...tibPrices.keys()];

/** What a price depends on. */
export interface Place {
  readonly region?: string | null;
  readonly edition?: string;
  readonly reservation?: string | null;
}

/** The user's prices, where every key that is given matches. */
export interface Rate {
  readonly region?: string;
  readonly edition?: string;
  readonly reservation?: string;
  readonly plan?: Plan;
  readonly onDemandUsdPerTib?: number;
  readonly usdPerSlotHour?: number;
}

export interface Pricing {
  readonly onDemandUsdPerTib?: number;
  /** The price of a slot-hour that jobs used. It already allows for idle slots, so no timeline is applied to it. */
  readonly usdPerSlotHour?: number;
  /** A later entry wins, and any entry wins over the two prices above. */
  readonly rates?: readonly Rate[];
}

export interface Price {
  readonly usd: number;
  /** `assumed`: the region or the edition has no known price, so the US one stands in. */
  readonly basis: "list" | "assumed" | "user";
}

const fits = (wanted: string | undefined, actual: string | null | undefined) =>
  wanted === undefined || wanted.toLowerCase() === actual?.toLowerCase();

function priceOf(own: number | undefined, list: number | undefined, us: number): Price {
  if (own !== undefined) return { usd: own, basis: "user" };
  return list === undefined ? { usd: us, basis: "assumed" } : { usd: list, basis: "list" };
}

export function tibPrice({ rates = [], onDemandUsdPerTib }: Pricing, region: Place["region"]): Price {
  const rate = rates.findLast((one) => one.onDemandUsdPerTib !== undefined && fits(one.region, region));
  return priceOf(rate?.onDemandUsdPerTib ?? onDemandUsdPerTib, tibPrices.get(region ?? ""), US_USD_PER_TIB);
}

const findSlotRate = ({ rates = [] }: Pricing, { region, edition, reservation }: Place, plan: Plan) =>
  rates.findLast(
    (rate) =>
      rate.usdPerSlotHour !== undefined &&
      (rate.plan ?? "none") === plan &&
      fits(rate.region, region) &&
      fits(rate.edition, edition) &&
      fits(rate.reservation, reservation),
  )?.usdPerSlotHour;

/** What Google charges for holding a slot for an hour. */
export function slotHourPrice(pricing: Pricing, place: Place, plan: Plan = "none"): Price {
  const listIn = (region: Place["region"]) => USD_PER_SLOT_HOUR.get(`${region} ${place.edition}`);
  const [list, factor] = [listIn(place.region), PLAN_FACTOR[plan]];
  return priceOf(
    findSlotRate(pricing, place, plan),
    list && list * factor,
    (listIn("us") ?? US_USD_PER_SLOT_HOUR) * factor,
  );
}

/** The user's price for a slot-hour that jobs used, if it applies here. */
export const ownUsePrice = (pricing: Pricing, place: Place): number | undefined =>
  findSlotRate(pricing, place, "none") === undefined ? pricing.usdPerSlotHour : undefined;

/** It changes with any price: the user's, or a list price in a new release. */
export const hashPrices = (pricing: Pricing): string =>
  shortHash(JSON.stringify([pricing, USD_PER_TIB, [...USD_PER_SLOT_HOUR], PLAN_FACTOR, MODEL_PRICE_FACTOR]));
