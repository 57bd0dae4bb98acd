//! What users stored with a release works unchanged.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

const FIRST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/released/542ea45");
const SECOND: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/released/13d2a0d");

/// It has a fault for each row of the first release's configuration.
fn first_image() -> Image {
    let needing = |soname| Elf::module().needs(soname);
    let gizmo = Wheel::new("gizmo", "2.0")
        .core("gizmo._core", Elf::module())
        .extension("gizmo._solver", needing("libsolver.so.1").needs("libfast.so.1"))
        .extension("gizmo._plots", needing("libplots.so.1"))
        .extension("gizmo._extra", needing("libextra.so.1"));
    let server = Elf::program().needs("libengine.so.1").needs("libmpi.so.40").needs("liboff.so.1");
    Image::python()
        .wheel(gizmo)
        .libraries(SYSTEM, &["libengine.so.1"])
        .library(SYSTEM, Elf::library("libengine-gpu.so").needs("libkernels.so.1"))
        .libraries("/opt/off", &["liboff.so.1"])
        .executable("/srv/server", server.kernels("sm_70"))
        .file("/srv/modules/geo.so", needing("libgeo.so.1"))
        .executable("/opt/demo/show", Elf::program().needs("libshow.so.1"))
        .executable("/opt/bench-sm_80", Elf::program().kernels("sm_80 sm_120"))
        .executable("/usr/bin/with-lock", Elf::program())
        .cmd(&["with-lock", "--name", "x", "/lock", "/srv/server"])
}

/// The same for the second release.
fn second_image() -> Image {
    let needing = |soname| Elf::program().needs(soname);
    let script = "#!/bin/sh\nset -e\n\
        run-as --log /log root /opt/bin/launched\n\
        project --dir /srv/app run --env test tool\n\
        /opt/bin/front job\n\
        mpirun.site --n 2 -set a b -x LD_LIBRARY_PATH=/opt/ranks /opt/bin/rank\n\
        /opt/bin/daemon\n\
        /opt/bin/encoder --codec fast\n\
        python3 /srv/app/extension.py\n\
        exec python3 /srv/app/call.py\n";
    let gizmo = Wheel::new("gizmo", "2.0")
        .file("gizmo/__init__.py", "def connect(url):\n    pass\n")
        .extension("gizmo._core", Elf::module());
    let launchers = ["/usr/bin/run-as", "/usr/bin/project", "/usr/bin/mpirun.site"];
    let plain = ["/opt/bin/front", "/opt/bin/daemon", "/opt/bin/encoder"];
    let mut image = Image::python().wheel(gizmo);
    for program in launchers.into_iter().chain(plain) {
        image = image.executable(program, Elf::program());
    }
    image
        .executable("/opt/bin/launched", needing("liblaunched.so.1"))
        .executable("/srv/.envs/test/bin/tool", needing("libtool.so.1"))
        .executable("/opt/libexec/back", needing("libback.so.1"))
        .executable("/opt/bin/rank", needing("libexported.so.1").needs("librank.so.1"))
        .libraries("/opt/ranks", &["libexported.so.1"])
        .libraries("/opt/cuda/lib64", &["libinhome.so.1"])
        .file("/opt/bin/daemon.conf", "")
        .file("/opt/engines/2/engine.so", Elf::module().needs("libengine.so.1"))
        .file("/srv/app/extension.py", "import gizmo._core\n")
        .file("/srv/app/call.py", "import gizmo\ngizmo.connect('sql://db')\n")
        .executable("/start", script)
        .cmd(&["/start"])
}

fn check(release: &str, image: &Image, arguments: &[&str]) -> Report {
    let stored = image.write(Format::OciLayout);
    let arguments = [&["check", stored.arg(), "--format", "json"], arguments].concat();
    Loadline::new(&arguments).current_dir(release).run().report()
}

fn baseline(release: &str) -> Value {
    let text = std::fs::read_to_string(format!("{release}/baseline.json")).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// The rule, subject, severity, hosts and fingerprint of each finding.
fn identities(report: &Value) -> BTreeSet<String> {
    let mut identities = BTreeSet::new();
    for finding in report["findings"].as_array().unwrap() {
        let mut fields = vec!["rule", "subject", "severity", "hosts"];
        // That release took the `sm_80` in this program's name for the GPU.
        if finding["subject"] != "/opt/bench-sm_80" {
            fields.push("fingerprint");
        }
        identities.insert(fields.iter().map(|field| finding[field].to_string()).collect());
    }
    identities
}

#[test]
fn the_configuration_and_the_profile_give_the_same_findings() {
    let before = baseline(FIRST);
    let now = check(FIRST, &first_image(), &[]).json;
    assert_eq!(identities(&now), identities(&before));
    // That release judged the hook alone where no runtime was named.
    assert_eq!(
        now["assumptions"].to_string().replace(" or CDI", ""),
        before["assumptions"].to_string()
    );
    let mut ignores = before["ignores"].clone();
    ignores[0]["repository"] = serde_json::Value::Null;
    assert_eq!(now["ignores"], ignores);
    assert!(identities(&now).len() > 12, "{now:#}");
}

#[test]
fn the_baseline_excuses_what_it_lists_and_nothing_else() {
    let baseline = ["--baseline", "baseline.json"];
    let report = check(FIRST, &first_image(), &baseline);
    report.assert_empty();
    assert_eq!(report.json["comparison"]["mended"], serde_json::json!([]));

    let narrower = first_image().executable("/opt/bench-sm_80", Elf::program().kernels("sm_80"));
    check(FIRST, &narrower, &baseline)
        .error("no-kernel-image", "/opt/bench-sm_80")
        .assert_field("/gpu", "sm_120");
}

#[test]
fn the_shares_of_a_released_audit_are_merged_whole() {
    let outcome = loadline(&["audit", "--merge", &format!("{SECOND}/audit"), "--format", "json"]);
    let images =
        &outcome.assert_code(2).assert_stderr("whether demo.tar.gz changed").json()["images"];
    assert_eq!(images[0]["cells"][0]["causes"][0]["subject"], "libnvrtc.so.11.2");
    assert_eq!(images[1]["unreadable"], "the file is empty");
}

#[test]
fn rows_of_the_older_kinds_give_the_same_findings() {
    let now = check(SECOND, &second_image(), &[]).json;
    assert_eq!(identities(&now), identities(&baseline(SECOND)));

    let report = check(SECOND, &second_image(), &["--baseline", "baseline.json"]);
    report.assert_empty();
    assert_eq!(report.json["comparison"]["mended"], serde_json::json!([]));
}

#[test]
fn every_stored_file_opens() {
    let image = Image::glibc().write(Format::OciLayout);
    let mut files = vec![("--host", format!("{SECOND}/node.toml"))];
    for release in [FIRST, SECOND] {
        files.push(("--config", format!("{release}/manual/loadline.toml")));
        files.push(("--host", format!("{release}/manual/node.toml")));
        for entry in std::fs::read_dir(format!("{release}/rows")).unwrap() {
            files.push(("--rules", entry.unwrap().path().display().to_string()));
        }
    }
    assert_eq!(files.len(), 23);
    for (option, file) in &files {
        let outcome = image.run("check", &[option, file, "--fail-on", "never"]);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{file}");
    }
}
