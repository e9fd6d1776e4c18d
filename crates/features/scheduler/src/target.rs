//! What can be submitted, and checking the calls of it that schedules and jobs make.

use std::collections::BTreeMap;

use backshift_definitions::{Diagnostic, Diagnostics, Duration, Entries, Field, Name, Params, Span, Spanned, Text};
use backshift_value::Date;
use backshift_work::Request;
use backshift_work::queued::Policy;

use crate::template::{Piece, pieces};

/// A program or a job, as the scheduler sees it.
#[derive(Debug, Clone)]
pub struct Target {
    pub name: Spanned<Name>,
    pub kind: TargetKind,
    pub params: Vec<Field>,
    /// Fields that a caller may set too.
    pub state: Vec<Field>,
    pub policy: Option<Spanned<Policy>>,
}

#[derive(Debug, Clone)]
pub enum TargetKind {
    Program {
        restartable: bool,
    },
    Daemon {
        every: Duration,
    },
    Job,
    /// What it is instead, in words.
    Unfit(&'static str),
}

/// What a schedule or a step says about the run that it makes.
pub(crate) struct Call<'d> {
    pub run: &'d Spanned<Name>,
    pub params: &'d Entries<Text>,
    pub run_control: Option<&'d Text>,
    pub policy: Option<&'d Spanned<Policy>>,
}

impl Target {
    pub fn signature(&self) -> Params<'_> {
        Params { owner: &self.name, declared: &self.params, state: &self.state }
    }

    pub fn base_policy(&self) -> Policy {
        self.policy.as_ref().map(|policy| policy.value.clone()).unwrap_or_default()
    }

    /// The values are read by their types when the run starts.
    pub(crate) fn request(&self, params: &Entries<Text>, as_of: Date) -> Request {
        let given = params.0.iter().map(|(name, text)| (name.key(), (!text.is_null()).then(|| text.value.to_string())));
        let sensitive = params.names().filter(|name| self.signature().is_sensitive(name)).map(Name::key);
        Request { params: given.collect(), sensitive: sensitive.collect(), ..Request::new(&self.name, as_of) }
    }

    /// The name of the file that the request waits for. Parameters that were not given have their defaults.
    pub fn file_name(&self, wait_for: &str, request: &Request) -> String {
        crate::fill(wait_for, &self.with_defaults(request.clone()))
    }

    pub fn with_defaults(&self, mut request: Request) -> Request {
        for param in &self.params {
            request.params.entry(param.name.key()).or_insert_with(|| {
                request.sensitive.extend(param.sensitive.then(|| param.name.key()));
                param.default.as_ref().filter(|value| !value.is_null()).map(ToString::to_string)
            });
        }
        request
    }

    /// `locations` are the names of the project's.
    pub(crate) fn check_policy(&self, policy: &Spanned<Policy>, locations: &[Name], diagnostics: &mut Diagnostics) {
        let span = |key: &str| {
            let text = &policy.span.source.text[policy.span.range.start..];
            let start = policy.span.range.start + text.find(key).unwrap_or(0);
            Span::new(&policy.span.source, start..start + key.len())
        };
        if policy.max_concurrent == Some(0) {
            diagnostics.error(&span("max_concurrent"), "with a limit of 0 it would never start").help("give 1 or more");
        }
        if policy.time_limit.is_some_and(Duration::is_zero) {
            diagnostics
                .error(&span("time_limit"), "with no time it would never finish")
                .help("for no limit, remove it");
        }
        let without_checkpoint = match self.kind {
            TargetKind::Program { restartable: false } => Some("remove its `restart: false`"),
            TargetKind::Daemon { .. } => Some("a daemon is polled again anyway"),
            TargetKind::Job => Some("give its steps `retries`"),
            TargetKind::Program { restartable: true } | TargetKind::Unfit(_) => None,
        };
        if let Some(help) = without_checkpoint.filter(|_| policy.retries.is_some_and(|retries| retries > 0)) {
            let message = format!("`{}` keeps no checkpoint, so a retry could repeat its work", self.name);
            diagnostics.error(&span("retries"), message).help(help);
        }
        let Some(file) = &policy.wait_for else { return };
        if check_text(file, &span("wait_for"), &self.params, diagnostics).is_some_and(|uses| uses.sensitive) {
            diagnostics.error(&span("wait_for"), "the file's name is shown, so it cannot hold a sensitive parameter");
        }
        let location = file.split_once(':').map(|(name, _)| name);
        let location = location.filter(|name| name.len() > 1 && backshift_exec::Locations::is_name(name));
        if let Some(name) = location.filter(|name| !locations.iter().any(|known| known.is(name))) {
            let error = diagnostics.error(&span("wait_for"), format!("there is no location `{name}`"));
            error.help("add it to `locations` in backshift.yaml").suggest(name, locations);
        }
    }
}

