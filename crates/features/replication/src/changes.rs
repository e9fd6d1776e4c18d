//! A job's own tables, from the triggers' intake to the pending changes that become messages.
//!
//! Each source has an intake with no index, so that a writer pays for one bare insert. Workers move its rows to
//! `pending`, which has the master's keys in order.

use backshift_db::{Db, Row};
use backshift_exec::Result;
use backshift_sql::{Column, Dialect, quote};
use backshift_value::Value;
use backshift_work::items::by_index;

use crate::net::{IS_ASKED_FOR, Net};
use crate::plan::{Plan, Source, wide_type};
use crate::{Capture, Job};

/// What follows the key in each of the tables. [`Net`] tells what they mean.
pub(crate) const CHANGE_COLUMNS: &str = "added, whole, at, origin";
const CHANGE_TYPES: &str = "added bigint, whole bigint, at double precision, origin text";
/// The origin of several changes, if they all have the same.
const COMMON_ORIGIN: &str =
    "CASE WHEN count(origin) = count(*) AND min(origin) = max(origin) THEN nullif(min(origin), '') END";

#[derive(Debug, Clone)]
pub struct Changes {
    /// The schema of the engine's tables and a dot, where there are schemas.
    pub(crate) home: String,
    job: String,
    dialect: Dialect,
}

/// `k1, k2` and so on, each after the prefix.
pub(crate) fn key_list(count: usize, prefix: &str) -> String {
    Vec::from_iter((1..=count).map(|number| format!("{prefix}k{number}"))).join(", ")
}

pub(crate) fn same_key(count: usize, one: &str, other: &str) -> String {
    Vec::from_iter((1..=count).map(|number| format!("{one}k{number} = {other}k{number}"))).join(" AND ")
}

/// The order in which a builder goes through the keys. Two can share a backlog by starting at its two ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Up,
    Down,
}

impl Plan {
    pub(crate) fn key_count(&self) -> usize {
        self.master().keys.len()
    }

    /// Whether its triggers append to `pending` itself, where the writer's commit finds the keys.
    pub(crate) fn skips_intake(&self, source: &Source) -> bool {
        self.job.capture == Capture::Immediate && source.lookups.is_empty()
    }

    /// Parameters for a key, from this number on.
    fn key_parameters(&self, first: usize) -> String {
        let parameters = self.key_columns().zip(first..).map(|(column, at)| self.comparable(column, &format!("${at}")));
        Vec::from_iter(parameters).join(", ")
    }

    /// Selects a key so that it can be given back as it came. SQLite would convert it by its declared type.
    pub(crate) fn raw_key(&self, names: impl IntoIterator<Item = String>) -> String {
        let sign = if self.dialect == Dialect::Sqlite { "+" } else { "" };
        Vec::from_iter(
            self.key_columns().zip(names).map(|(column, name)| self.readable(column, &format!("{sign}{name}"))),
        )
        .join(", ")
    }

    /// A condition that `keys` lie after the one key and up to the other, and its parameters.
    pub(crate) fn between(&self, keys: &str, way: Way, after: Option<&Row>, last: Option<&Row>) -> (String, Row) {
        let (mut condition, mut values) = (String::from("true"), Row::new());
        let signs = if way == Way::Up { [">", "<="] } else { ["<", ">="] };
        for (sign, key) in
            [(signs[0], after), (signs[1], last)].into_iter().filter_map(|(sign, key)| Some((sign, key?)))
        {
            condition += &format!(" AND ({keys}) {sign} ({})", self.key_parameters(values.len() + 1));
            values.extend(key.iter().cloned());
        }
        (condition, values)
    }

