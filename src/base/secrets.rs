//! Takes logins, passwords and tokens out of text from an image.
//!
//! Reports reach more readers than an image does. A secret is told by what stands around it, so
//! one that nothing marks as such stays. Hiding the same text twice changes nothing more.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

const HIDDEN: &str = "***";

/// A word of the shell, which may be quoted, also within other quotes.
const VALUE: &str = r#"\\"[^"]*"|"(?:\\.|[^"\\])*"|'[^']*'|\*\*\*|[^\s"']+"#;

/// Each of these has a secret in its group `value`. One with a group `name` only has it if that is
/// the name of a secret.
const FORMS: [&str; 17] = [
    // The login of a URL, which may be a token alone. A careless password has a slash.
    r#"://(?<value>[^\s/"']+)@"#,
    r#"://(?<value>[^\s/:@"']+:\d*[^\s\d/@"'][^\s@"']*)@"#,
    // The login before a host, as in MySQL's `user:password@tcp(db)`. A digest is no host.
    r#"(?:^|[\s="'])[\w.-]+:(?<value>[^\s/@"']+)@(?:tcp\(|[\w-]+\.[\w.-]*[a-z]|\d+(?:\.\d+){3})"#,
    r"(?:anaconda\.org|anaconda\.com|prefix\.dev)/t/(?<value>[^\s/]+)",
    // An assignment or a header that is quoted as a whole.
    r#""(?<name>[\w.-]+)(?:=|: )(?<value>[^"']+)""#,
    r#"'(?<name>[\w.-]+)(?:=|: )(?<value>[^"']+)'"#,
    r#"(?<name>[\w.-]+)(?:=| = |\\?["']: ?)(?<value>VALUE)"#,
    // An option, also in the JSON form of a command.
    r#"(?:^|[\s"'])(?<name>--?\w[\w.-]*)(?:[ \t]+|", ?)(?<value>VALUE)"#,
    r"\b(?:set|config(?: --\w+)?) +(?<name>[^\s=]+) +(?<value>VALUE)",
    r#"\b(?:Bearer|Authorization: ?(?:[Bb]asic|[Tt]oken)) +(?<value>[^\s"']+)"#,
    // Programs whose options for a password have other names.
    r#"\bcurl\b[^;&|]*? (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])(?<value>VALUE)"#,
    r"(?:\blogin\b[^;&|]*?|\bsshpass|\btwine\b[^;&|]*?) -p ?(?<value>VALUE)",
    r"\b(?:mysql|mariadb)\w* (?:[^;&|]*? )?-p(?<value>VALUE)",
    r"\b(?:echo|printf) +(?:-\w+ +)?(?<value>VALUE) *\|[^;&|]*(?:chpasswd|login\b)",
    r#"\blogin +\S+?(?:\s|\\n)+password +(?<value>[^\s"'\\]+)"#,
    // Tokens that say what they are.
    r"\b(?<value>(?:hf_|gh[pousr]_)[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16})",
    r"\b(?<value>(?:github_pat_|glpat-|nvapi-|pypi-Ag|xox[abprs]-|sk-ant-|sk-proj-)[\w-]{20,})",
];

