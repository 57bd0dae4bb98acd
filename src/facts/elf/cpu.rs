//! The levels of x86-64, as its psABI defines them.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize,
)]
pub enum CpuLevel {
    #[default]
    #[display("x86-64")]
    #[serde(rename = "x86-64")]
    Baseline,
    #[display("x86-64-v2")]
    #[serde(rename = "x86-64-v2")]
    V2,
    #[display("x86-64-v3")]
    #[serde(rename = "x86-64-v3")]
    V3,
    #[display("x86-64-v4")]
    #[serde(rename = "x86-64-v4")]
    V4,
}

impl CpuLevel {
    pub const ALL: [Self; 4] = [Self::Baseline, Self::V2, Self::V3, Self::V4];

    /// The highest in a mask of `GNU_PROPERTY_X86_ISA_1_NEEDED`.
    pub(super) fn of_mask(mask: u64) -> Self {
        let mut levels = Self::ALL.into_iter().enumerate();
        levels.rfind(|(bit, _)| mask >> bit & 1 == 1).map_or(Self::Baseline, |(_, level)| level)
    }

    /// The flags of `/proc/cpuinfo` that it adds to the level before it.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Baseline => &[],
            Self::V2 => &["cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"],
            Self::V3 => &["avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"],
            Self::V4 => &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"],
        }
    }
}

impl FromStr for CpuLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text
            .to_lowercase()
            .replace('_', "-")
            .trim_start_matches("x86-64")
            .trim_start_matches('-')
        {
            "" | "v1" if !text.is_empty() => Ok(Self::Baseline),
            "v2" => Ok(Self::V2),
            "v3" => Ok(Self::V3),
            "v4" => Ok(Self::V4),
            _ => Err(format!("`{text}` is not a level such as x86-64 or x86-64-v3")),
        }
    }
}
