//! Gives each launcher every option of its help, really runs it, and compares the command that it
//! starts with the one that is followed.
//!
//! The help does not say reliably which options take a value, or which values are good. So each is
//! tried alone, and then with one value after another until the command runs.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rayon::prelude::*;
use regex_lite::Regex;
use tempfile::TempDir;

use super::launchers::{FILES, GPU_LINES, LINES, WITHOUT_OPTIONS};
use super::{launch, program};
use crate::launch::command::Outcome;
use crate::tables::Tables;
use facts::base::path;
use facts::image::{Content, NodeKind, Script, Tree};
use loader::Environ;

const PROGRAMS: [&str; 2] = ["first", "second"];
const VALUES: [&str; 7] = ["1", "0", "root", "empty", "all", "A=1", "100000000"];
/// At most this many of the words that the help has beside an option are tried as its value.
const MOST_QUOTED: usize = 3;
/// A launcher that has neither ended nor started anything by now is taken to start nothing.
const PATIENCE: Duration = Duration::from_secs(10);
const EXECLINE: &str = "/usr/lib/execline/bin";

#[derive(Debug, Default)]
struct Tally {
    options: usize,
    /// Command lines that started the command, by what was made of them.
    followed: usize,
    gaps: usize,
    /// Options with which no line started it.
    never_ran: usize,
    wrong: Vec<String>,
}

/// A directory with the files for one launcher, and the same files as an image would have them.
struct Bench {
    dir: TempDir,
    tree: Tree,
    environ: Environ,
}

impl Bench {
    fn new(launcher: &str) -> Self {
        let dir = TempDir::new().unwrap();
        fs::set_permissions(&dir, fs::Permissions::from_mode(0o777)).unwrap();
        let home = dir.path().to_str().unwrap().to_owned();
        let search = format!("{}:{EXECLINE}", env::var("PATH").unwrap());
        let vars = [
            ("PATH", &*search),
            ("HOME", &home),
            ("TMPDIR", &home),
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ];
        let vars = vars.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let mut bench = Self { dir, tree: Tree::default(), environ: Environ { vars, cwd: home } };
        for (name, text) in FILES {
            let text = bench.write(name, text);
            let content = match text.starts_with("#!") {
                true => Content::Script(std::sync::Arc::new(Script {
                    shebang: "/bin/sh".to_owned(),
                    shell: Some(text),
                    python: None,
                    code: None,
                    archive: None,
                })),
                false => Content::Text(text.into()),
            };
            bench.tree.add(&bench.at(name), NodeKind::File(content));
        }
        for name in PROGRAMS {
            // One letter also fits where an option limits the size of files.
            bench.write(
                &format!("originals/{name}"),
                &format!("#!/bin/sh\nprintf {} >>@/ran\n", &name[..1]),
            );
            bench.tree.add(&bench.at(name), program());
        }
        let supervisor = match launcher {
            "runsvdir" => Some("runsv"),
            "s6-svscan" => Some("s6-supervise"),
            _ => None,
        };
        for name in supervisor.into_iter().chain([launcher]) {
            let mut places = search.split(':').map(|dir| path::join(dir, name));
            let file = places.find(|it| Path::new(it).exists());
            let file = file.unwrap_or_else(|| panic!("{name} is not installed"));
            // MPI's launchers are told apart by their real names.
            let real = fs::canonicalize(&file).unwrap().to_str().unwrap().to_owned();
            bench.tree.add(&file, NodeKind::Symlink(real.as_str().into()));
            bench.tree.add(&real, program());
        }
        for file in ["/bin/sh", "/bin/true", "/usr/bin/env", &format!("{EXECLINE}/execlineb")] {
            bench.tree.add(file, program());
        }
        let users = "root:x:0:0::/root:/bin/sh\n";
        bench.tree.add("/etc/passwd", NodeKind::File(Content::Text(users.into())));
        if ["uv", "poetry", "pdm", "pipenv"].contains(&launcher) {
            let words = ["python3", "-m", "venv", "--without-pip", ".venv"].map(str::to_owned);
            assert!(bench.command(&words).status().unwrap().success());
        }
        bench
    }

