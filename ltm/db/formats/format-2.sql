-- Format 2: what turns format 1 into it, on both back ends. A new store is made the same way.
--
-- A statement ends with a semicolon at the end of a line, and a comment has its lines to itself.
-- Columns are {id}, BIGINT, TEXT or DOUBLE PRECISION, and a time's name ends in `_at`.
-- To change a primary key: create TABLE_new, copy the rows, drop TABLE, rename TABLE_new, and index it again.

-- `pid_space` says where `pid` has its meaning. A worker of format 1 cannot supply it, so one that was only
-- asleep can never renew its lease. No worker is running during a migration, so no row is lost.
DROP TABLE workers;
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    run TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    pid_space TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) {compact};

-- What the clock said, where it was more than a second behind the commit's time.
ALTER TABLE commits ADD COLUMN clock_at BIGINT;

-- How often a cycle has lost its worker when it had `progress` blocks, and how often it ran alone then.
ALTER TABLE cycles ADD COLUMN losses BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cycles ADD COLUMN trials BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cycles ADD COLUMN progress BIGINT NOT NULL DEFAULT 0;

-- Namespaces. A `namespace` column holds a path such as acme/alice, compared byte by byte, or '' for the
-- shared one. `ltm/db/row_rules.py` has the rule by which the rows of each table belong to one:
--   memories, blocks, branches, cycles, ram, scratch, marks and tokens have the column;
--   versions and events go with their memory, and labels and links with their version;
--   inbox, requests and hidden go with their block;
--   sights, readings, streams and waits go with their cycle.
-- A cycle and all of its blocks have the namespace of its message. A thread is known by its namespace and its
-- name together.

-- The name of each memory in a namespace ends in `~` and that namespace's random `tag`, which keeps ids unique.
-- The row comes with the first memory. `path` is NULL once it is erased, so that no tag is ever used again.
CREATE TABLE namespaces (tag TEXT PRIMARY KEY, path TEXT UNIQUE);

ALTER TABLE memories ADD COLUMN namespace TEXT NOT NULL DEFAULT '';
CREATE INDEX memories_by_namespace ON memories (namespace, key);
DROP INDEX memories_by_keyword;
CREATE INDEX memories_by_keyword ON memories (agent_key, keyword_key, namespace) WHERE keyword_key IS NOT NULL;

-- These indexes leave out the shared rows, and serve only queries that say `namespace <> ''`.
ALTER TABLE blocks ADD COLUMN namespace TEXT NOT NULL DEFAULT '';
CREATE INDEX blocks_by_namespace ON blocks (namespace, thread, id) WHERE namespace <> '';
ALTER TABLE cycles ADD COLUMN namespace TEXT NOT NULL DEFAULT '';
CREATE INDEX cycles_by_namespace ON cycles (namespace, id) WHERE namespace <> '';

ALTER TABLE branches RENAME TO branches_old;
CREATE TABLE branches (
    namespace TEXT NOT NULL, thread TEXT NOT NULL, base BIGINT NOT NULL,
    CONSTRAINT branches_key PRIMARY KEY (namespace, thread)
) {compact};
INSERT INTO branches (namespace, thread, base) SELECT '', thread, base FROM branches_old;
DROP TABLE branches_old;

ALTER TABLE ram RENAME TO ram_old;
CREATE TABLE ram (
    namespace TEXT NOT NULL, brain TEXT NOT NULL, entries TEXT NOT NULL,
    CONSTRAINT ram_key PRIMARY KEY (namespace, brain)
) {compact};
INSERT INTO ram (namespace, brain, entries) SELECT '', brain, entries FROM ram_old;
DROP TABLE ram_old;

ALTER TABLE scratch RENAME TO scratch_old;
CREATE TABLE scratch (
    namespace TEXT NOT NULL, brain TEXT NOT NULL, key TEXT NOT NULL, cycle BIGINT NOT NULL, value TEXT NOT NULL
);
INSERT INTO scratch (namespace, brain, key, cycle, value) SELECT '', brain, key, cycle, value FROM scratch_old;
DROP TABLE scratch_old;

-- Most key-value state is the whole swarm's. What a namespace has imported is its own.
ALTER TABLE marks RENAME TO marks_old;
CREATE TABLE marks (
    namespace TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    CONSTRAINT marks_key PRIMARY KEY (namespace, name)
) {compact};
INSERT INTO marks (namespace, name, value) SELECT '', name, value FROM marks_old;
DROP TABLE marks_old;

-- The last commit before the value was set. A fork leaves out what was set after its moment.
ALTER TABLE marks ADD COLUMN after_commit BIGINT NOT NULL DEFAULT 0;

-- The HTTP tokens that are bound to a namespace, each by its SHA-256.
CREATE TABLE tokens (digest TEXT PRIMARY KEY, namespace TEXT NOT NULL, may_write BIGINT NOT NULL) {compact};

