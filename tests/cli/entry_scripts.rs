//! The idioms of real entry scripts are followed to the program that they start.

use crate::support::*;

const RULE: &str = "broken-entrypoint";

/// `/srv/server` is sound, and so is each tool.
fn started_by(script: &str) -> Image {
    let image = Image::glibc().tools("gosu setpriv grep id python");
    image.executable("/srv/server", Elf::program()).app(format!("#!/bin/sh\n{script}\n"))
}

#[test]
fn a_script_that_runs_itself_again_as_another_user() {
    for drop in ["gosu nobody", "gosu 1000:0", "setpriv --reuid=65534", "setpriv --reuid nobody"] {
        let script = format!(r#"if [ "$(id -u)" = 0 ]; then exec {drop} "$0" "$@"; fi; exec "$@""#);
        started_by(&script).cmd(&["/srv/server"]).check(&[]).assert_empty();
        started_by(&script).cmd(&["/srv/gone"]).check(&[]).error(RULE, "/srv/gone");
    }
}

#[test]
fn variables_whose_names_are_computed_may_be_a_search_path() {
    let after = |line: &str| {
        started_by(&format!("{line}\nexec /srv/client"))
            .executable("/srv/client", Elf::program().needs("libaside.so.1"))
            .file("/opt/aside/libaside.so.1", Elf::library("libaside.so.1"))
    };
    after("export $(grep -v '^#' /run/settings)").check(&[]).assert_code(0);
    after("export MODE=$(grep x /run/settings)").check(&[]).assert_code(1);
}

#[test]
fn a_step_before_and_is_only_vital_at_the_end() {
    for line in ["lspci >/dev/null && GPU=1", "lspci && echo found"] {
        started_by(&format!("set -e\n{line}\nexec /srv/server")).check(&[]).assert_code(0);
    }
    started_by("migrate && /srv/server").check(&[]).error(RULE, "migrate");
    started_by("migrate && exec /srv/server").check(&[]).error(RULE, "migrate");
    started_by("grep -q x f && exit 0\nexec /srv/gone").check(&[]).error(RULE, "/srv/gone");
}

#[test]
fn what_is_installed_at_the_start_may_be_absent() {
    started_by("python -m pip install x\nexec x").check(&[]).warning(RULE, "x");
    started_by("python get.py | sh\nexec x").check(&[]).warning(RULE, "x");
    started_by("python -m http.server\nexec x").check(&[]).error(RULE, "x");
    let image = started_by("/setup\nexec x").executable("/setup", "#!/bin/sh\npython -m venv /v\n");
    image.check(&[]).warning(RULE, "x");
}

#[test]
fn a_script_returns_to_its_directory() {
    for detour in ["pushd /usr; popd", "cd /usr; cd -"] {
        started_by(&format!("cd /srv; {detour}; exec ./server")).check(&[]).assert_empty();
    }
    started_by("cd /srv; pushd /usr; exec ./server").check(&[]).error(RULE, "/usr/server");
}

#[test]
fn what_follows_an_early_return_may_not_run() {
    let with = |rest: &str| {
        started_by(&format!("set -e; f() {{ [ -e /dev/nvidia0 ] || return 0; {rest}")).check(&[])
    };
    with("gpu-tool; }; f; exec /srv/server").warning(RULE, "gpu-tool");
    with("}; f; gpu-tool; exec /srv/server").error(RULE, "gpu-tool");
}

#[test]
fn a_sourced_file_needs_no_telling_name() {
    for (library, line) in [("start() {\n/srv/gone\n}\n", "start"), ("DIR=/srv\n", "$DIR/gone")] {
        let image = started_by(&format!(". /etc/library; {line}")).file("/etc/library", library);
        image.check(&[]).error(RULE, "/srv/gone");
    }
}

#[test]
fn nullglob_skips_an_empty_directory() {
    let each = r#"set -e; for f in /init.d/*.sh; do "$f"; done; exec /srv/server"#;
    started_by(&format!("shopt -s nullglob; {each}")).check(&[]).assert_empty();
    started_by(each).check(&[]).error(RULE, "/init.d/*.sh");
}

#[test]
fn the_main_program_is_reached_after_any_number_of_others() {
    let image = started_by(&format!("{}exec /last", "/step\n".repeat(600)))
        .executable("/step", "#!/bin/sh\ngrep; grep\n")
        .executable("/last", "#!/bin/sh\nexec /srv/gone\n");
    image.check(&[]).error(RULE, "/srv/gone");
}

const MISSING: &str = "missing-library";
const LIBRARY: &str = "libwork.so.0";
/// It lacks its library. It is off `PATH`, so it only matters through a script.
const RUN: &str = "/opt/app/run";

fn with_broken_program() -> Image {
    let image = Image::glibc().tools("step chmod cp mkdir tee pip");
    image.executable(RUN, Elf::program().needs(LIBRARY))
}

fn running(script: &str) -> Report {
    with_broken_program().app(format!("#!/bin/sh\n{script}\n")).check(&[])
}

/// Like `started_by`, where `/bin/sh` is a link to `shell`.
fn under(shell: &str, script: &str) -> Image {
    let file = format!("/bin/{shell}");
    let layer = Layer::new().executable(&file, Elf::program()).symlink("/bin/sh", &file);
    started_by(&format!("{script}\nexec /srv/server")).layer(layer).file("/env.sh", "A=1\n")
}

#[test]
fn a_failure_that_the_script_passes_on_is_not_softened() {
    for script in [
        "/opt/app/run || exit 1",
        "/opt/app/run || { echo no; exit 1; }; step",
        "die() { echo \"$1\" >&2; exit 1; }; /opt/app/run || die no; step",
        "if ! /opt/app/run; then exit 1; fi; step",
        "/opt/app/run\nexit $?",
        "/opt/app/run; rc=$?; step; exit $rc",
        "rc=0; /opt/app/run || rc=$?; step; exit \"$rc\"",
        "/opt/app/run; rc=$?; if [ $rc -ne 0 ]; then exit $rc; fi; step",
        "/opt/app/run &\nwait $!",
        "/opt/app/run & pid=$!; step; wait \"$pid\"",
        "/opt/app/run | tee log",
        "set -eo pipefail; /opt/app/run | tee log; step",
        "set -e; x=$(/opt/app/run); step",
        "set -e; mkdir /logs && /opt/app/run; step",
        "step && /opt/app/run || exit 1; step",
    ] {
        running(script).error(MISSING, LIBRARY);
    }
}

#[test]
fn a_failure_that_the_script_survives_is_no_error() {
    for script in [
        "/opt/app/run; step",
        "/opt/app/run || true",
        "/opt/app/run || exit 0",
        "/opt/app/run; step; exit $?",
        "/opt/app/run & step",
        "set -e; /opt/app/run | tee log; step",
        "set -e; export x=$(/opt/app/run); step",
        "set -e; step && /opt/app/run; step",
        "if step; then exec /opt/app/run; fi; exec step",
    ] {
        running(script).assert_code(0);
    }
}

#[test]
fn a_file_tool_only_puts_in_doubt_what_it_names() {
    for line in ["chmod +x /app/main", "chmod +x /opt/app/run", "cp /etc/group /usr/bin/other"] {
        running(&format!("{line}\nexec {RUN}")).error(MISSING, LIBRARY);
    }
    running(&format!("set -e; {RUN}; pip install x")).error(MISSING, LIBRARY);
    running(&format!("cp /usr/bin/step /opt/app/run\nexec {RUN}")).assert_quiet();
    let script = "#!/bin/sh\nchmod +x /srv/tool; exec /srv/tool\n";
    let image = Image::glibc().executable("/bin/chmod", Elf::program()).app(script);
    image.file("/srv/tool", Elf::program()).check(&[]).assert_empty();
}

#[test]
fn long_and_deep_scripts_are_followed() {
    let exec = format!("exec {RUN}\n");
    for script in [
        format!("{exec}{}", "\0".repeat(300_000)),
        format!("{exec}{}", "(junk'\n".repeat(800_000)),
        (0..2600).map(|n| format!("V{n}=1\n")).collect::<String>() + &exec,
        format!("{}{exec}{}", "if true; then\n".repeat(50), "fi\n".repeat(50)),
        format!("{}{RUN}", "/usr/bin/step\n".repeat(600)),
    ] {
        running(&script).error(MISSING, LIBRARY);
    }
}

#[test]
fn many_scripts_are_followed() {
    let (mut chain, mut init) = (Layer::new(), Layer::new());
    for n in 0..20 {
        chain = chain.executable(&format!("/s{n}"), format!("#!/bin/sh\nexec /s{}\n", n + 1));
    }
    let image = with_broken_program().layer(chain.symlink("/s20", RUN));
    image.entrypoint(&["/s0"]).check(&[]).error(MISSING, LIBRARY);
    for n in 0..200 {
        let command = if n == 199 { RUN } else { ":" };
        init = init.executable(&format!("/init.d/{n:03}"), format!("#!/bin/sh\n{command}\n"));
    }
    let script = "#!/bin/sh\nset -e\nfor f in /init.d/*; do $f; done\nexec step\n";
    with_broken_program().layer(init).app(script).check(&[]).error(MISSING, LIBRARY);
}

#[test]
fn a_script_that_is_given_to_sh_needs_no_shebang_and_no_telling_name() {
    for (name, text) in [("/start", "/opt/app/run\n"), ("/start.run", "exec /opt/app/run\n")] {
        let image = with_broken_program().file(name, text).cmd(&["/bin/sh", name]);
        image.check(&[]).error(MISSING, LIBRARY);
    }
}

#[test]
fn a_choice_fails_if_each_of_its_programs_does() {
    let by_function = r#"dir() {
          local flavor=SSE2
          case $(grep -m1 flags /proc/cpuinfo) in
            *\ avx2\ *) test -d /opt/x/bin.AVX2 && flavor=AVX2 ;;
          esac
          printf '%s' "/opt/x/bin.${flavor}"
        }
        exec "$(dir)/solver" "${@}""#;
    for script in [
        by_function,
        "exec /opt/x/bin.$(grep -q avx2 /proc/cpuinfo && echo AVX2 || echo SSE2)/solver",
        "exec /opt/x/bin.$(grep -o avx2 /proc/cpuinfo)/solver",
    ] {
        let broken = Elf::program().needs(LIBRARY);
        let image = started_by(script).executable("/opt/x/bin.AVX2/solver", &broken);
        let with =
            |other: &Elf| image.clone().executable("/opt/x/bin.SSE2/solver", other).check(&[]);
        with(&broken).error(MISSING, LIBRARY);
        with(&Elf::program()).warning(MISSING, LIBRARY);
    }
}