    fn at(&self, name: &str) -> String {
        path::join(&self.environ.cwd, name)
    }

    fn write(&self, name: &str, text: &str) -> String {
        let (file, text) = (self.dir.path().join(name), text.replace('@', &self.environ.cwd));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, &text).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o777)).unwrap();
        text
    }

    /// Whatever an option makes it do, it sees no other process and no network.
    fn command(&self, argv: &[String]) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--pid", "--kill-child", "--mount-proc", "--ipc", "--net", "sh", "-c"]);
        // An option may have overwritten a program. The pause is for one started in the background.
        let script = r#"ip link set lo up; cp -p originals/* .
            if [ "$1" = s6-notifyoncheck ]; then s6-supervise . & sleep 0.2; fi
            env -- "$@" <input; status=$?; [ $status != 0 ] || sleep 0.1; exit $status"#;
        command.args([script, "sh"]).args(argv).env_clear().envs(self.environ.vars.iter());
        command.current_dir(&self.dir).stdin(Stdio::null());
        command
    }

    /// The first of the two programs that has run.
    fn ran(&self) -> Option<&'static str> {
        let letters = fs::read_to_string(self.at("ran")).unwrap();
        PROGRAMS.into_iter().find(|name| letters.starts_with(&name[..1]))
    }

    /// Returns whether the launcher ends well.
    fn run(&self, argv: &[String]) -> bool {
        self.write("ran", "");
        let mut child =
            self.command(argv).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let start = Instant::now();
        while self.ran().is_none()
            && start.elapsed() < PATIENCE
            && child.try_wait().unwrap().is_none()
        {
            thread::sleep(Duration::from_millis(2));
        }
        child.kill().unwrap();
        child.wait().unwrap().success()
    }

    /// Returns whether the command ran.
    fn compare(&self, tables: &Tables, argv: &[String], tally: &mut Tally) -> bool {
        let (ends_well, ran) = (self.run(argv), self.ran());
        let launch = launch(&self.tree, tables, &self.environ, argv);
        let (mut followed, mut has_gap, mut fails) = (None, false, false);
        for command in &launch.commands {
            has_gap |= matches!(command.outcome, Outcome::Unknown(_));
            // A value before execline's block is that block's command, which does fail on the side.
            let is_aside = argv.iter().any(|it| it.starts_with(' ')) && command.name != "/bin/true";
            let is_program = PROGRAMS.contains(&path::file_name(&command.name));
            fails |= matches!(command.outcome, Outcome::Failure(_)) && (is_program || !is_aside);
            let name = command.file().map(path::file_name);
            followed = followed.or(name.filter(|name| PROGRAMS.contains(name)));
        }
        match ran {
            Some(name) if followed == Some(name) && !fails => tally.followed += 1,
            Some(_) if followed.is_none() && has_gap && !fails => tally.gaps += 1,
            // A launcher that refuses the line fails the image, whatever is said of its command.
            None if !ends_well || (followed.is_none() && !fails) => {}
            _ => {
                let line = argv.join(" ").replace(&self.environ.cwd, "@");
                tally.wrong.push(format!(
                    "{line}: runs {ran:?}, followed to {followed:?}, fails: {fails}"
                ));
            }
        }
        ran.is_some()
    }
}