-- `conversation` is the thread in which a message's chain began, where that is not its own.
-- `lane` stands for a recipient and a named thread, whose messages are handled one at a time. Each of them is
-- `blocked` until those before it have been handled.
ALTER TABLE inbox ADD COLUMN conversation TEXT;
ALTER TABLE inbox ADD COLUMN lane TEXT;
ALTER TABLE inbox ADD COLUMN blocked BIGINT NOT NULL DEFAULT 0;
CREATE INDEX inbox_ready ON inbox (recipient, block) WHERE blocked = 0;
CREATE INDEX inbox_by_lane ON inbox (lane, blocked, block) WHERE lane IS NOT NULL;
ALTER TABLE cycles ADD COLUMN conversation TEXT;
ALTER TABLE cycles ADD COLUMN lane TEXT;
CREATE INDEX cycles_by_lane ON cycles (lane) WHERE lane IS NOT NULL AND finished_at IS NULL;

-- A cycle whose state is `parked` has no worker. It is put in its brain's inbox when what it waits for has
-- come, and at `wake_at` at the latest.
ALTER TABLE cycles ADD COLUMN wake_at BIGINT;
CREATE INDEX cycles_parked ON cycles (wake_at) WHERE state = 'parked';

-- Whether a reply that comes after `until` is delivered as a new message.
ALTER TABLE requests ADD COLUMN late BIGINT NOT NULL DEFAULT 0;

-- What a step has asked of a person: an `approval` of a tool's call, or the answer to a `question`.
-- `decision` is approved, denied, answered, expired or withdrawn. Rows are blanked and never deleted, so that
-- no id is used twice.
CREATE TABLE waits (
    id {id},
    cycle BIGINT NOT NULL,
    step BIGINT NOT NULL,
    kind TEXT NOT NULL,
    tool TEXT,
    arguments TEXT,
    text TEXT NOT NULL,
    asked_at BIGINT NOT NULL,
    expires_at BIGINT,
    decision TEXT,
    answer TEXT,
    decided_by TEXT,
    decided_at BIGINT
);
CREATE UNIQUE INDEX waits_by_step ON waits (cycle, step);
CREATE INDEX waits_undecided ON waits (id) WHERE decision IS NULL;

-- Valid time. From `dated_at` on, a memory has statements and periods. Both go with their memory.
ALTER TABLE memories ADD COLUMN dated_at BIGINT;

-- Each time that the text of a version was stated: when that was, and for which period, if the writer gave one.
-- `dated` says that the writer gave `said_at`. It counts from the version `added`, until an undo that wrote
-- the version `withdrawn`.
CREATE TABLE statements (
    id {id},
    memory BIGINT NOT NULL,
    version BIGINT NOT NULL,
    said_at BIGINT NOT NULL,
    dated BIGINT NOT NULL,
    from_at BIGINT,
    until_at BIGINT,
    corrects BIGINT NOT NULL,
    added BIGINT NOT NULL,
    withdrawn BIGINT,
    committed_at BIGINT NOT NULL
);
CREATE INDEX statements_by_memory ON statements (memory);

-- When a version was true, as the store believed from `committed_at` until `replaced_at`. Where several versions
-- have one period, `holds` marks the one that a read of that time gets.
CREATE TABLE periods (
    id {id},
    memory BIGINT NOT NULL,
    version BIGINT NOT NULL,
    from_at BIGINT,
    until_at BIGINT,
    holds BIGINT NOT NULL,
    committed_at BIGINT NOT NULL,
    replaced_at BIGINT
);
CREATE INDEX periods_by_version ON periods (memory, version);

-- For a message, the span that its cycle's spans belong under: W3C Trace Context's headers, as JSON.
-- It stays NULL unless the application uses OpenTelemetry.
ALTER TABLE blocks ADD COLUMN trace_context TEXT;

-- A turn with `gaps`, such as '10-24 40-47', stays in sight without those characters. `memory` is 0 for a turn
-- that was erased.
ALTER TABLE hidden ADD COLUMN gaps TEXT;

-- A `cycle` read a scratchpad's value that the cycle `writer` had written. Old journals tell of the past.
CREATE TABLE scratch_reads (writer BIGINT NOT NULL, cycle BIGINT NOT NULL, PRIMARY KEY (writer, cycle)) {compact};
INSERT INTO scratch_reads (writer, cycle)
SELECT DISTINCT w.cycle, r.cycle FROM (
    SELECT cycle, text, MAX(CASE WHEN substr(text, 1, 12) = 'scratch.set ' THEN id END)
        OVER (PARTITION BY speaker, substr(text, 13) ORDER BY id) AS written
    FROM blocks WHERE thread IS NULL AND substr(text, 1, 12) IN ('scratch.get ', 'scratch.set ')
) r JOIN blocks w ON w.id = r.written WHERE substr(r.text, 1, 12) = 'scratch.get ' AND w.cycle <> r.cycle;

