//! Tells whether an image is still the one that a result was made from.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use facts::base::digest::{Algorithm, Digest};
use read::scan::cache::{self, Cache, Key, LocatedSpan, Location};
use read::scan::{LayerSource, Silent};
use read::source::Source;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Of a file's bytes, or of the index or the manifest that a name stands for.
    pub content: Digest,
    /// Of the stamps of the files that hold it. It is absent if they were written just before.
    stamp: Option<Digest>,
}

impl Identity {
    /// `None` unless `reference` is a plain file. It is only read if its stamp is new to both
    /// `earlier` and the cache.
    pub fn of_file(
        reference: &str,
        earlier: Option<&Self>,
        cache: Option<&Cache>,
    ) -> Result<Option<Self>> {
        if !Path::new(reference).is_file() {
            return Ok(None);
        }
        let LocatedSpan { mut span, location } = LocatedSpan::of_file(File::open(reference)?)?;
        let stamp = stamp_of([&location]);
        if let Some(earlier) = earlier.filter(|it| stamp.is_some() && it.stamp == stamp) {
            return Ok(Some(earlier.clone()));
        }
        let memory = match &location {
            Location::File(stamp) => cache.map(|cache| (cache, Key::Content(stamp))),
            _ => None,
        };
        let content = match memory.as_ref().and_then(|(cache, key)| cache.get(key)) {
            Some(content) => content,
            None => {
                let content = cache::hash(&mut span, Algorithm::Sha256, &Silent)?;
                memory.inspect(|(cache, key)| cache.put(key, &content));
                content
            }
        };
        Ok(Some(Self { content, stamp }))
    }

    /// `None` for what has no digest, such as a plain directory.
    pub fn of_sources(sources: &[Source]) -> Option<Self> {
        let content = sources.first()?.digest_of_name()?.clone();
        let layers = sources.iter().flat_map(Source::layers);
        Some(Self { content, stamp: stamp_of(layers.filter_map(LayerSource::location)) })
    }

    /// A manifest stays as it is when a layer's file is damaged, so those must be untouched too.
    pub fn has_same_layers(&self, earlier: &Self) -> bool {
        self.stamp.is_some() && self == earlier
    }
}

fn stamp_of<'a>(locations: impl IntoIterator<Item = &'a Location>) -> Option<Digest> {
    let mut stamps = Vec::new();
    for location in locations {
        match location {
            Location::File(stamp) | Location::Registry(stamp) => {
                stamps.push(stamp.on_any_machine())
            }
            Location::FreshFile => return None,
        }
    }
    Some(Digest::of(Algorithm::Sha256, &postcard::to_stdvec(&stamps).ok()?))
}
