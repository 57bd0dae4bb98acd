//! What a Python module imports and opens, and how surely.
//!
//! This tells a package's core, without which `import` fails, from its optional parts. It must keep
//! up with decompression, so most of a file is never split into tokens:
//!
//! 1. `statements` finds where statements and blocks end, looking only at brackets, strings,
//!    comments and indentation.
//! 2. `marks` searches the bytes for the few words that can matter.
//! 3. `outline` walks the module's own code and those functions that are marked or called. It asks
//!    `conditions` which branches run on Linux and `handlers` which failures are survived.
//! 4. `functions` carries the certainty of calls into the functions that they call.
//!
//! Any bytes are accepted. What Python would refuse to compile gets an outline of some kind.

#[cfg(test)]
mod ast_tests;
mod bindings;
mod blocks;
mod calls;
#[cfg(test)]
mod certainty_tests;
mod conditions;
mod findings;
mod functions;
mod handlers;
mod imports;
mod libraries;
mod loaders;
mod marks;
mod outline;
mod reach;
mod statements;
mod strings;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;

use crate::image::PythonModule;

pub fn scan(source: &[u8]) -> PythonModule {
    outline::read(&plain_lines(source), outline::Detail::Loads)
}

/// Also fills `calls`. This reads every statement, so it is several times slower.
pub fn scan_with_calls(source: &[u8]) -> PythonModule {
    outline::read(&plain_lines(source), outline::Detail::Calls)
}

/// Drops a byte order mark and ends every line with `\n`, as Python does before it reads a file.
fn plain_lines(source: &[u8]) -> Cow<'_, [u8]> {
    let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
    if memchr::memchr(b'\r', source).is_none() {
        return Cow::Borrowed(source);
    }
    let mut plain = Vec::with_capacity(source.len());
    let mut from = 0;
    for at in memchr::memchr_iter(b'\r', source) {
        plain.extend_from_slice(&source[from..at]);
        if source.get(at + 1) != Some(&b'\n') {
            plain.push(b'\n');
        }
        from = at + 1;
    }
    plain.extend_from_slice(&source[from..]);
    Cow::Owned(plain)
}
