//! The manual's page of built-ins, made from the tables that the compiler uses.

use crate::builtin::Builtin;
use crate::library::system::RUN_VALUES;
use crate::library::{CLASSES, FUNCTIONS, exceptions};
use crate::unsupported::UNSUPPORTED;

const INTRODUCTION: &str = "# PeopleCode built-ins

<!-- Generated from the code: `UPDATE_MANUAL=1 cargo test -p backshift-peoplecode manual` -->

An argument in brackets is optional, and `…` stands for any number. See also [the language](peoplecode.md) and
[SQL, records and files](peoplecode-data.md).
";
const COLUMNS: &str = "| Name | Gives | Meaning |\n| --- | --- | --- |\n";

pub fn manual() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (heading, group) in FUNCTIONS {
        page += &format!("\n## {heading}\n\n{COLUMNS}");
        page.extend(group.iter().map(call));
    }
    page += &format!("\n## The run's values\n\n{COLUMNS}");
    page.extend(RUN_VALUES.iter().map(|(name, system, summary)| {
        row(name, crate::types::Scalar::from(system.binding().field.field_type).name(), summary)
    }));
    page += &format!("\n## Class Exception\n\nWhat `catch` gets. Application classes can extend it.\n\n{COLUMNS}");
    page.extend(exceptions::METHODS.iter().map(call));
    page.extend(
        exceptions::PROPERTIES
            .iter()
            .map(|(name, scalar, settable, summary)| property(name, scalar.name(), summary, *settable)),
    );
    for class in CLASSES {
        page += &format!("\n## Class {}\n\n{}\n\n{COLUMNS}", class.name, class.summary);
        page.extend(class.methods.iter().map(call));
        page.extend(
            class.properties.iter().map(|each| property(each.name, each.returns, each.summary, each.set.is_some())),
        );
    }
    page +=
        "\n## Not available\n\n`check` refuses these names.\n\n| Reason | What to do | Names |\n| --- | --- | --- |\n";
    page.extend(UNSUPPORTED.iter().map(|(reason, help, names)| {
        format!("| It {reason} | {help} | {} |\n", names.split_whitespace().collect::<Vec<_>>().join(", "))
    }));
    page
}

fn call(builtin: &Builtin) -> String {
    let arguments = if builtin.name.starts_with('%') { String::new() } else { format!("({})", builtin.parameters) };
    row(&format!("{}{arguments}", builtin.name), builtin.returns, builtin.summary)
}

fn property(name: &str, returns: &str, summary: &str, settable: bool) -> String {
    row(name, returns, &format!("{summary}{}", if settable { " It can be set." } else { "" }))
}

fn row(name: &str, returns: &str, summary: &str) -> String {
    format!("| `{name}` | {returns} | {} |\n", summary.replace('|', "\\|"))
}
