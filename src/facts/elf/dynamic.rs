//! The dynamic segment, and the tables that it points to.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use goblin::elf::dynamic::*;
use goblin::elf::program_header::PT_DYNAMIC;

use super::layout::Layout;
use super::view::{Result, View, damaged};
use crate::base::{limits, text};

const TABLE_TAGS: [u64; 10] = [
    DT_STRTAB,
    DT_SYMTAB,
    DT_HASH,
    DT_GNU_HASH,
    DT_VERSYM,
    DT_VERNEED,
    DT_VERDEF,
    DT_RELA,
    DT_REL,
    DT_JMPREL,
];

pub struct Dynamic<'a> {
    view: &'a dyn View,
    pub layout: &'a Layout,
    entries: Vec<(u64, u64)>,
}

impl<'a> Dynamic<'a> {
    pub fn read(view: &'a dyn View, layout: &'a Layout) -> Result<Option<Self>> {
        let Some(segment) = layout.of_type(PT_DYNAMIC).next_back() else { return Ok(None) };
        // The loader goes by the address, and a debug file has nothing behind it.
        let Some(mapped) = layout.locate(segment.p_vaddr) else { return Ok(None) };
        let (abi, word) = (layout.abi, layout.abi.word_size());
        let bytes = view.read(mapped.start, segment.p_filesz, "dynamic segment")?;
        let entries: Vec<_> = bytes
            .chunks_exact(2 * word)
            .map(|entry| (abi.field(entry, 0, word), abi.field(entry, word, word)))
            .take_while(|&(tag, _)| tag != DT_NULL)
            .take(limits::ELF_RECORDS + 1)
            .collect();
        if entries.len() > limits::ELF_RECORDS {
            let limit = limits::ELF_RECORDS;
            return Err(damaged(format!("it has more than the limit of {limit} dynamic entries")));
        }
        Ok(Some(Self { view, layout, entries }))
    }

    pub fn all(&self, wanted: u64) -> impl DoubleEndedIterator<Item = u64> {
        self.entries.iter().filter(move |(tag, _)| *tag == wanted).map(|&(_, value)| value)
    }

    pub fn get(&self, tag: u64) -> Option<u64> {
        self.all(tag).next_back()
    }

    pub fn has_flag(&self, tag: u64, flag: u64) -> bool {
        self.get(tag).is_some_and(|flags| flags & flag != 0)
    }

    /// The bytes from the table that `tag` points to up to the end of its segment.
    pub fn place(&self, tag: u64, what: &str) -> Result<Range<u64>> {
        let place = self.get(tag).and_then(|address| self.layout.locate(address));
        place.ok_or_else(|| damaged(format!("its {what} is not in any loaded segment")))
    }

    pub fn table(&self, tag: u64, skip: u64, len: u64, what: &str) -> Result<Cow<'a, [u8]>> {
        if len == 0 {
            return Ok(Cow::Borrowed(&[]));
        }
        self.view.read(self.place(tag, what)?.start.saturating_add(skip), len, what)
    }

    pub fn strings(&self) -> Result<Strings<'a>> {
        let place = self.place(DT_STRTAB, "string table")?;
        let len = self.get(DT_STRSZ).unwrap_or(u64::MAX).min(place.end - place.start);
        let bytes = self.table(DT_STRTAB, 0, len, "string table")?;
        Ok(Strings { bytes, budget: Cell::new(limits::ELF_NAME_BYTES) })
    }

    /// Ranges that are sure to hold every table: each runs to the next one or to its stated end.
    pub fn table_ranges(&self) -> Vec<Range<u64>> {
        let places: Vec<_> =
            TABLE_TAGS.iter().filter_map(|&tag| Some((tag, self.place(tag, "").ok()?))).collect();
        let extent = |(tag, place): &(u64, Range<u64>)| {
            let stated = match *tag {
                DT_STRTAB => self.get(DT_STRSZ),
                DT_RELA => self.get(DT_RELASZ),
                DT_REL => self.get(DT_RELSZ),
                DT_JMPREL => self.get(DT_PLTRELSZ),
                DT_VERNEED | DT_VERDEF => Some(limits::MIB),
                _ => None,
            };
            let later = places.iter().map(|(_, other)| other.start).filter(|&at| at > place.start);
            let len = stated.unwrap_or(later.min().unwrap_or(place.end) - place.start);
            place.start..place.end.min(place.start.saturating_add(len.min(limits::ELF_TABLE_BYTES)))
        };
        places.iter().map(extent).collect()
    }
}

pub struct Strings<'a> {
    bytes: Cow<'a, [u8]>,
    /// Many entries can point at one long string, so the table's size does not bound the work.
    budget: Cell<u64>,
}

impl Strings<'_> {
    pub fn bytes(&self, offset: u64) -> Result<&[u8]> {
        let rest = usize::try_from(offset).ok().and_then(|start| self.bytes.get(start..));
        let rest = rest.ok_or_else(|| damaged("a name lies outside its string table"))?;
        let name = &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())];
        let left = self.budget.get().checked_sub(name.len() as u64);
        self.budget.set(left.ok_or_else(|| damaged("its names are longer than the limit"))?);
        Ok(name)
    }

    pub fn text(&self, offset: u64) -> Result<String> {
        self.bytes(offset).map(text::decode)
    }
}
