//! `/etc/ld.so.cache`, in its old, new and combined formats: `sysdeps/generic/dl-cache.h`.

use std::collections::BTreeMap;

use facts::base::{limits, text};
use facts::elf::{Abi, ByteOrder};

/// The `glibc-hwcaps` levels, best first. The CPU is taken to be a current one.
pub const X86_64_LEVELS: [&str; 3] = ["x86-64-v4", "x86-64-v3", "x86-64-v2"];

const OLD_MAGIC: &[u8] = b"ld.so-1.7.0";
const NEW_MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const EXTENSION_MAGIC: u64 = 0xeaa4_2174;
const HWCAPS_TAG: u64 = 1;
const HWCAPS_BIT: u64 = 1 << 62;
const MOST_ENTRIES: usize = 200_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    /// The kind of library and its architecture.
    pub flags: u32,
    /// The `glibc-hwcaps` subdirectory that it lies in.
    pub level: Option<String>,
}

/// Entries by name, each list in the order of preference.
#[derive(Clone, Debug, Default)]
pub struct Cache(pub BTreeMap<String, Vec<Entry>>);

impl Cache {
    /// As for the loader, a damaged cache is an empty one.
    pub fn parse(bytes: &[u8], order: ByteOrder) -> Self {
        Reader { bytes, order }.cache().unwrap_or_default()
    }

    pub fn lookup(&self, name: &str, abi: Abi, has_levels: bool) -> Option<&str> {
        let fits =
            |entry: &&Entry| abi.architecture().is_none_or(|it| it.takes_cache_entry(entry.flags));
        let rank = |entry: &Entry| match &entry.level {
            Some(level) => {
                X86_64_LEVELS.iter().position(|known| known == level).filter(|_| has_levels)
            }
            None => Some(X86_64_LEVELS.len()),
        };
        let usable =
            self.0.get(name)?.iter().filter(fits).filter_map(|entry| Some((rank(entry)?, entry)));
        usable.min_by_key(|(rank, _)| *rank).map(|(_, entry)| entry.path.as_str())
    }

    /// The new format.
    pub fn to_bytes(&self, order: ByteOrder) -> Vec<u8> {
        let word = |n: usize| {
            if order == ByteOrder::Big {
                (n as u32).to_be_bytes()
            } else {
                (n as u32).to_le_bytes()
            }
        };
        let entries: Vec<_> = self
            .0
            .iter()
            .flat_map(|(name, entries)| entries.iter().map(move |entry| (name, entry)))
            .collect();
        let (mut table, mut strings) = (Vec::new(), Vec::new());
        let strings_at = 48 + 24 * entries.len();
        let mut place = |string: &str| {
            let at = strings_at + strings.len();
            strings.extend(text::encode(string).into_iter().chain([0]));
            at
        };
        let levels = X86_64_LEVELS.map(&mut place);
        for (name, entry) in &entries {
            let level = entry
                .level
                .as_ref()
                .map(|level| X86_64_LEVELS.iter().position(|known| known == level));
            let hwcap = level.map_or(0, |index| HWCAPS_BIT | index.unwrap_or(levels.len()) as u64);
            table.extend(
                [entry.flags as usize, place(name), place(&entry.path), 0]
                    .into_iter()
                    .flat_map(word),
            );
            table.extend(if order == ByteOrder::Big {
                hwcap.to_be_bytes()
            } else {
                hwcap.to_le_bytes()
            });
        }
        strings.resize(strings.len().next_multiple_of(4), 0);
        let extension_at = strings_at + strings.len();
        let header = [entries.len(), strings.len(), 0, extension_at, 0, 0, 0].map(word);
        let extension = [
            EXTENSION_MAGIC as usize,
            1,
            HWCAPS_TAG as usize,
            0,
            extension_at + 24,
            4 * levels.len(),
        ];
        [
            NEW_MAGIC,
            header.as_flattened(),
            &table,
            &strings,
            extension.map(word).as_flattened(),
            levels.map(word).as_flattened(),
        ]
        .concat()
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    order: ByteOrder,
}

impl Reader<'_> {
    fn number(&self, at: usize, size: usize) -> Option<u64> {
        let bytes = self.bytes.get(at..at.checked_add(size)?)?.iter();
        let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        Some(if self.order == ByteOrder::Big {
            bytes.fold(0, push)
        } else {
            bytes.rev().fold(0, push)
        })
    }

    fn word(&self, at: usize) -> Option<usize> {
        self.number(at, 4).map(|word| word as usize)
    }

    fn string(&self, at: usize) -> Option<String> {
        let rest = self.bytes.get(at..)?;
        Some(text::decode_c(&rest[..rest.len().min(limits::PATH_BYTES)]))
    }

