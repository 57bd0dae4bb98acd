//! AMD's names for what code is built for, such as `gfx90a:xnack-` and `gfx11-generic`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One kind of chip. The digits of its name are read as one hexadecimal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gfx(u16);

impl Gfx {
    /// From the three numbers of the kernel driver and of `HSA_OVERRIDE_GFX_VERSION`.
    pub fn from_version(major: u32, minor: u32, stepping: u32) -> Option<Self> {
        let is_digits = minor < 16 && stepping < 16;
        format!("gfx{major}{minor:x}{stepping:x}").parse().ok().filter(|_| is_digits)
    }

    /// Those three numbers, as in `9.0.10`.
    pub fn version(self) -> String {
        format!("{:x}.{}.{}", self.major(), self.0 >> 4 & 15, self.0 & 15)
    }

    /// Chips that differ in this have different instructions.
    pub fn major(self) -> u16 {
        self.0 >> 8
    }
}

impl FromStr for Gfx {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |digits: &&str| {
            matches!(digits.as_bytes(), [b'6'..=b'9', _, _] | [b'1', b'0'..=b'9', _, _])
        };
        let digits = text.strip_prefix("gfx").filter(is_name);
        let number = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        number.map(Self).ok_or_else(|| format!("`{text}` is not a target such as gfx942"))
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("gfx{:x}", self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Processor {
    Chip(Gfx),
    /// What several chips have in common, as in `gfx11-generic` and `gfx10-3-generic`.
    Generic {
        major: u8,
        minor: Option<u8>,
    },
    /// The runtime compiles it for the chip that it finds.
    SpirV,
}

impl FromStr for Processor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let generic = || {
            let numbers = text.strip_prefix("gfx")?.strip_suffix("-generic")?;
            Some(match numbers.split_once('-') {
                Some((major, minor)) => {
                    Self::Generic { major: major.parse().ok()?, minor: Some(minor.parse().ok()?) }
                }
                None => Self::Generic { major: numbers.parse().ok()?, minor: None },
            })
        };
        match generic() {
            Some(generic) => Ok(generic),
            None if text == "amdgcnspirv" => Ok(Self::SpirV),
            None => text.parse().map(Self::Chip),
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chip(chip) => write!(f, "{chip}"),
            Self::Generic { major, minor: None } => write!(f, "gfx{major}-generic"),
            Self::Generic { major, minor: Some(minor) } => write!(f, "gfx{major}-{minor}-generic"),
            Self::SpirV => f.write_str("amdgcnspirv"),
        }
    }
}

/// The modes of a GPU that code can insist on. `None` is either mode in code, and unknown in a GPU.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Features {
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl Features {
    /// Whether no mode is stated differently by the two.
    pub fn agree(self, other: Self) -> bool {
        let agrees = |a: Option<bool>, b: Option<bool>| a.zip(b).is_none_or(|(a, b)| a == b);
        agrees(self.sramecc, other.sramecc) && agrees(self.xnack, other.xnack)
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, mode) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = mode {
                write!(f, ":{name}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// What LLVM calls a target ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GfxTarget {
    pub processor: Processor,
    pub features: Features,
}

impl FromStr for GfxTarget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(':');
        let processor = parts.next().unwrap_or_default().parse()?;
        let mut features = Features::default();
        for part in parts {
            match part {
                "sramecc+" | "sramecc-" => features.sramecc = Some(part.ends_with('+')),
                "xnack+" | "xnack-" => features.xnack = Some(part.ends_with('+')),
                _ => return Err(format!("`{part}` is not a feature such as xnack- or sramecc+")),
            }
        }
        Ok(Self { processor, features })
    }
}

impl fmt::Display for GfxTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.processor, self.features)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_written_as_they_were_read() {
        let names = "gfx803 gfx90a:sramecc+:xnack- gfx1100 gfx11-generic gfx9-4-generic:xnack+";
        for name in names.split(' ').chain(["amdgcnspirv"]) {
            assert_eq!(name.parse::<GfxTarget>().unwrap().to_string(), name);
        }
        for name in ["gfx", "gfx000", "gfx11", "gfx9010", "gfx9+1", "gfx90a:xnack", "sm_90"] {
            assert!(name.parse::<GfxTarget>().is_err(), "{name}");
        }
    }

    #[test]
    fn the_last_two_numbers_of_a_version_are_hexadecimal_digits() {
        assert_eq!(Gfx::from_version(9, 0, 10), "gfx90a".parse().ok());
        assert_eq!(Gfx::from_version(10, 3, 0), "gfx1030".parse().ok());
        assert_eq!(Gfx::from_version(1, 16, 0), None);
    }
}
