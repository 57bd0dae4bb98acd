//! Seeded choices.

use std::cell::RefCell;
use std::ops::RangeInclusive;

/// Rolls through a shared reference, so that one choice can be an argument of another.
pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub fn between(&self, range: RangeInclusive<usize>) -> usize {
        self.0.borrow_mut().usize(range)
    }

    /// A number from 0 to 99, to match against ranges.
    pub fn percentile(&self) -> usize {
        self.between(0..=99)
    }

    pub fn chance(&self, percent: usize) -> bool {
        self.percentile() < percent
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.between(0..=items.len() - 1)].clone()
    }

    pub fn try_pick<T: Clone>(&self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| self.pick(items))
    }

    /// Keeps each item with the given chance, in a random order.
    pub fn sample<T>(&self, items: impl IntoIterator<Item = T>, percent: usize) -> Vec<T> {
        let mut kept: Vec<_> = items.into_iter().filter(|_| self.chance(percent)).collect();
        self.0.borrow_mut().shuffle(&mut kept);
        kept
    }
}
