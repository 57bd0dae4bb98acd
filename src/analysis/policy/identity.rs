//! What makes a finding the same one in another build: not its layer, its wording or its order.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::finding::Finding;
use facts::base::digest::{Algorithm, Digest};
use facts::base::text;

/// The parts of a path that an upgrade changes: Python's version, auditwheel's hash, and what
/// follows a library's major version.
static VOLATILE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let library = r"(?:-[0-9a-f]{8})?(\.so\.\d+)(?:\.\d+)*$|-[0-9a-f]{8}(\.)";
    Regex::new(&format!(r"(python3)\.\d+|(cpython-3)\d+|{library}")).ok()
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    rule: String,
    subject: String,
    /// One file can lack code for several GPUs, and each is a finding of its own.
    gpu: Option<String>,
}

impl Key {
    pub fn new(rule: &str, subject: &str, gpu: Option<&str>) -> Self {
        Self { rule: rule.to_owned(), subject: steady(subject), gpu: gpu.map(str::to_owned) }
    }
}

/// The name as it comes back from a stored report, and a path without its volatile parts.
fn steady(name: &str) -> String {
    let name = text::inert(name).replace('\u{a0}', " ");
    match &*VOLATILE {
        Some(volatile) if name.starts_with('/') => {
            volatile.replace_all(&name, "$1$2$3$4").into_owned()
        }
        _ => name,
    }
}

/// A broken program, or the Python package of a broken module: modules come and go with releases.
pub fn victim(root: &str) -> String {
    let inside =
        ["/site-packages/", "/dist-packages/"].iter().find_map(|site| root.split_once(site));
    steady(inside.and_then(|(_, rest)| rest.split(['/', '.']).next()).unwrap_or(root))
}

/// Names a finding for other programs. Stored reports are compared by their fields, never by this.
pub fn fingerprint(finding: &Finding) -> String {
    let arch = finding.gpu().map(|arch| arch.to_string());
    let Key { rule, subject, gpu } = Key::new(finding.rule, finding.identity(), arch.as_deref());
    let identity = [rule, subject, gpu.unwrap_or_default()].join("\0");
    Digest::of(Algorithm::Sha256, identity.as_bytes()).hex()[..32].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upgrades_leave_a_path_the_same() {
        assert_eq!(
            steady("/lib/python3.11/a.cpython-311.so/libgomp-a34b3233.so.1.0.0"),
            steady("/lib/python3.12/a.cpython-312.so/libgomp-0123abcd.so.1.2")
        );
        assert_ne!(steady("libnvrtc.so.11.1"), steady("libnvrtc.so.11.2"));
        assert_ne!(steady("/lib/libcudart.so.11"), steady("/lib/libcudart.so.12"));
    }
}
