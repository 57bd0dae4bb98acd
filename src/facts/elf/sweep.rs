//! A rolling search of an ELF file's bytes for GPU code and telling strings.
//!
//! It is fed the file in order, in pieces of any size. It steps over the payloads of fat binaries
//! and bundles, which are most of a GPU library, and a reader that can seek need not fetch them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use goblin::elf::header::EM_AARCH64;
use goblin::elf::section_header::SectionHeader;
use memchr::memmem::Finder;

use super::fatbin::{self, Code, CodeKind, FatBinaries, Placement};
use super::hip_sweep::HipSweep;
use super::layout::{Layout, section_range};
use super::module_strings::ModuleStrings;
use super::view::{Result, View, damaged};
use super::{Abi, Object, jemalloc};
use crate::base::version::Version;
use crate::base::{limits, text};

/// How far a match may reach before and after its anchor.
pub(super) const REACH: usize = 512;
const NAME_BYTES: usize = 256;
/// Code and symbol names hold look-alikes, which only the section table can rule out.
const CANDIDATE_STRINGS: usize = 16 * limits::ELF_STRINGS;

/// One search finds all that follows, whether it is spelled `cuda` or `Cuda`.
const CUDA_ANCHOR: &str = "uda";
/// After a slash, in the data of the CUDA runtime and of nothing that merely calls it.
const RUNTIME_NAME: &str = "cudart.shm.";
/// The runtime states no version, but each major has a name that the ones before it lack.
const RUNTIME_MARKS: [(&str, u32); 3] =
    [("cudaErrorStubLibrary\0", 11), ("cudaErrorCdpNotSupported\0", 12), ("cudaLogsCurrent\0", 13)];
/// What a compiler says of itself, before its release.
const COMPILER_BANNER: &str = "Cuda compilation tools, release ";
/// NCCL says `NCCL version 2.28.9+cuda13.0`.
const NCCL_BANNER: &str = "NCCL version ";
const VERSION_BYTES: usize = 16;

/// NumPy's headers put this message into whatever calls `import_array`. Since NumPy 2 they also put
/// in the module's new name, and only such a file works with NumPy 2.
const NUMPY_ANCHOR: &str = "_ARRAY_API is NULL pointer\0";
const NUMPY_2_MODULE: &str = "numpy._core._multiarray_umath\0";

/// Node looks for this function, with its own number, in an add-on that does not use Node-API.
const NODE_ANCHOR: &str = "node_register_module_v";

/// How the names of the sections with GPU code begin. Each ends in `fatbin`.
const SECTIONS: [(&str, Placement); 3] = [
    (".nv_", Placement::Registered),
    (".hip_", Placement::Registered),
    ("__nv_rel", Placement::Relocatable),
];

struct Needles {
    fat_binary: Finder<'static>,
    library: Finder<'static>,
    section: Finder<'static>,
    cuda: Finder<'static>,
    numpy: Finder<'static>,
    numpy_2: Finder<'static>,
    node: Finder<'static>,
    jemalloc: Finder<'static>,
}

static NEEDLES: LazyLock<Needles> = LazyLock::new(|| Needles {
    fat_binary: Finder::new(fatbin::MAGIC),
    library: Finder::new(".so"),
    section: Finder::new("fatbin\0"),
    cuda: Finder::new(CUDA_ANCHOR),
    numpy: Finder::new(NUMPY_ANCHOR),
    numpy_2: Finder::new(NUMPY_2_MODULE),
    node: Finder::new(NODE_ANCHOR),
    jemalloc: Finder::new(jemalloc::COMPLAINT),
});

struct OpenFatBinary {
    start: u64,
    end: u64,
    entries: usize,
    codes: Vec<Code>,
    /// Whether its machine code has kernels; `None` until some is seen.
    has_kernels: Option<bool>,
}

#[derive(Default)]
pub struct Sweep {
    /// Everything before this offset has been searched or stepped over.
    cursor: u64,
    /// The last bytes fed, for matches that cross into the next piece.
    carry: Vec<u8>,
    carry_end: u64,
    open: Option<OpenFatBinary>,
    fat_binaries: Vec<(u64, Vec<Code>)>,
    hip: HipSweep,
    libraries: Vec<(u64, String)>,
    modules: ModuleStrings,
    /// Where the names of the fat binary sections stand.
    section_names: Vec<(u64, Placement)>,
    runtime_names: Vec<u64>,
    runtime_marks: Vec<(u64, u32)>,
    compiler: Option<Version>,
    nccl: Option<Version>,
    node_abi: Option<u32>,
    imports_numpy: bool,
    knows_numpy_2: bool,
    /// Where it has `nvcuda` as a word, and whether it has `libcuda.so` anywhere.
    driver_stems: Vec<u64>,
    names_driver: bool,
    /// Only there does the size of a page differ between machines.
    is_arm64: bool,
    jemalloc: Option<u64>,
    is_over_limit: bool,
}

