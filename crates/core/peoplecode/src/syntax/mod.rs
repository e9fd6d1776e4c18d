//! Reading PeopleCode into a tree.

pub mod tree;
