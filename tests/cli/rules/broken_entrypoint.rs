use crate::support::*;

const RULE: &str = "broken-entrypoint";

#[test]
fn absent() {
    let image = Image::glibc().executable("/opt/main", Elf::program()).entrypoint(&[APP]);
    image.check(&[]).error(RULE, APP).assert_mentions("/opt/main");
}

#[test]
fn deleted_by_a_later_layer() {
    let image = Image::glibc().app(Elf::program()).layer(Layer::new().whiteout("/app"));
    image.check(&[]).error(RULE, APP).assert_layer(2);
}

#[test]
fn not_on_path() {
    let image = Image::glibc().executable(APP, Elf::program()).cmd(&["main"]);
    image.check(&[]).error(RULE, "main");
    image.check(&["--env", "PATH=/app"]).assert_empty();
}

#[test]
fn relative_to_the_working_directory() {
    let image = Image::glibc().executable(APP, Elf::program()).cmd(&["./main"]);
    image.check(&[]).error(RULE, "/main");
    image.workdir("/app").check(&[]).assert_empty();
}

#[test]
fn no_execute_bit() {
    let report = Image::glibc().file(APP, Elf::program()).entrypoint(&[APP]).check(&[]);
    report.error(RULE, APP).assert_layer(1).assert_roots(&[APP]).assert_fix("chmod +x /app/main");
}

#[test]
fn wrong_architecture() {
    let mut program = Elf::static_program().build();
    program[18] = 183; // EM_AARCH64
    let image = Image::new().app(program);
    image.check(&[]).error(RULE, APP).assert_mentions("64");
    image.architecture("arm64").check(&[]).assert_empty();
}

#[test]
fn no_elf_interpreter() {
    let program = Elf::program().needs("libc.so.6");
    Image::new().app(&program).check(&[]).error(RULE, GLIBC_LOADER).assert_roots(&[APP]);
    Image::musl().app(&program).check(&[]).error(RULE, GLIBC_LOADER).assert_fix("musl");
    Image::new().app(Elf::static_program()).check(&[]).assert_empty();
}

#[test]
fn carriage_return() {
    for line in ["#!/bin/sh", "#!/usr/bin/env sh"] {
        let report = Image::glibc().app(format!("{line}\r\necho\r\n")).check(&[]);
        report.error(RULE, APP).assert_mentions("CRLF").assert_layer(1);
        Image::glibc().app(format!("{line}\necho\n")).check(&[]).assert_empty();
    }
}

#[test]
fn dangling_shebang() {
    let report = Image::musl().app("#!/bin/bash\necho\n").check(&[]);
    report.error(RULE, "/bin/bash").assert_files(&[APP]).assert_roots(&[APP]);
}

#[test]
fn dangling_shebang_through_env() {
    let script = "#!/usr/bin/env python\nprint()\n";
    Image::glibc().app(script).check(&[]).error(RULE, "python").assert_files(&[APP]);
    Image::python().app(script).check(&[]).assert_empty();
}

#[test]
fn env_takes_its_options_as_one_word() {
    Image::python().app("#!/usr/bin/env python -u\n").check(&[]).error(RULE, "python -u");
    Image::python().app("#!/usr/bin/env -S python -u\n").check(&[]).assert_empty();
}

#[test]
fn only_a_shell_runs_a_script_without_shebang() {
    let image = Image::glibc().app("echo hello\n");
    image.check(&[]).error(RULE, APP).assert_fix("#!/bin/sh");
    image.entrypoint(&["/bin/sh", "-c", APP]).check(&[]).assert_empty();
}

#[test]
fn out_of_the_users_reach() {
    let layer = Layer::new().dir("/root").mode(0o700).executable("/root/main", Elf::program());
    let image = Image::glibc().layer(layer).entrypoint(&["/root/main"]);
    image.check(&[]).assert_empty();
    image
        .user("nobody")
        .check(&[])
        .error(RULE, "/root/main")
        .assert_fix("install it in another place");
}

#[test]
fn only_for_its_owner() {
    let layer = Layer::new().file(APP, Elf::program()).mode(0o700).owner(1000, 1000);
    let image = Image::glibc().layer(layer).entrypoint(&[APP]);
    image.clone().user("1000").check(&[]).assert_empty();
    image.user("1001").check(&[]).error(RULE, APP);
}

#[test]
fn unknown_user() {
    Image::glibc().app(Elf::program()).user("worker").check(&[]).error(RULE, "worker");
}

#[test]
fn named_with_entry() {
    Image::glibc().check(&["--entry", "/opt/tool"]).error(RULE, "/opt/tool");
    Image::glibc().check(&["--entry", "/bin/sh"]).assert_empty();
}

#[test]
fn a_command_that_the_script_looks_for_first() {
    let script = "#!/bin/sh\nif command -v gosu; then exec gosu app /bin/sh; fi\nexec /bin/sh\n";
    Image::glibc().app(script).check(&[]).assert_quiet();
}
