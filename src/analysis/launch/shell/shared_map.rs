//! A map whose copies share what they have not changed.
//!
//! Every condition copies the shell's variables. With one shared map, the next assignment would
//! copy them all; with many small ones, it copies few.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

const FAN_OUT: usize = 32;

type Bucket<V> = Arc<BTreeMap<Arc<str>, Arc<V>>>;
type Shelf<T> = Arc<[T; FAN_OUT]>;

#[derive(Clone, Debug)]
pub struct SharedMap<V>(Shelf<Shelf<Bucket<V>>>);

fn shelf_of<T: Clone>(item: T) -> Shelf<T> {
    Arc::new(std::array::from_fn(|_| item.clone()))
}

impl<V> Default for SharedMap<V> {
    fn default() -> Self {
        Self(shelf_of(shelf_of(Bucket::default())))
    }
}

fn place_of(name: &str) -> (usize, usize) {
    let hash = FxBuildHasher.hash_one(name) as usize;
    (hash % FAN_OUT, hash / FAN_OUT % FAN_OUT)
}

/// The pairs of items that two shelves do not share.
fn unshared<'s, T>(
    ours: &'s Shelf<Arc<T>>,
    theirs: &'s Shelf<Arc<T>>,
) -> impl Iterator<Item = (&'s Arc<T>, &'s Arc<T>)> {
    ours.iter().zip(theirs.iter()).filter(|(one, other)| !Arc::ptr_eq(one, other))
}

impl<V: PartialEq> SharedMap<V> {
    pub fn get(&self, name: &str) -> Option<&Arc<V>> {
        let (shelf, bucket) = place_of(name);
        self.0[shelf][bucket].get(name)
    }

    /// `None` removes the name.
    pub fn set(&mut self, name: &str, value: Option<Arc<V>>) {
        let (shelf, bucket) = place_of(name);
        let shelf = Arc::make_mut(&mut Arc::make_mut(&mut self.0)[shelf]);
        let bucket = Arc::make_mut(&mut shelf[bucket]);
        match value {
            Some(value) => bucket.insert(name.into(), value),
            None => bucket.remove(name),
        };
    }

    /// The names that have different values in the two maps, or a value in only one.
    pub fn differences(&self, other: &Self) -> Vec<Arc<str>> {
        let mut names = Vec::new();
        for (ours, theirs) in
            unshared(&self.0, &other.0).flat_map(|(one, other)| unshared(one, other))
        {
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
