//! One way to read an ELF file, whether it is at hand or only parts of it were kept.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use crate::base::limits;
use crate::base::read_at::ReadAt;

#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    /// The file itself is at fault; the rest of the image can still be judged.
    #[error("{0}")]
    Damaged(String),
    /// These bytes had streamed past before it was known that they matter.
    #[error("its tables lie in a part of the file that was not kept")]
    NotKept(Vec<Range<u64>>),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub type Result<T> = std::result::Result<T, ElfError>;

pub fn damaged(why: impl Into<String>) -> ElfError {
    ElfError::Damaged(why.into())
}

impl From<goblin::error::Error> for ElfError {
    fn from(error: goblin::error::Error) -> Self {
        damaged(format!("its headers are malformed ({error})"))
    }
}

pub trait View {
    fn size(&self) -> u64;

    /// `range` lies inside the file.
    fn fetch(&self, range: Range<u64>) -> Result<Cow<'_, [u8]>>;

    fn read(&self, offset: u64, len: u64, what: &str) -> Result<Cow<'_, [u8]>> {
        match offset.checked_add(len) {
            _ if len == 0 => Ok(Cow::Borrowed(&[])),
            Some(end) if end <= self.size() && len <= limits::ELF_TABLE_BYTES => {
                self.fetch(offset..end)
            }
            Some(end) if end <= self.size() => Err(damaged(format!(
                "its {what} is larger than the limit of {} MiB",
                limits::ELF_TABLE_BYTES / limits::MIB
            ))),
            _ => Err(damaged(format!("it is cut short: its {what} lies past the end"))),
        }
    }
}

pub struct WholeFile<'a> {
    pub file: &'a dyn ReadAt,
    pub size: u64,
}

impl View for WholeFile<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, range: Range<u64>) -> Result<Cow<'_, [u8]>> {
        Ok(Cow::Owned(self.file.vec_at(range.start, (range.end - range.start) as usize)?))
    }
}
