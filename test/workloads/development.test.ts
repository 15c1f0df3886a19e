import { expect, it } from "vitest";
import { hasDevelopmentName } from "../../src/workloads/development.js";
import { identify } from "../../src/workloads/identity.js";
import { model } from "../rig/histories.js";
import { job } from "../rig/jobs.js";

const ROBOT = { principal: "dbt@shop.iam.gserviceaccount.com" };
const writing = (dataset) => ({ query: `INSERT INTO ${dataset}.orders SELECT 1` });
const answerFor = (fields) => hasDevelopmentName(job(fields), identify(job(fields)));

it.each([
  ["a person's dev target", model("a", { target: "dev" })],
  ["a person's local target", model("a", { target: "local" })],
  ["a person's dbt dataset", model("a", { target: "default", dataset: "dbt_kim" })],
  ["a target that is given as a label", { labels: { node_id: "model_shop_a", target_name: "dev" } }],
  ["a CI target", { ...model("a", { target: "ci" }), ...ROBOT }],
  ["a pull request's dataset", { ...model("a", { target: "default", dataset: "dbt_cloud_pr_1234_56" }), ...ROBOT }],
  ["a development dataset", writing("marts_dev2")],
  ["a sandbox project", { project: "shop-sandbox" }],
])("takes %s for development", (_, fields) => expect(answerFor(fields)).toBe(true));

it.each([
  ["a production target, whatever its dataset", model("a", { target: "prod", dataset: "dev_tools" })],
  ["a service account that kept dbt's first target", { ...model("a", { target: "dev" }), ...ROBOT }],
  ["a service account's dbt dataset", { ...model("a", { target: "default", dataset: "dbt_marts" }), ...ROBOT }],
  ["a staging layer", writing("staging")],
  ...["devices", "cities", "prices", "ab_test", "local_sales"].map((name) => [`the dataset ${name}`, writing(name)]),
])("takes %s for production", (_, fields) => expect(answerFor(fields)).toBe(false));
