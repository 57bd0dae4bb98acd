//! The facts that bear a finding out.

use derive_more::Display;
use serde::Serialize;

use super::parts::{Engine, demangled, unmet};
use super::problem::Problem;
use crate::deployment::Setting;
use crate::gpu::amd::OVERRIDE;
use crate::graph::{Severity, Site};
use crate::model::python::Unmet;
use facts::base::path::file_name;
use facts::base::text::list;
use facts::base::version::Version;
use facts::elf::{Abi, Gfx, StringAbi};
use facts::image::{LayerInfo, User};
use facts::packages::PackageName;
use loader::LIBRARY_PATH;

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Evidence {
    Line(Site),
    SearchPath(String),
    Value(String),
    #[display("it does not fail without {_0}")]
    WorksWithout(Setting),
    Nearest(Nearest),
    #[display("{}by {}", file.as_ref().map(|file| format!("{file} ")).unwrap_or_default(), layer(by))]
    Deleted {
        file: Option<String>,
        by: LayerInfo,
    },
    #[display("{file}, through {through}")]
    Found {
        file: String,
        through: String,
    },
    #[display("{file}, which {}", newest.as_ref().map_or("has no such version".to_owned(), |v| format!("goes up to {v}")))]
    FoundVersion {
        file: String,
        newest: Option<String>,
    },
    #[display("{file} ({owner}){}",
        pin.as_ref().map(|(by, pin)| format!(", and {by} asks for {pin}")).unwrap_or_default())]
    FoundRelease {
        file: String,
        owner: String,
        pin: Option<(String, String)>,
    },
    #[display("{file} would work{}", from.as_ref().map(|from| format!(", from {}", layer(from))).unwrap_or_default())]
    HiddenCopy {
        file: String,
        from: Option<LayerInfo>,
    },
    #[display("{file}, which the search does not get to")]
    UnreachedCopy {
        file: String,
    },
    #[display("{file} wins through {through}{}",
        loaded_for.as_ref().map(|file| format!(", loaded earlier for {file}")).unwrap_or_default())]
    HiddenBy {
        file: String,
        through: String,
        loaded_for: Option<String>,
    },
    #[display("{}", list(_0, 12))]
    Present(Vec<String>),
    #[display("{file}, but {barrier} is closed to {}", User::title(*uid))]
    Closed {
        file: String,
        barrier: String,
        uid: u32,
    },
    #[display("{file}: {reason}")]
    Cached {
        file: String,
        reason: String,
    },
    #[display("{link} leads to {target}, which is not there")]
    Link {
        link: String,
        target: String,
    },
    #[display("at the first call, since the function is bound lazily")]
    BoundLazily,
    #[display("{} has {} with the other C++ string ABI (_GLIBCXX_USE_CXX11_ABI={})",
        file_name(library), demangled(symbol), u8::from(*abi == StringAbi::Cxx11))]
    OtherStringAbi {
        library: String,
        symbol: String,
        abi: StringAbi,
    },
    Interpreter(String),
    #[display("{}", _0.join(":"))]
    PythonPath(Vec<String>),
    #[display("{file}{}", owner.as_ref().map(|owner| format!(" ({owner})")).unwrap_or_default())]
    Module {
        file: String,
        owner: Option<PackageName>,
    },
    #[display("{file}, where {interpreter} does not look")]
    OtherPlace {
        file: String,
        interpreter: String,
    },
    Similar(String),
    #[display("{}", list(_0, 4))]
    TriedBefore(Vec<String>),
    #[display("from the standard library in Python {_0}")]
    RemovedFromPython(Version),
    #[display("{}", unmet(_0))]
    Unmet(Unmet),
    #[display("{}", list(_0, 6))]
    AlsoMissed(Vec<String>),
    Replaced(String),
    BoundTo(String),
    #[display("{}", _0.join(" "))]
    GpuCode(Vec<String>),
    #[display("{OVERRIDE} makes the GPU pose as a {_0}")]
    PosesAs(Gfx),
    #[display("error 35, CUDA driver version is insufficient")]
    InsufficientDriver,
    #[display("error 222, the provided PTX was compiled with an unsupported toolchain")]
    UnsupportedPtx,
    #[display(
        "it works there, since {script} sets {LIBRARY_PATH}; {} does not read that file",
        engine.run()
    )]
    WorksInShell {
        engine: Engine,
        script: String,
    },
    FailsInShell(Box<Problem>),
    Compiler(String),
    #[display("{}", list(_0, 8))]
    LookedIn(Vec<String>),
    #[display("{name} is {value}, so it looks nowhere else")]
    DecidedBy {
        name: String,
        value: String,
    },
    #[display("the runtime puts it first, since it is newer than the host's driver")]
    CompatByRuntime,
    #[display("{}", _0.join(" and "))]
    Under(Vec<String>),
    #[display("in part, but not for {rest}")]
    PartlyIgnored {
        rest: String,
    },
    #[display("{}; the rest was known", list(_0, 3))]
    NewSubjects(Vec<String>),
    #[display("it was only a {}", _0.name())]
    WasMilder(Severity),
    #[display("it also breaks {}", list(_0, 3))]
    NewVictims(Vec<String>),
    #[display("{_0} did not have it")]
    NewPlatform(String),
}

