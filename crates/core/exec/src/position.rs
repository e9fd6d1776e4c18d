//! Where a run is: as a stack of frames while it runs, and by names in a checkpoint.

use std::collections::BTreeMap;
use std::rc::Rc;

use backshift_db::Row;
use backshift_definitions::Name;
use backshift_peoplecode::Position;
use backshift_sql::meta::Place;
use serde::{Deserialize, Serialize};

use crate::code::{Call, Op, Resumption, Role, Routine, Step};
use crate::compile::Compiled;
use crate::spool::Spool;
use crate::{Code, Cx, Error, Result};

/// Values as text, by `RECORD.FIELD`.
pub(crate) type SavedFields = BTreeMap<Name, Option<String>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Call {
        program: Name,
        section: Name,
    },
    In(Name),
    After(Name),
    /// As the last mark, between two passes. Otherwise inside one.
    Loop(Progress),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The action that loops, and how it resumes.
    pub kind: String,
    /// The passes that are finished.
    pub passes: u64,
    pub set_aside: u64,
    /// How many of the stored keys are done or under way.
    pub keys_used: u64,
    /// What the query's fields were when it opened.
    pub opened_with: SavedFields,
}

pub(crate) enum Frame {
    Call(Rc<Routine>),
    Step(Rc<Step>),
    Loop(Box<LoopFrame>),
}

#[derive(Default)]
pub(crate) struct LoopFrame {
    pub progress: Progress,
    pub query: Option<Rc<Compiled>>,
    /// The current row. Empty between rows, and for the rest of a row that a restart finishes.
    pub row: Row,
    pub in_pass: bool,
    /// Compressed, until the first commit stores them.
    pub unsaved_keys: Option<Spool>,
}

/// What an error says about the loops around it. Taking it is cheap; words are made only for an error.
#[derive(Clone, Default)]
pub(crate) struct Whereabouts {
    passes: Vec<Pass>,
    calls: Vec<Rc<Position>>,
    critical: bool,
}

#[derive(Clone)]
struct Pass {
    place: Rc<Place>,
    number: u64,
    query: Option<Rc<Compiled>>,
    row: Row,
}

impl Whereabouts {
    pub fn describe(&self, mut error: Error) -> Error {
        error.critical = self.critical;
        // It was about a request of the step, not the one that led to the step.
        error.cause = None;
        error.calls.extend(self.calls.iter().map(|position| position.text.clone()));
        for Pass { place, number, query, row } in &self.passes {
            let values = query.as_ref().map(|query| identity(query, row)).filter(|values| !values.is_empty());
            error.rows.push(format!(
                "{number} of {}{}",
                place.step,
                values.map(|values| format!(" ({values})")).unwrap_or_default()
            ));
        }
        error
    }
}

/// The key of a row, or else its first fields.
pub(crate) fn identity(query: &Compiled, row: &Row) -> String {
    let positions = if query.key.is_empty() { (0..query.targets().len().min(4)).collect() } else { query.key.clone() };
    let shown =
        positions.into_iter().filter_map(|position| match (query.targets().get(position), row.get(position)?) {
            (Some(target), value) => Some(format!(
                "{} = {}",
                target.field.name,
                target.field.show(&target.field.fit(value.clone()).unwrap_or(value.clone()))
            )),
            (None, _) if is_secret_column(query, position) => Some("***".into()),
            (None, value) => Some(value.quoted()),
        });
    shown.collect::<Vec<_>>().join(", ")
}

/// A column that no field takes is known only by its name.
pub(crate) fn is_secret_column(query: &Compiled, position: usize) -> bool {
    let Some(name) = query.prepared.as_ref().and_then(|prepared| prepared.columns.get(position)) else { return false };
    let mut fields = query.statement.scope.dictionary.records.values().flat_map(|record| &record.fields);
    fields.any(|field| field.sensitive && field.name.is(name))
}

