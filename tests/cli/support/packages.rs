//! A stand-in for Python, and the records that pip, conda and dpkg keep of what they install.

use serde_json::json;

use super::layer::Content;
use super::{Elf, Image, Layer};

pub const SITE: &str = "/usr/local/lib/python3.11/site-packages";
/// How the names of extensions for `Layer::python` end.
pub const TAG: &str = "cpython-311-x86_64-linux-gnu.so";

#[derive(Clone)]
#[must_use]
pub struct Wheel {
    name: String,
    version: String,
    requires: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
}

impl Wheel {
    pub fn new(name: &str, version: &str) -> Self {
        Self { name: name.into(), version: version.into(), requires: vec![], files: vec![] }
    }

    /// One of NVIDIA's wheels, with libraries in `nvidia/{directory}/lib`.
    pub fn nvidia<'a>(
        name: &str,
        version: &str,
        directory: &str,
        libraries: impl IntoIterator<Item = &'a Elf>,
    ) -> Self {
        libraries.into_iter().fold(Self::new(name, version), |wheel, elf| {
            wheel.file(&format!("nvidia/{directory}/lib/{}", elf.soname.as_ref().unwrap()), elf)
        })
    }

    /// PyTorch for a CUDA version or for the CPU, whose import loads `library` from `torch/lib`.
    pub fn torch(version: &str, cuda: Option<&str>, library: Elf) -> Self {
        let soname = library.soname.clone().unwrap();
        let cuda = cuda.map_or("None".into(), |cuda| format!("'{cuda}'"));
        Self::new("torch", version)
            .core("torch._C", Elf::module().needs(&soname).rpath("$ORIGIN/lib"))
            .file("torch/version.py", format!("cuda: Optional[str] = {cuda}\n"))
            .file(&format!("torch/lib/{soname}"), library)
    }

    pub fn requires(mut self, requirement: &str) -> Self {
        self.requires.push(requirement.into());
        self
    }

    /// Adds or replaces a file, by its path below `site-packages`.
    pub fn file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.retain(|(known, _)| known != path);
        self.files.push((path.into(), bytes.into()));
        self
    }

    /// An extension such as `gizmo._io`, which nothing imports.
    pub fn extension(self, module: &str, elf: Elf) -> Self {
        let name = module.rsplit('.').next().unwrap();
        let path = format!("{}.{TAG}", module.replace('.', "/"));
        self.file(&path, elf.defines(&format!("PyInit_{name}")))
    }

    /// An extension that importing its top-level package imports.
    pub fn core(self, module: &str, elf: Elf) -> Self {
        let top = module.split('.').next().unwrap();
        self.extension(module, elf)
            .file(&format!("{top}/__init__.py"), format!("import {module}\n"))
    }

    pub fn install_in(&self, site: &str) -> Layer {
        let info = format!("{site}/{}-{}.dist-info", self.name.replace('-', "_"), self.version);
        let mut metadata = format!("Name: {}\nVersion: {}\n", self.name, self.version);
        self.requires.iter().for_each(|wanted| metadata.extend(["Requires-Dist: ", wanted, "\n"]));
        let (mut layer, mut record) = (Layer::new(), String::new());
        for (path, bytes) in &self.files {
            record += &format!("{path},sha256=,{}\n", bytes.len());
            layer = layer.file(&format!("{site}/{path}"), bytes.clone());
        }
        layer
            .file(&format!("{info}/METADATA"), metadata)
            .file(&format!("{info}/RECORD"), record)
            .created_by(&format!("RUN pip install {}", self.name))
    }
}

impl Layer {
    /// Python 3.11 for glibc, with an empty `site-packages`.
    pub fn python(prefix: &str) -> Self {
        Self::python_from(prefix, Elf::program().needs("libc.so.6"))
    }

    pub fn python_from(prefix: &str, interpreter: Elf) -> Self {
        Self::new()
            .executable(&format!("{prefix}/bin/python3.11"), interpreter.defines("PyLong_FromLong"))
            .symlink(&format!("{prefix}/bin/python3"), "python3.11")
            .symlink(&format!("{prefix}/bin/python"), "python3.11")
            .dir(&format!("{prefix}/lib/python3.11/lib-dynload"))
            .dir(&format!("{prefix}/lib/python3.11/site-packages"))
    }

    /// Records the entries so far as a package of dpkg's.
    pub fn owned_by_dpkg(self, package: &str) -> Self {
        let list: String = self.paths().flat_map(|path| ["/", path, "\n"]).collect();
        self.file(&format!("/var/lib/dpkg/info/{package}:amd64.list"), list)
    }

    /// Records the entries so far as a package in a conda environment.
    pub fn owned_by_conda(self, prefix: &str, package: &str) -> Self {
        let files: Vec<_> = self.paths().map(|path| &path[prefix.len()..]).collect();
        let record = json!({ "name": package, "version": "1.0", "build": "0", "files": files });
        self.file(&format!("{prefix}/conda-meta/{package}-1.0-0.json"), record.to_string())
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        let files =
            self.entries.iter().filter(|entry| !matches!(entry.content, Content::Directory));
        files.map(|entry| entry.path.as_str())
    }
}

impl Image {
    /// `Image::glibc`, with Python in `/usr/local` as layer 1.
    pub fn python() -> Self {
        Self::glibc().layer(Layer::python("/usr/local"))
    }

    /// Adds a layer that installs the wheel in `SITE`.
    pub fn wheel(self, wheel: Wheel) -> Self {
        self.layer(wheel.install_in(SITE))
    }
}
