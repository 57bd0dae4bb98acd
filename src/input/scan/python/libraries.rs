//! The library file names in string literals, and what an expression says about a library.

use super::strings;
use super::tokens::{Token, TokenKind};
use crate::base::limits::{PYTHON_NAME_BYTES, PYTHON_OPEN_NAMES};

/// The file name, such as `libfoo.so.1`, that a string literal ends with.
pub fn quoted<'a>(token: &Token<'a>) -> Option<&'a [u8]> {
    if token.kind != TokenKind::String {
        return None;
    }
    let text = strings::contents(token.text);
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

/// What the arguments of a call, or the value of a variable, say about the library to open.
#[derive(Default)]
pub struct Mentions<'a> {
    pub names: Vec<&'a [u8]>,
    pub is_global: bool,
    /// The value is chosen when the code runs, as in `os.getenv("FOO", "libfoo.so")`.
    pub has_choice: bool,
}

impl<'a> Mentions<'a> {
    pub fn read(&mut self, token: &Token<'a>) {
        self.is_global |= token.is("RTLD_GLOBAL");
        self.has_choice |= token.is_any(&["if", "or", "get", "getenv", "getattr"]);
        if let Some(name) = quoted(token) {
            self.add(name);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.is_global |= other.is_global;
        self.has_choice |= other.has_choice && !other.names.is_empty();
        for name in &other.names {
            self.add(name);
        }
    }

    fn add(&mut self, name: &'a [u8]) {
        if self.names.len() < PYTHON_OPEN_NAMES && !self.names.contains(&name) {
            self.names.push(name);
        }
    }
}
