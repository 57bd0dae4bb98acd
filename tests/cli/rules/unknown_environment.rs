use crate::support::*;

const RULE: &str = "unknown-environment";

fn started_with(value: &str) -> Image {
    Image::glibc()
        .tools("cat")
        .libraries("/opt/lib", &["liba.so"])
        .executable("/app/real", Elf::program().needs("liba.so"))
        .app(format!("#!/bin/sh\nexport LD_LIBRARY_PATH={value}\nexec /app/real\n"))
}

#[test]
fn a_commands_output_stays_unknown() {
    let report = started_with("/opt/lib:$(cat /run/paths)").check(&[]);
    report.note(RULE, LIBRARY_PATH).assert_files(&[APP]).assert_fix("--env");
}

#[test]
fn a_miss_through_an_unknown_part_is_no_error() {
    started_with("$(cat /run/paths)").check(&[]).warning("unreachable-library", "liba.so");
}

#[test]
fn in_the_environment_of_a_sandbox() {
    let script = "export LD_LIBRARY_PATH=$(cat /run/paths)\n";
    let image = Image::glibc().tools("cat").file("/.singularity.d/env/90-environment.sh", script);
    let sandbox = image.write(Format::Directory);
    sandbox.check(&[]).note(RULE, LIBRARY_PATH);
    sandbox.check(&["--env", "LD_LIBRARY_PATH=/opt/lib"]).assert_empty();
}

#[test]
fn what_can_be_worked_out_is_known() {
    let image = started_with("$(dirname $0)/../opt/lib:${LD_LIBRARY_PATH:-/none}");
    image.executable("/bin/dirname", Elf::program()).check(&[]).assert_empty();
}
