//! The list service: one query, with every value as a parameter.

use backshift_db::Db;
use backshift_definitions::{Cause, Name};
use backshift_exec::handlers::{Filter, ListQuery, QueryType, RecordRow};
use backshift_exec::{Error, Kind};
use backshift_sql::{Index, literal};
use backshift_value::{FieldType, Value};

use super::shape::Shape;
use super::statements::{Parameters, Statements};
use super::{Refusal, Result, attributes};

/// A list is held in memory.
const MAX_ROWS: u32 = 100_000;
const MAX_FILTERS: usize = 500;
const MAX_DEPTH: usize = 16;

pub(super) fn list(
    db: &mut Db,
    statements: &mut Statements,
    shape: &Shape,
    query: &ListQuery,
) -> Result<Vec<RecordRow>> {
    let mut writer = Writer { shape, parameters: Parameters::default(), filters: 0 };
    let query = attributes::spell_out(shape, query)?;
    if query.max.is_some_and(|max| max > MAX_ROWS) {
        return Err(Refusal::wrong(format!("a list has at most {MAX_ROWS} rows"), PAGE.to_owned()));
    }
    let condition =
        writer.group(&query.filters, true, 0).map_err(|wrong| wrong.caused_by(Cause::Argument("filter")))?;
    let order = order(shape, &query.order_by).map_err(|wrong| wrong.caused_by(Cause::Argument("order_by")))?;
    let (table, limit) = (shape.table.name.quoted(), query.max.unwrap_or(MAX_ROWS + 1));
    let sql = format!("SELECT {} FROM {table} WHERE {condition}{order} LIMIT {limit}", shape.select_list);
    let rows = statements.rows(db, shape, sql, writer.parameters)?;
    if rows.len() > MAX_ROWS as usize {
        let error = Error::new(Kind::Action, format!("`{}` has more than {MAX_ROWS} such rows", shape.name));
        return Err(error.with_hint(PAGE).into());
    }
    Ok(rows.into_iter().map(|row| shape.row(row)).collect())
}

const PAGE: &str = "give a lower maximum, and ask for each next page with `GT` on the key";

/// The key settles ties, and null comes after every value on both databases.
fn order(shape: &Shape, written: &[String]) -> Result<String> {
    let asked =
        written.iter().map(|written| Index::direction(written)).map(|(name, down)| Ok((shape.place(name)?, down)));
    let (mut seen, mut terms) = (Vec::new(), Vec::new());
    for term in asked.chain(shape.keys.iter().map(|key| Ok::<_, Refusal>((*key, false)))) {
        let (place, descends) = term?;
        let direction = match (descends, shape.columns[place].not_null) {
            (false, true) => "",
            (false, false) => " NULLS LAST",
            (true, true) => " DESC",
            (true, false) => " DESC NULLS FIRST",
        };
        if !seen.contains(&place) {
            seen.push(place);
            // With its table, the name cannot mean the selected text of a column that has another type.
            terms.push(format!("{}.{}{direction}", shape.table.name.quoted(), shape.column(place)));
        }
    }
    Ok(if terms.is_empty() { String::new() } else { format!(" ORDER BY {}", terms.join(", ")) })
}

struct Writer<'s> {
    shape: &'s Shape,
    parameters: Parameters,
    filters: usize,
}

