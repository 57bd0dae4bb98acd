//! Reads the symbol, version, hash and relocation tables into an object's imports and exports.

use goblin::elf::dynamic::*;
use goblin::elf::program_header::PT_TLS;
use goblin::elf::section_header::{SHN_ABS, SHN_UNDEF};
use goblin::elf::sym::{self, Sym, Symtab};
use goblin::elf::{header, reloc};

use super::{Binding, HIDDEN, Import, SymbolHash, VersionNeed, string_function};
use crate::base::{limits, text};
use crate::elf::dynamic::{Dynamic, Strings};
use crate::elf::view::{Result, damaged};
use crate::elf::{Abi, Class, Object};

const VER_FLG_BASE: u64 = 1;
const VER_FLG_WEAK: u64 = 2;

/// Fills in the object's versions, imports and exports. `each_export` sees every exported name.
pub fn read(
    dynamic: &Dynamic,
    strings: &Strings,
    object: &mut Object,
    each_export: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    if dynamic.get(DT_SYMTAB).is_none() {
        return Ok(());
    }
    let abi = dynamic.layout.abi;
    let need_indexes = read_versions(dynamic, strings, object)?;
    let hashed = hashed_symbols(dynamic)?;
    let mut thread_offsets = Vec::new();
    let references = references(dynamic, &mut thread_offsets)?;
    let own_block = dynamic.layout.segments.iter().find(|it| it.p_type == PT_TLS);
    let own_block = own_block.map(|it| it.p_memsz);
    object.static_tls = own_block.filter(|_| thread_offsets.contains(&0));
    let count = hashed.end.max(references.last().map_or(0, |&(index, _)| index + 1));
    if count == 0 {
        return Ok(());
    }
    let entry_size = Sym::size(abi.ctx().container) as u64;
    let table = dynamic.table(DT_SYMTAB, 0, count.saturating_mul(entry_size), "symbol table")?;
    let symbols = Symtab::parse(&table, 0, count as usize, abi.ctx())?;
    let version_bytes = if dynamic.get(DT_VERSYM).is_some() { count * 2 } else { 0 };
    let versions = dynamic.table(DT_VERSYM, 0, version_bytes, "version table")?;
    let version_of = |index: u64| abi.field(&versions, index as usize * 2, 2);

    let is_own = |index: &u64| {
        symbols.get(*index as usize).is_some_and(|it| it.st_shndx != SHN_UNDEF as usize)
    };
    object.static_tls =
        object.static_tls.or(own_block.filter(|_| thread_offsets.iter().any(is_own)));
    for (index, binding) in references {
        let Some(symbol) = symbols.get(index as usize) else { continue };
        let is_foreign = symbol.st_shndx == SHN_UNDEF as usize || binding == Binding::Copy;
        let binding = match (symbol.st_bind(), is_foreign, version_of(index) as u16) {
            (sym::STB_WEAK, true, 2..) => Some(Binding::Weak),
            (sym::STB_WEAK | sym::STB_LOCAL, ..) | (_, false, ..HIDDEN) => None,
            (_, false, _) => Some(Binding::OwnHidden),
            (_, true, _) => Some(binding),
        };
        if let Some(binding) = binding {
            let name = strings.bytes(symbol.st_name as u64)?;
            let wanted = version_of(index) as u16 & !HIDDEN;
            let version = need_indexes.iter().position(|&n| n == wanted).map(|n| n as u16);
            let hash = SymbolHash::of(name);
            object.imports.push(Import { name: text::decode(name), hash, version, binding });
        }
    }
    let exports = &mut object.exports;
    for index in hashed {
        let Some(symbol) = symbols.get(index as usize).filter(is_exported) else { continue };
        let name = strings.bytes(symbol.st_name as u64)?;
        each_export(name);
        exports.symbols.push(SymbolHash::of(name).0 | version_of(index));
        exports.string_functions.extend(string_function(name).map(|(key, _)| key));
    }
    for keys in [&mut exports.symbols, &mut exports.string_functions] {
        keys.sort_unstable();
        keys.dedup();
        keys.shrink_to_fit();
    }
    Ok(())
}

