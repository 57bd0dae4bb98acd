//! Which processes an image gives rise to, how much each matters, and how their faults are grouped.

use crate::support::*;

const MISSING: &str = "missing-library";
const UNREACHABLE: &str = "unreachable-library";
const GONE: &str = "libgone.so.1";
const REAL: &str = "/opt/real";

fn broken_program() -> Elf {
    Elf::program().needs(GONE)
}

fn broken_module() -> Elf {
    Elf::module().needs(GONE)
}

/// `REAL` needs a library in `/opt/lib`, which is off the path.
fn needing_a_path() -> Image {
    Image::glibc()
        .libraries("/opt/lib", &["liba.so"])
        .executable(REAL, Elf::program().needs("liba.so"))
}

fn script(lines: &str) -> String {
    format!("#!/bin/sh\n{lines}\n")
}

#[test]
fn an_entry_script_is_followed() {
    let image = needing_a_path().file("/opt/env.sh", "export LD_LIBRARY_PATH=$BASE/lib\n");
    for lines in [
        "export LD_LIBRARY_PATH=/opt/lib\nexec /opt/real",
        "BASE=/opt\nLD_LIBRARY_PATH=\"${BASE}/lib\" /opt/real",
        "set -e\nBASE=/opt\n. /opt/env.sh\nexec \"$@\"",
        "cd /opt && export LD_LIBRARY_PATH=$(pwd)/lib && exec ./real",
        "if [ -d /opt/lib ]; then export LD_LIBRARY_PATH=/opt/lib; fi\nexec \"$@\"",
        "exec env LD_LIBRARY_PATH=/opt/lib \"$@\"",
    ] {
        image.clone().app(script(lines)).cmd(&[REAL]).check(&[]).assert_empty();
    }
}

#[test]
fn an_entry_script_that_does_not_pass_the_path_on() {
    for lines in [
        "exec \"$@\"",
        "LD_LIBRARY_PATH=/opt/lib\nexec \"$@\"",
        "(export LD_LIBRARY_PATH=/opt/lib)\nexec \"$@\"",
        "if [ -d /none ]; then export LD_LIBRARY_PATH=/opt/lib; fi\nexec \"$@\"",
    ] {
        let report = needing_a_path().app(script(lines)).cmd(&[REAL]).check(&[]);
        report.error(UNREACHABLE, "liba.so").assert_roots(&[REAL]);
    }
}

#[test]
fn a_variable_that_the_script_overwrites_is_no_fix() {
    let image = needing_a_path().app(script("export LD_LIBRARY_PATH=/other\nexec /opt/real"));
    image.check(&[]).error(UNREACHABLE, "liba.so").assert_lines(&[]).assert_fix(APP);
}

#[test]
fn a_launcher_hands_over_to_its_command() {
    let image = needing_a_path().executable("/sbin/tini", Elf::static_program());
    image.entrypoint(&["tini", "-g", "--"]).cmd(&[REAL]).check(&[]).error(UNREACHABLE, "liba.so");
}

#[test]
fn env_works_as_in_docker_run() {
    let image = needing_a_path().cmd(&[REAL]);
    image.check(&["--env", "LD_LIBRARY_PATH=/opt/lib"]).assert_empty();
    let image = image.env(LIBRARY_PATH, "/opt/lib");
    image.check(&["--env", LIBRARY_PATH]).error(UNREACHABLE, "liba.so");
}

#[test]
fn conda_is_activated_when_the_launch_does_it() {
    let prefix = "/opt/conda/envs/work";
    let hook = format!("{prefix}/etc/conda/activate.d/paths.sh");
    let base = Layer::new()
        .executable("/opt/conda/bin/conda", Elf::program())
        .file("/opt/conda/etc/profile.d/conda.sh", "# conda\n")
        .owned_by_conda("/opt/conda", "conda");
    let environment = Layer::new()
        .file(&hook, "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib\n")
        .library(&format!("{prefix}/lib"), Elf::library("liba.so"))
        .owned_by_conda(prefix, "a");
    let image = Image::glibc().layer(base).layer(environment);
    let image = image.executable(REAL, Elf::program().needs("liba.so")).cmd(&[REAL]);
    image.check(&[]).error(UNREACHABLE, "liba.so");
    let run = ["/opt/conda/bin/conda", "run", "--no-capture-output", "-n", "work"];
    image.clone().entrypoint(&run).check(&[]).assert_empty();
    let lines = ". /opt/conda/etc/profile.d/conda.sh\nconda activate work\nexec \"$@\"";
    image.app(script(lines)).check(&[]).assert_empty();
}