    fn cache(&self) -> Option<Cache> {
        if !self.bytes.starts_with(OLD_MAGIC) {
            return self.new_format(0);
        }
        let count = self.word(12)?;
        let end = 16 + 12 * count;
        let entry = |n: usize| {
            let [flags, name, path] = [16, 20, 24].map(|field| self.word(field + 12 * n));
            Some((
                self.string(end + name?)?,
                Entry { path: self.string(end + path?)?, flags: flags? as u32, level: None },
            ))
        };
        let old_format =
            || (end <= self.bytes.len()).then(|| collect((0..count).filter_map(entry)));
        self.new_format(end.next_multiple_of(8))
            .or_else(|| self.new_format(end))
            .or_else(old_format)
    }

    fn new_format(&self, start: usize) -> Option<Cache> {
        let new = Reader {
            bytes: self.bytes.get(start..).filter(|bytes| bytes.starts_with(NEW_MAGIC))?,
            ..*self
        };
        let stated_order = new.number(28, 1)? & 3;
        let count = new.word(20).filter(|count| 48 + 24 * count <= new.bytes.len())?;
        if stated_order != 0 && stated_order != if self.order == ByteOrder::Big { 3 } else { 2 } {
            return None;
        }
        // The extension's offsets count from the start of the file.
        let levels_at = new.word(32).and_then(|extension| self.levels(extension));
        let entry = |n: usize| {
            let at = 48 + 24 * n;
            let level = match new.number(at + 16, 8)? {
                0 => None,
                hwcap if hwcap & HWCAPS_BIT != 0 => {
                    let name_at = self.word(levels_at? + 4 * (hwcap as u32 as usize))?;
                    // Behind an old table this is not where ldconfig put it, so no level matches.
                    Some(self.string(name_at)?)
                }
                // The older capability bits depend on the CPU.
                _ => return None,
            };
            let path = new.string(new.word(at + 8)?)?;
            Some((
                new.string(new.word(at + 4)?)?,
                Entry { path, flags: new.word(at)? as u32, level },
            ))
        };
        Some(collect((0..count).filter_map(entry)))
    }

    fn levels(&self, extension: usize) -> Option<usize> {
        let sections = self
            .word(extension + 4)
            .filter(|_| self.number(extension, 4) == Some(EXTENSION_MAGIC))?;
        let section = (0..sections.min(16))
            .map(|n| extension + 8 + 16 * n)
            .find(|&at| self.number(at, 4) == Some(HWCAPS_TAG))?;
        self.word(section + 8)
    }
}

fn collect(entries: impl Iterator<Item = (String, Entry)>) -> Cache {
    let mut cache = Cache::default();
    entries
        .take(MOST_ENTRIES)
        .for_each(|(name, entry)| cache.0.entry(name).or_default().push(entry));
    cache
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_cache_reads_back_and_prefers_the_best_level() {
        let entry = |path: &str, flags, level: Option<&str>| {
            (
                "libz.so.1".to_owned(),
                Entry { path: path.to_owned(), flags, level: level.map(str::to_owned) },
            )
        };
        let entries = [
            entry("/32", 3, None),
            entry("/plain", 0x303, None),
            entry("/v3", 0x303, Some("x86-64-v3")),
        ];
        for order in [ByteOrder::Little, ByteOrder::Big] {
            let cache = Cache::parse(&collect(entries.clone().into_iter()).to_bytes(order), order);
            let [amd64, i386] = ["amd64", "386"].map(|name| Abi::from_oci(name).unwrap());
            assert_eq!(cache.lookup("libz.so.1", amd64, true), Some("/v3"));
            assert_eq!(cache.lookup("libz.so.1", amd64, false), Some("/plain"));
            assert_eq!(cache.lookup("libz.so.1", i386, true), Some("/32"));
        }
    }

    #[test]
    fn arm_has_entries_for_hard_and_for_soft_floats() {
        let arm = Abi::from_oci("arm").unwrap();
        for (flags, expected) in [(0x903, Some("/z")), (0xb03, Some("/z")), (0xa03, None)] {
            let entry = ("libz".to_owned(), Entry { path: "/z".to_owned(), flags, level: None });
            assert_eq!(collect([entry].into_iter()).lookup("libz", arm, false), expected);
        }
    }

    #[test]
    fn the_old_format_counts_offsets_from_the_end_of_its_entries() {
        let words: Vec<u8> = [1u32, 0x303, 0, 5].into_iter().flat_map(u32::to_le_bytes).collect();
        let cache = Cache::parse(
            &[b"ld.so-1.7.0\0", &words[..], b"libz\0/z\0"].concat(),
            ByteOrder::Little,
        );
        assert_eq!(cache.lookup("libz", Abi::from_oci("amd64").unwrap(), true), Some("/z"));
    }
}
