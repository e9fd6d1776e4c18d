//! A workflow with its names resolved.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use backshift_definitions::{Cause, Field, Name, Spanned, did_you_mean};
use backshift_exec::Error;
use backshift_exec::handlers::{Handler, HandlerSpec, Request};
use backshift_value::FieldType;
use backshift_work::items::Channel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::deadline::Deadline;
use crate::machine::refusal;
use crate::operand::Operand;
use crate::people::{Directory, Messages, Notify, Pick};

pub const MAIN: &str = "MAIN";
/// The fields that every node has after the attributes.
pub const ITEM_KEY: &str = "ITEM_KEY";
pub const RESULT: &str = "RESULT";
/// The result of a node that timed out, and of a node or an item that was ended from outside.
pub const TIMED_OUT: &str = "#TIMEOUT";
pub const FORCED: &str = "#FORCE";

/// What `number` with no size stands for. Its values are shown without trailing zeros.
pub(crate) const ANY_NUMBER: FieldType = FieldType::Number { precision: FieldType::MAX_PRECISION, scale: 10 };

pub struct Workflows {
    pub(crate) by_name: BTreeMap<Name, Arc<Workflow>>,
    pub directory: Directory,
}

pub struct Workflow {
    pub name: Spanned<Name>,
    pub attributes: Vec<Field>,
    pub messages: Messages,
    pub processes: Vec<Process>,
    /// Each process as an item that starts in it sees it: a subprocess's nodes have a place for each use.
    pub places: Vec<Place>,
    /// By the process that the item started in, and the path.
    pub(crate) by_path: Vec<HashMap<Arc<str>, PlaceId>>,
    pub(crate) on_error: Option<Entry>,
    pub(crate) max_steps: u32,
}

pub struct Process {
    pub name: Spanned<Name>,
    pub nodes: Vec<Node>,
    /// The places of its nodes, for an item that starts in it.
    pub(crate) places: Range<PlaceId>,
}

pub type PlaceId = usize;

pub struct Place {
    /// The names of the enclosing nodes and its own, in upper case, as in `APPROVAL/ASK`.
    pub path: Arc<str>,
    pub process: usize,
    pub node: usize,
    pub parent: Option<PlaceId>,
    /// The places of its subprocess's nodes.
    pub inner: Range<PlaceId>,
}

pub struct Node {
    pub name: Spanned<Name>,
    pub kind: Kind,
    pub is_start: bool,
    pub cost: u32,
    /// The attributes, the key, the result, and then its activity's own attributes.
    pub fields: Arc<[Field]>,
    pub transitions: Vec<Transition>,
    /// The values of its activity's attributes.
    pub(crate) arguments: Vec<Operand>,
    /// The results that it can have, where they are known.
    pub(crate) results: Option<Vec<Name>>,
    /// The nodes that lead to it.
    pub(crate) sources: Vec<usize>,
    /// It has no transition, and says so.
    pub(crate) ends_branch: bool,
    pub(crate) is_deferred: bool,
    /// Its fields end with those of a function.
    pub(crate) has_function: bool,
    pub(crate) timeout: Option<Deadline>,
    pub(crate) on_revisit: Revisit,
    pub(crate) cancel: Option<HandlerSpec>,
    /// Only its retries and their delays count.
    pub(crate) retrying: Channel,
    pub(crate) on_error: Option<Entry>,
}

pub enum Kind {
    /// It does nothing.
    Pass,
    Handler(HandlerSpec),
    If(HandlerSpec),
    Notify(Box<Notify>),
    Pick(Pick),
    Process(usize),
    Receive {
        events: Vec<Spanned<Name>>,
        into: Option<usize>,
        business_key: Option<Operand>,
    },
    /// With the places of the fields that it sends.
    Http(Box<Request>, Vec<usize>),
    Wait(Deadline),
    Block,
    Join(Join),
    End(Option<Name>),
    Compare(Box<[Operand; 2]>),
    Assign(Vec<(usize, Operand)>),
    LoopCounter(Operand),
    Launch(Box<Launch>),
    WaitForFlow(Flow),
    ContinueFlow(Spanned<Name>),
    Repair(Repair),
}

/// A process of some workflow, in which a new item starts.
#[derive(Debug, Clone)]
pub struct Entry {
    pub workflow: Spanned<Name>,
    pub process: Option<Spanned<Name>>,
}

pub struct Launch {
    pub entry: Entry,
    pub(crate) key: Option<Operand>,
    pub(crate) attributes: Vec<(Spanned<Name>, Operand)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Join {
    /// Waits for every node that leads to it.
    All,
    /// Passes the first branch that arrives.
    Any,
}

/// What a branch does when it reaches a node that has run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Revisit {
    /// The node and those after it run again.
    Loop,
    /// The branch stops.
    Ignore,
    /// As `loop`, after their `cancel` handlers have run, last first.
    Reset,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    /// The item that launched this one.
    Master,
    /// The items that this one has launched.
    Detail,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    Retry,
    Skip,
    Abort,
}

pub struct Transition {
    pub on: On,
    /// A node of the same process.
    pub to: usize,
}

#[derive(Debug, Clone)]
pub enum On {
    /// `next` is not a map.
    Next,
    Result(Spanned<Name>),
    Default,
    Any,
    Timeout,
}

impl fmt::Display for On {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Next => "",
            Self::Result(code) => code,
            Self::Default => "default",
            Self::Any => "any",
            Self::Timeout => "timeout",
        })
    }
}

