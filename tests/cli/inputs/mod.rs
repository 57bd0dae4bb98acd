//! Every kind of input gives the same facts, or a clear refusal.

mod archives;
mod elf;
mod limits;
mod roots;
mod singularity;
mod tar;

use crate::support::{Elf, Image, Layer, Report};

/// Needs `/lib/x86_64-linux-gnu/libx.so.1`, which a test supplies in some way.
fn needing_libx() -> Image {
    let app = Elf::program().needs("libx.so.1").calls("x");
    Image::glibc().layer(Layer::new().executable("/usr/bin/app", app)).cmd(&["app"])
}

const LIBX: &str = "lib/x86_64-linux-gnu/libx.so.1";

fn libx() -> Vec<u8> {
    Elf::library("libx.so.1").defines("x").build()
}

/// What must not depend on the kind of input.
fn essence(report: &Report) -> Vec<String> {
    let line = |f: &crate::support::Finding| {
        format!("{} {} {} {:?} {:?}", f.rule, f.severity, f.message, f.files, f.roots)
    };
    report.findings.iter().map(line).collect()
}

/// A ustar header. The size need not be true.
fn header(name: &str, kind: u8, size: u64, link: &str) -> Vec<u8> {
    let mut header = ::tar::Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.as_old_mut().linkflag = [kind];
    header.set_size(size);
    header.set_mode(0o755);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn member(name: &str, kind: u8, data: &[u8]) -> Vec<u8> {
    let mut member = [&header(name, kind, data.len() as u64, ""), data].concat();
    member.resize(member.len().next_multiple_of(512), 0);
    member
}

fn pax(records: &[(&str, &str)]) -> Vec<u8> {
    let record = |(key, value): &(&str, &str)| {
        let body = format!(" {key}={value}\n");
        let len = (body.len()..).find(|len| len.to_string().len() + body.len() == *len).unwrap();
        format!("{len}{body}")
    };
    member("pax", b'x', records.iter().map(record).collect::<String>().as_bytes())
}

/// An OCI layout that is put together blob by blob.
struct Layout(tempfile::TempDir);

impl Layout {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(directory.path().join("blobs/sha256")).unwrap();
        std::fs::write(directory.path().join("oci-layout"), "{}").unwrap();
        Self(directory)
    }

    fn arg(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn file(&self, descriptor: &serde_json::Value) -> std::path::PathBuf {
        self.0.path().join("blobs").join(descriptor["digest"].as_str().unwrap().replace(':', "/"))
    }

    fn blob(&self, kind: &str, bytes: impl AsRef<[u8]>) -> serde_json::Value {
        let (bytes, kind) = (bytes.as_ref(), format!("application/vnd.oci.image.{kind}"));
        let descriptor = serde_json::json!({ "mediaType": kind, "digest": crate::support::digest(bytes), "size": bytes.len() });
        std::fs::write(self.file(&descriptor), bytes).unwrap();
        descriptor
    }

    /// A manifest whose command is `app`.
    fn manifest(&self, architecture: &str, layers: &[&[u8]]) -> serde_json::Value {
        let ids: Vec<_> = layers.iter().map(|layer| crate::support::digest(layer)).collect();
        let config = serde_json::json!({ "architecture": architecture, "os": "linux", "config": { "Cmd": "app", "Env": null }, "rootfs": { "type": "layers", "diff_ids": ids } });
        let layers: Vec<_> = layers.iter().map(|layer| self.blob("layer.v1.tar", layer)).collect();
        let manifest = serde_json::json!({ "schemaVersion": 2, "config": self.blob("config.v1+json", config.to_string()), "layers": layers });
        self.blob("manifest.v1+json", manifest.to_string())
    }

    fn index(self, manifests: &[serde_json::Value]) -> Self {
        let index = serde_json::json!({ "schemaVersion": 2, "manifests": manifests });
        std::fs::write(self.0.path().join("index.json"), index.to_string()).unwrap();
        self
    }
}

fn base_tar() -> Vec<u8> {
    Layer::glibc().executable("/usr/bin/app", Elf::program().needs("libx.so.1").calls("x")).tar()
}

/// Checks `needing_libx` with one more layer, whose stored bytes are given.
fn with_layer(blob: &[u8]) -> crate::support::Outcome {
    let layout = Layout::new();
    let manifest = layout.manifest("amd64", &[&base_tar(), blob]);
    crate::support::loadline(&["check", layout.index(&[manifest]).arg(), "--format", "json"])
}
