-- What format 1 left after run 1 had succeeded, run 2 had failed and run 3 had been killed. It never changes.
CREATE SCHEMA app;
CREATE TABLE app.charge (
    id bigint,
    fee bigint NOT NULL
);
CREATE TABLE app.orders (
    id bigint NOT NULL,
    batch bigint,
    fee bigint,
    billed bigint
);
CREATE TABLE public.backshift_built (
    name text NOT NULL,
    shape text NOT NULL
);
CREATE TABLE public.backshift_deployments (
    id bigint NOT NULL,
    manifest text NOT NULL,
    deployed_at timestamp without time zone NOT NULL
);
ALTER TABLE public.backshift_deployments ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.backshift_deployments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.backshift_format (
    version bigint NOT NULL
);
CREATE TABLE public.backshift_leases (
    token bigint NOT NULL,
    expires_at timestamp without time zone NOT NULL
);
CREATE TABLE public.backshift_run_keys (
    run bigint NOT NULL,
    depth bigint NOT NULL,
    part bigint NOT NULL,
    keys bytea NOT NULL
);
CREATE TABLE public.backshift_run_log (
    id bigint NOT NULL,
    at timestamp without time zone NOT NULL,
    level text NOT NULL,
    text text NOT NULL,
    run bigint NOT NULL,
    instance bigint NOT NULL,
    rolled_back boolean NOT NULL
);
ALTER TABLE public.backshift_run_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.backshift_run_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.backshift_runs (
    id bigint NOT NULL,
    parent bigint,
    name text NOT NULL,
    run_control text NOT NULL,
    status text NOT NULL,
    live boolean NOT NULL,
    exclusive boolean NOT NULL,
    token bigint NOT NULL,
    deployment bigint NOT NULL,
    request text NOT NULL,
    secrets text,
    checkpoint text,
    timings text,
    error text,
    rows_done bigint DEFAULT 0 NOT NULL,
    restarts bigint DEFAULT 0 NOT NULL,
    started_at timestamp without time zone NOT NULL,
    ended_at timestamp without time zone
);
ALTER TABLE public.backshift_runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.backshift_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.backshift_sources (
    hash text NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.backshift_temp_tables (
    name text NOT NULL,
    record text NOT NULL,
    run bigint NOT NULL
);
CREATE TABLE public.backshift_upgrades (
    program text NOT NULL,
    run bigint NOT NULL
);
INSERT INTO app.charge VALUES
	(1, 5),
	(2, 5),
	(3, 5),
	(4, 5),
	(7, 5),
	(8, 5);
INSERT INTO app.orders VALUES
	(5, 2, 5, 0),
	(6, 2, 5, 0),
	(9, 3, 5, 0),
	(10, 3, 5, 0),
	(1, 1, 5, 1),
	(2, 1, 5, 1),
	(3, 2, 5, 1),
	(4, 2, 5, 1),
	(7, 3, 5, 1),
	(8, 3, 5, 1);
INSERT INTO public.backshift_built VALUES
	('CHARGE', '{"table":{"schema":null,"name":"CHARGE"},"columns":[{"name":"ID","field_type":"integer","not_null":false,"default":null},{"name":"FEE","field_type":"integer","not_null":true,"default":null}],"retired":[],"has_key":false,"indexes":[],"query":null}'),
	('ORDERS', '{"table":{"schema":null,"name":"ORDERS"},"columns":[{"name":"ID","field_type":"integer","not_null":true,"default":null},{"name":"BATCH","field_type":"integer","not_null":false,"default":null},{"name":"FEE","field_type":"integer","not_null":false,"default":null},{"name":"BILLED","field_type":"integer","not_null":false,"default":null}],"retired":[],"has_key":true,"indexes":[],"query":null}');
INSERT INTO public.backshift_deployments OVERRIDING SYSTEM VALUE VALUES
	(1, '{"definition_files":["backshift.yaml"],"files":{"backshift.yaml":"b764b7539e66729400f2468fcfb379e86b186f10b5cefb60497dd4fdad92796c"},"definitions":{"program BILL":"b26d48306786cf846597c0aa8c88bfae0f4ed9d3c399bafa0c85c2009970a501","record CHARGE":"f1a308a158611d45e49cea9f20a123beb1b07bd75ea51b6f1daf004dab3930a5","record ORDERS":"00e8fa1e6059be093668b94456f202ef5c45581a27decee3d619506d751146c5"}}', '2027-01-02 15:15:54.537667');
INSERT INTO public.backshift_format VALUES
	(1);
INSERT INTO public.backshift_leases VALUES
	(538360644302620951, '2027-01-02 15:16:24.626083');
INSERT INTO public.backshift_run_keys VALUES
	(2, 2, 0, '\x0a000000a002020206020202020202'),
	(3, 2, 0, '\x0a000000a00202020e020202020202');
INSERT INTO public.backshift_run_log OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-02 15:15:54.605114', 'error', 'null value in column "fee" of relation "charge" violates not-null constraint
  Failing row contains (5, null).
  at         backshift.yaml:22
  step       BILL.ORDER.CHARGE
  row        3 of EACH (ID = 5)
  statement  INSERT INTO CHARGE VALUES (%Bind(ID), %Bind(FEE))
  values     ID = 5, FEE = NULL', 2, 2, false);
INSERT INTO public.backshift_runs OVERRIDING SYSTEM VALUE VALUES
	(1, NULL, 'BILL', '1', 'success', false, true, 6364802355229502338, 1, '{"name":"BILL","run_control":"1","params":{"BATCH":"1"},"sensitive":[],"as_of":"2027-01-02","operator":"old","market":"GBL","parallel":1,"partitions":[],"dry_run":false,"restartable":true}', NULL, NULL, '[{"step":"BILL.MAIN.EACH","action":"do_select","executions":1,"rows":2,"seconds":0.0008913800000000001,"tier":"prepared"},{"step":"BILL.ORDER.CHARGE","action":"sql","executions":2,"rows":2,"seconds":0.000255941,"tier":"pipelined"},{"step":"BILL.ORDER.SLOW","action":"do_when","executions":2,"rows":0,"seconds":0.0007525320000000001,"tier":"prepared"},{"step":"BILL.ORDER.MARK","action":"sql","executions":2,"rows":2,"seconds":0.00023230800000000003,"tier":"pipelined"}]', NULL, 2, 0, '2027-01-02 15:15:54.575138', '2027-01-02 15:15:54.580609'),
	(2, NULL, 'BILL', '2', 'failed', true, true, 7566937614444117931, 1, '{"name":"BILL","run_control":"2","params":{"BATCH":"2"},"sensitive":[],"as_of":"2027-01-02","operator":"old","market":"GBL","parallel":1,"partitions":[],"dry_run":false,"restartable":true}', '{}', '{"position":[{"call":{"program":"BILL","section":"MAIN"}},{"in":"EACH"},{"loop":{"kind":"do_select, key ID","passes":2,"set_aside":0,"keys_used":2,"opened_with":{"BILL params.BATCH":"2"}}}],"state":{"%ReturnCode":"0","%SQLRows":"1","BILL params.BATCH":"2","BILL state.FEE":"5","BILL state.ID":"4"},"frozen":{},"set_aside":0,"failed_steps":[],"rows_done":2,"critical":false}', '[{"step":"BILL.MAIN.EACH","action":"do_select","executions":1,"rows":4,"seconds":0.0007430780000000001,"tier":"prepared"},{"step":"BILL.ORDER.CHARGE","action":"sql","executions":2,"rows":2,"seconds":0.000412846,"tier":"pipelined"},{"step":"BILL.ORDER.SLOW","action":"do_when","executions":2,"rows":0,"seconds":0.000779243,"tier":"prepared"},{"step":"BILL.ORDER.MARK","action":"sql","executions":2,"rows":2,"seconds":0.00024854,"tier":"pipelined"}]', '{"kind":"action","message":"null value in column \"fee\" of relation \"charge\" violates not-null constraint\nFailing row contains (5, null).","file":"backshift.yaml","line":22,"step":"BILL.ORDER.CHARGE","statement":"INSERT INTO CHARGE VALUES (%Bind(ID), %Bind(FEE))","values":["ID = 5","FEE = NULL"],"rows":["3 of EACH (ID = 5)"],"hint":null,"critical":false}', 2, 0, '2027-01-02 15:15:54.598581', '2027-01-02 15:15:54.606554'),
	(3, NULL, 'BILL', '3', 'running', true, true, 538360644302620951, 1, '{"name":"BILL","run_control":"3","params":{"BATCH":"3"},"sensitive":[],"as_of":"2027-01-02","operator":"old","market":"GBL","parallel":1,"partitions":[],"dry_run":false,"restartable":true}', '{}', '{"position":[{"call":{"program":"BILL","section":"MAIN"}},{"in":"EACH"},{"loop":{"kind":"do_select, key ID","passes":2,"set_aside":0,"keys_used":2,"opened_with":{"BILL params.BATCH":"3"}}}],"state":{"%ReturnCode":"0","%SQLRows":"1","BILL params.BATCH":"3","BILL state.FEE":"5","BILL state.ID":"8"},"frozen":{},"set_aside":0,"failed_steps":[],"rows_done":2,"critical":false}', '[{"step":"BILL.MAIN.EACH","action":"do_select","executions":1,"rows":4,"seconds":0.001258957,"tier":"prepared"},{"step":"BILL.ORDER.CHARGE","action":"sql","executions":2,"rows":2,"seconds":0.000412305,"tier":"prepared"},{"step":"BILL.ORDER.SLOW","action":"do_when","executions":2,"rows":0,"seconds":0.000458023,"tier":"prepared"},{"step":"BILL.ORDER.MARK","action":"sql","executions":2,"rows":2,"seconds":0.000372296,"tier":"prepared"}]', NULL, 2, 0, '2027-01-02 15:15:54.625637', NULL);
INSERT INTO public.backshift_sources VALUES
	('b764b7539e66729400f2468fcfb379e86b186f10b5cefb60497dd4fdad92796c', 'project: old
search_path: app
---
record: ORDERS
keys: [ID]
fields: {ID: integer, BATCH: integer, FEE: integer, BILLED: integer}
---
record: CHARGE
fields: {ID: integer, FEE: {type: integer, required: true}}
---
program: BILL
params: {BATCH: integer}
state: {ID: integer, FEE: integer}
sections:
  MAIN:
    - step: EACH
      do_select: {sql: ''%Select(ID, FEE) SELECT ID, FEE FROM ORDERS WHERE BATCH = %Bind(BATCH)'', key: ID}
      call_section: ORDER
      commit_every: 2
  ORDER:
    - step: CHARGE
      sql: INSERT INTO CHARGE VALUES (%Bind(ID), %Bind(FEE))
    - step: SLOW
      do_when: SELECT 1 FROM ORDERS WHERE ID = %Bind(ID) AND FEE = 0
      sql: WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n
    - step: MARK
      sql: UPDATE ORDERS SET BILLED = BILLED + 1 WHERE ID = %Bind(ID)
');
SELECT pg_catalog.setval('public.backshift_deployments_id_seq', 1, true);
SELECT pg_catalog.setval('public.backshift_run_log_id_seq', 1, true);
SELECT pg_catalog.setval('public.backshift_runs_id_seq', 3, true);
ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.backshift_built
    ADD CONSTRAINT backshift_built_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.backshift_deployments
    ADD CONSTRAINT backshift_deployments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.backshift_leases
    ADD CONSTRAINT backshift_leases_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.backshift_run_keys
    ADD CONSTRAINT backshift_run_keys_pkey PRIMARY KEY (run, depth, part);
ALTER TABLE ONLY public.backshift_run_log
    ADD CONSTRAINT backshift_run_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.backshift_runs
    ADD CONSTRAINT backshift_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.backshift_sources
    ADD CONSTRAINT backshift_sources_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.backshift_temp_tables
    ADD CONSTRAINT backshift_temp_tables_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.backshift_upgrades
    ADD CONSTRAINT backshift_upgrades_pkey PRIMARY KEY (program);
CREATE INDEX backshift_run_log_by_run ON public.backshift_run_log USING btree (run, id);
CREATE INDEX backshift_runs_by_name ON public.backshift_runs USING btree (name, id);
CREATE INDEX backshift_runs_by_parent ON public.backshift_runs USING btree (parent) WHERE (parent IS NOT NULL);
CREATE INDEX backshift_runs_live ON public.backshift_runs USING btree (name) WHERE live;
CREATE UNIQUE INDEX backshift_runs_one_live ON public.backshift_runs USING btree (name, run_control) WHERE (live AND exclusive);
