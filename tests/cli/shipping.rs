//! What ships beside the program: completions, man pages, the GitHub Action and the recipes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::servers::{MISSING_SYMBOL, Registry, Response, Server, fixed, script, shadowed};
use crate::support::{Format, Outcome, loadline};

/// Runs one of the repository's scripts in `directory`, with `loadline` on `PATH`.
fn bash(file: &str, directory: &Path) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_loadline")).parent().unwrap();
    let mut command = Command::new("bash");
    command
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(file))
        .current_dir(directory)
        .env_clear();
    command.env("PATH", format!("{}:{}:/usr/bin:/bin", directory.display(), programs.display()));
    command.env("XDG_CACHE_HOME", directory);
    command
}

fn outcome(command: &mut Command) -> Outcome {
    command.output().unwrap().into()
}

#[test]
fn help_says_what_the_command_is_and_gives_examples() {
    for (arguments, start) in [(&["--help"][..], "Says what"), (&["check", "--help"], "Check an")] {
        let help = loadline(arguments).stdout;
        assert!(help.starts_with(start) && help.contains("Examples:\n  loadline check"), "{help}");
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        loadline(&["completions", shell]).assert_code(0).assert_stdout("baseline");
    }
}

#[test]
fn each_command_has_a_man_page() {
    loadline(&["man"]).assert_code(0).assert_stdout(".TH loadline 1").assert_stdout("Examples");
    let directory = tempfile::tempdir().unwrap();
    loadline(&["man", "--dir", directory.path().to_str().unwrap()]).assert_code(0);
    let page = fs::read_to_string(directory.path().join("loadline-check.1")).unwrap();
    assert!(page.contains(r"\-\-baseline"), "{page}");
}

#[test]
fn the_action_annotates_and_summarises() {
    let (image, directory) = (shadowed().write(Format::OciLayout), tempfile::tempdir().unwrap());
    let [summary, outputs] = ["summary", "outputs"].map(|name| directory.path().join(name));
    let run = |arguments: &str| {
        outcome(
            bash(".ci/action.sh", directory.path())
                .envs([("IMAGE", image.arg()), ("ARGS", arguments), ("LOADLINE", "loadline")])
                .envs([("GITHUB_STEP_SUMMARY", &summary), ("GITHUB_OUTPUT", &outputs)])
                .env("KEEPS_LAYERS", "true")
                .env("RUNNER_TEMP", directory.path()),
        )
    };
    run("").assert_code(1).assert_stdout("::error title=loadline missing-symbol::");
    assert!(fs::read_dir(directory.path().join("loadline-layers")).unwrap().next().is_some());
    assert!(fs::read_to_string(&summary).unwrap().contains(MISSING_SYMBOL));
    for line in fs::read_to_string(&outputs).unwrap().lines() {
        assert!(Path::new(line.split_once('=').unwrap().1).is_file(), "{line}");
    }
    run("--gpu 'RTX 3090'\n--fail-on never").assert_code(0);
    run("--gpu 'RTX").assert_code(2);
}

/// Runs a step that finds the action's program, where cargo only says what it was asked.
fn program_step(step: &str, directory: &Path, variables: &[(&str, &str)]) -> Outcome {
    script(directory, "cargo", "echo cargo \"$@\"");
    let mut command = bash(".ci/action-program.sh", directory);
    command.arg(step).env("PATH", format!("{}:/usr/bin:/bin", directory.display()));
    command.env("RUNNER_TEMP", directory).env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"));
    outcome(command.env("GITHUB_OUTPUT", "/dev/stdout").envs(variables.iter().copied()))
}

#[test]
fn the_action_takes_an_installed_program() {
    let directory = tempfile::tempdir().unwrap();
    let plan = |variables| program_step("plan", directory.path(), variables).stdout;
    let own = plan(&[]);
    assert!(own.contains("/loadline/bin/loadline\n") && own.contains("key=loadline-"), "{own}");
    script(directory.path(), "loadline", "true");
    let on_path = format!("program={}/loadline\n", directory.path().display());
    for (planned, program) in [(plan(&[]), &*on_path), (plan(&[("LOADLINE", "/own")]), "=/own\n")] {
        assert!(planned.contains(program) && !planned.contains("key="), "{planned}");
    }
}

