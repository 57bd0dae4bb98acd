//! Takes logins, passwords and tokens out of text from an image.
//!
//! Reports reach more readers than an image does. A secret is told by what stands around it, so
//! one that nothing marks as such stays. Hiding the same text twice changes nothing more.

use std::sync::{LazyLock, OnceLock};

use super::version::Version;
use regex_lite::Regex;

pub const HIDDEN: &str = "***";

/// A word of the shell, which may be quoted, also within other quotes.
const WORD: &str = r#"\\"[^"]*"|"(?:\\.|[^"\\])*"|'[^']*'|\*\*\*|[^\s"']*[^\s"';]"#;

/// Where a secret stands. Each form has a mark, without which a text is spared the search.
///
/// The secret is the group `value`, or else the word that follows the match. If there is a group
/// `name`, it must be the name of a secret. `{rest}` stands for more of the same command.
#[rustfmt::skip]
const FORMS: [(&str, &str); 27] = [
    ("PRIVATE KEY", r"PRIVATE KEY-----(?<value>(?:[^-]|-\w)+)-----END"),
    // The login of a URL, which may be a token alone. A careless password has a slash.
    ("://", r#"://(?<value>[^\s/"']+)@"#),
    ("://", r#"://(?<value>[^\s/:@"']+:\d*[^\s\d/@"'][^\s@"']*)@"#),
    // The login before a host, as in MySQL's `user:password@tcp(db)`. A digest is no host.
    ("@", r#"(?:^|[\s="'])[\w.-]+:(?<value>[^\s/@"']+)@(?:tcp\(|[\w-]+\.[\w.-]*[a-z]|\d+(?:\.\d+){3})"#),
    ("/t/", r"(?:anaconda\.org|anaconda\.com|prefix\.dev)/t/(?<value>[^\s/]+)"),
    // An assignment or a header, first those that are quoted as a whole.
    ("\"", r#""(?<name>[\w.-]+)(?:=|: ?)(?<value>[^"']+)""#),
    ("'", r#"'(?<name>[\w.-]+)(?:=|: ?)(?<value>[^"']+)'"#),
    ("=", r"(?<name>[\w.-]+)(?:=| = )"),
    (":", r#"(?<name>[\w.-]+)\\?["']: ?"#),
    (": ", r#"(?:\n|\\n|["']) *(?<name>[\w.-]+): +"#),
    ("</", r"<(?<name>[\w.-]+)>(?<value>[^<]+)</"),
    // An option, also in the JSON form of a command.
    ("-", r#"(?:^|[\s"'])(?<name>--?\w[\w.-]*)(?:[ \t]+|["'], ?)"#),
    ("set ", r"\bset +(?<name>[^\s=]+) +"),
    ("config ", r"\bconfig(?: --?\w+)* +(?<name>[^\s=]+) +"),
    ("Bearer ", r"\bBearer +"),
    ("Authorization", r"\bAuthorization: ?(?:[Bb]asic|[Tt]oken) +"),
    // Programs that take a password in another way.
    ("config ", r"\bconfig{rest} (?:http-basic\.\S+ +\S+|(?:pypi-token|github-oauth|gitlab-token)\.\S+) +"),
    ("curl", r"\bcurl\b{rest} (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])"),
    (" -p", r"(?:\blogin\b{rest}|\bsshpass|\btwine\b{rest}) -p ?"),
    (" -p", r"\b(?:mysql|mariadb)\w*{rest} -p(?<value>WORD)"),
    ("redis-cli", r"\bredis-cli{rest} -a +"),
    ("wandb", r"\bwandb login(?: --\S+)* +(?<value>\w{20,})"),
    ("|", r"\b(?:echo|printf) +(?:-\w+ +)?(?<value>WORD) *\|[^;&|]*(?:passwd|login)\b"),
    ("password", r#"login +\S+?(?:\s|\\n)+password +(?<value>[^\s"'\\]+)"#),
    ("'", r"(?i)\b(?:password|identified by) +(?<value>'[^']*')"),
    // Tokens that say what they are.
    ("_", r"\b(?<value>(?:hf_|gh[pousr]_)[A-Za-z0-9]{30,}|github_pat_\w{20,})"),
    ("", r"\b(?<value>(?:glpat-|nvapi-|pypi-Ag|xox[abprs]-|sk-ant-|sk-proj-)[\w-]{20,}|AKIA[A-Z0-9]{16})"),
];

static PATTERNS: [OnceLock<Option<Regex>>; FORMS.len()] = [const { OnceLock::new() }; FORMS.len()];
static NEXT_WORD: LazyLock<Option<Regex>> = LazyLock::new(|| compile("^(?:WORD)"));
/// What stands where a secret might, and is none: a variable, a command's output, or the user of
/// every Git host.
static HARMLESS: LazyLock<Option<Regex>> =
    LazyLock::new(|| compile(r#"^["']?(?:\$\(|(?:\$\{\w+\}|\$[A-Z_][A-Z0-9_]*|git|&&|\\)["']?$)"#));

/// `before` is all that precedes the value. The next option and a package's version are told by it.
fn is_harmless(before: &str, value: &str) -> bool {
    // No name is longer, and a line without spaces must not take quadratic time.
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(128))..];
    let name = near.rsplit([' ', '\t', '\n', '\'', '"']).next().unwrap_or_default();
    let is_package = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.ends_with('=')
        && !name.contains(char::is_uppercase);
    // conda's single `=` is also that of a setting, whose name has no hyphen.
    let version = value.strip_prefix('=').or(name.contains('-').then_some(value));
    let is_version = version.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    (is_package && is_version && (value.starts_with('=') || Version::exact(value).is_some()))
        || (name.is_empty() && value.starts_with("--"))
        || HARMLESS.as_ref().is_some_and(|pattern| pattern.is_match(value))
}

fn compile(form: &str) -> Option<Regex> {
    Regex::new(&form.replace("WORD", WORD).replace("{rest}", r"(?:[^;&|\n]|\\\n)*?")).ok()
}

pub fn hide(text: &str) -> String {
    let mut text = text.to_owned();
    for ((mark, form), pattern) in FORMS.iter().zip(&PATTERNS) {
        if text.contains(mark)
            && let Some(pattern) = pattern.get_or_init(|| compile(form))
        {
            text = hide_matches(&text, pattern);
        }
    }
    text
}

fn hide_matches(text: &str, pattern: &Regex) -> String {
    let (mut shown, mut copied, mut from) = (String::new(), 0, 0);
    while let Some(found) = pattern.captures_at(text, from) {
        let (name, end) = (found.name("name"), found.get(0).map_or(text.len(), |all| all.end()));
        // A harmless value may hold the next assignment, or be the next option.
        from = name.map_or(end, |name| name.end());
        if name.is_some_and(|name| !is_secret_name(name.as_str())) {
            continue;
        }
        let next_word = || Some(end..end + NEXT_WORD.as_ref()?.find(&text[end..])?.end());
        let Some(value) = found.name("value").map(|it| it.range()).or_else(next_word) else {
            continue;
        };
        if !is_harmless(&text[..value.start], &text[value.clone()]) {
            shown.extend([&text[copied..value.start], HIDDEN]);
            (copied, from) = (value.end, value.end);
        }
    }
    shown + &text[copied..]
}

/// Whether a variable, an option or a header plainly holds a secret, and not the way to one.
pub fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 3] = ["password", "secret", "token"];
    const ENDINGS: [&str; 11] = [
        "password",
        "passwd",
        "passphrase",
        "pass",
        "secret",
        "token",
        "auth",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
    ];
    const LAST_WORDS: [&str; 9] = [
        "authorization",
        "credential",
        "credentials",
        "key",
        "pat",
        "pw",
        "pwd",
        "sig",
        "signature",
    ];
    const OTHER_LAST_WORDS: [&str; 9] =
        ["bypass", "compass", "dir", "file", "id", "name", "path", "stdin", "url"];
    let lower = name.to_ascii_lowercase();
    let words: Vec<_> = lower.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    let Some(last) = words.last() else { return false };
    if name == "PWD"
        || OTHER_LAST_WORDS.contains(last)
        || matches!(words[0], "no" | "disabled" | "recv")
    {
        return false;
    }
    ENDINGS.iter().any(|ending| last.ends_with(ending))
        || LAST_WORDS.contains(last)
        || words.iter().any(|word| ANYWHERE.contains(word))
}

/// The words of a command that no shell splits, so that a value is a whole word.
pub fn hide_in_command(words: &[String]) -> Vec<String> {
    // A word may be secret because of those before it, so they are also searched as one line.
    let breaks_word = |c: char| c.is_whitespace() || c == '"' || c == '\'';
    let unbroken: Vec<_> = words.iter().map(|word| word.replace(breaks_word, "_")).collect();
    let line = hide(&unbroken.join(" "));
    let mut shown = Vec::new();
    for (word, in_line) in words.iter().zip(line.split(' ')) {
        // A script for `sh -c` may start with an assignment too.
        let is_script =
            shown.last().is_some_and(|it: &String| it.starts_with('-') && it.ends_with('c'));
        let is_value = !is_script && in_line.ends_with(HIDDEN);
        shown.push(if is_value { in_line.to_owned() } else { hide(word) });
    }
    shown
}

/// A step of an image's history. That of a `RUN` starts with the build's arguments, as in
/// `RUN |2 A=1 B=2 /bin/sh -c make`, and any of those may be a secret.
pub fn hide_in_build_step(step: &str) -> String {
    const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "conda", "mamba", "micromamba", "pixi"];
    let Some((count, rest)) = build_arguments(step) else { return hide(step) };
    let (mut shown, mut names, mut end) = (step[..step.len() - rest.len() - 1].to_owned(), 0, 0);
    for word in rest.split(' ') {
        // Values are not quoted, so the last one is taken to go on until the shell is named.
        if names == count && (word.starts_with('/') || SHELLS.contains(&word)) {
            return format!("{shown} {}", hide(&rest[end..]));
        }
        end += word.len() + 1;
        if let Some((name, _)) = word.split_once('=')
            && names < count
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            shown += &format!(" {name}={HIDDEN}");
            names += 1;
        }
    }
    shown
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
        assert!(FORMS.iter().all(|(_, form)| compile(form).is_some()));
        assert!(NEXT_WORD.is_some() && HARMLESS.is_some());
    }

    #[test]
    fn secrets_are_hidden() {
        for (text, expected) in [
            ("PASSWORD=12.34 TOKEN==1x SECRET=--x", "PASSWORD=*** TOKEN=*** SECRET=***"),
            ("app --password 12.34 --token=--x", "app --password *** --token=***"),
            ("psql password=12.34", "psql password=***"),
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
            ("app --password==hush", "app --password=***"),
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
            ("poetry config http-basic.corp ci hush", "poetry config http-basic.corp ci ***"),
            (
                "composer config -g github-oauth.github.com hush",
                "composer config -g github-oauth.github.com ***",
            ),
            (
                r#"printf "machine x\nlogin ci\npassword hush\n""#,
                r#"printf "machine x\nlogin ci\npassword ***\n""#,
            ),
            ("cat <<E\nuser: ci\n  password: hush\nE", "cat <<E\nuser: ci\n  password: ***\nE"),
            ("CREATE USER a IDENTIFIED BY 'hush'", "CREATE USER a IDENTIFIED BY ***"),
            ("<password>hush</password>", "<password>***</password>"),
            (
                "keytool -storepass hush; GITHUB_TOKEN_RO=hush",
                "keytool -storepass ***; GITHUB_TOKEN_RO=***",
            ),
            ("['app', '--password', 'hush']", "['app', '--password', ***]"),
            (
                "echo -----BEGIN RSA PRIVATE KEY-----\nhush\n-----END RSA",
                "echo -----BEGIN RSA PRIVATE KEY-----***-----END RSA",
            ),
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
            "pip install google-auth==2.1 'django-allauth==0.5' git+ssh://git@example.com/a",
            "conda install google-auth=2.1 && gpg --recv-key ABCD && curl a\nsort -u b",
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
            ("env|TOKEN=a hush|app", "env|TOKEN=***|app"),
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
            (
                "RUN |2 A=hush hush B=a\nhush hush /bin/in.sh make",
                "RUN |2 A=*** B=*** /bin/in.sh make",
            ),
            (
                "RUN |1 A=1 bash -o nounset -c a && sh -c b",
                "RUN |1 A=*** bash -o nounset -c a && sh -c b",
            ),
            ("RUN |9 A=hush", "RUN |9 A=***"),
            ("é1 A=1", "é1 A=1"),
        ] {
            assert_eq!(hide_in_build_step(step), expected);
        }
    }
}