    /// The key with its dates and times as its row spells them, if it has a row.
    fn as_stored(&self, db: &mut Db, key: Row) -> Result<Row> {
        if !self.key_columns().any(|column| self.is_read_as_stored(column)) {
            return Ok(key);
        }
        let terms = self.key_columns().zip(1..).map(|(column, at)| match self.is_read_as_stored(column) {
            true => format!("julianday({}) = julianday(${at})", quote(&column.name)),
            false => format!("{} = ${at}", quote(&column.name)),
        });
        let (list, terms) = (self.raw_key(self.master_key_names()), Vec::from_iter(terms).join(" AND "));
        let near = db.query(&format!("SELECT {list} {} AND {terms}", self.all_masters()), &key)?;
        let is_exact = |row: &Row| {
            let mut parts =
                self.key_columns().zip(row).zip(&key).filter(|((column, _), _)| self.is_read_as_stored(column));
            parts.all(|((column, stored), asked)| self.stored_time(column, stored).as_ref() == Some(asked))
        };
        Ok(near.into_iter().find(is_exact).unwrap_or(key))
    }

    pub(crate) fn master_key_names(&self) -> Vec<String> {
        self.key_columns().map(|column| quote(&column.name)).collect()
    }

    /// `FROM` and `WHERE` for all the rows that receivers should have.
    pub(crate) fn all_masters(&self) -> String {
        let (table, filter) = self.rows_of(0, &|_| String::new());
        let present = self.master_key_names().into_iter().map(|key| format!("{key} IS NOT NULL"));
        format!(
            "FROM {table} WHERE {}",
            Vec::from_iter(present.chain(filter.map(|sql| format!("({sql})")))).join(" AND ")
        )
    }
}

impl Changes {
    pub fn of(db: &mut Db, job: &Job) -> Result<Self> {
        Self::named(db, &job.name)
    }

    pub(crate) fn named(db: &mut Db, job: &str) -> Result<Self> {
        let find = "SELECT relnamespace::regnamespace::text || '.' FROM pg_class WHERE oid = 'backshift_replications'::regclass";
        let home = if db.dialect() == Dialect::Postgres { db.value(find, &[])?.to_string() } else { String::new() };
        Ok(Self { home, job: job.to_ascii_lowercase(), dialect: db.dialect() })
    }

    /// For a trigger or an index, which has the schema of its table.
    pub(crate) fn bare_name(&self, part: &str) -> String {
        format!("backshift_rpl_{}__{part}", self.job)
    }

    pub(crate) fn name(&self, part: &str) -> String {
        format!("{}{}", self.home, self.bare_name(part))
    }

