// The regions of BigQuery Omni, in AWS and Azure.

/** A query on the views of one must run in the BigQuery region that Google pairs it with. */
export const OMNI_REGIONS: ReadonlyMap<string, string> = new Map([
  ["aws-ap-northeast-2", "asia-northeast3"],
  ["aws-ap-southeast-2", "australia-southeast1"],
  ["aws-eu-central-1", "europe-west3"],
  ["aws-eu-west-1", "europe-west1"],
  ["aws-us-east-1", "us-east4"],
  ["aws-us-west-2", "us-west1"],
  ["azure-eastus2", "us-east4"],
]);
