// Names the project and region that something belongs to. BigQuery is read, and the state is stored, by these.

export interface Scope {
  readonly project: string;
  readonly region: string;
}

/** Anything that has a project and a region. An input file may give neither. */
export interface Located {
  readonly project?: string | null;
  readonly region?: string | null;
}

export const scopeKey = ({ project, region }: Located): string => `${project ?? ""}/${region ?? ""}`;
