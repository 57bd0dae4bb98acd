//! What the common tools of entry scripts are for.

use super::dialect::SHELLS;
use facts::base::path;

/// After one of these, as a program or as `python -m` runs it, programs and libraries may be there
/// that the image does not have.
const INSTALLERS: &str = "tar unzip git make cmake ninja cc gcc g++ nvcc go cargo npm yarn pnpm gem \
    bundle composer pip pip3 pipx uv poetry pdm pipenv venv virtualenv apt apt-get dpkg apk dnf \
    microdnf yum zypper conda mamba micromamba pixi";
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

pub fn is_installer(argv: &[String]) -> bool {
    // As in `curl ... | sh`, it runs commands that cannot be seen.
    let reads_input = argv.iter().skip(1).all(|it| it.starts_with('-'))
        || argv.get(1).is_some_and(|it| it == "-s");
    if reads_input && SHELLS.contains(&name_of(argv)) {
        return true;
    }
    let module = argv.iter().position(|word| word == "-m");
    let argv = match module {
        Some(option) if name_of(argv).starts_with("python") => &argv[option + 1..],
        _ => argv,
    };
    lists(INSTALLERS, name_of(argv)) && !argv.get(1).is_some_and(|verb| lists(QUESTIONS, verb))
}

/// Whether the command gets files ready, and is expected to succeed.
pub fn prepares(argv: &[String]) -> bool {
    lists(FILE_TOOLS, name_of(argv)) || name_of(argv) == "ldconfig" || is_installer(argv)
}

/// Whether the command does a small job and ends, unlike `sleep infinity` and `tail -f`.
pub fn is_chore(argv: &[String]) -> bool {
    let (name, arguments) = (name_of(argv), argv.get(1..).unwrap_or_default());
    let waits = |word: &String| match name {
        "sleep" => word.starts_with("inf") || word.ends_with(['d', 'h']) || word.len() > 4,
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
