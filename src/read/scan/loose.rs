//! A wheel or a single ELF file, as the one layer of an image.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use zip::ZipArchive;

use super::content::{self, Sniffed};
use super::entries::Entries;
use super::keep::HEAD_BYTES;
use super::memory::Lease;
use facts::base::read_at::{ReadAt, Span};
use facts::base::{limits, path};
use facts::elf::{self, ElfError, KeptRanges};
use facts::image::{Access, Content, DataKind, EntryKind, Layer};

/// `EM_CUDA` and `EM_AMDGPU`.
const GPU_MACHINES: [u16; 2] = [190, 224];

pub fn elf(name: &str, file: &Span) -> Result<Layer> {
    let (mut entries, file_path) = (Entries::default(), path::join("/", name));
    let content = content::read(&file_path, file.len(), file)?;
    if let Content::DamagedElf(damage) = &content {
        bail!("it is a damaged ELF file: {}", damage.reason);
    }
    if let Content::Elf(object) = &content {
        ensure!(
            !GPU_MACHINES.contains(&object.abi.machine),
            "it is bare code for a GPU; give the program, library or wheel that loads it"
        );
    }
    let position = entries.push(file_path, Access::PUBLIC, EntryKind::File(content))?;
    entries.set_size(position, file.len());
    Ok(entries.finish())
}

/// Its files lie at the root, as they would in `site-packages`.
pub fn wheel(file: &Span) -> Result<Layer> {
    let zip = ZipArchive::new(Seekable { file, at: 0 });
    let mut zip = zip.context("it is a damaged or incomplete zip file")?;
    let is_wheel = zip.file_names().flatten().any(|name| name.ends_with(".dist-info/WHEEL"));
    ensure!(is_wheel, "it is a zip file, but no wheel: it has no .dist-info/WHEEL");
    let mut members = Vec::new();
    // Members may overlap, so deflate's own ratio is no bound on all of them together.
    let mut room = limits::FREE_EXPANSION_BYTES.max(file.len().saturating_mul(limits::WHEEL_RATIO));
    for index in 0..zip.len() {
        let member = zip.by_index_raw(index)?;
        let (name, size) = (path::clean(&member.name()?), member.size());
        if member.is_dir() {
            continue;
        }
        room = room.checked_sub(size).context("it unpacks to more than the limit")?;
        members.push((index, name, size));
    }
    let contents: Vec<_> = (members.par_iter())
        .map(|(index, name, size)| read_member(&mut zip.clone(), *index, name, *size))
        .collect();
    let mut entries = Entries::default();
    for ((_, name, size), content) in members.into_iter().zip(contents) {
        let kind = EntryKind::File(content.with_context(|| name.clone())?);
        let position = entries.push(name, Access::PUBLIC, kind)?;
        entries.set_size(position, size);
    }
    Ok(entries.finish())
}

/// Each clone has a position of its own, so that members can be read side by side.
#[derive(Clone)]
struct Seekable<'f> {
    file: &'f Span,
    at: u64,
}

impl Read for Seekable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.len().saturating_sub(self.at).min(buffer.len() as u64) as usize;
        self.file.fill_at(&mut buffer[..len], self.at.min(self.file.len()))?;
        self.at += len as u64;
        Ok(len)
    }
}

impl Seek for Seekable<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.file.len().checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

fn read_member(
    zip: &mut ZipArchive<Seekable>,
    index: usize,
    name: &str,
    size: u64,
) -> Result<Content> {
    let (mut lease, mut small) = (Lease::for_file(size), KeptRanges::default());
    let kept = lease.as_mut().map_or(&mut small, |lease| &mut lease.0);
    let mut also = KeptRanges::first_wanted(path::file_name(name), false);
    for _ in 0..limits::ELF_PASSES {
        let (mut member, mut head) = (zip.by_index(index)?, Vec::new());
        member.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        match content::sniff(name, size, &head) {
            Sniffed::Known(content) => return Ok(content),
            // The metadata names the package. Its Python code has no bearing on its GPU code.
            Sniffed::Keep(keep) if name.contains(".dist-info/") => {
                member.take(keep.checked_size(size)?).read_to_end(&mut head)?;
                return Ok(keep.content(name, &head));
            }
            Sniffed::Keep(_) => return Ok(Content::Data(DataKind::Other)),
            Sniffed::Elf => {}
        }
        let mut whole = BufReader::with_capacity(256 * 1024, head.as_slice().chain(member));
        match elf::index_stream(&mut whole, size, &also, kept) {
            Err(ElfError::NotKept(ranges)) => also.extend(ranges),
            indexed => {
                // The checksum is only compared at the end of a member.
                io::copy(&mut whole.take(size + 1), &mut io::sink())?;
                return Ok(content::of_elf(indexed, &head)?);
            }
        }
    }
    bail!("its tables are scattered over more places than the limit")
}