-- With these, the trail of who saw what can be followed both ways.
CREATE INDEX scratch_reads_by_cycle ON scratch_reads (cycle);
CREATE INDEX sights_by_cycle ON sights (cycle);
CREATE INDEX versions_by_cycle ON versions (cycle) WHERE cycle IS NOT NULL;
CREATE INDEX events_by_block ON events (block) WHERE block IS NOT NULL;
CREATE INDEX events_by_cycle ON events (cycle) WHERE cycle IS NOT NULL;

-- The commit in which a cycle first saw it, or 0 for its start. Format 1 did not say, so there it is the start.
ALTER TABLE sights ADD COLUMN commit_number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE readings ADD COLUMN commit_number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE scratch_reads ADD COLUMN commit_number BIGINT NOT NULL DEFAULT 0;

-- The namespace of the thread, which may be above the cycle's.
ALTER TABLE readings ADD COLUMN namespace TEXT NOT NULL DEFAULT '';
CREATE INDEX readings_by_thread ON readings (namespace, thread, last_block);

-- The earlier version whose text this one took over, as a restore does. In format 1, the text has to tell.
ALTER TABLE versions ADD COLUMN copy_of BIGINT;
UPDATE versions SET copy_of = same.earlier FROM (
    SELECT v.id, LAG(v.version) OVER (PARTITION BY v.memory, v.text ORDER BY v.version) AS earlier
    FROM versions v JOIN memories m ON m.id = v.memory WHERE m.version > 1 AND m.erased_at IS NULL
) same WHERE same.id = versions.id AND same.earlier IS NOT NULL
    AND (versions.cycle IS NULL OR same.earlier = versions.version - 1);
CREATE INDEX versions_copied ON versions (memory, copy_of) WHERE copy_of IS NOT NULL;

-- Whether a reply that streams in is meant for the person, who may then be shown it as it comes.
ALTER TABLE streams ADD COLUMN aloud BIGINT NOT NULL DEFAULT 0;

-- A job is work that a model does for a brain outside any cycle, as when the compactor reads some turns.
-- It has the namespace of its turns, and its rows in the next four tables go with it.
CREATE TABLE jobs (
    id {id},
    namespace TEXT NOT NULL,
    brain TEXT NOT NULL,
    kind TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    finished_at BIGINT
);
CREATE INDEX jobs_by_namespace ON jobs (namespace) WHERE namespace <> '';

-- The turns that a job was shown: those that it works on, and those that are only their `context`.
CREATE TABLE job_turns (
    job BIGINT NOT NULL, block BIGINT NOT NULL, context BIGINT NOT NULL, PRIMARY KEY (job, block)
) {compact};
CREATE INDEX job_turns_by_block ON job_turns (block);

-- The versions that a job was shown, and those that it `wrote` or mentioned.
CREATE TABLE job_memories (
    job BIGINT NOT NULL,
    memory BIGINT NOT NULL,
    version BIGINT NOT NULL,
    wrote BIGINT NOT NULL,
    PRIMARY KEY (job, memory, version, wrote)
) {compact};
CREATE INDEX job_memories_by_memory ON job_memories (memory, version);

-- The summaries that a job was shown.
CREATE TABLE job_summaries (job BIGINT NOT NULL, summary BIGINT NOT NULL, PRIMARY KEY (job, summary)) {compact};

-- A request with its reply or error, or a note, as JSON. `key` is the digest of a request that was answered.
CREATE TABLE job_steps (id {id}, job BIGINT NOT NULL, key TEXT, data TEXT NOT NULL);
CREATE INDEX job_steps_by_job ON job_steps (job);

CREATE TABLE job_totals (
    brain TEXT NOT NULL,
    kind TEXT NOT NULL,
    requests BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (brain, kind)
) {compact};

-- What a model has made of a thread's turns from `first_block` to `last_block`, which were said from `from_at`
-- to `until_at`, as they stood at `read_at`. One that goes further is a new row. Only erasing changes a row.
CREATE TABLE summaries (
    id {id},
    namespace TEXT NOT NULL,
    thread TEXT NOT NULL,
    first_block BIGINT NOT NULL,
    last_block BIGINT NOT NULL,
    from_at BIGINT NOT NULL,
    until_at BIGINT NOT NULL,
    read_at BIGINT NOT NULL,
    committed_at BIGINT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX summaries_by_thread ON summaries (namespace, thread, from_at);

-- The threads whose turns up to `last_block` are to be summarised for a role, once the `cycle` that asked is over.
CREATE TABLE summaries_due (
    namespace TEXT NOT NULL,
    thread TEXT NOT NULL,
    role TEXT NOT NULL,
    last_block BIGINT NOT NULL,
    cycle BIGINT NOT NULL,
    worker TEXT,
    PRIMARY KEY (namespace, thread)
) {compact};
