//! Indexes a tar layer as it streams by, verifying it on the way.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::batch::{BATCHED_FILE_BYTES, Batch};
use super::compression::Compression;
use super::content::{self, Sniffed};
use super::entries::Entries;
use super::keep::Keep;
use super::memory::Lease;
use super::pipe::{discard, pipe};
use super::tar::{Member, MemberKind, TarReader};
use super::{Bar, Blob, ExpectedDigest, Silent, Verification};
use facts::base::digest::{Algorithm, Digest, Hasher};
use facts::base::limits::{self, ELF_PASSES};
use facts::base::path;
use facts::elf::{self, ElfError, KeptRanges};
use facts::image::{Content, DataKind, EntryKind, Layer};

/// For files whose tables were missed, by position in the layer: the ranges to keep next time.
type MissedRanges = BTreeMap<usize, Vec<Range<u64>>>;

pub struct Scanned {
    pub layer: Layer,
    stored: Option<Digest>,
    unpacked: Option<Digest>,
    size: u64,
}

impl Scanned {
    pub fn confirm(&self, expected: &ExpectedDigest) -> Result<()> {
        let actual = match expected {
            ExpectedDigest::Stored(_) => &self.stored,
            ExpectedDigest::Unpacked(_) => &self.unpacked,
        };
        expected.digest().confirm(actual.as_ref().context("its digest could not be verified")?)
    }
}

#[derive(Clone, Copy)]
struct Hashing {
    stored: Option<Algorithm>,
    unpacked: Option<Algorithm>,
}

pub fn scan_blob(
    blob: &dyn Blob,
    size: u64,
    expected: &ExpectedDigest,
    verification: Verification,
    bar: &dyn Bar,
) -> Result<Layer> {
    let hashing = match expected {
        ExpectedDigest::Stored(digest) => {
            let unpacked = (verification >= Verification::DiffIds).then_some(Algorithm::Sha256);
            Hashing { stored: Some(digest.algorithm()), unpacked }
        }
        ExpectedDigest::Unpacked(digest) => {
            Hashing { stored: None, unpacked: Some(digest.algorithm()) }
        }
    };
    // One byte more shows a blob that is too long, without reading an endless one.
    let scanned = scan(&mut blob.open()?.take(size.saturating_add(1)), Some(blob), hashing, bar)?;
    ensure!(scanned.size == size, "it has {} bytes where {size} are expected", scanned.size);
    scanned.confirm(expected)?;
    Ok(scanned.layer)
}

/// Indexes an archive member before the manifest says what vouches for it. Without `again`, large
/// ELF files go through a temporary file.
pub fn scan_member(
    input: &mut (dyn Read + Send),
    again: Option<&dyn Blob>,
    algorithm: Algorithm,
    bar: &dyn Bar,
) -> Result<Scanned> {
    scan(input, again, Hashing { stored: Some(algorithm), unpacked: Some(Algorithm::Sha256) }, bar)
}

/// Indexes a blob that passes by once, and gives its digest. `None` if that takes a second pass.
pub fn scan_upload(input: &mut (dyn Read + Send)) -> Option<(Digest, Layer)> {
    let hashing = Hashing { stored: Some(Algorithm::Sha256), unpacked: Some(Algorithm::Sha256) };
    let passed = pass(input, hashing, Supply::Upload, &mut MissedRanges::new(), &Silent);
    let (scanned, _) = passed.ok().filter(|(_, is_incomplete)| !is_incomplete)?;
    Some((scanned.stored?, scanned.layer))
}

/// Where the bytes come from, which decides how large files are held.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Supply {
    Repeatable,
    Once,
    /// Its client sets the pace, so it takes none of the memory that checks wait for.
    Upload,
}

impl Supply {
    fn lease(self, size: u64) -> Option<Lease> {
        if self == Self::Upload { None } else { Lease::for_file(size) }
    }
}

