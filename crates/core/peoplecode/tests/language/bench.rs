//! Runs scripts against a host that has a small state and no database. `Say(value)` adds a line to the output.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use backshift_definitions::{Diagnostics, Field, Name, Severity, Source as File, Text};
use backshift_peoplecode::host::{Fact, Host, Layout, Level, Reply, Request};
use backshift_peoplecode::{Env, Fault, Image, Machine, Result, SavedGlobals, Session, Shelf, Source, Step};
use backshift_sql::meta::{Binding, Scope, System};
use backshift_value::Value;

/// It stands on the script's first line, so that lines keep their numbers.
const SAY: &str = "Function Say(&said As any) WinMessage(&said); End-Function; ";

/// The script's output, with ` | ` between its lines. An error is the last, as `error: …`.
pub fn output(script: &str) -> String {
    Bench::new(&[]).run(script)
}

#[track_caller]
pub fn check(script: &str, expected: &str) {
    assert_eq!(output(script), expected, "{script}");
}

/// At `check` or when it runs.
#[track_caller]
pub fn fails(script: &str, words: &str) {
    let output = output(script);
    assert!(output.split_once("error: ").is_some_and(|(_, error)| error.contains(words)), "{script}\n{output}");
}

/// The actions of one run. Its state has `AMOUNT number(9,2)`, `CODE char(4)` and `DUE date`.
pub struct Bench {
    shelf: Arc<Shelf>,
    image: Image,
    pub session: Session,
    host: Plain,
    pub warnings: Vec<String>,
}

fn source(path: &str, text: &str) -> Arc<Source> {
    Source::new(Text::of(&File::new(path, text)))
}

impl Bench {
    /// With classes by `PKG:Class`, and libraries by `RECORD.FIELD.Event`.
    pub fn new(shared: &[(&str, &str)]) -> Self {
        let mut shelf = Shelf::default();
        for (name, text) in shared {
            if name.contains(':') { &mut shelf.classes } else { &mut shelf.libraries }
                .insert((*name).into(), source(name, text));
        }
        let (shelf, mut host) = (Arc::new(shelf), Plain::default());
        host.values.resize(System::ALL.len(), Value::Null);
        for (name, field_type) in [("AMOUNT", "number(9,2)"), ("CODE", "char(4)"), ("DUE", "date")] {
            let binding =
                Binding { slot: host.values.len(), field: Field::new(name, field_type.parse().unwrap()).into() };
            host.scope
                .fields
                .extend([(name.into(), binding.clone()), (format!("MY_AET.{name}").as_str().into(), binding)]);
            host.values.push(Value::Null);
        }
        Self { image: Image::new(shelf.clone()), shelf, session: Session::default(), host, warnings: Vec::new() }
    }

    /// It lets a script start, and stops one that goes on for long.
    pub fn interrupted(mut self) -> Self {
        self.host.interrupted = true;
        self
    }

    /// As in a project that has a `sensitive` field.
    pub fn with_secrets(mut self) -> Self {
        self.host.has_secrets = true;
        self
    }

    pub fn run(&mut self, script: &str) -> String {
        // Imports come before all else.
        let imports = script.rfind("import ").map_or(0, |at| at + script[at..].find(';').unwrap() + 1);
        let (text, mut found) = (format!("{}{SAY}{}", &script[..imports], &script[imports..]), Diagnostics::default());
        let script = self.image.compile(&source("script", &text), &mut found);
        let told = |severity| {
            let chosen = found.iter().filter(move |found| found.severity == severity);
            chosen.map(|found| {
                format!(
                    "{} ({}) at {}",
                    found.message,
                    found.help.as_deref().unwrap_or(""),
                    found.span.as_ref().unwrap()
                )
            })
        };
        self.warnings.extend(told(Severity::Warning));
        if found.has_errors() {
            return told(Severity::Error).map(|error| format!("error: {error}")).collect::<Vec<_>>().join(" | ");
        }
        let (mut machine, mut lines) = (Machine::default(), Vec::new());
        let env = &mut Env::new(&mut self.session, &mut self.host);
        let mut step = machine.start(&mut self.image, &script, env);
        loop {
            let reply = match step {
                Ok(Step::Need(Request::Log(_, line))) => {
                    lines.push(line);
                    Ok(Reply::Done)
                }
                Ok(Step::Need(_)) => Err(Fault::new("there is no database")),
                Ok(Step::Done(exited)) => {
                    lines.extend(exited.then(|| "exited".to_owned()));
                    return lines.join(" | ");
                }
                Err(fault) => {
                    let calls: Vec<_> =
                        fault.calls().iter().map(|site| self.image.position(*site).unwrap().text.clone()).collect();
                    lines.push(format!("error: {} at {}", fault.message(env.hides_values()), calls.join(" < ")));
                    lines.extend(fault.hint().filter(|_| env.hides_values()).map(str::to_owned));
                    return lines.join(" | ");
                }
            };
            step = machine.resume(&mut self.image, &script, env, reply);
        }
    }

    /// Saves the globals as JSON, and goes on as another process would.
    pub fn restart(&mut self) {
        let saved = serde_json::to_string(&SavedGlobals::take(&self.image, &mut self.session).unwrap()).unwrap();
        (self.image, self.session) = (Image::new(self.shelf.clone()), Session::default());
        let saved: SavedGlobals = serde_json::from_str(&saved).unwrap();
        saved.restore(&mut self.image, &mut Env::new(&mut self.session, &mut self.host)).unwrap();
    }
}

#[derive(Default)]
struct Plain {
    scope: Scope,
    values: Vec<Value>,
    interrupted: bool,
    has_secrets: bool,
    has_been_asked: std::cell::Cell<bool>,
}

impl Host for Plain {
    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn get(&self, binding: &Binding) -> &Value {
        &self.values[binding.slot]
    }

    fn set(&mut self, binding: &Binding, value: Value) {
        self.values[binding.slot] = value;
    }

    fn layout(&mut self, _: &Name) -> Result<Rc<Layout>> {
        Err(Fault::new("there is no database"))
    }

    fn now(&self) -> jiff::ZonedDateTime {
        "2026-01-31T09:30:00[UTC]".parse().unwrap()
    }

    fn message(&self, set: &str, number: &str) -> Option<(Arc<str>, Level)> {
        ((set, number) == ("20000", "1")).then(|| ("%2 owes %1".into(), Level::Warning))
    }

    fn locate(&self, _: &str, _: bool) -> Result<PathBuf> {
        Err(Fault::new("there are no files"))
    }

    fn fact(&self, fact: Fact) -> String {
        format!("{fact:?}")
    }

    fn allow_lasting_effects(&self) -> Result<()> {
        Ok(())
    }

    fn transform_document(&mut self) -> Result<Arc<backshift_documents::xml::Document>> {
        Err(Fault::new("there is no message"))
    }

    fn transform_status(&mut self, _: Option<i64>) -> Result<i64> {
        Err(Fault::new("there is no message"))
    }

    fn has_secrets(&self) -> bool {
        self.has_secrets
    }

    fn is_interrupted(&self) -> bool {
        self.has_been_asked.replace(true) && self.interrupted
    }
}
