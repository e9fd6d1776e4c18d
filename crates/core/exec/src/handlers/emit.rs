//! Running the actions that reach other features, for one state or for many.

use std::collections::BTreeMap;

use backshift_peoplecode::host::{Errand, Reply};
use backshift_sql::meta::System;
use backshift_value::Value;

use super::emission::Emitted;
use super::template::Values;
use super::{Caller, Outgoing, Submission, Targets};
use crate::code::{EmitCall, Flow};
use crate::{Cx, Error, Options, Result, Tier};

impl Cx<'_> {
    pub(crate) fn emit(&mut self, call: &EmitCall) -> Result<Flow> {
        self.guarded(call.on_error, |cx| {
            cx.settle()?;
            let values: Vec<_> = call.slots().map(|slot| cx.get(slot).clone()).collect();
            cx.emit_all(call, &[values], Tier::Prepared).map_err(|error| match error.step {
                // It is a subscription's.
                Some(_) => error,
                None => cx.blame_step(error, &call.place, &call.emission.span),
            })
        })?;
        Ok(Flow::Next)
    }

    /// Each state has one value for each of the call's slots.
    pub(crate) fn emit_all(&mut self, call: &EmitCall, states: &[Vec<Value>], tier: Tier) -> Result<()> {
        let mut each = states.iter().map(|values| Values(&call.emission.fields, values));
        match &call.emission.kind {
            Emitted::Send(send) => {
                self.send_messages(&send.queue, each.map(|values| send.message(values)).collect::<Result<_>>()?)
            }
            Emitted::Raise(raise) => each.try_for_each(|values| {
                self.raise_event(&raise.event, &raise.key.render(values)?, &raise.data.render(values)?)
            }),
            Emitted::Submit(submit) => {
                each.try_for_each(|values| self.submit_run(submit.submission(values)?).map(drop))
            }
            Emitted::Mail(mail) => {
                let posts = each.map(|values| mail.posts(values)).collect::<Result<Vec<_>>>()?;
                self.reach(|targets, caller| targets.post(caller, posts.into_iter().flatten().collect()))
            }
            Emitted::Http(http) => {
                let is_sensitive = call.bindings().any(|binding| binding.field.sensitive);
                let posts = each.map(|values| http.post(values, carried(call, values.1), is_sensitive));
                let posts = posts.collect::<Result<_>>()?;
                self.reach(|targets, caller| targets.post(caller, posts))
            }
        }?;
        let timing = self.ledger.timing(call.place.to_string(), call.emission.key().into());
        self.charge_timing(timing, states.len() as u64, states.len() as u64, tier);
        Ok(())
    }

    /// For a script.
    pub(crate) fn run_errand(&mut self, errand: Errand) -> Result<Reply> {
        match errand {
            Errand::Send { queue, payload, ordering_key } => {
                self.send_messages(&queue, vec![Outgoing { ordering_key, ..payload.into() }]).map(|()| Reply::Done)
            }
            Errand::Receive { queue } => self.receive_message(&queue).map(Reply::Message),
            Errand::Raise { event, key, data } => self.raise_event(&event, &key, &data).map(|()| Reply::Done),
            Errand::Submit { name, run_control, at, params } => self
                .submit_run(Submission { name, params, run_control, at, ..Submission::default() })
                .map(Reply::Submitted),
        }
    }

    pub(crate) fn send_messages(&mut self, queue: &str, messages: Vec<Outgoing>) -> Result<()> {
        self.reach(|targets, caller| targets.send(caller, queue, messages))
    }

    pub(crate) fn receive_message(&mut self, queue: &str) -> Result<Option<String>> {
        self.reach(|targets, caller| targets.receive(caller, queue))
    }

    pub(crate) fn raise_event(&mut self, event: &str, key: &str, data: &str) -> Result<()> {
        self.reach(|targets, caller| {
            let options = &Options { nesting: caller.options.nesting + 1, ..caller.options.clone() };
            targets.raise(Caller { options, ..caller }, event, key, data)
        })
    }

    pub(crate) fn submit_run(&mut self, submission: Submission) -> Result<i64> {
        let operator = self.get(System::OperatorId.slot()).to_string();
        self.reach(|targets, caller| targets.submit(caller, Submission { operator, ..submission }))
    }

    fn reach<T>(&mut self, ask: impl FnOnce(&dyn Targets, Caller) -> Result<T>) -> Result<T> {
        self.settle()?;
        let nowhere = || Error::fatal("nothing here can reach a queue, an event, the scheduler or the outbox");
        let targets = self.options.targets.as_deref().ok_or_else(nowhere)?;
        ask(targets, Caller { db: self.db, options: &self.options, kept: &mut self.kept_by_targets })
    }
}

/// The values for a follow-up's parameters, which come after those of the emission's own fields.
fn carried(call: &EmitCall, values: &[Value]) -> BTreeMap<backshift_definitions::Name, Option<String>> {
    let given = call.carried.iter().zip(&values[call.fields.len()..]);
    let given = given.map(|((name, _), value)| (name.clone(), (!value.is_null()).then(|| value.to_string())));
    given.chain(call.awaited.iter().map(|name| (name.clone(), None))).collect()
}