#[test]
fn a_programs_severity_follows_its_place_and_its_owner() {
    let at = |path| Layer::new().executable(path, broken_program());
    let check = |layer| Image::glibc().layer(layer).check(&[]);
    check(at("/usr/local/bin/tool")).error(MISSING, GONE);
    check(at("/usr/bin/tool").owned_by_dpkg("tool")).warning(MISSING, GONE);
    check(at("/opt/tool")).warning(MISSING, GONE);
    check(at("/usr/libexec/tool").owned_by_dpkg("tool")).note(MISSING, GONE);
    check(at("/usr/local/cuda/extras/demo_suite/nbody")).note(MISSING, GONE);
    check(at("/opt/cross/sysroot/usr/bin/tool")).assert_quiet();
    let image = Image::glibc().layer(at("/usr/bin/tool").owned_by_dpkg("tool"));
    image.check(&["--entry", "tool"]).error(MISSING, GONE);
}

#[test]
fn a_library_that_nothing_loads_is_a_note() {
    Image::glibc().file("/usr/lib/liborphan.so", broken_module()).check(&[]).note(MISSING, GONE);
}

/// Past the first large load, the others stop at libraries that it has brought in.
#[test]
fn many_libraries_that_only_link_each_other_are_all_judged() {
    let template = Elf::library("libaaaa.so").needs("libbbbb.so").build();
    let linked = |own: &str, needed: &str| {
        let mut file = template.clone();
        for (place, name) in [("libaaaa", own), ("libbbbb", needed)] {
            let at = memchr::memmem::find(&file, place.as_bytes()).unwrap();
            file[at + 3..at + 7].copy_from_slice(name.as_bytes());
        }
        file
    };
    let mut layer =
        Layer::new().file("/lib/libc300.so", Elf::library("libc300.so").needs(GONE)).file(
            "/lib/libzzzz.so",
            Elf::library("libzzzz.so").needs("libc000.so").needs("liblast.so"),
        );
    for n in 0..300 {
        let (own, next) = (format!("c{n:03}"), format!("c{:03}", n + 1));
        layer = layer.file(&format!("/lib/lib{own}.so"), linked(&own, &next));
    }
    for top in (0..40).map(|n| format!("t{n:03}")) {
        layer = layer.file(&format!("/lib/lib{top}.so"), linked(&top, "c000"));
    }
    let subjects = |image: &StoredImage| -> Vec<_> {
        image.check(&[]).findings.iter().map(|finding| finding.subject.clone()).collect()
    };
    let image = Image::glibc().layer(layer.clone()).write(Format::OciLayout);
    assert_eq!(subjects(&image), [GONE, "liblast.so"]);
    assert_eq!(image.check(&["--entry", "/lib/libt039.so"]).errors()[0].subject, GONE);
    let tree = loadline(&["ldd", image.arg(), "/lib/libt039.so", "--format", "json"]);
    assert!(tree.stdout.contains("libc300.so"));

    // A later root's RPATH gives a library that was seen a copy without the version that it needs.
    let provider = |version| Elf::library("libv.so").defines_versioned("v", version);
    let layer = layer
        .file("/lib/libc300.so", Elf::library("libc300.so").calls_versioned("v", "V2", "libv.so"))
        .file("/lib/libv.so", provider("V2"))
        .file("/opt/old/libv.so", provider("V1"))
        .file("/opt/z/libz.so", Elf::library("libz.so").needs("libc300.so").rpath("/opt/old"));
    let subjects = subjects(&Image::glibc().layer(layer).write(Format::OciLayout));
    assert!(subjects.contains(&"V2".to_owned()), "{subjects:?}");
}

#[test]
fn a_modules_severity_follows_how_it_is_imported() {
    let check = |init: &str| {
        let wheel = Wheel::new("gizmo", "1.0")
            .extension("gizmo._core", Elf::module())
            .extension("gizmo._fast", Elf::module())
            .extension("gizmo._extra", broken_module())
            .file("gizmo/__init__.py", format!("from . import _core\n{init}\n"));
        Image::python().wheel(wheel).check(&[])
    };
    check("from ._extra import run").error(MISSING, GONE);
    check("def later():\n    from . import _extra").warning(MISSING, GONE);
    check("try:\n    from . import _extra\nexcept ImportError:\n    pass").note(MISSING, GONE);
}

