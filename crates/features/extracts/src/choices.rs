//! What a run chooses besides its own parameters, and the fields that all its handlers see.

use backshift_db::Row;
use backshift_definitions::{Cause, Diagnostic, Field, Name, did_you_mean};
use backshift_layout::format::Format;
use backshift_value::{DateTime, FieldType, Value};
use backshift_work::Request;

use crate::{Extract, Extracts, Integration};

pub const FILE_FORMAT: &str = "FILE_FORMAT";
pub const DATE_FORMAT: &str = "DATE_FORMAT";
pub const FILE_INTEGRATION: &str = "FILE_INTEGRATION";
pub const THREADS: &str = "THREADS";
/// Each has its own connection.
pub(crate) const MAX_THREADS: u32 = 64;

const PARAMETERS: [(&str, FieldType); 4] = [
    (FILE_FORMAT, FieldType::Text),
    (DATE_FORMAT, FieldType::Text),
    (FILE_INTEGRATION, FieldType::Text),
    (THREADS, FieldType::Integer),
];

const RUN_FIELDS: [(&str, FieldType); 6] = [
    ("RUN_NUMBER", FieldType::Integer),
    ("RUN_DATETIME", FieldType::DateTime),
    ("BUSINESS_DATE", FieldType::Date),
    (FILE_FORMAT, FieldType::Text),
    (DATE_FORMAT, FieldType::Text),
    (FILE_INTEGRATION, FieldType::Text),
];

pub(crate) fn fields_of(list: &[(&str, FieldType)]) -> Vec<Field> {
    list.iter().map(|(name, field_type)| Field::new(name, *field_type)).collect()
}

pub(crate) fn parameters() -> Vec<Field> {
    fields_of(&PARAMETERS)
}

pub(crate) fn is_reserved(name: &Name) -> bool {
    PARAMETERS.iter().chain(&RUN_FIELDS).any(|(own, _)| name.is(own))
}

/// `own`, and then those of the run's fields that they do not hide. Also gives the places of the latter.
pub(crate) fn before_run_fields(mut own: Vec<Field>, run: &[Field]) -> (Vec<Field>, Vec<usize>) {
    let seen: Vec<_> = (0..run.len()).filter(|at| own.iter().all(|field| field.name != run[*at].name)).collect();
    own.extend(seen.iter().map(|at| run[*at].clone()));
    (own, seen)
}

/// An extract as one run has asked for it.
#[derive(Clone)]
pub(crate) struct Chosen<'e> {
    pub extract: &'e Extract,
    pub integration: Option<&'e Integration>,
    pub format: Format,
    pub threads: u32,
}

impl<'e> Chosen<'e> {
    pub fn by_default(all: &'e Extracts, extract: &'e Extract) -> Self {
        let integration = extract.integration.as_ref().and_then(|name| all.integration(name));
        Self { extract, integration, format: extract.format.clone(), threads: extract.threads }
    }

    pub fn by_request(all: &'e Extracts, extract: &'e Extract, request: &Request) -> Result<Self, Diagnostic> {
        let mut chosen = Self::by_default(all, extract);
        let given = |name: &str| request.params.get(name).and_then(Option::as_deref);
        let wrong = |name: &str, problem: String| {
            Diagnostic::unplaced(format!("the parameter `{name}`: {problem}")).caused_by(Cause::entry(name))
        };
        if let Some(kind) = given(FILE_FORMAT) {
            chosen.format.kind = kind.parse().map_err(|problem| wrong(FILE_FORMAT, problem))?;
        }
        if let Some(dates) = given(DATE_FORMAT) {
            chosen.format.dates = dates.parse().map_err(|problem| wrong(DATE_FORMAT, problem))?;
        }
        if let Some(threads) = given(THREADS) {
            let threads = threads.parse().ok().filter(|threads| (1..=MAX_THREADS).contains(threads));
            chosen.threads =
                threads.ok_or_else(|| wrong(THREADS, format!("an extract has 1 to {MAX_THREADS} threads")))?;
        }
        if let Some(name) = given(FILE_INTEGRATION) {
            chosen.integration = Some(
                chosen.other_integration(all, name).map_err(|wrong| wrong.caused_by(Cause::entry(FILE_INTEGRATION)))?,
            );
        }
        Ok(chosen)
    }

    fn other_integration(&self, all: &'e Extracts, name: &str) -> Result<&'e Integration, Diagnostic> {
        let extract = &self.extract.name;
        if let Some(key) = self.extract.key_of_own_way() {
            return Err(Diagnostic::unplaced(format!("`{extract}` has `{key}`, and so takes no file integration")));
        }
        let other = all.integration(name).ok_or_else(|| {
            let help = did_you_mean(name, all.integrations().iter().map(|known| &known.name.value));
            Diagnostic::unplaced(format!("there is no file integration `{name}`")).with_help(help)
        })?;
        match (self.integration.and_then(|own| own.category.as_ref()), &other.category) {
            (Some(own), Some(theirs)) if own != theirs => Err(Diagnostic::unplaced(format!(
                "`{name}` is of the category `{theirs}`, and `{extract}` takes those of `{own}`"
            ))
            .with_help(format!("`backshift extract integrations --category {own}` lists them"))),
            _ => Ok(other),
        }
    }

    pub fn run_fields(&self) -> Vec<Field> {
        [self.extract.params.clone(), fields_of(&RUN_FIELDS)].concat()
    }

    /// One for each of [`Chosen::run_fields`].
    pub fn run_values(&self, request: &Request, number: i64, started: DateTime) -> Result<Row, Diagnostic> {
        let params = self.extract.params.iter().map(|param| match request.params.get(&param.name.key()) {
            Some(Some(text)) => Ok(self.extract.signature().read_one(&param.name, text)?.1),
            Some(None) => Ok(param.empty()),
            None => Ok(param.initial()),
        });
        let own: [Value; RUN_FIELDS.len()] = [
            number.into(),
            started.with().subsec_nanosecond(0).build().unwrap_or(started).into(),
            request.as_of.into(),
            self.format.kind.as_str().into(),
            self.format.dates.as_str().into(),
            self.integration.map(|integration| &*integration.name.value).into(),
        ];
        params.chain(own.map(Ok)).collect()
    }
}
