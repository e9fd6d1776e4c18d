//! `TransformEx`.

use std::cell::RefCell;

use backshift_documents::xslt::{Options, Stylesheet, no_files};

use super::document::parse;
use super::{compiled_once, fault_in, to_text};
use crate::builtin::Progress;
use crate::host::{Level, Request};
use crate::{Env, Fault, Result, Str, Val};

/// A stylesheet may have a message for every node.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

pub fn transform(env: &mut Env, arguments: &mut [Val]) -> Result<Progress> {
    let stylesheet = compiled_once(env, &arguments[1], compile)?;
    let source = parse(env, &arguments[0])?;
    let log = RefCell::new(String::new());
    let message = |text: &str| {
        let mut log = log.borrow_mut();
        if log.len() < MAX_MESSAGE_BYTES {
            let end = text.floor_char_boundary(MAX_MESSAGE_BYTES - log.len());
            let is_last = end < text.len() || log.len() + end + 1 >= MAX_MESSAGE_BYTES;
            log.extend([&text[..end], if is_last { " … (no more is shown)" } else { "\n" }]);
        }
    };
    let options = Options { message: &message, interrupted: &|| env.host.is_interrupted(), ..Options::default() };
    let output = stylesheet.transform(&source, &options).and_then(|output| output.to_text());
    let result = output.map_err(|error| fault_in("stylesheet", error)).and_then(|text| to_text(env, Ok(text)));
    match log.into_inner().trim_end() {
        "" => result.map(Progress::Done),
        // The messages may explain a failure, so they come first.
        log => Progress::need(Request::Log(Level::Info, log.to_owned()), |_, _, _| result.map(Progress::Done)),
    }
}

fn compile(text: &Str) -> Result<Stylesheet> {
    Stylesheet::compile(text, &no_files).map_err(|errors| {
        errors
            .into_iter()
            .next()
            .map_or_else(|| Fault::new("this is not a stylesheet"), |error| fault_in("stylesheet", error))
    })
}
