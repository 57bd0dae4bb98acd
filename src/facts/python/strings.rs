//! Where string literals and comments end.
//!
//! A plain string ends at the first closing quote that no backslash precedes, even if it is raw.
//! Since Python 3.12 the fields of an f-string may hold strings with the same quotes, so those are
//! read with a stack of the parts that are open.

use memchr::{memchr, memchr2, memchr3};

/// Python refuses f-strings that nest more deeply than 150, and each level has up to three parts.
const MOST_OPEN_PARTS: usize = 450;

pub fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [true; 256];
        let mut byte = 0u8;
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// The position of the next newline, or the end of the source.
pub fn line_end(source: &[u8], at: usize) -> usize {
    memchr(b'\n', &source[at..]).map_or(source.len(), |len| at + len)
}

/// Whether a word directly before a quote belongs to the string.
pub fn is_prefix(word: &[u8]) -> bool {
    matches!(
        word,
        [b'r' | b'R' | b'b' | b'B' | b'u' | b'U' | b'f' | b'F' | b't' | b'T']
            | [b'r' | b'R', b'b' | b'B' | b'f' | b'F' | b't' | b'T']
            | [b'b' | b'B' | b'f' | b'F' | b't' | b'T' | b'u' | b'U', b'r' | b'R']
    )
}

/// The position behind the string whose opening quote is at `at`. A one-line string that is not
/// closed ends with its line.
pub fn string_end(source: &[u8], at: usize) -> usize {
    let quote = Quote::at(source, at);
    if has_fields(source, at) {
        formatted_end(source, at + quote.len, quote)
    } else {
        plain_end(source, at + quote.len, quote)
    }
}

/// What stands between the quotes of a whole literal, with its escapes as they are written.
pub fn contents(literal: &[u8]) -> &[u8] {
    let Some(at) = memchr2(b'"', b'\'', literal) else { return &[] };
    let (quotes, rest) = literal[at..].split_at(Quote::at(literal, at).len);
    rest.strip_suffix(quotes).unwrap_or_default()
}

/// Whether a literal ends with the quotes that it starts with.
pub fn is_closed(literal: &[u8]) -> bool {
    let Some(at) = memchr2(b'"', b'\'', literal) else { return false };
    let (quotes, rest) = literal[at..].split_at(Quote::at(literal, at).len);
    rest.ends_with(quotes)
}

#[derive(Clone, Copy)]
struct Quote {
    byte: u8,
    /// One or three.
    len: usize,
}

impl Quote {
    fn at(source: &[u8], at: usize) -> Self {
        let byte = source[at];
        Self { byte, len: if source[at..].starts_with(&[byte; 3]) { 3 } else { 1 } }
    }

    fn closes_at(self, source: &[u8], at: usize) -> bool {
        source[at] == self.byte && (self.len == 1 || source[at..].starts_with(&[self.byte; 3]))
    }
}

/// Whether the quote at `at` opens an f-string or a t-string.
fn has_fields(source: &[u8], at: usize) -> bool {
    let len = source[..at].iter().rev().take(3).take_while(|&&byte| is_word_byte(byte)).count();
    let word = &source[at - len..at];
    is_prefix(word) && word.iter().any(|byte| matches!(byte, b'f' | b'F' | b't' | b'T'))
}

fn plain_end(source: &[u8], mut at: usize, quote: Quote) -> usize {
    while let Some(rest) = source.get(at..) {
        let found = match quote.len {
            1 => memchr3(quote.byte, b'\\', b'\n', rest),
            _ => memchr2(quote.byte, b'\\', rest),
        };
        let Some(len) = found else { break };
        at += len;
        match source[at] {
            b'\n' => return at,
            b'\\' => at += 2,
            _ if quote.closes_at(source, at) => return at + quote.len,
            _ => at += 1,
        }
    }
    source.len()
}

#[derive(Clone, Copy)]
enum Part {
    Text(Quote),
    /// The expression between braces, with the number of brackets that are open in it.
    Field(Quote, usize),
    /// What follows the colon of a field.
    Format(Quote),
}

fn formatted_end(source: &[u8], mut at: usize, quote: Quote) -> usize {
    let mut part = Part::Text(quote);
    let mut outer_parts = Vec::new();
    while at < source.len() && outer_parts.len() < MOST_OPEN_PARTS {
        let next = source.get(at + 1);
        let mut step = 1;
        let mut is_closed = false;
        match (part, source[at]) {
            // A backslash does not escape a brace. The name in `\N{DASH}` passes for a field.
            (Part::Text(_) | Part::Format(_), b'\\') if !matches!(next, Some(b'{' | b'}')) => {
                step = 2;
            }
            (Part::Text(_), b'{') if next == Some(&b'{') => step = 2,
            (Part::Text(quote) | Part::Format(quote), b'{') => {
                outer_parts.push(part);
                part = Part::Field(quote, 0);
            }
            (Part::Text(quote), b'\n') if quote.len == 1 => return at,
            (Part::Text(quote), _) if quote.closes_at(source, at) => {
                (step, is_closed) = (quote.len, true);
            }
            (Part::Format(quote), _) if quote.closes_at(source, at) => {
                (step, is_closed) = (0, true);
            }
            (Part::Field(_, 0) | Part::Format(_), b'}') => is_closed = true,
            (Part::Field(quote, 0), b':') => part = Part::Format(quote),
            (Part::Field(quote, open), b'(' | b'[' | b'{') => part = Part::Field(quote, open + 1),
            (Part::Field(quote, open), b')' | b']' | b'}') => {
                part = Part::Field(quote, open.saturating_sub(1));
            }
            (Part::Field(..), b'#') => step = line_end(source, at) - at,
            (Part::Field(..), b'"' | b'\'') => {
                let inner = Quote::at(source, at);
                if has_fields(source, at) {
                    outer_parts.push(part);
                    (part, step) = (Part::Text(inner), inner.len);
                } else {
                    step = plain_end(source, at + inner.len, inner) - at;
                }
            }
            _ => {}
        }
        at += step;
        if is_closed {
            let Some(outer) = outer_parts.pop() else { break };
            part = outer;
        }
    }
    at.min(source.len())
}
