//! Which of Debian's packages has a library or a command, in the release that an image is built on.

use super::index::ImageIndex;
use crate::tables::{Debian, DebianFile};
use facts::base::path;
use facts::base::wildcard::wildcard;
use facts::packages::Distribution;

/// Where a system of Debian's family stands among Debian's releases.
#[derive(Clone, Copy)]
pub enum Standing {
    Is(u32),
    /// It was taken from Debian while this release was being made, as each Ubuntu is.
    Before(u32),
    Unknown,
}

pub fn os_release<'a>(index: &'a ImageIndex, key: &str) -> Option<&'a str> {
    let tree = &index.image.tree;
    let text = tree.text("/etc/os-release").or_else(|| tree.text("/usr/lib/os-release"))?;
    text.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim_matches('"')))
}

pub fn standing(index: &ImageIndex) -> Standing {
    let stated =
        os_release(index, "VERSION_ID").filter(|_| os_release(index, "ID") == Some("debian"));
    let version =
        stated.or(index.image.tree.text("/etc/debian_version")).unwrap_or_default().trim();
    for release in &Debian::table().releases {
        if version.split('.').next().is_some_and(|major| major.parse() == Ok(release.number)) {
            return Standing::Is(release.number);
        } else if version.strip_suffix("/sid") == Some(release.codename) {
            return Standing::Before(release.number);
        }
    }
    Standing::Unknown
}

/// The rows for a soname, which may be a pattern, or for a command after a slash.
pub fn rows(name: &str) -> impl Iterator<Item = &'static DebianFile> {
    let kin = Debian::table().kin(name).iter();
    kin.filter(move |file| file.name == name || (name.ends_with(".*") && wildcard(name, file.name)))
}

pub fn in_release(name: &str, release: u32) -> Option<&'static str> {
    rows(name).find(|file| file.is_in(release)).map(|file| file.package)
}

/// The name of the package, if this image is of Debian's family and the name is certain.
pub fn package(index: &ImageIndex, name: &str) -> Option<String> {
    if index.packages.distribution != Distribution::Debian {
        return None;
    }
    if let Some((stem, number)) = path::split_soname(name) {
        let mut rows = index.tables.debian_packages.iter();
        let holds = |os: &String| os_release(index, "ID") == Some(os);
        if let Some(row) =
            rows.find(|row| row.stems.matches(stem) && row.os.as_ref().is_none_or(holds))
        {
            return Some(row.name.replace("{so}", number));
        }
    }
    let package = match standing(index) {
        Standing::Is(release) => in_release(name, release),
        // What is the same in the releases on both sides is the same between them. The packages that
        // got a suffix for 64-bit time had it by the first Ubuntu LTS after Debian 12.
        Standing::Before(release) => in_release(name, release).filter(|next| {
            in_release(name, release - 1)
                .is_some_and(|last| [*next, next.trim_end_matches("t64")].contains(&last))
        }),
        Standing::Unknown => None,
    };
    package.map(str::to_owned)
}
