//! Node's options and resolution. The verdicts are those of Node 20, 22 and 26.

use super::MODULE;
use crate::support::*;

fn project(source: &str) -> Image {
    let exports = r#"{"exports": {"./a": "./a.js",
        "./sync": {"module-sync": "./a.js", "default": "./gone.js"},
        "./older": {"module-sync": "./gone.js", "default": "./a.js"}}}"#;
    let imports = r##"{"imports": {"#own": {"require": "./p q.js", "import": "./gone.js"}}}"##;
    let mut layer = Layer::new()
        .file("/app/package.json", imports)
        .file("/app/node_modules/new/package.json", exports)
        .file("/app/p q.js", "")
        .file("/global/far/index.js", "");
    for file in ["new/a.js", "new/hidden.js", "old/index.js", "old/fp.js", "old/dir/index.js"] {
        layer = layer.file(&format!("/app/node_modules/{file}"), "");
    }
    super::node(source).layer(layer).env("NODE_PATH", "/global")
}

#[test]
fn import_is_stricter_than_require() {
    for name in ["old/fp", "old/dir", "far"] {
        project(&format!("require('{name}')")).check(&[]).assert_quiet();
        project(&format!("import '{name}'")).check(&[]).error(MODULE, name);
    }
    project("import 'old'; import 'old/fp.js'; import './p%20q.js'").check(&[]).assert_quiet();
}

#[test]
fn exports_and_imports_are_obeyed() {
    project("require('new/hidden.js')")
        .check(&[])
        .error(MODULE, "new/hidden.js")
        .assert_fix("that the package exports");
    project("import 'new/a.js'")
        .check(&[])
        .error(MODULE, "new/a.js")
        .assert_fix("that the package exports");
    let sound = "require('new/a'); require('new/sync'); require('new/older'); require('#own')";
    project(sound).check(&[]).assert_quiet();
    project("import '#own'").check(&[]).error(MODULE, "#own");
    let of_unknown_release = project("require('new/hidden.js')");
    of_unknown_release.executable("/usr/local/bin/node", Elf::program()).check(&[]).assert_quiet();
}

#[test]
fn options_take_their_values() {
    let with = |option, value| project("").cmd(&["node", option, value, "server.js"]).check(&[]);
    with("--env-file-if-exists", ".env").assert_quiet();
    with("--report_dir", "reports").assert_quiet();
    with("--heapsnapshot-signal", "SIGUSR2").assert_quiet();
    with("--env-file", ".env").error(MODULE, "/app/.env");
    project("").env("NODE_OPTIONS", r#"--require "./p q.js""#).check(&[]).assert_quiet();
}

#[test]
fn another_require_is_not_followed() {
    let check = |source| project(source).check(&[]);
    check("const require = createRequire('/srv/'); require('gone')").assert_quiet();
    check("const require = createRequire(import.meta.url); require('gone')").error(MODULE, "gone");
    check("(function (require, x) { require('inner') })(f); require('gone')").error(MODULE, "gone");
    check("(require => { require('inner') })(f)").assert_quiet();
}
