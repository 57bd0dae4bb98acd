//! `grep`, `sed`, `cut` and the like, as far as scripts use them to take a known text apart.
//!
//! Each knows a few options, and answers `None` for anything else.

use std::sync::Arc;

use regex_lite::{Regex, RegexBuilder};

use super::status::Code;
use super::utilities::Answer;
use crate::launch::options::{Options, Style, Syntax};

/// A longer text is not taken apart, which bounds the time of one command.
const LONGEST_INPUT: usize = 16 * 1024;
const PATTERN_BYTES: usize = 64 * 1024;

/// `input` is the standard input, which the program uses up.
pub fn run(name: &str, arguments: &[String], input: &mut Option<Arc<str>>) -> Option<Answer> {
    if name == "expr" {
        return expr(arguments);
    }
    let valued: &[&str] = match name {
        "cut" => &["-d", "-f", "-c"],
        "head" | "tail" => &["-n"],
        "grep" | "egrep" | "fgrep" | "sed" => &["-e"],
        "awk" => &["-F"],
        "cat" | "tee" | "tr" | "sort" | "wc" | "xargs" => &[],
        _ => return None,
    };
    let text = input.take().filter(|text| text.len() <= LONGEST_INPUT && text.is_ascii())?;
    let syntax = Syntax::new(Style::Letters).taking(1, valued);
    let (options, operands) = syntax.scan(arguments).all();
    let has_only = |known: &[&str]| options.iter().all(|(name, _)| known.contains(&name));
    let lines = || text.split_terminator('\n');
    let output = match (name, &operands[..]) {
        ("cat", []) | ("tee", _) if has_only(&["-a", "--append"]) => text.to_string(),
        ("grep" | "egrep" | "fgrep", _)
            if has_only(&["-e", "-E", "-F", "-q", "-v", "-i", "-c", "-x", "-s"]) =>
        {
            return grep(name, &options, &operands, &text);
        }
        ("sed", _) if has_only(&["-e", "-E", "-r", "-n"]) => sed(&options, &operands, &text)?,
        ("cut", []) if has_only(&["-d", "-f", "-c"]) => {
            joined(lines().map(|it| cut(&options, it)))?
        }
        ("awk", [program]) if has_only(&["-F"]) => {
            joined(lines().map(|it| awk(&options, program, it)))?
        }
        ("tr", _) if has_only(&["-d", "-s"]) => tr(&options, &operands, &text)?,
        ("head" | "tail", []) if text.ends_with('\n') || text.is_empty() => {
            let count: usize = match options.iter().collect::<Vec<_>>()[..] {
                [("-n", count)] if !count.starts_with('+') => count.parse().ok()?,
                [(digit, "")] => digit[1..].parse().ok()?,
                _ => return None,
            };
            let skipped = if name == "tail" { lines().count().saturating_sub(count) } else { 0 };
            joined(lines().skip(skipped).take(count).map(Some))?
        }
        ("sort", []) if has_only(&["-V", "-u"]) => {
            if options.has(&["-V"]) && !lines().all(is_plain_version) {
                return None;
            }
            let mut sorted: Vec<_> = lines().collect();
            if options.has(&["-V"]) {
                vsort::sort(&mut sorted);
            } else {
                sorted.sort_unstable();
            }
            sorted.dedup_by(|one, other| one == other && options.has(&["-u"]));
            joined(sorted.into_iter().map(Some))?
        }
        ("wc", []) if arguments == ["-l"] => format!("{}\n", text.matches('\n').count()),
        ("xargs", []) if arguments.is_empty() && !text.contains(['"', '\'', '\\', '-']) => {
            text.split_ascii_whitespace().collect::<Vec<_>>().join(" ") + "\n"
        }
        _ => return None,
    };
    Some(Answer::of(output))
}

fn joined(lines: impl Iterator<Item = Option<impl AsRef<str>>>) -> Option<String> {
    lines.map(|line| Some(format!("{}\n", line?.as_ref()))).collect()
}

/// `vsort` differs from GNU's `sort -V` on hidden names, and on numbers that overflow 64 bits.
fn is_plain_version(line: &str) -> bool {
    let is_hidden = line.starts_with('.') && !line.starts_with("./");
    !is_hidden && line.split(|c: char| !c.is_ascii_digit()).all(|number| number.len() < 20)
}

