//! Indexes a squashfs 4.0 file system by random access.
//!
//! The crates for this hide extended attributes, which mark opaque directories in OCI-SIF layers,
//! and either cache every fragment or read through one lock.

mod file;
mod inode;
mod volume;

use std::collections::hash_map::Entry;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use volume::MAGIC;

use super::entries::Entries;
use super::{Progress, content};
use facts::base::digest::{Digest, Hasher};
use facts::base::limits::{self, MIB};
use facts::base::path;
use facts::base::read_at::{ReadAt, Span};
use facts::image::{EntryKind, Layer};
use file::{BlockCache, FileData, FileReader};
use inode::{InodeKind, Metadata};
use volume::Volume;

/// Which blocks of its files are decompressed. A damaged one is only found if it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    Needed,
    All,
}

pub fn scan(
    data: &Span,
    digest: Option<&Digest>,
    blocks: Blocks,
    progress: &dyn Progress,
) -> Result<Layer> {
    let (layer, verified) = rayon::join(
        || index(data, blocks, progress).context("its squashfs cannot be read"),
        || digest.map_or(Ok(()), |digest| verify(data, digest)),
    );
    verified.and(layer)
}

fn verify(data: &Span, digest: &Digest) -> Result<()> {
    let mut hasher = Hasher::new(digest.algorithm());
    for at in (0..data.len()).step_by(MIB as usize) {
        hasher.update(&data.vec_at(at, MIB.min(data.len() - at) as usize)?);
    }
    digest.confirm(&hasher.finish())
}

fn index(data: &Span, blocks: Blocks, progress: &dyn Progress) -> Result<Layer> {
    let volume = Volume::open(data)?;
    let (mut entries, mut files) = list(&volume)?;
    // Small files share blocks, which are then decompressed once.
    files.sort_by_key(|(_, file)| file.order_on_disk());
    let bar = progress.bar("files", Some(files.iter().map(|(_, file)| file.size).sum()));
    let runs: Vec<_> = files.chunk_by(|(_, a), (_, b)| a.shares_fragment_with(b)).collect();
    let contents: Vec<Vec<_>> = runs
        .par_iter()
        .with_max_len(1)
        .map(|run| {
            let cache = BlockCache::default();
            let read = |(position, file): &(usize, FileData)| {
                let path = entries.path(*position);
                let reader = FileReader::new(&volume, file, &cache);
                let content = content::read(path, file.size, &reader);
                if content.is_ok() && blocks == Blocks::All {
                    reader.verify_the_rest().with_context(|| path.to_owned())?;
                }
                bar.advance(file.size);
                content.with_context(|| path.to_owned())
            };
            run.iter().map(read).collect()
        })
        .collect();
    for ((position, file), content) in files.iter().zip(contents.into_iter().flatten()) {
        entries.set_size(*position, file.size);
        entries.set_content(*position, content?)?;
    }
    Ok(entries.finish())
}

fn list(volume: &Volume) -> Result<(Entries, Vec<(usize, FileData)>)> {
    let mut metadata = Metadata::new(volume);
    let (mut entries, mut files) = (Entries::default(), Vec::new());
    let mut first_names: FxHashMap<u64, String> = FxHashMap::default();
    let mut seen_dirs = FxHashSet::default();
    let mut file_bytes = 0u64;
    let mut pending = vec![(String::from("/"), volume.root)];
    while let Some((path, reference)) = pending.pop() {
        ensure!(path.len() <= limits::PATH_BYTES, "a path is longer than the limit");
        let inode = metadata.inode(reference).with_context(|| path.clone())?;
        let kind = match inode.kind {
            InodeKind::Directory { listing, is_opaque } => {
                ensure!(seen_dirs.insert(reference), "the directory {path} is inside itself");
                let children = metadata.children(listing).with_context(|| path.clone())?;
                ensure!(
                    pending.len() + children.len() <= limits::ENTRIES,
                    "it has more entries than the limit"
                );
                pending.extend(
                    children
                        .into_iter()
                        .rev()
                        .map(|(name, child)| (path::join(&path, &name), child)),
                );
                entries.push(path.clone(), inode.access, EntryKind::Directory)?;
                if !is_opaque {
                    continue;
                }
                EntryKind::Opaque
            }
            InodeKind::File { data, has_other_names } => {
                match has_other_names.then(|| first_names.entry(reference)) {
                    Some(Entry::Occupied(first)) => EntryKind::HardLink(first.get().clone()),
                    first => {
                        first.map(|first| first.or_insert_with(|| path.clone()));
                        file_bytes = file_bytes.saturating_add(data.stored_block_bytes());
                        ensure!(
                            file_bytes <= volume.expansion_limit(),
                            "its files expand past the limit"
                        );
                        files.push((entries.push(path, inode.access, EntryKind::Special)?, data));
                        continue;
                    }
                }
            }
            InodeKind::Symlink(target) => EntryKind::Symlink(target.into()),
            InodeKind::OverlayWhiteout => EntryKind::Whiteout,
            InodeKind::Special => EntryKind::Special,
        };
        entries.push(path, inode.access, kind)?;
    }
    Ok((entries, files))
}
