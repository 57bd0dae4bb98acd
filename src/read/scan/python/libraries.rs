//! The library file names in string literals, and the calls that open libraries.

use facts::base::limits::PYTHON_NAME_BYTES;
use facts::python::{self, Token, TokenKind};

/// The file name, such as `libfoo.so.1`, that a string literal ends with.
pub fn quoted<'a>(token: &Token<'a>) -> Option<&'a [u8]> {
    if token.kind != TokenKind::String {
        return None;
    }
    let text = python::contents(token.text);
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
    let len = text.iter().rev().take(PYTHON_NAME_BYTES + 1).take_while(in_name).count();
    let (before, name) = text.split_at(text.len() - len);

    let version = name.iter().rev().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.');
    let (unversioned, version) = name.split_at(len - version.count());
    let stem = unversioned.strip_suffix(b".so")?;
    let is_version = matches!(version, [] | [b'.', .., b'0'..=b'9']);
    // In `lib%s.so`, `lib{}_x.so` and `*_x.so` this is only the end of a name.
    let is_whole = name.starts_with(b"lib")
        || !matches!(before.last(), Some(b'%' | b'}' | b')' | b']' | b'*' | b'?' | b'\\' | b'$'));
    let has_stem = !matches!(stem, [] | [b'.', ..]);
    (has_stem && is_version && is_whole && len <= PYTHON_NAME_BYTES).then_some(name)
}

/// Whether a statement calls a function that loads a library, going by that function's name.
pub fn opens_one(tokens: &[Token]) -> bool {
    const OPENERS: [&str; 5] = ["CDLL", "PyDLL", "LoadLibrary", "dlopen", "load_library"];
    const NOT_CALLERS: [&str; 5] = ["def", "windll", "oledll", "kernel32", "win32api"];
    for (at, pair) in tokens.windows(2).enumerate() {
        let is_opener = pair[0].is_any(&OPENERS) || pair[0].text.ends_with(b"_dynamic_lib");
        let before = &tokens[at.saturating_sub(2)..at];
        if is_opener && pair[1].is("(") && !before.iter().any(|token| token.is_any(&NOT_CALLERS)) {
            return true;
        }
    }
    false
}
