//! A process's variables.
//!
//! Every command of a script keeps its own. So a copy shares all that it has not changed, and two sets
//! are told apart by a sum that each change keeps up to date.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};

use rpds::RedBlackTreeMapSync;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Debug, Default, Eq)]
pub struct Variables {
    map: RedBlackTreeMapSync<String, String>,
    sum: u64,
}

fn hash_of(name: &str, value: &str) -> u64 {
    FxBuildHasher.hash_one((name, value))
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&String> {
        self.map.get(name)
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.map.contains_key(name)
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.map.iter()
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.map.keys()
    }

    pub fn count(&self) -> usize {
        self.map.size()
    }

    pub fn insert(&mut self, name: String, value: String) {
        let old = self.get(&name).map_or(0, |old| hash_of(&name, old));
        self.sum = self.sum.wrapping_sub(old).wrapping_add(hash_of(&name, &value));
        self.map.insert_mut(name, value);
    }

    pub fn insert_unless_set(&mut self, name: &str, value: String) {
        if !self.contains_key(name) {
            self.insert(name.to_owned(), value);
        }
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(old) = self.get(name) {
            self.sum = self.sum.wrapping_sub(hash_of(name, old));
            self.map.remove_mut(name);
        }
    }

    /// `None` unsets it.
    pub fn set(&mut self, name: &str, value: Option<String>) {
        match value {
            Some(value) => self.insert(name.to_owned(), value),
            None => self.remove(name),
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        for name in self.clone().keys().filter(|name| !is_kept(name)) {
            self.remove(name);
        }
    }
}

impl PartialEq for Variables {
    fn eq(&self, other: &Self) -> bool {
        self.sum == other.sum && (self.map.ptr_eq(&other.map) || self.map == other.map)
    }
}

impl Ord for Variables {
    fn cmp(&self, other: &Self) -> Ordering {
        self.map.cmp(&other.map)
    }
}

impl PartialOrd for Variables {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Variables {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sum.hash(state);
    }
}

impl Extend<(String, String)> for Variables {
    fn extend<T: IntoIterator<Item = (String, String)>>(&mut self, pairs: T) {
        for (name, value) in pairs {
            self.insert(name, value);
        }
    }
}

impl<const N: usize> From<[(String, String); N]> for Variables {
    fn from(pairs: [(String, String); N]) -> Self {
        let mut variables = Self::default();
        variables.extend(pairs);
        variables
    }
}
