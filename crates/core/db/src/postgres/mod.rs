//! The PostgreSQL driver.

mod catalog;
mod copy;
mod errors;
mod pooler;
mod prepare;
mod server;
mod session;
mod tls;
mod values;
mod wire;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use backshift_sql::{Table, TableName, literal, quote};
use backshift_value::{FieldType, Value};
use jiff::Timestamp;
use tokio_postgres::Statement;

use crate::driver::{Driver, insert_into, placeholders};
use crate::{
    ColumnSpec, ErrorKind, Interrupter, News, Pipeline, Prepared, Purity, Reply, Result, Row, Settings, Sink,
    TableFacts, Token,
};
use pooler::Pooled;
pub(crate) use server::Server;
pub(crate) use values::type_name;
use wire::Wire;

/// The sessions in this database that hold the advisory lock `$1`.
const HOLDERS: &str = "FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (classid::bigint << 32 | objid::bigint) = $1";

pub(crate) struct Postgres {
    wire: Wire,
    server: Arc<Server>,
    statements: HashMap<String, Prepared>,
    in_transaction: bool,
    clock: session::Reading,
    backend: i64,
    pooled: Option<Pooled>,
}

impl Postgres {
    fn end_with(&mut self, commit: &str) -> Result<()> {
        let failure = |wire: &Wire| wire.failure.clone().map_or(Ok(()), Err);
        failure(&self.wire)?;
        self.in_transaction = false;
        self.send_script(commit).and_then(|()| failure(&self.wire))
    }

    /// Runs a statement that ends the transaction's failed state.
    fn recover(&mut self, sql: &str) -> Result<()> {
        self.wire.discard();
        self.send_script(sql)?;
        self.wire.failure = None;
        Ok(())
    }
}

impl Driver for Postgres {
    fn configure(&mut self, settings: &Settings) -> Result<()> {
        let zone = literal(&settings.timezone.iana_name().unwrap_or("UTC").into());
        self.set(&[("TimeZone", &zone), ("search_path", "NULL")])?;
        self.wire.zone = settings.timezone.clone();
        let mut path = String::new();
        for schema in &settings.search_path {
            let spelled = catalog::schema(self, schema)?.unwrap_or_else(|| schema.to_ascii_lowercase());
            path += &format!("{}, ", quote(&spelled));
        }
        if path.is_empty() {
            return Ok(());
        }
        // The connection's own path stays at the end, since the engine's tables are there.
        let whole = self.query("SELECT $1 || current_setting('search_path')", &[path.into()])?.concat();
        self.set(&[("search_path", &whole.iter().map(literal).collect::<String>())])
    }

    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn prepare(&mut self, sql: &str, parameters: &[Option<FieldType>]) -> Result<Prepared> {
        self.prepare_flexibly(sql, parameters)
    }

    /// Another session may change any row at any time.
    fn remember_answers(&mut self, _: &Prepared) -> Result<()> {
        Ok(())
    }

    fn cached(&mut self, sql: &str) -> Result<Prepared> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = prepare::prepared(self.call(async |client| Ok(client.prepare(sql).await?))?);
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    fn run(&mut self, statement: &Prepared, parameters: &[Value], sink: Option<Sink>) -> Result<u64> {
        self.with_settings(|wire| wire.run(statement.handle()?, parameters, sink))
    }

    fn run_ahead(&mut self, statement: &Prepared, parameters: &[Value]) -> Result<()> {
        self.wire.send(statement.handle()?, parameters, false);
        Ok(())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.call(async |client| Ok(client.batch_execute(sql).await?))
    }

    fn control(&mut self, sql: &'static str) -> Result<()> {
        self.wire.send_control(sql);
        Ok(())
    }

    fn undo(&mut self, sql: &'static str) -> Result<()> {
        self.recover(sql)
    }

    fn insert_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()> {
        let insert = format!("{} OVERRIDING SYSTEM VALUE", insert_into(table, columns));
        let one = self.cached(&format!("{insert} VALUES ({})", placeholders(columns.len(), |p| p)))?;
        let sql = format!("{insert} SELECT {}", placeholders(columns.len(), |p| format!("unnest({p})")));
        let many = match self
            .statements
            .get(&sql)
            .cloned()
            .map_or_else(|| self.prepare_like(&sql, &one, &vec![true; columns.len()], &[]), Ok)
        {
            Ok(many) => many,
            // There are no arrays of arrays.
            Err(error) if error.kind == ErrorKind::Compile => {
                return rows.iter().try_for_each(|row| self.run(&one, row, None).map(drop));
            }
            Err(error) => return Err(error),
        };
        self.statements.insert(sql, many.clone());
        let arrays: Vec<_> =
            (0..columns.len()).map(|index| Value::List(rows.iter().map(|row| row[index].clone()).collect())).collect();
        self.run(&many, &arrays, None).map(drop)
    }

    fn copy_rows(&mut self, table: &TableName, columns: &[&str], rows: &[Row]) -> Result<()> {
        self.copy(table, columns, rows)
    }

