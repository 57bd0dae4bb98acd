//! How Apptainer starts an image: as its caller, in another directory, with apps and modules.

use crate::support::*;

const APPTAINER: [&str; 2] = ["--runtime", "apptainer"];
const GONE: &str = "libgone.so.1";

#[test]
fn neither_user_nor_workdir_is_read() {
    let image = Image::glibc().app(Elf::program()).user("stranger").workdir("/app");
    image.check(&APPTAINER).assert_empty();
    let report = image.entrypoint(&["./main"]).check(&APPTAINER);
    report.error_of("broken-entrypoint").assert_fix("name it as /app/main");
}

#[test]
fn roots_home_is_closed_to_the_caller() {
    let home = Layer::new().dir("/root").mode(0o700).executable("/root/solver", Elf::program());
    let image = Image::glibc().layer(home).cmd(&["/root/solver"]);
    image.check(&[]).assert_empty();
    image
        .check(&APPTAINER)
        .error_of("broken-entrypoint")
        .assert_mentions("the user who runs Apptainer");
}

#[test]
fn each_app_runs_with_its_own_environment() {
    let script = r#"if [ -n "${SINGULARITY_APPNAME:-}" ]; then
        export LD_LIBRARY_PATH="/scif/apps/$SINGULARITY_APPNAME/lib"; fi"#;
    let mut layer = Layer::new().file("/.singularity.d/env/95-apps.sh", script);
    for app in ["good", "bad"] {
        let (home, runscript) =
            (format!("/scif/apps/{app}"), format!("#!/bin/sh\nexec /scif/apps/{app}/bin/{app}\n"));
        layer = layer.executable(&format!("{home}/scif/runscript"), runscript).executable(
            &format!("{home}/bin/{app}"),
            Elf::program().needs(&format!("lib{app}.so.1")),
        );
    }
    let layer = layer.library("/scif/apps/good/lib", Elf::library("libgood.so.1"));
    let image = Image::glibc().layer(layer).write(Format::Directory);
    image.check(&[]).error("missing-library", "libbad.so.1");
    image.check(&["--app", "good"]).assert_code(0);
    image.check(&["--app", "bad"]).error_of("missing-library").assert_field("/purpose", "entry");
    image.run("check", &["--app", "ugly"]).assert_code(2).assert_stderr("it has bad and good");
    image.run("inspect", &[]).assert_stdout("apps       bad and good");
}

#[test]
fn more_apps_than_the_limit_never_pass_unchecked() {
    let mut layer = Layer::new().file("/.singularity.d/env/95-apps.sh", "");
    for number in 0..257 {
        let runscript = format!("/scif/apps/a{number:03}/scif/runscript");
        layer = layer.executable(&runscript, "#!/bin/sh\nexec /opt/gone\n");
    }
    let image = Image::glibc().layer(layer).write(Format::Directory);
    image.run("check", &[]).assert_code(2).assert_stderr("limit of 256 apps");
    image.check(&["--app", "a256"]).error_of("broken-entrypoint");
}

fn loading(modulefile: &str, text: &str) -> Image {
    Image::glibc()
        .executable("/opt/s/bin/solver", Elf::program().needs(GONE))
        .file(&format!("/opt/modules/solver/{modulefile}"), text)
        .app("#!/bin/sh\nmodule use /opt/modules\nmodule load solver\nexec solver\n")
}

#[test]
fn a_module_in_tcl_or_lua_sets_the_paths() {
    let tcl = "#%Module1.0\nproc ModulesHelp { } {\n  puts stderr x\n}\nset root /opt/s\n\
        prepend-path PATH $root/bin\nprepend-path --delim \":\" LD_LIBRARY_PATH {/opt/s/lib}\n";
    let lua = "whatis([[A solver]])\nprepend_path(\"PATH\", \"/opt/s/bin\", \":\")\n\
        prepend_path(\"LD_LIBRARY_PATH\", \"/opt/s/lib\")\n";
    for image in [loading("3.0", tcl), loading("3.0.lua", lua)] {
        image.check(&[]).error("missing-library", GONE);
        image.libraries("/opt/s/lib", &[GONE]).check(&[]).assert_empty();
    }
}

#[test]
fn a_module_that_computes_leaves_the_command_unknown() {
    let report = loading("3.0", "#%Module\nprepend-path PATH [exec where]\n").check(&[]);
    assert!(
        report.assert_code(0).warnings().iter().any(|it| it.rule == "unknown-command"),
        "{report}"
    );
}
