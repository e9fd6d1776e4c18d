//! What a script can do, found without running it. `check` and the batching of loops both stand on this.

use std::rc::Rc;

use backshift_definitions::Name;
use backshift_sql::meta::{Binding, Scope};
use foldhash::HashMap;

use crate::builtin::Reach;
use crate::code::{FieldId, FunctionId, Site, Target};
use crate::members::MethodCode;
use crate::query::Query;
use crate::{Definition, Image, Script, Val, library};

/// Where in the flow of a script something stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Setting {
    /// It may be passed over.
    pub conditional: bool,
    /// It may happen again at any later time.
    pub repeats: bool,
    /// It is inside a `try`.
    pub guarded: bool,
}

impl Setting {
    fn within(self, outer: Self) -> Self {
        Self {
            conditional: self.conditional || outer.conditional,
            repeats: self.repeats || outer.repeats,
            guarded: self.guarded || outer.guarded,
        }
    }
}

#[derive(Clone)]
pub enum Touch {
    Read(Binding),
    Write(Binding),
    /// A message and the next step.
    UnknownField(String, Option<String>),
    /// A variable that holds an object can change it, and keep it for later.
    Global {
        id: usize,
        changes: bool,
        holds_objects: bool,
    },
    Query(Rc<FixedQuery>),
    /// A built-in, by its name.
    Reaches(Reach, &'static str),
    /// `CallAppEngine` of a fixed name.
    Program(Name),
    Names(Rc<Definition>),
    Exit,
    /// It calls code by a name that is known only when it runs.
    Anything,
}

/// An `SQLExec` of a text that is known beforehand and has only plain markers.
pub struct FixedQuery {
    pub query: Query,
    pub has_outputs: bool,
    /// For each argument, the state field that it is, if it is nothing else.
    pub fields: Vec<Option<Binding>>,
}

pub(crate) enum Usable {
    /// `SQLExec` of a text or of `SQL.NAME`, with the field that each further argument is.
    Sql(Val, Vec<Option<FieldId>>),
    Touch(Touch),
    Read(FieldId),
    Write(FieldId),
    Call(FunctionId),
    /// Whatever any class has under this name.
    Member(Name),
}

pub(crate) struct Use {
    pub what: Usable,
    pub instruction: Target,
    pub setting: Setting,
}

pub struct Touched {
    pub touch: Touch,
    pub site: Site,
    pub setting: Setting,
}

pub(crate) fn plain_query(text: &str) -> Option<Query> {
    Query::parse(text, 0).ok().filter(|_| !library::has_record_meta_sql(text))
}

impl Image {
    /// In the order of the script's text, with the functions that it calls written out.
    pub fn touches(&self, script: &Script, scope: &Scope) -> Vec<Touched> {
        let (mut touched, mut visits) = (Vec::new(), HashMap::<FunctionId, u8>::default());
        let mut pending = vec![(script.main, 0, Setting::default())];
        // The compiler could not tell a named statement's inputs from its outputs, and noted a write for each.
        let mut inputs: Vec<FieldId> = Vec::new();
        while let Some((function, next, outer)) = pending.pop() {
            let Some(used) = self.function(function).body.uses.get(next) else { continue };
            pending.push((function, next + 1, outer));
            let (setting, site) = (used.setting.within(outer), Site { function, instruction: used.instruction });
            let field = |id: FieldId, touch: fn(Binding) -> Touch| {
                self.binding(id, scope).map_or_else(|(message, help)| Touch::UnknownField(message, help), touch)
            };
            let (touch, callees) = match &used.what {
                Usable::Touch(touch) => (Some(touch.clone()), Vec::new()),
                Usable::Read(id) => (Some(field(*id, Touch::Read)), Vec::new()),
                Usable::Write(id) if let Some(input) = inputs.iter().position(|input| input == id) => {
                    inputs.remove(input);
                    continue;
                }
                Usable::Write(id) => (Some(field(*id, Touch::Write)), Vec::new()),
                Usable::Sql(written, fields) => {
                    let touch = self.fixed_query(written, fields, scope);
                    if let (Touch::Query(fixed), Val::Definition(_)) = (&touch, written) {
                        inputs = fields.iter().take(fixed.query.markers()).flatten().copied().collect();
                    }
                    (Some(touch), Vec::new())
                }
                Usable::Call(callee) => (None, vec![*callee]),
                Usable::Member(name) => (None, self.implementations(name)),
            };
            touched.extend(touch.map(|touch| Touched { touch, site, setting }));
            for callee in callees {
                // A second visit stands for all later ones.
                let seen = visits.entry(callee).or_default();
                if *seen < 2 {
                    let repeats = setting.repeats || *seen > 0;
                    *seen = if repeats { 2 } else { 1 };
                    pending.push((callee, 0, Setting { conditional: true, repeats, ..setting }));
                }
            }
        }
        touched
    }

    fn fixed_query(&self, written: &Val, fields: &[Option<FieldId>], scope: &Scope) -> Touch {
        let Some(query) = library::statement_text(written, scope).ok().and_then(|text| plain_query(&text)) else {
            return Touch::Reaches(Reach::Sql, "SQLExec");
        };
        let fields: Vec<_> = fields.iter().map(|field| self.binding((*field)?, scope).ok()).collect();
        Touch::Query(FixedQuery { has_outputs: fields.len() > query.markers(), query, fields }.into())
    }

    /// Whether a global may hold something that gives access to more than itself.
    pub fn leaks_into_globals(&self) -> bool {
        let mut uses = self.functions.iter().flat_map(|function| &function.body.uses);
        uses.any(|used| {
            matches!(used.what, Usable::Touch(Touch::Anything | Touch::Reaches(Reach::State | Reach::Transform, _)))
        })
    }

    fn implementations(&self, name: &Name) -> Vec<FunctionId> {
        let mut functions = Vec::new();
        for class in &self.classes {
            if let Some(MethodCode::Function(id)) = class.methods.get(name).map(|method| method.code) {
                functions.push(id);
            }
            functions.extend(class.properties.get(name).iter().flat_map(|found| [found.get, found.set]).flatten());
        }
        functions.sort_unstable();
        functions.dedup();
        functions
    }
}
