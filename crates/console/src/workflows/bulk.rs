//! An order to all of a workflow's items that a filter matches.

use axum::extract::Path;
use axum::response::Response;
use backshift_engine::Cause;
use backshift_engine::workflows::{ItemFilter, Ordered};
use jiff::Timestamp;
use maud::{Markup, html};

use super::order::{self, Choices, Described, Kind};
use super::{Named, filter, outline};
use crate::recount::Counted;
use crate::ui::{self, Confirm, Tone, Typed, Ui, cells, segment};
use crate::{App, Fault, Result, Role};

const SHOWN: usize = 5;

/// The orders that suit the list that is shown.
pub(super) fn offers(ui: &Ui) -> Markup {
    let (status, has_node) = (ui.query.get("status"), ui.query.get("at_node").is_some());
    let suits = |order: &&Described| {
        let is_at_node = has_node && matches!(order.kind, Kind::Skip | Kind::Complete) && status != Some("complete");
        is_at_node
            || (order.kind != Kind::Complete
                && status.is_none_or(|status| order.statuses.iter().any(|own| own.name() == status)))
    };
    let offered = Vec::from_iter(order::ALL.iter().filter(suits).filter(|_| ui.visitor.can(Role::Operator)));
    html! { @if let Some(workflow) = ui.query.get("workflow").filter(|_| !offered.is_empty()) {
        details open[status == Some("error")] {
            summary { "Act on all that match" }
            div.buttons { @for order in offered {
                @let path = format!("/workflows/{}/{}", segment(workflow), order.word);
                (ui::button_link(&ui.query.at(&path, &[("workflow", ""), ("before", "")]), &format!("{}…", order.verb)))
            } }
        }
    } }
}

fn matching(ui: &Ui, workflow: &str, at: Timestamp) -> Result<ItemFilter> {
    let mut wanted = filter(ui)?;
    (wanted.workflow, wanted.started_before) =
        (Some(workflow.into()), Some(wanted.started_before.map_or(at, |own| own.min(at))));
    Ok(wanted)
}

fn back(ui: &Ui, workflow: &str) -> String {
    ui.query.at("/workflows", &[("workflow", workflow)])
}

pub(super) async fn ask(app: App, ui: Ui, Path(name): Path<String>) -> Result<Response> {
    form(&app, &ui, &name, &Typed::default()).await
}

async fn form(app: &App, ui: &Ui, name: &str, typed: &Typed) -> Result<Response> {
    let (order, at, workflow) = (order::asked(ui)?, ui.heading.now, name.to_owned());
    let (wanted, action) = (matching(ui, name, at)?, order.action(typed, ui.query.text("at_node"))?);
    let read = app.work(move |engine| -> Result<_> {
        let mut connection = engine.connect()?;
        // It also refuses a search by a sensitive attribute.
        let first = connection.workflow_page(&wanted.clone().fit_for(&action), None, SHOWN)?.items;
        Ok((connection.count_items_for(&wanted, &action)?, first, outline(engine, &workflow)?))
    });
    let ((count, first, outline), back) = (read.await?, back(ui, name));
    if count == 0 {
        let none = ui::empty("No item that matches can be given this order", ui::link(&back, "Back to the list"));
        return Ok(ui.page(format!("{} items", order.verb)).crumb(&back, name).show(none));
    }
    let attributes =
        outline.iter().flat_map(|outline| &outline.attributes).map(|field| (field, String::new())).collect();
    let rest = count.saturating_sub(first.len() as u64);
    let body = html! {
        (Counted { at, count }.fields())
        ul {
            @for item in &first { li { (ui::shorten(&item.key, 60)) " " (ui::status(item.status.name())) " " span.muted { (item.nodes.join(", ")) } } }
            @if rest > 0 && !first.is_empty() { li { "and " (ui::count(rest)) " more" } }
        }
        (order.fields(typed, Choices { nodes: Vec::new(), results: &[], attributes }))
    };
    let act = format!("{} {} of {name}", order.verb, ui::counted(count, "item"));
    Ok(ui.confirm_again(Confirm { act, body, back, is_destructive: order.is_destructive() }, typed))
}

pub(super) async fn give(app: App, ui: Ui, Path(name): Path<String>, mut typed: Typed) -> Result<Response> {
    let (described, counted) = (order::asked(&ui)?, Counted::read(&typed)?);
    let (wanted, order) = (matching(&ui, &name, counted.at)?, described.read(&ui, &typed, ui.query.text("at_node")));
    let given = app.work(move |engine| -> Result<_> {
        let (order, mut connection) = (order?, engine.connect()?);
        connection.workflow_page(&wanted, None, 1)?;
        if described.is_destructive() {
            counted.require_no_more(connection.count_items_for(&wanted, &order.action)?)?;
        }
        let ordered = connection.order_items(&wanted, order)?;
        // A value that no item takes is a mistake in the form.
        match ordered.refusals.iter().find(|refusal| matches!(refusal.cause, Some(Cause::Entry(_)))) {
            Some(refusal) if ordered.changed == 0 => {
                Err(Fault { cause: refusal.cause.clone(), ..Fault::invalid(&refusal.reason) })
            }
            _ => Ok(ordered),
        }
    });
    match given.await {
        Ok(ordered) => Ok(outcome(&ui, &name, described, &ordered)),
        Err(fault) => {
            typed.refuse_for(fault)?;
            form(&app, &ui, &name, &typed).await
        }
    }
}

fn outcome(ui: &Ui, name: &str, order: &Described, ordered: &Ordered) -> Response {
    let message = format!("{} {}.", order.done, ui::counted(ordered.changed, "item"));
    ui.note_filters();
    if ordered.refused == 0 {
        return ui.done(&back(ui, name), message);
    }
    ui.visitor.note(format!("{message} {} refused.", ordered.refused));
    let rows = ordered.refusals.iter().map(|refusal| {
        cells![ui::link(&Named::new(name, &refusal.key).path(), &refusal.key), ui::prose(&refusal.reason)]
    });
    let body = html! { (ui::notice(Tone::Warn, &message)) (ui::table(&["Item", "Why not"], rows)) };
    ui.page(format!("{} left as before", ui::counted(ordered.refused, "item"))).crumb(&back(ui, name), name).show(body)
}
