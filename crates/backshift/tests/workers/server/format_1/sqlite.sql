-- What format 1 left after run 1 had succeeded, run 2 had failed and run 3 had been killed. It never changes.
BEGIN TRANSACTION;
CREATE TABLE "CHARGE" (
  "ID" BIGINT CHECK ("ID" = CAST("ID" AS INTEGER)),
  "FEE" BIGINT NOT NULL CHECK ("FEE" = CAST("FEE" AS INTEGER))
);
INSERT INTO "CHARGE" VALUES(1,5);
INSERT INTO "CHARGE" VALUES(2,5);
INSERT INTO "CHARGE" VALUES(3,5);
INSERT INTO "CHARGE" VALUES(4,5);
INSERT INTO "CHARGE" VALUES(7,5);
INSERT INTO "CHARGE" VALUES(8,5);
CREATE TABLE "ORDERS" (
  "ID" BIGINT NOT NULL CHECK ("ID" = CAST("ID" AS INTEGER)),
  "BATCH" BIGINT CHECK ("BATCH" = CAST("BATCH" AS INTEGER)),
  "FEE" BIGINT CHECK ("FEE" = CAST("FEE" AS INTEGER)),
  "BILLED" BIGINT CHECK ("BILLED" = CAST("BILLED" AS INTEGER)),
  PRIMARY KEY ("ID")
) WITHOUT ROWID;
INSERT INTO "ORDERS" VALUES(1,1,5,1);
INSERT INTO "ORDERS" VALUES(2,1,5,1);
INSERT INTO "ORDERS" VALUES(3,2,5,1);
INSERT INTO "ORDERS" VALUES(4,2,5,1);
INSERT INTO "ORDERS" VALUES(5,2,5,0);
INSERT INTO "ORDERS" VALUES(6,2,5,0);
INSERT INTO "ORDERS" VALUES(7,3,5,1);
INSERT INTO "ORDERS" VALUES(8,3,5,1);
INSERT INTO "ORDERS" VALUES(9,3,5,0);
INSERT INTO "ORDERS" VALUES(10,3,5,0);
CREATE TABLE backshift_built (name text PRIMARY KEY, shape text NOT NULL);
INSERT INTO "backshift_built" VALUES('CHARGE','{"table":{"schema":null,"name":"CHARGE"},"columns":[{"name":"ID","field_type":"integer","not_null":false,"default":null},{"name":"FEE","field_type":"integer","not_null":true,"default":null}],"retired":[],"has_key":false,"indexes":[],"query":null}');
INSERT INTO "backshift_built" VALUES('ORDERS','{"table":{"schema":null,"name":"ORDERS"},"columns":[{"name":"ID","field_type":"integer","not_null":true,"default":null},{"name":"BATCH","field_type":"integer","not_null":false,"default":null},{"name":"FEE","field_type":"integer","not_null":false,"default":null},{"name":"BILLED","field_type":"integer","not_null":false,"default":null}],"retired":[],"has_key":true,"indexes":[],"query":null}');
CREATE TABLE backshift_deployments (id INTEGER PRIMARY KEY AUTOINCREMENT, manifest text NOT NULL, deployed_at timestamp NOT NULL);
INSERT INTO "backshift_deployments" VALUES(1,'{"definition_files":["backshift.yaml"],"files":{"backshift.yaml":"b764b7539e66729400f2468fcfb379e86b186f10b5cefb60497dd4fdad92796c"},"definitions":{"program BILL":"b26d48306786cf846597c0aa8c88bfae0f4ed9d3c399bafa0c85c2009970a501","record CHARGE":"f1a308a158611d45e49cea9f20a123beb1b07bd75ea51b6f1daf004dab3930a5","record ORDERS":"00e8fa1e6059be093668b94456f202ef5c45581a27decee3d619506d751146c5"}}','2027-01-02 15:15:51.428308837');
CREATE TABLE backshift_format (version bigint NOT NULL);
INSERT INTO "backshift_format" VALUES(1);
CREATE TABLE backshift_leases (token bigint PRIMARY KEY, expires_at timestamp NOT NULL);
CREATE TABLE backshift_run_keys (
        run bigint NOT NULL,
        depth bigint NOT NULL,
        part bigint NOT NULL,
        keys BLOB NOT NULL,
        PRIMARY KEY (run, depth, part)
    );
INSERT INTO "backshift_run_keys" VALUES(2,2,0,X'0A000000A002020206020202020202');
INSERT INTO "backshift_run_keys" VALUES(3,2,0,X'0A000000A00202020E020202020202');
CREATE TABLE backshift_run_log (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        at timestamp NOT NULL,
        level text NOT NULL,
        text text NOT NULL,
        run bigint NOT NULL,
        instance bigint NOT NULL,
        rolled_back boolean NOT NULL
    );
INSERT INTO "backshift_run_log" VALUES(1,'2027-01-02 15:15:51.475004','error','NOT NULL constraint failed: CHARGE.FEE
  at         backshift.yaml:22
  step       BILL.ORDER.CHARGE
  row        3 of EACH (ID = 5)
  statement  INSERT INTO CHARGE VALUES (%Bind(ID), %Bind(FEE))
  values     ID = 5, FEE = NULL',2,2,0);
CREATE TABLE backshift_runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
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
        rows_done bigint NOT NULL DEFAULT 0,
        restarts bigint NOT NULL DEFAULT 0,
        started_at timestamp NOT NULL,
        ended_at timestamp
    );
