//! Answering a notification, passing it on, and asking about it.

use axum::extract::Path;
use axum::response::Response;
use backshift_engine::workflows::notifications::{self, Actor, Notification, Notifications};
use maud::html;

use super::notification::{self, FIELD, Opened};
use super::{label, path, person, refuse};
use crate::ui::{self, Input, Typed, Ui};
use crate::{App, Fault, Result};

/// The outer result tells whether the visitor may see it at all, and the inner one whether the act was accepted.
async fn attempt(
    app: &App,
    ui: &Ui,
    id: i64,
    act: impl FnOnce(&mut Notifications, &str, Opened) -> Result<Notification> + Send + 'static,
) -> Result<Result<Notification>> {
    let visitor = ui.visitor.clone();
    app.work(move |engine| -> Result<_> {
        let opened = notification::open(engine, id, &visitor)?;
        let mut connection = engine.connect()?;
        Ok(act(&mut connection.notifications(), visitor.user(), opened))
    })
    .await
}

pub(super) fn response(typed: &Typed) -> notifications::Response {
    let mut response = notifications::Response::default();
    (response.result, response.params) = (typed.get("result").map(str::to_owned), typed.filled_under(FIELD));
    response
}

/// Trimmed, with LF for line breaks.
pub(super) fn words(typed: &Typed, name: &str) -> Option<String> {
    typed.get(name).map(|text| text.replace("\r\n", "\n"))
}

pub(super) async fn respond(app: App, ui: Ui, Path(id): Path<i64>, mut typed: Typed) -> Result<Response> {
    let mut response = response(&typed);
    response.comment = words(&typed, "comment");
    match attempt(&app, &ui, id, move |desk, user, _| Ok(desk.respond(id, user, &response)?)).await? {
        Ok(Notification { subject, result, .. }) => {
            let answer = result.as_deref().map(label);
            ui.visitor.note(result.unwrap_or_default());
            let subject = ui::shorten(&subject, 100);
            Ok(ui::done(
                "/inbox",
                answer.map_or_else(
                    || format!("“{subject}” is done."),
                    |answer| format!("You answered “{subject}”: {answer}."),
                ),
            ))
        }
        Err(fault) => {
            refuse(&mut typed, fault)?;
            notification::show(&app, &ui, id, &typed).await
        }
    }
}

pub(super) async fn answer(app: App, ui: Ui, Path(id): Path<i64>, mut typed: Typed) -> Result<Response> {
    let text = words(&typed, "text").unwrap_or_default();
    match attempt(&app, &ui, id, move |desk, user, _| Ok(desk.answer(id, user, &text)?)).await? {
        Ok(it) => Ok(ui.done("/inbox", format!("Your reply has gone to {}.", it.recipient))),
        Err(fault) => {
            refuse(&mut typed, fault)?;
            notification::show(&app, &ui, id, &typed).await
        }
    }
}

fn is_question(ui: &Ui) -> bool {
    ui.query.path.ends_with("/ask")
}

pub(super) async fn ask_whom(app: App, ui: Ui, Path(id): Path<i64>) -> Result<Response> {
    form(&app, &ui, id, &Typed::default()).await
}

async fn form(app: &App, ui: &Ui, id: i64, typed: &Typed) -> Result<Response> {
    let visitor = ui.visitor.clone();
    let read = app.work(move |engine| -> Result<_> {
        Ok((notification::open(engine, id, &visitor)?, engine.connect()?.notifications().people()?))
    });
    let (Opened { notification, abilities, may_intervene }, people) = read.await?;
    let is_allowed = if is_question(ui) { abilities.ask } else { abilities.pass_on || may_intervene };
    if !is_allowed {
        let what = if is_question(ui) { "ask about" } else { "pass on" };
        return Err(Fault::forbidden(format!("you cannot {what} notification {id}"))
            .help("only its recipient can, while it is open and if its workflow allows it"));
    }
    let owner = &notification.owner;
    let (title, button, inputs) = if is_question(ui) {
        let text =
            Input::lines("text", "Question").required().help("It stays in your inbox, and you can answer it meanwhile");
        let whom = person("to", "Whom", &people).required().initial(notification.from.as_deref().unwrap_or_default());
        ("Ask someone", "Ask", vec![whom, text])
    } else {
        let transfer = Input::checkbox("transfer", "Hand it over")
            .help(format!("They then answer in their own name, and not for {owner}"));
        (
            "Forward",
            "Forward",
            vec![person("to", "To", &people).required(), Input::lines("comment", "Comment"), transfer],
        )
    };
    let page = ui.page(title).crumb("/inbox", "Inbox").lead(html! { (notification.subject) }).status(typed.status());
    Ok(page.show(ui.card_form(typed, &inputs, button, &path(id))))
}

/// Asks someone, or passes it on to them.
pub(super) async fn involve(app: App, ui: Ui, Path(id): Path<i64>, mut typed: Typed) -> Result<Response> {
    let (to, transfers, asks) = (typed.required("to"), typed.get("transfer").is_some(), is_question(&ui));
    let text = words(&typed, if asks { "text" } else { "comment" });
    let outcome = attempt(&app, &ui, id, move |desk, user, opened| {
        let (to, actor) = (to?, if opened.may_intervene { Actor::Operator } else { Actor::User(user) });
        Ok(match (asks, transfers) {
            (true, _) => desk.ask(id, user, &to, &text.unwrap_or_default())?,
            (false, true) => desk.transfer(id, actor, &to, text.as_deref())?,
            (false, false) => desk.forward(id, actor, &to, text.as_deref())?,
        })
    });
    match outcome.await? {
        Ok(Notification { question: Some(question), .. }) if asks => {
            Ok(ui.done(&path(id), format!("You have asked {}.", question.to)))
        }
        Ok(it) => Ok(ui.done("/inbox", format!("It is now with {}.", it.recipient))),
        Err(fault) => {
            refuse(&mut typed, fault)?;
            form(&app, &ui, id, &typed).await
        }
    }
}