#[test]
fn patterns_have_ranges_and_classes() {
    for (pattern, member, other) in [("[a-z]*", "x", "-x"), ("[[:digit:]]", "7", "x")] {
        let with = |word| under("dash", &format!("case {word} in {pattern}) exec /gone;; esac"));
        with(member).check(&[]).error(RULE, "/gone");
        with(other).check(&[]).assert_empty();
    }
}

#[test]
fn a_sourced_file_is_absent() {
    const FILE: &str = "/opt/venv/bin/activate";
    under("bash", &format!("set -e; source {FILE}")).check(&[]).error(RULE, FILE);
    // bash only survives it under its own name.
    let unchecked = under("bash", &format!("source {FILE}"));
    unchecked.check(&[]).error(RULE, FILE);
    unchecked.entrypoint(&["/bin/bash", APP]).check(&[]).warning(RULE, FILE);
    under("dash", &format!(". {FILE}")).check(&[]).error(RULE, FILE).assert_mentions("/app/main:2");
    under("dash", &format!(". {FILE}")).check(&["--mount", "/opt/venv"]).assert_quiet();
    for line in [format!("[ ! -f {FILE} ] || . {FILE}"), format!("echo A=1 >{FILE}; . {FILE}")] {
        under("dash", &line).check(&[]).assert_quiet();
    }
}