/// The file that comes closest to one that is missing.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Nearest {
    File(String),
    #[display("{_0}, which is built for {}", _1.name())]
    OtherArchitecture(String, Abi),
    #[display("{_0}, which is only a stub for linking")]
    Stub(String),
    #[display("{file}, which is from CUDA {}", releases(from, to))]
    FromCuda {
        file: String,
        from: Version,
        to: Version,
    },
}

/// A piece of evidence as reports show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Detail {
    pub label: &'static str,
    pub text: String,
}

impl Evidence {
    pub fn detail(&self) -> Detail {
        let label = match self {
            Self::Line(_) => "at",
            Self::SearchPath(_) => "PATH",
            Self::Value(_) => "value",
            Self::WorksWithout(_) => "cause",
            Self::Nearest(_) => "nearest",
            Self::Deleted { .. } => "deleted",
            Self::Found { .. } | Self::FoundVersion { .. } | Self::FoundRelease { .. } => "found",
            Self::HiddenCopy { .. } | Self::UnreachedCopy { .. } => "hidden",
            Self::HiddenBy { .. } => "hidden by",
            Self::Present(_) | Self::Closed { .. } => "present",
            Self::Cached { .. } => "cached",
            Self::Link { .. } => "link",
            Self::BoundLazily => "when",
            Self::OtherStringAbi { .. } => "string ABI",
            Self::Interpreter(_) => "imported by",
            Self::PythonPath(_) => "sys.path",
            Self::Module { .. } => "found",
            Self::OtherPlace { .. } => "present",
            Self::Similar(_) => "nearest",
            Self::TriedBefore(_) => "also tried",
            Self::RemovedFromPython(_) => "removed",
            Self::Unmet(_) => "pin",
            Self::AlsoMissed(_) => "also",
            Self::Replaced(_) => "replaced",
            Self::BoundTo(_) => "goes to",
            Self::GpuCode(_) => "has",
            Self::InsufficientDriver | Self::UnsupportedPtx => "fails with",
            Self::WorksInShell { .. } | Self::FailsInShell(_) => "in a shell",
            Self::Compiler(_) => "compiler",
            Self::LookedIn(_) => "looked in",
            Self::CompatByRuntime | Self::PosesAs(_) | Self::DecidedBy { .. } => "why",
            Self::Under(_) => "under",
            Self::PartlyIgnored { .. } => "ignored",
            Self::NewSubjects(_)
            | Self::WasMilder(_)
            | Self::NewVictims(_)
            | Self::NewPlatform(_) => "new",
        };
        Detail { label, text: self.to_string() }
    }
}

/// "11.2 to 11.8", or "11.1".
pub fn releases(from: &Version, to: &Version) -> String {
    if from == to { from.to_string() } else { format!("{from} to {to}") }
}

/// "layer 3 (RUN rm ...)"
fn layer(layer: &LayerInfo) -> String {
    match layer.step() {
        Some(step) => format!("layer {} ({step})", layer.index),
        None => format!("layer {}", layer.index),
    }
}
