//! What the libraries of AMD's runtime say of their own abilities.

use std::collections::BTreeSet;
use std::ffi::CStr;

use memchr::memmem;

use super::gfx::Processor;
use super::object::{COMGR, HIP_RUNTIME, HSA_RUNTIME, Object};
use super::stream::KeptRanges;
use super::view::{Result, View};
use crate::base::{limits, path};

const WITHOUT_SPIRV: &str = "Comgr is built with -DCOMGR_DISABLE_SPIRV";

/// Whether a library of this name is searched from end to end.
pub fn is_read_whole(name: &str) -> bool {
    [HIP_RUNTIME, HSA_RUNTIME, COMGR].contains(&path::library_stem(name))
}

pub fn read(view: &dyn View, object: &mut Object) -> Result<()> {
    let soname = object.soname.as_deref().unwrap_or_default();
    // Only AMD's own comgr is larger, since it holds all of LLVM.
    if !is_read_whole(soname) || view.size() > KeptRanges::WHOLE_BYTES {
        return Ok(());
    }
    let bytes = view.read(0, view.size(), "data")?;
    if path::library_stem(soname) == COMGR {
        object.lacks_spirv = memmem::find(&bytes, WITHOUT_SPIRV.as_bytes()).is_some();
    } else {
        object.known_processors = processors_named_in(&bytes);
    }
    Ok(())
}

/// The processors whose names end a string, sorted. Those of a runtime are its table of them.
fn processors_named_in(bytes: &[u8]) -> Vec<Processor> {
    let mut processors = BTreeSet::new();
    for at in memmem::find_iter(bytes, "gfx") {
        let near = &bytes[at..bytes.len().min(at + 24)];
        let name = CStr::from_bytes_until_nul(near).ok().and_then(|it| it.to_str().ok());
        processors.extend(name.and_then(|name| name.parse::<Processor>().ok()));
    }
    processors.into_iter().take(limits::ELF_STRINGS).collect()
}