#[test]
fn a_directory_is_absent() {
    let entering = |script: &str| under("dash", script).executable("/bin/mkdir", Elf::program());
    for script in ["set -e; cd /data", "cd /data || exit 1"] {
        entering(script).check(&[]).error(RULE, "/data");
    }
    entering("cd /data").check(&[]).warning(RULE, "/data");
    entering("set -e; python setup.py; cd /data").check(&[]).warning(RULE, "/data");
    entering("set -e; mkdir -p /data/logs; cd /data").check(&[]).assert_empty();
    let adding_user = entering("set -e; useradd -m app; cd /home/app");
    adding_user.executable("/bin/useradd", Elf::program()).check(&[]).assert_empty();
    entering("set -e; cd /data || cd /srv").check(&[]).assert_quiet();
    let image = entering("set -e; cd /data");
    image.check(&["--mount", "/data"]).assert_empty();
    image.clone().workdir("/data").check(&[]).assert_empty();
    image.config("Volumes", serde_json::json!({"/data": {}})).check(&[]).assert_empty();
}

#[test]
fn what_only_bash_has_fails_in_the_shells_that_lack_it() {
    for (line, subject, is_in_busybox) in [
        ("source /env.sh", "source", true),
        ("[[ -d /srv ]]", "[[", true),
        ("pushd /srv", "pushd", false),
        ("[ a == a ]", APP, true),
        ("list=(a b)", APP, false),
        ("echo ${HOME/a/b}", APP, true),
    ] {
        let script = format!("set -e\n{line}");
        under("dash", &script).check(&[]).error(RULE, subject).assert_fix("#!/bin/bash");
        under("busybox", &script).check(&[]).assert_code(i32::from(!is_in_busybox));
        under("bash", &script).check(&[]).assert_empty();
    }
    under("dash", "source /env.sh").check(&[]).warning(RULE, "source");
}

