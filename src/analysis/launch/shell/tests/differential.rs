//! Runs random scripts in real shells, and checks all that the evaluator claims to know of them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::generate::{self, PROGRAMS, QUESTIONS};
use super::support::{self, ARGUMENTS, SCRIPT};
use crate::graph::When;
use crate::launch::dialect::Dialect;
use crate::launch::shell::{Action, Event};
use facts::base::text;

/// Logs its name and arguments. It fails if it is among `$FAILING`.
const PROGRAM: &str = r#"#!/bin/sh
line=${0##*/}
for argument; do line="$line|$argument"; done
printf '%s\0' "$line" >>"$LOG"
case " $FAILING " in *" ${0##*/} "*) exit 127;; esac
"#;

struct Run {
    /// Each program's name and arguments.
    commands: Vec<Vec<String>>,
    is_success: bool,
}

#[derive(Debug, Default)]
struct Tally {
    scripts: usize,
    /// The script gives up as it stands, and the evaluator goes on as if a user had helped.
    excused: usize,
    runs: usize,
    commands: usize,
    /// Of the commands, those whose arguments were all known.
    known_commands: usize,
    sure_claims: usize,
    vital_claims: usize,
}

fn run(dir: &Path, dialect: Dialect, script: &str, failing: &[String]) -> Run {
    let log = dir.join("log");
    fs::write(&log, "").unwrap();
    let mut shell = support::real_shell(dialect);
    shell.args(["-c", script, SCRIPT]).args(ARGUMENTS).current_dir(dir.join("empty"));
    let output = shell.env("PATH", dir).env("LOG", &log).env("FAILING", failing.join(" ")).output();
    let log = fs::read_to_string(log).unwrap();
    let commands =
        log.split_terminator('\0').map(|line| line.split('|').map(str::to_owned).collect());
    Run { commands: commands.collect(), is_success: output.unwrap().status.success() }
}

fn argv(event: &Event) -> Option<&[String]> {
    if let Action::Run(invocation) = &event.action { Some(&invocation.argv) } else { None }
}

/// The arguments must be the same up to the first that is not known.
fn fits(claimed: &[String], real: &[String]) -> bool {
    let known = claimed.iter().take_while(|word| text::is_known(word)).count();
    if known == claimed.len() { claimed == real } else { real.starts_with(&claimed[..known]) }
}

fn has_run(event: &Event, run: &Run) -> bool {
    argv(event).is_some_and(|claimed| run.commands.iter().any(|real| fits(claimed, real)))
}

fn check_commands(events: &[Event], run: &Run, tally: &mut Tally) -> Result<(), String> {
    tally.runs += 1;
    for real in &run.commands {
        let claimed: Vec<_> = events.iter().filter_map(argv).filter(|it| fits(it, real)).collect();
        if claimed.is_empty() {
            return Err(format!("{real:?} ran, and is not among the events"));
        }
        tally.commands += 1;
        tally.known_commands += usize::from(claimed.contains(&&real[..]));
    }
    Ok(())
}

/// In a run that ends well and in which no program fails, all that is sure has happened.
fn check_certainty(events: &[Event], run: &Run, tally: &mut Tally) -> Result<(), String> {
    for event in events.iter().filter(|event| argv(event).is_some()) {
        let holds = match (event.group, event.when) {
            (Some(_), _) => events.iter().any(|it| it.group == event.group && has_run(it, run)),
            (None, When::Always | When::Unchecked) => has_run(event, run),
            _ => continue,
        };
        tally.sure_claims += 1;
        if !holds {
            return Err(format!("{:?} is {:?}, and did not run", argv(event), event.when));
        }
    }
    Ok(())
}

fn check(
    dir: &Path,
    dialect: Dialect,
    seed: u64,
    script: &str,
    tally: &mut Tally,
) -> Result<(), String> {
    let evaluation = support::evaluate(dialect, &[], script);
    let events = &evaluation.trace.events;
    tally.scripts += 1;
    if let Some((limit, _)) = evaluation.trace.exceeded {
        return Err(format!("it is past the limit {limit:?}"));
    } else if evaluation.is_excused {
        tally.excused += 1;
        return Ok(());
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..2 {
        let mut failing: Vec<_> =
            (0..QUESTIONS).filter(|_| rng.bool()).map(|n| format!("q{n}")).collect();
        let healthy = run(dir, dialect, script, &failing);
        check_commands(events, &healthy, tally).map_err(|it| format!("{failing:?}: {it}"))?;
        if healthy.is_success {
            check_certainty(events, &healthy, tally).map_err(|it| format!("{failing:?}: {it}"))?;
        }
        let programs: Vec<_> =
            healthy.commands.iter().map(|it| &it[0]).filter(|it| it.starts_with('c')).collect();
        let Some(victim) = rng.choice(programs) else { continue };
        failing.push(victim.clone());
        let broken = run(dir, dialect, script, &failing);
        check_commands(events, &broken, tally).map_err(|it| format!("{failing:?}: {it}"))?;
        let own: Vec<_> =
            events.iter().filter(|it| argv(it).is_some_and(|argv| argv[0] == *victim)).collect();
        let is_vital = |event: &&Event| matches!(event.when, When::Always | When::OnUse);
        if own.iter().any(|it| it.when == When::Always) || own.iter().all(is_vital) {
            tally.vital_claims += 1;
            if broken.is_success {
                return Err(format!("{failing:?}: {victim} is vital, and the script survived it"));
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "starts thousands of processes, and needs dash and bash"]
fn random_scripts_do_what_is_claimed() {
    let dir = tempfile::tempdir().unwrap();
    let program = dir.path().join("program");
    fs::write(&program, PROGRAM).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(dir.path().join("empty")).unwrap();
    let names =
        (0..PROGRAMS).map(|n| format!("c{n}")).chain((0..QUESTIONS).map(|n| format!("q{n}")));
    names.for_each(|name| symlink(&program, dir.path().join(name)).unwrap());

    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    for dialect in support::real_shells() {
        for seed in support::seeds() {
            let script = generate::script(seed, dialect == Dialect::Bash);
            if let Err(what) = check(dir.path(), dialect, seed, &script, &mut tally) {
                failures.push(format!("seed {seed}, {}: {what}\n{script}", dialect.name()));
            }
        }
    }
    failures.sort_by_key(String::len);
    let shortest = failures[..failures.len().min(12)].join("\n");
    assert!(failures.is_empty(), "{} wrong, {tally:?}\n{shortest}", failures.len());
    support::report(&tally);
}
