//! Collects a layer's entries, within the limits on their number and size.

use anyhow::{Result, ensure};

use facts::base::limits::{self, MIB};
use facts::image::{Access, Content, Entry, EntryKind, Layer};

#[derive(Default)]
pub struct Entries {
    list: Vec<Entry>,
    bytes: u64,
}

impl Entries {
    /// Returns the entry's position.
    pub fn push(&mut self, path: String, access: Access, kind: EntryKind) -> Result<usize> {
        let (most, depth) = (limits::ENTRIES, limits::PATH_DEPTH);
        ensure!(self.list.len() < most, "it holds more than the limit of {most} entries");
        let is_shallow = path.bytes().filter(|&byte| byte == b'/').count() <= depth;
        ensure!(is_shallow, "a path is deeper than the limit of {depth} directories");
        self.charge(path.len() + weight(&kind))?;
        self.list.push(Entry { path, access, kind, size: 0 });
        Ok(self.list.len() - 1)
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn path(&self, position: usize) -> &str {
        &self.list[position].path
    }

    pub fn set_size(&mut self, position: usize, size: u64) {
        self.list[position].size = size;
    }

    pub fn set_content(&mut self, position: usize, content: Content) -> Result<()> {
        self.list[position].kind = EntryKind::File(content);
        self.charge(weight(&self.list[position].kind))
    }

    pub fn finish(mut self) -> Layer {
        self.list.shrink_to_fit();
        Layer { entries: self.list, ..Layer::default() }
    }

    fn charge(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes as u64;
        let limit = limits::LAYER_FACT_BYTES / MIB;
        ensure!(
            self.bytes <= limit * MIB,
            "its names and metadata exceed the limit of {limit} MiB"
        );
        Ok(())
    }
}

/// Roughly the memory that an entry holds on to.
fn weight(kind: &EntryKind) -> usize {
    match kind {
        EntryKind::Symlink(target) => target.len(),
        EntryKind::HardLink(target) => target.len(),
        EntryKind::File(Content::Data(_)) => 0,
        EntryKind::File(content) => {
            let size = postcard::ser_flavors::Size::default();
            postcard::serialize_with_flavor(content, size).unwrap_or(0)
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push(entries: &mut Entries, kind: EntryKind) -> Result<usize, String> {
        entries.push(String::new(), Access::PUBLIC, kind).map_err(|error| error.to_string())
    }

    #[test]
    fn entries_are_bounded_in_number() {
        let mut entries = Entries::default();
        let refusal =
            std::iter::repeat_with(|| push(&mut entries, EntryKind::Special)).find_map(Result::err);
        assert_eq!(refusal.as_deref(), Some("it holds more than the limit of 4000000 entries"));
        assert_eq!(entries.list.len(), limits::ENTRIES);
    }

    #[test]
    fn facts_are_bounded_in_size() {
        let mut entries = Entries { list: Vec::new(), bytes: limits::LAYER_FACT_BYTES - 6 };
        let mut link = || push(&mut entries, EntryKind::Symlink("target".into()));
        assert_eq!(link(), Ok(0));
        assert_eq!(link(), Err("its names and metadata exceed the limit of 1024 MiB".into()));
    }
}
