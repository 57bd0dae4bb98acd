//! A configuration, a host profile and a baseline of the first release work unchanged.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/released");

/// It has a fault for each row of the configuration.
fn image() -> Image {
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

fn check(image: &Image, arguments: &[&str]) -> Report {
    let stored = image.write(Format::OciLayout);
    let arguments = [&["check", stored.arg(), "--format", "json"], arguments].concat();
    Loadline::new(&arguments).current_dir(FILES).run().report()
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
    let before = std::fs::read_to_string(format!("{FILES}/baseline.json")).unwrap();
    let before: Value = serde_json::from_str(&before).unwrap();
    let now = check(&image(), &[]).json;
    assert_eq!(identities(&now), identities(&before));
    // That release judged the hook alone where no runtime was named.
    assert_eq!(
        now["assumptions"].to_string().replace(" or CDI", ""),
        before["assumptions"].to_string()
    );
    assert_eq!(now["ignores"], before["ignores"]);
    assert!(identities(&now).len() > 12, "{now:#}");
}

#[test]
fn the_baseline_excuses_what_it_lists_and_nothing_else() {
    let baseline = ["--baseline", "baseline.json"];
    let report = check(&image(), &baseline);
    report.assert_empty();
    assert_eq!(report.json["comparison"]["mended"], serde_json::json!([]));

    let narrower = image().executable("/opt/bench-sm_80", Elf::program().kernels("sm_80"));
    check(&narrower, &baseline)
        .error("no-kernel-image", "/opt/bench-sm_80")
        .assert_field("/gpu", "sm_120");
}

#[test]
fn the_shares_of_a_released_audit_are_merged_whole() {
    let shares = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/released/audit");
    let outcome = loadline(&["audit", "--merge", shares, "--format", "json"]);
    let images =
        &outcome.assert_code(2).assert_stderr("whether demo.tar.gz changed").json()["images"];
    assert_eq!(images[0]["cells"][0]["causes"][0]["subject"], "libnvrtc.so.11.2");
    assert_eq!(images[1]["unreadable"], "the file is empty");
}
