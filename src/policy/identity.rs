//! What makes a finding the same one in another build: not its layer, its wording or its order.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::digest::{Algorithm, Digest};
use crate::base::text;
use crate::finding::Finding;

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
    /// One file can lack code for several GPUs, and only the message tells those findings apart.
    gpu: Option<String>,
}

impl Key {
    pub fn new(rule: &str, subject: &str, message: &str) -> Self {
        let words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_arch =
            |word: &&str| word.strip_prefix("sm_").is_some_and(|n| n.parse::<u16>().is_ok());
        let gpu = words.into_iter().find(is_arch).map(str::to_owned);
        Self { rule: rule.to_owned(), subject: steady(subject), gpu }
    }
}

/// The name as it comes back from a stored report, and a path without its volatile parts.
fn steady(name: &str) -> String {
    let name = text::inert(name).replace('\u{a0}', " ");
    match VOLATILE.as_ref().filter(|_| name.starts_with('/')) {
        Some(volatile) => volatile.replace_all(&name, "$1$2$3$4").into_owned(),
        None => name,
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
    let Key { rule, subject, gpu } = Key::new(finding.rule, &finding.subject, &finding.message);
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

    #[test]
    fn each_gpu_is_a_finding_of_its_own() {
        let key = |message| Key::new("no-kernel-image", "/app", message);
        assert_eq!(key("app 1.0 has none for H100 (sm_90)"), key("app 2.0 has none for sm_90"));
        assert_ne!(key("app has none for sm_90"), key("app has none for sm_120"));
    }
}
