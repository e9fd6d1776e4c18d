use super::submit::tell;
use super::{Context, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's number
    run: i64,
}

pub fn hold(context: &Context, arguments: &Arguments) -> Outcome {
    tell(context, &context.engine.hold(arguments.run)?)
}

pub fn release(context: &Context, arguments: &Arguments) -> Outcome {
    tell(context, &context.engine.release(arguments.run)?)
}