/// A POSIX pattern. `None` for what the two dialects of expressions may read differently.
fn pattern(written: &str, is_extended: bool) -> Option<String> {
    let (mut result, mut chars) = (String::new(), written.chars());
    while let Some(c) = chars.next() {
        match c {
            '[' => {
                let rest = chars.as_str();
                let end = rest
                    .match_indices(']')
                    .find(|(at, _)| *at > 0 && !rest[..*at].ends_with(':'))?
                    .0;
                let set = &rest[..end];
                if set == "^"
                    || set.replace("[:", "").contains(['\\', '[', '&', '~'])
                    || set.contains("--")
                {
                    return None;
                }
                result.extend(["[", set, "]"]);
                chars = rest[end + 1..].chars();
            }
            '\\' => match chars.next()? {
                c @ ('(' | ')' | '{' | '}' | '+' | '?' | '|') if !is_extended => result.push(c),
                c @ ('s' | 'S' | 'w' | 'W') => result.extend(['\\', c]),
                c if c.is_ascii_punctuation() && !"<>`'".contains(c) => result.extend(['\\', c]),
                _ => return None,
            },
            '(' | ')' | '{' | '}' | '+' | '?' | '|' if !is_extended => result.extend(['\\', c]),
            '^' if !result.is_empty() && !result.ends_with(['(', '|']) => return None,
            '$' if !matches!(
                chars.as_str().trim_start_matches('\\').chars().next(),
                None | Some(')' | '|')
            ) =>
            {
                return None;
            }
            '?' if result.ends_with(['(', '*', '+', '?']) => return None,
            _ => result.push(c),
        }
    }
    Some(result)
}

fn compile(pattern: &str, ignores_case: bool) -> Option<Regex> {
    let mut builder = RegexBuilder::new(pattern);
    builder
        .case_insensitive(ignores_case)
        .dot_matches_new_line(true)
        .size_limit(PATTERN_BYTES)
        .build()
        .ok()
}

/// The script or the pattern, if the program is given one and no file.
fn only_script<'o>(options: &'o Options, operands: &[&'o str]) -> Option<Vec<&'o str>> {
    let scripts: Vec<_> = options.values(&["-e"]).chain(operands.iter().copied()).collect();
    let has_file = operands.len() > usize::from(!options.has(&["-e"]));
    (!has_file && !scripts.is_empty() && !scripts.concat().contains('\n')).then_some(scripts)
}

fn grep(name: &str, options: &Options, operands: &[&str], text: &str) -> Option<Answer> {
    let mut choices = Vec::new();
    for written in only_script(options, operands)? {
        choices.push(match name == "fgrep" || options.has(&["-F"]) {
            true => regex_lite::escape(written),
            false => pattern(written, name == "egrep" || options.has(&["-E"]))?,
        });
    }
    let (start, end) = if options.has(&["-x"]) { ("^", "$") } else { ("", "") };
    let regex = compile(&format!("{start}(?:{}){end}", choices.join("|")), options.has(&["-i"]))?;
    let lines = text.split_terminator('\n').filter(|it| regex.is_match(it) != options.has(&["-v"]));
    let lines: Vec<_> = lines.collect();
    let output = match (options.has(&["-q"]), options.has(&["-c"])) {
        (true, _) => String::new(),
        (false, true) => format!("{}\n", lines.len()),
        (false, false) => joined(lines.iter().map(Some))?,
    };
    Some(Answer { output, code: Code::of(u8::from(lines.is_empty())) })
}

/// Only substitutions.
fn sed(options: &Options, operands: &[&str], text: &str) -> Option<String> {
    let mut steps = Vec::new();
    for script in only_script(options, operands)? {
        let mut rest = script.trim();
        while let Some(command) = rest.strip_prefix('s') {
            let mark = command.chars().next().filter(|c| c.is_ascii_punctuation() && *c != '\\')?;
            let (from, command) = split_at_mark(&command[1..], mark)?;
            let (to, command) = split_at_mark(command, mark)?;
            let (flags, later) = command.split_once(';').unwrap_or((command, ""));
            let from = pattern(from, options.has(&["-E", "-r"]))?;
            // POSIX takes the longest of several choices, and this crate the first.
            if from.is_empty()
                || from.replace("\\|", "").contains('|')
                || flags.contains(|c| !"gp ".contains(c))
            {
                return None;
            }
            steps.push((compile(&from, false)?, replacement(to)?, flags));
            rest = later.trim();
        }
        if !rest.is_empty() {
            return None;
        }
    }
    let mut output = String::new();
    for whole in text.split_inclusive('\n') {
        let (mut line, end) =
            whole.strip_suffix('\n').map_or((whole.to_owned(), ""), |it| (it.to_owned(), "\n"));
        for (regex, to, flags) in &steps {
            let prints = flags.contains('p') && regex.is_match(&line);
            line =
                regex.replacen(&line, usize::from(!flags.contains('g')), to.as_str()).into_owned();
            if line.len() > LONGEST_INPUT || (prints && !options.has(&["-n"])) {
                return None;
            }
            output.extend(prints.then(|| line.clone() + end));
        }
        output.extend((!options.has(&["-n"])).then(|| line + end));
    }
    Some(output)
}

/// At the first mark that no backslash stands before.
fn split_at_mark(text: &str, mark: char) -> Option<(&str, &str)> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == mark {
            return Some((&text[..at], &text[at + 1..]));
        } else if c == '\\' && chars.next()?.1 == mark && mark != '/' {
            return None;
        }
    }
    None
}

