//! `%TransformData`: the message of a transform program.

use std::sync::Arc;

use backshift_documents::xml::Document;

use super::xml::XmlDoc;
use crate::builtin::{Builtin, Class, Object, Property, Reach};
use crate::heap::Tracked;
use crate::{Env, Result, Val};

pub const FUNCTIONS: &[Builtin] =
    &[Builtin::new("%TransformData", "", "TransformData", "The message, in a transform program.", |env, _| {
        env.host.transform_status(None).map(|_| Val::object(TransformData))
    })
    .reaching(Reach::Transform)];

pub static TRANSFORM_DATA: Class = Class {
    name: "TransformData",
    summary: "What the steps of a transform program hand to each other.",
    methods: &[],
    properties: &[
        Property::new(
            "XmlDoc",
            "XmlDoc",
            "The message. The next step sees what this action has done to it.",
            |env, _| Ok(Val::object(lend(env)?)),
        )
        .settable(|env, _, document| {
            env.session.store::<TransformLoan>().0 = Some(XmlDoc::of(&document)?.clone());
            Ok(())
        }),
        Property::new("Status", "integer", "0 for success, 1 to filter the message out, 2 for an error.", |env, _| {
            Ok(env.host.transform_status(None)?.into())
        })
        .settable(|env, _, status| env.host.transform_status(Some(status.integer()?)).map(drop)),
    ],
    child: None,
    restore: |_, _| Ok(Val::object(TransformData)),
};

struct TransformData;

impl Object for TransformData {
    fn class(&self) -> &'static Class {
        &TRANSFORM_DATA
    }

    fn save(&self) -> Result<Vec<Val>> {
        Ok(Vec::new())
    }

    fn identity(&self) -> (usize, usize) {
        (0, 0)
    }
}

/// The message while an action has it.
#[derive(Default)]
pub struct TransformLoan(Option<XmlDoc>);

impl TransformLoan {
    pub fn take_back(&mut self) -> Option<Document> {
        self.0.take().map(|lent| lent.read().clone())
    }
}

fn lend(env: &mut Env) -> Result<XmlDoc> {
    if let Some(lent) = &env.session.store::<TransformLoan>().0 {
        return Ok(lent.clone());
    }
    let (document, heap) = (Arc::unwrap_or_clone(env.host.transform_document()?), &env.session.heap);
    let lent = XmlDoc::new(heap, Tracked::new(heap, document));
    Ok(env.session.store::<TransformLoan>().0.insert(lent).clone())
}