#[test]
fn a_part_of_the_standard_library_is_a_warning() {
    let file = format!("/usr/local/lib/python3.11/lib-dynload/_ssl.{TAG}");
    let image = Image::python().file(&file, Elf::module().needs("libssl.so.3"));
    image.check(&[]).warning(MISSING, "libssl.so.3").assert_roots(&[&file]);
}

#[test]
fn a_library_that_a_wheel_opens_with_ctypes() {
    let wheel = Wheel::new("gizmo", "1.0")
        .file(
            "gizmo/__init__.py",
            "import ctypes\nlib = ctypes.CDLL(__path__[0] + '/libgizmo.so')\n",
        )
        .file("gizmo/libgizmo.so", broken_module());
    Image::python().wheel(wheel).check(&[]).error(MISSING, GONE);
}

#[test]
fn an_imported_packages_libraries_are_already_loaded() {
    let base = Wheel::new("base", "1.0")
        .core("base._core", Elf::module().needs("libbase.so").runpath("$ORIGIN"))
        .file("base/libbase.so", Elf::library("libbase.so"));
    let user = Wheel::new("user", "1.0").core("user._core", Elf::module().needs("libbase.so"));
    let image = Image::python().wheel(base);
    image.clone().wheel(user.clone()).check(&[]).error(UNREACHABLE, "libbase.so");
    let user = user.requires("base>=1");
    image.clone().wheel(user.clone()).check(&[]).error(UNREACHABLE, "libbase.so");
    image
        .wheel(user.file("user/__init__.py", "import base, user._core\n"))
        .check(&[])
        .assert_empty();
}

#[test]
fn a_virtual_environment_has_its_own_packages() {
    let venv = Layer::new()
        .file("/venv/pyvenv.cfg", "home = /usr/local/bin\n")
        .symlink("/venv/bin/python", "/usr/local/bin/python3.11");
    let site = "/venv/lib/python3.11/site-packages";
    let with = |module| {
        let wheel = Wheel::new("gizmo", "1.0").core("gizmo._core", module);
        Image::python().layer(venv.clone()).layer(wheel.install_in(site)).check(&[])
    };
    with(broken_module())
        .error(MISSING, GONE)
        .assert_roots(&[&format!("{site}/gizmo/_core.{TAG}")]);
    with(Elf::module().calls("PyLong_FromLong")).assert_empty();
}

#[test]
fn condas_modules_inherit_the_interpreters_rpath() {
    let with = |interpreter| {
        let python = Layer::python_from("/opt/conda", interpreter)
            .library("/opt/conda/lib", Elf::library(GONE))
            .owned_by_conda("/opt/conda", "python");
        let wheel = Wheel::new("gizmo", "1.0").core("gizmo._core", broken_module());
        let site = wheel.install_in("/opt/conda/lib/python3.11/site-packages");
        Image::glibc().layer(python).layer(site).check(&[])
    };
    with(Elf::program().rpath("$ORIGIN/../lib")).assert_empty();
    with(Elf::program().runpath("$ORIGIN/../lib")).error(UNREACHABLE, GONE);
}

#[test]
fn a_plugin_is_judged_inside_its_host() {
    for (host, plugin) in [
        ("/usr/local/bin/node", "/app/node_modules/gizmo/build/gizmo.node"),
        ("/usr/local/bin/ruby", "/usr/local/lib/ruby/3.3.0/gizmo.so"),
        ("/usr/bin/perl", "/usr/lib/perl5/auto/Gizmo/Gizmo.so"),
        ("/usr/local/bin/php", "/usr/local/lib/php/extensions/no-debug/gizmo.so"),
        ("/usr/lib/R/bin/exec/R", "/usr/lib/R/site-library/gizmo/libs/gizmo.so"),
    ] {
        let program = Elf::program().needs("libhost.so").runpath("/opt/host").defines("host_api");
        let image =
            Image::glibc().libraries("/opt/host", &["libhost.so"]).executable(host, program);
        let healthy = Elf::module().needs("libhost.so").calls("host_api").bind_now();
        image.clone().file(plugin, healthy).check(&[]).assert_empty();
        let report = image.file(plugin, broken_module()).check(&[]);
        report.warning(MISSING, GONE).assert_roots(&[plugin]);
    }
}

