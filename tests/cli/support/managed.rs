//! Stand-ins for the runtimes of Java and .NET, and applications for them.

use std::io::{Cursor, Write};

use super::{Elf, Image, Layer};

/// The start of a class file for a release of Java.
pub fn class(release: u8) -> Vec<u8> {
    vec![0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 44 + release, 0, 0]
}

/// One whose main class is `shop.Main`.
pub fn jar(files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    jar_with("Main-Class: shop.Main\r\n", files)
}

pub fn jar_with(manifest: &str, files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let manifest = ("META-INF/MANIFEST.MF", manifest.as_bytes().to_vec());
    for (name, bytes) in [&manifest].into_iter().chain(files) {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

impl Image {
    /// Java 17, which runs `/app/app.jar`.
    pub fn java(jar: Vec<u8>) -> Self {
        let runtime = Layer::new()
            .executable("/opt/java/bin/java", Elf::program())
            .file("/opt/java/release", "JAVA_VERSION=\"17.0.9\"\n");
        let image = Self::glibc().layer(runtime).env("PATH", "/opt/java/bin:/bin");
        image.file("/app/app.jar", jar).workdir("/app").cmd(&["java", "-jar", "app.jar"])
    }

    /// .NET 8, which runs `/app/job.dll` with these `runtimeOptions`. It has no ICU.
    pub fn dotnet(options: &str) -> Self {
        let home = "/usr/share/dotnet/shared/Microsoft.NETCore.App/8.0.4";
        let mut layer = Layer::new()
            .executable("/usr/share/dotnet/dotnet", Elf::program())
            .symlink("/usr/bin/dotnet", "/usr/share/dotnet/dotnet")
            .library("/usr/share/dotnet/host/fxr/8.0.4", Elf::library("libhostfxr.so"))
            .library("/usr/lib", Elf::library("libssl.so.3"))
            .file("/app/job.dll", "MZ")
            .file("/app/job.runtimeconfig.json", format!(r#"{{"runtimeOptions": {{{options}}}}}"#));
        for name in ["hostpolicy", "coreclr", "clrjit", "System.Native"] {
            layer = layer.library(home, Elf::library(&format!("lib{name}.so")));
        }
        Self::glibc().layer(layer).cmd(&["dotnet", "/app/job.dll"])
    }
}
