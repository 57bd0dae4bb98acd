//! What is wrong. Each variant's sentence is a finding's headline.

use derive_more::Display;

use super::cluster::{CpuFault, MpiFault};
use super::obstacle::StartFailure;
use super::parts::{CopyLoss, DriverOutcome, Engine, HookRefusal, Symbols, Use, unmet};
use super::rocm::RocmFault;
use crate::deployment::Refusal;
use crate::graph::{GapCause, Site};
use crate::host::mount::{CAPABILITIES, CUDA_DRIVER, VISIBLE_DEVICES};
use crate::host::{Driver, Gpu};
use crate::launch::Barrier;
use crate::model::Misfit;
use crate::model::python::{Build, Unmet};
use crate::tables::{Api, Capability, Vendor};
use facts::base::text::list;
use facts::base::version::Version;
use facts::code::Language;
use facts::packages::PackageName;
use facts::python::Mistake;
use loader::{self, LIBRARY_PATH};

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Problem {
    // The container's start.
    #[display("{part} was not read, and it can add, change or hide any file")]
    Unread {
        part: String,
    },
    CannotStart(StartFailure),
    #[display("the container cannot start: {_0}")]
    Refused(Refusal),
    #[display(
        "the container cannot start: USER names {name}, which /etc/passwd or /etc/group lacks"
    )]
    UnknownUser {
        name: String,
    },
    #[display("{program} cannot start: its ELF interpreter {loader} {}",
        if *is_there { "cannot be used" } else { "is not in the image" })]
    NoElfInterpreter {
        program: String,
        loader: String,
        is_there: bool,
    },
    #[display(
        "{program} cannot start: it has the file capability {}, which a container is not granted by default",
        list(names, 4)
    )]
    UngrantedCapability {
        program: String,
        names: Vec<String>,
    },
    #[display("{user} runs {program}, which is not in the image")]
    NoHelper {
        user: String,
        program: String,
    },
    #[display("the main command cannot be worked out{}: {}", at(site), cause)]
    UnknownCommand {
        cause: GapCause,
        site: Option<Site>,
    },
    #[display(
        "the image exposes the port {port}, but its command is `{command}`, which serves nothing"
    )]
    IdleCommand {
        command: String,
        port: String,
    },
    #[display("nothing starts {script}, since the image's command is still `{command}`")]
    UnusedStartScript {
        command: String,
        script: String,
    },
    #[display("a part of {variable} is unknown until the image runs")]
    UnknownVariable {
        variable: &'static str,
    },
    #[display(
        "{script} changes {LIBRARY_PATH}, so that {} fails in a shell and not under {}",
        list(subjects, 3),
        engine.run()
    )]
    BreaksInShell {
        engine: Engine,
        script: String,
        subjects: Vec<String>,
    },

    // The loader.
    #[display("{} cannot be found", list(names, 32))]
    NotFound {
        names: Vec<String>,
    },
    #[display("{name} is to be preloaded, but cannot be found")]
    PreloadNotFound {
        name: String,
    },
    #[display("{} in the image, but not in ld.so.cache, which is stale", are(names))]
    StaleCache {
        names: Vec<String>,
    },
    #[display("{} in the image, but not on the search path", are(names))]
    OffPath {
        names: Vec<String>,
    },
    #[display(
        "{} cannot be found: the library is there, but the link with that name is not",
        list(names, 12)
    )]
    NoLink {
        names: Vec<String>,
    },
    #[display("{name} is {}", if *is_loop { "a loop of links" } else { "a dangling link" })]
    DanglingLink {
        name: String,
        is_loop: bool,
    },
    #[display("{} cannot be read by the image's user", list(names, 12))]
    Unreadable {
        names: Vec<String>,
    },
    #[display("{name} is found, but cannot be loaded: it {}", why.reason())]
    Unloadable {
        name: String,
        why: loader::Refusal,
    },
    #[display(
        "{name} cannot be opened once the program runs: it needs {size} bytes of static TLS, more than glibc keeps"
    )]
    StaticTls {
        name: String,
        size: u64,
    },
    #[display("{library} lacks version{} {}", if versions.len() == 1 { "" } else { "s" }, list(versions, 3))]
    LacksVersions {
        library: String,
        versions: Vec<String>,
    },
    #[display("{library} lacks {symbols}")]
    LacksSymbols {
        library: String,
        symbols: Symbols,
    },
    #[display("{asker} needs {symbols}, which nothing in its process defines")]
    UndefinedSymbols {
        asker: String,
        symbols: Symbols,
    },
    #[display("{file} is a damaged ELF file: {reason}")]
    Damaged {
        file: String,
        reason: String,
    },
    #[display("{soname} is expected in {dir}, but is not there")]
    ExpectedCopyAbsent {
        soname: String,
        dir: String,
    },
    #[display("{soname} from {dir} is not the one in use: {loss}")]
    ExpectedCopyLoses {
        soname: String,
        dir: String,
        loss: CopyLoss,
    },

    // Python packages.
    #[display("Python cannot find the module {name}")]
    NoModule {
        name: String,
    },
    #[display("Python cannot start, since PYTHONHOME is {home}, which has no standard library")]
    NoStandardLibrary {
        home: String,
    },
    #[display("{file} is not valid Python: {mistake}")]
    InvalidPython {
        file: String,
        mistake: Mistake,
    },
    #[display("Python is to run {file}, which is not in the image")]
    NoScript {
        file: String,
    },
    #[display("{user} {}", used.missed_in(provider.as_ref()))]
    NoName {
        user: String,
        used: Use,
        provider: Option<PackageName>,
    },
    #[display("{by} checks the version of {}, and refuses {}", provider.name, provider.version)]
    RefusesRelease {
        by: String,
        provider: PackageName,
    },
    #[display("Python cannot find the metadata of the package {name}")]
    NoRecord {
        name: String,
    },
    #[display("{writer} cannot write {}{file}, since {barrier}",
        what.as_ref().map(|what| format!("{what}, ")).unwrap_or_default())]
    Unwritable {
        writer: String,
        /// What the file is to its writer.
        what: Option<String>,
        file: String,
        barrier: Barrier,
    },
    #[display("Python finds no temporary directory that it can write to: {barrier}")]
    NoTemporaryDirectory {
        barrier: Barrier,
    },
    #[display("Python asks for the name of the user {uid}, whom /etc/passwd lacks")]
    NamelessUser {
        uid: String,
    },
    #[display("find_library(\"{name}\") does not find {copy}, since ldconfig does not list it")]
    NotListed {
        name: String,
        copy: String,
    },
    #[display("{package} is built for NumPy 1, and cannot use {numpy}")]
    BuiltForNumpy1 {
        package: String,
        numpy: String,
    },
    #[display("{}", unmet(_0))]
    Unmet(Unmet),
    #[display(
        "{package} is built for {built_for}, so that {module} cannot be imported by {interpreter}"
    )]
    ForeignExtension {
        package: String,
        module: String,
        built_for: Build,
        interpreter: Build,
    },
    #[display(
        "{} in {site} cannot be imported: that directory is for {python}, and the interpreter is \
        {interpreter}",
        list(packages, 3)
    )]
    StrandedSite {
        packages: Vec<String>,
        site: String,
        python: String,
        interpreter: Build,
    },
    #[display("{loser} and {winner} both install {file}; the file is that of {}", winner.name)]
    WheelsConflict {
        loser: PackageName,
        winner: PackageName,
        file: String,
    },
    #[display(
        "{package} does not use {plugin}: a plug-in must have the same version, so there is no \
        working GPU back end"
    )]
    WrongPlugin {
        package: String,
        plugin: String,
    },
    #[display("{package} has no {} plug-in, so it computes on the CPU in this GPU image", vendor.platform())]
    NoPlugin {
        package: String,
        vendor: Vendor,
    },
    #[display("{package} is a build for the CPU only, so it computes on the CPU in this GPU image")]
    CpuBuild {
        package: String,
    },
    #[display("{cpu} has overwritten {gpu}, which therefore computes on the CPU")]
    Overwritten {
        cpu: String,
        gpu: String,
    },
    #[display(
        "{package} has no {file}, the build that it would choose for {follows}, so it cannot use the GPU"
    )]
    NoVariant {
        package: String,
        file: String,
        follows: String,
    },
    #[display("{package} compiles code at run time, but does not find {}", list(tools, 6))]
    NoCompiler {
        package: String,
        tools: Vec<String>,
    },
    #[display("{variable} names {dir}, which is not in the image")]
    NoCudaHome {
        variable: String,
        dir: String,
    },
    #[display(
        "{} compiles with {tool} of CUDA {release}, which does not know {gpu}",
        list(users, 2)
    )]
    UnfitCompiler {
        users: Vec<String>,
        tool: String,
        release: Version,
        gpu: Gpu,
    },
    #[display(
        "{} makes PTX with {tool} of CUDA {release}, which driver {driver} cannot compile",
        list(users, 2)
    )]
    CompilerTooNew {
        users: Vec<String>,
        tool: String,
        release: Version,
        driver: Driver,
    },
    #[display(
        "{library} looks for its back ends in {dir}, so it computes on the CPU without {file}"
    )]
    MisplacedBackend {
        library: String,
        file: String,
        dir: String,
    },

    // Other languages.
    #[display("{language} is to run {file}, which is not in the image")]
    NoMainFile {
        language: Language,
        file: String,
    },
    #[display("{language} cannot find {name}")]
    NoImport {
        language: Language,
        name: String,
    },
    #[display("Java cannot find the main class {name}")]
    NoClass {
        name: String,
    },
    #[display("Java cannot open {jar}, which is no zip file or is cut short")]
    NoZip {
        jar: String,
    },
    #[display("Java is to run {jar}, whose manifest names no main class")]
    NoMainClass {
        jar: String,
    },
    #[display("{language} cannot load {package}: its native code {misfit}")]
    NativeMisfit {
        language: Language,
        package: String,
        misfit: Misfit,
    },
    #[display("{file} is compiled for Java {needs}, and is run by Java {has}")]
    ClassTooNew {
        file: String,
        needs: u32,
        has: u32,
    },
    #[display("{file} needs {name} {needs}, and the image has {}",
        if installed.is_empty() { "none".to_owned() } else { list(installed.iter().map(Version::to_string), 4) })]
    NoFramework {
        file: String,
        name: String,
        needs: Version,
        installed: Vec<Version>,
    },

    // Clusters.
    Mpi(MpiFault),
    Cpu(CpuFault),
    #[display("{file} lies in {dir}, over which Apptainer mounts the host's")]
    HiddenByHost {
        file: String,
        dir: String,
    },
    #[display("under Apptainer, a package in {} of the host displaces the image's", places.join(" or "))]
    DisplacedByHost {
        places: Vec<&'static str>,
    },

    // CUDA's libraries.
    #[display("{package} needs {title} {least} or later, and gets {release}")]
    LibraryTooOld {
        package: String,
        title: String,
        least: Version,
        release: Version,
    },
    #[display(
        "{package} is built for CUDA {own} and {host} for CUDA {theirs}, so its import fails"
    )]
    OtherCudaThanHost {
        package: String,
        own: u32,
        host: String,
        theirs: u32,
    },
    #[display(
        "{meant} and {first} are in one process, and calls meant for the first, such as {call}, go to \
        the second"
    )]
    BoundToOtherMajor {
        meant: String,
        first: String,
        call: String,
    },
    #[display("the parts of {library} come from different releases: {one} and {other}")]
    PartsOfTwoReleases {
        library: String,
        one: String,
        other: String,
    },

    // The driver.
    #[display("{soname} resolves to a stub that only exists for linking, so every call fails")]
    Stub {
        soname: String,
    },
    #[display("{soname} is the image's {}, not the host's: {outcome}", own_driver(*is_compat, version))]
    DriverInImage {
        soname: String,
        is_compat: bool,
        version: Option<Version>,
        outcome: DriverOutcome,
    },
    #[display("{name} in the image hides the host's driver, and it {}", why.reason())]
    DriverLeftover {
        name: String,
        why: loader::Refusal,
    },
    #[display(
        "{} comes from the host's driver, and there is no GPU runtime to deliver it",
        list(names, 4)
    )]
    NoGpuRuntime {
        names: Vec<String>,
    },
    #[display("{runtime} puts {} in {dir}, which is not on the search path", list(names, 4))]
    DriverOffPath {
        runtime: String,
        names: Vec<String>,
        dir: String,
    },
    #[display(
        "{} not delivered, since {runtime} mounts no driver without {VISIBLE_DEVICES}",
        are(names)
    )]
    DriverNotAskedFor {
        runtime: String,
        names: Vec<String>,
    },
    #[display("{} not delivered, since {CAPABILITIES} lacks {}", are(names), capability.name())]
    CapabilityWithheld {
        names: Vec<String>,
        capability: Capability,
    },
    #[display("{name} is asked for without its version, and {runtime} only delivers {soname}")]
    BareDriverName {
        name: String,
        runtime: String,
        soname: String,
    },
    #[display("{name} is not among the driver libraries that {runtime} delivers")]
    NotDelivered {
        name: String,
        runtime: String,
    },
    #[display(
        "the {api} loader finds no ICD manifest that names {library}, so it does not see the GPU"
    )]
    NoManifest {
        api: Api,
        library: String,
    },
    #[display("the host's {library} needs {version}, which the image's glibc is too old for")]
    HostNeedsGlibc {
        library: String,
        version: String,
    },
    #[display(
        "the host's {library} needs {name}, which the image does not have on its search path"
    )]
    HostNeedsLibrary {
        library: String,
        name: String,
    },
    #[display("the host's {CUDA_DRIVER} is built for glibc, and is loaded under musl")]
    DriverUnderMusl,
    #[display("{runtime} refuses to start the container: {refusal}")]
    HostRefuses {
        runtime: String,
        refusal: HookRefusal,
    },
    #[display("driver {driver} is too old for {}: the {}CUDA {cuda} runtime needs {least} or later",
        list(users, 2), if *is_static { "statically linked " } else { "" })]
    DriverTooOld {
        driver: Driver,
        users: Vec<String>,
        cuda: String,
        is_static: bool,
        least: Version,
    },
    #[display("driver {driver} lacks {}, which {user} imports", list(functions, 3))]
    DriverLacksFunctions {
        driver: Driver,
        functions: Vec<String>,
        user: String,
    },
    #[display(
        "driver {driver} cannot load what {} compiles with {tool} of CUDA {release}",
        list(users, 2)
    )]
    DriverOlderThanCompiler {
        driver: Driver,
        users: Vec<String>,
        tool: String,
        release: Version,
    },
    #[display("driver {driver} does not support {gpu}, which came with {first}")]
    DriverOlderThanGpu {
        driver: Driver,
        gpu: Gpu,
        first: Version,
    },

    // GPU code.
    Rocm(RocmFault),
    #[display("{file} has no GPU code, and is linked to no GPU's runtime")]
    NothingForGpu {
        file: String,
    },
    #[display("{user} has no kernel image for {gpu}")]
    NoKernelImage {
        user: String,
        gpu: Gpu,
    },
    #[display(
        "{user} covers {gpu} only in part: there is no code for it in {unfit} of its {total} fat binaries"
    )]
    PartlyCovered {
        user: String,
        gpu: Gpu,
        unfit: u32,
        total: u32,
    },
    #[display("{} has only PTX {ptx} (CUDA {cuda}) for {}, which driver {driver} cannot compile",
        list(users, 2), gpu.as_ref().map_or("every GPU".to_owned(), Gpu::to_string))]
    PtxTooNew {
        users: Vec<String>,
        ptx: Version,
        cuda: Version,
        gpu: Option<Gpu>,
        driver: Driver,
    },
    #[display(
        "{} runs on {gpu} only after JIT compilation of its {}, which slows the start",
        list(users, 2), if gpu.vendor == Vendor::Amd { "SPIR-V" } else { "PTX" }
    )]
    JitOnly {
        users: Vec<String>,
        gpu: Gpu,
    },
    #[display("the {} of {gpu} is unknown, so GPU code is not judged",
        if gpu.vendor == Vendor::Amd { "target" } else { "compute capability" })]
    UnknownGpu {
        gpu: Gpu,
    },
    #[display(
        "it is unknown whether {} runs on {gpu}: the tables do not cover the GPU or the code",
        list(users, 2)
    )]
    UnknownFit {
        users: Vec<String>,
        gpu: Gpu,
    },
    #[display(
        "the least driver for {} is unknown: the CUDA version is not in the tables",
        list(users, 2)
    )]
    UnknownCuda {
        users: Vec<String>,
    },
    #[display(
        "it is unknown which GPUs {} can compile for: its compiler is not in the tables",
        list(users, 2)
    )]
    UnknownCompiler {
        users: Vec<String>,
    },
}

