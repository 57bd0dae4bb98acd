//! Stand-ins for HIP's code and for the libraries of ROCm.

use super::{Elf, Image, Layer, SYSTEM};

const CODE_BYTES: usize = 16;
const CHIPS: &str = "gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1031 gfx1100 gfx1101 gfx1103";
const SINCE_6_4: &str = "gfx1151 gfx1201 gfx9-4-generic gfx11-generic";

/// A plain bundle for targets such as `gfx90a:xnack-`, with code objects of one version.
pub fn bundle(targets: &str, code_version: u8) -> Vec<u8> {
    let devices = targets.split_whitespace().map(|it| format!("hipv4-amdgcn-amd-amdhsa--{it}"));
    let ids: Vec<_> =
        ["host-x86_64-unknown-linux-gnu-".to_owned()].into_iter().chain(devices).collect();
    let mut bytes = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(ids.len() as u64).to_le_bytes()].concat();
    for (position, id) in ids.iter().enumerate() {
        let offset = 4096 + position.saturating_sub(1) * CODE_BYTES;
        for field in [offset, if position == 0 { 0 } else { CODE_BYTES }, id.len()] {
            bytes.extend((field as u64).to_le_bytes());
        }
        bytes.extend(id.bytes());
    }
    bytes.resize(4096, 0);
    for _ in 1..ids.len() {
        bytes.extend([0x7f, b'E', b'L', b'F', 2, 1, 1, 64, code_version - 2, 0, 0, 0, 0, 0, 0, 0]);
    }
    bytes
}

pub fn compressed_bundle(plain: &[u8], version: u8) -> Vec<u8> {
    let (data, width) = (zstd::encode_all(plain, 3).unwrap(), if version == 2 { 4 } else { 8 });
    let [size, plain_size] = [16 + 2 * width + data.len(), plain.len()].map(usize::to_le_bytes);
    [b"CCOB", &[version, 0, 1, 0][..], &size[..width], &plain_size[..width], &[0; 8], &data]
        .concat()
}

impl Elf {
    /// Adds one translation unit's bundle, and the link to HIP that comes with it.
    pub fn hip_unit(self, bundle: Vec<u8>) -> Self {
        self.section(".hip_fatbin", bundle).needs("libamdhip64.so.6")
    }

    pub fn hip_kernels(self, targets: &str) -> Self {
        self.hip_unit(bundle(targets, 5))
    }

    /// Has what kpack leaves of a library's code.
    pub fn split_into(self, archive: &str) -> Self {
        let path = [&[0xd9, archive.len() as u8], archive.as_bytes()].concat();
        let map = [&b"\x82\xb2kpack_search_paths\x91"[..], &path, b"\xabkernel_name\xa1k"].concat();
        self.section(".rocm_kpack_ref", map).needs("libamdhip64.so.6")
    }

    /// The runtime of a release of ROCm 6, with its table of processors.
    pub fn hip_runtime(release: &str) -> Self {
        let later = if release >= "6.4" { SINCE_6_4 } else { "" };
        let names = CHIPS.split(' ').chain(later.split_whitespace());
        names.fold(Self::library("libamdhip64.so.6"), Self::string)
    }
}

impl Layer {
    pub fn hip(directory: &str, release: &str) -> Self {
        let file = format!("libamdhip64.so.{release}.40000");
        Self::new()
            .file(&format!("{directory}/{file}"), Elf::hip_runtime(release))
            .symlink(&format!("{directory}/libamdhip64.so.6"), &file)
    }
}

impl Image {
    pub fn hip(release: &str, program: Elf) -> Self {
        Self::glibc().layer(Layer::hip(SYSTEM, release)).app(program)
    }

    /// `Image::hip` for a program with one translation unit.
    pub fn with_bundle(release: &str, targets: &str) -> Self {
        Self::hip(release, Elf::program().hip_kernels(targets))
    }
}
