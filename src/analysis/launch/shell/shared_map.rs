//! A map whose copies share what they have not changed.
//!
//! Every condition copies the shell's variables. With one shared map, the next assignment would
//! copy them all; with many small ones, it copies few.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

const BUCKETS: usize = 64;

type Bucket<V> = Arc<BTreeMap<Arc<str>, Arc<V>>>;

#[derive(Clone, Debug)]
pub struct SharedMap<V>(Arc<[Bucket<V>; BUCKETS]>);

impl<V> Default for SharedMap<V> {
    fn default() -> Self {
        let empty = Bucket::default();
        Self(Arc::new(std::array::from_fn(|_| Arc::clone(&empty))))
    }
}

fn bucket_of(name: &str) -> usize {
    FxBuildHasher.hash_one(name) as usize % BUCKETS
}

impl<V: PartialEq> SharedMap<V> {
    pub fn get(&self, name: &str) -> Option<&Arc<V>> {
        self.0[bucket_of(name)].get(name)
    }

    /// `None` removes the name.
    pub fn set(&mut self, name: &str, value: Option<Arc<V>>) {
        let bucket = Arc::make_mut(&mut Arc::make_mut(&mut self.0)[bucket_of(name)]);
        match value {
            Some(value) => bucket.insert(name.into(), value),
            None => bucket.remove(name),
        };
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        self.0.iter().flat_map(|bucket| bucket.iter()).map(|(name, value)| (&**name, &**value))
    }

    /// The names that have different values in the two maps, or a value in only one.
    pub fn differences(&self, other: &Self) -> Vec<Arc<str>> {
        let mut names = Vec::new();
        if Arc::ptr_eq(&self.0, &other.0) {
            return names;
        }
        for (ours, theirs) in self.0.iter().zip(other.0.iter()) {
            if Arc::ptr_eq(ours, theirs) {
                continue;
            }
            for (name, value) in ours.iter() {
                if !theirs.get(name).is_some_and(|it| Arc::ptr_eq(it, value) || it == value) {
                    names.push(Arc::clone(name));
                }
            }
            names.extend(theirs.keys().filter(|name| !ours.contains_key(*name)).cloned());
        }
        names
    }
}
