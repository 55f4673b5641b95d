-- Written by the personal app of the first release.
BEGIN TRANSACTION;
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
INSERT INTO "memoire_conversations" VALUES('8ec27db4f8fbb2e5a0319232b573214f6223d95a63f97cf9ddd36f18555d43a8','app:k30WPILIuiXJY4Em7DDLEJGL34f_QRnu','app:personal','My name is Alice.','c4713d1aa96b4f61940d83074f11cdbb',4,0,1798211859705013,NULL,'{"title":"","system":"Be brief.","probes":[{"question":"What is my name?","answer":"Alice","evidence":[0]}]}');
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
INSERT INTO "memoire_messages" VALUES('8ec27db4f8fbb2e5a0319232b573214f6223d95a63f97cf9ddd36f18555d43a8',0,'{"role":"user","content":"My name is Alice.","at":"2026-12-25T15:17:38+00:00"}');
INSERT INTO "memoire_messages" VALUES('8ec27db4f8fbb2e5a0319232b573214f6223d95a63f97cf9ddd36f18555d43a8',1,'{"role":"assistant","content":"Noted.","at":"2026-12-25T15:17:38+00:00","record":{"strategy":"window","settings":{"k":null,"max_tokens":1200,"whole_turns":false,"evict_to":1.0},"model":"reader","system":"Be brief.","summary":null,"kept":[],"recalled":[],"passages":[],"standalone":"My name is Alice.","tokens":19,"calls":[{"purpose":"answer","seconds":0.003,"input_tokens":19,"output_tokens":3,"cached_tokens":0,"estimated":true}],"check":2614884978,"rewriter":""}}');
INSERT INTO "memoire_messages" VALUES('8ec27db4f8fbb2e5a0319232b573214f6223d95a63f97cf9ddd36f18555d43a8',2,'{"role":"user","content":"I live in Lyon.","at":"2026-12-25T15:17:39+00:00"}');
INSERT INTO "memoire_messages" VALUES('8ec27db4f8fbb2e5a0319232b573214f6223d95a63f97cf9ddd36f18555d43a8',3,'{"role":"assistant","content":"Noted.","at":"2026-12-25T15:17:39+00:00","record":{"strategy":"window","settings":{"k":null,"max_tokens":1200,"whole_turns":false,"evict_to":1.0},"model":"reader","system":"Be brief.","summary":null,"kept":[[0,2]],"recalled":[],"passages":[],"standalone":"I live in Lyon.","tokens":35,"calls":[{"purpose":"answer","seconds":0.0,"input_tokens":35,"output_tokens":3,"cached_tokens":0,"estimated":true}],"check":1727579960,"rewriter":""}}');
CREATE TABLE memoire_summaries (
    conversation TEXT NOT NULL REFERENCES memoire_conversations (key) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
CREATE INDEX memoire_conversations_owner ON memoire_conversations  (owner);
CREATE INDEX memoire_conversations_expires ON memoire_conversations (expires)
    WHERE expires IS NOT NULL;
CREATE INDEX memoire_counters_expires ON memoire_counters (expires);
COMMIT;
