//! What the common tools of entry scripts are for.

use super::dialect::SHELLS;
use crate::tables::{Tables, Writes};
use facts::base::path;

/// A sleep of this many seconds is there to keep the container alive.
const LONG_SLEEP: f64 = 3600.0;

/// With one of these as its first argument, a tool only answers a question.
const QUESTIONS: &str =
    "--version version config list freeze show info status rev-parse describe log";
/// These change the files that they name, and no others.
const FILE_TOOLS: &str = "ln cp mv install rsync mkdir touch chmod chown chgrp rm rmdir useradd usermod \
    userdel groupadd groupmod groupdel";
/// These write no files, or only those that they name. A script is never there for their sake.
const CHORES: &str = "true false echo printf test [ cat grep egrep fgrep sed awk cut tr sort uniq head \
    tail wc tee date sleep env printenv id whoami hostname uname ls stat find df du free nproc seq \
    expr getent logger sync kill pkill pgrep ps clear tput stty ldconfig envsubst dos2unix curl wget \
    dirname basename readlink realpath which ts mktemp getopt mcookie fmt file tty xauth sv s6-svc";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn name_of(argv: &[String]) -> &str {
    argv.first().map_or("", |name| path::file_name(name))
}

/// A word that makes a program say something about itself, and end.
pub fn asks_for_usage(word: &str) -> bool {
    matches!(word, "-h" | "--help" | "-V" | "--version" | "-version")
}

/// Whether it is a shell that runs commands which cannot be seen, as in `curl ... | sh`.
pub fn reads_commands(argv: &[String]) -> bool {
    let options = argv.get(1..).unwrap_or_default();
    let has_no_script = options.iter().all(|word| word.starts_with('-') && !asks_for_usage(word));
    SHELLS.contains(&name_of(argv)) && (has_no_script || options[0] == "-s")
}

/// For Python, the module or the script that it runs, with the arguments of that.
pub fn without_python(argv: &[String]) -> &[String] {
    if !name_of(argv).starts_with("python") {
        return argv;
    }
    let module = argv.iter().position(|word| word == "-m").map(|option| option + 1);
    let script = || argv.iter().position(|word| word.ends_with(".py"));
    &argv[module.or_else(script).unwrap_or(0)..]
}

/// The rows that say what a command writes.
pub fn writes_rows<'t>(tables: &'t Tables, argv: &[String]) -> Vec<&'t Writes> {
    let Some((program, arguments)) = without_python(argv).split_first() else { return Vec::new() };
    if arguments.first().is_some_and(|verb| lists(QUESTIONS, verb)) {
        return Vec::new();
    }
    tables.writes.iter().filter(|row| row.is_for_command(program, arguments)).collect()
}

/// A project's own script tends to say in its name that it makes source files.
pub fn says_it_generates(argv: &[String]) -> bool {
    let name = name_of(without_python(argv));
    let is_script = name.ends_with(".py") || name.ends_with(".sh");
    let says_so = |word: &str| matches!(word, "build" | "compile" | "gen" | "generate" | "codegen");
    is_script && name.split(['_', '-', '.']).any(says_so)
}

/// Whether the command gets files ready, and is expected to succeed.
pub fn prepares(tables: &Tables, argv: &[String]) -> bool {
    lists(FILE_TOOLS, name_of(argv))
        || name_of(argv) == "ldconfig"
        || reads_commands(argv)
        || says_it_generates(argv)
        || !writes_rows(tables, argv).is_empty()
}

/// Whether the command does a small job and ends.
pub fn is_chore(argv: &[String]) -> bool {
    let (name, arguments) = (name_of(argv), argv.get(1..).unwrap_or_default());
    let runs_command = |word: &String| match name {
        "env" => !word.starts_with('-') && !word.contains('='),
        "find" => word.starts_with("-exec") && !arguments.iter().any(|it| is_small_tool(it)),
        _ => false,
    };
    is_small_tool(name) && !keeps_alive(argv) && !arguments.iter().any(runs_command)
}

fn is_small_tool(name: &str) -> bool {
    lists(CHORES, name) || lists(FILE_TOOLS, name)
}

/// Whether it is only there so that the container does not stop, as `tail -f` is.
pub fn keeps_alive(argv: &[String]) -> bool {
    argv.iter().skip(1).any(|word| match name_of(argv) {
        "sleep" => seconds_of(word).is_some_and(|seconds| seconds >= LONG_SLEEP),
        "tail" => {
            word.starts_with("--follow") || (word.starts_with('-') && word.contains(['f', 'F']))
        }
        _ => false,
    })
}

/// Whether the command says that it leaves a daemon running.
pub fn starts_daemon(argv: &[String]) -> bool {
    let has = |names: &[&str]| argv.iter().skip(1).any(|word| names.contains(&word.as_str()));
    match name_of(argv) {
        "start-stop-daemon" => has(&["--start", "-S"]) && !only_tries_daemon(argv),
        _ => has(&["start", "restart", "--daemon", "--daemonize", "--fork", "--background"]),
    }
}

/// Whether a service, which runs in its own directory, tells its supervisor to stop it.
pub fn stops_service(argv: &[String], cwd: &str) -> bool {
    let [_, action, service] = argv else { return false };
    let stops = matches!(
        (name_of(argv), action.as_str()),
        ("sv", "d" | "down" | "stop") | ("s6-svc", "-d")
    );
    stops && [".", cwd, path::file_name(cwd)].contains(&service.as_str())
}

/// An init script asks this way whether its daemon is running yet.
pub fn only_tries_daemon(argv: &[impl AsRef<str>]) -> bool {
    let has = |names: &[&str]| argv.iter().any(|word| names.contains(&word.as_ref()));
    has(&["--start", "-S"]) && has(&["--test", "-t"])
}

/// A duration as `sleep` takes it, which may be `infinity`.
fn seconds_of(word: &str) -> Option<f64> {
    for (suffix, unit) in [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)] {
        if let Some(number) = word.strip_suffix(suffix) {
            return Some(number.parse::<f64>().ok()? * unit);
        }
    }
    word.parse().ok()
}
