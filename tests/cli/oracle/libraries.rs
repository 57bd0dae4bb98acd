//! The libraries of a case: who needs whom, and how one copy differs from the next.

use super::case::Libc;
use super::dice::Dice;
use super::places::{PROGRAM, Places, parent};
use crate::support::Elf;

const NAMES: [&str; 6] =
    ["liba.so.1", "libb.so.2", "libe.so", "libf.so.10", "libg-1.2.so", "libmx.so.1"];
/// musl answers to these itself, whatever files there are.
const RESERVED: [&str; 5] = ["libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so", "libc.so.6"];
const EM_AARCH64: u16 = 183;

pub struct Library {
    pub name: &'static str,
    /// Whether its users were linked against a copy with symbol versions.
    versioned: bool,
    needs: Vec<usize>,
}

pub struct Libraries<'a> {
    pub all: Vec<Library>,
    dice: &'a Dice,
    places: &'a Places,
    libc: Libc,
}

impl<'a> Libraries<'a> {
    pub fn new(dice: &'a Dice, places: &'a Places, libc: Libc) -> Self {
        let mut names = dice.sample(NAMES, 100);
        names.truncate(dice.between(2..=4));
        if libc == Libc::Musl && dice.chance(10) {
            names.push(dice.pick(&RESERVED));
        }
        let library = |(index, name)| {
            let mut needs = dice.sample(index + 1..names.len(), 55);
            needs.extend(dice.sample(0..index, 5)); // cycles
            Library { name, versioned: dice.chance(40), needs }
        };
        Self { all: names.iter().copied().enumerate().map(library).collect(), dice, places, libc }
    }

    pub fn program(&self, links_libc: bool) -> Elf {
        let dice = self.dice;
        let mut needs = dice.sample(1..self.all.len(), 35);
        needs.insert(dice.between(0..=needs.len()), 0);
        let mut elf = Elf::program().interpreter(self.libc.loader()).defines("callback");
        elf = self.depend(elf, &needs, parent(PROGRAM));
        if links_libc {
            elf = match self.libc {
                Libc::Glibc if dice.chance(5) => {
                    elf.calls_versioned("getpid", "GLIBC_2.99", "libc.so.6")
                }
                Libc::Glibc => elf.calls_versioned("getpid", "GLIBC_2.2.5", "libc.so.6"),
                Libc::Musl => {
                    elf.needs(dice.pick(&["libc.so", "libc.musl-x86_64.so.1"])).calls("getpid")
                }
            };
        }
        if self.libc == Libc::Musl && dice.chance(15) {
            elf = elf.needs(dice.pick(&RESERVED));
        }
        if dice.chance(15) {
            elf = elf.link_arg("-no-pie");
        }
        self.with_options(elf, parent(PROGRAM), 75)
    }

    /// A new build of `library`, meant for the directory `origin`.
    pub fn copy(&self, library: &Library, origin: &str) -> Elf {
        let dice = self.dice;
        let mut elf = match dice.percentile() {
            0..6 => Elf::module(),
            // Later requests for that other name may then reuse this file.
            6..12 => Elf::library(self.any().name),
            _ => Elf::library(library.name),
        };
        elf = self.define(elf, library);
        // As when a function moves from one library to another.
        let other = self.any();
        if other.name != library.name && dice.chance(15) {
            elf = self.define(elf, other);
        }
        if dice.chance(10) {
            elf = elf.calls("callback");
        }
        let needs: Vec<_> = library.needs.iter().copied().filter(|_| dice.chance(90)).collect();
        elf = self.depend(elf, &needs, origin);
        self.with_options(elf, origin, if needs.is_empty() { 0 } else { 50 })
    }

    /// Something under a library's name that is no library for this machine.
    pub fn impostor(&self, name: &str) -> (&'static str, Vec<u8>) {
        let library = Elf::library(name).defines("unrelated");
        match self.dice.percentile() {
            0..20 => ("32-bit x86", library.link_arg("-m32").build()),
            20..30 => ("x32", library.link_arg("-mx32").build()),
            30..55 => ("aarch64", for_aarch64(library)),
            55..67 => ("empty", vec![]),
            67..80 => {
                ("linker script", format!("/* GNU ld script */\n{:80}\n", "INPUT(-lx)").into())
            }
            80..87 => ("cut inside the ELF header", library.build()[..40].into()),
            87..94 => ("a program", Elf::program().build()),
            _ => ("a static program", Elf::static_program().build()),
        }
    }

