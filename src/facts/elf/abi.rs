//! The architecture that an ELF file is built for, and the names that other tools have for it.

use goblin::elf::header;
use serde::{Deserialize, Serialize};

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

impl Architecture {
    /// Whether its loader takes an entry of `ld.so.cache` that has these flags.
    pub fn takes_cache_entry(&self, flags: u32) -> bool {
        let others: &[u32] = match self.abi.machine {
            header::EM_386 => &[0x1],
            // An `Abi` does not tell soft from hard floats, and some libraries state neither.
            header::EM_ARM => &[0xb03, 0x3],
            _ => &[],
        };
        flags == self.cache_flags || others.contains(&flags)
    }
}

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
        match self.architecture() {
            Some(architecture) => architecture.oci.to_owned(),
            None => header::machine_to_str(self.machine).to_lowercase(),
        }
    }

    /// Whether a machine of this architecture starts an image for the other.
    pub fn is_like(self, other: Self) -> bool {
        self == other || (self.is_x86() && other.is_x86())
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
