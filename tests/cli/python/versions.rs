//! How Python starts, and what came with 3.15. The outcomes are those of CPython 3.11.2 and 3.15.1.

use super::{NO_MODULE, application};
use crate::support::*;

const LIBRARY: &str = "/usr/local/lib/python3.11";
const NEW_SITE: &str = "/opt/new/lib/python3.15/site-packages";

/// It runs `/app/main.py` with Python 3.15 and these options.
fn new_application(source: &str, options: &[&str]) -> Image {
    let python = Layer::new()
        .executable(
            "/opt/new/bin/python3.15",
            Elf::program().needs("libc.so.6").defines("PyLong_FromLong"),
        )
        .dir("/opt/new/lib/python3.15/lib-dynload")
        .dir(NEW_SITE);
    let command = [&["/opt/new/bin/python3.15"], options, &["/app/main.py"]].concat();
    Image::glibc().layer(python).file("/app/main.py", source).cmd(&command)
}

#[test]
fn the_stable_abi_has_more_tags() {
    for tag in ["abi3t", "abi3-x86_64-linux-gnu", "abi3t-x86_64-linux-gnu"] {
        let files = |site: &str| {
            let extension = Elf::module().defines("PyModExport__rust");
            Layer::new()
                .file(&format!("{site}/crypto/__init__.py"), "from ._rust import x\n")
                .file(&format!("{site}/crypto/_rust.{tag}.so"), extension)
        };
        new_application("import crypto\n", &[]).layer(files(NEW_SITE)).check(&[]).assert_empty();
        let report = application("import crypto\n").layer(files(SITE)).check(&[]);
        report.error_of("foreign-extension").assert_mentions("3.15 or later");
    }
}

#[test]
fn a_lazy_import_fails_when_it_is_used() {
    let forms: [(&str, &[&str]); 4] = [
        ("lazy import absent\n", &[]),
        ("lazy from absent import inner as absent\n", &[]),
        ("__lazy_modules__ = ['absent']\nimport absent\n", &[]),
        ("import absent\n", &["-X", "lazy_imports=all"]),
    ];
    for (import, options) in forms {
        new_application(import, options).check(&[]).warning(NO_MODULE, "absent");
        let used = format!("{import}absent.run()\n");
        new_application(&used, options).check(&[]).error(NO_MODULE, "absent");
    }
    let lazily = ["--env", "PYTHON_LAZY_IMPORTS=all"];
    new_application("import absent\n", &[]).check(&lazily).warning(NO_MODULE, "absent");
    new_application("from absent import *\n", &[]).check(&lazily).error(NO_MODULE, "absent");
    application("import absent\n").check(&lazily).error(NO_MODULE, "absent");
}

#[test]
fn a_start_file_is_run() {
    let files = |site: &str| {
        Layer::new()
            .file(&format!("{site}/hook.start"), "# Adds a path.\nhook:run\n")
            .file(
                &format!("{site}/hook.py"),
                "import sys\ndef run():\n    sys.path.append('/opt/x')\n",
            )
            .file("/opt/x/extra.py", "x = 1\n")
    };
    new_application("import extra\n", &[]).layer(files(NEW_SITE)).check(&[]).assert_empty();
    application("import extra\n").layer(files(SITE)).check(&[]).error(NO_MODULE, "extra");
}

#[test]
fn a_hidden_pth_file_is_only_read_by_an_old_site() {
    let with = |site: &str| {
        let files = Layer::new()
            .file(&format!("{LIBRARY}/os.py"), "sep = '/'\n")
            .file(&format!("{LIBRARY}/site.py"), site)
            .file(&format!("{SITE}/.extra.pth"), "/opt/x\n")
            .file("/opt/x/extra.py", "x = 1\n");
        application("import extra\n").layer(files).check(&[])
    };
    with("def skips(name):\n    return name.startswith(\".\")\n").error(NO_MODULE, "extra");
    with("def skips(name):\n    return False\n").assert_empty();
}

#[test]
fn python_cannot_start_with_a_wrong_home() {
    let image = application("x = 1\n").file(&format!("{LIBRARY}/os.py"), "sep = '/'\n");
    let report = image.check(&["--env", "PYTHONHOME=/opt/venv"]);
    report.error(NO_MODULE, "/opt/venv").assert_fix("do not set PYTHONHOME");
    let report = image.clone().env("PYTHONHOME", "/opt/venv").check(&[]);
    report.error(NO_MODULE, "/opt/venv").assert_mentions("PYTHONHOME").assert_fix("/usr/local");
    image.check(&["--env", "PYTHONHOME=/usr/local"]).assert_empty();
    image.check(&["--env", "PYTHONHOME="]).assert_empty();
    image.check(&["--env", "PYTHONHOME=/opt/venv", "--mount", "/opt/venv"]).assert_empty();
    image
        .cmd(&["python3", "-E", "main.py"])
        .check(&["--env", "PYTHONHOME=/opt/venv"])
        .assert_empty();
}

#[test]
fn a_name_that_the_standard_library_has_dropped() {
    let collections = "import sys\nsys.modules['collections.abc'] = sys\nclass Counter:\n    pass\n\
                       def namedtuple(result):\n    return result.__dict__\n";
    let check = |source: &str| {
        let library = Layer::new()
            .file(&format!("{LIBRARY}/os.py"), "sep = '/'\n")
            .file(&format!("{LIBRARY}/collections/__init__.py"), collections);
        application(source).layer(library).check(&[])
    };
    check("from collections import Mapping\n").error(NO_MODULE, "collections.Mapping");
    check("from collections import Counter, abc\n").assert_empty();
    check("import collections\ncollections.Mapping = dict\nfrom collections import Mapping\n")
        .assert_empty();
}