impl Kind {
    /// The key that it is written with.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Handler(_) => "handler",
            Self::If(_) => "if",
            Self::Notify(_) => "notify",
            Self::Pick(_) => "pick",
            Self::Process(_) => "process",
            Self::Receive { .. } => "receive",
            Self::Http(..) => "http",
            Self::Wait(_) => "wait",
            Self::Block => "block",
            Self::Join(_) => "join",
            Self::End(_) => "end",
            Self::Compare(_) => "compare",
            Self::Assign(_) => "assign",
            Self::LoopCounter(_) => "loop_counter",
            Self::Launch(_) => "launch",
            Self::WaitForFlow(_) => "wait_for_flow",
            Self::ContinueFlow(_) => "continue_flow",
            Self::Repair(_) => "repair",
        }
    }
}

impl Workflows {
    pub fn get(&self, name: &str) -> Option<&Workflow> {
        self.by_name.get(&name.into()).map(|workflow| &**workflow)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Workflow> {
        self.by_name.values().map(|workflow| &**workflow)
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.by_name.keys()
    }

    /// For a name that none has.
    pub fn unknown(&self, name: &str) -> Error {
        let error = refusal(format!("there is no workflow `{name}`")).caused_by(Cause::Unknown("workflow"));
        error.with_optional_hint(did_you_mean(name, self.names()))
    }
}

impl Workflow {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.processes.iter().flat_map(|process| &process.nodes)
    }

    pub fn process(&self, name: &str) -> Option<usize> {
        self.processes.iter().position(|process| process.name.is(name))
    }

    pub fn node(&self, place: PlaceId) -> &Node {
        let Place { process, node, .. } = &self.places[place];
        &self.processes[*process].nodes[*node]
    }

    /// The place of another node of the same use of the same process.
    pub(crate) fn beside(&self, place: PlaceId, node: usize) -> PlaceId {
        place - self.places[place].node + node
    }

    /// The place itself, and then the nodes that enclose it.
    pub(crate) fn outwards(&self, place: PlaceId) -> impl Iterator<Item = PlaceId> {
        std::iter::successors(Some(place), |place| self.places[*place].parent)
    }

    /// The names and paths of the nodes that wait to be completed.
    pub fn blocking_nodes(&self) -> Vec<String> {
        let blocking = (0..self.places.len()).filter(|place| self.node(*place).can_block());
        blocking.flat_map(|place| [self.node(place).name.to_string(), self.places[place].path.to_string()]).collect()
    }

    pub fn handler_specs(&self) -> impl Iterator<Item = &HandlerSpec> {
        self.nodes().flat_map(|node| {
            let own = match &node.kind {
                Kind::Handler(spec) | Kind::If(spec) => Some(spec),
                Kind::Notify(notify) => notify.handler_spec(),
                _ => None,
            };
            own.into_iter().chain(&node.cancel)
        })
    }

    /// Those of its `http` nodes, for checking where they go.
    pub fn requests(&self) -> impl Iterator<Item = Handler> {
        self.nodes()
            .filter_map(|node| if let Kind::Http(request, _) = &node.kind { Some(request.handler()) } else { None })
    }
}

impl Node {
    /// The nodes that follow this result. Missing where nothing says what does.
    pub(crate) fn after(&self, result: Option<&str>) -> Option<Vec<usize>> {
        let mut targets = Vec::new();
        for Transition { on, to } in self.followed(result)?.into_iter().map(|place| &self.transitions[place]) {
            if !matches!(on, On::Any) || !targets.contains(to) {
                targets.push(*to);
            }
        }
        Some(targets)
    }

    /// The same as the places of their transitions, of which two may lead to one node.
    pub(crate) fn followed(&self, result: Option<&str>) -> Option<Vec<usize>> {
        let mut followed = match result {
            Some(TIMED_OUT) => return Some(self.those(|on| matches!(on, On::Timeout))).filter(|all| !all.is_empty()),
            Some(result) => self.named_for(result),
            None => Vec::new(),
        };
        if followed.is_empty() {
            followed = self.those(|on| matches!(on, On::Next | On::Default));
        }
        followed.append(&mut self.those(|on| matches!(on, On::Any)));
        (self.ends_branch || !followed.is_empty()).then_some(followed)
    }

    /// The places of the transitions that name the result. An HTTP status also goes by its class, such as `4xx`.
    pub(crate) fn named_for(&self, result: &str) -> Vec<usize> {
        let named = |code: &str| self.those(|on| matches!(on, On::Result(own) if own.is(code)));
        let exact = named(result);
        match (&self.kind, result.parse::<u16>()) {
            (Kind::Http(..), Ok(status)) if exact.is_empty() => named(&format!("{}xx", status / 100)),
            _ => exact,
        }
    }

    fn those(&self, is_wanted: impl Fn(&On) -> bool) -> Vec<usize> {
        (0..self.transitions.len()).filter(|place| is_wanted(&self.transitions[*place].on)).collect()
    }

    /// Whether it may wait to be completed from outside.
    pub(crate) fn can_block(&self) -> bool {
        matches!(self.kind, Kind::Block) || (self.has_function && matches!(self.kind, Kind::Handler(_)))
    }

    pub(crate) fn has_business_key(&self) -> bool {
        matches!(&self.kind, Kind::Receive { business_key: Some(_), .. })
    }

    pub(crate) fn receives_by_item_key(&self, event: &str) -> bool {
        self.receives(event) && !self.has_business_key()
    }

    pub(crate) fn receives(&self, event: &str) -> bool {
        matches!(&self.kind, Kind::Receive { events, .. } if events.iter().any(|own| own.is(event)))
    }
}
