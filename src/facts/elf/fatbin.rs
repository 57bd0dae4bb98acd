//! The headers of CUDA fat binaries. They say which GPUs a payload is for, so none is decoded.

use std::fmt;

use goblin::elf::header::EM_CUDA;
use serde::{Deserialize, Serialize};

use crate::base::read_at::le;

/// The magic number, version 1 and a header size of 16.
pub const MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00\x10\x00";
pub const HEADER_BYTES: u64 = 16;
pub const ENTRY_BYTES: u64 = 48;
const FLAGS_COMPRESSED: u64 = 0xa000;
/// Machine code without a function takes 872 to 1,632 bytes; the smallest kernel makes it 2,432.
const HOLLOW_BYTES: std::ops::Range<u64> = 512..2048;
const FLAG_EXACT: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// A compute capability, as in `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Arch(pub u16);

impl Arch {
    pub fn major(self) -> u16 {
        self.0 / 10
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("sm_{}", self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Suffix {
    None,
    /// `a`: for this capability alone.
    Exact,
    /// `f`: for this capability and later ones of its family.
    Family,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CodeKind {
    Machine,
    /// With the major and minor version of its instruction set.
    Ptx(u16, u16),
    /// For link-time optimisation. The driver cannot run it.
    Lto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Code {
    pub kind: CodeKind,
    pub arch: Arch,
    pub suffix: Suffix,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            CodeKind::Machine => "sm",
            CodeKind::Ptx(..) => "compute",
            CodeKind::Lto => "lto",
        };
        let suffix = match self.suffix {
            Suffix::None => "",
            Suffix::Exact => "a",
            Suffix::Family => "f",
        };
        write!(f, "{kind}_{}{suffix}", self.arch.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Placement {
    /// In `.nv_fatbin` or `.hip_fatbin`: one for each translation unit, registered when the file is loaded.
    Registered,
    /// In `__nv_relfatbin`: the units that were device-linked, which the driver can link again.
    Relocatable,
    /// In other data, for the file's own code to choose from.
    Embedded,
}

/// The fat binaries of one file that lie in the same place and hold the same kinds of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FatBinaries {
    pub placement: Placement,
    pub codes: Vec<Code>,
    pub count: u32,
}

pub struct Entry {
    /// `None` for kinds of payload that say nothing about where the fat binary runs.
    pub code: Option<Code>,
    pub len: u64,
    /// Machine code that holds nothing to launch, such as nvcc's stub for device linking.
    pub is_hollow: bool,
}

/// The size of the entries that follow a fat binary header.
pub fn entries_len(header: &[u8]) -> u64 {
    le::<8>(header, 8)
}

pub fn entry(header: &[u8]) -> Option<Entry> {
    let (header_len, arch, flags) = (le::<4>(header, 4), le::<4>(header, 28), le::<8>(header, 40));
    let is_whole = header.len() as u64 >= ENTRY_BYTES;
    if !is_whole || !(ENTRY_BYTES..1 << 20).contains(&header_len) || !(10..1000).contains(&arch) {
        return None;
    }
    let kind = match le::<2>(header, 0) {
        1 => Some(CodeKind::Ptx(le::<2>(header, 26) as u16, le::<2>(header, 24) as u16)),
        2 => Some(CodeKind::Machine),
        8 => Some(CodeKind::Lto),
        _ => None,
    };
    let suffix = match (flags & FLAG_EXACT, flags & FLAG_FAMILY) {
        (0, 0) => Suffix::None,
        (0, _) => Suffix::Family,
        _ => Suffix::Exact,
    };
    let code = kind.map(|kind| Code { kind, arch: Arch(arch as u16), suffix });
    let payload_len = le::<8>(header, 8);
    let is_cubin = le::<2>(header, header_len as usize + 18) == u64::from(EM_CUDA);
    let is_hollow = match flags & FLAGS_COMPRESSED {
        0 => is_cubin && HOLLOW_BYTES.contains(&payload_len),
        _ => HOLLOW_BYTES.contains(&le::<8>(header, 56)),
    };
    Some(Entry { code, len: header_len.checked_add(payload_len)?, is_hollow })
}