    pub fn any(&self) -> &Library {
        &self.all[self.dice.between(0..=self.all.len() - 1)]
    }

    /// Mostly the interface that the library's users expect, sometimes an older or newer one.
    fn define(&self, elf: Elf, library: &Library) -> Elf {
        let Interface { old, new, data, versions: [v1, v2] } = library.interface();
        let elf = if self.dice.chance(94) { elf.defines_data(&data) } else { elf };
        match (library.versioned != self.dice.chance(10), self.dice.percentile()) {
            (false, 0..8) => elf.defines(&old),
            (false, _) => elf.defines(&old).defines(&new),
            (true, 0..10) => elf.defines_versioned(&old, &v1),
            (true, 10..15) => elf.defines_versioned(&old, &v1).defines_version(&v2),
            (true, 15..20) => elf.defines_versioned(&old, &v1).defines_version(&v2).defines(&new),
            (true, 20..25) => elf.defines_version(&v1).defines_versioned(&old, &v2),
            (true, 25..35) => elf.defines_compat(&old, &v1).defines_compat(&new, &v2),
            (true, 35..50) => elf
                .defines_compat(&old, &v1)
                .defines_versioned(&old, &v2)
                .defines_versioned(&new, &v2),
            (true, _) => elf.defines_versioned(&old, &v1).defines_versioned(&new, &v2),
        }
    }

    fn depend(&self, mut elf: Elf, needs: &[usize], origin: &str) -> Elf {
        let dice = self.dice;
        for library in needs.iter().map(|index| &self.all[*index]) {
            let name = if dice.chance(4) {
                format!(
                    "{}/{}",
                    self.places.spell(dice, self.places.any(dice), origin),
                    library.name
                )
            } else {
                library.name.into()
            };
            let Interface { old, new, data, versions: [v1, v2] } = library.interface();
            elf = elf.needs(&name);
            elf = match (library.versioned, dice.percentile()) {
                (_, 0..20) => elf,
                (true, 20..55) => elf.calls_versioned(&old, &v1, &name),
                (true, 55..85) => elf.calls_versioned(&new, &v2, &name),
                (true, _) => elf.calls_weak_versioned(&new, &v2, &name),
                (false, 20..55) => elf.calls(&old),
                (false, 55..85) => elf.calls(&new),
                (false, _) => elf.calls_weak(&new),
            };
            if dice.chance(30) {
                elf = elf.reads(&data);
            }
        }
        match dice.percentile() {
            0..10 => elf.calls_weak("optional"),
            // Works only if something else brings that library in.
            10..13 => elf.reads(&self.any().interface().data),
            _ => elf,
        }
    }

    fn with_options(&self, mut elf: Elf, origin: &str, percent_with_path: usize) -> Elf {
        let dice = self.dice;
        let path = || self.places.search_path(dice, origin).join(":");
        if dice.chance(percent_with_path) {
            elf = match dice.percentile() {
                0..50 => elf.rpath(&path()),
                50..90 => elf.runpath(&path()),
                _ => elf.rpath(&path()).runpath(&path()),
            };
        }
        for (percent, option) in
            [(15, "-Wl,-z,now"), (6, "-Wl,-z,nodefaultlib"), (8, "-Wl,--hash-style=sysv")]
        {
            if dice.chance(percent) {
                elf = elf.link_arg(option);
            }
        }
        elf
    }
}

/// The symbols and versions of a library.
struct Interface {
    old: String,
    new: String,
    data: String,
    versions: [String; 2],
}

impl Library {
    fn interface(&self) -> Interface {
        let stem = self.name.split(['.', '-']).next().unwrap();
        let [old, new, data] = ["old", "new", "data"].map(|what| format!("{stem}_{what}"));
        Interface {
            old,
            new,
            data,
            versions: [1, 2].map(|n| format!("{}_{n}", stem.to_uppercase())),
        }
    }
}

/// musl never reads the machine. It trips over the relocations that every real library has.
fn for_aarch64(library: Elf) -> Vec<u8> {
    const X86_64_GLOB_DAT: u64 = (1 << 32) | 6;
    const AARCH64_GLOB_DAT: u64 = (1 << 32) | 1025;
    let mut bytes = library.calls_weak("optional").build();
    bytes[18..20].copy_from_slice(&EM_AARCH64.to_le_bytes());
    let info = bytes.chunks_exact_mut(8).find(|word| **word == X86_64_GLOB_DAT.to_le_bytes());
    info.unwrap().copy_from_slice(&AARCH64_GLOB_DAT.to_le_bytes());
    bytes
}
