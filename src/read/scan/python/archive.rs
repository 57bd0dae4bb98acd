//! The modules in a zip file, which Python imports from as from a directory.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::outline::{self, Detail};
use facts::base::limits::{KEPT_FILE_BYTES, PYTHON_ARCHIVE_BYTES};
use facts::base::text::decode;
use facts::image::{PythonArchive, PythonModule};

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// `None` if it cannot be read whole, so that nothing is taken to be absent from it.
pub fn read(bytes: &[u8]) -> Option<PythonArchive> {
    let mut zip = ZipArchive::new(Cursor::new(bytes)).ok()?;
    let mut modules = PythonArchive::new();
    let mut room = PYTHON_ARCHIVE_BYTES;
    for index in 0..zip.len() {
        let name = decode(zip.by_index_raw(index).ok()?.name_raw());
        if name.ends_with(".pyc") {
            modules.insert(name, PythonModule::default());
        } else if name.ends_with(".py") {
            let (member, mut source) = (zip.by_index(index).ok()?, Vec::new());
            let size = member.take(KEPT_FILE_BYTES + 1).read_to_end(&mut source).ok()? as u64;
            room = room.checked_sub(size).filter(|_| size <= KEPT_FILE_BYTES)?;
            modules.insert(name, outline::read(&source, Detail::WithCode));
        }
    }
    Some(modules)
}
