//! Dynamic symbols and their versions.
//!
//! Imports are the symbols that relocations name, and exports those that the hash table reaches:
//! exactly what the loader looks up and what it can find. Exports are kept as hashes, since one
//! library can have 50 MB of names.

mod read;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

pub use read::read;

const HIDDEN: u16 = 0x8000;
const VERSION_BITS: u64 = 0xffff;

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
