//! Vacation rules. Everyone keeps their own, and an operator can also keep those of someone who cannot.

use axum::extract::Path;
use axum::response::Response;
use backshift_engine::workflows::WorkflowOutline;
use backshift_engine::workflows::notifications::{MessageOutline, RuleAction, VacationRule};
use backshift_engine::{Backshift, Cause};
use jiff::{SignedDuration, Timestamp};
use maud::{Markup, html};

use super::acts::{response, words};
use super::notification::input;
use super::{label, person, refuse, unknown_user};
use crate::queues::found;
use crate::ui::{self, Input, Typed, Ui, cells};
use crate::{App, Fault, Result, Role, Visitor};

const LIST: &str = "/inbox/vacation";
const NEW: &str = "/inbox/vacation/new";

/// Each message, under the name that a form gives it.
fn messages(workflows: &[WorkflowOutline]) -> impl Iterator<Item = (String, &MessageOutline)> {
    workflows.iter().flat_map(|workflow| {
        workflow.messages.iter().map(|message| (format!("{}/{}", workflow.name, message.name), message))
    })
}

fn scope_label(scope: &str) -> String {
    Vec::from_iter(scope.split('/').map(label)).join(": ")
}

fn kept_by(engine: &Backshift, visitor: &Visitor) -> Result<Vec<VacationRule>> {
    Ok(engine.connect()?.notifications().rules((!visitor.has(Role::Operator)).then(|| visitor.user()))?)
}

pub(super) async fn list(app: App, ui: Ui) -> Result<Response> {
    let visitor = ui.visitor.clone();
    let read = app.work(move |engine| -> Result<_> {
        let user = engine.connect()?.notifications().user(visitor.user())?;
        let rules = if user.is_some() || visitor.has(Role::Operator) { Some(kept_by(engine, &visitor)?) } else { None };
        Ok((user, rules, engine.workflow_outlines()?))
    });
    let (user, rules, workflows) = read.await?;
    let page = ui
        .page("Vacation rules")
        .crumb("/inbox", "Inbox")
        .lead("A rule applies to what arrives while it holds, and not to what is there already.");
    let Some(rules) = rules else { return Ok(page.show(unknown_user(&ui))) };
    let may_change = ui.visitor.can(Role::Inbox);
    let rows = rules.iter().map(|rule| {
        let scope = Vec::from_iter(rule.workflow.iter().chain(&rule.message).map(|name| label(name))).join(": ");
        let remove = html! { @if may_change { (ui.button(&format!("{LIST}/{}/remove", rule.id), "Remove")) } };
        cells![
            effect(rule),
            rule.owner,
            if scope.is_empty() { "Everything" } else { &scope },
            period(&ui, rule),
            remove
        ]
    });
    let body = html! {
        @if rules.is_empty() { (ui::empty("No rules", "Add one before you go away.")) } @else { (ui::table(&["Rule", "Away", "For", "When", ""], rows)) }
        @if may_change && user.is_some() { details {
            summary { "Answer one kind of notification automatically" }
            ul { @for (scope, _) in messages(&workflows) { li { (ui::link(&ui::url(NEW, &[("answer", &scope)]), scope_label(&scope))) } } }
        } }
    };
    Ok(page.actions(html! { @if may_change { a.button.primary href=(NEW) { "Add a rule" } } }).show(body))
}

fn effect(rule: &VacationRule) -> Markup {
    html! {
        @match &rule.action {
            RuleAction::Forward(to) => { "Forward to " (to) }
            RuleAction::Transfer(to) => { "Hand over to " (to) }
            RuleAction::Respond(response) => { "Answer " (response.result.as_deref().map(label).unwrap_or_default()) }
            _ => { "Deliver as usual" }
        }
        @if let Some(comment) = &rule.comment { p.muted.small.message { (comment) } }
    }
}

fn period(ui: &Ui, rule: &VacationRule) -> String {
    // A rule that was given in days ends when its last day does.
    let written = |at: Timestamp, back| match ui.clock(at, "%H%M%S").as_str() {
        "000000" => ui.clock(at.checked_sub(SignedDuration::from_secs(back)).unwrap_or(at), "%Y-%m-%d"),
        _ => ui.clock(at, "%Y-%m-%d %H:%M %Z"),
    };
    let start = rule.starts_at.map_or_else(|| "now".to_owned(), |at| written(at, 0));
    format!(
        "From {start} {}",
        rule.ends_at.map_or_else(|| "until it is removed".to_owned(), |at| format!("to {}", written(at, 1)))
    )
}

pub(super) async fn ask(app: App, ui: Ui) -> Result<Response> {
    form(&app, &ui, &Typed::default()).await
}

