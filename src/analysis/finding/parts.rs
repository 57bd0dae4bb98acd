//! The parts of a problem that vary by themselves. Each completes its problem's sentence.

use std::fmt;

use derive_more::Display;

use crate::host::mount::CAPABILITIES;
use crate::host::{Driver, Gpu};
use crate::model::ImageIndex;
use crate::model::python::Unmet;
use facts::base::text::{count, list};
use facts::packages::PackageName;

/// The first of some symbols, and how many there are besides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbols {
    pub first: String,
    pub others: usize,
}

/// What builds and runs the image, in whose words the advice is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Docker,
    Apptainer,
}

impl Engine {
    pub fn of(index: &ImageIndex) -> Self {
        if index.image.is_apptainers() { Self::Apptainer } else { Self::Docker }
    }

    pub fn run(self) -> &'static str {
        match self {
            Self::Docker => "docker run",
            Self::Apptainer => "apptainer run",
        }
    }

    /// Where a recipe sets variables.
    pub fn environment(self) -> &'static str {
        match self {
            Self::Docker => "ENV",
            Self::Apptainer => "%environment",
        }
    }

    pub fn recipe(self) -> &'static str {
        match self {
            Self::Docker => "Dockerfile",
            Self::Apptainer => "definition file",
        }
    }
}

/// Why the copy that `--expect` names is not used.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum CopyLoss {
    #[display("the CUDA runtime is statically linked, so no library is loaded")]
    Static,
    #[display("another soname is asked for, {asked}, and the directory has {}", list(offered, 4))]
    OtherSoname { asked: String, offered: Vec<String> },
    #[display("its directory is not on the search path")]
    OffPath,
    #[display("it loses on path order to {winner}, found through {through}")]
    Order { winner: String, through: String },
}

/// What comes of using a driver that the image holds.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum DriverOutcome {
    #[display("it only works on older drivers and data-centre GPUs")]
    NeedsOlderHost,
    #[display("it only works where the host has exactly that version")]
    NeedsSameHost,
    #[display("it must match the kernel module of {_0} exactly")]
    NeedsSameRelease(Driver),
    #[display("it does not match the host's {_0}, so CUDA fails with error 803")]
    Mismatch(Driver),
    #[display("{_0} has no forward compatibility, so CUDA fails with error 804")]
    NoForwardCompat(Gpu),
    #[display("unless {_0} is certified for forward compatibility, CUDA fails with error 804")]
    NeedsCertifiedGpu(Gpu),
    #[display("it only runs on branches {}, so with {_0} CUDA fails with error 803", branches(_1))]
    RefusedBranch(Driver, Vec<u32>),
    #[display(
        "it is made for branches {}, so with {_0} CUDA may fail with error 803",
        branches(_1)
    )]
    UnlistedBranch(Driver, Vec<u32>),
}

/// Why NVIDIA's hook does not start the container.
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum HookRefusal {
    #[display("{CAPABILITIES} has the unknown word {_0}")]
    UnknownCapability(String),
    #[display("the image has a link at {}, where the driver is to be mounted", list(_0, 4))]
    LinkInTheWay(Vec<String>),
    #[display("{variable} has the malformed term {term}")]
    Malformed { variable: String, term: String },
    #[display("{variable} asks for {first}, {} {}",
        if *has_alternatives { "and no alternative fits" } else { "which does not hold for" }, host(driver, gpu))]
    Unmet {
        variable: String,
        first: String,
        has_alternatives: bool,
        driver: Option<Driver>,
        gpu: Option<Gpu>,
    },
}

impl fmt::Display for Symbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&demangled(&self.first))?;
        if self.others > 0 {
            write!(f, " and {}", count(self.others, "more symbol"))?;
        }
        Ok(())
    }
}

/// What Python code wants of another module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Use {
    Module(String),
    Import { module: String, name: String },
    Attribute { module: String, name: String },
    Keyword { function: String, keyword: String },
}

impl Use {
    /// "imports b from a, which a 1.0 does not have"
    pub fn missed_in(&self, provider: Option<&PackageName>) -> String {
        let lacks = |module: &str| match provider {
            Some(provider) => format!("which {provider} does not have"),
            None => format!("but {module} has no such name"),
        };
        match self {
            Self::Module(name) => format!("imports {name}, {}", lacks("its package")),
            Self::Import { module, name } => {
                format!("imports {name} from {module}, {}", lacks(module))
            }
            Self::Attribute { module, name } => format!("uses {module}.{name}, {}", lacks(module)),
            Self::Keyword { function, keyword } => {
                let place = provider.map(|provider| format!(" in {provider}")).unwrap_or_default();
                format!("gives {function} the argument {keyword}, which it does not take{place}")
            }
        }
    }
}

/// "a 1.0 requires b>=2, but 1.5 is installed"
pub fn unmet(Unmet { by, requirement, installed, .. }: &Unmet) -> String {
    match installed {
        Some(version) => format!("{by} requires {requirement}, but {version} is installed"),
        None => format!("{by} requires {requirement}, which is not installed"),
    }
}

pub fn demangled(name: &str) -> String {
    const STRING: &str =
        "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    if name.starts_with("_Z")
        && name.len() < 1024
        && let Ok(symbol) = cpp_demangle::Symbol::new(name)
        && let Ok(readable) = symbol.demangle()
        && readable.len() < 4096
    {
        return readable.replace(STRING, "std::string");
    }
    name.to_owned()
}

fn branches(numbers: &[u32]) -> String {
    list(numbers.iter().map(u32::to_string), 12)
}

fn host(driver: &Option<Driver>, gpu: &Option<Gpu>) -> String {
    let driver = driver.iter().map(|driver| format!("driver {driver}"));
    driver.chain(gpu.iter().map(Gpu::to_string)).collect::<Vec<_>>().join(" with ")
}