impl Sweep {
    pub fn new(abi: Abi) -> Self {
        Self { is_arm64: abi.machine == EM_AARCH64, ..Self::default() }
    }

    /// Bytes before this offset are of no interest.
    pub fn resumes_at(&self) -> u64 {
        self.cursor
    }

    pub fn feed(&mut self, offset: u64, piece: &[u8]) {
        if offset != self.carry_end {
            self.flush();
            if self.cursor < offset {
                self.open = None;
                self.hip.abandon();
                self.cursor = offset;
            }
        }
        let mut seam = std::mem::take(&mut self.carry);
        let seam_start = offset - seam.len() as u64;
        seam.extend_from_slice(&piece[..piece.len().min(2 * REACH)]);
        self.search(&seam, seam_start, seam.len().saturating_sub(REACH));
        if piece.len() > 2 * REACH {
            self.search(piece, offset, piece.len() - REACH);
            seam.clear();
            seam.extend_from_slice(&piece[piece.len() - 2 * REACH..]);
        }
        seam.drain(..seam.len().saturating_sub(2 * REACH));
        self.carry = seam;
        self.carry_end = offset + piece.len() as u64;
    }

    fn flush(&mut self) {
        let rest = std::mem::take(&mut self.carry);
        self.search(&rest, self.carry_end - rest.len() as u64, rest.len());
    }

    /// Handles every anchor from the cursor up to `window[limit]`.
    fn search(&mut self, window: &[u8], base: u64, limit: usize) {
        while self.cursor < base + limit as u64 {
            let at = self.cursor.saturating_sub(base) as usize;
            if let Some(open) = self.open.take() {
                self.follow(open, &window[at..window.len().min(at + REACH)]);
                continue;
            } else if let Some(next) = self.hip.follow(&window[at..limit]) {
                self.cursor = next;
                continue;
            }
            let hit = anchors(&NEEDLES.fat_binary, window, at..limit).next();
            let bundle = self.hip.find(window, base, at..hit.unwrap_or(limit));
            let end = bundle.or(hit).unwrap_or(limit);
            self.search_strings(window, base, at..end);
            self.cursor = base + end as u64;
            if let (Some(hit), None) = (hit, bundle) {
                let start = self.cursor;
                self.cursor += fatbin::HEADER_BYTES;
                let end = self.cursor.saturating_add(fatbin::entries_len(&window[hit..]));
                self.open = Some(OpenFatBinary {
                    start,
                    end,
                    entries: 0,
                    codes: Vec::new(),
                    has_kernels: None,
                });
            }
        }
    }

    /// Takes one entry. After a false hit the search goes on from here, so that nothing hides.
    fn follow(&mut self, mut open: OpenFatBinary, header: &[u8]) {
        let room = open.end.saturating_sub(self.cursor);
        let Some(entry) = fatbin::entry(header).filter(|entry| entry.len <= room) else { return };
        open.codes.extend(entry.code.filter(|code| !open.codes.contains(code)));
        if entry.code.is_some_and(|code| code.kind == CodeKind::Machine) {
            open.has_kernels = open.has_kernels.max(Some(!entry.is_hollow));
        }
        open.entries += 1;
        self.cursor += entry.len;
        if open.entries > limits::FAT_BINARY_ENTRIES
            || open.codes.len() > 256
            || self.fat_binaries.len() >= limits::FAT_BINARIES
        {
            self.is_over_limit = true;
        } else if open.end - self.cursor >= fatbin::ENTRY_BYTES {
            self.open = Some(open);
        } else if !open.codes.is_empty() && open.has_kernels != Some(false) {
            open.codes.sort_unstable();
            self.fat_binaries.push((open.start, open.codes));
        }
    }