impl Writer<'_> {
    fn group(&mut self, filters: &[Filter], needs_all: bool, depth: usize) -> Result<String> {
        self.filters += filters.len();
        if depth > MAX_DEPTH || self.filters > MAX_FILTERS {
            let message = format!("a list has at most {MAX_FILTERS} filters, nested at most {MAX_DEPTH} deep");
            return Err(Refusal::wrong(message, "write the query in SQL".to_owned()));
        }
        let conditions = filters.iter().map(|filter| match filter {
            Filter::All(inner) => self.group(inner, true, depth + 1),
            Filter::Any(inner) => self.group(inner, false, depth + 1),
            Filter::Test { field, query_type, value, from, to, .. } => self.test(field, *query_type, [value, from, to]),
            _ => Err(Refusal::wrong("this kind of filter is unknown", None)),
        });
        let conditions = conditions.collect::<Result<Vec<_>>>()?;
        Ok(joined(&conditions, needs_all))
    }

    fn test(&mut self, name: &Name, query_type: QueryType, parts: [&Option<Value>; 3]) -> Result<String> {
        use QueryType::{Between, DateRange, Eq, Flike, Ge, Gt, Ilike, IsNull, Le, Like, Lt, Ne, NotNull, Void};
        let place = self.shape.place(name)?;
        let (field, column) = (&self.shape.fields[place], self.shape.column(place));
        let is_text = self.shape.columns[place].field_type.is_some_and(FieldType::is_text);
        let is_date = matches!(field.field_type, FieldType::Date | FieldType::DateTime);
        let wrong = |problem| Err(Refusal::wrong(format!("{}: {} {problem}", field.name, query_type.name()), None));
        let [value, from, to] = parts.map(|part| self.operand(place, part.clone().unwrap_or_default()));
        match (query_type, value?, from?, to?) {
            (Flike | Like | Ilike, ..) if !is_text => wrong("is for text"),
            (DateRange, ..) if !is_date => wrong("is for dates"),
            (IsNull, None, None, None) => Ok(format!("{column} IS NULL")),
            (NotNull, None, None, None) => Ok(format!("{column} IS NOT NULL")),
            (Void, None, None, None) if is_text => Ok(format!("coalesce(trim({column}), '') = ''")),
            (Void, None, None, None) => Ok(format!("({column} IS NULL OR {column} = {})", literal(&field.empty()))),
            (IsNull | NotNull | Void, ..) => wrong("takes no value"),
            (Between | DateRange, None, from, to) if from.is_some() || to.is_some() => {
                let ends = [(">=", from), (if query_type == Between { "<=" } else { "<" }, to)].into_iter();
                let ends = ends.filter_map(|(operator, end)| Some(self.compare(place, operator, end?)));
                Ok(format!("({})", ends.collect::<Vec<_>>().join(" AND ")))
            }
            (Between | DateRange, ..) => wrong("needs `from`, `to` or both, and no other value"),
            // No character of the value is a wildcard, and case counts on both databases.
            (Flike, Some(value), None, None) => {
                let length = value.to_string().chars().count();
                Ok(format!("substr({column}, 1, {length}) = {}", self.parameters.add(None, value)))
            }
            (Like | Ilike, Some(value), None, None) if value.as_str() == Some("") => {
                Ok(format!("{column} IS NOT NULL"))
            }
            (Like, Some(value), None, None) => {
                Ok(format!("length(replace({column}, {}, '')) < length({column})", self.parameters.add(None, value)))
            }
            (Ilike, Some(value), None, None) => {
                let (column, value) = (format!("lower({column})"), self.parameters.add(None, value));
                Ok(format!("length(replace({column}, lower({value}), '')) < length({column})"))
            }
            (Eq, Some(value), None, None) => Ok(self.compare(place, "=", value)),
            (Ne, Some(value), None, None) => Ok(self.compare(place, "<>", value)),
            (Gt, Some(value), None, None) => Ok(self.compare(place, ">", value)),
            (Ge, Some(value), None, None) => Ok(self.compare(place, ">=", value)),
            (Lt, Some(value), None, None) => Ok(self.compare(place, "<", value)),
            (Le, Some(value), None, None) => Ok(self.compare(place, "<=", value)),
            (_, None, None, None) => wrong("needs a value; to find rows with none, use ISNULL or VOID"),
            _ => wrong("takes one value; for a range, use BETWEEN or DATERANGE"),
        }
    }

    fn compare(&mut self, place: usize, operator: &str, value: Value) -> String {
        let field = &self.shape.fields[place];
        // Such a field stores empty text as a blank.
        let value = if field.blank_for_null && value.as_str() == Some("") { field.empty() } else { value };
        let marker = self.parameters.add(self.shape.columns[place].field_type, value);
        format!("{} {operator} {marker}", self.shape.column(place))
    }

    /// Missing for null. It need not fit the field: a longer text or a finer number is simply not equal to any.
    fn operand(&self, place: usize, value: Value) -> Result<Option<Value>> {
        let value = match self.shape.fields[place].field_type {
            _ if value.is_null() => return Ok(None),
            FieldType::Char(_) | FieldType::Text if value.as_str().is_some_and(|text| !text.contains('\0')) => value,
            FieldType::Char(_) => self.shape.read_as(place, FieldType::Text, value)?,
            FieldType::Number { .. } if let Ok(number) = value.to_string().trim().parse() => Value::Number(number),
            FieldType::Date | FieldType::DateTime => self.shape.read(place, with_dashes(value))?,
            _ => self.shape.read(place, value)?,
        };
        Ok(Some(value).filter(|value| !value.is_null()))
    }
}

/// In halves, since whatever walks a long chain of operators needs as deep a stack.
fn joined(conditions: &[String], needs_all: bool) -> String {
    match (conditions, conditions.split_at(conditions.len() / 2)) {
        ([], _) => needs_all.to_string(),
        ([only], _) => only.clone(),
        (_, (first, second)) => {
            format!(
                "({} {} {})",
                joined(first, needs_all),
                if needs_all { "AND" } else { "OR" },
                joined(second, needs_all)
            )
        }
    }
}

/// A date may be written as `yyyyMMdd`.
fn with_dashes(value: Value) -> Value {
    match value.as_str() {
        Some(text) if text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) => {
            format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]).into()
        }
        _ => value,
    }
}
