use crate::Fault;
use crate::builtin::{Builtin, Class};

pub const FUNCTIONS: &[Builtin] = &[];

pub static ARRAY: Class = Class {
    name: "Array",
    summary: "",
    methods: &[],
    properties: &[],
    child: None,
    restore: |_, _| Err(Fault::new("an array is saved by its elements")),
};