impl Problem {
    /// What keeps the container from writing, if that is the problem.
    pub fn barrier(&self) -> Option<&Barrier> {
        match self {
            Self::Unwritable { barrier, .. } | Self::NoTemporaryDirectory { barrier } => {
                Some(barrier)
            }
            _ => None,
        }
    }

    pub fn tells_of(&self, unmet: &Unmet) -> bool {
        matches!(self, Self::Unmet(own) if own == unmet)
    }

    /// Whether it says that GPU code could not be judged.
    pub fn is_beyond_the_tables(&self) -> bool {
        matches!(
            self,
            Self::UnknownGpu { .. }
                | Self::UnknownFit { .. }
                | Self::UnknownCuda { .. }
                | Self::UnknownCompiler { .. }
        )
    }

    /// Whether its sentence has the whole path of the file that is its subject.
    pub fn names_its_file(&self) -> bool {
        matches!(
            self,
            Self::CannotStart(_)
                | Self::Cpu(_)
                | Self::HiddenByHost { .. }
                | Self::Damaged { .. }
                | Self::UnknownCommand { .. }
                | Self::ClassTooNew { .. }
                | Self::UngrantedCapability { .. }
        )
    }

    /// Whether another GPU or another driver may not have it.
    pub fn depends_on_the_machine(&self) -> bool {
        self.gpu().is_some()
            || matches!(
                self,
                Self::DriverInImage { .. }
                    | Self::Rocm(_)
                    | Self::DriverTooOld { .. }
                    | Self::DriverLacksFunctions { .. }
                    | Self::DriverOlderThanCompiler { .. }
                    | Self::CompilerTooNew { .. }
                    | Self::PtxTooNew { .. }
            )
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::DriverOlderThanGpu { gpu, .. }
            | Self::NoKernelImage { gpu, .. }
            | Self::PartlyCovered { gpu, .. }
            | Self::UnfitCompiler { gpu, .. }
            | Self::JitOnly { gpu, .. }
            | Self::UnknownGpu { gpu }
            | Self::UnknownFit { gpu, .. }
            | Self::DriverInImage { outcome: DriverOutcome::NoForwardCompat(gpu), .. } => Some(gpu),
            Self::Rocm(fault) => fault.gpu(),
            Self::PtxTooNew { gpu, .. }
            | Self::HostRefuses { refusal: HookRefusal::Unmet { gpu, .. }, .. } => gpu.as_ref(),
            _ => None,
        }
    }
}

/// "a is", or "a and b are".
fn are(names: &[String]) -> String {
    format!("{} {}", list(names, 12), if names.len() == 1 { "is" } else { "are" })
}

fn at(site: &Option<Site>) -> String {
    site.as_ref().map(|site| format!(" at {site}")).unwrap_or_default()
}

fn own_driver(is_compat: bool, version: &Option<Version>) -> String {
    let kind = if is_compat { "cuda-compat" } else { "driver" };
    version.as_ref().map_or(format!("own {kind}"), |version| format!("{kind} {version}"))
}
