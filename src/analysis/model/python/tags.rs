//! What an interpreter is, and what an extension's file name says it is built for.

use std::fmt;

use facts::base::version::Version;
use facts::elf::Abi;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Build {
    /// Absent for the stable ABI, which every version loads.
    pub version: Option<Version>,
    /// The first version that looks for a file with this tag of the stable ABI.
    pub since: Option<Version>,
    pub is_free_threaded: bool,
    /// Only an extension's name tells this, so it does not decide what an interpreter imports.
    pub is_debug: bool,
    pub is_musl: Option<bool>,
    pub abi: Option<Abi>,
}

impl Build {
    /// From a name such as `python3.13t`.
    pub fn of_name(name: &str) -> Option<Self> {
        let version = Version::leading(name.strip_prefix("python")?)
            .filter(|version| version.part(1).is_some())?;
        Some(Self {
            version: Some(version.major_minor()),
            is_free_threaded: name.trim_end_matches('d').ends_with('t'),
            ..Self::default()
        })
    }

    /// Splits `_core.cpython-311-x86_64-linux-gnu.so` into `_core` and its build.
    pub fn of_extension(file_name: &str) -> Option<(&str, Self)> {
        let stem = file_name.strip_suffix(".so")?;
        let (module, tag) = stem.split_once('.').unwrap_or((stem, "abi3"));
        let mut build = Self::default();
        let mut words = tag.split('-');
        match words.next()? {
            _ if tag == "abi3" => {}
            "abi3" | "abi3t" => build.since = Some(Version::new(3, 15)),
            "cpython" => {
                let number = words.next()?;
                let digits = number.trim_end_matches(char::is_alphabetic);
                build.version =
                    Some(Version::new(digits.get(..1)?.parse().ok()?, digits[1..].parse().ok()?));
                build.is_free_threaded = number.contains('t');
                build.is_debug = number.contains('d');
            }
            _ => return None,
        }
        build.abi = words.next().and_then(Abi::from_oci);
        // Before 3.11, builds for musl were tagged `gnu` too.
        let is_old = build.version.as_ref().is_some_and(|version| *version < Version::new(3, 11));
        let is_musl = words.next_back().map(|libc| libc.starts_with("musl"));
        build.is_musl = is_musl.filter(|&is_musl| is_musl || !is_old);
        Some((module, build))
    }

    /// An interpreter of unknown version is not.
    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.version.as_ref().is_some_and(|version| *version >= Version::new(major, minor))
    }

    /// Whether this interpreter imports such an extension.
    pub fn imports(&self, extension: &Self) -> bool {
        fn agree<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        let versions_agree = agree(&self.version, &extension.version)
            && (extension.version.is_none() || self.is_free_threaded == extension.is_free_threaded);
        let is_too_old = self
            .version
            .as_ref()
            .zip(extension.since.as_ref())
            .is_some_and(|(own, since)| own < since);
        versions_agree
            && !is_too_old
            && agree(&self.is_musl, &extension.is_musl)
            && agree(&self.abi, &extension.abi)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Python")?;
        if let Some(version) = &self.version {
            write!(f, " {version}{}", if self.is_free_threaded { "t" } else { "" })?;
        }
        if let Some(since) = &self.since {
            write!(f, " {since} or later")?;
        }
        if let Some(is_musl) = self.is_musl {
            write!(f, " with {}", if is_musl { "musl" } else { "glibc" })?;
        }
        self.abi.map_or(Ok(()), |abi| write!(f, " on {}", abi.name()))
    }
}