/// Text that has none of these has none of the forms. It spares most names and messages the search.
const MARKS: [&str; 22] = [
    "@",
    "=",
    "\"",
    "'",
    " -",
    "/t/",
    "set ",
    "config ",
    "Bearer",
    "Authorization",
    "|",
    "password",
    "hf_",
    "gh",
    "AKIA",
    "github_pat_",
    "glpat-",
    "nvapi-",
    "pypi-Ag",
    "xox",
    "sk-",
    "--",
];

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| FORMS.iter().filter_map(|form| compile(form)).collect());
/// A value that only says where the secret is kept.
static REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| compile(r#"^["']?\$(?:\(|\{\w+\}["';]?$|[A-Z_][A-Z0-9_]*["';]?$)"#));
/// The shell that a build step gives its command to.
static SHELL: LazyLock<Option<Regex>> =
    LazyLock::new(|| compile(r" (?:\S*/)?(?:ba|da|a|z)?sh(?: -\S+| pipefail| errexit)* -\w*c "));

fn compile(form: &str) -> Option<Regex> {
    Regex::new(&form.replace("VALUE", VALUE)).ok()
}

pub fn hide(text: &str) -> String {
    let mut text = text.to_owned();
    if MARKS.iter().any(|mark| text.contains(mark)) {
        for pattern in PATTERNS.iter() {
            text = hide_matches(&text, pattern);
        }
    }
    text
}

fn hide_matches(text: &str, pattern: &Regex) -> String {
    let (mut shown, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(found) = pattern.captures_at(text, from) {
        let Some(value) = found.name("value") else { break };
        if is_secret(&found) {
            shown.extend([&text[copied..value.start()], HIDDEN]);
            (copied, from) = (value.end(), value.end());
        } else {
            // A harmless value may hold the next assignment, or be the next option.
            from = found.name("name").map_or(value.end(), |name| name.end());
        }
    }
    shown + &text[copied..]
}

fn is_secret(found: &Captures) -> bool {
    let value = &found["value"];
    let is_reference = REFERENCE.as_ref().is_some_and(|pattern| pattern.is_match(value));
    let is_no_value =
        value.trim_start_matches('"').starts_with("--") || matches!(value, "&&" | "\\");
    let has_secret_name = found.name("name").is_none_or(|name| is_secret_name(name.as_str()));
    has_secret_name && !is_reference && !is_no_value
}

/// Whether a variable, an option or a header plainly holds a secret, and not the way to one.
fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "password",
        "passwd",
        "passphrase",
        "requirepass",
        "secret",
        "token",
        "auth",
        "apikey",
        "accesskey",
    ];
    const LAST_WORDS: [&str; 10] = [
        "authorization",
        "credential",
        "credentials",
        "key",
        "pass",
        "pat",
        "pw",
        "pwd",
        "sig",
        "signature",
    ];
    const PLACES: [&str; 6] = ["dir", "file", "id", "name", "path", "stdin"];
    let lower = name.to_ascii_lowercase();
    let words: Vec<_> = lower.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    let Some(last) = words.last() else { return false };
    if name == "PWD" || PLACES.contains(last) || matches!(words[0], "no" | "disabled") {
        return false;
    }
    ENDINGS.iter().any(|ending| last.ends_with(ending))
        || LAST_WORDS.contains(last)
        || words.iter().any(|word| matches!(*word, "password" | "secret"))
}

/// The words of a command that no shell splits, so that a value is a whole word.
pub fn hide_in_command(words: &[String]) -> Vec<String> {
    // A word may be secret because of those before it, so they are also searched as one line.
    let breaks_word = |c: char| c.is_whitespace() || c == '"' || c == '\'';
    let unbroken: Vec<_> = words.iter().map(|word| word.replace(breaks_word, "_")).collect();
    let line = hide(&unbroken.join(" "));
    let mut shown = Vec::new();
    for (word, in_line) in words.iter().zip(line.split(' ')) {
        let is_value = in_line == HIDDEN || (word.starts_with('-') && in_line.ends_with(HIDDEN));
        shown.push(if is_value { in_line.to_owned() } else { hide(word) });
    }
    shown
}

/// A step of an image's history. That of a `RUN` starts with the build's arguments, as in
/// `RUN |2 A=1 B=2 /bin/sh -c make`, and any of those may be a secret.
pub fn hide_in_build_step(step: &str) -> String {
    let Some((count, rest)) = build_arguments(step) else { return hide(step) };
    // Values are not quoted, so only the shell tells for sure where the last one ends.
    let shell = SHELL.as_ref().and_then(|shell| shell.find(rest)).map(|shell| shell.start());
    let (mut shown, mut names, mut end) = (step[..step.len() - rest.len() - 1].to_owned(), 0, 0);
    for word in rest[..shell.unwrap_or(rest.len())].split(' ') {
        if names == count {
            break;
        }
        end += word.len() + 1;
        if let Some((name, _)) = word.split_once('=')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            shown += &format!(" {name}={HIDDEN}");
            names += 1;
        }
    }
    shown + &hide(&rest[shell.unwrap_or(end.saturating_sub(1))..])
}

