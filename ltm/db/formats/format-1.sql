-- Format 1, as both back ends share it. Times are microseconds since 1970 in UTC.

-- One row. `store` is a random id that tells this store's caches from another's.
CREATE TABLE store_format (version BIGINT NOT NULL, store TEXT NOT NULL);

CREATE TABLE commits (number {id}, at BIGINT NOT NULL);

-- Named cursors and other small facts, such as which input has been delivered.
CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) {compact};

-- A memory's identity and present state. `key`, `agent_key` and `keyword_key` are case-folded.
-- It is gone from `expires_at` on: that is when its timer runs out, or when it was forgotten.
CREATE TABLE memories (
    id {id},
    key TEXT NOT NULL UNIQUE,
    agent TEXT NOT NULL,
    brain TEXT NOT NULL,
    name TEXT NOT NULL,
    agent_key TEXT NOT NULL,
    keyword TEXT,
    keyword_key TEXT,
    version BIGINT NOT NULL,
    expires_at BIGINT,
    erased_at BIGINT
);
CREATE INDEX memories_by_keyword ON memories (agent_key, keyword_key) WHERE keyword_key IS NOT NULL;

-- A version is the latest from `committed_at` until `replaced_at`.
CREATE TABLE versions (
    id {id},
    memory BIGINT NOT NULL,
    version BIGINT NOT NULL,
    author TEXT NOT NULL,
    cycle BIGINT,
    commit_number BIGINT NOT NULL,
    committed_at BIGINT NOT NULL,
    replaced_at BIGINT,
    meta TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (memory, version)
);

-- A digest of each top-level entry of a version's meta, for filters.
CREATE TABLE labels (label TEXT NOT NULL, version BIGINT NOT NULL, PRIMARY KEY (label, version)) {compact};

-- The key of each memory that a version's text links to.
CREATE TABLE links (target TEXT NOT NULL, version BIGINT NOT NULL, PRIMARY KEY (target, version)) {compact};

-- `expires_at` is the memory's, as the event left it. A memory without events is salient.
CREATE TABLE events (
    id {id},
    memory BIGINT NOT NULL,
    version BIGINT NOT NULL,
    kind TEXT NOT NULL,
    cause TEXT NOT NULL,
    expires_at BIGINT,
    author TEXT NOT NULL,
    cycle BIGINT,
    block BIGINT,
    commit_number BIGINT NOT NULL,
    committed_at BIGINT NOT NULL
);
CREATE INDEX events_by_memory ON events (memory, id);

-- The timeline. `data` is the journal's record of a step.
CREATE TABLE blocks (
    id {id},
    thread TEXT,
    parent BIGINT,
    kind TEXT NOT NULL,
    speaker TEXT NOT NULL,
    recipient TEXT,
    at BIGINT NOT NULL,
    cycle BIGINT,
    step BIGINT,
    git TEXT,
    commit_number BIGINT NOT NULL,
    committed_at BIGINT NOT NULL,
    text TEXT NOT NULL,
    data TEXT
);
CREATE INDEX blocks_by_thread ON blocks (thread, id) WHERE thread IS NOT NULL;
CREATE UNIQUE INDEX blocks_by_step ON blocks (cycle, step) WHERE cycle IS NOT NULL;

-- A thread that goes on from the block `base` of another.
CREATE TABLE branches (thread TEXT PRIMARY KEY, base BIGINT NOT NULL) {compact};

-- Turns that are out of sight since `at`, because a memory was forgotten or erased.
CREATE TABLE hidden (
    block BIGINT NOT NULL, memory BIGINT NOT NULL, at BIGINT NOT NULL, PRIMARY KEY (block, memory)
) {compact};

-- Messages that no brain has taken. `root` is the first cycle of the chain that led to one, and
-- `cycle` is set where a dead letter is to go on from its journal.
CREATE TABLE inbox (
    recipient TEXT NOT NULL,
    block BIGINT NOT NULL,
    hops BIGINT NOT NULL,
    root BIGINT,
    awaited BIGINT NOT NULL,
    cycle BIGINT,
    PRIMARY KEY (recipient, block)
) {compact};

-- Messages whose sender waits for a reply, up to the real time `until`.
CREATE TABLE requests (block BIGINT PRIMARY KEY, cycle BIGINT NOT NULL, until BIGINT NOT NULL, reply BIGINT);
CREATE INDEX requests_unanswered ON requests (cycle) WHERE reply IS NULL;

-- `state` is open, done, dead, retried or dropped. An open cycle is its worker's lease on the brain.
-- `chain` counts the cycles that a root has led to.
CREATE TABLE cycles (
    id {id},
    brain TEXT NOT NULL,
    message BIGINT NOT NULL,
    state TEXT NOT NULL,
    worker TEXT,
    attempts BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    hops BIGINT NOT NULL,
    root BIGINT,
    chain BIGINT NOT NULL DEFAULT 0,
    started_at BIGINT NOT NULL,
    finished_at BIGINT,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    cost DOUBLE PRECISION NOT NULL DEFAULT 0,
    snapshot TEXT
);
CREATE UNIQUE INDEX cycles_open ON cycles (brain) WHERE state = 'open';
CREATE INDEX cycles_dead ON cycles (id) WHERE state = 'dead';
CREATE INDEX cycles_by_message ON cycles (message);

-- Sums over `cycles` for each brain, so that a status need not read them all.
CREATE TABLE totals (
    brain TEXT PRIMARY KEY,
    cycles BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL
) {compact};

-- The versions that a cycle was shown.
CREATE TABLE sights (
    memory BIGINT NOT NULL, version BIGINT NOT NULL, cycle BIGINT NOT NULL, PRIMARY KEY (memory, version, cycle)
) {compact};

-- The stretch of each thread that a cycle was shown turns from.
CREATE TABLE readings (
    cycle BIGINT NOT NULL,
    thread TEXT NOT NULL,
    first_block BIGINT NOT NULL,
    last_block BIGINT NOT NULL,
    PRIMARY KEY (cycle, thread, first_block, last_block)
) {compact};

-- Prompt parts that many cycles share. `cycle` is the last to use one.
CREATE TABLE parts (hash TEXT PRIMARY KEY, cycle BIGINT NOT NULL, text TEXT NOT NULL);

-- A reply as it streams in, until its block is stored.
CREATE TABLE streams (id {id}, cycle BIGINT NOT NULL, step BIGINT NOT NULL, text TEXT NOT NULL);

CREATE TABLE ram (brain TEXT PRIMARY KEY, entries TEXT NOT NULL) {compact};

CREATE TABLE scratch (
    brain TEXT NOT NULL, key TEXT NOT NULL, cycle BIGINT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (brain, key)
);

-- ROM values that were set at run time.
CREATE TABLE rom (scope TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (scope, name));

-- Processes that run brains. Those that overlap in time share a `run`, and so its budgets.
CREATE TABLE workers (
    id TEXT PRIMARY KEY, run TEXT NOT NULL, host TEXT NOT NULL, pid BIGINT NOT NULL, expires_at BIGINT NOT NULL
) {compact};

-- What a run has used, for each brain and, under the name '', for all.
CREATE TABLE spending (
    run TEXT NOT NULL,
    brain TEXT NOT NULL,
    steps BIGINT NOT NULL,
    requests BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run, brain)
) {compact};
