//! `#If #ToolsRel >= "8.55" #Then … #Else … #End-If`, which chooses tokens before they are parsed.

use std::cmp::Ordering;

use super::flaw::Flaw;
use super::report::Report;
use super::token::{Kind, Token};
use super::tree::Comparison;

pub const RELEASE: [u32; 3] = [8, 61, 0];
const FORM: &str = "write `#If #ToolsRel >= \"8.55\" #Then … #Else … #End-If`; join tests with `&&` or `||`";

struct Choice {
    opener: Token,
    /// Whether the branch that is being read is kept, if those around it are.
    chosen: bool,
    around_chosen: bool,
    has_else: bool,
}

pub fn choose(script: &str, tokens: &[Token], report: &mut Report) -> Vec<Token> {
    let is = |token: &Token, directive: &str| script[token.at()].eq_ignore_ascii_case(directive);
    let (mut kept, mut open, mut rest) = (Vec::with_capacity(tokens.len()), Vec::<Choice>::new(), tokens);
    while let Some(&token) = rest.split_off_first() {
        let keeping = open.last().is_none_or(|choice| choice.chosen && choice.around_chosen);
        if token.kind != Kind::Directive {
            kept.extend(keeping.then_some(token));
        } else if is(&token, "#If") {
            let length = rest.iter().position(|next| next.kind == Kind::Directive && !is(next, "#ToolsRel"));
            let test = length.filter(|length| is(&rest[*length], "#Then")).and_then(|length| {
                let test = &rest[..length];
                rest = &rest[length + 1..];
                holds(script, test)
            });
            if test.is_none() {
                report.error(token.at(), "this `#If` has no test that can be read", FORM);
            }
            open.push(Choice { opener: token, chosen: test == Some(true), around_chosen: keeping, has_else: false });
        } else if let Some(choice) = open.last_mut().filter(|choice| is(&token, "#Else") && !choice.has_else) {
            (choice.chosen, choice.has_else) = (!choice.chosen, true);
        } else if !is(&token, "#End-If") || open.pop().is_none() {
            report.error(token.at(), format!("`{}` is out of place", &script[token.at()]), FORM);
        }
    }
    for choice in open {
        report.error(choice.opener.at(), "this `#If` has no `#End-If`", "add `#End-If` after its last line");
    }
    kept
}

fn holds(script: &str, test: &[Token]) -> Option<bool> {
    let mut any = false;
    for alternative in test.split(|token| token.flaw == Some(Flaw::DoubleBar)) {
        let mut all = true;
        for part in alternative.split(|token| token.flaw == Some(Flaw::DoubleAmpersand)) {
            let [left, Token { kind: Kind::Comparison(comparison), .. }, right] = part else { return None };
            let (left, right) = (release(script, left)?, release(script, right)?);
            // `"8.61"` stands for each of its patches.
            let shared = left.len().min(right.len());
            all &= satisfies(left[..shared].cmp(&right[..shared]), *comparison);
        }
        any |= all;
    }
    Some(any)
}

fn release(script: &str, token: &Token) -> Option<Vec<u32>> {
    let written = &script[token.at()];
    match token.kind {
        Kind::Directive => Some(RELEASE.to_vec()),
        Kind::Text => written.trim_matches(['"', '\'']).split('.').map(|part| part.parse().ok()).collect(),
        _ => None,
    }
}

fn satisfies(order: Ordering, comparison: Comparison) -> bool {
    match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::AtMost => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::AtLeast => order.is_ge(),
    }
}
