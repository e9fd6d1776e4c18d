//! Listing a record's rows a page at a time, for those who must not see secrets.

use backshift_records::services::Description;
use backshift_sql::Index;
use backshift_value::Value;

use super::{Filter, ListQuery, QueryType, RecordRow, Records, refused};
use crate::{Error, Result};

/// A position becomes a filter whose size is the square of this.
const MOST_TERMS: usize = 8;

/// The places of fields, each with whether it descends.
type Order = [(usize, bool)];

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RecordPage {
    pub rows: Vec<RecordRow>,
    /// Where the next page starts.
    pub next: Option<String>,
}

impl Records<'_> {
    #[doc(hidden)]
    pub fn describe(&mut self, record: &str) -> Result<Description> {
        self.connection.as_caller(true, |targets, caller| {
            targets.project.features.records.describe(caller.db, &record.into()).map_err(refused)
        })
    }

    /// At most `limit` of the rows that all the filters match. It neither searches nor orders by a sensitive field.
    #[doc(hidden)]
    pub fn page(
        &mut self,
        name: &str,
        (mut filters, order_by): (Vec<Filter>, Vec<String>),
        after: Option<&str>,
        limit: usize,
    ) -> Result<RecordPage> {
        let record = self.describe(name)?;
        let place = |field: &str| record.fields.iter().position(|own| own.name.is(field));
        let terms = Vec::from_iter(order_by.iter().map(|written| Index::direction(written)));
        let filtered = filters.iter().flat_map(Filter::fields).map(|field| ("filter", &**field));
        let used = filtered.chain(terms.iter().map(|term| ("order_by", term.0)));
        let mut used = used.filter_map(|(argument, name)| Some((argument, &record.fields[place(name)?])));
        if let Some((argument, secret)) = used.find(|(_, field)| field.sensitive) {
            let message = format!("`{}` is sensitive, so no filter and no order can have it", secret.name);
            return Err(Error::wrong(argument, message, None));
        }
        if terms.len() > MOST_TERMS {
            return Err(Error::wrong("order_by", format!("`order_by` has at most {MOST_TERMS} fields"), None));
        }
        let asked = terms.iter().filter_map(|(field, descends)| Some((place(field)?, *descends)));
        let order = record.whole_order(asked);
        // A position spells out the key.
        let has_positions = !record.keys.is_empty() && record.keys.iter().all(|key| !record.fields[*key].sensitive);
        if let Some(after) = after {
            filters.push(following(&record, if has_positions { &order } else { &[] }, after)?);
        }
        let mut query = ListQuery::default().max(u32::try_from(limit).unwrap_or(u32::MAX).saturating_add(1));
        (query.filters, query.order_by) = (filters, order_by);
        let mut rows = self.list(name, &query)?;
        if rows.len() <= limit {
            return Ok(RecordPage { rows, next: None });
        }
        if !has_positions {
            let message = format!("`{name}` has more such rows than the limit, and no key that can mark a page");
            return Err(Error::invalid(message, "narrow the filter, or raise the limit".to_owned()));
        }
        rows.truncate(limit);
        let next = rows.last().map(|last| position(&order, &last.clone().into_values()));
        Ok(RecordPage { rows, next })
    }
}

/// That of a row in the order, as [`following`] reads it.
pub(crate) fn position(order: &Order, row: &[Value]) -> String {
    let text = |value: &Value| (!value.is_null()).then(|| value.to_string());
    order.iter().map(|(place, _)| text(&row[*place])).collect::<serde_json::Value>().to_string()
}

/// The rows that come after a position in the order, where null comes after every value.
pub(crate) fn following(record: &Description, order: &Order, position: &str) -> Result<Filter> {
    let values = serde_json::from_str::<Vec<Option<String>>>(position).ok();
    let values = values.filter(|values| values.len() == order.len()).ok_or_else(|| {
        Error::wrong("after", "`after` is no position in this list", "start again from the first rows".to_owned())
    })?;
    let (mut ties, mut ways, mut bound) = (Vec::new(), Vec::new(), None);
    for ((place, descends), value) in order.iter().zip(values) {
        let test = |query_type, value: Option<&str>| Filter::new(&record.fields[*place].name, query_type, value);
        let value = value.as_deref();
        let is_required = record.fields[*place].required && !record.is_view;
        let may_be_null = !record.keys.contains(place) && !is_required;
        let later = match (value, descends) {
            (None, false) => vec![],
            (None, true) => vec![test(QueryType::NotNull, None)],
            (_, true) => vec![test(QueryType::Lt, value)],
            (_, false) if may_be_null => vec![test(QueryType::Gt, value), test(QueryType::IsNull, None)],
            (_, false) => vec![test(QueryType::Gt, value)],
        };
        // It says nothing new, but lets the database start in the middle of an index.
        if ties.is_empty() && value.is_some() && (*descends || !may_be_null) {
            bound = Some(test(if *descends { QueryType::Le } else { QueryType::Ge }, value));
        }
        ways.push(Filter::All(ties.iter().cloned().chain([Filter::Any(later)]).collect()));
        ties.push(test(if value.is_some() { QueryType::Eq } else { QueryType::IsNull }, value));
    }
    Ok(Filter::All(bound.into_iter().chain([Filter::Any(ways)]).collect()))
}
