//! Splitting an audit between machines.

use std::str::FromStr;

use facts::base::limits;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Neighbours in a sorted list tend to be alike in size, so they go to different shares.
    pub fn has(self, position: usize) -> bool {
        position % self.count == self.index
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
