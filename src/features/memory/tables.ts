import type { Migration } from "../../store/index.ts";

export const NOTE_ROLES = ["user", "assistant", "system", "fact"] as const;
export const SOURCES = ["explicit", "promoted", "condensed"] as const;

interface Owned {
  id: string;
  workspace_id: string;
  /** The account whose memory it is. */
  subject_id: string;
  project_id: string | null;
  metadata: string;
  created_at: number;
}

export interface MemoryRow extends Owned {
  confidence: number;
  source: (typeof SOURCES)[number];
  source_session_id: string | null;
  superseded_by: string | null;
  tags: string;
  text: string;
}

/** The session tier. A promoted note and the memory made of it share an id. */
export interface NoteRow extends Owned {
  session_id: string;
  seq: number;
  role: (typeof NOTE_ROLES)[number];
  expires_at: number;
  promoted: 0 | 1;
  length: number;
  content: string;
}

declare module "../../store/index.ts" {
  interface Tables {
    memories: MemoryRow;
    memory_notes: NoteRow;
  }
}

const OWNED = `
  id ctext primary key,
  workspace_id ctext not null,
  subject_id ctext not null,
  project_id ctext,
  created_at bigint not null`;

export const migrations: Migration[] = [
  {
    name: "memory-1",
    sql: () => `
      create table memories (
        ${OWNED},
        confidence double precision not null,
        source ctext not null,
        source_session_id ctext,
        superseded_by ctext,
        tags ctext not null,
        metadata ctext not null,
        text ctext not null
      );
      create index memories_by_subject on memories (workspace_id, subject_id, id, superseded_by, project_id);
      create index memories_by_workspace on memories (workspace_id, id, superseded_by, project_id);

      create table memory_notes (
        ${OWNED},
        session_id ctext not null,
        seq integer not null,
        role ctext not null,
        expires_at bigint not null,
        promoted integer not null,
        length integer not null,
        metadata ctext not null,
        content ctext not null
      );
      create index memory_notes_by_session on memory_notes (workspace_id, session_id, subject_id, seq);
      create index memory_notes_by_expiry on memory_notes (workspace_id, expires_at)`,
  },
];