/// With `answer` in the address, for a rule that answers that message.
async fn form(app: &App, ui: &Ui, typed: &Typed) -> Result<Response> {
    let read = app
        .work(|engine| -> Result<_> { Ok((engine.workflow_outlines()?, engine.connect()?.notifications().people()?)) });
    let ((workflows, people), mut inputs) = (read.await?, Vec::new());
    if let Some(answered) = ui.query.get("answer") {
        let message = messages(&workflows).find(|(scope, _)| scope == answered);
        let (_, message) = message.ok_or_else(|| Fault::not_found(format!("there is no message `{answered}`")))?;
        let choices = [(String::new(), String::new())]
            .into_iter()
            .chain(message.choices.iter().map(|choice| (choice.clone(), label(choice))));
        inputs.extend((!message.choices.is_empty()).then(|| Input::choice("result", "Answer", choices).required()));
        inputs.extend(message.fields.iter().filter(|field| !field.sensitive).map(input));
    } else {
        let actions = [
            ("forward", "Forward it, to be answered for me"),
            ("transfer", "Hand it over"),
            ("deliver", "Deliver it, despite my other rules"),
        ];
        let scopes =
            workflows.iter().map(|workflow| workflow.name.clone()).chain(messages(&workflows).map(|(scope, _)| scope));
        let mut scopes = Vec::from_iter(scopes.map(|scope| (scope.clone(), scope_label(&scope))));
        scopes.sort();
        scopes.insert(0, (String::new(), "Everything".into()));
        inputs.extend(
            ui.visitor
                .has(Role::Operator)
                .then(|| person("owner", "Who is away", &people).required().initial(ui.visitor.user())),
        );
        inputs.extend([
            Input::choice("scope", "For", scopes),
            Input::choice("action", "What to do", actions),
            person("to", "To", &people),
        ]);
    }
    inputs.extend([
        Input::typed("from", "First day", "date").help("By default, from now"),
        Input::typed("until", "Last day", "date").help("By default, until you remove the rule"),
        Input::text("comment", "Comment").help("It is shown in the history of each notification"),
    ]);
    let title = ui
        .query
        .get("answer")
        .map_or_else(|| "Add a rule".to_owned(), |scope| format!("Answer “{}” automatically", scope_label(scope)));
    let page = ui.page(title).crumb("/inbox", "Inbox").crumb(LIST, "Vacation rules").status(typed.status());
    Ok(page.show(ui.card_form(typed, &inputs, "Add the rule", LIST)))
}

/// Less its times. An operator cannot answer for anyone, and so cannot have a rule do it.
fn read(ui: &Ui, typed: &Typed) -> Result<VacationRule> {
    let (answered, own) = (ui.query.get("answer"), ui.visitor.user());
    let owner = typed.get("owner").filter(|_| answered.is_none()).unwrap_or(own);
    if owner != own {
        ui.visitor.require(Role::Operator)?;
    }
    let action = match typed.get("action") {
        _ if answered.is_some() => RuleAction::Respond(response(typed)),
        Some("forward") => RuleAction::Forward(typed.required("to")?),
        Some("transfer") => RuleAction::Transfer(typed.required("to")?),
        Some("deliver") => RuleAction::Deliver,
        _ => return Err(Fault::invalid("it must be `forward`, `transfer` or `deliver`").field("action")),
    };
    let mut scope =
        answered.or(typed.get("scope")).into_iter().flat_map(|scope| scope.splitn(2, '/')).map(str::to_owned);
    let mut rule = VacationRule::new(owner, action);
    (rule.workflow, rule.message, rule.comment) = (scope.next(), scope.next(), words(typed, "comment"));
    Ok(rule)
}

pub(super) async fn add(app: App, ui: Ui, mut typed: Typed) -> Result<Response> {
    let (rule, given, visitor) = (read(&ui, &typed), typed.clone(), ui.visitor.clone());
    let added = app.work(move |engine| -> Result<_> {
        let (mut rule, mut connection) = (rule?, engine.connect()?);
        let mut desk = connection.notifications();
        // A role's name would do for an owner too, and an account's name must not be taken for one.
        let is_own = !visitor.has(Role::Operator) || matches!(rule.action, RuleAction::Respond(_));
        if is_own && desk.user(&rule.owner)?.is_none() {
            return Err(Fault::forbidden(format!("no directory has a user `{}`", rule.owner)));
        }
        rule.starts_at = given.get("from").map(|day| desk.read_start(day)).transpose()?;
        rule.ends_at = given.get("until").map(|day| desk.read_end(day)).transpose()?;
        Ok(desk.add_rule(rule)?)
    });
    match added.await {
        Ok(rule) => Ok(ui.done(LIST, format!("Added rule {} for {}.", rule.id, rule.owner))),
        Err(fault) if fault.status == axum::http::StatusCode::FORBIDDEN => Err(fault),
        Err(fault) => {
            // The form has one input for whom to forward to and whom to transfer to.
            let is_about_whom = matches!(
                fault.cause,
                Some(Cause::Argument("forward" | "transfer") | Cause::Unknown("forward" | "transfer"))
            );
            refuse(&mut typed, if is_about_whom { fault.field("to") } else { fault })?;
            form(&app, &ui, &typed).await
        }
    }
}

pub(super) async fn remove(app: App, ui: Ui, Path(id): Path<i64>) -> Result<Response> {
    let visitor = ui.visitor.clone();
    let removed = app.work(move |engine| -> Result<_> {
        let is_entitled =
            visitor.has(Role::Operator) || engine.connect()?.notifications().user(visitor.user())?.is_some();
        let rule = kept_by(engine, &visitor)?.into_iter().find(|rule| is_entitled && rule.id == id);
        let rule = rule.ok_or_else(|| Fault::not_found(format!("you have no vacation rule {id}")))?;
        found(engine.connect()?.notifications().remove_rule(id, &rule.owner)).map(|()| rule.owner)
    });
    let owner = removed.await?;
    Ok(ui.done(LIST, format!("Removed rule {id} of {owner}.")))
}
