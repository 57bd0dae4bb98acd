use crate::support::*;

const RULE: &str = "unknown-command";

fn started_by(last_line: &str) -> Image {
    Image::glibc()
        .executable("/usr/bin/cat", Elf::program())
        .executable("/opt/server", Elf::program())
        .app(format!("#!/bin/sh\nset -e\n{last_line}\n"))
}

#[test]
fn a_name_that_is_computed() {
    let image = started_by("exec \"$(cat /etc/name)\"");
    let report = image.check(&[]);
    report.warning(RULE, APP).assert_mentions("/app/main:3").assert_fix("--entry");
    assert_eq!(report.json["coverage"]["stop"]["site"]["line"], 3);
    image.check(&["--entry", "/opt/server"]).assert_empty();
}

#[test]
fn a_variable_that_is_not_set() {
    let image = started_by("exec $SERVER");
    image.check(&[]).warning(RULE, APP).assert_fix("--env SERVER=");
    image.check(&["--env", "SERVER=/opt/server"]).assert_empty();
}

#[test]
fn another_finding_gets_no_worse_for_it() {
    let tool = Elf::program().needs("libgone.so.1");
    let with = |line| started_by(line).executable("/usr/local/bin/tool", &tool).check(&[]);
    with("exec /opt/server").warning("missing-library", "libgone.so.1");
    let lost = with("exec \"$(cat /etc/name)\"");
    assert_eq!(lost.assert_code(0).assert_verdict("unverified").warnings().len(), 2);
}

#[test]
fn a_command_that_is_left_to_the_user() {
    started_by("exec \"$@\"").check(&[]).assert_empty();
}
