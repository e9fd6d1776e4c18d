//! Checking an extract: without a database, against one, and for one request.

use backshift_db::Db;
use backshift_definitions::{Diagnostic, Diagnostics, Field, Name};
use backshift_exec::handlers::{Action, Handler, HandlerSpec, Handlers};
use backshift_exec::{Error, Explanation, Kind, Result};
use backshift_sql::{Dialect, TableName};
use backshift_work::Request;

use crate::build::require_fields;
use crate::choices::Chosen;
use crate::outline::Outline;
use crate::plan::{Body, Plan};
use crate::{ExtractRun, Extracts};

impl Extracts {
    /// Also those that no extract names, which a run may yet choose.
    pub fn check_integrations(&self, handlers: &dyn Handlers, dialect: Dialect, found: &mut Diagnostics) {
        let mut mistakes = Diagnostics::default();
        for integration in self.integrations() {
            for handler in integration.handlers().cloned() {
                let spec = HandlerSpec { owner: integration.name.clone(), fields: Vec::new(), when: None, handler };
                handlers.check_open(&spec, dialect, &mut mistakes);
            }
        }
        append_new(found, mistakes);
    }
}

impl<'p> ExtractRun<'p> {
    fn by_default(&self) -> Chosen<'p> {
        Chosen::by_default(self.all, self.extract)
    }

    pub fn check(&self, dialect: Dialect, found: &mut Diagnostics) {
        let mut mistakes = Diagnostics::default();
        self.check_chosen(self.by_default(), dialect, &mut mistakes);
        check_order(&self.by_default(), &mut mistakes);
        append_new(found, mistakes);
    }

    fn check_chosen(&self, chosen: Chosen, dialect: Dialect, found: &mut Diagnostics) {
        closed_specs(&chosen).for_each(|spec| self.handlers.check(&spec, dialect, found));
        match Outline::new(chosen, &Vec::new()).and_then(|outline| Plan::new(outline, None)) {
            Ok(plan) => plan.specs().iter().for_each(|spec| self.handlers.check_open(spec, dialect, found)),
            Err(mistakes) => found.append(mistakes),
        }
    }

    /// Refuses what the request has chosen, if that cannot be written.
    pub fn admit(&self, dialect: Dialect, request: &Request) -> Result<(), Diagnostics> {
        let mut found = Diagnostics::default();
        self.check_chosen(Chosen::by_request(self.all, self.extract, request)?, dialect, &mut found);
        if found.has_errors() { Err(found) } else { Ok(()) }
    }

    /// The part of [`Self::admit`] that does not depend on the process which will run it.
    pub fn check_params(&self, request: &Request) -> Result<(), Diagnostics> {
        Ok(Chosen::by_request(self.all, self.extract, request).map(drop)?)
    }

    pub fn has_natives(&self) -> bool {
        let chosen = self.by_default();
        let fields = chosen.run_fields();
        !chosen.handlers().any(|handler| self.handlers.lacks_native(&chosen.spec("handler", &fields, handler)))
    }

    /// Has the database compile every statement, with the fields that its selection gives them.
    pub fn bind(&self, db: &mut Db, unknown: &[TableName], found: &mut Diagnostics) -> Result<()> {
        let chosen = self.by_default();
        closed_specs(&chosen).try_for_each(|spec| self.handlers.bind(db, &spec, unknown, found))?;
        let columns = match apart(db, |db| self.handlers.columns(db, &chosen.selection()))? {
            Ok(columns) => columns,
            Err(error) => {
                // Otherwise binding has said why, or the query waits for its tables or for pasted text.
                if !found.has_errors() && unknown.is_empty() && !mentions(&self.extract.query, "NOQUOTES") {
                    found
                        .push(Diagnostic::error(&self.extract.name.span, &error.message).with_help(error.hint.clone()));
                }
                return Ok(());
            }
        };
        let Some(selected) = columns else {
            found.error(&self.extract.name.span, "`select_records` must be one query").help("write a plain SELECT");
            return Ok(());
        };
        let columns = match apart(db, |db| chosen.bare_columns(&*self.handlers, db, &selected))? {
            Ok(Some(columns)) => columns,
            Ok(None) => {
                found.push(chosen.lacks_layout());
                return Ok(());
            }
            Err(_) => Vec::new(),
        };
        let plan = Outline::new(chosen, &columns).and_then(|outline| Plan::new(outline, Some(&selected)));
        let Ok(plan) = plan.map_err(|mistakes| append_new(found, mistakes)) else { return Ok(()) };
        for spec in plan.specs() {
            let mut mistakes = Diagnostics::default();
            self.handlers.check(&spec, db.dialect(), &mut mistakes);
            self.handlers.bind(db, &spec, unknown, &mut mistakes)?;
            append_new(found, mistakes);
        }
        self.match_yields(db, &plan, found)
    }

    /// Refuses now the columns that a run would refuse at their first row.
    fn match_yields(&self, db: &mut Db, plan: &Plan, found: &mut Diagnostics) -> Result<()> {
        let mut mistakes = Diagnostics::default();
        let mut judge = |spec: &HandlerSpec, rule: &dyn Fn(&[Name]) -> Result<()>| -> Result<()> {
            // A script tells no columns, and binding has reported a query that does not compile.
            let Ok(Some(columns)) = apart(db, |db| self.handlers.columns(db, spec))? else { return Ok(()) };
            if let Err(error) = rule(&Vec::from_iter(columns.iter().map(|column| column.name.clone()))) {
                let query = columns.iter().find_map(|column| column.span.as_ref()).unwrap_or(&spec.owner.span);
                mistakes.push(Diagnostic::error(query, &error.message).with_help(error.hint.clone()));
            }
            Ok(())
        };
        let file = plan.outline.file_framing();
        let mut structures = Vec::from_iter(plan.groups.iter().map(|group| &group.framing.structure));
        structures.push(&file.structure);
        match &plan.body {
            Body::Tree(structure) => structures.push(structure),
            // Without data areas, its query's columns are the layout.
            Body::Yielded(_) if self.extract.areas.is_empty() => {}
            Body::Yielded(specs) => {
                specs.iter().try_for_each(|spec| judge(spec, &|names| require_fields(plan, names)))?;
            }
        }
        for (spec, level) in structures.into_iter().flat_map(|structure| structure.specs_with_levels()) {
            judge(&spec, &|names| level.matching().places(names).map(drop))?;
        }
        append_new(found, mistakes);
        Ok(())
    }

    pub fn explain(&self, db: &mut Db) -> Result<Vec<Explanation>> {
        let chosen = self.by_default();
        let selected: Vec<Field> = self.handlers.columns(db, &chosen.selection())?.unwrap_or_default();
        let columns = chosen.bare_columns(&*self.handlers, db, &selected)?.unwrap_or_default();
        let plan = Plan::new(Outline::new(chosen, &columns)?, Some(&selected))?;
        let explained = plan.specs().into_iter().map(|spec| self.handlers.explain(db, &spec));
        Ok(explained.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// In the key's order, a group's records would be scattered, each piece with its own header and totals.
fn check_order(chosen: &Chosen, found: &mut Diagnostics) {
    let (extract, inner) = (chosen.extract, chosen.integration.iter().flat_map(|integration| &integration.groups));
    let by: Vec<_> = extract.groups.iter().chain(inner).flat_map(|group| &group.by).collect();
    let leading = &extract.key[..by.len().min(extract.key.len())];
    let may_have_order = ["ORDER BY", "%SQL", "NOQUOTES"].iter().any(|word| mentions(&extract.query, word));
    let scattered = by.iter().find(|column| leading.iter().all(|key| key.value != column.value));
    if let Some(column) = scattered.filter(|_| !may_have_order) {
        found
            .warning(&column.span, format!("`{}` selects in the order of its key, and not by `{column}`", extract.name))
            .help("add an ORDER BY to `select_records`, or one value can start many groups");
    }
}

fn mentions(query: &Handler, word: &str) -> bool {
    let mut texts =
        query.actions.iter().flat_map(|action| if let Action::Sql(texts, _) = action { &texts[..] } else { &[] });
    texts.any(|text| Vec::from_iter(text.value.split_whitespace()).join(" ").to_uppercase().contains(word))
}

/// Those that see no selected column.
fn closed_specs(chosen: &Chosen) -> impl Iterator<Item = HandlerSpec> + use<> {
    [chosen.selection()].into_iter().chain(chosen.post_processing().0)
}

/// Some may be known from the check without a database, or from an extract with the same file integration.
fn append_new(found: &mut Diagnostics, mistakes: Diagnostics) {
    let place = |it: &Diagnostic| it.span.as_ref().map(|span| (span.source.path.clone(), span.range.start));
    for mistake in mistakes.iter() {
        if !found.iter().any(|known| known.message == mistake.message && place(known) == place(mistake)) {
            found.push(mistake.clone());
        }
    }
}

/// The inner error is a mistake in the definitions, and leaves the transaction usable.
fn apart<T>(db: &mut Db, work: impl FnOnce(&mut Db) -> Result<T>) -> Result<Result<T, Error>> {
    db.savepoint()?;
    let outcome = work(db);
    db.undo()?;
    match outcome {
        Err(error) if !matches!(error.kind, Kind::Fatal | Kind::Action) => Err(error),
        outcome => Ok(outcome),
    }
}
