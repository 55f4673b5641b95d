CREATE TABLE memoire_conversations (
    key TEXT NOT NULL PRIMARY KEY,
    id TEXT NOT NULL,
    owner TEXT,
    title TEXT NOT NULL DEFAULT '',
    generation TEXT NOT NULL,
    messages BIGINT NOT NULL DEFAULT 0,
    summaries BIGINT NOT NULL DEFAULT 0,
    updated BIGINT NOT NULL,
    expires BIGINT,
    notes TEXT
);
INSERT INTO "memoire_conversations" VALUES('72a71192ebfc4bd2409b9a1819ca31739c0ec77eb3631493ec641a047d982642','employé-420000','ann','Trip','2b721e54b58f4682b9ec3299c375299d',1,1,1798181820342635,NULL,'{"n":1}');
CREATE TABLE memoire_counters (
    key TEXT NOT NULL PRIMARY KEY,
    total BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE TABLE memoire_format (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "memoire_format" VALUES(1);
CREATE TABLE memoire_messages (
    conversation TEXT NOT NULL REFERENCES memoire_conversations (key) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "memoire_messages" VALUES('72a71192ebfc4bd2409b9a1819ca31739c0ec77eb3631493ec641a047d982642',0,'{"role":"user","content":"Paris\u0000🙂","name":"Ann","at":"2025-03-01T09:00:00+01:00"}');
CREATE TABLE memoire_summaries (
    conversation TEXT NOT NULL REFERENCES memoire_conversations (key) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
INSERT INTO "memoire_summaries" VALUES('72a71192ebfc4bd2409b9a1819ca31739c0ec77eb3631493ec641a047d982642',0,'{"text":"In short.","covers":1,"model":"m","cap":9}');
CREATE INDEX memoire_conversations_owner ON memoire_conversations  (owner);
CREATE INDEX memoire_conversations_expires ON memoire_conversations (expires)
    WHERE expires IS NOT NULL;
CREATE INDEX memoire_counters_expires ON memoire_counters (expires);
