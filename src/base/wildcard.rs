//! Shell patterns, which also serve for names in tables and ignores.

/// Matches a shell pattern with `*`, `?`, `[...]` and `\`; `*` also matches `/`.
pub fn wildcard(pattern: &str, text: &str) -> bool {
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

/// The rest of the pattern, if its first element matches `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    let mut chars = pattern.chars();
    let first = chars.next()?;
    if let ('[', Some((set, rest))) = (first, chars.as_str().split_once(']')) {
        let members: Vec<char> = set.strip_prefix(['!', '^']).unwrap_or(set).chars().collect();
        let in_range = members.windows(3).any(|r| r[1] == '-' && (r[0]..=r[2]).contains(&c));
        return ((in_range || members.contains(&c)) != set.starts_with(['!', '^'])).then_some(rest);
    }
    let matches = match first {
        '?' => true,
        '\\' => chars.next() == Some(c),
        _ => first == c,
    };
    matches.then_some(chars.as_str())
}
