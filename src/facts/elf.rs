//! What the loader and the GPU driver see of an ELF file.
//!
//! The facts come from the program headers and the dynamic segment, as the loader's do. Section
//! headers only say where GPU code and strings lie, and may be absent.

mod abi;
mod bundle;
mod cpu;
mod dynamic;
mod fatbin;
mod gfx;
mod hip_sweep;
mod index;
mod jemalloc;
mod layout;
mod ldso;
mod module_strings;
mod notes;
mod object;
mod rocm;
mod stream;
mod sweep;
mod symbols;
mod view;

pub use abi::{Abi, ByteOrder, Class};
pub use bundle::{Bundle, Bundles, Packing};
pub use cpu::CpuLevel;
pub use fatbin::{Arch, Code, CodeKind, FatBinaries, Placement, Suffix};
pub use gfx::{Features, Gfx, GfxTarget, Processor};
pub use index::{exported_names, index};
pub use layout::{Flaw, Stack};
pub use notes::Priority;
pub use object::{COMGR, HIP_RUNTIME, HSA_RUNTIME, Kind, Object};
pub use stream::{KeptRanges, index_stream};
pub use symbols::{Binding, Import, StringAbi, SymbolHash, VersionNeed};
pub use view::ElfError;

pub const MAGIC: &[u8] = b"\x7fELF";
