//! Text that comes from an image.
//!
//! Names in an image are bytes. They travel as `String`s in which each byte that is not UTF-8 is a
//! private-use character, so that two names are equal exactly when their bytes are.

use std::borrow::Cow;

/// Stands for a part of a value that cannot be known without running the image.
pub const UNKNOWN: char = '\u{10FE00}';
const RAW_BYTES: u32 = 0x10_FF00;

pub fn decode(bytes: &[u8]) -> String {
    // Every reserved character starts with 0xF4.
    if let (Ok(text), None) = (std::str::from_utf8(bytes), memchr::memchr(0xF4, bytes)) {
        return text.to_owned();
    }
    let raw = |byte: &u8| char::from_u32(RAW_BYTES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c >= UNKNOWN {
                text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(raw));
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().iter().filter_map(raw));
    }
    text
}

/// The bytes that `decode` was given.
pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// Decodes up to the first NUL.
pub fn decode_c(bytes: &[u8]) -> String {
    decode(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())])
}

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// The byte that a character stands for, if it stands for one.
fn raw_byte(c: char) -> Option<u8> {
    u32::from(c).checked_sub(RAW_BYTES).and_then(|byte| u8::try_from(byte).ok())
}

/// Rewrites JSON text: raw bytes become `\xNN`, and what could act on a terminal becomes an escape.
pub fn inert_json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            c if c >= UNKNOWN => {
                out.push_str(&inert(c.encode_utf8(&mut [0; 4])).replace('\\', r"\\"))
            }
            c if c != '\n' && is_active(c) => out += &format!("\\u{:04x}", u32::from(c)),
            c => out.push(c),
        }
    }
    out
}

/// One line that cannot move the cursor, change colours or reorder what surrounds it.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_active) {
        return Cow::Borrowed(text);
    }
    let mut out = String::new();
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => out += &format!("\\x{byte:02x}"),
            None if c == UNKNOWN => out.push_str("<unknown>"),
            None if is_active(c) => out.extend(c.escape_default()),
            None => out.push(c),
        }
    }
    Cow::Owned(out)
}

fn is_active(c: char) -> bool {
    c.is_control()
        || c >= UNKNOWN
        || matches!(c, '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{61C}' | '\u{FFFE}' | '\u{FFFF}')
}

/// One line of Markdown that shows as the text itself: no markup, links, mentions or HTML.
pub fn markdown(text: &str) -> String {
    let (text, mut out) = (inert(text), String::new());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '_' if is_in_word => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '!' | '$' => out.extend(['\\', c]),
            '<' | '>' | '&' => out += &format!("&#{};", u32::from(c)),
            // Hosts make links of these even when they are escaped.
            '@' | '#' => out.extend([c, '\u{200B}']),
            ':' if after.starts_with("//") => out.extend([c, '\u{200B}']),
            '.' if before.ends_with("www") => out.extend(['\u{200B}', c]),
            _ => out.push(c),
        }
    }
    out
}

/// One word of a shell command, on one line, that expands to exactly `word`.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=+,@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return Cow::Borrowed(word);
    }
    if !word.chars().any(is_active) {
        return Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")));
    }
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"_./".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    let octal: String = encode(word).into_iter().map(spell).collect();
    Cow::Owned(format!("\"$(printf '{octal}')\""))
}

/// "1 error", "2 errors".
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ies"),
        (_, None) => format!("{n} {noun}s"),
    }
}

/// "a, b and c"; past `most` items, "a, b and 7 more".
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut words: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if words.len() > most + 1 {
        let rest = words.len() - most;
        words.truncate(most);
        words.push(format!("{rest} more"));
    }
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_bytes_stay_different() {
        assert_ne!(decode(b"a\xff"), decode(b"a\xfe"));
        assert_ne!(decode(b"\xff"), decode("\u{10FFFF}".as_bytes()));
        assert!(is_known(&decode(UNKNOWN.to_string().as_bytes())));
    }

    #[test]
    fn escapes_are_shown_not_obeyed() {
        assert_eq!(inert(&decode(b"a\x1b[31m\n\xff")), r"a\u{1b}[31m\n\xff");
    }

    #[test]
    fn shell_words_are_quoted() {
        assert_eq!(shell_word("/opt/lib"), "/opt/lib");
        assert_eq!(shell_word("$(a)'b"), r"'$(a)'\''b'");
        assert_eq!(shell_word("a\nb"), r#""$(printf 'a\012b')""#);
    }
}
