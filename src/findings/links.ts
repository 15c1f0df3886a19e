// Picks the job ids and builds the console links that a finding lists.
import { consoleUrl } from "../job/job.js";
import type { Subject } from "../workloads/subject.js";
import type { Finding } from "./finding.js";

/** Links to those of the jobs that are known, each once. `jobs` gives a job id for each link's label. */
export function linksTo(
  where: Pick<Subject, "project" | "region">,
  jobs: Record<string, string | undefined>,
): Finding["links"] {
  const place = { project: where.project ?? undefined, region: where.region ?? undefined };
  return Object.entries(jobs).flatMap(([label, jobId], index, all) => {
    const url = jobId && all.findIndex(([, id]) => id === jobId) === index && consoleUrl(place, jobId);
    return url ? { label, url } : [];
  });
}

const MAX_JOB_IDS = 10;

export const pickJobIds = (ids: readonly (string | undefined)[]): string[] =>
  [...new Set(ids)].filter((id) => id !== undefined).slice(0, MAX_JOB_IDS);
