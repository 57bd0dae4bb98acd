//! What the loader and the GPU driver see of an ELF file.
//!
//! The facts come from the program headers and the dynamic segment, as the loader's do. Section
//! headers only say where GPU code and strings lie, and may be absent.

mod dynamic;
mod fatbin;
mod index;
mod layout;
mod ldso;
mod notes;
mod stream;
mod sweep;
mod symbols;
mod view;

use goblin::elf::header;
use serde::{Deserialize, Serialize};

pub use fatbin::{Arch, Code, CodeKind, FatBinaries, Placement, Suffix};
pub use index::{exported_names, index};
pub use ldso::LoaderBuild;
pub use notes::{DlopenNote, Priority};
pub use stream::{Keeper, index_stream};
pub use symbols::{Binding, Exports, Import, StringAbi, SymbolHash, VersionNeed};
pub use view::ElfError;

pub const MAGIC: &[u8] = b"\x7fELF";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Object {
    pub abi: Abi,
    pub kind: Kind,
    pub size: u64,
    pub interpreter: Option<String>,
    pub stack: Stack,
    /// Why glibc would refuse to map the file.
    pub flaw: Option<Flaw>,
    pub is_dynamic: bool,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub binds_now: bool,
    pub skips_default_dirs: bool,
    pub version_needs: Vec<VersionNeed>,
    pub imports: Vec<Import>,
    pub exports: Exports,
    /// Whole library names in the file's data, which it may pass to `dlopen`.
    pub library_strings: Vec<String>,
    pub dlopen_notes: Vec<DlopenNote>,
    pub gpu_code: Vec<FatBinaries>,
    /// The major version of the CUDA runtime whose code is inside this file.
    pub cuda_runtime: Option<u32>,
    /// Set when the file is glibc's loader.
    pub loader: Option<LoaderBuild>,
    /// Set for a library that the host will supply: patterns for the symbols it is taken to have.
    pub stand_in: Option<Vec<String>>,
}

impl Object {
    pub fn is_program(&self) -> bool {
        // libc.so.6 and libcap.so.2 can be run, but are libraries.
        let is_runnable_library = self.interpreter.is_some() && self.soname.is_none();
        matches!(self.kind, Kind::Executable | Kind::PositionIndependent)
            || (self.kind == Kind::Shared && is_runnable_library)
    }

    pub fn is_library(&self) -> bool {
        self.kind == Kind::Shared && self.is_dynamic && !self.is_program()
    }

    pub fn version_need(&self, import: &Import) -> Option<&VersionNeed> {
        self.version_needs.get(usize::from(import.version?))
    }

    pub fn imports(&self, name: &str) -> bool {
        self.imports.iter().any(|import| import.name == name)
    }
}

/// What two files must share to be loaded into one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Abi {
    pub class: Class,
    pub order: ByteOrder,
    pub machine: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Bits32,
    #[default]
    Bits64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ByteOrder {
    #[default]
    Little,
    Big,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Shared,
    Executable,
    PositionIndependent,
    /// An object file, a kernel module or a core dump.
    Unloadable,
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

/// How OCI, Debian, the loader cache and `uname` name an architecture.
pub struct Architecture {
    pub abi: Abi,
    pub oci: &'static str,
    pub triplet: &'static str,
    pub uname: &'static str,
    pub cache_flags: u32,
}

const ARCHITECTURES: [Architecture; 9] = {
    use {ByteOrder::*, Class::*, header::*};
    const fn row(
        (class, order, machine): (Class, ByteOrder, u16),
        [oci, triplet, uname]: [&'static str; 3],
        cache_flags: u32,
    ) -> Architecture {
        Architecture { abi: Abi { class, order, machine }, oci, triplet, uname, cache_flags }
    }
    [
        row((Bits64, Little, EM_X86_64), ["amd64", "x86_64-linux-gnu", "x86_64"], 0x303),
        row((Bits32, Little, EM_386), ["386", "i386-linux-gnu", "i686"], 0x3),
        row((Bits64, Little, EM_AARCH64), ["arm64", "aarch64-linux-gnu", "aarch64"], 0xa03),
        row((Bits32, Little, EM_ARM), ["arm", "arm-linux-gnueabihf", "armv7l"], 0x903),
        row((Bits64, Little, EM_PPC64), ["ppc64le", "powerpc64le-linux-gnu", "ppc64le"], 0x503),
        row((Bits64, Big, EM_PPC64), ["ppc64", "powerpc64-linux-gnu", "ppc64"], 0x503),
        row((Bits64, Big, EM_S390), ["s390x", "s390x-linux-gnu", "s390x"], 0x403),
        row((Bits64, Little, EM_RISCV), ["riscv64", "riscv64-linux-gnu", "riscv64"], 0x1003),
        row((Bits32, Little, EM_X86_64), ["amd64p32", "x86_64-linux-gnux32", "x86_64"], 0x803),
    ]
};

impl Abi {
    /// Reads the start of an ELF header.
    pub fn of(head: &[u8]) -> Option<Self> {
        let class = match *head.get(header::EI_CLASS)? {
            header::ELFCLASS32 => Class::Bits32,
            header::ELFCLASS64 => Class::Bits64,
            _ => return None,
        };
        let machine = [*head.get(18)?, *head.get(19)?];
        let (order, machine) = match head[header::EI_DATA] {
            header::ELFDATA2LSB => (ByteOrder::Little, u16::from_le_bytes(machine)),
            header::ELFDATA2MSB => (ByteOrder::Big, u16::from_be_bytes(machine)),
            _ => return None,
        };
        Some(Self { class, order, machine })
    }

    pub fn from_oci(name: &str) -> Option<Self> {
        ARCHITECTURES.iter().find(|row| row.oci == name || row.uname == name).map(|row| row.abi)
    }

    pub fn architecture(self) -> Option<&'static Architecture> {
        ARCHITECTURES.iter().find(|row| row.abi == self)
    }

    pub fn name(self) -> String {
        let other = || header::machine_to_str(self.machine).to_lowercase();
        self.architecture().map_or_else(other, |row| row.oci.to_owned())
    }

    pub fn is_x86(self) -> bool {
        matches!(self.machine, header::EM_X86_64 | header::EM_386)
    }

    /// Whether a kernel for this architecture can start a program for `other`.
    pub fn runs(self, other: Self) -> bool {
        let compatible =
            [(header::EM_X86_64, header::EM_386), (header::EM_AARCH64, header::EM_ARM)];
        self == other || compatible.contains(&(self.machine, other.machine))
    }
}