#[test]
#[ignore = "needs curl"]
fn the_action_downloads_its_release_or_else_builds() {
    let directory = tempfile::tempdir().unwrap();
    let name = format!("loadline-1.0.0-{}-linux", std::env::consts::ARCH);
    let pack = format!(
        "mkdir -p {name}/bin && echo released >{name}/bin/loadline && tar -czf {name}.tar.gz {name} \
         && sha256sum {name}.tar.gz >SHA256SUMS"
    );
    outcome(Command::new("sh").args(["-c", &pack]).current_dir(&directory)).assert_code(0);
    let files = directory.path().to_owned();
    let server = Server::start(move |request| match request.path().rsplit_once('/') {
        Some(("/team/loadline/releases/download/damaged", file)) if file != "SHA256SUMS" => {
            Response::ok("other bytes")
        }
        Some(("/team/loadline/releases/download/main", _)) | None => Response::new(404),
        Some((_, file)) => Response::ok(fs::read(files.join(file)).unwrap()),
    });
    let url = format!("http://{}", server.address);
    let obtain = |release| {
        let variables =
            [("GITHUB_SERVER_URL", &*url), ("REPOSITORY", "team/loadline"), ("REF", release)];
        program_step("obtain", directory.path(), &variables)
    };
    let program = directory.path().join("loadline/bin/loadline");
    obtain("main").assert_code(0).assert_stdout("cargo install --locked");
    obtain("damaged").assert_code(1).assert_stdout("FAILED");
    assert!(!program.exists());
    assert!(!obtain("v1").assert_code(0).stdout.contains("cargo"));
    assert_eq!(fs::read_to_string(program).unwrap(), "released\n");
}

#[test]
fn the_hook_stops_a_push_of_a_broken_image() {
    for (image, code) in [(shadowed(), 1), (fixed(), 0)] {
        let engine = crate::servers::Engine::holding(&image);
        script(engine.directory(), "docker", &format!("echo {}", engine.id()));
        let mut hook = bash("docs/recipes/pre-push", engine.directory());
        outcome(hook.env("DOCKER_HOST", engine.host())).assert_code(code);
    }
}

#[test]
fn an_array_audits_each_image_once() {
    let directory = tempfile::tempdir().unwrap();
    for (name, image) in [("a b.sif", shadowed()), ("c.sif", fixed()), ("d.sif", fixed())] {
        fs::copy(image.write(Format::OciArchive).path(), directory.path().join(name)).unwrap();
    }
    fs::write(directory.path().join("e.sif"), "not an image").unwrap();
    let task = |id| {
        let mut command = bash("docs/recipes/audit.sbatch", directory.path());
        command
            .args([".", "out"])
            .envs([("SLURM_ARRAY_TASK_ID", id), ("SLURM_ARRAY_TASK_COUNT", "2")]);
        outcome(&mut command).stdout
    };
    assert!(task("0").contains("2 images: 1 passed, 1 failed (share 0 of 2)"));
    assert!(task("1").contains("2 images: 1 passed, 0 failed, 1 could not be checked"));
    let out = directory.path().join("out");
    loadline(&["audit", "--merge", out.to_str().unwrap()])
        .assert_code(2)
        .assert_stdout("4 images: 2 passed");
}

#[test]
fn the_action_only_reads_a_registry_if_the_name_says_so() {
    let ((registry, stored), directory) =
        (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let summary = directory.path().join("summary");
    let run = |image: &str| {
        outcome(
            bash(".ci/action.sh", directory.path())
                .envs([("IMAGE", image), ("LOADLINE", "loadline"), ("GITHUB_OUTPUT", "outputs")])
                .env("GITHUB_STEP_SUMMARY", &summary)
                .env("RUNNER_TEMP", directory.path()),
        )
    };
    let name = format!("{}/team/app", registry.host());
    run(&format!("{name}:v1")).assert_code(2).assert_stderr("load the image into the engine");
    assert!(registry.server.take_log().is_empty());
    run(&format!("{name}@{}", stored.digest())).assert_code(0);
    run(&registry.reference("v1")).assert_code(0).assert_stdout("read from the registry");
    assert!(fs::read_to_string(summary).unwrap().contains("**read from** the registry"));
}

#[test]
fn the_workflow_grants_what_the_upload_of_sarif_needs() {
    let workflow = include_str!("../../docs/recipes/github.yml");
    for permission in ["actions: read", "contents: read", "security-events: write"] {
        assert!(workflow.lines().any(|line| line.trim().starts_with(permission)), "{permission}");
    }
}