fn replacement(written: &str) -> Option<String> {
    let (mut result, mut chars) = (String::new(), written.chars());
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            ('&', _) => result.push_str("${0}"),
            ('$', _) | (_, Some('$')) => result.push_str("$$"),
            (_, Some(digit @ '1'..='9')) => result.extend(['$', '{', digit, '}']),
            (_, Some(other)) if other.is_ascii_punctuation() => result.push(other),
            (_, Some(_)) => return None,
            _ => result.push(c),
        }
    }
    Some(result)
}

fn cut(options: &Options, line: &str) -> Option<String> {
    let list = options.last(&["-f", "-c"])?;
    let (first, last) = list.split_once('-').unwrap_or((list, list));
    let first = if first.is_empty() { 1 } else { first.parse::<usize>().ok()?.checked_sub(1)? + 1 };
    let last =
        if last.is_empty() { usize::MAX } else { last.parse().ok().filter(|it| *it >= first)? };
    let mark = options.last(&["-d"]).unwrap_or("\t");
    if options.has(&["-c"]) {
        return Some(line.chars().take(last).skip(first - 1).collect());
    } else if mark.len() != 1 {
        return None;
    } else if !line.contains(mark) {
        return Some(line.to_owned());
    }
    Some(line.split(mark).take(last).skip(first - 1).collect::<Vec<_>>().join(mark))
}

/// Only `{print $2}` and `{print $NF}`.
fn awk<'l>(options: &Options, program: &str, line: &'l str) -> Option<&'l str> {
    let body = program.trim().strip_prefix('{')?.strip_suffix('}')?.trim().trim_end_matches(';');
    let which = body.strip_prefix("print")?.trim().strip_prefix('$')?;
    let fields: Vec<_> = match options.last(&["-F"]) {
        None => line.split_ascii_whitespace().collect(),
        Some(mark) if mark.len() == 1 && !" \\t".contains(mark) => line.split(mark).collect(),
        Some(_) => return None,
    };
    let number = if which == "NF" { fields.len() } else { which.parse().ok()? };
    Some(number.checked_sub(1).map_or(line, |at| fields.get(at).unwrap_or(&"")))
}

fn tr(options: &Options, operands: &[&str], text: &str) -> Option<String> {
    let sets: Vec<Vec<char>> = operands.iter().map(|it| tr_set(it)).collect::<Option<_>>()?;
    let mut output: Vec<char> = match (&sets[..], options.has(&["-d"]), options.has(&["-s"])) {
        ([set], true, false) => text.chars().filter(|c| !set.contains(c)).collect(),
        ([_], false, true) => text.chars().collect(),
        ([from, to], false, _) => {
            let last = *to.last()?;
            let new = |c| {
                from.iter().rposition(|it| *it == c).map_or(c, |at| *to.get(at).unwrap_or(&last))
            };
            text.chars().map(new).collect()
        }
        _ => return None,
    };
    let squeezed = sets.last().filter(|_| options.has(&["-s"]));
    output.dedup_by(|c, before| c == before && squeezed.is_some_and(|set| set.contains(c)));
    Some(output.into_iter().collect())
}

fn tr_set(written: &str) -> Option<Vec<char>> {
    let written =
        written.replace("[:upper:]", "A-Z").replace("[:lower:]", "a-z").replace("\\n", "\n");
    if written.contains(['\\', '[']) || !written.is_ascii() || written.len() > 256 {
        return None;
    }
    let (mut set, mut rest) = (Vec::new(), written.as_bytes());
    while let [first, later @ ..] = rest {
        let (last, later) =
            if let [b'-', last, later @ ..] = later { (last, later) } else { (first, later) };
        set.extend((*first..=*last).map(char::from));
        rest = later;
    }
    Some(set)
}

/// One match, comparison or sum.
fn expr(arguments: &[String]) -> Option<Answer> {
    let [left, sign, right] = arguments else { return None };
    let numbers = || Some((left.parse::<i64>().ok()?, right.parse::<i64>().ok()?));
    let result = match sign.as_str() {
        ":" if left.is_ascii() && left.len() <= LONGEST_INPUT && !right.contains("\\|") => {
            let regex =
                compile(&format!("^{}", pattern(right, false)?.trim_start_matches('^')), false)?;
            let found = regex.captures(left);
            if regex.captures_len() > 1 {
                found.and_then(|found| found.get(1)).map_or("", |group| group.as_str()).to_owned()
            } else {
                found.map_or(0, |found| found[0].len()).to_string()
            }
        }
        "+" => numbers().and_then(|(a, b)| a.checked_add(b))?.to_string(),
        "-" => numbers().and_then(|(a, b)| a.checked_sub(b))?.to_string(),
        "*" => numbers().and_then(|(a, b)| a.checked_mul(b))?.to_string(),
        _ => return None,
    };
    let code = Code::of(u8::from(matches!(result.as_str(), "" | "0")));
    Some(Answer { output: result + "\n", code })
}
