//! The part of the sweep that finds code for AMD's GPUs: bundles, and what kpack leaves in their place.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Object;
use super::bundle::{self, Bundle, Bundles, Head};
use super::fatbin::Placement;
use super::sweep::{REACH, anchors};
use super::view::{Result, damaged};
use crate::base::limits;

/// The key in the section `.rocm_kpack_ref`, as MessagePack spells it. An array of paths follows.
const KPACK_KEY: &[u8] = b"\xb2kpack_search_paths";

static MAGICS: LazyLock<[Finder; 2]> =
    LazyLock::new(|| [bundle::PLAIN_MAGIC, bundle::COMPRESSED_MAGIC].map(Finder::new));
static KPACK: LazyLock<Finder> = LazyLock::new(|| Finder::new(KPACK_KEY));

/// A bundle whose head is still coming in.
struct Open {
    start: u64,
    head: Vec<u8>,
    wanted: usize,
}

#[derive(Default)]
pub struct HipSweep {
    open: Option<Open>,
    /// Those that proved invalid count too, since each has cost its work.
    opened: usize,
    bundles: Vec<(u64, Bundle)>,
    /// The paths are empty if they could not be read.
    kpack: Vec<(u64, Vec<String>)>,
}

impl HipSweep {
    pub fn has_bundles(&self) -> bool {
        !self.bundles.is_empty()
    }

    /// Opens the first bundle that starts within `range` of a window at `base`, and says where.
    pub fn find(&mut self, window: &[u8], base: u64, range: Range<usize>) -> Option<usize> {
        if self.opened > limits::BUNDLES {
            return None;
        }
        let mut first = None;
        for magic in &*MAGICS {
            let mut hits = anchors(magic, window, range.start..first.unwrap_or(range.end));
            first = hits.find(|&at| bundle::starts(&window[at..])).or(first);
        }
        for at in anchors(&KPACK, window, range.start..first.unwrap_or(range.end)) {
            if self.kpack.len() < limits::ELF_STRINGS {
                let value = &window[at + KPACK_KEY.len()..window.len().min(at + REACH)];
                self.kpack
                    .push((base + at as u64, rmp_serde::from_slice(value).unwrap_or_default()));
            }
        }
        self.open = Some(Open { start: base + first? as u64, head: Vec::new(), wanted: 1 });
        self.opened += 1;
        first
    }

    /// Gives the next bytes to the open bundle, and returns the offset at which the sweep goes on.
    pub fn follow(&mut self, bytes: &[u8]) -> Option<u64> {
        let mut open = self.open.take()?;
        open.head.extend(bytes.iter().take(open.wanted - open.head.len()));
        let (start, next) = (open.start, open.start + open.head.len() as u64);
        let is_whole = open.head.len() == open.wanted;
        match if is_whole { bundle::read(&open.head) } else { Head::Wants(open.wanted) } {
            Head::Wants(wanted) => self.open = Some(Open { wanted, ..open }),
            Head::Read(bundle, len) => {
                self.bundles.push((start, bundle));
                return Some(start.saturating_add(len).max(next));
            }
            Head::Invalid => {}
        }
        Some(next)
    }

    /// The rest of the open bundle will not come.
    pub fn abandon(&mut self) {
        self.open = None;
    }

    /// `placement` is `None` for an offset outside the file's data.
    pub fn finish(
        mut self,
        object: &Object,
        placement: impl Fn(u64) -> Option<Placement>,
    ) -> Result<(Vec<Bundles>, Option<Vec<String>>)> {
        if self.opened > limits::BUNDLES {
            return Err(damaged("it holds more offload bundles than the limit"));
        }
        // A tool that reads such references has their key among its strings too.
        if !object.uses_hip() {
            self.kpack.retain(|(_, paths)| !paths.is_empty());
        }
        // HIP ignores any bundle that kpack has left behind.
        if let Some((_, paths)) = self.kpack.into_iter().find(|(at, _)| placement(*at).is_some()) {
            return Ok((Vec::new(), Some(paths)));
        }
        let mut groups = BTreeMap::new();
        for (at, bundle) in self.bundles {
            let Some(placement) = placement(at) else { continue };
            // Outside its section, a header that leads to no code is taken for a look-alike.
            let is_code = match &bundle.targets {
                Some(targets) => !targets.is_empty(),
                None => placement == Placement::Registered,
            };
            if is_code {
                *groups.entry((placement, bundle)).or_insert(0) += 1;
            }
        }
        let groups = groups.into_iter();
        let all = groups.map(|((placement, bundle), count)| Bundles { placement, bundle, count });
        Ok((all.collect(), None))
    }
}
