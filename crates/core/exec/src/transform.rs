//! Running transform programs: their stylesheets, and calls of them from other programs.

use backshift_sql::meta::Binding;
use backshift_value::Value;

use crate::code::{Flow, XsltCall};
use crate::ports::Application;
use crate::{Cx, Error, Kind, Level, Result, Tier, TransformData};

impl Cx<'_> {
    /// For running a transform by itself.
    pub fn with_transform_data(mut self, transform_data: Option<TransformData>) -> Self {
        self.transform_data = transform_data;
        self
    }

    /// Missing outside a transform program and the sections that it calls.
    pub fn transform_data(&mut self) -> Option<&mut TransformData> {
        self.transform_data.as_mut()
    }

    pub fn take_transform_data(&mut self) -> Option<TransformData> {
        self.transform_data.take()
    }

    pub(crate) fn xslt(&mut self, call: &XsltCall) -> Result<Flow> {
        self.settle()?;
        let timing = self.ledger.timing(call.place.to_string(), "xslt".into());
        self.guarded(call.on_error, |cx| {
            let outcome = cx.apply_stylesheet(call);
            cx.charge_timing(timing, 1, 0, Tier::Prepared);
            outcome.map_err(|error| cx.blame_step(error, &call.place, &call.span))
        })?;
        Ok(Flow::Next)
    }

    fn apply_stylesheet(&mut self, call: &XsltCall) -> Result<()> {
        let data = self.transform_data().ok_or_else(|| Error::fatal("there is no message to transform here"))?;
        let (input, is_secret, stop) = (data.document()?, data.is_secret, self.options.stop.clone());
        let fields = call.scope.fields.iter().map(|(name, binding)| (name.clone(), self.get(binding.slot).clone()));
        let (fields, mut logged) = (fields.collect(), Ok(()));
        let mut log = |text: &str| {
            if logged.is_ok() {
                logged = self.log(Level::Info, self.mask_secrets(text));
            }
        };
        let output = call.stylesheet.apply(Application { input: &input, fields: &fields, stop: &stop, log: &mut log });
        let output = logged.and(output.map_err(|error| match is_secret && error.kind == Kind::Action {
            true => error.reducible_to("the stylesheet failed on a sensitive message".into()).with_optional_hint(None),
            false => error,
        }))?;
        if let Some(data) = self.transform_data() {
            data.set_output(output, &call.place);
        }
        Ok(())
    }

    /// Does a transform's `work` on the text of the caller's field, and puts the result there.
    pub(crate) fn with_payload(&mut self, payload: &Binding, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let field = &payload.field;
        let own = TransformData::of_field(field, self.get(payload.slot));
        let (outer, commit_wanted) = (self.transform_data.replace(own), self.commit_wanted);
        // The message is in no checkpoint, so not even the programs that it calls may commit.
        self.holds += 1;
        work(self)?;
        self.holds -= 1;
        self.commit_wanted = commit_wanted;
        let result = std::mem::replace(&mut self.transform_data, outer).map_or(Ok(None), TransformData::into_result);
        let stored = result.and_then(|output| {
            self.set(payload, output.map_or_else(|| field.empty(), |output| Value::from(output.text())))
        });
        stored.map_err(|error| match self.current_step() {
            Some(step) => self.blame_step(error, &step.place, &step.span),
            None => error,
        })
    }
}
