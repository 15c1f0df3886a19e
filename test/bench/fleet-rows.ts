// Writes the fleet's groups as the rows that the summary query returns.
import { sumOf } from "../../src/base/statistics.js";
import { row, stageRow, tableRef } from "../rig/rows.js";

export const SUMMARY_SCHEMA = {
  phase: "STRING",
  group_id: "STRING",
  figures: "STRING",
  uses: "STRING",
  oversized: "BOOL",
  job: "STRING",
};

const refOf = (table, { project }) => tableRef(table.split(".").length > 2 ? table : `${project}.${table}`);

const viewRowOf = (job, query) =>
  row({
    project_id: job.project,
    job_id: job.id,
    user_email: job.principal,
    creation_time: job.createdMs,
    start_time: job.startedMs,
    end_time: job.endedMs,
    query,
    reservation_id: job.reservation,
    total_slot_ms: job.slotMs,
    total_bytes_processed: job.bytesProcessed,
    total_bytes_billed: job.bytesBilled,
    labels: job.labels,
    referenced_tables: job.tables.map((table) => refOf(table, job)),
    statement_type: job.statementType,
    destination_table: job.destination ? refOf(job.destination, job) : null,
    job_stages: job.stages.map(({ id, name, inputs, steps, slotMs, recordsRead, recordsWritten }) =>
      stageRow({
        ...{ id, name, steps, input_stages: inputs, start_ms: job.startedMs, end_ms: job.endedMs },
        ...{ slot_ms: slotMs, records_read: recordsRead, records_written: recordsWritten },
        ...{ read_ms_avg: 20, read_ms_max: 40, write_ms_avg: 10, write_ms_max: 20 },
      }),
    ),
    query_info: {
      query_hashes: { normalized_literals: job.queryHash },
      performance_insights: { avg_previous_execution_ms: job.previous.elapsedMs },
    },
  });

const figuresOf = (group) => ({
  jobs: group.count,
  slot_ms: sumOf(group.uses, ({ slotMs }) => slotMs),
  bytes_billed: sumOf(group.uses, ({ bytesBilled }) => bytesBilled),
  first_end_ms: group.firstEndMs,
  last_end_ms: group.lastEndMs,
  last_created_ms: group.lastCreatedMs,
  waits: Array(16).fill(0),
  long_minutes: null,
  continuous_minutes: null,
  runs: group.sample.map(({ jobId, endMs, elapsedMs, durationMs, slotMs, bytesProcessed }) => ({
    ...{ id: jobId, start_ms: endMs - elapsedMs, created_ms: endMs - durationMs, end_ms: endMs },
    ...{ slot_ms: slotMs, processed: bytesProcessed, billed: bytesProcessed },
  })),
});

const usesOf = (group) =>
  group.uses.map(({ labels, count, slotMs, bytesBilled, startMs, endMs, slots }) => ({
    labels: JSON.stringify(Object.entries(labels).map(([key, value]) => ({ key, value }))),
    ...{ inherited: null, jobs: count, slot_ms: slotMs, bytes_billed: bytesBilled },
    ...{ start_ms: startMs, end_ms: endMs, slots },
  }));

/** One row for each job that is kept whole. The first has the group's figures. */
export const summaryRowsOf = (group) =>
  group.worst.map((job, place) => ({
    phase: "DONE",
    group_id: group.like.id,
    figures: place === 0 ? JSON.stringify(figuresOf(group)) : null,
    uses: place === 0 ? JSON.stringify(usesOf(group)) : null,
    oversized: false,
    job: JSON.stringify(viewRowOf(job, group.query)),
  }));