    fn pipeline(&mut self) -> Option<&mut dyn Pipeline> {
        Some(self)
    }

    /// It waits for the answer: if `BEGIN` failed unseen, each statement after it would commit alone.
    fn begin(&mut self) -> Result<()> {
        self.keep_time()?;
        self.recover(&self.beginning())?;
        self.in_transaction = true;
        Ok(())
    }

    fn begin_snapshot(&mut self, shared: Option<&str>) -> Result<()> {
        self.keep_time()?;
        let import = shared.map(|name| format!("SET TRANSACTION SNAPSHOT '{}';", name.replace('\'', "''")));
        let (import, preamble) = (import.unwrap_or_default(), self.pooled.as_ref().map(|pooled| pooled.preamble()));
        let preamble = preamble.unwrap_or_default();
        // The first query fixes the snapshot.
        self.recover(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {import} {preamble} SELECT 1"))?;
        self.in_transaction = true;
        Ok(())
    }

    fn begin_behind(&mut self, gate: &str, is_alone: bool) -> Result<()> {
        let mode = if is_alone { "EXCLUSIVE" } else { "SHARE" };
        self.keep_time()?;
        // A query would fix the snapshot, so the lock comes first.
        let preamble = self.pooled.as_ref().map(|pooled| pooled.preamble()).unwrap_or_default();
        self.recover(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK TABLE {gate} IN {mode} MODE; {preamble}"))?;
        self.in_transaction = true;
        Ok(())
    }

    fn begin_ahead(&mut self) -> Result<()> {
        self.keep_time()?;
        self.wire.discard();
        (self.wire.failure, self.wire.is_beginning, self.in_transaction) = (None, true, true);
        self.wire.send_control(self.beginning());
        Ok(())
    }

    /// It does not wait for a last `RELEASE` or `SET`: if one fails, the server takes `COMMIT` for a rollback.
    fn commit(&mut self) -> Result<()> {
        self.wire.drain_statements();
        self.end_with("COMMIT")
    }

    /// In one round trip. If the commit fails, the server does not begin.
    fn commit_and_begin(&mut self) -> Result<Result<()>> {
        self.wire.drain();
        self.end_with(&format!("COMMIT; {}", self.beginning()))?;
        self.in_transaction = true;
        Ok(Ok(()))
    }

    fn rollback(&mut self) -> Result<()> {
        self.in_transaction = false;
        self.recover("ROLLBACK")
    }

    fn in_transaction(&self) -> bool {
        self.in_transaction
    }

    fn is_closed(&self) -> bool {
        self.wire.client.is_closed()
    }

    fn check_constraints(&mut self) -> Result<()> {
        let back = "ROLLBACK TO backshift_check; RELEASE backshift_check";
        // The savepoint is missing if an earlier statement has failed, and then the transaction stays failed.
        self.script(&format!("SAVEPOINT backshift_check; SET CONSTRAINTS ALL IMMEDIATE; {back}"))
            .inspect_err(|_| _ = self.recover(back))
    }

    fn is_worth_checking_constraints(&mut self) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_catalog.pg_constraint WHERE condeferred AND conname NOT LIKE 'backshift%' LIMIT 1";
        Ok(!self.query(sql, &[])?.is_empty())
    }

    fn serialize(&mut self, name: &str) -> Result<()> {
        self.query("SELECT pg_advisory_xact_lock(hashtext('backshift'), hashtext($1))", &[name.into()]).map(drop)
    }

    fn limit_lock_waits(&mut self, limit: Duration) -> Result<()> {
        self.script(&format!("SET LOCAL lock_timeout = {}", limit.as_millis()))
    }

    fn interrupter(&self) -> Interrupter {
        let (token, server) = (self.wire.client.cancel_token(), self.server.clone());
        Arc::new(move || {
            // If the request is lost, the work still stops at its next row.
            if let (Ok(runtime), Ok(tls)) = (wire::runtime(), server.tls.connector()) {
                _ = runtime.block_on(token.cancel_query(tls));
            }
        })
    }

    fn clear_interrupt(&mut self) {}

    fn hold(&mut self, token: Token) -> Result<()> {
        let Some(pooled) = &mut self.pooled else {
            return self.script(&format!("SELECT pg_advisory_lock_shared({})", token.0));
        };
        pooled.hold(token);
        self.renew_preamble()
    }

    fn is_held(&mut self, token: Token) -> Result<bool> {
        Ok(!self.query(&format!("SELECT 1 {HOLDERS}"), &[token.0.into()])?.is_empty())
    }

    /// A session is ended only while it holds the lock: behind a pooler, a remembered number may serve someone else.
    fn evict(&mut self, token: Token, session: Option<i64>) -> Result<()> {
        let sql = format!(
            "SELECT pg_terminate_backend(pid) {HOLDERS} AND pid <> pg_backend_pid() AND pid = coalesce($2, pid)"
        );
        let (lock, backend) = match session {
            Some(own_lock) if self.pooled.is_some() => (own_lock, None),
            backend => (token.0, backend),
        };
        match self.query(&sql, &[lock.into(), backend.into()]) {
            // Another role's session may not be ended. The fence still stops it at its next commit.
            Err(error) if error.kind == ErrorKind::Data => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    fn eviction_notice(&self, _: Token) -> Option<std::path::PathBuf> {
        None
    }

    fn session(&self) -> i64 {
        self.pooled.as_ref().map_or(self.backend, |pooled| pooled.id)
    }

    fn is_pooled(&self) -> bool {
        self.pooled.is_some()
    }

    fn listen(&mut self, topic: &str) -> Result<()> {
        if self.is_pooled() { Ok(()) } else { self.script(&format!("LISTEN {}", quote(topic))) }
    }

    fn hear(&mut self, limit: Duration) -> Result<Option<News>> {
        Ok(self.wire.hear(limit)?.map(News::Notified))
    }

    fn table(&mut self, name: &TableName) -> Result<Option<Table>> {
        catalog::table(self, name)
    }

    fn column_sql(&self, column: &ColumnSpec) -> String {
        format!("{}{}", type_name(column.field_type), column.constraints())
    }

    fn alter_column(&mut self, table: &Table, old: &ColumnSpec, new: &ColumnSpec) -> Result<()> {
        let changes = [
            (old.field_type != new.field_type).then(|| format!("TYPE {}", type_name(new.field_type))),
            (old.not_null != new.not_null)
                .then(|| if new.not_null { "SET NOT NULL" } else { "DROP NOT NULL" }.to_owned()),
            (old.default != new.default)
                .then(|| new.default.as_ref().map_or("DROP DEFAULT".into(), |value| format!("SET DEFAULT {value}"))),
        ];
        let (table, column) = (table.name.quoted(), crate::schema::quoted_column(table, &new.name)?);
        changes
            .iter()
            .flatten()
            .try_for_each(|change| self.script(&format!("ALTER TABLE {table} ALTER COLUMN {column} {change}")))
    }

    fn ensure_schema(&mut self, schema: &str) -> Result<String> {
        if let Some(spelled) = catalog::schema(self, schema)? {
            return Ok(spelled);
        }
        let folded = schema.to_ascii_lowercase();
        self.script(&format!("CREATE SCHEMA {}", quote(&folded))).map(|()| folded)
    }

    fn grants(&mut self, view: &TableName) -> Result<Vec<String>> {
        let sql = "SELECT format('GRANT %s ON %s TO %s%s', privilege_type, $1::text,
                CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
            FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1::text)";
        Ok(self.query(sql, &[view.quoted().into()])?.concat().iter().map(Value::to_string).collect())
    }
}

impl Pipeline for Postgres {
    fn send(&mut self, statement: &Prepared, parameters: &[Value]) -> Result<()> {
        self.wire.send(statement.handle()?, parameters, true);
        Ok(())
    }

    fn flush(&mut self) {
        self.wire.flush();
    }

    fn receive(&mut self) -> Option<Reply> {
        self.wire.receive()
    }

    fn prepare_like(
        &mut self,
        sql: &str,
        like: &Prepared,
        arrays: &[bool],
        extra: &[Option<FieldType>],
    ) -> Result<Prepared> {
        self.prepare_with_arrays(sql, like.handle()?, arrays, extra)
    }

    fn parameter_type(&self, statement: &Prepared, index: usize) -> Option<u32> {
        Some(statement.handle::<Statement>().ok()?.params().get(index)?.oid())
    }

    fn prefer_indexes(&mut self, on: bool) {
        self.wire.send_control(match on {
            true => {
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off;
                 SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan;
                 SET LOCAL max_parallel_workers_per_gather = 0"
            }
            false => {
                "SET LOCAL enable_seqscan = DEFAULT; SET LOCAL enable_bitmapscan = DEFAULT;
                 SET LOCAL enable_hashjoin = DEFAULT; SET LOCAL enable_mergejoin = DEFAULT; SET LOCAL jit = DEFAULT;
                 SET LOCAL plan_cache_mode = DEFAULT; SET LOCAL max_parallel_workers_per_gather = DEFAULT"
            }
        });
    }

    fn viewpoint(&mut self) -> Result<Row> {
        let sql = "SELECT pg_postmaster_start_time()::text, current_user, current_schemas(true)::text,
            ARRAY(SELECT name || setting FROM pg_settings WHERE source = 'session'
                AND name NOT LIKE 'transaction%' ORDER BY name)::text";
        Ok(self.query(sql, &[])?.concat())
    }

    fn give_way_after(&mut self, limit: Duration) -> Result<()> {
        self.set(&[("lock_timeout", &format!("'{}'", limit.as_millis()))])
    }

    fn plan_again(&mut self) {
        self.wire.send_control("DISCARD PLANS");
    }

    fn table_facts(&mut self, name: &TableName) -> Result<Option<TableFacts>> {
        catalog::table_facts(self, name)
    }

    fn function_purity(&mut self, name: &str) -> Result<Purity> {
        catalog::function_purity(self, name)
    }
}
