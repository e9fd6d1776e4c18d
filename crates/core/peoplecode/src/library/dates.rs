use crate::builtin::Builtin;

pub const FUNCTIONS: &[Builtin] = &[];