fn scan(
    input: &mut (dyn Read + Send),
    again: Option<&dyn Blob>,
    hashing: Hashing,
    bar: &dyn Bar,
) -> Result<Scanned> {
    let mut missed = MissedRanges::new();
    let supply = if again.is_some() { Supply::Repeatable } else { Supply::Once };
    let (mut scanned, mut is_incomplete) = pass(input, hashing, supply, &mut missed, bar)?;
    for _ in 1..ELF_PASSES {
        if is_incomplete && let Some(blob) = again {
            (scanned, is_incomplete) =
                pass(&mut blob.open()?, hashing, supply, &mut missed, &Silent)?;
        }
    }
    ensure!(!is_incomplete, "the tables of an ELF file could not be read in {ELF_PASSES} passes");
    Ok(scanned)
}

/// Also says whether another pass is needed.
fn pass(
    input: &mut (dyn Read + Send),
    hashing: Hashing,
    supply: Supply,
    missed: &mut MissedRanges,
    bar: &dyn Bar,
) -> Result<(Scanned, bool)> {
    let mut head = Vec::new();
    input.take(512).read_to_end(&mut head)?;
    let compression = Compression::from_magic(&head);
    let algorithms = match compression {
        Some(_) => [hashing.stored, hashing.unpacked],
        None => [hashing.stored.or(hashing.unpacked), None],
    };
    let ([mut stored, mut unpacked], mut size) = (algorithms.map(|it| it.map(Hasher::new)), 0);
    let mut indexer = Indexer { kept: KeptRanges::default(), supply, missed, is_incomplete: false };
    let layer = std::thread::scope(|scope| {
        let mut tar = pipe(scope, head.as_slice().chain(input)).watched(scope, |bytes| {
            stored.iter_mut().for_each(|hasher| hasher.update(bytes));
            size += bytes.len() as u64;
            bar.advance(bytes.len() as u64);
        });
        if let Some(compression) = compression {
            tar = pipe(scope, compression.decode(tar)?);
        }
        if let Some(hasher) = &mut unpacked {
            tar = tar.watched(scope, |bytes| hasher.update(bytes));
        }
        let layer = indexer.index(&mut tar)?;
        // Checksums and digests cover what follows the last entry too.
        discard(&mut tar, u64::MAX)?;
        anyhow::Ok(layer)
    })?;
    let stored = stored.map(Hasher::finish);
    let unpacked =
        if compression.is_some() { unpacked.map(Hasher::finish) } else { stored.clone() };
    let layer = Layer { diff_id: unpacked.clone(), ..layer };
    Ok((Scanned { layer, stored, unpacked, size }, indexer.is_incomplete))
}

enum Indexed {
    Done(Content),
    Unparsed(Keep, Vec<u8>),
}

struct Indexer<'a> {
    /// For small files; large ones lease theirs.
    kept: KeptRanges,
    supply: Supply,
    missed: &'a mut MissedRanges,
    is_incomplete: bool,
}

