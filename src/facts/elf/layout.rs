//! The ELF header, the segments and the sections: where things lie in the file.

use std::ops::Range;

use goblin::container::{Container, Ctx, Endian};
use goblin::elf::header::{self, Header};
use goblin::elf::program_header::{self as ph, ProgramHeader};
use goblin::elf::section_header::{self as sh, SectionHeader};
use serde::{Deserialize, Serialize};

use super::abi::{Abi, ByteOrder, Class};
use super::view::{ElfError, Result, View, damaged};

const PAGE: u64 = 4096;
/// One above the highest `EI_ABIVERSION` that glibc accepts with the GNU OS ABI.
const GNU_ABI_VERSIONS: u8 = 4;

pub struct Layout {
    pub abi: Abi,
    pub header: Header,
    pub segments: Vec<ProgramHeader>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stack {
    #[default]
    Plain,
    Executable,
    /// No `PT_GNU_STACK`: the architecture's default applies.
    Unstated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    OsAbi,
    AbiVersion,
    Misaligned,
}

impl Abi {
    pub(super) fn ctx(self) -> Ctx {
        let container =
            if self.class == Class::Bits64 { Container::Big } else { Container::Little };
        Ctx::new(container, if self.order == ByteOrder::Big { Endian::Big } else { Endian::Little })
    }

    pub(super) fn word_size(self) -> usize {
        if self.class == Class::Bits64 { 8 } else { 4 }
    }

    /// The unsigned field of `size` bytes at `offset`; bytes past the end read as absent.
    pub(super) fn field(self, record: &[u8], offset: usize, size: usize) -> u64 {
        let bytes = record.get(offset..offset + size).unwrap_or_default().iter();
        let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        if self.order == ByteOrder::Big { bytes.fold(0, push) } else { bytes.rev().fold(0, push) }
    }
}

pub fn file_range(segment: &ProgramHeader) -> Range<u64> {
    segment.p_offset..segment.p_offset.saturating_add(segment.p_filesz)
}

pub fn section_range(section: &SectionHeader) -> Range<u64> {
    section.sh_offset..section.sh_offset.saturating_add(section.sh_size)
}

impl Layout {
    pub fn read(view: &dyn View) -> Result<Self> {
        let head = view.read(0, view.size().min(64), "header")?;
        let abi =
            Abi::of(&head).ok_or_else(|| damaged("its ELF header is cut short or invalid"))?;
        let header = goblin::elf::Elf::parse_header(&head)?;
        let mut layout = Self { abi, header, segments: Vec::new() };
        if layout.is_loadable() {
            let (count, entry) = (usize::from(header.e_phnum), ProgramHeader::size(abi.ctx()));
            if count > 0 && usize::from(header.e_phentsize) != entry {
                return Err(damaged("its program headers have the wrong size"));
            }
            let table =
                view.read(header.e_phoff, (count * entry) as u64, "program header table")?;
            layout.segments = ProgramHeader::parse(&table, 0, count, abi.ctx())?;
        }
        Ok(layout)
    }

    pub fn is_loadable(&self) -> bool {
        matches!(self.header.e_type, header::ET_EXEC | header::ET_DYN)
            && !matches!(self.header.e_machine, header::EM_CUDA | header::EM_AMDGPU)
    }

    /// Segments of one type that have bytes in the file; in a debug file most have none.
    pub fn of_type(&self, kind: u32) -> impl DoubleEndedIterator<Item = &ProgramHeader> {
        self.segments.iter().filter(move |segment| segment.p_type == kind && segment.p_filesz > 0)
    }

    /// The file's bytes from a virtual address to the end of its segment.
    pub fn locate(&self, address: u64) -> Option<Range<u64>> {
        self.of_type(ph::PT_LOAD).rev().find_map(|segment| {
            let inside = address.checked_sub(segment.p_vaddr).filter(|&n| n < segment.p_filesz)?;
            Some(segment.p_offset.checked_add(inside)?..file_range(segment).end)
        })
    }

    pub fn stack(&self) -> Stack {
        match self.segments.iter().rfind(|segment| segment.p_type == ph::PT_GNU_STACK) {
            Some(segment) if segment.is_executable() => Stack::Executable,
            Some(_) => Stack::Plain,
            None => Stack::Unstated,
        }
    }

    pub fn flaw(&self) -> Option<Flaw> {
        let ident = &self.header.e_ident;
        let (os, version) = (ident[header::EI_OSABI], ident[header::EI_ABIVERSION]);
        let is_arm_eabi = self.abi.machine == header::EM_ARM && os == header::ELFOSABI_ARM_AEABI;
        let is_misaligned = |segment: &ProgramHeader| {
            segment.p_type == ph::PT_LOAD && segment.p_vaddr % PAGE != segment.p_offset % PAGE
        };
        if !matches!(os, header::ELFOSABI_NONE | header::ELFOSABI_GNU) && !is_arm_eabi {
            Some(Flaw::OsAbi)
        } else if version != 0 && (os != header::ELFOSABI_GNU || version >= GNU_ABI_VERSIONS) {
            Some(Flaw::AbiVersion)
        } else {
            self.segments.iter().any(is_misaligned).then_some(Flaw::Misaligned)
        }
    }

    /// A segment's address and its offset must agree modulo the page size.
    pub fn largest_page(&self) -> Option<u32> {
        let shifts = self.of_type(ph::PT_LOAD).map(|it| it.p_vaddr.wrapping_sub(it.p_offset));
        let bits = shifts.map(u64::trailing_zeros).min()?;
        (bits < 16).then(|| 1 << bits)
    }

    pub fn section_table(&self) -> Range<u64> {
        let len = usize::from(self.header.e_shnum) * SectionHeader::size(self.abi.ctx());
        self.header.e_shoff..self.header.e_shoff.saturating_add(len as u64)
    }

    /// The loader never reads section headers, so a damaged table is the same as none.
    pub fn sections(&self, view: &dyn View) -> Result<Vec<SectionHeader>> {
        let table = self.section_table();
        let count = usize::from(self.header.e_shnum);
        match view.read(table.start, table.end - table.start, "section table") {
            Ok(bytes) if count > 0 && table.start > 0 => {
                Ok(SectionHeader::parse_from(&bytes, 0, count, self.abi.ctx()).unwrap_or_default())
            }
            Ok(_) | Err(ElfError::Damaged(_)) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// The parts of the file that are loaded as data, in order and without overlap.
    pub fn data_ranges(&self, sections: &[SectionHeader], size: u64) -> Vec<Range<u64>> {
        let is_data = |section: &&SectionHeader| {
            section.sh_type == sh::SHT_PROGBITS && section.is_alloc() && !section.is_executable()
        };
        let ranges = match sections {
            [] => self.of_type(ph::PT_LOAD).map(file_range).collect(),
            _ => sections.iter().filter(is_data).map(section_range).collect(),
        };
        merged(ranges, size)
    }
}

/// Sorts ranges, joins those that touch and cuts them to `size`.
pub fn merged(mut ranges: Vec<Range<u64>>, size: u64) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<u64>> = Vec::new();
    for range in ranges.into_iter().map(|range| range.start..range.end.min(size)) {
        match merged.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}
