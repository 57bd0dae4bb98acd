//! bash's brace expansion: `lib{a,b}` and `{1..3}`.

use crate::launch::shell::syntax::{PartKind, Word};

/// A word that stands for more than this many is taken as unknown.
const MOST_WORDS: usize = 64;

pub fn expand(word: Word) -> Vec<Word> {
    let mut pending = vec![word];
    let mut words = Vec::new();
    while let Some(word) = pending.pop() {
        match expand_first(&word) {
            Some(expanded) => pending.extend(expanded.into_iter().rev()),
            None if spans_parts(&word) => return vec![Word::opaque()],
            None => words.push(word),
        }
        if words.len() + pending.len() > MOST_WORDS {
            return vec![Word::opaque()];
        }
    }
    words
}

fn unquoted(word: &Word) -> impl Iterator<Item = (usize, &str)> {
    word.0.iter().enumerate().filter_map(|(position, part)| match &part.kind {
        PartKind::Literal(text) if !part.is_quoted => Some((position, text.as_str())),
        _ => None,
    })
}

/// Expands the first braces that have only plain text between them.
fn expand_first(word: &Word) -> Option<Vec<Word>> {
    for (position, text) in unquoted(word) {
        let Some((head, after)) = text.split_once('}') else { continue };
        let Some((before, inside)) = head.rsplit_once('{') else { continue };
        // Braces within braces are left to be unknown.
        if before.contains('{') {
            return None;
        }
        let with_item = |item: String| {
            let mut word = word.clone();
            word.0[position].kind = PartKind::Literal([before, &item, after].concat());
            word
        };
        return Some(items(inside)?.into_iter().map(with_item).collect());
    }
    None
}

fn items(inside: &str) -> Option<Vec<String>> {
    if inside.contains(',') {
        return Some(inside.split(',').take(MOST_WORDS + 1).map(str::to_owned).collect());
    }
    let (first, last) = inside.split_once("..")?;
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    if is_padded || first > last {
        return None;
    }
    Some((first..=last).take(MOST_WORDS + 1).map(|number| number.to_string()).collect())
}

/// Whether braces are left that bash would expand, such as `{$a,$b}`.
fn spans_parts(word: &Word) -> bool {
    if !unquoted(word).any(|(_, text)| text.contains('{')) {
        return false;
    }
    let text: String = unquoted(word).map(|(_, text)| text).collect();
    let inside = text.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
    inside.is_some_and(|(inside, _)| inside.contains(',') || inside.contains(".."))
}
