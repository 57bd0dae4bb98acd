//! The dotted names in an extension module's data. Cython and the C API both import by such a string.

use std::ops::Range;

use super::Object;
use crate::base::text;
use crate::python::is_word_byte;

/// An extension's strings follow its code, and few extensions are larger. Every dot has to be looked
/// at, which would slow the scan of the large libraries.
const SEARCHED_BYTES: u64 = 12 << 20;
const MOST_CANDIDATES: usize = 8192;
const MOST_NAMES: usize = 128;
const MOST_NAME_BYTES: usize = 100;
const IMPORTERS: [&str; 3] =
    ["PyImport_ImportModule", "PyImport_ImportModuleLevelObject", "PyImport_Import"];
const FILE_ENDINGS: [&str; 9] = ["c", "cc", "cpp", "h", "pxd", "pxi", "py", "pyx", "so"];

/// Each with its offset in the file.
#[derive(Default)]
pub struct ModuleStrings(Vec<(u64, Box<[u8]>)>);

impl ModuleStrings {
    /// Takes the names whose first dot is within `range`. The window starts at `base` in the file.
    pub fn search(&mut self, window: &[u8], base: u64, range: Range<usize>) {
        if base > SEARCHED_BYTES {
            return;
        }
        for dot in memchr::memchr_iter(b'.', &window[range.clone()]) {
            if self.0.len() < MOST_CANDIDATES
                && let Some(name) = name_around(window, range.start + dot)
            {
                self.0.push((base + (range.start + dot) as u64, name.into()));
            }
        }
    }

    pub fn finish(self, object: &Object, in_data: impl Fn(&u64) -> bool) -> Vec<String> {
        if !IMPORTERS.iter().any(|function| object.imports(function)) {
            return Vec::new();
        }
        // Most of them are the names of its own functions and classes.
        let is_own = |part: &str| object.exports.has(&format!("PyInit_{part}"));
        let mut names = Vec::new();
        for (_, name) in self.0.iter().filter(|(at, _)| in_data(at)) {
            let name = text::decode(name);
            let Some((owner, last)) = name.rsplit_once('.') else { continue };
            if !FILE_ENDINGS.contains(&last) && !owner.split('.').skip(1).any(is_own) {
                names.push(name);
            }
        }
        names.sort_unstable();
        names.dedup();
        names.truncate(MOST_NAMES);
        names
    }
}

/// The whole string around a dot, if it is a dotted name and this is its first dot.
fn name_around(window: &[u8], dot: usize) -> Option<&[u8]> {
    let in_part = |byte: &u8| byte.is_ascii() && is_word_byte(*byte);
    let first = window[..dot].iter().rev().take(MOST_NAME_BYTES).take_while(|it| in_part(it));
    let start = dot - first.count();
    if dot - start < 2 || !window[start].is_ascii_alphabetic() || *window[..start].last()? != 0 {
        return None;
    }
    let rest = window[dot..].iter().take(MOST_NAME_BYTES);
    let end = dot + rest.take_while(|it| in_part(it) || **it == b'.').count();
    let name = &window[start..end];
    let last = name.rsplit(|byte| *byte == b'.').next()?;
    let is_modules = last.first().is_some_and(|it| it.is_ascii_lowercase() || *it == b'_');
    let is_classes = window[start].is_ascii_uppercase() && window[start + 1].is_ascii_lowercase();
    (window.get(end) == Some(&0) && is_modules && !is_classes).then_some(name)
}
