//! Names, kept once per document and compared by hash first.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use hashbrown::{HashSet, HashTable};

/// One seed for the process, so that a compiled expression's hashes fit every document.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// The name of an element, an attribute or a processing instruction. Equality ignores the prefix.
#[derive(Clone)]
pub struct Name(Arc<Parts>);

struct Parts {
    /// The hash of the local name and the namespace.
    key: u64,
    /// The hash of the qualified name and the namespace.
    spelling: u64,
    qualified: Box<str>,
    local_start: usize,
    namespace: Option<Arc<str>>,
}

/// The prefix, which may be empty, and the local name.
pub(crate) fn split(qualified: &str) -> (&str, &str) {
    match qualified.bytes().position(|byte| byte == b':') {
        Some(colon) => (&qualified[..colon], &qualified[colon + 1..]),
        None => ("", qualified),
    }
}

impl Name {
    pub(crate) fn new(qualified: &str, namespace: &str) -> Self {
        Self::sharing(qualified, (!namespace.is_empty()).then(|| namespace.into()))
    }

    fn sharing(qualified: &str, namespace: Option<Arc<str>>) -> Self {
        let (local, uri) = (split(qualified).1, namespace.as_deref().unwrap_or(""));
        let (key, spelling) = (HASHER.hash_one((local, uri)), HASHER.hash_one((qualified, uri)));
        let local_start = qualified.len() - local.len();
        Self(Arc::new(Parts { key, spelling, qualified: qualified.into(), local_start, namespace }))
    }

    /// As written: `prefix:local` or `local`.
    pub fn qualified(&self) -> &str {
        &self.0.qualified
    }

    pub fn local(&self) -> &str {
        &self.0.qualified[self.0.local_start..]
    }

    /// Empty if there is none.
    pub fn prefix(&self) -> &str {
        &self.0.qualified[..self.0.local_start.saturating_sub(1)]
    }

    /// Empty if there is none.
    pub fn namespace(&self) -> &str {
        self.0.namespace.as_deref().unwrap_or("")
    }

    pub(crate) fn is(&self, (local, namespace): (&str, &str)) -> bool {
        self.local() == local && same(self.namespace(), namespace)
    }

    fn is_spelled(&self, qualified: &str, namespace: &str) -> bool {
        self.qualified() == qualified && same(self.namespace(), namespace)
    }
}

/// Equality for prefixes and namespaces. They are mostly empty, and `memcmp` is slow on an empty string's address.
#[inline]
pub(crate) fn same(left: &str, right: &str) -> bool {
    left.len() == right.len() && (left.is_empty() || left == right)
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key && same(self.local(), other.local()) && same(self.namespace(), other.namespace())
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.key);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.qualified())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}{self}", self.namespace())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Names {
    list: Vec<Name>,
    by_spelling: HashTable<u32>,
    namespaces: HashSet<Arc<str>>,
    /// Whether any name has a prefix or a namespace.
    pub(crate) qualified: bool,
}

impl Names {
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&Name> {
        self.list.get(index as usize)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.list.len() * 128
    }

    pub(crate) fn intern(&mut self, qualified: &str, namespace: &str) -> u32 {
        let spelled = |&index: &u32| self.list[index as usize].is_spelled(qualified, namespace);
        if let Some(&index) = self.by_spelling.find(HASHER.hash_one((qualified, namespace)), spelled) {
            return index;
        }
        let shared = (!namespace.is_empty()).then(|| {
            self.namespaces
                .get(namespace)
                .cloned()
                .unwrap_or_else(|| self.namespaces.get_or_insert(namespace.into()).clone())
        });
        self.add(Name::sharing(qualified, shared))
    }

    /// Interns a name from another document or a stylesheet, without hashing or copying it.
    pub(crate) fn adopt(&mut self, name: &Name) -> u32 {
        let spelled = |&index: &u32| {
            let known = &self.list[index as usize];
            Arc::ptr_eq(&known.0, &name.0) || known.is_spelled(name.qualified(), name.namespace())
        };
        self.by_spelling.find(name.0.spelling, spelled).copied().unwrap_or_else(|| self.add(name.clone()))
    }

    fn add(&mut self, name: Name) -> u32 {
        let index = self.list.len() as u32;
        self.qualified |= name.0.namespace.is_some() || name.0.local_start > 0;
        self.by_spelling.insert_unique(name.0.spelling, index, |&known| self.list[known as usize].0.spelling);
        self.list.push(name);
        index
    }
}
