//! Seed files: the first rows of the tables that a deployment builds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use backshift_db::{Db, Row};
use backshift_definitions::{
    Diagnostic, Diagnostics, ScalarOrMap, Source, Span, Spanned, decode_text, did_you_mean, relative_to,
};
use backshift_exec::{Error, Result};
use backshift_sql::script::{self, Verb};
use backshift_sql::{Dictionary, Record, TableName};
use backshift_tree::{Column, DateOrder, DelimitedReader, Dialect, ReadError};
use backshift_value::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Change, store};

const ROWS_PER_INSERT: usize = 2000;
const BYTES_PER_INSERT: usize = 4 << 20;
/// A script is held in memory. A CSV file is not, and has no limit.
const MAX_SCRIPT_BYTES: u64 = 64 << 20;

/// A file's path, or a map with its options.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct SeedDef(ScalarOrMap<Spanned<String>, SeedOptions>);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SeedOptions {
    /// A CSV file's path in the project.
    file: Spanned<String>,
    /// The record to load. By default, the one with the file's name.
    table: Option<Spanned<String>>,
    /// The character between cells, if the file leaves it in doubt.
    separator: Option<char>,
    /// The decimal sign, if the file leaves it in doubt.
    decimal: Option<char>,
    /// The order in dates such as 01/02/2026, if the file leaves it in doubt.
    dates: Option<Dates>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Dates {
    DayFirst,
    MonthFirst,
}

enum Load {
    Script(Arc<Source>, Vec<Range<usize>>),
    Rows { name: String, path: PathBuf, record: Arc<Record>, dialect: Dialect },
}

/// The seeds that a deployment would load.
#[derive(Default)]
pub struct Seeds {
    loads: Vec<Load>,
    /// The tables that they would create.
    pub creates: Vec<TableName>,
}

impl Seeds {
    /// Must see the database before the deployment builds anything.
    pub fn plan(
        db: &mut Db,
        root: &Path,
        seeds: &[SeedDef],
        dictionary: &Dictionary,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let mut planned = Self::default();
        for SeedDef(seed) in seeds {
            let (file, options) = match seed {
                ScalarOrMap::Scalar(file) => (file, None),
                ScalarOrMap::Map(options) => (&options.file, Some(options)),
            };
            let Some(name) = diagnostics.take(relative_to(file)) else { continue };
            let load = match name.to_lowercase().ends_with(".sql") {
                true if options.is_some() => {
                    Err(Diagnostic::error(&file.span, "an SQL seed takes no options; give its path alone"))
                }
                true => read_script(root, &name)
                    .map_err(|message| Diagnostic::error(&file.span, message))
                    .map(|source| Load::Script(source, Vec::new())),
                false => rows_for(root, name, file, options, dictionary),
            };
            match diagnostics.take(load) {
                Some(Load::Script(source, _)) => planned.add_script(db, source)?,
                Some(Load::Rows { record, .. }) if db.table(&record.table)?.is_some() => {}
                rows => planned.loads.extend(rows),
            }
        }
        Ok(planned)
    }

