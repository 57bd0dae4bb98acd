//! Where an entry script ends, and how each of its commands is reached.

mod launchers;
mod real_environments;
mod real_launchers;

use std::sync::Arc;

use super::changes::Changes;
use super::command::{CommandId, Launch, Outcome};
use super::container::Container;
use super::exec::Follower;
use crate::graph::When;
use crate::tables::Tables;
use facts::elf::{Kind, Object};
use facts::image::{Content, NodeKind, Script, Tree, User};
use loader::Environ;

fn follow(script: &str) -> Launch {
    let mut tree = Tree::default();
    let programs = "bash server other probe cleanup tee rm sleep tail x.1/gmx x.2/gmx";
    for name in programs.split(' ') {
        tree.add(&format!("/bin/{name}"), program());
    }
    let shell = Some(format!("#!/bin/bash\n{script}\n"));
    let script =
        Script { shebang: "/bin/bash".to_owned(), shell, python: None, code: None, archive: None };
    tree.add("/entry", NodeKind::File(Content::Script(Arc::new(script))));
    let vars = [("PATH".to_owned(), "/bin".to_owned())].into();
    launch(&tree, &Tables::default(), &Environ { vars, cwd: "/".into() }, &["/entry".to_owned()])
}

fn launch(tree: &Tree, tables: &Tables, environ: &Environ, argv: &[String]) -> Launch {
    let container = Container {
        tree,
        user: User::ROOT,
        abi: Default::default(),
        mounts: &[],
        writability: &Default::default(),
        has_unknown_variables: false,
        conda_prefixes: &[],
        packages: &facts::packages::Packages::read(tree, &[], &[]),
        tables,
    };
    let mut follower = Follower::new(container, environ, Changes::default());
    follower.follow_entry_point(argv, &[]);
    follower.launch
}

fn program() -> NodeKind {
    NodeKind::File(Content::Elf(Arc::new(Object { kind: Kind::Executable, ..Object::default() })))
}

fn describe(launch: &Launch, id: CommandId) -> String {
    match &launch[id].outcome {
        Outcome::Unknown(gap) => format!("{:?} at {}", gap.cause, gap.site.as_ref().unwrap()),
        _ => launch[id].name.clone(),
    }
}

#[track_caller]
fn assert_ends(script: &str, expected: &[&str]) {
    let launch = follow(script);
    let ends: Vec<_> = launch.ends.iter().map(|id| describe(&launch, *id)).collect();
    assert_eq!(ends, expected, "{script}");
}

#[test]
fn the_end_is_the_server() {
    for script in [
        "other; exec server",
        "other; server & wait",
        "server & sleep infinity",
        "server & tail -f /dev/null",
        "server --daemon; tail -f /dev/null",
        "server & pid=$!; other; wait $pid",
        "server; exit $?",
        "server | tee log",
        "other; server; echo done",
        "server; rm -f pid",
        "server; rc=$?; cleanup; exit $rc",
        "other; server || { cleanup; exit 1; }",
        "other; if ! server; then exit 1; fi",
        "while true; do server; sleep 1; done",
        "server & while :; do sleep 1; done",
        "until probe; do sleep 1; done; server",
        "eval \"$(other)\"; exec server",
        "exec $WRAPPER server",
        "exec >log; exec server",
        "[ -n \"$KEY\" ] || exit 1; exec server",
        "retry() { server || { sleep 1; retry; }; }; retry",
    ] {
        assert_ends(script, &["server"]);
    }
}

#[test]
fn a_script_may_end_in_a_shell_or_wait_for_ever() {
    assert_ends("other; exec \"$@\"", &["/bin/bash"]);
    assert_ends("server & bash", &["bash"]);
    assert_ends("server; tail -f /dev/null", &["tail"]);
}

#[test]
fn an_end_that_cannot_be_worked_out_is_a_gap() {
    for script in
        ["exec $APP", "exec \"$APP\"", "exec $APP --port 80", "other; $APP", "exec ${APP:?}"]
    {
        assert_ends(script, &["UnsetVariable(\"APP\") at /entry:2"]);
    }
    for script in [
        "\nexec \"$(other)\"",
        "other\neval \"$(other)\"",
        "\nexec /bin/$(other)",
        "\nexec /$(other)/none",
    ] {
        assert_ends(script, &["ComputedName at /entry:3"]);
    }
    assert_ends("other\ncoproc x { :; }\nexec server", &["UnknownSyntax at /entry:3"]);
    assert_ends("echo no\nexit 1", &["GivesUp at /entry:3"]);
}

#[test]
fn a_choice_ends_in_each_of_its_commands() {
    for (script, ends) in [
        ("if probe; then exec server; else exec other; fi", ["server", "other"]),
        ("if probe; then exec server; fi; exec other", ["server", "other"]),
        ("case $(probe) in a) server;; b) other;; *) exit 1;; esac", ["server", "other"]),
        ("run=server; probe || run='other -x'; exec $run", ["other", "server"]),
        ("set -- server; probe && set -- other \"$@\"; exec \"$@\"", ["other", "server"]),
        ("exec /bin/x.$(probe)/gmx", ["/bin/x.1/gmx", "/bin/x.2/gmx"]),
        ("exec \"$(probe)/gmx\"", ["/bin/x.1/gmx", "/bin/x.2/gmx"]),
    ] {
        let launch = follow(script);
        let mut names: Vec<_> = launch.ends.iter().map(|id| describe(&launch, *id)).collect();
        names.sort_by_key(|name| ends.iter().position(|end| end == name));
        assert_eq!(names, ends, "{script}");
        for end in &launch.ends {
            let choice = &launch[launch[*end].parent.unwrap()];
            assert!(matches!(choice.outcome, Outcome::AnyOf), "{script}");
            assert_eq!([choice.step.when, launch[*end].step.when], [When::Always; 2], "{script}");
        }
    }
}

#[test]
fn each_command_has_its_own_step() {
    for (script, when) in [
        ("set -e; server; other", When::Always),
        ("server; other", When::Unchecked),
        ("server; echo done", When::Unchecked),
        ("set -e; if probe; then server; fi; other", When::OnUse),
        ("if probe; then server; fi; other", When::Guarded),
        ("set -e; server || true; other", When::Guarded),
        ("other || { server; exit 1; }", When::Guarded),
        ("set -e; trap 'exit 0' EXIT; server; other", When::Unchecked),
    ] {
        let launch = follow(script);
        let server = launch.commands.iter().find(|command| command.name == "server").unwrap();
        assert_eq!(server.step.when, when, "{script}");
    }
}