/// How many arguments a step starts with, and the step from there on.
fn build_arguments(step: &str) -> Option<(usize, &str)> {
    let (count, rest) = step.trim_start_matches("RUN ").strip_prefix('|')?.split_once(' ')?;
    Some((count.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_compiles() {
        assert_eq!(PATTERNS.len(), FORMS.len());
        assert!(REFERENCE.is_some() && SHELL.is_some());
    }

    #[test]
    fn secrets_are_hidden() {
        for (text, expected) in [
            (
                "pip install -i https://ci:hush@pypi.example/simple",
                "pip install -i https://***@pypi.example/simple",
            ),
            ("git clone https://hush@example.com/a.git", "git clone https://***@example.com/a.git"),
            ("postgres://u:h@sh@db/x", "postgres://***@db/x"),
            ("https://u:hu/sh@example.com/", "https://***@example.com/"),
            ("--db u:hush@tcp(db)/x", "--db u:***@tcp(db)/x"),
            ("-c https://conda.anaconda.org/t/hush/lab", "-c https://conda.anaconda.org/t/***/lab"),
            ("HF_TOKEN=hush python a.py", "HF_TOKEN=*** python a.py"),
            ("export PGPASSWORD='hush hush' && psql", "export PGPASSWORD=*** && psql"),
            (r#"sh -c "A=1 API_KEY=\"hush hush\" app""#, r#"sh -c "A=1 API_KEY=*** app""#),
            (r#"env "SECRET_KEY_BASE=hush hush" app"#, r#"env "SECRET_KEY_BASE=***" app"#),
            ("OPTS=-Ddb.password=hush", "OPTS=-Ddb.password=***"),
            (
                "wget https://example.com/a?v=1&token=hush",
                "wget https://example.com/a?v=1&token=***",
            ),
            ("app --verbose --api-key hush --port 80", "app --verbose --api-key *** --port 80"),
            ("jupyter --ServerApp.token=hush", "jupyter --ServerApp.token=***"),
            (r#"CMD ["app", "--password", "hush"]"#, r#"CMD ["app", "--password", ***]"#),
            (r#"echo '{"password": "hush"}'"#, r#"echo '{"password": ***}'"#),
            (r#"curl -H "Authorization: Bearer hush" x"#, r#"curl -H "Authorization: ***" x"#),
            ("curl -H 'PRIVATE-TOKEN: hush' x", "curl -H 'PRIVATE-TOKEN: ***' x"),
            ("curl -fsSL -u ci:hush x", "curl -fsSL -u *** x"),
            ("docker login -u ci -p hush x", "docker login -u ci -p *** x"),
            ("mysql -u root -phush db", "mysql -u root -p*** db"),
            ("echo 'root:hush' | chpasswd", "echo *** | chpasswd"),
            (
                "echo machine x login ci password hush > .netrc",
                "echo machine x login ci password *** > .netrc",
            ),
            ("npm config set //x/:_authToken hush", "npm config set //x/:_authToken ***"),
            ("login hf_hushhushhushhushhushhushhushhush", "login ***"),
        ] {
            assert_eq!(hide(text), expected);
            assert_eq!(hide(expected), expected);
        }
    }

    #[test]
    fn all_else_stays() {
        for text in [
            "pip install git+https://github.com/a/b.git@v1 tokenizers==0.20 keyring",
            "docker://localhost:5000/app:1@sha256:00",
            "app:1@sha256:00",
            "TOKENIZERS_PARALLELISM=false PWD=/app PASSWORD_FILE=/run/a app --max-tokens 5",
            "adduser --disabled-password app && mkdir -p /a && docker run -u 1:1 -p 80:80 x",
            r#"TOKEN=$(cat /run/secrets/a) app --password "$PASSWORD" --token ${TOKEN}"#,
            "libauth.so.1 lacks auth::Token::key(), needed at /app/token:4",
            "Python cannot import password from auth",
        ] {
            assert_eq!(hide(text), text);
        }
    }

    #[test]
    fn a_word_of_a_command_is_a_whole_value() {
        for (words, expected) in [
            ("app|--password|hush hush|--port|80", "app|--password|***|--port|80"),
            ("app|--token=hush hush|-v", "app|--token=***|-v"),
            ("curl|-f|-u|ci:hush|http://a:hush@x/", "curl|-f|-u|***|http://***@x/"),
            ("mysql|-h|db|-phush", "mysql|-h|db|-p***"),
            ("sh|-c|TOKEN=hush exec app", "sh|-c|TOKEN=*** exec app"),
        ] {
            let words: Vec<_> = words.split('|').map(str::to_owned).collect();
            assert_eq!(hide_in_command(&words).join("|"), expected);
        }
    }

    #[test]
    fn every_build_argument_is_hidden() {
        for (step, expected) in [
            (
                "RUN |2 A=hush B=hush hush /bin/sh -c make X=1",
                "RUN |2 A=*** B=*** /bin/sh -c make X=1",
            ),
            (
                "|1 A=hush b=hush /bin/bash -o pipefail -c make",
                "|1 A=*** /bin/bash -o pipefail -c make",
            ),
            ("RUN |2 A=hush hush B= rm X=1 # buildkit", "RUN |2 A=*** B=*** rm X=1 # buildkit"),
            ("RUN |9 A=hush", "RUN |9 A=***"),
            ("é1 A=1", "é1 A=1"),
        ] {
            assert_eq!(hide_in_build_step(step), expected);
        }
    }
}
