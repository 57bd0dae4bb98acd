//! Clang's offload bundles, which hold a HIP file's code for each of AMD's targets.
//!
//! A bundle begins with the list of its targets, so only its head is read. A compressed one
//! inflates to a plain one, and only as far as that head.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::fatbin::Placement;
use super::gfx::GfxTarget;
use crate::base::limits;
use crate::base::read_at::le;

pub const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// The list of entries follows the magic and their count.
const LIST_START: usize = 32;
const ENTRY_BYTES: usize = 24;
const ID_BYTES: u64 = 200;
/// Of a code object's ELF header, up to `EI_ABIVERSION`.
const IDENT_BYTES: usize = 9;
/// The longest list, the padding after it, and the start of the first code object.
const HEAD_BYTES: usize = 64 * 1024;
/// A block of zstd is only decoded whole, and takes up to 128 KiB.
const PACKED_HEAD_BYTES: u64 = (128 * 1024 + HEAD_BYTES) as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Packing {
    Plain,
    /// With the version of its header.
    Compressed(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bundle {
    pub packing: Packing,
    /// Sorted. `None` if it is compressed in a way that could not be read.
    pub targets: Option<Vec<GfxTarget>>,
    /// The code object version of its first machine code.
    pub code_version: Option<u8>,
}

/// The bundles of one file that lie in the same place and are alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundles {
    pub placement: Placement,
    pub bundle: Bundle,
    pub count: u32,
}

/// What the first bytes of a bundle have shown.
pub enum Head {
    /// It takes this many, which is more than there are.
    Wants(usize),
    /// The whole bundle has this many bytes.
    Read(Bundle, u64),
    Invalid,
}

/// Whether a magic number is followed by a header. Tools and runtimes have it among their strings.
pub fn starts(bytes: &[u8]) -> bool {
    if bytes.starts_with(COMPRESSED_MAGIC) {
        return (1..16).contains(&le::<2>(bytes, 4)) && le::<2>(bytes, 6) < 4;
    }
    let id = bytes.get(LIST_START + ENTRY_BYTES..).unwrap_or_default();
    (1..=limits::BUNDLE_ENTRIES).contains(&le::<8>(bytes, PLAIN_MAGIC.len()))
        && [&b"host-"[..], b"hip"].iter().any(|kind| id.starts_with(kind))
}

pub fn read(bytes: &[u8]) -> Head {
    match bytes {
        _ if bytes.len() < LIST_START => Head::Wants(LIST_START),
        _ if bytes.starts_with(COMPRESSED_MAGIC) => read_compressed(bytes),
        _ => read_plain(bytes),
    }
}

fn read_plain(bytes: &[u8]) -> Head {
    let count = le::<8>(bytes, PLAIN_MAGIC.len());
    if !bytes.starts_with(PLAIN_MAGIC) || count > limits::BUNDLE_ENTRIES {
        return Head::Invalid;
    }
    // The list ends before the first entry's data, so asking for that much saves many rounds.
    let first_data = le::<8>(bytes, LIST_START).min(HEAD_BYTES as u64) as usize;
    let (mut at, mut len) = (LIST_START, 0);
    let (mut targets, mut first_code) = (Vec::new(), None);
    for _ in 0..count {
        let [offset, size, id_len] = [0, 8, 16].map(|field| le::<8>(bytes, at + field));
        if id_len > ID_BYTES {
            return Head::Invalid;
        }
        let end = at + ENTRY_BYTES + id_len as usize;
        let Some(id) = bytes.get(at + ENTRY_BYTES..end) else {
            return Head::Wants(end.max(first_data));
        };
        if let Some(target) = target_of(id).filter(|_| size > 0) {
            targets.push(target);
            first_code = first_code.or(Some(offset));
        }
        (at, len) = (end, offset.saturating_add(size).max(len));
    }
    let mut code_version = None;
    if let Some(code) = first_code.filter(|&it| it < (HEAD_BYTES - IDENT_BYTES) as u64) {
        let end = code as usize + IDENT_BYTES;
        let Some(ident) = bytes.get(code as usize..end) else { return Head::Wants(end) };
        code_version =
            ident[IDENT_BYTES - 1].checked_add(2).filter(|_| ident.starts_with(super::MAGIC));
    }
    targets.sort_unstable();
    Head::Read(Bundle { packing: Packing::Plain, targets: Some(targets), code_version }, len)
}

/// From an id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. Older ones lack the empty field.
fn target_of(id: &[u8]) -> Option<GfxTarget> {
    let (_, rest) = str::from_utf8(id).ok()?.strip_prefix("hip")?.split_once("-amd-amdhsa-")?;
    rest.trim_start_matches("unknown").trim_start_matches('-').parse().ok()
}

fn read_compressed(bytes: &[u8]) -> Head {
    let packing = Packing::Compressed(bytes[4]);
    // A size is only believed of a bundle that inflates, or a look-alike could hide the whole file.
    let unread = Head::Read(Bundle { packing, targets: None, code_version: None }, 0);
    let (data_start, len) = match le::<2>(bytes, 4) {
        2 => (24, le::<4>(bytes, 8)),
        3 => (32, le::<8>(bytes, 8)),
        // Version 1 does not say where it ends.
        _ => return unread,
    };
    let wanted = len.min(PACKED_HEAD_BYTES) as usize;
    if bytes.len() < wanted {
        return Head::Wants(wanted);
    }
    let Some(data) = bytes.get(data_start..wanted) else { return Head::Invalid };
    let decoder: Option<Box<dyn Read>> = match le::<2>(bytes, 6) {
        0 => Some(Box::new(flate2::bufread::ZlibDecoder::new(data))),
        1 => zstd_decoder(data).ok(),
        _ => None,
    };
    let mut plain = Vec::new();
    if let Some(decoder) = decoder {
        // The data is cut off behind the head, so an error may follow all that is wanted.
        let _ = decoder.take(HEAD_BYTES as u64).read_to_end(&mut plain);
    }
    match read_plain(&plain) {
        Head::Read(bundle, _) => Head::Read(Bundle { packing, ..bundle }, len),
        Head::Wants(_) | Head::Invalid => unread,
    }
}

fn zstd_decoder(data: &[u8]) -> std::io::Result<Box<dyn Read + '_>> {
    let mut decoder = zstd::Decoder::with_buffer(data)?;
    // Clang makes the window as wide as the bundle. Only its first block is ever touched.
    decoder.window_log_max(limits::ZSTD_WIDE_WINDOW_LOG)?;
    Ok(Box::new(decoder))
}
