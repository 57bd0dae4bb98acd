//! Runs the evaluator on a script, and the real shells beside it.

use std::path::Path;
use std::process::Command;

use crate::launch::changes::Changes;
use crate::launch::container::Container;
use crate::launch::dialect::Dialect;
use crate::launch::files::Files;
use crate::launch::limit::with_deep_stack;
use crate::launch::shell::trace::Trace;
use crate::launch::shell::{Setup, Shell};
use crate::tables::Tables;
use facts::base::limits;
use facts::image::{Content, NodeKind, Tree, User};
use loader::Environ;

pub const SCRIPT: &str = "/app/run.sh";
pub const ARGUMENTS: [&str; 2] = ["one", "two words"];

pub struct Evaluation {
    pub trace: Trace,
    /// The variable `R` at the end.
    pub result: Option<String>,
    /// The script was taken to go on where it really gives up.
    pub is_excused: bool,
}

pub fn evaluate(dialect: Dialect, files: &[(&str, &str)], script: &str) -> Evaluation {
    let mut tree = Tree::default();
    for (path, text) in files {
        tree.add(path, NodeKind::File(Content::Text((*text).into())));
    }
    let tables = Tables::default();
    let prefixes = ["/opt/conda".to_owned(), "/opt/conda/envs/app".to_owned()];
    let container = Container {
        tree: &tree,
        user: User::ROOT,
        abi: Default::default(),
        mounts: &[],
        writability: &Default::default(),
        has_unknown_variables: false,
        conda_prefixes: &prefixes,
        packages: &facts::packages::Packages::read(&tree, &[], &[]),
        tables: &tables,
    };
    with_deep_stack(|| {
        let setup = Setup {
            dialect,
            environ: &Environ { cwd: "/".into(), ..Environ::default() },
            name: SCRIPT,
            arguments: &ARGUMENTS.map(str::to_owned),
            uid: 0,
            files: Files::new(&tree, Changes::default()),
            is_main: false,
            budget: limits::SHELL_STEPS,
        };
        let mut shell = Shell::new(container, setup);
        shell.run_file(SCRIPT, Some(script));
        let (result, is_excused) = (shell.state.get("R").map(str::to_owned), shell.excuses > 0);
        Evaluation { trace: shell.finish(), result, is_excused }
    })
}

/// The shells that this machine has. BusyBox is found through `LOADLINE_BUSYBOX`.
pub fn real_shells() -> Vec<Dialect> {
    let all = [Dialect::Dash, Dialect::Bash, Dialect::Ash];
    all.into_iter().filter(|it| Path::new(real_shell(*it).get_program()).exists()).collect()
}

pub fn real_shell(dialect: Dialect) -> Command {
    let mut command = Command::new(match dialect {
        Dialect::Dash => "/bin/dash".to_owned(),
        Dialect::Ash => std::env::var("LOADLINE_BUSYBOX").unwrap_or("/bin/busybox".to_owned()),
        _ => "/bin/bash".to_owned(),
    });
    if dialect == Dialect::Ash {
        command.arg("ash");
    }
    command.env_clear();
    command
}

/// `LOADLINE_SHELL_SEEDS` is a count, or a range such as `70..71`.
pub fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("LOADLINE_SHELL_SEEDS").unwrap_or("200".to_owned());
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    first.parse().unwrap()..end.parse().unwrap()
}

/// Prints the figures that the manual gives.
pub fn report(tally: &impl std::fmt::Debug) {
    eprintln!("{tally:?}");
}