fn is_exported(symbol: &Sym) -> bool {
    let has_value = symbol.st_value != 0
        || symbol.st_shndx == SHN_ABS as usize
        || symbol.st_type() == sym::STT_TLS;
    has_value
        && symbol.st_shndx != SHN_UNDEF as usize
        && symbol.st_bind() != sym::STB_LOCAL
        && !matches!(symbol.st_visibility(), sym::STV_HIDDEN | sym::STV_INTERNAL)
}

/// Returns the version index of each entry of `version_needs`.
fn read_versions(dynamic: &Dynamic, strings: &Strings, object: &mut Object) -> Result<Vec<u16>> {
    let abi = dynamic.layout.abi;
    let mut budget = limits::ELF_RECORDS;
    // Each record ends with the distance to the next.
    let mut chain = |tag: u64, start: u64, size: usize| {
        let mut records = Vec::new();
        let mut next = dynamic.get(tag).map(|_| start);
        while let Some(at) = next {
            let left = budget.checked_sub(1);
            budget = left.ok_or_else(|| damaged("it has more version records than the limit"))?;
            let record = dynamic.table(tag, at, size as u64, "version table")?;
            next = Some(abi.field(&record, size - 4, 4)).filter(|&n| n > 0).map(|n| at + n);
            records.push((at, record));
        }
        Result::Ok(records)
    };
    let mut named = Vec::new();
    for (at, file) in chain(DT_VERNEED, 0, 16)? {
        for (_, need) in chain(DT_VERNEED, at + abi.field(&file, 8, 4), 16)? {
            let name = strings.text(abi.field(&need, 8, 4))?;
            named.push((abi.field(&need, 6, 2) as u16 & !HIDDEN, name.clone()));
            let is_weak = abi.field(&need, 4, 2) & VER_FLG_WEAK != 0;
            let file = strings.text(abi.field(&file, 4, 4))?;
            object.version_needs.push(VersionNeed { file, name, is_weak });
        }
    }
    let need_indexes = named.iter().map(|(index, _)| *index).collect();
    for (at, definition) in chain(DT_VERDEF, 0, 20)? {
        let aux =
            dynamic.table(DT_VERDEF, at + abi.field(&definition, 12, 4), 8, "version table")?;
        let name = strings.text(abi.field(&aux, 0, 4))?;
        let is_base = abi.field(&definition, 2, 2) & VER_FLG_BASE != 0;
        let index = abi.field(&definition, 4, 2) as u16 & !HIDDEN;
        named.push((index, if is_base { String::new() } else { name.clone() }));
        object.exports.defined_versions.get_or_insert_default().push(name);
    }
    let names = &mut object.exports.version_names;
    for (index, name) in named {
        names.resize(names.len().max(usize::from(index) + 1), String::new());
        names[usize::from(index)] = name;
    }
    Ok(need_indexes)
}

/// The symbol indexes that a lookup can reach.
fn hashed_symbols(dynamic: &Dynamic) -> Result<std::ops::Range<u64>> {
    let abi = dynamic.layout.abi;
    if dynamic.get(DT_GNU_HASH).is_some() {
        let read = |skip, len| dynamic.table(DT_GNU_HASH, skip, len, "hash table");
        let head = read(0, 16)?;
        let [buckets, first, bloom_words] = [0, 4, 8].map(|at| abi.field(&head, at, 4));
        let buckets_at = 16 + bloom_words * abi.word_size() as u64;
        let starts = read(buckets_at, buckets * 4)?;
        let last_chain = starts.chunks_exact(4).map(|start| abi.field(start, 0, 4)).max();
        let Some(start) = last_chain.filter(|&start| start >= first.max(1)) else {
            return Ok(0..0);
        };
        for index in start..start + limits::ELF_RECORDS as u64 {
            let link = read(buckets_at + (buckets + index - first) * 4, 4)?;
            if abi.field(&link, 0, 4) & 1 == 1 {
                return Ok(first..index + 1);
            }
        }
        return Err(damaged("a chain of its hash table does not end"));
    }
    if dynamic.get(DT_HASH).is_none() {
        return Ok(0..0);
    }
    let size = if abi.machine == header::EM_S390 { abi.word_size() } else { 4 };
    Ok(0..abi.field(&dynamic.table(DT_HASH, size as u64, size as u64, "hash table")?, 0, size))
}