INSERT INTO "backshift_runs" VALUES(1,NULL,'BILL','1','success',0,1,7424173938551647201,1,'{"name":"BILL","run_control":"1","params":{"BATCH":"1"},"sensitive":[],"as_of":"2027-01-02","operator":"old","market":"GBL","parallel":1,"partitions":[],"dry_run":false,"restartable":true}',NULL,NULL,'[{"step":"BILL.MAIN.EACH","action":"do_select","executions":1,"rows":2,"seconds":0.0017437210000000002,"tier":"prepared"},{"step":"BILL.ORDER.CHARGE","action":"sql","executions":2,"rows":2,"seconds":0.00035002200000000007,"tier":"prepared"},{"step":"BILL.ORDER.SLOW","action":"do_when","executions":2,"rows":0,"seconds":0.00039220500000000007,"tier":"prepared"},{"step":"BILL.ORDER.MARK","action":"sql","executions":2,"rows":2,"seconds":0.000319146,"tier":"prepared"}]',NULL,2,0,'2027-01-02 15:15:51.453598576','2027-01-02 15:15:51.458772242');
INSERT INTO "backshift_runs" VALUES(2,NULL,'BILL','2','failed',1,1,4808611731403511727,1,'{"name":"BILL","run_control":"2","params":{"BATCH":"2"},"sensitive":[],"as_of":"2027-01-02","operator":"old","market":"GBL","parallel":1,"partitions":[],"dry_run":false,"restartable":true}','{}','{"position":[{"call":{"program":"BILL","section":"MAIN"}},{"in":"EACH"},{"loop":{"kind":"do_select, key ID","passes":2,"set_aside":0,"keys_used":2,"opened_with":{"BILL params.BATCH":"2"}}}],"state":{"%ReturnCode":"0","%SQLRows":"1","BILL params.BATCH":"2","BILL state.FEE":"5","BILL state.ID":"4"},"frozen":{},"set_aside":0,"failed_steps":[],"rows_done":2,"critical":false}','[{"step":"BILL.MAIN.EACH","action":"do_select","executions":1,"rows":4,"seconds":0.001670531,"tier":"prepared"},{"step":"BILL.ORDER.CHARGE","action":"sql","executions":2,"rows":2,"seconds":0.000329371,"tier":"prepared"},{"step":"BILL.ORDER.SLOW","action":"do_when","executions":2,"rows":0,"seconds":0.000331755,"tier":"prepared"},{"step":"BILL.ORDER.MARK","action":"sql","executions":2,"rows":2,"seconds":0.00029508000000000003,"tier":"prepared"}]','{"kind":"action","message":"NOT NULL constraint failed: CHARGE.FEE","file":"backshift.yaml","line":22,"step":"BILL.ORDER.CHARGE","statement":"INSERT INTO CHARGE VALUES (%Bind(ID), %Bind(FEE))","values":["ID = 5","FEE = NULL"],"rows":["3 of EACH (ID = 5)"],"hint":null,"critical":false}',2,0,'2027-01-02 15:15:51.470043033','2027-01-02 15:15:51.475135849');
INSERT INTO "backshift_runs" VALUES(3,NULL,'BILL','3','running',1,1,6322086097175484676,1,'{"name":"BILL","run_control":"3","params":{"BATCH":"3"},"sensitive":[],"as_of":"2027-01-02","operator":"old","market":"GBL","parallel":1,"partitions":[],"dry_run":false,"restartable":true}','{}','{"position":[{"call":{"program":"BILL","section":"MAIN"}},{"in":"EACH"},{"loop":{"kind":"do_select, key ID","passes":2,"set_aside":0,"keys_used":2,"opened_with":{"BILL params.BATCH":"3"}}}],"state":{"%ReturnCode":"0","%SQLRows":"1","BILL params.BATCH":"3","BILL state.FEE":"5","BILL state.ID":"8"},"frozen":{},"set_aside":0,"failed_steps":[],"rows_done":2,"critical":false}','[{"step":"BILL.MAIN.EACH","action":"do_select","executions":1,"rows":4,"seconds":0.001751132,"tier":"prepared"},{"step":"BILL.ORDER.CHARGE","action":"sql","executions":2,"rows":2,"seconds":0.00036293100000000004,"tier":"prepared"},{"step":"BILL.ORDER.SLOW","action":"do_when","executions":2,"rows":0,"seconds":0.000376852,"tier":"prepared"},{"step":"BILL.ORDER.MARK","action":"sql","executions":2,"rows":2,"seconds":0.0005800250000000001,"tier":"prepared"}]',NULL,2,0,'2027-01-02 15:15:51.486694268',NULL);
CREATE TABLE backshift_sources (hash text PRIMARY KEY, content text NOT NULL);
INSERT INTO "backshift_sources" VALUES('b764b7539e66729400f2468fcfb379e86b186f10b5cefb60497dd4fdad92796c','project: old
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
CREATE TABLE backshift_temp_tables (name text PRIMARY KEY, record text NOT NULL, run bigint NOT NULL);
CREATE TABLE backshift_upgrades (program text PRIMARY KEY, run bigint NOT NULL);
CREATE UNIQUE INDEX backshift_runs_one_live ON backshift_runs (name, run_control) WHERE live AND exclusive;
CREATE INDEX backshift_runs_by_name ON backshift_runs (name, id);
CREATE INDEX backshift_runs_live ON backshift_runs (name) WHERE live;
CREATE INDEX backshift_runs_by_parent ON backshift_runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX backshift_run_log_by_run ON backshift_run_log (run, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('backshift_deployments',1);
INSERT INTO "sqlite_sequence" VALUES('backshift_runs',3);
INSERT INTO "sqlite_sequence" VALUES('backshift_run_log',1);
COMMIT;
