//! Dynamic symbols and their versions.
//!
//! Imports are the symbols that relocations name, and exports those that the hash table reaches:
//! exactly what the loader looks up and what it can find. Exports are kept as hashes, since one
//! library can have 50 MB of names.

use goblin::elf::dynamic::*;
use goblin::elf::section_header::{SHN_ABS, SHN_UNDEF};
use goblin::elf::sym::{self, Sym, Symtab};
use goblin::elf::{header, reloc};
use memchr::memmem;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::dynamic::{Dynamic, Strings};
use super::view::{Result, damaged};
use super::{Abi, Class, Object};
use crate::base::{limits, text};

const HIDDEN: u16 = 0x8000;
const VERSION_BITS: u64 = 0xffff;
const VER_FLG_BASE: u64 = 1;
const VER_FLG_WEAK: u64 = 2;

/// 48 bits of a name's hash, leaving room for a version index beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SymbolHash(u64);

impl SymbolHash {
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(XxHash3_64::oneshot(name.as_ref()) & !VERSION_BITS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionNeed {
    pub file: String,
    pub name: String,
    pub is_weak: bool,
}

/// A symbol that another object must define. Weak references without a version are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Import {
    pub name: String,
    pub hash: SymbolHash,
    /// An index into `Object::version_needs`.
    pub version: Option<u16>,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Binding {
    /// Weak, with a version. It may stay unbound, but its lookup can run into glibc's assertion.
    Weak,
    /// To a hidden version that the object itself defines. Only musl fails to bind it.
    OwnHidden,
    /// Only called through the PLT, so it may be bound at the first call.
    Lazy,
    AtLoad,
    /// The program defines it too, as the place to copy a library's data to.
    Copy,
}

/// The two layouts of `std::string` in libstdc++, chosen by `_GLIBCXX_USE_CXX11_ABI`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringAbi {
    Old,
    Cxx11,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exports {
    /// Sorted; each is a `SymbolHash` with the symbol's `DT_VERSYM` entry in the low bits.
    symbols: Vec<u64>,
    /// Names by version index. The local and base versions have none.
    version_names: Vec<String>,
    /// The versions that the file defines, if it has a `DT_VERDEF` table.
    pub defined_versions: Option<Vec<String>>,
    /// Sorted keys of the C++ functions that take or return a `std::string`.
    string_functions: Vec<u64>,
}

impl Exports {
    pub fn len(&self) -> usize {
        self.symbols.len()
    }

    pub fn has_version_table(&self) -> bool {
        !self.version_names.is_empty()
    }

    pub fn defines_version(&self, name: &str) -> bool {
        self.defined_versions.iter().flatten().any(|defined| defined == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.has_any_version(SymbolHash::of(name))
    }

    pub fn has_any_version(&self, hash: SymbolHash) -> bool {
        self.versions_of(hash).next().is_some()
    }

    /// musl's rule: versions are ignored, and hidden definitions are skipped.
    pub fn has_default(&self, hash: SymbolHash) -> bool {
        self.versions_of(hash).any(|entry| entry & HIDDEN == 0)
    }

    /// glibc's rule, from `check_match` in `dl-lookup.c`.
    pub fn satisfies(&self, hash: SymbolHash, version: Option<&str>) -> bool {
        self.versions_of(hash).any(|entry| {
            let (index, is_hidden) = (usize::from(entry & !HIDDEN), entry & HIDDEN != 0);
            let name = self.version_names.get(index).map_or("", String::as_str);
            match version {
                Some(wanted) => name == wanted || (name.is_empty() && !is_hidden),
                None => index <= 2 || !is_hidden,
            }
        })
    }

    /// The string ABI with which this file has the function that `mangled` names under the other.
    pub fn has_with_other_string_abi(&self, mangled: &str) -> Option<StringAbi> {
        let (key, abi) = string_function(mangled.as_bytes())?;
        let other = if abi == StringAbi::Old { StringAbi::Cxx11 } else { StringAbi::Old };
        self.string_functions.binary_search(&(key ^ 1)).is_ok().then_some(other)
    }

    fn versions_of(&self, SymbolHash(hash): SymbolHash) -> impl Iterator<Item = u16> {
        let rest = &self.symbols[self.symbols.partition_point(|&symbol| symbol < hash)..];
        let same = rest.iter().take_while(move |&&symbol| symbol & !VERSION_BITS == hash);
        same.map(|&symbol| symbol as u16)
    }
}

/// For a C++ function that mentions `std::string`: a hash of its qualified name, whose lowest bit
/// tells the ABI. Parameters are left out, since their substitutions are numbered differently.
fn string_function(mangled: &[u8]) -> Option<(u64, StringAbi)> {
    let mut rest = mangled.strip_prefix(b"_Z")?;
    let is_nested = rest.starts_with(b"N");
    rest = &rest[rest.iter().take_while(|b| b"NKL".contains(b)).count()..];
    let name = rest;
    while rest.first().is_some_and(u8::is_ascii_digit) && (is_nested || rest.len() == name.len()) {
        let digits = rest.iter().take_while(|b| b.is_ascii_digit()).count();
        let len: usize = std::str::from_utf8(&rest[..digits]).ok()?.parse().ok()?;
        rest = rest.get(digits.checked_add(len)?..)?;
    }
    let name = Some(&name[..name.len() - rest.len()]).filter(|name| !name.is_empty())?;
    let abi = if memmem::find(rest, b"cxx11").is_some() {
        StringAbi::Cxx11
    } else if rest == b"v" || rest == b"Ev" || memmem::find(rest, b"Ss").is_some() {
        // The old ABI leaves no mark on a function that only returns a string.
        StringAbi::Old
    } else {
        return None;
    };
    Some((XxHash3_64::oneshot(name) & !1 | u64::from(abi == StringAbi::Cxx11), abi))
}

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
    let references = references(dynamic)?;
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

/// Each symbol index that a relocation names, in order, with its strictest binding.
fn references(dynamic: &Dynamic) -> Result<Vec<(u64, Binding)>> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_function_has_one_key_under_both_string_abis() {
        let old = string_function(b"_ZN3c106detail14torchCheckFailEPKcS2_jRKSs").unwrap();
        let new = b"_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
        assert_eq!(old.1, StringAbi::Old);
        assert_eq!(string_function(new), Some((old.0 ^ 1, StringAbi::Cxx11)));
        assert_eq!(string_function(b"_ZN3c106detail14torchCheckFailEPKc"), None);
    }
}
