//! What a check reports to the graph: where something goes wrong, and what could not be known.

use derive_more::Display;

use super::node::NodeId;
use super::step::{Basis, Site, Step, When};
use crate::tables::Vendor;
use facts::base::version::Version;

#[derive(Clone, Debug)]
pub struct Fault {
    pub at: NodeId,
    /// The name of what the node asks for in vain, unless the node itself is at fault.
    pub wants: Option<String>,
    /// How the node asks for it.
    pub step: Step,
    pub harm: Harm,
    pub doubts: Vec<Doubt>,
}

/// What happens once the fault is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Fails,
    /// GPU code that loads, and that cannot run on the GPU or the driver that the user named.
    FailsOnTarget,
    /// It goes on, but not as it was meant to.
    Impairs,
    /// What happens could not be worked out.
    Unknown,
    /// Nothing fails, but the fact is worth knowing.
    Harmless,
}

/// A way in which a fault may not come about after all. Each text completes "unless ...".
#[derive(Clone, Debug, PartialEq, Eq, Hash, Display)]
pub enum Doubt {
    #[display("a part of LD_LIBRARY_PATH that is only known at run time supplies it")]
    UnknownLibraryPath,
    #[display("a part of LD_LIBRARY_PATH that is only known at run time has another copy")]
    UnknownCopy,
    #[display("the mount at {_0} supplies it")]
    Mount(String),
    #[display("a Secret or a ConfigMap that was not read sets {_0}")]
    UnreadVariables(String),
    #[display("the volume at {_0} supplies it")]
    Volume(String),
    #[display("a part of PYTHONPATH that is only known at run time supplies it")]
    UnknownPythonPath,
    #[display("the directory that {_0} adds to sys.path has it")]
    ComputedPath(Site),
    #[display("the import hook or the change to sys.modules at {_0} supplies it")]
    ImportHook(Site),
    #[display("the command at {_0} installs or builds it")]
    InstalledAtStart(Site),
    #[display("the syntax is newer than loadline")]
    UnknownSyntax,
    #[display("an earlier command makes it")]
    MadeAtStart,
    #[display("the earlier command that writes it supplies it")]
    WrittenAtStart,
    #[display("the code at {_0} installs it, or changes where it is looked for")]
    ChangedSearch(Site),
    #[display("{_0} changes how modules are found")]
    FoundByHook(String),
    #[display("a setting that is not read adds {_0} to the search path")]
    SettingLeadsTo(String),
    #[display("the container is granted it, as with --cap-add")]
    CapabilityAdded,
    #[display("the command that starts Python installs it first")]
    InstalledByRunner,
    #[display("it lies in the directory where Apptainer starts")]
    InUsersDirectory,
    #[display(
        "it runs inside a Slurm job, or a file of settings names another way to start processes"
    )]
    OtherWayToNodes,
    #[display("the job is started in another way than by a plain srun; say how with --srun")]
    OtherStartThanSrun,
    #[display("it is the home of another user, and the site does not mount all homes")]
    HomeIsNotMounted,
    #[display("its users bring it along, or never import this package")]
    UsersSupplyIt,
    #[display("the application does not use this package")]
    ApplicationDoesWithout,
    #[display("nothing imports the module that needs it")]
    NotImported,
    #[display("the function is never called, as is common in packaged libraries")]
    NeverCalled,
    #[display("Python code loads {_0} first")]
    PreloadedByPython(String),
    #[display("the application asks the package to load it from the wheels")]
    LoadedOnRequest,
    #[display("its host loads what has it first")]
    LoadedByHost,
    #[display("what starts the program sets its library path")]
    LauncherSetsPath,
    #[display("it is the spare of two builds, one for each C library")]
    BuildForOtherLibc,
    #[display("nobody turns this plug-in on")]
    PluginStaysOff,
    #[display("it is a helper that nobody runs in this image")]
    HelperScript,
    #[display("the script takes another way with the arguments that it is meant for")]
    OtherArguments,
    #[display("nobody works in a shell there")]
    NoShell,
    #[display("the runtime is {}; name it with --runtime", _0.join(" or "))]
    OtherRuntime(Vec<String>),
    #[display("the host happens to suit it; describe the host with --host")]
    DependsOnHost,
    #[display("{_0}, which is only known at run time, leads to it")]
    UnknownVariable(String),
    #[display("this build of the package, which never had the file, looks elsewhere")]
    BuiltToLookElsewhere,
    #[display("it asks for an older architecture than the GPU's")]
    CompilesForOlderGpu,
    #[display("it was built to look there, or the program names that directory")]
    ToldWhereToLook,
    #[display("nothing asks for a GPU")]
    NoGpuAskedFor,
    #[display("the GPU is there for another package")]
    GpuIsForAnother,
    #[display("CUDA's libraries only came along with a package")]
    CudaCameAlong,
    #[display("the image is meant for the CPU as far as this package goes")]
    CudaIsAnothers,
    #[display("its kernels are only called on the GPUs that they are for")]
    OnlyCalledWhereItFits,
    #[display("those kernels are never launched")]
    KernelsNotLaunched,
    #[display("the real thing behaves otherwise than its source reads; this case was never run")]
    OnlyRead,
    #[display("the image is meant for the CPU")]
    MeantForCpu,
    #[display("it is run with a GPU from {_0}; name the GPU with --gpu")]
    GivenOtherGpu(Vendor),
    #[display("it compiles its kernels as it runs, or leaves the GPU to another package")]
    HasNoCodeOfItsOwn,
    #[display("the program never allocates through it")]
    AllocatorUnused,
    #[display("they are of one release, which their names do not tell")]
    ReleasesUnknown,
    #[display(
        "the image's cuda-compat {version} is used, which takes a data-centre GPU and a host \
         driver that it supports"
    )]
    ForwardCompat {
        version: Version,
        /// Every GPU in question is known to allow it.
        is_allowed: bool,
    },
}

impl Fault {
    /// The node fails whenever it is reached.
    pub fn at(node: NodeId) -> Self {
        Self { at: node, wants: None, step: Step::SURE, harm: Harm::Fails, doubts: Vec::new() }
    }

    pub fn wanting(self, name: &str) -> Self {
        Self { wants: Some(name.to_owned()), ..self }
    }

    pub fn through(self, step: &Step) -> Self {
        Self { step: step.clone(), ..self }
    }

    /// The line of a script or a module that asks in vain.
    pub fn site(&self) -> Option<&Site> {
        if let Basis::Read(site) = &self.step.basis { site.as_ref() } else { None }
    }

    /// Whether its node is sure to fail once it is reached.
    pub fn is_certain(&self) -> bool {
        let is_failure = matches!(self.harm, Harm::Fails | Harm::FailsOnTarget);
        is_failure && self.step.when == When::Always && self.doubts.is_empty()
    }

    pub fn harm(self, harm: Harm) -> Self {
        Self { harm, ..self }
    }

    pub fn unless(mut self, doubts: impl IntoIterator<Item = Doubt>) -> Self {
        self.doubts.extend(doubts);
        self
    }
}
