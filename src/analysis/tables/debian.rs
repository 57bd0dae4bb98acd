//! Which of Debian's packages has a library or a command, from `rules/debian-packages.txt`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use facts::base::path;

static TABLE: LazyLock<Debian> =
    LazyLock::new(|| Debian::parse(include_str!("../../../rules/debian-packages.txt")));

#[derive(Default)]
pub struct Debian {
    /// The oldest first.
    pub releases: Vec<DebianRelease>,
    /// By the stem of a soname, or by a command with a slash before it.
    files: FxHashMap<&'static str, Vec<DebianFile>>,
}

pub struct DebianRelease {
    pub number: u32,
    pub codename: &'static str,
    /// All of its libraries are listed.
    pub is_whole: bool,
}

pub struct DebianFile {
    pub name: &'static str,
    pub package: &'static str,
    releases: &'static str,
}

impl DebianFile {
    pub fn is_in(&self, release: u32) -> bool {
        self.releases.split(',').any(|number| number.parse() == Ok(release))
    }
}

impl Debian {
    pub fn table() -> &'static Self {
        &TABLE
    }

    fn parse(text: &'static str) -> Self {
        let mut table = Self::default();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split(' ');
            let (Some(package), Some(releases)) = (words.next(), words.next()) else { continue };
            if let Some(codename) = package.strip_prefix('=') {
                let (number, is_whole) = (releases.parse().unwrap_or(0), words.next().is_some());
                table.releases.push(DebianRelease { number, codename, is_whole });
            }
            for name in words {
                table.files.entry(key(name)).or_default().push(DebianFile {
                    name,
                    package,
                    releases,
                });
            }
        }
        table
    }

    /// All versions of a library in all releases, or all places of a command.
    pub fn kin(&self, name: &str) -> &[DebianFile] {
        self.files.get(key(name)).map_or(&[], Vec::as_slice)
    }
}

fn key(name: &str) -> &str {
    path::split_soname(name).map_or(name, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(name: &str, release: u32) -> Option<&'static str> {
        let mut kin = Debian::table().kin(name).iter();
        kin.find(|file| file.name == name && file.is_in(release)).map(|file| file.package)
    }

    #[test]
    fn names_that_no_rule_of_thumb_gives_are_known() {
        assert_eq!(package("libharfbuzz.so.0", 12), Some("libharfbuzz0b"));
        assert_eq!(package("libpython3.11.so.1.0", 12), Some("libpython3.11"));
        assert_eq!(package("libglib-2.0.so.0", 13), Some("libglib2.0-0t64"));
        assert_eq!(package("libavcodec.so.59", 12), Some("libavcodec59"));
        assert_eq!(package("libavcodec.so.61", 12), None);
        assert_eq!(package("/git", 12), Some("git"));
    }
}