    fn search_strings(&mut self, window: &[u8], base: u64, range: Range<usize>) {
        for at in anchors(&NEEDLES.library, window, range.clone()) {
            if self.libraries.len() < CANDIDATE_STRINGS {
                let name = library_name(window, at);
                self.libraries.extend(name.map(|name| (base + at as u64, text::decode(name))));
            }
        }
        self.modules.search(window, base, range.clone());
        for at in anchors(&NEEDLES.cuda, window, range.clone()) {
            let (before, rest) = window.split_at(at.saturating_sub(1));
            self.read_cuda_string(before, rest, base + before.len() as u64);
        }
        for at in anchors(&NEEDLES.node, window, range.clone()) {
            let number = version_in(&window[at + NODE_ANCHOR.len()..]);
            self.node_abi = self.node_abi.max(number.map(|number| number.major()));
        }
        let has = |needle: &Finder| anchors(needle, window, range.clone()).next().is_some();
        self.imports_numpy |= has(&NEEDLES.numpy);
        self.knows_numpy_2 |= has(&NEEDLES.numpy_2);
        if self.is_arm64 && self.jemalloc.is_none() {
            let complaint = anchors(&NEEDLES.jemalloc, window, range.clone()).next();
            self.jemalloc = complaint.map(|at| base + at as u64);
        }
        let has_code = !self.fat_binaries.is_empty() || self.hip.has_bundles();
        if !has_code || self.section_names.len() >= limits::ELF_STRINGS {
            return;
        }
        for at in anchors(&NEEDLES.section, window, range) {
            for (prefix, placement) in SECTIONS {
                if window[..at].ends_with(prefix.as_bytes()) {
                    self.section_names.push((base + (at - prefix.len()) as u64, placement));
                }
            }
        }
    }

    /// Reads the string around a `cuda` or `Cuda` that starts `rest`, at `offset` in the file.
    fn read_cuda_string(&mut self, before: &[u8], rest: &[u8], offset: u64) {
        let is = |name: &str| rest.starts_with(name.as_bytes());
        if let Some(release) = rest.strip_prefix(COMPILER_BANNER.as_bytes()) {
            // A compiler also holds PTX that older ones have signed.
            self.compiler = self.compiler.take().max(version_in(release));
        } else if let Some(before) = before.strip_suffix(b"+") {
            let near = &before[before.len().saturating_sub(NCCL_BANNER.len() + VERSION_BYTES)..];
            if let Some(at) = memchr::memmem::find(near, NCCL_BANNER.as_bytes()) {
                self.nccl = version_in(&near[at + NCCL_BANNER.len()..]);
            }
        } else if before.ends_with(b"lib") && is("cuda.so") {
            self.names_driver = true;
        } else if before.ends_with(b"nv") && is("cuda") {
            // The driver's file on Windows is `nvcuda.dll`, and `nvcuda::` is a namespace of C++.
            let is_stem = !matches!(rest.get(4), Some(b'.' | b':' | b';' | b'0'..=b'9'));
            if is_stem && self.driver_stems.len() < limits::ELF_STRINGS {
                self.driver_stems.push(offset);
            }
        } else if self.runtime_names.len() + self.runtime_marks.len() < limits::ELF_STRINGS {
            if before.ends_with(b"/") && is(RUNTIME_NAME) {
                self.runtime_names.push(offset);
            } else if let Some((_, major)) = RUNTIME_MARKS.iter().find(|(name, _)| is(name)) {
                self.runtime_marks.push((offset, *major));
            }
        }
    }

