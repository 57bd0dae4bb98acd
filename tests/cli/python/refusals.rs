//! Packages whose versions do not fit each other: the one finding, and the line that mends it.

use super::{NO_MODULE, application};
use crate::support::*;

fn package(name: &str, version: &str, source: &str) -> Wheel {
    Wheel::new(name, version).file(&format!("{name}/__init__.py"), format!("{source}\n"))
}

fn check(main: &str, wheels: impl IntoIterator<Item = Wheel>) -> Report {
    wheels.into_iter().fold(application(main), Image::wheel).check(&[])
}

#[test]
fn code_that_compares_versions_is_sure_to_refuse() {
    for test in [
        "import arrays\nif tuple(map(int, arrays.__version__.split('.')[:2])) > (2, 2):",
        "from importlib.metadata import version\nif not version('arrays').startswith('2.2'):",
        "import arrays\nfrom packaging.version import parse\n\
         if parse(arrays.__version__) >= parse('2.3'):",
    ] {
        let with = |version: &str| {
            let jitter = package("jitter", "1", &format!("{test}\n  raise ImportError"));
            let arrays = package("arrays", version, &format!("__version__ = '{version}'"));
            let packaging = package("packaging", "25", "#")
                .file("packaging/version.py", "def parse(text):\n  return make(text)\n");
            check("import jitter", [jitter.requires("arrays<2.3"), arrays, packaging])
        };
        with("2.2.6").assert_empty();
        let report = with("2.10.0");
        report.only(NO_MODULE).assert_severity("error").assert_mentions("refuses 2.10.0");
        report.error_of(NO_MODULE).assert_fix("pip install 'arrays<2.3'");
    }
}

#[test]
fn the_symptoms_of_one_drift_are_one_finding() {
    let gui =
        package("gui", "4.0", "from hub import Folder\nimport hub.old\nimport hub\nhub.login");
    let report = check("import gui", [gui, package("hub", "1.29", "#")]);
    let finding = report.only(NO_MODULE);
    finding.assert_mentions("gui 4.0 imports Folder from hub, which hub 1.29 does not have");
    finding.assert_layer(4).assert_fix("pip install --upgrade gui hub");
}

#[test]
fn the_fix_respects_the_ranges_of_the_others() {
    let gui = package("gui", "4.0", "from hub import Folder").requires("hub<1");
    let other = package("other", "1", "#").requires("hub>=0.30");
    let report = check("import gui", [gui, other, package("hub", "1.29", "#")]);
    report.only(NO_MODULE).assert_fix("pip install 'hub>=0.30,<1'");
}

#[test]
fn the_fix_keeps_the_framework_and_moves_the_add_on() {
    let layers = package("layers", "9", "from jax import shard").requires("jax>=0.10");
    let report = check("import layers", [layers, package("jax", "0.4.23", "#")]);
    report.only(NO_MODULE).assert_fix("pip install layers jax==0.4.23");
}

#[test]
fn the_fix_names_the_extra() {
    let ray = package("ray", "2.50", "#")
        .file("ray/serve.py", "import starlette, uvicorn\n")
        .requires("starlette; extra == 'serve'")
        .requires("uvicorn; extra == 'serve'")
        .requires("uvicorn; extra == 'test'");
    check("import ray.serve", [ray]).only(NO_MODULE).assert_fix("'ray[serve]==2.50'");
}

#[test]
fn the_fix_installs_where_the_failing_copy_lies() {
    let gui = package("gui", "4.0", "from hub import Folder").requires("hub<1");
    let image = application("import gui").layer(gui.install_in("/app"));
    let report = image.layer(package("hub", "1.29", "#").install_in("/app")).check(&[]);
    report.only(NO_MODULE).assert_fix("--upgrade --target /app 'hub<1'");
}

#[test]
fn a_command_that_is_partly_known_is_no_installer() {
    let main = "import importlib.util, os, subprocess
if os.cpu_count() > 99:
    subprocess.run('torchrun x.py {}'.format(os.cpu_count()).split())
if importlib.util.find_spec('absent'):
    import absent
";
    application(main).check(&[]).assert_quiet();
}

#[test]
fn a_row_may_hold_for_some_releases_only() {
    let with = |version: &str, backend: &str| {
        let jax = package("jax", version, "def devices(backend=None):\n  return make()");
        check(&format!("import jax\njax.devices({backend})"), [jax])
    };
    with("0.10.2", "'gpu'").error(NO_MODULE, "jax_plugins").assert_fix("'jax[cuda12]'");
    with("0.10.2", "").assert_quiet();
    with("0.4.23", "'gpu'").assert_quiet();
}

#[test]
fn the_warnings_for_one_package_are_one_finding() {
    let store = package("store", "1", "#")
        .file("store/db.py", "import os\nif os.getpid():\n  import yaml, redis\n");
    let store = store.requires("pyyaml; python_version > '3'").requires("redis");
    let report = check("def handle():\n  import store.db", [store]);
    report.only(NO_MODULE).assert_severity("warning").assert_fix("redis").assert_fix("pyyaml");
}