    fn add_script(&mut self, db: &mut Db, source: Arc<Source>) -> Result<()> {
        let (dialect, mut statements, mut new_tables) = (db.dialect(), Vec::new(), BTreeMap::new());
        for range in script::split(&source.text, dialect) {
            let sql = &source.text[range.clone()];
            let (verb, target) = (script::verb(sql, dialect), script::target(sql, dialect));
            if verb != Verb::Transaction
                && target.as_ref().map(|table| db.table(table)).transpose()?.flatten().is_none()
            {
                if let Some(table) = &target {
                    let lasts = new_tables.entry(store::key(table)).or_insert(true);
                    *lasts = script::leaves_table(sql, dialect).unwrap_or(*lasts);
                }
                self.creates.extend(target.filter(|_| verb == Verb::Utility));
                statements.push(range);
            }
        }
        // A table that the script does not leave behind is new to every deployment.
        if new_tables.values().any(|lasts| *lasts) {
            self.loads.push(Load::Script(source, statements));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.loads.is_empty()
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.loads.iter().map(|load| match load {
            Load::Script(source, _) => Change {
                subject: format!("seed {}", source.path),
                text: "run its statements for the new tables".into(),
            },
            Load::Rows { name, record, .. } => {
                Change { subject: format!("seed {name}"), text: format!("load {name} into {}", record.table) }
            }
        })
    }

    pub fn load(&self, db: &mut Db) -> Result<()> {
        self.loads.iter().try_for_each(|load| match load {
            Load::Script(source, statements) => statements.iter().try_for_each(|range| {
                let sql = &source.text[range.clone()];
                let ran = db.prepare(sql, &[]).and_then(|statement| db.run(&statement, &[], None));
                if script::verb(sql, db.dialect()) == Verb::Utility {
                    db.forget_catalog();
                }
                ran.map(drop).map_err(|error| Error::from(error).at(&Span::new(source, range.clone())))
            }),
            Load::Rows { name, path, record, dialect } => load_rows(db, name, path, record, dialect),
        })
    }
}

fn read_script(root: &Path, name: &str) -> Result<Arc<Source>, String> {
    let (path, unreadable) = (root.join(name), |error| format!("cannot read {name}: {error}"));
    if path.metadata().map_err(unreadable)?.len() > MAX_SCRIPT_BYTES {
        return Err(format!("{name} is larger than the limit of {} MB; use CSV files", MAX_SCRIPT_BYTES >> 20));
    }
    Ok(Source::new(name, decode_text(name, &std::fs::read(path).map_err(unreadable)?)?))
}

fn rows_for(
    root: &Path,
    name: String,
    file: &Spanned<String>,
    options: Option<&SeedOptions>,
    dictionary: &Dictionary,
) -> Result<Load, Diagnostic> {
    let path = root.join(&name);
    if !path.is_file() {
        return Err(Diagnostic::error(&file.span, format!("there is no file {name}")));
    }
    let named = options.and_then(|options| options.table.as_ref());
    let wanted = named.map_or_else(
        || path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        |table| table.value.clone(),
    );
    let tables = || dictionary.records.values().filter(|record| record.is_built() && record.query.is_none());
    let record = tables()
        .find(|record| record.name.is(&wanted) || record.table.to_string().eq_ignore_ascii_case(&wanted))
        .ok_or_else(|| {
            let help = did_you_mean(&wanted, tables().map(|record| &record.name))
                .unwrap_or_else(|| format!("write `{{file: {file}, table: RECORD}}`"));
            Diagnostic::error(&named.unwrap_or(file).span, format!("there is no record `{wanted}` to load {name} into"))
                .with_help(help)
        })?;
    let dialect = options.map_or_else(Dialect::default, |options| Dialect {
        separator: options.separator,
        decimal: options.decimal,
        dates: options
            .dates
            .map(|dates| if let Dates::DayFirst = dates { DateOrder::DayFirst } else { DateOrder::MonthFirst }),
    });
    Ok(Load::Rows { name, path, record: record.clone(), dialect })
}

fn load_rows(db: &mut Db, name: &str, path: &Path, record: &Record, dialect: &Dialect) -> Result<()> {
    let placed = |mut error: Error, line: u64| {
        (error.file, error.line) = (Some(name.to_owned()), Some(line as usize));
        error
    };
    let unreadable = |error: ReadError| {
        placed(error.help.into_iter().fold(Error::fatal(error.message), Error::with_hint), error.line.unwrap_or(1))
    };
    let columns: Vec<_> =
        record.fields.iter().map(|field| Column { name: &field.name, field_type: Some(field.field_type) }).collect();
    let mut reader = DelimitedReader::open(path, &columns, dialect).map_err(unreadable)?;
    let fields: Vec<_> = reader.columns().iter().map(|index| &record.fields[*index]).collect();
    let table = db.existing_table(&record.table)?;
    let names: Vec<_> = fields
        .iter()
        .map(|field| table.column(&field.name).ok().flatten().map_or(&*field.name, |column| &column.name))
        .collect();
    let (mut rows, mut lines, mut bytes) = (Vec::<Row>::new(), Vec::new(), 0);
    loop {
        let next = reader.next_row().map_err(unreadable)?;
        let at_end = next.is_none();
        if let Some(row) = next {
            // An empty cell says nothing, so the field's default applies.
            let values = row
                .values
                .into_iter()
                .zip(&fields)
                .map(|(value, field)| if value.is_null() { field.initial() } else { value });
            bytes += rows.push_mut(values.collect()).iter().map(Value::size).sum::<usize>();
            lines.push(row.line);
        }
        if at_end || rows.len() == ROWS_PER_INSERT || bytes > BYTES_PER_INSERT {
            // If the database refuses one of them, they go in one at a time to find its line.
            if db.tentatively(|db| db.insert_rows(&table.name, &names, &rows))?.is_err() {
                for (row, line) in rows.chunks(1).zip(&lines) {
                    db.insert_rows(&table.name, &names, row).map_err(|error| placed(error.into(), *line))?;
                }
            }
            (rows, lines, bytes) = (Vec::new(), Vec::new(), 0);
        }
        if at_end {
            return Ok(());
        }
    }
}