    /// Keeps what lies in the file's data, and sorts the GPU code by section.
    pub fn finish(
        mut self,
        view: &dyn View,
        layout: &Layout,
        sections: &[SectionHeader],
        object: &mut Object,
    ) -> Result<()> {
        self.flush();
        if self.is_over_limit {
            return Err(damaged("it holds more fat binaries or entries than the limit"));
        }
        let data = layout.data_ranges(sections, object.size);
        let in_data = |at: &u64| {
            data.get(data.partition_point(|range| range.end <= *at)).is_some_and(|r| r.contains(at))
        };

        let names_at = sections.get(usize::from(layout.header.e_shstrndx)).map(|s| s.sh_offset);
        let placed: Vec<_> = sections
            .iter()
            .filter_map(|section| {
                let name_at = names_at?.checked_add(section.sh_name as u64)?;
                let (_, placement) = self.section_names.iter().find(|(at, _)| *at == name_at)?;
                Some((section_range(section), *placement))
            })
            .take(16)
            .collect();
        let placement = |at: u64, registrar: &str| {
            let section = placed.iter().find(|(range, _)| range.contains(&at));
            match section {
                _ if !in_data(&at) => None,
                Some((_, placement)) => Some(*placement),
                None if sections.is_empty() && object.imports(registrar) => {
                    Some(Placement::Registered)
                }
                None => Some(Placement::Embedded),
            }
        };
        let mut groups = BTreeMap::new();
        for (at, codes) in self.fat_binaries {
            if let Some(placement) = placement(at, "__cudaRegisterFatBinary") {
                *groups.entry((placement, codes)).or_insert(0) += 1;
            }
        }
        (object.bundles, object.kpack_paths) =
            self.hip.finish(object, |at| placement(at, "__hipRegisterFatBinary"))?;
        object.fat_binaries = groups
            .into_iter()
            .map(|((placement, codes), count)| FatBinaries { placement, codes, count })
            .collect();
        if let Some(complaint) = self.jemalloc {
            object.jemalloc_page = jemalloc::page_size(view, layout, complaint)?;
        }
        object.computes_driver_name = !self.names_driver && self.driver_stems.iter().any(in_data);

        if self.runtime_names.iter().any(in_data) {
            let marks = self.runtime_marks.iter().filter(|(at, _)| in_data(at));
            object.cuda_runtime = marks.map(|(_, major)| *major).max().or(Some(10));
        }

        (object.cuda_compiler, object.nccl) = (self.compiler, self.nccl);
        object.node_abi = self.node_abi;
        object.needs_numpy_1 = self.imports_numpy && !self.knows_numpy_2;

        let is_linked =
            |name: &String| object.needed.contains(name) || object.soname.as_ref() == Some(name);
        let names = self.libraries.into_iter().filter(|(at, name)| in_data(at) && !is_linked(name));
        let mut names: Vec<_> = names.map(|(_, name)| name).collect();
        names.sort_unstable();
        names.dedup();
        names.truncate(limits::ELF_STRINGS);
        object.library_strings = names;
        object.module_strings = self.modules.finish(object, in_data);
        Ok(())
    }
}

/// Where the needle starts within `range`; it may end beyond it.
pub(super) fn anchors<'a>(
    needle: &'a Finder,
    window: &'a [u8],
    range: Range<usize>,
) -> impl Iterator<Item = usize> + 'a {
    let end = window.len().min(range.end + needle.needle().len() - 1);
    needle.find_iter(&window[range.start..end]).map(move |at| range.start + at)
}

fn version_in(bytes: &[u8]) -> Option<Version> {
    Version::leading(&text::decode(&bytes[..bytes.len().min(VERSION_BYTES)]))
}

/// The whole string `lib*.so[.N]...` around the `.so` at `at`.
fn library_name(window: &[u8], at: usize) -> Option<&[u8]> {
    let in_stem = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
    let in_version = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
    let start = at - window[..at].iter().rev().take(NAME_BYTES - 2).take_while(in_stem).count();
    let end = at + 3 + window[at + 3..].iter().take(NAME_BYTES - 4).take_while(in_version).count();
    let starts_string = start == 0 || !(b' '..=b'~').contains(&window[start - 1]);
    let name = &window[start..end];
    (starts_string
        && window.get(end) == Some(&0)
        && name.starts_with(b"lib")
        && !name.ends_with(b"."))
    .then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fat_binary(arch: u8, payload: &[u8]) -> Vec<u8> {
        let mut entry = vec![0; 64];
        (entry[0], entry[4], entry[28]) = (2, 64, arch);
        entry[8..16].copy_from_slice(&(payload.len() as u64).to_le_bytes());
        let len = (64 + payload.len() as u64).to_le_bytes();
        [fatbin::MAGIC, &len, &entry, payload].concat()
    }

    #[test]
    fn the_size_of_the_pieces_does_not_matter() {
        let false_hit = [fatbin::MAGIC, &[0xff; 8]].concat();
        let file = [
            &b"\0libfirst.so.1\0cannot open libsecond.so\0"[..],
            &fat_binary(80, &b"\0libpayload.so\0".repeat(90)),
            &false_hit,
            &fat_binary(90, b""),
            b"\0liblast.so\0",
        ]
        .concat();
        for size in (1..600).chain([file.len()]) {
            let mut sweep = Sweep::default();
            file.chunks(size)
                .enumerate()
                .for_each(|(n, piece)| sweep.feed((n * size) as u64, piece));
            sweep.flush();
            let names: Vec<_> = sweep.libraries.iter().map(|(_, name)| name.as_str()).collect();
            let archs: Vec<_> =
                sweep.fat_binaries.iter().map(|(_, codes)| codes[0].arch.0).collect();
            assert_eq!(
                (names, archs),
                (vec!["libfirst.so.1", "liblast.so"], vec![80, 90]),
                "{size}"
            );
        }
    }
}
