//! Splitting an audit between machines.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::sources::Entry;
use facts::base::digest::{Algorithm, Digest};
use facts::base::limits;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Its own among the images. Neighbours in a sorted list tend to be alike in size, so they go to
    /// different shares. A listed tag goes by its name, since each share lists the registry for itself,
    /// and a push between two listings would move all later positions.
    pub fn part(self, images: &BTreeMap<String, Entry>) -> Vec<(&String, &Entry)> {
        let mut positions = 0..;
        let is_own = |(name, entry): &(&String, &Entry)| {
            let number = match entry {
                Entry::Tag => usize::from_str_radix(
                    &Digest::of(Algorithm::Sha256, name.as_bytes()).hex()[..7],
                    16,
                )
                .ok(),
                _ => positions.next(),
            };
            number.unwrap_or(0) % self.count == self.index
        };
        images.iter().filter(is_own).collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    /// Share N is share 0, so that a job may count from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(a, b)| a.parse::<usize>().ok().zip(b.parse().ok()));
        match numbers {
            Some((index, count @ 1..=limits::AUDITED_IMAGES)) if index <= count => {
                Ok(Self { index: index % count, count })
            }
            _ => Err("expected I/N with I from 0 to N, such as 0/4".to_owned()),
        }
    }
}
