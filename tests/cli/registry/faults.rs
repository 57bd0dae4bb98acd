//! Whatever the network does, the report is right or there is none.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::servers::{Fault, Registry, Response, check, noise, shadowed};
use crate::support::{Image, Layer, Outcome};

const QUICK: [&str; 4] = ["--timeout", "2", "--retries", "2"];

fn image() -> Image {
    shadowed().layer(Layer::new().file("/data", noise(300_000)))
}

/// Spoils the first `times` answers for the large layer, or for the manifest.
fn spoiled(
    part: Part,
    times: usize,
    spoil: impl Fn(Response) -> Response + Send + Sync + 'static,
) -> (Outcome, Registry) {
    let (registry, stored) = Registry::holding(&image());
    let name = match part {
        Part::Manifest => "/manifests/".to_owned(),
        Part::Config => stored.manifest["config"]["digest"].as_str().unwrap().to_owned(),
        Part::Layer => stored.layers().pop().unwrap(),
    };
    let seen = AtomicUsize::new(0);
    registry.intercept(move |request, usual| {
        if request.gets(&name) && seen.fetch_add(1, Ordering::Relaxed) < times {
            spoil(usual())
        } else {
            usual()
        }
    });
    (check(&registry.reference("v1"), &QUICK).run(), registry)
}

#[derive(Clone, Copy)]
enum Part {
    Manifest,
    Config,
    Layer,
}

const ALWAYS: usize = usize::MAX;

#[track_caller]
fn assert_right(outcome: &Outcome) {
    assert_eq!(outcome.assert_code(1).report().findings, image().check(&[]).findings);
}

fn range_starts(registry: &Registry) -> Vec<String> {
    let log = registry.server.take_log();
    log.iter()
        .filter_map(|request| Some(request.header("range")?.split(['=', '-']).nth(1)?.to_owned()))
        .collect()
}

#[test]
fn a_broken_download_resumes_for_as_long_as_it_advances() {
    let (outcome, registry) =
        spoiled(Part::Layer, ALWAYS, |answer| answer.fault(Fault::Close(70_000)));
    assert_right(&outcome);
    assert_eq!(range_starts(&registry), ["70000", "140000", "210000", "280000"]);
}

#[test]
fn a_download_resumes_where_ranges_are_not_served() {
    let (registry, stored) = Registry::holding(&image());
    let layer = stored.layers().pop().unwrap();
    let answers = Mutex::new(vec![Response::ok(stored.blobs[&layer].clone()); 2]);
    registry.intercept(move |request, usual| {
        match request.gets(&layer).then(|| answers.lock().unwrap().pop()) {
            Some(Some(whole)) if request.header("range").is_none() => {
                whole.fault(Fault::Close(1000))
            }
            Some(Some(whole)) => whole,
            _ => usual(),
        }
    });
    assert_right(&check(&registry.reference("v1"), &QUICK).run());
}

#[test]
fn passing_failures_are_retried() {
    for part in [Part::Manifest, Part::Config, Part::Layer] {
        assert_right(&spoiled(part, 2, |_| Response::new(503)).0);
        assert_right(&spoiled(part, 1, |answer| answer.fault(Fault::Close(10))).0);
    }
    assert_right(&spoiled(Part::Layer, 1, |_| Response::new(429).with("retry-after", 1)).0);
    assert_right(&spoiled(Part::Layer, 1, |answer| answer.fault(Fault::Stall(1000))).0);
}

#[test]
fn lasting_failures_are_named() {
    let says = |spoil: fn(Response) -> Response, cause: &str| {
        let outcome = spoiled(Part::Layer, ALWAYS, spoil).0;
        assert_eq!(outcome.assert_code(2).assert_stderr("layer 3").assert_stderr(cause).stdout, "");
    };
    says(|_| Response::new(503), "503 Service Unavailable (tried 3 times)");
    says(|_| Response::new(429).with("retry-after", 3600), "asks to wait 3600 s");
    says(
        |_| Response::new(429).with("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
        "asks to wait",
    );
    says(|_| Response::new(404), "has no blob");
    says(|answer| answer.fault(Fault::Stall(0)), "timed out");
    says(|answer| answer.fault(Fault::Close(0)), "connection");
    says(|answer| answer.body("short"), "it has 5 bytes");
}

#[test]
fn altered_bytes_are_caught() {
    // In a gzip header, byte 4 is a time that no checksum covers.
    let alter = |mut answer: Response| {
        answer.body[4] ^= 1;
        answer
    };
    for part in [Part::Manifest, Part::Config, Part::Layer] {
        spoiled(part, ALWAYS, alter).0.assert_code(2).assert_stderr("does not match its digest");
    }
}

#[test]
fn redirects_end() {
    let registry = Registry::start();
    registry.intercept(|request, _| Response::new(307).with("location", &request.target));
    check(&registry.reference("v1"), &[]).run().assert_code(2).assert_stderr("redirects more than");
}
