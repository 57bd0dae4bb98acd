//! ELF notes that say what a file opens at run time, which CPU it needs, and which hosts `cuda-compat` is for.

use goblin::elf::header::EM_X86_64;
use goblin::elf::program_header::PT_NOTE;
use serde::{Deserialize, Serialize};

use super::cpu::CpuLevel;
use super::layout::Layout;
use super::view::{ElfError, Result, View};
use crate::base::limits::MIB;

const NT_FDO_DLOPEN_METADATA: u64 = 0x407c_0c0a;
const NT_GNU_PROPERTY_TYPE_0: u64 = 5;
const GNU_PROPERTY_X86_ISA_1_NEEDED: u64 = 0xc000_8002;
const NVIDIA: &[u8] = b"NVIDIA Corporation";

/// One entry of `.note.dlopen`, as the UAPI group's specification has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DlopenNote {
    /// Alternatives, best first.
    pub soname: Vec<String>,
    #[serde(default)]
    pub priority: Priority,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Required,
    #[default]
    Recommended,
    Suggested,
}

/// What matters of `.note.cuda.fwd_compatibility`. Releases spell its keys in either case.
#[derive(Deserialize)]
struct CompatNote {
    #[serde(alias = "Driver")]
    driver: Vec<u32>,
}

pub struct Notes {
    pub dlopen: Vec<DlopenNote>,
    pub compat_hosts: Option<Vec<u32>>,
    pub cpu_level: CpuLevel,
}

/// Malformed notes are ignored, as they are by the loader.
pub fn read(view: &dyn View, layout: &Layout) -> Result<Notes> {
    let (mut notes, mut compat_hosts, mut cpu_level) = (Vec::new(), None, CpuLevel::Baseline);
    for segment in layout.of_type(PT_NOTE).filter(|segment| segment.p_filesz <= MIB).take(16) {
        let bytes = match view.read(segment.p_offset, segment.p_filesz, "note segment") {
            Err(ElfError::Damaged(_)) => continue,
            other => other?,
        };
        let align = if segment.p_align == 8 { 8 } else { 4 };
        let mut rest = &bytes[..];
        while rest.len() >= 12 {
            let [name_len, len, kind] = [0, 4, 8].map(|at| layout.abi.field(rest, at, 4));
            let start = (12 + name_len as usize).next_multiple_of(align);
            let Some(payload) = rest.get(start..start + len as usize) else { break };
            let json = payload.split(|&byte| byte == 0).next().unwrap_or_default();
            if rest[12..start].starts_with(NVIDIA) {
                if let Ok(CompatNote { driver }) = serde_json::from_slice(json) {
                    compat_hosts = Some(driver);
                }
            } else if kind == NT_GNU_PROPERTY_TYPE_0 && rest[12..start].starts_with(b"GNU\0") {
                cpu_level = cpu_level.max(needed_level(layout, payload));
            } else if kind == NT_FDO_DLOPEN_METADATA {
                notes.extend(serde_json::from_slice::<Vec<DlopenNote>>(json).unwrap_or_default());
            }
            rest = rest.get((start + payload.len()).next_multiple_of(align)..).unwrap_or_default();
        }
    }
    notes.retain(|note| !note.soname.is_empty());
    Ok(Notes { dlopen: notes, compat_hosts, cpu_level })
}

/// Each property is a type, a size, and data that is padded to eight bytes.
fn needed_level(layout: &Layout, mut properties: &[u8]) -> CpuLevel {
    while properties.len() >= 12 && layout.abi.machine == EM_X86_64 {
        let [kind, size, value] = [0, 4, 8].map(|at| layout.abi.field(properties, at, 4));
        if kind == GNU_PROPERTY_X86_ISA_1_NEEDED {
            return CpuLevel::of_mask(value);
        }
        properties = properties.get(8 + (size as usize).next_multiple_of(8)..).unwrap_or_default();
    }
    CpuLevel::Baseline
}
