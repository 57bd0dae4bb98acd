//! Shell patterns, which also serve for names in tables and ignores.

/// Matches a shell pattern with `*`, `?`, `[...]` and `\`; `*` also matches `/`.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    // Most names differ from a pattern before its first special character.
    for (own, other) in pattern.bytes().zip(text.bytes()) {
        if matches!(own, b'*' | b'?' | b'[' | b'\\') {
            break;
        } else if own != other {
            return false;
        }
    }
    let (mut pattern, mut text) = (pattern, text);
    let mut last_star: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            last_star = Some((pattern, text));
            continue;
        }
        let mut chars = text.chars();
        let Some(c) = chars.next() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, c) {
            (pattern, text) = (rest, chars.as_str());
        } else if let Some((after_star, from)) = last_star {
            let mut chars = from.chars();
            chars.next();
            (pattern, text) = (after_star, chars.as_str());
            last_star = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// The pattern that matches only `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, '*' | '?' | '[' | '\\') {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// The rest of the pattern, if its first element matches `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    let mut chars = pattern.chars();
    let matches = match chars.next()? {
        '?' => true,
        '\\' => chars.next().unwrap_or('\\') == c,
        '[' => match match_set(chars.as_str(), c) {
            Some((matches, rest)) => return matches.then_some(rest),
            None => c == '[',
        },
        first => first == c,
    };
    matches.then_some(chars.as_str())
}

/// Whether `c` is in the set that follows a `[`, and what follows the set. `None` if it is never
/// closed, which makes the `[` an ordinary character.
fn match_set(set: &str, c: char) -> Option<(bool, &str)> {
    let is_negated = set.starts_with(['!', '^']);
    let mut rest = &set[usize::from(is_negated)..];
    let mut is_member = false;
    loop {
        if let Some((name, after)) = class_at(rest) {
            is_member |= is_in_class(name, c);
            rest = after;
        } else {
            // A `]` is a member if it comes first, and so is a `-` at either end.
            let low = next_member(&mut rest)?;
            let mut high = low;
            if rest.starts_with('-') && !rest.starts_with("-]") {
                rest = &rest[1..];
                high = next_member(&mut rest)?;
            }
            is_member |= (low..=high).contains(&c);
        }
        if let Some(after) = rest.strip_prefix(']') {
            return Some((is_member != is_negated, after));
        }
    }
}

fn next_member(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let first = chars.next()?;
    let member = if first == '\\' { chars.next()? } else { first };
    *rest = chars.as_str();
    Some(member)
}

/// The name in a leading `[:name:]`, and what follows it.
fn class_at(set: &str) -> Option<(&str, &str)> {
    let inside = set.strip_prefix("[:")?;
    let (name, after) = inside.split_at(inside.bytes().take_while(u8::is_ascii_lowercase).count());
    Some((name, after.strip_prefix(":]")?))
}

fn is_in_class(name: &str, c: char) -> bool {
    match name {
        "alnum" => c.is_ascii_alphanumeric(),
        "alpha" => c.is_ascii_alphabetic(),
        "blank" => matches!(c, ' ' | '\t'),
        "cntrl" => c.is_ascii_control(),
        "digit" => c.is_ascii_digit(),
        "graph" => c.is_ascii_graphic(),
        "lower" => c.is_ascii_lowercase(),
        "print" => c == ' ' || c.is_ascii_graphic(),
        "punct" => c.is_ascii_punctuation(),
        "space" => c.is_ascii_whitespace() || c == '\x0b',
        "upper" => c.is_ascii_uppercase(),
        "xdigit" => c.is_ascii_hexdigit(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_match_as_in_a_shell() {
        for (pattern, member, other) in [
            ("[a-z]", "x", "-"),
            ("[a-]", "-", "b"),
            ("[a-cx-z]", "y", "m"),
            (r"[a\-z]", "-", "b"),
            ("[[:digit:]_]", "7", ":"),
            ("[]]", "]", "["),
            ("[!]]", "a", "]"),
            ("[!x]", "!", "x"),
            ("[a", "[a", "a"),
            (&escape("[a]*"), "[a]*", "a"),
        ] {
            assert!(wildcard(pattern, member) && !wildcard(pattern, other), "{pattern}");
        }
    }
}
