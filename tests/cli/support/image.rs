//! Assembles layers and a configuration into each kind of image file.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Layer, Library, Outcome, Report, Tree, loadline, snapshot};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MEDIA_TYPE: &str = "application/vnd.oci.image";

#[derive(Clone, Copy, Debug)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// Tagged `latest`.
    OciLayout,
    OciArchive,
    /// As `docker save` wrote before version 25: plain layers, with the manifest last.
    DockerArchive,
    /// The merged files alone, without the configuration.
    Directory,
}

#[derive(Clone)]
#[must_use]
pub struct Image {
    layers: Vec<Layer>,
    config: Value,
    env: Vec<String>,
    architecture: String,
    compression: Compression,
}

/// An image on disk, deleted on drop.
pub struct StoredImage {
    path: String,
    _directory: TempDir,
}

impl Compression {
    pub fn compress(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::None => bytes.into(),
            Self::Zstd => zstd::encode_all(bytes, 1).unwrap(),
            Self::Gzip => {
                let mut gzip = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
                gzip.write_all(bytes).unwrap();
                gzip.finish().unwrap()
            }
        }
    }
}

impl Image {
    /// An empty image for amd64, with gzip layers.
    pub fn new() -> Self {
        Self {
            layers: vec![],
            config: json!({}),
            env: vec![],
            architecture: "amd64".into(),
            compression: Compression::Gzip,
        }
    }

    /// `Layer::glibc` and the usual `PATH`.
    pub fn glibc() -> Self {
        Self::new().layer(Layer::glibc()).env("PATH", PATH)
    }

    /// `Layer::musl` and the usual `PATH`.
    pub fn musl() -> Self {
        Self::new().layer(Layer::musl()).env("PATH", PATH)
    }

    pub fn layer(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }

    /// Sets a variable, replacing any earlier value.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.retain(|variable| variable.split('=').next() != Some(name));
        self.env.push(format!("{name}={value}"));
        let env = json!(self.env);
        self.config("Env", env)
    }

    pub fn entrypoint(self, words: &[&str]) -> Self {
        self.config("Entrypoint", json!(words))
    }

    pub fn cmd(self, words: &[&str]) -> Self {
        self.config("Cmd", json!(words))
    }

    pub fn user(self, user: &str) -> Self {
        self.config("User", json!(user))
    }

    pub fn workdir(self, directory: &str) -> Self {
        self.config("WorkingDir", json!(directory))
    }

    /// Sets any field of the `config` object, such as `Labels`.
    pub fn config(mut self, field: &str, value: Value) -> Self {
        self.config[field] = value;
        self
    }

    pub fn architecture(self, architecture: &str) -> Self {
        Self { architecture: architecture.into(), ..self }
    }

    pub fn compression(self, compression: Compression) -> Self {
        Self { compression, ..self }
    }

    /// `StoredImage::check` on an OCI layout.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Report {
        self.write(Format::OciLayout).check(arguments)
    }

    /// `StoredImage::ldd` on an OCI layout.
    #[track_caller]
    pub fn ldd(&self, program: &str) -> Vec<Library> {
        self.write(Format::OciLayout).ldd(program)
    }

    /// `StoredImage::run` on an OCI layout.
    pub fn run(&self, command: &str, arguments: &[&str]) -> Outcome {
        self.write(Format::OciLayout).run(command, arguments)
    }

    pub fn write(&self, format: Format) -> StoredImage {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("image");
        match format {
            Format::OciLayout => Tree::new(&path).apply(&self.oci_files()),
            Format::OciArchive => fs::write(&path, self.oci_files().tar()).unwrap(),
            Format::DockerArchive => fs::write(&path, self.docker_files().tar()).unwrap(),
            Format::Directory => {
                let tree = Tree::new(&path);
                self.layers.iter().for_each(|layer| tree.apply(layer));
            }
        }
        StoredImage { path: path.to_str().unwrap().into(), _directory: directory }
    }

    fn config_blob(&self, tars: &[Vec<u8>]) -> Vec<u8> {
        let diff_ids: Vec<_> = tars.iter().map(|tar| digest(tar)).collect();
        let step = |layer: &Layer| match &layer.created_by {
            Some(step) => json!({ "created_by": step }),
            None => json!({}),
        };
        let config = json!({
            "architecture": self.architecture,
            "os": "linux",
            "config": self.config,
            "rootfs": { "type": "layers", "diff_ids": diff_ids },
            "history": self.layers.iter().map(step).collect::<Vec<_>>(),
        });
        config.to_string().into()
    }

    fn oci_files(&self) -> Layer {
        let tars: Vec<_> = self.layers.iter().map(Layer::tar).collect();
        let mut files = Layer::new();
        let mut blob = |kind: &str, bytes: Vec<u8>| {
            let (digest, size) = (digest(&bytes), bytes.len());
            let path = format!("blobs/{}", digest.replace(':', "/"));
            files = std::mem::take(&mut files).file(&path, bytes);
            json!({ "mediaType": format!("{MEDIA_TYPE}.{kind}"), "digest": digest, "size": size })
        };
        let layer_kind = match self.compression {
            Compression::None => "layer.v1.tar",
            Compression::Gzip => "layer.v1.tar+gzip",
            Compression::Zstd => "layer.v1.tar+zstd",
        };
        let layers: Vec<_> =
            tars.iter().map(|tar| blob(layer_kind, self.compression.compress(tar))).collect();
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": format!("{MEDIA_TYPE}.manifest.v1+json"),
            "config": blob("config.v1+json", self.config_blob(&tars)),
            "layers": layers,
        });
        let mut manifest = blob("manifest.v1+json", manifest.to_string().into());
        manifest["annotations"] = json!({ "org.opencontainers.image.ref.name": "latest" });
        files
            .file("index.json", json!({ "schemaVersion": 2, "manifests": [manifest] }).to_string())
            .file("oci-layout", r#"{"imageLayoutVersion":"1.0.0"}"#)
    }

    fn docker_files(&self) -> Layer {
        let tars: Vec<_> = self.layers.iter().map(Layer::tar).collect();
        let config = self.config_blob(&tars);
        let config_name = format!("{}.json", sha256(&config));
        let names: Vec<_> = tars.iter().map(|tar| format!("{}/layer.tar", sha256(tar))).collect();
        let manifest = json!([{ "Config": config_name, "RepoTags": null, "Layers": names }]);
        let files =
            names.iter().zip(tars).fold(Layer::new(), |all, (name, tar)| all.file(name, tar));
        files.file(&config_name, config).file("manifest.json", manifest.to_string())
    }
}

impl StoredImage {
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// The path as a command-line argument.
    pub fn arg(&self) -> &str {
        &self.path
    }

    /// Runs `loadline COMMAND IMAGE ARGUMENTS...`.
    pub fn run(&self, command: &str, arguments: &[&str]) -> Outcome {
        loadline(&[&[command, self.arg()], arguments].concat())
    }

    /// Runs `loadline check` for its JSON report.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Report {
        snapshot::text_report_of_a_rules_case(self, arguments);
        self.run("check", &[&["--format", "json"], arguments].concat()).report()
    }

    /// Runs `loadline ldd` for its list of libraries.
    #[track_caller]
    pub fn ldd(&self, program: &str) -> Vec<Library> {
        self.run("ldd", &[program, "--format", "json"]).libraries()
    }
}

/// `sha256:` and the hash, as OCI writes it.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
