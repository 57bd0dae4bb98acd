//! The idioms of real entry scripts are followed to the program that they start.

use crate::support::*;

const RULE: &str = "broken-entrypoint";

/// `/srv/server` is sound, and so is each tool.
fn started_by(script: &str) -> Image {
    let tools = ["gosu", "setpriv", "grep", "python"];
    let image = tools.iter().fold(Image::glibc(), |image, tool| {
        image.executable(&format!("/usr/bin/{tool}"), Elf::program())
    });
    image.executable("/srv/server", Elf::program()).app(format!("#!/bin/sh\n{script}\n"))
}

#[test]
fn a_script_that_runs_itself_again_as_another_user() {
    for drop in
        ["gosu nobody", "gosu new-user:0", "setpriv --reuid=65534", "setpriv --reuid nobody"]
    {
        let script = format!(r#"if [ "$(id -u)" = 0 ]; then exec {drop} "$0" "$@"; fi; exec "$@""#);
        started_by(&script).cmd(&["/srv/server"]).check(&[]).assert_empty();
        started_by(&script).cmd(&["/srv/gone"]).check(&[]).error(RULE, "/srv/gone");
    }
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