#[test]
fn a_plugin_is_known_by_what_it_defines() {
    let image = Image::glibc().executable("/usr/lib/postgresql/16/bin/postgres", Elf::program());
    let with = |module| image.clone().file("/opt/vector.so", module).check(&[]);
    with(broken_module().defines("Pg_magic_func")).warning(MISSING, GONE);
    with(broken_module()).note(MISSING, GONE);
}

#[test]
fn apk_owns_files_too() {
    let image =
        Image::musl().executable("/usr/bin/tool", broken_program().interpreter(MUSL_LOADER));
    image.check(&[]).error(MISSING, GONE);
    let image = image.file("/lib/apk/db/installed", "P:tool\nV:1.0\nF:usr/bin\nR:tool\n");
    image.check(&[]).warning(MISSING, GONE);
}

#[test]
fn java_has_loaded_its_virtual_machine() {
    let image = Image::glibc()
        .executable("/opt/jdk/bin/java", Elf::program())
        .libraries("/opt/jdk/lib/server", &["libjvm.so"])
        .file("/opt/jdk/lib/libnet.so", Elf::module().needs("libjvm.so"))
        .file("/opt/jdk/lib/libawt_xawt.so", Elf::module().needs("libX11.so.6"));
    image.check(&[]).note(MISSING, "libX11.so.6");
    image.file("/opt/jdk/lib/libfontmanager.so", broken_module()).check(&[]).warning(MISSING, GONE);
}

#[test]
fn a_module_that_the_server_is_configured_to_load() {
    let image = Image::glibc()
        .executable("/usr/sbin/nginx", Elf::program())
        .file("/usr/lib/nginx/modules/geo.so", broken_module())
        .cmd(&["nginx"]);
    let with = |line: &str| image.clone().file("/etc/nginx/nginx.conf", line).check(&[]);
    with("load_module modules/geo.so;\n").error(MISSING, GONE);
    with("# load_module modules/geo.so;\n").warning(MISSING, GONE);
}

#[test]
fn one_finding_however_many_files_it_breaks() {
    let tools = ["/usr/local/bin/one", "/usr/local/bin/two"];
    let image =
        tools.iter().fold(Image::glibc(), |image, tool| image.executable(tool, broken_program()));
    image.check(&[]).error(MISSING, GONE).assert_files(&tools).assert_roots(&tools);
}

#[test]
fn six_libraries_off_one_path_are_one_problem() {
    let sonames = ["liba.so", "libb.so", "libc2.so", "libd.so", "libe.so", "libf.so"];
    let program = sonames.iter().fold(Elf::program(), |elf, soname| elf.needs(soname));
    let report = Image::glibc().libraries("/opt/lib", &sonames).app(program).check(&[]);
    let finding = report.error(UNREACHABLE, "liba.so").assert_field("/related", &sonames[1..]);
    finding.assert_lines(&["ENV LD_LIBRARY_PATH=/opt/lib"]);
}

#[test]
fn one_value_mends_every_finding_that_names_the_variable() {
    let image = needing_a_path()
        .cmd(&[REAL])
        .libraries("/old", &["libb.so"])
        .library("/new", Elf::library("libb.so").defines("new"))
        .executable("/usr/local/bin/tool", Elf::program().needs("libb.so").calls("new"))
        .env(LIBRARY_PATH, "/old");
    let report = image.check(&["--entry", "tool"]);
    let [one, other] = report.errors()[..] else { panic!("expected two errors, got {report}") };
    assert_eq!(one.env(LIBRARY_PATH), other.env(LIBRARY_PATH));
    image.check_with_fix(one, &[]).assert_empty();
}

#[test]
fn a_fix_covers_what_the_found_library_needs() {
    let image = needing_a_path()
        .library("/opt/lib", Elf::library("liba.so").needs("libb.so"))
        .libraries("/opt/more", &["libb.so"])
        .cmd(&[REAL]);
    let report = image.check(&[]);
    assert_eq!(report.error(UNREACHABLE, "liba.so").env(LIBRARY_PATH), "/opt/lib:/opt/more");
}

#[test]
fn a_fix_that_breaks_another_program_is_not_offered() {
    let image = needing_a_path()
        .cmd(&[REAL])
        .libraries("/opt/lib", &["libb.so"])
        .library(SYSTEM, Elf::library("libb.so").defines("new"))
        .executable("/usr/local/bin/tool", Elf::program().needs("libb.so").calls("new"));
    let report = image.check(&[]);
    assert_eq!(report.error(UNREACHABLE, "liba.so").assert_lines(&[]).env(LIBRARY_PATH), "");
}
