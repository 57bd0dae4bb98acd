//! A syntax error is only claimed where the real shell's `-n` gives one.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{generate, support};
use crate::launch::dialect::Dialect;
use crate::launch::limit::with_deep_stack;
use crate::launch::shell::parse::{Parser, Refusal};
use facts::base::text;
use facts::image::ScriptText;

const INSERTIONS: [&str; 44] = [
    ";",
    ";;",
    "&",
    "&&",
    "|",
    "(",
    ")",
    "((",
    "))",
    "{ ",
    " }",
    "\"",
    "'",
    "`",
    "\\",
    "\n",
    "\\\n",
    "$",
    "$(",
    "${",
    "$((",
    " fi ",
    " then ",
    " do ",
    " done ",
    " esac ",
    " in ",
    " if ",
    " ! ",
    " #",
    "<",
    ">",
    "<<E\n",
    "\nE\n",
    "<<<",
    "[[ ",
    " ]]",
    "=(",
    " function ",
    " time ",
    "$'",
    "[",
    "@(",
    "\r",
];

#[derive(Debug, Default)]
struct Tally {
    texts: usize,
    /// Those that the real shell refuses, and of these the ones that the parser calls invalid.
    refused: usize,
    found: usize,
    /// Those that the real shell takes, and the parser does not know.
    unknown: usize,
}

/// `Err` if the parser calls the file invalid and the real shell takes it.
fn compare(dialect: Dialect, file: &Path, text: &str, tally: &mut Tally) -> Result<(), String> {
    let refusal = with_deep_stack(|| Parser::new(text, dialect).all_lines().err());
    let real = support::real_shell(dialect).arg("-n").arg(file).output().unwrap();
    // bash stops at an error inside `[[`, and says so, but its status stays zero.
    let complaint = String::from_utf8_lossy(&real.stderr);
    let is_taken = real.status.success() && (complaint.is_empty() || complaint.contains("warning"));
    tally.texts += 1;
    tally.refused += usize::from(!is_taken);
    match (refusal, is_taken) {
        (Some(Refusal::Invalid(what)), true) => return Err(format!("{}: {what}", dialect.name())),
        (Some(Refusal::Invalid(_)), false) => tally.found += 1,
        (Some(_), true) => tally.unknown += 1,
        _ => {}
    }
    Ok(())
}

fn mutate(script: &str, rng: &mut fastrand::Rng) -> String {
    let mut text = script.to_owned();
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(..=text.len());
        if rng.bool() {
            text.insert_str(at, INSERTIONS[rng.usize(..INSERTIONS.len())]);
        } else {
            text.replace_range(at..text.len().min(at + rng.usize(1..6)), "");
        }
    }
    text
}

#[test]
#[ignore = "starts thousands of processes, and needs dash and bash"]
fn mutated_scripts_get_no_false_syntax_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    for seed in support::seeds() {
        let mut rng = fastrand::Rng::with_seed(seed);
        for has_bash in [false, false, true] {
            let text = mutate(&generate::script(seed, has_bash), &mut rng);
            fs::write(file.path(), &text).unwrap();
            // Whatever the text has become, the evaluator must get through it.
            support::evaluate(if has_bash { Dialect::Bash } else { Dialect::Dash }, &[], &text);
            for dialect in support::real_shells() {
                if let Err(what) = compare(dialect, file.path(), &text, &mut tally) {
                    failures.push(format!("seed {seed}, {what}\n{text}"));
                }
            }
        }
    }
    failures.sort_by_key(String::len);
    let shortest = failures[..failures.len().min(12)].join("\n");
    assert!(failures.is_empty(), "{} wrong, {tally:?}\n{shortest}", failures.len());
    support::report(&tally);
}

fn collect_scripts(dir: &Path, scripts: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let (path, kind) = (entry.path(), entry.file_type().unwrap());
        if kind.is_dir() {
            collect_scripts(&path, scripts);
        } else if kind.is_file() && is_script(&path) {
            scripts.push(path);
        }
    }
}

fn is_script(path: &Path) -> bool {
    if let Some(extension) = path.extension().filter(|it| it.len() <= 4) {
        return extension == "sh" || extension == "bash";
    }
    let mut head = [0; 24];
    let is_read = fs::File::open(path).and_then(|mut file| file.read(&mut head)).is_ok();
    let head = String::from_utf8_lossy(&head);
    let line = head.lines().next().unwrap_or_default();
    let has_shebang = line.starts_with("#!") && (line.contains("/sh") || line.contains("bash"));
    is_read && (has_shebang || path.to_string_lossy().contains("bash-completion"))
}

#[test]
#[ignore = "reads this machine's own scripts, and needs dash and bash"]
fn installed_scripts_get_no_false_syntax_error() {
    let mut scripts = Vec::new();
    for dir in ["/usr/bin", "/usr/sbin", "/usr/share", "/usr/lib", "/etc", "/var/lib/dpkg/info"] {
        collect_scripts(Path::new(dir), &mut scripts);
    }
    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    for file in &scripts {
        let Ok(bytes) = fs::read(file) else { continue };
        let text = text::decode(&bytes);
        if ScriptText::keep(&bytes, false) != text {
            continue;
        }
        for dialect in support::real_shells() {
            if let Err(what) = compare(dialect, file, &text, &mut tally) {
                failures.push(format!("{}, {what}", file.display()));
            }
        }
        if let Some((limit, _)) = support::evaluate(Dialect::Bash, &[], &text).trace.exceeded {
            failures.push(format!("{} is past the limit {limit:?}", file.display()));
        }
    }
    assert!(failures.is_empty(), "{tally:?}\n{}", failures.join("\n"));
    support::report(&tally);
}