#[test]
fn a_copy_of_dash_is_known_by_what_it_calls() {
    let calls = ["wait3", "killpg", "sigsuspend", "tcsetpgrp"];
    let library = calls.iter().fold(Elf::library("libjobs.so"), |elf, name| elf.defines(name));
    let dash = calls.iter().fold(Elf::program().needs("libjobs.so"), |elf, name| elf.calls(name));
    let image = started_by("set -e; source /env.sh").file("/env.sh", "A=1\n");
    image.check(&[]).assert_empty();
    image.library("/usr/lib", library).executable("/bin/sh", dash).check(&[]).error(RULE, "source");
}

#[test]
fn pipefail_depends_on_the_release_of_dash() {
    let with = |version: &str| {
        let status =
            format!("Package: dash\nEssential: yes\nPriority: required\nVersion: {version}\n");
        under("dash", "set -o pipefail").file("/var/lib/dpkg/status", status).check(&[])
    };
    with("0.5.12-2").error(RULE, APP).assert_mentions("pipefail");
    with("0.5.12-12").assert_empty();
}

#[test]
fn a_syntax_error_counts_where_the_shell_reaches_it() {
    for shell in ["dash", "bash", "busybox"] {
        under(shell, "if true; then").check(&[]).error(RULE, APP).assert_mentions("`fi`");
        under(shell, "exec /srv/server\nif true; then").check(&[]).assert_empty();
    }
    // Another shell may have a grammar in which this is right.
    under("zsh", "if true; then").check(&[]).warning("unknown-command", APP);
}

#[test]
fn conda_activate_needs_its_hook() {
    let with =
        |script: &str| under("bash", script).executable("/bin/conda", Elf::program()).check(&[]);
    with("set -e; conda activate").error(RULE, "conda activate").assert_fix("hook");
    with("conda activate").warning(RULE, "conda activate");
    with("set -e; eval \"$(conda shell.bash hook)\"; conda activate").assert_empty();
}

#[test]
fn a_script_is_its_own_interpreter() {
    Image::glibc().app(format!("#!{APP}\n")).check(&[]).error(RULE, APP).assert_mentions("itself");
}

#[test]
fn a_script_that_asks_for_a_setting_goes_on_with_it() {
    let script = "set -e\n[ -n \"$DIR\" ] || { echo 'set DIR'; exit 1; }\ncd \"$DIR/data\"";
    under("dash", script).check(&[]).assert_empty();
    under("dash", &format!("{script}\nexec /gone")).check(&[]).error(RULE, "/gone");
}