/// Each option of a help text, with the values that are quoted or listed near it.
fn options_in(help: &str) -> Vec<(String, Vec<String>)> {
    let option = Regex::new(r"(?:^|[\s\[|,(])(--?[a-zA-Z0-9][\w.-]*\w|-[a-zA-Z0-9/])").unwrap();
    let quoted = Regex::new(r#"['"`]([\w-]+)['"`]|(?:=|: |\{)([a-z][\w-]*)"#).unwrap();
    let mut seen = BTreeSet::new();
    let mut options = Vec::new();
    for found in option.captures_iter(help).filter_map(|it| it.get(1)) {
        let nearby = &help[found.end()..help.ceil_char_boundary(found.end() + 600)];
        let values = quoted.captures_iter(nearby).filter_map(|it| it.get(1).or(it.get(2)));
        let values = values.map(|it| it.as_str().to_owned()).filter(|it| !it.starts_with('-'));
        // A usage line may run the letters together, as in `[-vP012]`.
        let is_run = help[..found.start()].ends_with('[') && !found.as_str().starts_with("--");
        let letters = found.as_str().chars().skip(1).filter(|_| is_run).map(|it| format!("-{it}"));
        let values: Vec<_> = values.take(MOST_QUOTED).collect();
        for name in letters.chain([found.as_str().to_owned()]) {
            if seen.insert(name.clone()) {
                options.push((name, values.clone()));
            }
        }
    }
    options
}

fn try_options(tables: &Tables, asking: &str, line: &str) -> Tally {
    let launcher = line.split(' ').next().unwrap();
    let bench = Bench::new(launcher);
    let words = |option: &str| {
        shlex::split(&line.replace('%', option).replace('@', &bench.environ.cwd)).unwrap()
    };
    let asked =
        bench.command(&shlex::split(&format!("{launcher} {asking}")).unwrap()).output().unwrap();
    let help = String::from_utf8_lossy(&[asked.stdout, asked.stderr].concat()).into_owned();
    let mut tally = Tally::default();
    if !bench.compare(tables, &words(""), &mut tally) {
        tally.wrong.push(format!("{line} runs nothing"));
    }
    for (option, quoted) in options_in(&help) {
        tally.options += 1;
        // Alone, an option that takes a value may swallow the first program and run the second.
        bench.compare(tables, &words(&option), &mut tally);
        let mut has_run = bench.ran() == Some("first");
        for value in quoted.iter().map(String::as_str).chain(VALUES) {
            // An option that does without a value may take one all the same.
            has_run |= bench.compare(tables, &words(&format!("{option} {value}")), &mut tally);
            if has_run {
                break;
            }
        }
        tally.never_ran += usize::from(!has_run);
    }
    tally
}

#[test]
fn every_row_is_tried_and_leaves_a_gap_at_an_unknown_option() {
    for row in Tables::default().with_built_in().unwrap().starts {
        if WITHOUT_OPTIONS.iter().any(|name| row.names.matches(name)) {
            continue;
        }
        let is_tried = LINES.iter().chain(GPU_LINES).any(|(_, line)| match &row.mpi {
            Some(_) => line.starts_with("mpi"),
            None => row.names.matches(line.split(' ').next().unwrap()),
        });
        assert!(is_tried && row.flags.is_some(), "{:?}", row.names);
    }
}

#[test]
#[ignore = "needs root, and the launchers that .ci/run installs"]
fn each_launcher_starts_the_command_that_is_followed() {
    try_all(LINES);
}

#[test]
#[ignore = "needs root, NVIDIA's driver, Nsight and compute-sanitizer"]
fn on_a_gpu_each_profiler_starts_the_command_that_is_followed() {
    try_all(GPU_LINES);
}

/// `LOADLINE_LAUNCHERS` may name some of them, with spaces between.
fn try_all(lines: &[(&str, &str)]) {
    let tables = Tables::default().with_built_in().unwrap();
    let named = env::var("LOADLINE_LAUNCHERS").ok();
    let is_wanted = |line: &str| {
        named
            .as_ref()
            .is_none_or(|names| names.split(' ').any(|it| line.split(' ').next() == Some(it)))
    };
    // Most of the time goes on waiting, so more are tried at once than there are cores.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap();
    let tallies: Vec<_> = pool.install(|| {
        let lines = lines.par_iter().with_max_len(1).filter(|(_, line)| is_wanted(line));
        lines.map(|(asking, line)| (line, try_options(&tables, asking, line))).collect()
    });
    for (line, Tally { options, followed, gaps, never_ran, .. }) in &tallies {
        eprintln!(
            "{options:4} options {followed:4} followed {gaps:4} gaps {never_ran:4} never ran  {line}"
        );
    }
    let wrong: Vec<_> = tallies.into_iter().flat_map(|(_, tally)| tally.wrong).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
