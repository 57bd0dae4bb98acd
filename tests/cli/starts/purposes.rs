use super::*;

const TOOL: &str = "/usr/bin/solver";

fn broken() -> Elf {
    Elf::program().needs(LIBRARY)
}

#[test]
fn a_tool_that_conda_was_asked_for_must_work() {
    let with = |asked: &str| {
        let tool = Layer::new().executable("/usr/local/bin/solver", broken());
        let history = format!("==> 2026-01-01 00:00:00 <==\n# update specs: ['{asked}']\n");
        let image = Image::glibc().layer(tool.owned_by_conda("/usr/local", "solver"));
        image.file("/usr/local/conda-meta/history", history).cmd(&["/bin/sh"])
    };
    with("bioconda::solver=1.0").assert_reaches_the_program();
    with("other").check(&[]).assert_code(0);
}

#[test]
fn a_tool_that_apt_was_asked_for_must_work() {
    let with = |programs: Layer, unasked: &str| {
        let status = "Package: solver\nStatus: install ok installed\nPriority: optional\nArchitecture: amd64\nVersion: 1\n";
        Image::glibc()
            .layer(programs.owned_by_dpkg("solver"))
            .file("/var/lib/dpkg/status", status)
            .file(
                "/var/lib/apt/extended_states",
                format!("Package: {unasked}\nAuto-Installed: 1\n"),
            )
            .cmd(&["/bin/sh"])
    };
    with(Layer::new().executable(TOOL, broken()), "other").assert_reaches_the_program();
    with(Layer::new().executable(TOOL, broken()), "solver").check(&[]).assert_code(0);
    let with_viewer =
        Layer::new().executable(TOOL, Elf::program()).executable("/usr/bin/view", broken());
    with(with_viewer, "other").check(&[]).assert_code(0);
}

#[test]
fn a_module_that_the_settings_of_a_server_load_must_be_there() {
    for (command, main, including, directive, module) in [
        (
            "nginx",
            "/etc/nginx/nginx.conf",
            "include /etc/nginx/more/*.conf;",
            "load_module",
            "/usr/lib/nginx/modules/a.so",
        ),
        (
            "apache2",
            "/etc/apache2/apache2.conf",
            "IncludeOptional more/*.conf",
            "LoadModule a_module",
            "/usr/lib/apache2/modules/a.so",
        ),
    ] {
        let more = main.replace(&format!("{command}.conf"), "more/a.conf");
        let image = Image::glibc().tools(command).file(main, including).cmd(&[command]);
        let loading = image.clone().file(&more, format!("# A module\n{directive} {module};\n"));
        loading.check(&[]).error(MISSING, module);
        loading.clone().file(module, Elf::module()).check(&[]).assert_empty();
        loading.file(module, Elf::module().needs(LIBRARY)).assert_reaches_the_program();
        image.file(&more, format!("# {directive} {module};\n")).check(&[]).assert_empty();
    }
}

#[test]
fn jupyter_needs_the_program_of_its_subcommand() {
    let image = Image::glibc().tools("jupyter").cmd(&["jupyter", "lab"]);
    image.check(&[]).error("broken-entrypoint", "jupyter-lab");
    image.tools("jupyter-lab").check(&[]).assert_code(0);
}

#[test]
fn a_script_in_perl_needs_the_modules_that_it_uses() {
    let with = |code: &str| {
        let layer = Layer::new()
            .file("/usr/share/perl5/Site/Pure.pm", "package Site::Pure;\nuse Site::Gone;\n1;\n")
            .file("/usr/share/perl5/Fast.pm", "package Fast;\nXSLoader::load('Fast');\n1;\n")
            .file("/usr/share/perl5/auto/Fast/Fast.so", Elf::module().needs(LIBRARY));
        Image::glibc()
            .tools("perl")
            .layer(layer.owned_by_dpkg("modules"))
            .app(format!("#!/usr/bin/perl\n{code}\n"))
    };
    with("use Site::Pure;")
        .libraries(SYSTEM, &[LIBRARY])
        .check(&[])
        .error("missing-module", "Site::Gone");
    with("use Fast qw(run);").assert_reaches_the_program();
    for survived in [
        "eval { require Site::Pure };",
        "=pod\n\nuse Site::Pure;\n\n=cut",
        "print <<END;\nuse Gone;\nEND",
    ] {
        with(survived).check(&[]).assert_code(0);
    }
}

#[test]
fn a_python_script_that_the_author_put_on_the_path_is_followed() {
    let with = |code: &str| {
        let script = format!("#!/usr/local/bin/python3\nimport os\n{code}\n");
        Image::python().executable("/usr/local/bin/convert", script).cmd(&["/bin/sh"]).check(&[])
    };
    with("import sys\nprint(os.sep, sys.argv[1])").assert_quiet().assert_verdict("verified");
    with("import gone").assert_verdict("unverified").warning("missing-module", "gone");
}
