//! The pieces that a script is cut into.

use super::flaw::Flaw;
use super::tree::{At, Comparison, Operator};

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
    /// With a flaw, `kind` is what was probably meant, so that reading can go on.
    pub flaw: Option<Flaw>,
}

impl Token {
    pub fn at(self) -> At {
        self.start..self.end
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Also the words that are special in one place only, such as `get`, `of` and `Returns`.
    Name,
    Keyword(Keyword),
    Variable,
    System,
    Directive,
    Number,
    Text,
    Operator(Operator),
    Comparison(Comparison),
    Bar,
    AtSign,
    Dot,
    Comma,
    Colon,
    Semicolon,
    Open,
    Close,
    OpenBracket,
    CloseBracket,
    /// Space or a comment.
    Blank,
    /// Its flaw is all that there is to say about it.
    Unreadable,
    End,
}

pub const EQUALS: Kind = Kind::Comparison(Comparison::Equal);

macro_rules! keywords {
    ($($keyword:ident $spelling:literal)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Keyword {
            $($keyword),*
        }

        impl Keyword {
            const ALL: &[Self] = &[$(Self::$keyword),*];

            pub fn spelling(self) -> &'static str {
                match self {
                    $(Self::$keyword => $spelling),*
                }
            }
        }
    };
}

keywords! {
    And "And" Or "Or" Not "Not" True "True" False "False" Null "Null" Create "create" As "As"
    Then "Then" To "To" Step "Step"
    If "If" For "For" While "While" Repeat "Repeat" Evaluate "Evaluate" Try "try" Throw "throw"
    Break "Break" Continue "Continue" Return "Return" Exit "Exit" Error "Error" Warning "Warning"
    Local "Local" Global "Global" Component "Component" ComponentLife "ComponentLife" PanelGroup "PanelGroup"
    Constant "Constant" Declare "Declare" Function "Function"
    Else "Else" Until "Until" When "When" WhenOther "When-Other" Catch "catch"
    EndIf "End-If" EndFor "End-For" EndWhile "End-While" EndEvaluate "End-Evaluate" EndTry "end-try"
    EndFunction "End-Function" EndClass "end-class" EndInterface "end-interface"
    EndMethod "end-method" EndGet "end-get" EndSet "end-set"
}

impl Keyword {
    pub fn find(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|keyword| keyword.spelling().eq_ignore_ascii_case(word))
    }

    /// The hyphenated keyword that `EndIf`, `End_If` or `End If` stands for.
    pub fn find_misjoined(written: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|keyword| {
            keyword.spelling().split_once('-').is_some_and(|(head, tail)| {
                written.split_at_checked(head.len()).is_some_and(|(start, rest)| {
                    start.eq_ignore_ascii_case(head) && rest.trim_start_matches([' ', '_']).eq_ignore_ascii_case(tail)
                })
            })
        })
    }

    /// For a word that ends a block, the word that began the construct.
    pub fn opener(self) -> Option<&'static str> {
        Some(match self {
            Self::Else | Self::EndIf => "If",
            Self::EndFor => "For",
            Self::EndWhile => "While",
            Self::Until => "Repeat",
            Self::When | Self::WhenOther | Self::EndEvaluate => "Evaluate",
            Self::Catch | Self::EndTry => "try",
            Self::EndFunction => "Function",
            Self::EndClass => "class",
            Self::EndInterface => "interface",
            Self::EndMethod => "method",
            Self::EndGet => "get",
            Self::EndSet => "set",
            _ => return None,
        })
    }

    pub fn begins_value(self) -> bool {
        matches!(self, Self::Not | Self::True | Self::False | Self::Null | Self::Create)
    }

    /// Whether it can stand in the middle of a statement.
    pub fn is_inner(self) -> bool {
        self.begins_value() || matches!(self, Self::And | Self::Or | Self::As | Self::Then | Self::To | Self::Step)
    }
}
