//! `loadline rules` and `loadline explain`.

use crate::support::{Loadline, loadline};

#[test]
fn each_listed_rule_has_a_page() {
    let (list, json) = (loadline(&["rules"]), loadline(&["rules", "--format", "json"]).json());
    for id in json["rules"].as_array().unwrap().iter().map(|rule| rule["id"].as_str().unwrap()) {
        list.assert_stdout(id);
        assert!(loadline(&["explain", id]).assert_code(0).stdout.starts_with(&format!("{id}\n")));
    }
}

#[test]
fn a_pasted_error_leads_to_its_rule() {
    for (error, rule) in [
        ("no kernel image is available", "no-kernel-image"),
        ("cannot open shared object file", "missing-library"),
        ("libGL.so.1: cannot open shared object file", "missing-library"),
        (
            "CUDA error: no kernel image is\n available for execution on the device",
            "no-kernel-image",
        ),
        (
            "/lib/libc.so.6: version ‘GLIBC_2.38’ not found (required by ./a)",
            "missing-symbol-version",
        ),
        ("RuntimeError: operator torchvision::nms does not exist", "missing-symbol"),
        ("ModuleNotFoundError: No module named 'yaml'", "missing-module"),
        ("Error in library(zz) : there is no package called ‘zz’", "missing-module"),
        ("in `require': cannot load such file -- zz (LoadError)", "missing-module"),
        ("Error: /x.node: invalid ELF header", "foreign-extension"),
        ("You must install or update .NET to run this application.", "unfit-runtime"),
        ("/entry.sh: line 37: id: command not found", "broken-entrypoint"),
        ("/entry.sh: 17: exec: haproxy: not found", "broken-entrypoint"),
        (
            "/usr/bin/R: line 271: /usr/lib/R/bin/exec/R: No such file or directory",
            "broken-entrypoint",
        ),
        ("java.lang.NoClassDefFoundError: org/itadaki/bzip2/BZip2InputStream", "missing-module"),
        (
            "Can't locate Site.pm in @INC (you may need to install the Site module)",
            "missing-module",
        ),
        (
            "/entry.sh: line 3: ./a: error while loading shared libraries: libz.so.1: \
             cannot open shared object file: No such file or directory",
            "missing-library",
        ),
        ("FATAL: kernel too old", "unfit-cpu"),
        ("OSError: [Errno 30] Read-only file system: '/app/data'", "unwritable-path"),
        ("KeyError: 'getpwuid(): uid not found: 1001'", "nameless-user"),
        ("undefined symbol: cudaMallocAsync", "missing-symbol"),
        (
            "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory",
            "driver-not-delivered",
        ),
    ] {
        let piped = Loadline::new(&["explain", "-"]).stdin(error).run();
        for outcome in [loadline(&["explain", error]), piped] {
            assert_eq!(outcome.stdout.lines().next(), Some(rule), "{error}");
        }
    }
    loadline(&["explain", "cannot", "open", "shared"]).assert_stdout("unreachable-library: ");
}

#[test]
fn what_no_rule_explains_is_an_error() {
    loadline(&["explain", "mising-library"]).assert_code(2).assert_stderr("`missing-library`");
    loadline(&["explain", "out of cheese"]).assert_code(2).assert_stderr("loadline rules");
}