/// A loop's name in a checkpoint. A restart cannot go on in a loop that resumes in another way.
pub(crate) fn loop_kind(code: &Code, op: &Op) -> Option<String> {
    let statement = op.statement().map(|id| code.statement(id));
    match (op, statement) {
        (Op::Repeat(_), None) => Some("do_until".into()),
        (Op::Repeat(_), Some(test)) => {
            Some(if test.role == Role::While { "do_while" } else { "do_select, mode reselect" }.into())
        }
        (Op::Each(each), Some(query)) => Some(match each.resumption {
            Resumption::ByKey => {
                format!("do_select, key {}", query.key.iter().map(|name| name.key()).collect::<Vec<_>>().join(" "))
            }
            Resumption::ByQuery => "do_select, mode restartable".into(),
            Resumption::None => "do_select".into(),
        }),
        _ => None,
    }
}

/// The op of a block that a mark stands for.
pub(crate) fn locate(code: &Code, block: &[Op], mark: &Mark) -> Option<usize> {
    block.iter().position(|op| match (op, mark) {
        // A condition that held is not tested again.
        (Op::When(_, body), _) => locate(code, body, mark).is_some(),
        (Op::Step(step), Mark::In(name) | Mark::After(name)) => step.place.step == *name,
        (Op::Call(call), Mark::Call { program, section }) => {
            let routine = code.routine(call.routine);
            routine.program == *program && routine.section == *section
        }
        (Op::DynamicCall(_), Mark::Call { .. }) => true,
        (_, Mark::Loop(progress)) => loop_kind(code, op).as_ref() == Some(&progress.kind),
        _ => false,
    })
}

impl Mark {
    fn describe(&self) -> String {
        match self {
            Self::Call { program, section } => format!("a call of {program}.{section}"),
            Self::In(step) | Self::After(step) => format!("step {step}"),
            Self::Loop(progress) => format!("a loop ({})", progress.kind),
        }
    }
}

impl Cx<'_> {
    pub(crate) fn whereabouts(&self) -> Whereabouts {
        let (mut whereabouts, mut place) =
            (Whereabouts { calls: self.scripts.calls.clone(), ..Whereabouts::default() }, None);
        // A batch's errors are never reported.
        for frame in self.frames.iter().filter(|_| !self.in_batch) {
            match (frame, place) {
                (Frame::Call(routine), _) => whereabouts.critical |= routine.critical,
                (Frame::Step(step), _) => place = Some(&step.place),
                (Frame::Loop(frame), Some(place)) if frame.in_pass => {
                    let (number, query, row) = (frame.progress.passes + 1, frame.query.clone(), frame.row.clone());
                    whereabouts.passes.push(Pass { place: place.clone(), number, query, row });
                }
                (Frame::Loop(_), _) => {}
            }
        }
        whereabouts
    }

    pub(crate) fn current_step(&self) -> Option<&Step> {
        self.frames.iter().rev().find_map(|frame| if let Frame::Step(step) = frame { Some(&**step) } else { None })
    }

    pub(crate) fn position(&self) -> Vec<Mark> {
        let marks = self.frames.iter().map(|frame| match frame {
            Frame::Call(routine) => Mark::Call { program: routine.program.clone(), section: routine.section.clone() },
            Frame::Step(step) => Mark::In(step.place.step.clone()),
            Frame::Loop(frame) => Mark::Loop(frame.progress.clone()),
        });
        marks.collect()
    }

    /// Follows a saved position through the code, linking dynamic calls on the way, and says where it is lost.
    pub(crate) fn trace_position(&mut self, entry: &Call, position: &[Mark]) -> Result<()> {
        let mut block: Rc<[Op]> = [Op::Call(entry.clone())].into();
        let mut within = "the program".to_owned();
        for mark in position {
            let mut op;
            loop {
                let lost =
                    || Error::fatal(format!("the run stopped in {}, which {within} no longer has", mark.describe()));
                op = block[locate(&self.code, &block, mark).ok_or_else(lost)?].clone();
                let Op::When(_, body) = &op else { break };
                block = body.clone();
            }
            if let (Op::DynamicCall(call), Mark::Call { program, section }) = (&op, mark) {
                op = Op::Call(self.link(call, program, section)?);
            }
            block = match &op {
                Op::Call(call) => self.code.routine(call.routine).body.clone(),
                other => other.body().cloned().unwrap_or_default(),
            };
            within = match mark {
                Mark::Call { program, section } => format!("{program}.{section}"),
                Mark::In(_) | Mark::After(_) => mark.describe(),
                Mark::Loop(_) => within,
            };
        }
        Ok(())
    }
}
