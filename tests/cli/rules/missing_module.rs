use crate::support::*;

const RULE: &str = "missing-module";

fn application(source: &str) -> Image {
    Image::python().file("/app/main.py", source).workdir("/app").cmd(&["python3", "main.py"])
}

fn package(name: &str, source: &str) -> Wheel {
    Wheel::new(name, "1.0").file(&format!("{name}/__init__.py"), source)
}

#[test]
fn a_script_that_is_not_there_unless_it_is_mounted() {
    let image = Image::python().workdir("/code").cmd(&["python3", "serve.py"]);
    image.check(&[]).error(RULE, "/code/serve.py").assert_fix("--mount");
    image.check(&["--mount", "/code"]).assert_quiet();
    let misnamed = image.clone().file("/code/server.py", "print()\n");
    misnamed.check(&[]).error(RULE, "/code/serve.py").assert_fix("/code/server.py");
    image.file("/code/serve.py", "print()\n").check(&[]).assert_empty();
}

#[test]
fn the_importer_and_its_line_are_named_and_the_package_to_install() {
    let report = application("import os\nimport yaml\n").check(&[]);
    let finding = report.error(RULE, "yaml").assert_mentions("/app/main.py:2");
    finding.assert_field("/path", ["python3", "main.py", "yaml"]);
    finding.assert_fix("/usr/local/bin/python3.11 -m pip install PyYAML");
}

#[test]
fn one_fault_does_not_hide_the_next_and_many_importers_are_one_finding() {
    let image = application("import one, jobs\nimport two\n").file("/app/jobs.py", "import one\n");
    let report = image.check(&[]);
    let subjects: Vec<_> = report.errors().iter().map(|finding| &finding.subject).collect();
    assert_eq!(subjects, ["one", "two"]);
}

#[test]
fn a_module_in_another_environment() {
    let venv = Layer::new()
        .file("/venv/pyvenv.cfg", "home = /usr/local/bin\n")
        .symlink("/venv/bin/python3", "/usr/local/bin/python3")
        .append(package("click", "#\n").install_in("/venv/lib/python3.11/site-packages"));
    let image = application("import click\n").layer(venv);
    image.check(&[]).error(RULE, "click").assert_fix("put /venv/bin first in PATH");
    image.check(&["--env", "PATH=/venv/bin:/usr/local/bin"]).assert_empty();
}

#[test]
fn a_module_that_a_layer_deleted() {
    let image = application("import click\n").wheel(package("click", "#\n"));
    let image = image.layer(Layer::new().whiteout(&format!("{SITE}/click")));
    image.check(&[]).error(RULE, "click").assert_layer(4).assert_fix("reinstall");
}

#[test]
fn a_name_one_letter_away() {
    let image = application("import biling\n").file("/app/billing.py", "#\n");
    image.check(&[]).error(RULE, "biling").assert_fix("correct the name to billing");
}

#[test]
fn a_requirement_that_is_not_installed() {
    let jinja = package("jinja2", "import markupsafe\n").requires("MarkupSafe>=2.0");
    let report = application("import jinja2\n").wheel(jinja).check(&[]);
    report.error(RULE, "markupsafe").assert_fix("pip install 'markupsafe>=2.0'");
}

#[test]
fn a_requirement_that_is_imported_under_an_unknown_condition() {
    let with = |wheel| application("import joblib\n").wheel(wheel).check(&[]);
    let joblib = package("joblib", "if has_processes():\n  import cloudpickle\n");
    with(joblib.clone()).assert_empty();
    with(joblib.requires("cloudpickle")).warning(RULE, "cloudpickle");
}

#[test]
fn a_module_that_replaces_itself_has_still_run() {
    let lazy = package("lazy", "import sys, absent\nsys.modules[__name__] = Proxy()\n");
    let report = application("import lazy.inner\n")
        .wheel(lazy.file("lazy/inner.py", "import other\n"))
        .check(&[]);
    let subjects: Vec<_> = report.errors().iter().map(|finding| &finding.subject).collect();
    assert_eq!(subjects, ["absent", "other"]);
}

#[test]
fn a_module_that_python_no_longer_has() {
    let python = Layer::new()
        .executable("/usr/bin/python3.12", Elf::program().needs("libc.so.6"))
        .file("/usr/lib/python3.12/os.py", "#\n")
        .dir("/usr/lib/python3.12/lib-dynload");
    let image = Image::glibc().layer(python).cmd(&["python3.12", "-c", "import imp"]);
    image.check(&[]).error(RULE, "imp").assert_mentions("Python 3.12");
}

/// Without python3-distutils, Debian has a `distutils` that holds only `version`.
#[test]
fn setuptools_takes_the_place_of_a_partial_distutils() {
    let with = |first: &str| {
        let source = format!("{first}from distutils import log\n");
        let image = application(&source).wheel(package("setuptools", "#\n"));
        image.file("/usr/local/lib/python3.11/distutils/__init__.py", "import sys\n").check(&[])
    };
    with("").error(RULE, "distutils.log");
    with("import setuptools\n").assert_empty();
}

#[test]
fn a_name_that_a_pure_module_plainly_lacks() {
    let with = |source| {
        application("from flask import escape\n").wheel(package("flask", source)).check(&[])
    };
    with("class Flask:\n  escape = 1\n").error(RULE, "flask.escape").assert_mentions("flask 1.0");
    with("def __getattr__(name):\n  raise AttributeError(name)\n").error(RULE, "flask.escape");
    for source in [
        "from html import escape\n",
        "if unknown():\n  escape = 1\n",
        "def __getattr__(name):\n  return find(name)\n",
        "globals().update(find())\n",
        "from html import *\n",
        "def setup():\n  global escape\n  escape = 1\n",
    ] {
        with(source).assert_empty();
    }
}

#[test]
fn a_recorded_extension_that_only_compiled_code_may_import() {
    let wheel = Wheel::new("frames", "1").core("frames._core", Elf::module());
    let image =
        application("import frames\n").wheel(wheel.extension("frames._hash", Elf::module()));
    let without =
        |name| image.clone().layer(Layer::new().whiteout(&format!("{SITE}/frames/{name}.{TAG}")));
    without("_hash").check(&[]).warning(RULE, "frames._hash");
    without("_core").check(&[]).error(RULE, "frames._core");
}

#[test]
fn in_a_toolbox_it_is_a_warning_unless_it_is_on_the_gpu_path() {
    let with = |wheel| Image::python().wheel(wheel).check(&[]);
    with(package("plots", "import absent\n")).warning(RULE, "absent");
    let torch = Wheel::torch("2.5.1", Some("12.4"), Elf::library("libtorch_cuda.so"));
    let torch = torch.file("torch/__init__.py", "import absent, torch._C\n");
    Image::python().for_gpu().wheel(torch).check(&[]).error(RULE, "absent");
    with(package("plots", "def show():\n  import absent\n")).assert_empty();
}

#[test]
fn a_call_that_is_given_the_modules_name_may_fill_it_in() {
    let with =
        |source| application("from ops import add\n").wheel(package("ops", source)).check(&[]);
    with("import ctypes\nctypes.register('ops')\n").assert_empty();
    with("import logging\nlog = logging.getLogger(__name__)\n").error(RULE, "ops.add");
}
