//! Writes `/etc/ld.so.cache` in the format of glibc 2.32 and later.

const HEADER_SIZE: usize = 48;
const ENTRY_SIZE: usize = 24;
const X86_64_GLIBC: u32 = 0x0303;
const LITTLE_ENDIAN: u32 = 2;

/// A cache of x86-64 `(soname, path)` entries. Among equal names, the first given wins.
pub fn ld_so_cache(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut entries = entries.to_vec();
    entries.sort_by_cached_key(|(name, _)| std::cmp::Reverse(sort_key(name)));

    let strings_start = HEADER_SIZE + ENTRY_SIZE * entries.len();
    let mut strings = Vec::new();
    let mut add = |text: &str| {
        let offset = strings_start + strings.len();
        strings.extend(text.bytes().chain([0]));
        offset as u32
    };
    let table: Vec<_> = entries
        .iter()
        .flat_map(|(name, path)| [X86_64_GLIBC, add(name), add(path), 0, 0, 0])
        .collect();
    let header = [entries.len() as u32, strings.len() as u32, LITTLE_ENDIAN, 0, 0, 0, 0];

    let mut cache = b"glibc-ld.so.cache1.1".to_vec();
    cache.extend(header.into_iter().chain(table).flat_map(u32::to_le_bytes));
    cache.extend(strings);
    cache
}

/// The loader searches by bisection, comparing runs of digits as numbers, above any character.
fn sort_key(name: &str) -> Vec<u64> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| match String::from_utf8_lossy(run).parse::<u64>() {
        Ok(number) => 256 + number,
        Err(_) => run[0].into(),
    })
    .collect()
}
