//! What was fixed when glibc's loader was built.
//!
//! Each distribution chooses its own default directories. They are in the loader's data, so
//! reading them there is right for distributions that no table knows.

use std::sync::LazyLock;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::cpu::CpuLevel;
use crate::base::text;
use crate::base::version::Version;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LoaderBuild {
    pub default_dirs: Vec<String>,
    pub cache_path: Option<String>,
    /// Stated from 2.33 on.
    pub release: Option<Version>,
}

pub fn is_loader(soname: &str) -> bool {
    ["ld-linux", "ld64.so.", "ld.so."].iter().any(|prefix| soname.starts_with(prefix))
}

/// A glibc that is built for a later level has a message for each level that it tests as it starts.
pub fn cpu_level(file: &[u8]) -> CpuLevel {
    let tests =
        |level: &CpuLevel| memmem::find(file, format!("CPU does not support {level}").as_bytes());
    CpuLevel::ALL.into_iter().rfind(|level| tests(level).is_some()).unwrap_or_default()
}

pub fn read(file: &[u8]) -> LoaderBuild {
    static RELEASE: LazyLock<memmem::Finder> =
        LazyLock::new(|| memmem::Finder::new(" release version "));
    let strings = || file.split(|&byte| byte == 0);
    let is_path =
        |string: &[u8]| string.starts_with(b"/") && string.iter().all(u8::is_ascii_graphic);
    let is_library_dir = |string: &&[u8]| {
        is_path(string) && string.ends_with(b"/") && memmem::find(string, b"/lib").is_some()
    };
    // `system_dirs` is one run of strings, each with a slash at both ends.
    let run = strings().map(without_code).skip_while(|string| !is_library_dir(string));
    let run = run.take_while(is_library_dir);
    LoaderBuild {
        default_dirs: run.map(|dir| text::decode(&dir[..dir.len() - 1])).collect(),
        cache_path: strings()
            .find(|string| is_path(string) && string.ends_with(b"/ld.so.cache"))
            .map(text::decode),
        release: RELEASE
            .find(file)
            .and_then(|at| Version::leading(&text::decode_c(&file[at + RELEASE.needle().len()..]))),
    }
}

/// On 32-bit Arm, the first string follows the last instruction with no zero between them.
fn without_code(string: &[u8]) -> &[u8] {
    let start = string.iter().rposition(|byte| !byte.is_ascii_graphic()).map_or(0, |at| at + 1);
    &string[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_directory_may_follow_code() {
        let data =
            b"\0\x1e\xff/\xe1/lib/arm-linux-gnueabi/\0/usr/lib/arm-linux-gnueabi/\0/lib/\0\x17\0";
        assert_eq!(
            read(data).default_dirs,
            ["/lib/arm-linux-gnueabi", "/usr/lib/arm-linux-gnueabi", "/lib"]
        );
    }
}
