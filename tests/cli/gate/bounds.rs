//! No image, client or reader of the log takes the gate down.

use std::io::Write;
use std::net::TcpStream;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use super::start;
use crate::servers::{MISSING_SYMBOL, Registry, Stored, fixed, shadowed};
use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Holds each download of a blob back until the sender is dropped. The receiver hears of each.
fn stall(registry: &Registry, blob: String) -> (mpsc::Receiver<()>, mpsc::Sender<()>) {
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
    let released = Mutex::new(released);
    registry.intercept(move |request, usual| {
        if request.gets(&blob) {
            arrive.send(()).ok();
            released.lock().unwrap().recv_timeout(PATIENCE).ok();
        }
        usual()
    });
    (arrived, release)
}

#[test]
fn a_check_that_needs_too_much_memory_is_refused() {
    let (gate, registry, sound) = start(&fixed(), &["--check-memory", "150MiB"]);
    let copies: String = (0..50_000).map(|n| format!("b{n} = list(a)\n")).collect();
    let source = format!("a = [{}]\n{copies}", "'x', ".repeat(4000));
    let greedy = Stored::of(&Image::python().running(&source));
    registry.put_blobs(&greedy);
    let denial = gate.put("greedy", &greedy.bytes()).denial();
    assert!(denial.contains("more memory than the gate's bound of 150.0 MiB"), "{denial}");
    assert_eq!(gate.put("sound", &sound.bytes()).status, 201);
    assert_eq!(gate.stop()[0]["verdict"], "unchecked");
}

#[test]
fn a_check_that_takes_too_long_is_refused_while_others_go_on() {
    let (gate, registry, sound) = start(&fixed(), &["--check-time", "15", "--max-checks", "1"]);
    let slow = Stored::of(&fixed().file("/slow", "0"));
    registry.put_blobs(&slow);
    let (arrived, release) = stall(&registry, slow.layers().pop().unwrap());
    thread::scope(|scope| {
        let stalled = scope.spawn(|| gate.put("slow", &slow.bytes()));
        arrived.recv_timeout(PATIENCE).unwrap();
        assert_eq!(gate.put("sound", &sound.bytes()).status, 201);
        let denial = stalled.join().unwrap().denial();
        assert!(denial.contains("longer than the gate's bound of 15 s"), "{denial}");
    });
    drop(release);
    assert_eq!(gate.stop()[0]["reference"], "sound");
}

#[test]
fn a_check_whose_client_gave_up_spares_the_next_push_the_download() {
    let (gate, registry, stored) = start(&shadowed(), &[]);
    let (arrived, release) = stall(&registry, stored.layers().pop().unwrap());
    let (mut client, manifest) = (TcpStream::connect(&gate.address).unwrap(), stored.bytes());
    let head = format!(
        "PUT /v2/team/app/manifests/v1 HTTP/1.1\r\nhost: a\r\ncontent-length: {}\r\n\r\n",
        manifest.len()
    );
    client.write_all(&[head.as_bytes(), &manifest].concat()).unwrap();
    arrived.recv_timeout(PATIENCE).unwrap();
    drop((client, release));
    while !gate.get("/metrics").text().contains("verdict=\"failed\"} 1") {
        thread::sleep(Duration::from_millis(20));
    }
    registry.server.take_log();
    assert!(gate.put("v1", &manifest).denial().contains(MISSING_SYMBOL));
    assert_eq!(registry.downloads(&stored), [""; 0]);
}

#[test]
fn a_full_queue_still_takes_the_manifest_of_an_image() {
    let (gate, _registry, stored) = start(&fixed(), &[]);
    let padded = [stored.bytes(), vec![b' '; 3 << 20]].concat();
    // Each sends all but the last byte of the largest manifest, until no room is left for another.
    let mut hogs = Vec::new();
    let refusal = loop {
        let mut hog = TcpStream::connect(&gate.address).unwrap();
        let head = format!(
            "PUT /v2/team/app/manifests/v1 HTTP/1.1\r\nhost: a\r\ncontent-length: {}\r\n\r\n",
            4 << 20
        );
        hog.write_all(&[head.into_bytes(), vec![b' '; (4 << 20) - 1]].concat()).ok();
        hogs.push(hog);
        assert!(hogs.len() < 40, "the queue never filled");
        if hogs.len() >= 16 {
            let answer = gate.put("padded", &padded);
            if answer.status != 201 {
                break answer;
            }
        }
    };
    assert_eq!((refusal.status, refusal.header("retry-after")), (503, Some("10")));
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
}

#[test]
fn pushes_go_on_while_nothing_reads_the_log() {
    // The pipe of the log is only read once the gate has stopped, and holds 64 KiB.
    let (gate, _registry, stored) = start(&Image::glibc().cmd(&[&"/long".repeat(150)]), &[]);
    for _ in 0..45 {
        assert!(gate.put("v1", &stored.bytes()).denial().contains("broken-entrypoint"));
    }
    let log = gate.stop();
    assert!(log.len() == 45 && serde_json::to_string(&log).unwrap().len() > 65_536);
}

#[test]
fn a_check_uses_the_configuration_that_the_gate_started_with() {
    let config = text_file("[[ignore]]\nrule = 'missing-symbol'\nreason = 'a test'\n");
    let (gate, _registry, stored) = start(&shadowed(), &["--config", config.to_str().unwrap()]);
    drop(config);
    assert_eq!(gate.put("v1", &stored.bytes()).status, 201);
}
