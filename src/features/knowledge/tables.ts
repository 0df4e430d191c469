import type { Migration } from "../../store/index.ts";
import type { Category, LinkType, Status } from "./fields.ts";

/** The facts by which articles are filtered. Articles, their tag rows and the tallies all carry them. */
export interface Shelf {
  workspace_id: string;
  project_id: string | null;
  /** Set while the article is private. */
  owner_id: string | null;
  category: Category;
  source_type: string | null;
  status: Status;
  suppressed: 0 | 1;
}

/** Everything but the long text, so that scans stay narrow. */
export interface ArticleRow extends Shelf {
  id: string;
  title: string;
  /** JSON. */
  tags: string;
  source_id: string | null;
  idempotency_key: string | null;
  /** The account that it is attributed to, which owns it while it is private. */
  agent_id: string;
  /** The one account that wrote all of its text, or null once there are several. */
  sole_author_id: string | null;
  visibility: "shared" | "private" | "owner";
  memory_type: string | null;
  conversation_id: string | null;
  version: number;
  curated_at: number | null;
  /** While it is archived: the status that undoing this restores. */
  archived_from: Status | null;
  archived_by: string | null;
  suppressed_at: number | null;
  suppressed_by: string | null;
  suppression_reason: string | null;
  created_at: number;
  updated_at: number;
}

export interface ArticleText {
  /** JSON, without `visibility` and `agent_id`. */
  metadata: string;
  body: string;
}

export type Article = ArticleRow & ArticleText;

/** How many articles share a shelf and a tag. The empty tag counts them all. */
export interface TallyRow extends Omit<Shelf, "category"> {
  /** A row that is not detailed sums over every category and source type. */
  detailed: 0 | 1;
  tag: string;
  shelf: string;
  category: Category | null;
  articles: number;
}

type Revised = "workspace_id" | "version" | "title" | "category" | "tags" | "owner_id" | "sole_author_id";

export interface RevisionRow extends Pick<ArticleRow, Revised>, ArticleText {
  article_id: string;
  replaced_by: string;
  replaced_at: number;
}

export interface LinkRow {
  id: string;
  workspace_id: string;
  source_id: string;
  target_id: string;
  type: LinkType;
  similarity: number | null;
  created_at: number;
}

export interface ConflictRow {
  id: string;
  workspace_id: string;
  /** The lower of the two ids. */
  source_id: string;
  target_id: string;
  origin: "system" | "asserted";
  similarity: number | null;
  method: "terms" | "semantic" | null;
  asserted_by: string | null;
  /** JSON, as are verdicts. */
  claim: string | null;
  verdict: string | null;
  open: 0 | 1;
  created_at: number;
}

export interface ReadRow {
  workspace_id: string;
  /** Days since 1970, in UTC. */
  day: number;
  article_id: string;
  reader_id: string;
  last_at: number;
}

interface ProposalRow {
  token_hash: string;
  workspace_id: string;
  /** A hash of the operation and the selector that it was made for. */
  purpose: string;
  /** JSON. */
  article_ids: string;
  expires_at: number;
}

declare module "../../store/index.ts" {
  interface Tables {
    articles: ArticleRow;
    article_texts: ArticleText & { id: string };
    article_tags: Shelf & { tag: string; id: string };
    article_tallies: TallyRow;
    article_revisions: RevisionRow;
    article_links: LinkRow;
    article_conflicts: ConflictRow;
    article_reads: ReadRow;
    article_proposals: ProposalRow;
  }
}

const SHELF = `
  workspace_id ctext not null,
  project_id ctext,
  owner_id ctext,
  category ctext,
  source_type ctext,
  status ctext not null,
  suppressed integer not null`;

const articles: Migration = {
  name: "knowledge-1",
  sql: ({ clustered }) => `
    create table articles (
      id ctext primary key, ${SHELF},
      title ctext not null,
      tags ctext not null,
      source_id ctext,
      idempotency_key ctext,
      agent_id ctext not null,
      sole_author_id ctext,
      visibility ctext not null,
      memory_type ctext,
      conversation_id ctext,
      version integer not null,
      curated_at bigint,
      archived_from ctext,
      archived_by ctext,
      suppressed_at bigint,
      suppressed_by ctext,
      suppression_reason ctext,
      created_at bigint not null,
      updated_at bigint not null
    );
    create index articles_in_order
      on articles (workspace_id, id, project_id, owner_id, category, source_type, status, suppressed);
    create index articles_by_title on articles (title);
    create index articles_by_key on articles (workspace_id, idempotency_key) where idempotency_key is not null;
    create index articles_by_source on articles (workspace_id, source_id) where source_id is not null;
    create table article_texts (id ctext primary key, metadata ctext not null, body ctext not null);
    create table article_tags (
      tag ctext not null,
      id ctext not null, ${SHELF},
      primary key (workspace_id, tag, id)
    ) ${clustered};
    create table article_tallies (
      detailed integer not null,
      tag ctext not null,
      shelf ctext not null, ${SHELF},
      articles integer not null,
      primary key (workspace_id, detailed, tag, shelf)
    ) ${clustered};
    create table article_revisions (
      workspace_id ctext not null,
      article_id ctext not null,
      version integer not null,
      owner_id ctext,
      sole_author_id ctext,
      replaced_by ctext not null,
      replaced_at bigint not null,
      title ctext not null,
      category ctext not null,
      tags ctext not null,
      metadata ctext not null,
      body ctext not null,
      primary key (article_id, version)
    )`,
};

const relations: Migration = {
  name: "knowledge-2",
  sql: ({ clustered }) => `
    create table article_links (
      id ctext primary key,
      workspace_id ctext not null,
      source_id ctext not null,
      target_id ctext not null,
      type ctext not null,
      similarity double precision,
      created_at bigint not null
    );
    create unique index article_links_by_source on article_links (source_id, target_id, type);
    create index article_links_by_target on article_links (target_id);
    create table article_conflicts (
      id ctext primary key,
      workspace_id ctext not null,
      source_id ctext not null,
      target_id ctext not null,
      origin ctext not null,
      similarity double precision,
      method ctext,
      asserted_by ctext,
      claim ctext,
      verdict ctext,
      open integer not null,
      created_at bigint not null
    );
    create unique index article_conflicts_by_source on article_conflicts (source_id, target_id);
    create index article_conflicts_by_target on article_conflicts (target_id);
    create index article_conflicts_open
      on article_conflicts (workspace_id, origin, coalesce(similarity, 0) desc, id) where open = 1;
    create table article_reads (
      workspace_id ctext not null,
      day integer not null,
      article_id ctext not null,
      reader_id ctext not null,
      last_at bigint not null,
      primary key (workspace_id, day, article_id, reader_id)
    ) ${clustered};
    create table article_proposals (
      token_hash ctext primary key,
      workspace_id ctext not null,
      purpose ctext not null,
      article_ids ctext not null,
      expires_at bigint not null
    )`,
};

export const migrations = [articles, relations];
