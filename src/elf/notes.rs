//! ELF notes that say what a file opens at run time.

use goblin::elf::program_header::PT_NOTE;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::view::{ElfError, Result, View};
use crate::base::limits::MIB;

const NT_FDO_DLOPEN_METADATA: u64 = 0x407c_0c0a;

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

/// Malformed notes are ignored, as they are by the loader.
pub fn dlopen_notes(view: &dyn View, layout: &Layout) -> Result<Vec<DlopenNote>> {
    let mut notes = Vec::new();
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
            if kind == NT_FDO_DLOPEN_METADATA {
                let json = payload.split(|&byte| byte == 0).next().unwrap_or_default();
                notes.extend(serde_json::from_slice::<Vec<DlopenNote>>(json).unwrap_or_default());
            }
            rest = rest.get((start + payload.len()).next_multiple_of(align)..).unwrap_or_default();
        }
    }
    notes.retain(|note| !note.soname.is_empty());
    Ok(notes)
}
