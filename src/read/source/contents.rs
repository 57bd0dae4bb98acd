//! Tells from its first bytes what a file holds, whatever it is called and however it is compressed.

use std::io::Read;

use super::sif;
use crate::scan::{self, Compression, TarReader};
use facts::base::limits::MIB;
use facts::base::path;

/// bzip2 gives nothing before it has a whole block, which is nearly this large.
pub const HEAD_BYTES: u64 = MIB;
const ROOT_NAMES: [&str; 21] = [
    ".dockerenv",
    ".singularity.d",
    "app",
    "bin",
    "boot",
    "dev",
    "etc",
    "home",
    "lib",
    "lib64",
    "media",
    "mnt",
    "opt",
    "proc",
    "root",
    "run",
    "sbin",
    "srv",
    "sys",
    "usr",
    "var",
];
const IMAGE_NAMES: [&str; 5] =
    ["blobs", "index.json", "manifest.json", "oci-layout", "repositories"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// A SIF or a squashfs.
    Volume,
    /// A tar of layers and manifests.
    Image,
    /// A tar of a root file system.
    Root,
    Other,
}

pub fn recognise(head: &[u8]) -> Contents {
    let mut decoded = Vec::new();
    if let Some(Ok(decoder)) = Compression::from_magic(head).map(|it| it.decode(head)) {
        // The head ends in the middle of the stream, which is no fault.
        drop(decoder.take(4 * HEAD_BYTES).read_to_end(&mut decoded));
    }
    let head = if decoded.is_empty() { head } else { &decoded };
    if sif::is_sif(head) || (head.starts_with(scan::SQUASHFS_MAGIC) && !scan::is_tar(head)) {
        return Contents::Volume;
    }
    let mut tar = TarReader::new(head);
    while let Ok(Some(member)) = tar.next_member() {
        let name = path::clean(&member.path);
        let top = name.split('/').nth(1).unwrap_or_default();
        let hex = top.trim_start_matches("sha256:").bytes().take_while(u8::is_ascii_hexdigit);
        if IMAGE_NAMES.contains(&top) || hex.count() == 64 {
            return Contents::Image;
        } else if ROOT_NAMES.contains(&top) {
            return Contents::Root;
        }
    }
    Contents::Other
}