struct Uses {
    values: bool,
    sensitive: bool,
}

/// `fields` are those that `%Bind` may name.
fn check_text(text: &str, span: &Span, fields: &[Field], diagnostics: &mut Diagnostics) -> Option<Uses> {
    let pieces = diagnostics.take(pieces(text).map_err(|problem| Diagnostic::error(span, problem)))?;
    let mut uses = Uses { values: pieces.iter().any(|piece| !matches!(piece, Piece::Text(_))), sensitive: false };
    for piece in pieces {
        let Piece::Bind(name) = piece else { continue };
        match fields.iter().find(|field| field.name.is(name)) {
            Some(field) => uses.sensitive |= field.sensitive,
            None => {
                let error = diagnostics.error(span, format!("`%Bind({name})` names no parameter here"));
                error.suggest(name, fields.iter().map(|field| &field.name));
            }
        }
    }
    Some(uses)
}

/// All that can be called.
pub(crate) struct Targets {
    pub by_name: BTreeMap<Name, Target>,
    pub locations: Vec<Name>,
}

impl Targets {
    /// `own` are the caller's parameters. Gives the target, if it can be run.
    pub fn check_call(&self, call: &Call, own: &[Field], diagnostics: &mut Diagnostics) -> Option<&Target> {
        let Call { run, params, run_control, policy } = *call;
        let Some(target) = self.by_name.get(run) else {
            diagnostics
                .error(&run.span, format!("there is no program or job `{run}`"))
                .suggest(run, self.by_name.keys());
            return None;
        };
        if let TargetKind::Unfit(what) = target.kind {
            diagnostics.error(&run.span, format!("`{}` is {what}", target.name));
            return None;
        }
        let signature = target.signature();
        for (name, text) in &params.0 {
            diagnostics.take(text.check_whole());
            let Some(uses) = check_text(&text.value, &text.span, own, diagnostics) else { continue };
            let outcome = match (uses.values, text.is_null()) {
                (true, _) => signature.find(name).map(drop),
                (false, is_null) => signature.read_one(name, if is_null { "" } else { &text.value }).map(drop),
            };
            if let Err(wrong) = outcome {
                diagnostics.push(Diagnostic { span: Some(name.span.clone()), ..wrong });
            } else if uses.sensitive && !signature.is_sensitive(name) {
                let message = format!("this passes a sensitive value to a parameter that `{}` shows", target.name);
                diagnostics.error(&text.span, message).help(format!("give `{name}` `sensitive: true`"));
            }
        }
        for param in signature.missing(|name| params.get(name).is_some()) {
            let error = diagnostics.error(&run.span, format!("`{}` needs the parameter `{}`", target.name, param.name));
            error.help(format!("add it to `params`; its type is {}", param.field_type));
        }
        if let Some(text) = run_control
            && check_text(&text.value, &text.span, own, diagnostics).is_some_and(|uses| uses.sensitive)
        {
            diagnostics.error(&text.span, "a run control is shown, so it cannot hold a sensitive parameter");
        }
        if let Some(text) = run_control.filter(|text| text.value.len() > 100 || text.value.contains(char::is_control)) {
            diagnostics.error(&text.span, "a run control here is one line of at most 100 bytes");
        }
        policy.iter().for_each(|policy| target.check_policy(policy, &self.locations, diagnostics));
        Some(target)
    }
}
