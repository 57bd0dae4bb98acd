//! Splitting an audit between machines, and joining what they found.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::results::Audit;
use crate::base::limits;
use crate::base::text::list;
use crate::render::json;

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

/// Each share comes with the name of its file.
pub fn merge(shares: Vec<(String, Audit)>) -> Result<Audit> {
    let (first_name, first) = shares.first().context("there is no share to merge")?;
    let (first_name, targets) = (first_name.clone(), first.targets.clone());
    let whole = first.shard.clone();
    let mut rows = BTreeMap::new();
    for (name, audit) in shares {
        ensure!(audit.schema_version == json::SCHEMA_VERSION, "{name} is from a newer loadline");
        let (share, whole) = audit
            .shard
            .zip(whole.as_ref())
            .with_context(|| format!("{name} was not made with --shard"))?;
        ensure!(
            (share.count, &share.plan) == (whole.count, &whole.plan),
            "{name} and {first_name} are shares of different audits: their images, options or numbers of shares differ"
        );
        ensure!(
            rows.insert(share.index, audit.images).is_none(),
            "share {} is given twice",
            share.index
        );
    }
    let count = whole.map_or(0, |share| share.count.min(limits::AUDITED_IMAGES));
    let missing: Vec<_> =
        (0..count).filter(|it| !rows.contains_key(it)).map(|it| format!("{it}/{count}")).collect();
    ensure!(missing.is_empty(), "the audit is not whole: it lacks share {}", list(&missing, 16));
    Ok(Audit::new(targets, rows.into_values().flatten().collect(), None))
}
