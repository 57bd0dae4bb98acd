//! What the common tools of entry scripts are for.

use super::dialect::SHELLS;
use facts::base::path;

/// After one of these, as a program or as `python -m` runs it, programs and libraries may be there
/// that the image does not have.
const INSTALLERS: &str = "tar unzip git make cmake ninja cc gcc g++ nvcc go cargo npm yarn pnpm gem \
    bundle composer pip pip3 pipx uv poetry pdm pipenv venv virtualenv apt apt-get dpkg apk dnf \
    microdnf yum zypper conda mamba micromamba pixi";
/// These make source files or modules whose names their arguments do not give.
const GENERATORS: &str = "protoc grpc_tools.protoc buf swig cython cythonize f2py numpy.f2py thrift \
                          flatc antlr4 pyuic5 pyuic6 pyside6-uic setup.py maturin";

/// A sleep of this many seconds is there to keep the container alive.
const LONG_SLEEP: f64 = 3600.0;

/// With one of these as its first argument, an installer only answers a question.
const QUESTIONS: &str =
    "--version version config list freeze show info status rev-parse describe log";
/// These change the files that they name, and no others.
const FILE_TOOLS: &str = "ln cp mv install rsync mkdir touch chmod chown chgrp rm rmdir";
/// These write no files, or only those that they name. A script is never there for their sake.
const CHORES: &str = "true false echo printf test [ cat grep egrep fgrep sed awk cut tr sort uniq head \
    tail wc tee date sleep env printenv id whoami hostname uname ls stat find df du free nproc seq \
    expr getent logger sync kill pkill pgrep ps clear tput stty ldconfig envsubst dos2unix curl wget \
    dirname basename readlink realpath which ts";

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
fn without_python(argv: &[String]) -> &[String] {
    if !name_of(argv).starts_with("python") {
        return argv;
    }
    let module = argv.iter().position(|word| word == "-m").map(|option| option + 1);
    let script = || argv.iter().position(|word| word.ends_with(".py"));
    &argv[module.or_else(script).unwrap_or(0)..]
}

pub fn is_installer(argv: &[String]) -> bool {
    let tool = without_python(argv);
    let only_asks = tool.get(1).is_some_and(|verb| lists(QUESTIONS, verb));
    reads_commands(argv) || (lists(INSTALLERS, name_of(tool)) && !only_asks)
}

pub fn is_generator(argv: &[String]) -> bool {
    let name = name_of(without_python(argv));
    // A project's own script tends to say so in its name.
    let is_script = name.ends_with(".py") || name.ends_with(".sh");
    let says_so = |word: &str| matches!(word, "build" | "compile" | "gen" | "generate" | "codegen");
    lists(GENERATORS, name) || (is_script && name.split(['_', '-', '.']).any(says_so))
}

/// Whether the command gets files ready, and is expected to succeed.
pub fn prepares(argv: &[String]) -> bool {
    lists(FILE_TOOLS, name_of(argv))
        || name_of(argv) == "ldconfig"
        || is_installer(argv)
        || is_generator(argv)
}

/// Whether the command does a small job and ends, unlike `sleep infinity` and `tail -f`.
pub fn is_chore(argv: &[String]) -> bool {
    let (name, arguments) = (name_of(argv), argv.get(1..).unwrap_or_default());
    let waits = |word: &String| match name {
        "sleep" => seconds_of(word).is_some_and(|seconds| seconds >= LONG_SLEEP),
        "tail" => {
            word.starts_with("--follow") || (word.starts_with('-') && word.contains(['f', 'F']))
        }
        // It runs a command.
        "env" => !word.starts_with('-') && !word.contains('='),
        "find" => word.starts_with("-exec") && !arguments.iter().any(|it| lists(FILE_TOOLS, it)),
        _ => false,
    };
    (lists(CHORES, name) || lists(FILE_TOOLS, name)) && !arguments.iter().any(waits)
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
