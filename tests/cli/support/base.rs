//! Tiny stand-ins for base images. They look right to a reader of files, but cannot run.

use super::{Elf, GLIBC_LOADER, Layer, MUSL_LOADER};

const PASSWD: &str = "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n";
const GROUP: &str = "root:x:0:\nnogroup:x:65534:\n";
const LIBC_FUNCTIONS: [&str; 6] = ["malloc", "free", "puts", "exit", "dlopen", "dlsym"];

impl Layer {
    /// Like Debian 12 with glibc 2.36, but `/lib` and `/bin` are real directories and there is no
    /// `ld.so.cache`.
    pub fn glibc() -> Self {
        Self::glibc_2(36)
    }

    /// The same with glibc 2.`minor`.
    pub fn glibc_2(minor: u32) -> Self {
        let release = format!("(Debian GLIBC 2.{minor}-1) stable release version 2.{minor}.\n");
        let versioned = |soname| {
            let first = Elf::library(soname).defines_version("GLIBC_2.2.5");
            (3..=minor).fold(first, |elf, minor| elf.defines_version(&format!("GLIBC_2.{minor}")))
        };
        let loader = versioned("ld-linux-x86-64.so.2")
            .string("/lib/x86_64-linux-gnu/\0/usr/lib/x86_64-linux-gnu/\0/lib/\0/usr/lib/")
            .string("lib/x86_64-linux-gnu")
            .string(&format!("ld.so {release}"));
        let libc = LIBC_FUNCTIONS
            .iter()
            .fold(versioned("libc.so.6"), |elf, name| elf.defines_versioned(name, "GLIBC_2.2.5"))
            .needs("ld-linux-x86-64.so.2")
            .string(&format!("GNU C Library {release}"));
        Self::skeleton(&Elf::program().needs("libc.so.6"))
            .dir("/lib64")
            .dir("/lib/x86_64-linux-gnu")
            .dir("/usr/lib/x86_64-linux-gnu")
            .executable(GLIBC_LOADER, loader)
            .executable("/lib/x86_64-linux-gnu/libc.so.6", libc)
            .file("/etc/debian_version", "12.5\n")
            .file("/etc/os-release", "ID=debian\nVERSION_ID=\"12\"\n")
    }

    /// Like Alpine.
    pub fn musl() -> Self {
        const LIBC: &str = "libc.musl-x86_64.so.1";
        let libc = LIBC_FUNCTIONS
            .iter()
            .fold(Elf::library(LIBC), |elf, name| elf.defines(name))
            .defines("__libc_start_main")
            .defines_data("stdin");
        Self::skeleton(&Elf::program().interpreter(MUSL_LOADER).needs(LIBC))
            .executable(MUSL_LOADER, libc)
            .symlink(&format!("/lib/{LIBC}"), "ld-musl-x86_64.so.1")
            .file("/etc/alpine-release", "3.20.0\n")
            .file("/etc/os-release", "ID=alpine\nVERSION_ID=3.20.0\n")
    }

    fn skeleton(program: &Elf) -> Self {
        ["/bin", "/etc", "/lib", "/usr", "/usr/bin", "/usr/lib"]
            .iter()
            .fold(Self::new(), |layer, path| layer.dir(path))
            .executable("/bin/sh", program)
            .executable("/usr/bin/env", program)
            .file("/etc/passwd", PASSWD)
            .file("/etc/group", GROUP)
            .created_by("ADD rootfs.tar /")
    }
}
