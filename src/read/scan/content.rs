//! Decides from a file's name and first bytes what is to be known of it.

use std::io;
use std::sync::Arc;

use anyhow::Result;
use memchr::memmem;

use super::keep::{self, HEAD_BYTES, Keep};
use super::memory::Lease;
use facts::base::path;
use facts::base::read_at::ReadAt;
use facts::elf::{self, Abi, ElfError, Object};
use facts::image::{Content, Damage, DataKind};

pub enum Sniffed {
    Known(Content),
    /// The whole file is needed.
    Keep(Keep),
    Elf,
}

pub fn sniff(path: &str, size: u64, head: &[u8]) -> Sniffed {
    if size == 0 {
        Sniffed::Known(Content::Data(DataKind::Empty))
    } else if head.starts_with(elf::MAGIC) {
        Sniffed::Elf
    } else if let Some(keep) = Keep::for_file(path, size, head) {
        Sniffed::Keep(keep)
    } else if head.starts_with(b"#!") {
        Sniffed::Known(Content::Script(Arc::new(keep::script(head))))
    } else {
        Sniffed::Known(Content::Data(data_kind(path, head)))
    }
}

fn data_kind(path: &str, head: &[u8]) -> DataKind {
    let is_text = !head.contains(&0);
    let is_named_library = || path::split_soname(path::file_name(path)).is_some();
    let marks = ["GNU ld script", "GROUP", "INPUT", "OUTPUT_FORMAT"];
    match head {
        [0xef, 0xbb, 0xbf, b'#', b'!', ..] => DataKind::ScriptWithBom,
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] => DataKind::ForeignProgram,
        [b'M', b'Z', ..] if !is_text => DataKind::ForeignProgram,
        _ if !is_text => DataKind::Other,
        _ if head.starts_with(keep::GIT_LFS) => DataKind::GitLfsPointer,
        _ if is_named_library()
            && marks.iter().any(|m| memmem::find(head, m.as_bytes()).is_some()) =>
        {
            DataKind::LinkerScript
        }
        _ => DataKind::Text,
    }
}

/// A damaged file is a fact about the image; failing to read one is an error.
pub fn of_elf(indexed: Result<Object, ElfError>, head: &[u8]) -> io::Result<Content> {
    match indexed {
        Ok(object) => Ok(Content::Elf(Arc::new(object))),
        Err(ElfError::Damaged(reason)) => {
            Ok(Content::DamagedElf(Arc::new(Damage { abi: Abi::of(head), reason })))
        }
        Err(ElfError::Io(error)) => Err(error),
        Err(error @ ElfError::NotKept(_)) => Err(io::Error::other(error)),
    }
}

/// The content of a file that can be read at any offset.
pub fn read(path: &str, size: u64, file: &dyn ReadAt) -> Result<Content> {
    let head = file.vec_at(0, size.min(HEAD_BYTES) as usize)?;
    Ok(match sniff(path, size, &head) {
        Sniffed::Known(content) => content,
        Sniffed::Keep(keep) => {
            let size = keep.checked_size(size)?;
            let _lease = Lease::for_file(size);
            keep.content(path, &file.vec_at(0, size as usize)?)
        }
        Sniffed::Elf => of_elf(elf::index(file, size), &head)?,
    })
}
