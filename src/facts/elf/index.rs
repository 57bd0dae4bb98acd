//! From a file's bytes to its `Object`.

use goblin::elf::dynamic::*;
use goblin::elf::header::ET_EXEC;
use goblin::elf::program_header::{PT_INTERP, PT_LOAD};

use super::dynamic::Dynamic;
use super::layout::{Layout, file_range, section_range};
use super::sweep::Sweep;
use super::view::{ElfError, Result, View, WholeFile, damaged};
use super::{Kind, Object, ldso, notes, rocm, symbols};
use crate::base::limits::{self, MIB};
use crate::base::read_at::ReadAt;
use crate::base::text;

/// No larger than a squashfs block, so that little of a skipped payload is decompressed.
const PIECE_BYTES: u64 = 32 * 1024;
const LOADER_BYTES: u64 = 4 * MIB;

/// Indexes a file that can be read at any offset. Code and GPU payloads are not read.
pub fn index(file: &dyn ReadAt, size: u64) -> Result<Object> {
    let view = WholeFile { file, size };
    let layout = Layout::read(&view)?;
    let mut object = tables(&view, &layout, &mut |_| {})?;
    if !layout.is_loadable() {
        return Ok(object);
    }
    let sections = layout.sections(&view)?;
    let mut sweep = Sweep::new(layout.abi);
    let mut buffer = vec![0; PIECE_BYTES.min(size) as usize];
    let mut feed = |sweep: &mut Sweep, range: std::ops::Range<u64>| {
        let (mut at, end) = (range.start, range.end.min(size));
        while at.max(sweep.resumes_at()) < end {
            at = at.max(sweep.resumes_at());
            let piece = &mut buffer[..(end - at).min(PIECE_BYTES - at % PIECE_BYTES) as usize];
            file.fill_at(piece, at)?;
            sweep.feed(at, piece);
            at += piece.len() as u64;
        }
        Result::Ok(())
    };
    let mut ranges = layout.data_ranges(&sections, size);
    let names = sections.get(usize::from(layout.header.e_shstrndx)).map(section_range);
    ranges.extend(names);
    ranges.sort_by_key(|range| range.start);
    for range in ranges {
        feed(&mut sweep, range)?;
    }
    sweep.finish(&view, &layout, &sections, &mut object)?;
    Ok(object)
}

/// The names that a library defines, which an `Object` keeps only as hashes.
pub fn exported_names(file: &dyn ReadAt, size: u64) -> Result<Vec<String>> {
    let view = WholeFile { file, size };
    let mut names = Vec::new();
    tables(&view, &Layout::read(&view)?, &mut |name| names.push(text::decode(name)))?;
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// Everything that the headers and the dynamic tables say.
pub(super) fn tables(
    view: &dyn View,
    layout: &Layout,
    each_export: &mut dyn FnMut(&[u8]),
) -> Result<Object> {
    let mut object = Object { abi: layout.abi, size: view.size(), ..Object::default() };
    if !layout.is_loadable() {
        return Ok(Object { kind: Kind::Unloadable, ..object });
    }
    if layout.of_type(PT_LOAD).any(|segment| file_range(segment).end > view.size()) {
        return Err(damaged("it is cut short: a segment lies past the end"));
    }
    object.kind = if layout.header.e_type == ET_EXEC { Kind::Executable } else { Kind::Shared };
    object.stack = layout.stack();
    object.flaw = layout.flaw();
    if let Some(segment) = layout.of_type(PT_INTERP).next() {
        let len = segment.p_filesz.min(limits::PATH_BYTES as u64);
        let path = text::decode_c(&view.read(segment.p_offset, len, "interpreter's name")?);
        object.interpreter = Some(path).filter(|path| !path.is_empty());
    }
    object.largest_page = layout.largest_page();
    let notes = notes::read(view, layout)?;
    object.cpu_level = notes.cpu_level;
    (object.dlopen_notes, object.compat_hosts) = (notes.dlopen, notes.compat_hosts);
    if let Some(dynamic) = Dynamic::read(view, layout)? {
        read_dynamic(&dynamic, &mut object, each_export).map_err(|error| match error {
            ElfError::NotKept(missed) => {
                ElfError::NotKept([missed, dynamic.table_ranges()].concat())
            }
            other => other,
        })?;
    }
    if object.soname.as_deref().is_some_and(ldso::is_loader) {
        let bytes = view.read(0, view.size().min(LOADER_BYTES), "data")?;
        object.loader = Some(ldso::read(&bytes));
        object.cpu_level = object.cpu_level.max(ldso::cpu_level(&bytes));
    }
    rocm::read(view, &mut object)?;
    Ok(object)
}

fn read_dynamic(
    dynamic: &Dynamic,
    object: &mut Object,
    each_export: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    object.is_dynamic = true;
    if object.kind == Kind::Shared && dynamic.has_flag(DT_FLAGS_1, DF_1_PIE) {
        object.kind = Kind::PositionIndependent;
    }
    object.binds_now = dynamic.get(DT_BIND_NOW).is_some()
        || dynamic.has_flag(DT_FLAGS, DF_BIND_NOW)
        || dynamic.has_flag(DT_FLAGS_1, DF_1_NOW);
    object.skips_default_dirs = dynamic.has_flag(DT_FLAGS_1, DF_1_NODEFLIB);
    if dynamic.get(DT_STRTAB).is_none() {
        return Ok(());
    }
    let strings = dynamic.strings()?;
    let text_of = |tag| dynamic.get(tag).map(|offset| strings.text(offset)).transpose();
    object.soname = text_of(DT_SONAME)?;
    object.rpath = text_of(DT_RPATH)?;
    object.runpath = text_of(DT_RUNPATH)?;
    object.needed = dynamic.all(DT_NEEDED).map(|at| strings.text(at)).collect::<Result<_>>()?;
    symbols::read(dynamic, &strings, object, each_export)
}