impl Indexer<'_> {
    fn index(&mut self, input: &mut dyn BufRead) -> Result<Layer> {
        let mut tar = TarReader::new(input);
        let (mut entries, mut batch) = (Entries::default(), Batch::default());
        let mut sparse_bytes = 0u64;
        for position in 0.. {
            let Some(member) = tar.next_member()? else { break };
            let (mut path, mut unparsed) = (path::clean(&member.path), None);
            let kind = match (path::file_name(&path).strip_prefix(".wh."), &member.kind) {
                (Some(".wh..opq"), _) => {
                    path = path::parent(&path).to_owned();
                    EntryKind::Opaque
                }
                (Some("" | "." | ".."), _) => bail!("the whiteout {path} names no file"),
                (Some(name), _) => {
                    path = path::join(path::parent(&path), name);
                    EntryKind::Whiteout
                }
                (None, MemberKind::File) => {
                    let content = self.file(&path, &member, position, &mut tar, &mut sparse_bytes);
                    EntryKind::File(match content.with_context(|| path.clone())? {
                        Indexed::Done(content) => content,
                        Indexed::Unparsed(keep, bytes) => {
                            unparsed = Some((keep, bytes));
                            Content::Data(DataKind::Other)
                        }
                    })
                }
                (None, MemberKind::Directory) => EntryKind::Directory,
                (None, MemberKind::Symlink(target)) => EntryKind::Symlink(target.as_str().into()),
                (None, MemberKind::HardLink(target)) => EntryKind::HardLink(path::clean(target)),
                (None, MemberKind::OverlayWhiteout) => EntryKind::Whiteout,
                (None, MemberKind::Special) => EntryKind::Special,
            };
            let size = if matches!(kind, EntryKind::File(_)) { member.size } else { 0 };
            let added = entries.push(path, member.access, kind)?;
            entries.set_size(added, size);
            if let Some((keep, bytes)) = unparsed {
                batch.add(&mut entries, added, keep, bytes)?;
            }
        }
        batch.parse(&mut entries)?;
        Ok(entries.finish())
    }

    fn file(
        &mut self,
        path: &str,
        member: &Member,
        position: usize,
        tar: &mut TarReader<&mut dyn BufRead>,
        sparse_bytes: &mut u64,
    ) -> Result<Indexed> {
        let size = member.size;
        let mut file = tar.content(member);
        let head = read_more(&mut file, Vec::new(), size.min(super::keep::HEAD_BYTES))?;
        let sniffed = content::sniff(path, size, &head);
        if member.is_sparse() && !matches!(sniffed, Sniffed::Known(_)) {
            *sparse_bytes = sparse_bytes.saturating_add(size);
            ensure!(
                *sparse_bytes <= limits::FREE_EXPANSION_BYTES,
                "sparse files expand past the limit"
            );
        }
        match sniffed {
            Sniffed::Known(content) => Ok(Indexed::Done(content)),
            Sniffed::Keep(keep) => {
                let size = keep.checked_size(size)?;
                let _lease = self.supply.lease(size);
                let bytes = read_more(&mut file, head, size)?;
                if size <= BATCHED_FILE_BYTES {
                    return Ok(Indexed::Unparsed(keep, bytes));
                }
                Ok(Indexed::Done(keep.content(path, &bytes)))
            }
            Sniffed::Elf => {
                let mut file = head.as_slice().chain(file);
                let mut lease = self.supply.lease(size);
                let kept = lease.as_mut().map_or(&mut self.kept, |lease| &mut lease.0);
                let indexed = if self.supply != Supply::Once || size <= KeptRanges::WHOLE_BYTES {
                    let is_only_pass = self.supply != Supply::Repeatable;
                    let mut also = KeptRanges::first_wanted(path::file_name(path), is_only_pass);
                    also.extend(self.missed.get(&position).into_iter().flatten().cloned());
                    elf::index_stream(&mut file, size, &also, kept)
                } else {
                    elf::index(&spool(&mut file).context("cannot write a temporary file")?, size)
                };
                if let Err(ElfError::NotKept(ranges)) = indexed {
                    self.missed.entry(position).or_default().extend(ranges);
                    self.is_incomplete = true;
                    return Ok(Indexed::Done(Content::Data(DataKind::Other)));
                }
                Ok(Indexed::Done(content::of_elf(indexed, &head)?))
            }
        }
    }
}

/// Extends `bytes` to `len`.
fn read_more(file: &mut dyn Read, mut bytes: Vec<u8>, len: u64) -> Result<Vec<u8>> {
    let more = len - bytes.len() as u64;
    bytes.reserve_exact(more as usize);
    ensure!(
        file.take(more).read_to_end(&mut bytes)? as u64 == more,
        "the tar is cut short inside it"
    );
    Ok(bytes)
}

/// The file has no name, so nothing is left behind however the process ends.
fn spool(file: &mut dyn BufRead) -> io::Result<std::fs::File> {
    let mut spool = tempfile::tempfile()?;
    while let piece @ [_, ..] = file.fill_buf()? {
        spool.write_all(piece)?;
        let len = piece.len();
        file.consume(len);
    }
    Ok(spool)
}