    /// The seconds since 1970, with nothing in it that a search path could change.
    pub(crate) fn now(&self) -> &'static str {
        match self.dialect {
            Dialect::Postgres => "pg_catalog.date_part('epoch', pg_catalog.now())",
            Dialect::Sqlite => "unixepoch()",
        }
    }

    pub(crate) fn key_types<'c>(&self, columns: impl Iterator<Item = &'c Column>) -> String {
        Vec::from_iter(columns.zip(1..).map(|(column, at)| format!("k{at} {}", wide_type(column, self.dialect))))
            .join(", ")
    }

    /// Those that outlast a change of the job. `gate` has no rows, and is only locked.
    pub(crate) fn lasting_tables(&self, plan: &Plan) -> String {
        let (types, keys) = (self.key_types(plan.key_columns()), key_list(plan.key_count(), ""));
        let [pending, known, gate] = ["pending", "known", "gate"].map(|part| self.name(part));
        format!(
            "CREATE TABLE {pending} ({types}, {CHANGE_TYPES}, error text);\nCREATE INDEX {} ON {pending} ({keys});\n\
             CREATE INDEX {} ON {pending} (at) WHERE error IS NOT NULL;\n\
             CREATE TABLE {known} ({types}, PRIMARY KEY ({keys}));\nCREATE TABLE {gate} (unused bigint);\n",
            self.bare_name("by_key"),
            self.bare_name("failed")
        )
    }

    pub(crate) fn dropping(&self) -> String {
        ["pending", "known", "gate"].map(|part| format!("DROP TABLE {};\n", self.name(part))).concat()
    }

    /// Makes the lasting tables anew with the key's present types, and keeps their rows.
    pub(crate) fn retyping(&self, plan: &Plan) -> String {
        let keys = plan.key_columns().zip(1..).map(|(column, at)| match self.dialect {
            Dialect::Postgres => format!("CAST(CAST(k{at} AS text) AS {})", wide_type(column, self.dialect)),
            Dialect::Sqlite => format!("k{at}"),
        });
        let (keys, mut save, mut restore) = (Vec::from_iter(keys).join(", "), String::new(), String::new());
        for (part, rest) in [("pending", format!(", {CHANGE_COLUMNS}, error")), ("known", String::new())] {
            let (table, old) = (self.name(part), self.name(&format!("old_{part}")));
            save += &format!("CREATE TABLE {old} AS SELECT * FROM {table};\n");
            restore += &format!("INSERT INTO {table} SELECT {keys}{rest} FROM {old};\nDROP TABLE {old};\n");
        }
        save + &self.dropping() + &self.lasting_tables(plan) + &restore
    }

    pub(crate) fn intake_table(&self, source: &Source) -> String {
        let types = self.key_types(source.captured.iter().map(|column| &source.table.columns[*column]));
        format!("CREATE TABLE {} ({types}, {CHANGE_TYPES});\n", self.name(&source.label))
    }

    /// The statement that copies an intake's rows to `pending`, under the master's keys.
    pub(crate) fn promotion(&self, plan: &Plan, source: &Source) -> String {
        let mut rows = self.name(&source.label);
        for lookup in &source.lookups {
            let table = &plan.levels[lookup.level].table;
            let column = |column: &usize| format!("v.{}", quote(&table.columns[*column].name));
            let given = lookup.gives.iter().zip(1..).map(|(given, at)| format!("{} AS k{at}", column(given)));
            let matched = lookup.by.iter().zip(1..).map(|(by, at)| format!("{} = c.k{at}", column(by)));
            rows = format!(
                "(SELECT {}, c.added, c.whole, c.at, c.origin FROM (SELECT {keys}, 0 AS added, 0 AS whole, min(at) AS at, \
                 {COMMON_ORIGIN} AS origin FROM {rows} AS c GROUP BY {keys}) AS c CROSS JOIN {} AS v WHERE {})",
                Vec::from_iter(given).join(", "),
                table.name.quoted(),
                Vec::from_iter(matched).join(" AND "),
                keys = key_list(lookup.by.len(), ""),
            );
        }
        let keys = key_list(plan.key_count(), "");
        format!(
            "INSERT INTO {} ({keys}, {CHANGE_COLUMNS}) SELECT {keys}, sum(added), max(whole), min(at), {COMMON_ORIGIN} \
             FROM {rows} AS c WHERE {} GROUP BY {keys} ORDER BY {keys}",
            self.name("pending"),
            keys.replace(", ", " IS NOT NULL AND ") + " IS NOT NULL"
        )
    }

    /// Marks the master's rows whose keys meet the condition. Gives how many there are.
    pub(crate) fn mark(&self, db: &mut Db, plan: &Plan, whole: i64, (condition, values): (String, Row)) -> Result<u64> {
        let (keys, names) = (key_list(plan.key_count(), ""), plan.master_key_names().join(", "));
        let sql = format!(
            "INSERT INTO {} ({keys}, added, whole, at) SELECT {names}, 0, {whole}, {} {} AND {condition}",
            self.name("pending"),
            self.now(),
            plan.all_masters()
        );
        Ok(db.execute(&sql, &values)?)
    }

    /// Has one row sent as it is now: whole, or as a delete if there is none.
    pub fn ask_for(&self, db: &mut Db, plan: &Plan, key: Row) -> Result<()> {
        let (at, key) = (db.now().as_second(), plan.as_stored(db, key)?);
        self.put(db, plan, &Net { key, added: -1, whole: IS_ASKED_FOR, at, origin: None, is_known: None }, None)
    }

    /// With an error, it waits for the row's next change or for a retry.
    pub(crate) fn put(&self, db: &mut Db, plan: &Plan, net: &Net, error: Option<&str>) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} ({CHANGE_COLUMNS}, error, {}) VALUES ($1, $2, CAST($3 AS bigint), $4, $5, {})",
            self.name("pending"),
            key_list(plan.key_count(), ""),
            plan.key_parameters(6)
        );
        let change = [net.added.into(), net.whole.into(), net.at.into(), net.origin.as_deref().into(), error.into()];
        Ok(db.execute(&sql, &[&change[..], &net.key].concat()).map(drop)?)
    }

    /// The next keys that have a change which has not failed.
    pub(crate) fn next(
        &self,
        db: &mut Db,
        plan: &Plan,
        way: Way,
        after: Option<&Row>,
        most: usize,
    ) -> Result<Vec<Net>> {
        let (count, keys) = (plan.key_count(), key_list(plan.key_count(), ""));
        let (condition, values) = plan.between(&keys, way, after, None);
        let direction = if way == Way::Up { "" } else { " DESC" };
        let is_known = match plan.tracks_keys() {
            true => format!("EXISTS (SELECT 1 FROM {} AS n WHERE {})", self.name("known"), same_key(count, "n.", "p.")),
            false => "CAST(NULL AS boolean)".into(),
        };
        let sql = format!(
            "SELECT CAST(sum(added) AS bigint), max(whole), CAST(min(at) AS bigint), {COMMON_ORIGIN}, {is_known}, {}
             FROM {} AS p WHERE {condition} GROUP BY {own} HAVING count(error) < count(*) ORDER BY {order} LIMIT {most}",
            plan.raw_key((1..).map(|at| format!("k{at}"))),
            self.name("pending"),
            own = key_list(count, "p."),
            order = key_list(count, "p.").replace(',', &format!("{direction},")) + direction,
        );
        let rows = by_index(db, |db| Ok(db.query(&sql, &values)?))?.into_iter().map(|mut row| {
            let (key, number) = (row.split_off(5), |value: &Value| value.as_int().unwrap_or_default());
            let (origin, is_known) = (row[3].as_str().map(Into::into), (!row[4].is_null()).then(|| row[4].is_true()));
            Net { key, added: number(&row[0]), whole: number(&row[1]), at: number(&row[2]), origin, is_known }
        });
        Ok(rows.collect())
    }

    /// Removes the changes that [`Changes::next`] has given, up to this key.
    pub(crate) fn remove(&self, db: &mut Db, plan: &Plan, way: Way, after: Option<&Row>, last: &Row) -> Result<()> {
        let (condition, values) = plan.between(&key_list(plan.key_count(), ""), way, after, Some(last));
        let sql = format!(
            "DELETE FROM {0} AS p WHERE {condition} AND (error IS NULL OR (SELECT count(*) - count(o.error) FROM {0} AS o WHERE {1}) > 0)",
            self.name("pending"),
            same_key(plan.key_count(), "o.", "p.")
        );
        by_index(db, |db| Ok(db.execute(&sql, &values).map(drop)?))
    }

    /// Notes whether receivers now have the row.
    pub(crate) fn set_known(&self, db: &mut Db, plan: &Plan, key: &Row, is_known: bool) -> Result<()> {
        let (known, parameters) = (self.name("known"), plan.key_parameters(1));
        let sql = match is_known {
            true => format!("INSERT INTO {known} VALUES ({parameters}) ON CONFLICT DO NOTHING"),
            false => format!("DELETE FROM {known} WHERE ({}) = ({parameters})", key_list(plan.key_count(), "")),
        };
        Ok(db.execute_ahead(&sql, key)?)
    }

    /// Keeps builders and committing writers from the job's changes, to the end of the transaction.
    pub(crate) fn lock(&self, db: &mut Db) -> Result<()> {
        if self.dialect == Dialect::Postgres {
            db.execute(&format!("LOCK TABLE {} IN EXCLUSIVE MODE", self.name("gate")), &[])?;
        }
        Ok(())
    }

    /// Has the messages that could not be built tried again. Gives how many.
    pub fn retry(&self, db: &mut Db) -> Result<u64> {
        self.lock(db)?;
        Ok(db.execute(&format!("UPDATE {} SET error = NULL WHERE error IS NOT NULL", self.name("pending")), &[])?)
    }

    /// Drops the changes whose messages could not be built. Gives how many.
    pub fn discard_failed(&self, db: &mut Db) -> Result<u64> {
        self.lock(db)?;
        Ok(db.execute(&format!("DELETE FROM {} WHERE error IS NOT NULL", self.name("pending")), &[])?)
    }
}
