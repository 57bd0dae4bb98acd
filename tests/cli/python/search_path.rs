//! Where the interpreter looks for a module, and the forms that one can have.

use std::io::{Cursor, Write};

use super::{NO_MODULE, application};
use crate::support::*;

fn wants_billing() -> Image {
    application("import billing\n")
}

/// The image fails, and `mend` makes it pass.
#[track_caller]
fn assert_mended(image: Image, subject: &str, mend: impl FnOnce(Image) -> Image) {
    image.check(&[]).error(NO_MODULE, subject);
    mend(image).check(&[]).assert_quiet();
}

fn zip_of(name: &str, source: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(source.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_script_has_its_own_directory_and_a_module_has_the_working_one() {
    let image = wants_billing().file("/billing.py", "#\n").workdir("/");
    assert_mended(image.cmd(&["python3", "app/main.py"]), "billing", |image| {
        image.cmd(&["python3", "-m", "app.main"])
    });
}

#[test]
fn options_and_variables_take_directories_off_the_path() {
    let image = wants_billing().file("/app/billing.py", "#\n");
    for option in ["-P", "-I", "-uI"] {
        image.clone().cmd(&["python3", option, "main.py"]).check(&[]).error(NO_MODULE, "billing");
    }
    image.env("PYTHONSAFEPATH", "1").check(&[]).error(NO_MODULE, "billing");

    let image = wants_billing().file("/src/billing.py", "#\n").env("PYTHONPATH", "/none:../src");
    image
        .clone()
        .cmd(&["python3", "-W", "ignore", "-X", "dev", "main.py"])
        .check(&[])
        .assert_empty();
    image.cmd(&["python3", "-E", "main.py"]).check(&[]).error(NO_MODULE, "billing");

    let image = wants_billing().file(&format!("{SITE}/billing.py"), "#\n");
    image.cmd(&["python3", "-S", "main.py"]).check(&[]).error(NO_MODULE, "billing");
}

#[test]
fn a_virtual_environment_sees_its_base_only_if_it_says_so() {
    let with = |sees_base: bool| {
        let config = format!("home = /usr/local/bin\ninclude-system-site-packages = {sees_base}\n");
        let venv = Layer::new()
            .file("/venv/pyvenv.cfg", config)
            .symlink("/venv/bin/python", "/usr/local/bin/python3")
            .dir("/venv/lib/python3.11/site-packages");
        let image = wants_billing().file(&format!("{SITE}/billing.py"), "#\n").layer(venv);
        image.cmd(&["/venv/bin/python", "main.py"]).check(&[])
    };
    with(false).error(NO_MODULE, "billing");
    with(true).assert_empty();
}

#[test]
fn a_pth_file_adds_directories_and_runs_code() {
    let image = wants_billing().file("/src/billing/__init__.py", "#\n");
    for text in ["# note\r\n/none\r\n/src\r\n", "import sys; sys.path.append('/src')\n"] {
        assert_mended(image.clone(), "billing", |it| it.file(&format!("{SITE}/a.pth"), text));
    }
}

#[test]
fn an_editable_install_needs_its_source() {
    let finder = "import sys\nMAPPING: dict[str, str] = {'billing': '/src/billing'}\n\
                  def install():\n    sys.meta_path.append(Finder)\n";
    let line = "import __editable___billing_finder; __editable___billing_finder.install()\n";
    let image = wants_billing()
        .file(&format!("{SITE}/__editable___billing_finder.py"), finder)
        .file(&format!("{SITE}/__editable__.billing-1.pth"), line);
    assert_mended(image, "billing", |image| image.file("/src/billing/__init__.py", "#\n"));
}

#[test]
fn modules_in_a_zip_file_are_found_and_followed() {
    let with = |source| {
        let image = wants_billing().file("/lib.zip", zip_of("billing/__init__.py", source));
        image.env("PYTHONPATH", "/lib.zip").check(&[])
    };
    with("import os\n").assert_empty();
    with("import absent\n").error(NO_MODULE, "absent");

    let image = Image::python().file("/tool.pyz", zip_of("__main__.py", "import absent\n"));
    image.cmd(&["python3", "/tool.pyz"]).check(&[]).error(NO_MODULE, "absent");
}

#[test]
fn a_namespace_package_has_parts_in_several_directories() {
    let image = application("import acme.web, acme.billing\n").file("/app/acme/web.py", "#\n");
    assert_mended(image.clone(), "acme.billing", |it| {
        it.file(&format!("{SITE}/acme/billing.py"), "#\n")
    });
    let hidden =
        image.file(&format!("{SITE}/acme/billing.py"), "#\n").file("/app/acme/__init__.py", "#\n");
    hidden.check(&[]).error(NO_MODULE, "acme.billing");
}

#[test]
fn a_namespace_package_follows_sys_path() {
    let image =
        application("import sys, acme.web\nsys.path.append('/more')\nimport acme.billing\n");
    let image = image.file("/app/acme/web.py", "#\n");
    assert_mended(image, "acme.billing", |image| image.file("/more/acme/billing.py", "#\n"));
}

#[test]
fn bytecode_counts_beside_the_source_but_not_in_the_cache() {
    let image = wants_billing().file("/app/__pycache__/billing.cpython-311.pyc", b"\xa7\r\r\n\0");
    assert_mended(image, "billing", |image| image.file("/app/billing.pyc", b"\xa7\r\r\n\0"));
}

#[test]
fn the_source_beside_an_extension_counts_only_if_it_was_compiled_from_it() {
    let with = |elf: Elf, code: &str| {
        let wheel = Wheel::new("fast", "1").core("fast._core", elf).file("fast/_core.py", code);
        application("import fast\n").wheel(wheel).check(&[])
    };
    let cython = || Elf::module().defines_data("__pyx_module_is_main_fast___core");
    with(Elf::module().defines("PyInit___init__"), "import absent\n").error(NO_MODULE, "absent");
    with(cython(), "import absent\n").error(NO_MODULE, "absent");
    with(cython(), "import cython\nfrom cython.cimports import libc\n").assert_quiet();
    with(Elf::module(), "import absent\n").assert_quiet();
}

#[test]
fn a_debug_build_is_judged_only_if_there_is_no_other() {
    let file = "fast/_core.cpython-311d-x86_64-linux-gnu.so";
    let debug = Elf::module().defines("PyInit__core").needs("libabsent.so.1");
    let wheel = || Wheel::new("fast", "1").file(file, debug.clone());
    let check = |wheel| application("import fast._core\n").wheel(wheel).check(&[]);
    check(wheel()).error("missing-library", "libabsent.so.1");
    check(wheel().core("fast._core", Elf::module())).assert_quiet();
}

#[test]
fn the_user_must_be_able_to_read_a_module() {
    let closed = wants_billing().layer(Layer::new().file("/app/billing.py", "#\n").mode(0o600));
    assert_mended(closed.user("1000"), "billing", |image| image.user("0"));
}

#[test]
fn plain_changes_to_sys_path_are_followed() {
    for change in [
        "sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'common'))",
        "sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / 'common'))",
        "sys.path += ['../common']",
        "sys.path = ['/common'] + sys.path",
        "sys.path.extend(((dir := '/common') not in sys.path) * [dir])",
        "site.addsitedir('/common')",
    ] {
        let image =
            application(&format!("import os, pathlib, site, sys\n{change}\nimport billing\n"));
        assert_mended(image, "billing", |image| image.file("/common/billing.py", "#\n"));
    }
}

#[test]
fn code_that_may_supply_a_module_makes_it_a_warning() {
    for (code, doubt) in [
        ("sys.path.append(find())", "adds to sys.path"),
        ("sys.meta_path.append(Finder())", "import hook"),
        ("subprocess.run([sys.executable, '-m', 'pip', 'install', 'billing'])", "installs"),
    ] {
        let pip =
            Wheel::new("pip", "25").file("pip/__init__.py", "#\n").file("pip/__main__.py", "#\n");
        let report = application(&format!("import subprocess, sys\n{code}\nimport billing\n"))
            .wheel(pip)
            .check(&[]);
        report.warning(NO_MODULE, "billing").assert_mentions(doubt).assert_mentions("main.py:2");
    }
}

#[test]
fn a_library_may_supply_its_own_submodules() {
    let with = |code: &str| {
        let six = Wheel::new("six", "1").file("six/__init__.py", format!("import sys\n{code}\n"));
        application("import six.moves.queue\n").wheel(six).check(&[])
    };
    with("pass").error(NO_MODULE, "six.moves");
    with("sys.meta_path.append(Importer())").assert_empty();
    with("for name in names():\n  sys.modules[__name__ + name] = make(name)").assert_empty();
    with("globals().update(build().__dict__)").assert_empty();
    with("globals().update(answer=42)").error(NO_MODULE, "six.moves");
}
