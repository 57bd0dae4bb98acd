//! RPM's database, in its three formats. Each holds one header for each installed package.

mod berkeley;
mod sqlite;

use facts::base::{limits, text};

const NAME: u32 = 1000;
const VERSION: u32 = 1001;
const RELEASE: u32 = 1002;
const DIR_INDEXES: u32 = 1116;
const BASE_NAMES: u32 = 1117;
const DIR_NAMES: u32 = 1118;
/// A directory's name counts again for each file in it, so a small header could spell out far more.
const MOST_GROWTH: usize = 8;

pub struct Package {
    pub name: String,
    pub version: String,
    pub files: Vec<String>,
}

/// `None` if it is damaged, or in no known format.
pub fn read(bytes: &[u8]) -> Option<Vec<Package>> {
    let headers = if bytes.starts_with(sqlite::MAGIC) {
        sqlite::blobs(bytes, "Packages")?
    } else if bytes.starts_with(b"RpmP") {
        ndb_blobs(bytes)?
    } else {
        berkeley::large_values(bytes)?
    };
    headers.iter().map(|header| package(header)).collect()
}

/// SUSE's format: pages of 16-byte slots, each of which points to a blob in blocks of 16 bytes.
fn ndb_blobs(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let (mut blobs, mut room) = (Vec::new(), bytes.len());
    for slot in (32..word(12)?.checked_mul(4096)?).step_by(16) {
        if word(slot + 4)? != 0 {
            let blob = word(slot + 8)?.checked_mul(16)?;
            let length = word(blob + 12)?;
            room = room.checked_sub(length)?;
            blobs.push(bytes.get(blob + 16..)?.get(..length)?.to_vec());
        }
    }
    Some(blobs)
}

/// A header is a count of entries, the size of its data, 16 bytes for each entry, and the data.
fn package(header: &[u8]) -> Option<Package> {
    let word = |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
    let entries = (word(header, 0)? as usize).checked_mul(16)?;
    let (entries, data) = header.get(8..)?.split_at_checked(entries)?;
    let field = |tag: u32| {
        let entry = entries.chunks(16).find(|entry| word(entry, 0) == Some(tag))?;
        Some((data.get(word(entry, 8)? as usize..)?, word(entry, 12)? as usize))
    };
    let strings = |tag: u32| -> Vec<String> {
        let (bytes, count) = field(tag).unwrap_or_default();
        bytes.split(|&byte| byte == 0).take(count.min(limits::ENTRIES)).map(text::decode).collect()
    };
    let (dirs, indexes) = (strings(DIR_NAMES), field(DIR_INDEXES).unwrap_or_default().0);
    let (mut files, mut room) = (Vec::new(), MOST_GROWTH * header.len());
    for (position, name) in strings(BASE_NAMES).iter().enumerate() {
        let dir = dirs.get(word(indexes, 4 * position)? as usize)?;
        room = room.checked_sub(dir.len())?;
        files.push(format!("{dir}{name}"));
    }
    let version = [strings(VERSION), strings(RELEASE)].concat().join("-");
    Some(Package { name: strings(NAME).pop()?, version, files })
}