/// Each symbol index that a relocation names, in order, with its strictest binding. `thread_offsets`
/// gets those whose place is fixed in every thread; 0 stands for the file's own hidden variables.
fn references(dynamic: &Dynamic, thread_offsets: &mut Vec<u64>) -> Result<Vec<(u64, Binding)>> {
    let abi = dynamic.layout.abi;
    let word = abi.word_size();
    let value = |tag| dynamic.get(tag).unwrap_or(0);
    let plt_words = if value(DT_PLTREL) == DT_RELA { 3 } else { 2 };
    let plt = value(DT_JMPREL)..value(DT_JMPREL).saturating_add(value(DT_PLTRELSZ));
    let mut found = Vec::new();
    for (tag, size, relative, words) in [
        (DT_RELA, value(DT_RELASZ), value(DT_RELACOUNT), 3),
        (DT_REL, value(DT_RELSZ), value(DT_RELCOUNT), 2),
        (DT_JMPREL, value(DT_PLTRELSZ), 0, plt_words),
    ] {
        let Some(address) = dynamic.get(tag) else { continue };
        // Relative relocations come first and name no symbol.
        let skip = relative.saturating_mul((words * word) as u64).min(size);
        let table = dynamic.table(tag, skip, size - skip, "relocation table")?;
        for (n, entry) in table.chunks_exact(words * word).enumerate() {
            let info = abi.field(entry, word, word);
            let (index, kind) = match abi.class {
                Class::Bits64 => (info >> 32, info as u32),
                Class::Bits32 => (info >> 8, info as u32 & 0xff),
            };
            let at = address.wrapping_add(skip).wrapping_add((n * words * word) as u64);
            let binding = match plt.contains(&at) {
                true => Binding::Lazy,
                false if Some(kind) == copy_relocation(abi) => Binding::Copy,
                false => Binding::AtLoad,
            };
            if matches!(
                (abi.machine, kind),
                (header::EM_X86_64, reloc::R_X86_64_TPOFF64)
                    | (header::EM_AARCH64, reloc::R_AARCH64_TLS_TPREL)
            ) {
                thread_offsets.push(index);
            }
            if index != 0 && kind != 0 && found.last() != Some(&(index, binding)) {
                found.push((index, binding));
            }
        }
    }
    found.sort_unstable_by_key(|&(index, binding)| (index, std::cmp::Reverse(binding)));
    found.dedup_by_key(|(index, _)| *index);
    // MIPS64 lays r_info out differently, and binds through its GOT instead.
    Ok(if abi.machine == header::EM_MIPS { Vec::new() } else { found })
}

fn copy_relocation(abi: Abi) -> Option<u32> {
    match abi.machine {
        header::EM_X86_64 => Some(reloc::R_X86_64_COPY),
        header::EM_386 => Some(reloc::R_386_COPY),
        header::EM_AARCH64 => Some(reloc::R_AARCH64_COPY),
        header::EM_ARM => Some(reloc::R_ARM_COPY),
        header::EM_RISCV => Some(reloc::R_RISCV_COPY),
        header::EM_PPC64 | header::EM_PPC => Some(19),
        header::EM_S390 => Some(9),
        _ => None,
    }
}
