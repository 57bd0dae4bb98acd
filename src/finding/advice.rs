//! What to do about a finding. A name from the image is quoted wherever it is part of a command.

use std::fmt;

use derive_more::Display;

use super::evidence::releases;
use super::obstacle::StartFailure;
use crate::base::text::{list, shell_word};
use crate::base::version::Version;
use crate::elf::{Abi, Arch, StringAbi};
use crate::host::mount::CAPABILITIES;
use crate::loader::LIBRARY_PATH;
use crate::model::Change;

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Advice {
    /// Changes that analysing again has proven.
    #[display("{}", describe(_0))]
    Proven(Vec<Change>),

    // The container's start.
    #[display(
        "check a sandbox that has the overlay's files merged in, or an image built without the overlay"
    )]
    MergeOverlay,
    #[display("{}", _0.advice())]
    MendStart(StartFailure),
    #[display("create the user in the image, or give USER as a number")]
    CreateUser,
    #[display(
        "it is built for musl, as on Alpine: build it on this image's base, or link it statically"
    )]
    BuildWithoutMusl,
    #[display(
        "it is built for glibc and the image has musl: use a base with glibc, or link it statically"
    )]
    BuildWithoutGlibc,
    #[display(
        "use a base image that has the C library for this architecture, or link it statically"
    )]
    UseBaseWithLibc,
    #[display("name the program that it starts with --entry PATH")]
    NameEntry,
    #[display(
        "give the value that it will have with --env {}=..., or name the program with --entry PATH",
        shell_word(_0)
    )]
    SetCommandVariable(String),
    #[display(
        "copy it into the image or correct its name; if it is mounted at the start, say so with --mount DIR"
    )]
    SupplyApplication,
    #[display("give the value that it will have with --env {_0}=...")]
    GiveValue(&'static str),
    #[display(
        "keep the old value (export {LIBRARY_PATH}=${LIBRARY_PATH}:...), or set the variable with ENV alone"
    )]
    KeepLibraryPath,
    #[display("{_0} sets {LIBRARY_PATH} at start-up")]
    ScriptSetsPath(String),

    // Installing.
    #[display("install the package that has it{}: {install}", if *is_guess { ", probably" } else { "" })]
    InstallPackages { install: Install, is_guess: bool },
    #[display("it was deleted from {package}; keep it, or run: {install}")]
    Reinstall { package: String, install: Install },
    #[display("install {}{}", component(title, release, number), install.as_ref().map_or(
        " for the image's CUDA version, from NVIDIA's apt repository, PyPI or conda-forge".to_owned(),
        |install| format!(": {install}")))]
    InstallCuda {
        title: String,
        number: String,
        release: Option<(Version, Version)>,
        install: Option<Install>,
    },
    #[display("{}", _0.iter().map(ToString::to_string).collect::<Vec<_>>().join(" && "))]
    Run(Vec<Install>),
    #[display("install the conda package that has {}", list(_0, 32))]
    FindCondaPackage(Vec<String>),
    #[display("copy {} into the image, with the libraries that it needs", list(_0, 32))]
    CopyLibraries(Vec<String>),
    #[display("put the library at {_0}, or link against its soname instead of its path")]
    PutAtPath(String),
    #[display(
        "the file is built for musl, as on Alpine; install a build for glibc, or build on the image's own base"
    )]
    InstallGlibcBuild,
    #[display("the file is built for glibc; use a base with glibc, or try: apk add gcompat")]
    TryGcompat,

    // The loader.
    #[display("run ldconfig after installing the library")]
    RunLdconfig,
    #[display("add {} to {LIBRARY_PATH}", list(_0, 12))]
    AddToPath(Vec<String>),
    #[display("keep {_0} on {LIBRARY_PATH}")]
    KeepOnPath(String),
    #[display("put {_0} first in {LIBRARY_PATH}")]
    PutFirst(String),
    #[display("put {dir} before {winner} in {LIBRARY_PATH}, or remove the copy that hides it")]
    Reorder { dir: String, winner: String },
    #[display("remove {_0}, or rebuild without the RPATH that leads to it")]
    RemoveRpathCopy(String),
    #[display("link the program without that RPATH, or preload the library")]
    DropRpath,
    #[display("copy the links with the library, or link {name} to {target}")]
    MakeLink { name: String, target: String },
    #[display("copy the file that the link leads to as well (cp -L), or {_0}")]
    CopyLinkTarget(Box<Advice>),
    #[display("chmod a+rX {}", shell_word(_0))]
    Open(String),
    #[display(
        "upgrade the package, or run: patchelf --clear-execstack {}; glibc 2.42 also takes \
        GLIBC_TUNABLES=glibc.rtld.execstack=2",
        shell_word(_0)
    )]
    ClearExecutableStack(String),
    #[display(
        "ask for the library by its soname, with the version; this name is only for the linker"
    )]
    AskBySoname,
    #[display("run git lfs pull before building the image")]
    PullLfs,
    #[display(
        "do not strip a library that patchelf has rewritten; install it again as it was shipped"
    )]
    DoNotStrip,
    #[display("replace {_0} with a sound library for {}", _1.name())]
    Replace(String, Abi),
    #[display("install or copy the file again, or remove it")]
    CopyAgain,
    #[display("use a base image with glibc {_0} or later, or build the file on this image's base")]
    NewerGlibc(Version),
    #[display("install a newer libstdc++, or build the file with this image's compiler")]
    NewerLibstdcxx,
    #[display("install a newer {_0}, or build the file against the one in the image")]
    NewerLibrary(String),
    #[display("{own} was built for another release than {theirs}; install matching releases, or rebuild it{}",
        string_flag(*abi))]
    MatchReleases { own: String, theirs: String, abi: Option<StringAbi> },
    #[display("rebuild {own} against the libraries in this image, and link it to the one that defines the symbol{}",
        string_flag(*abi))]
    Rebuild { own: String, abi: Option<StringAbi> },
    #[display("install it in {_0}, or correct --expect")]
    InstallExpected(String),
    #[display("link the program with nvcc -cudart shared")]
    LinkSharedRuntime,
    #[display(
        "build the program and the library against the same CUDA version, so that the directory has {_0}"
    )]
    MatchSoname(String),

    // Python packages.
    #[display(
        "install the package that has it, or copy it into the image; if it is mounted at the start, \
        say so with --mount DIR"
    )]
    SupplyModule,
    #[display("correct the name to {_0}, if that is meant")]
    CorrectName(String),
    #[display("keep {_0} in the image")]
    KeepFile(String),
    #[display("run it with {interpreter}, or put {bin} first in PATH")]
    UseEnvironment { interpreter: String, bin: String },
    #[display("add {_0} to PYTHONPATH, or work in that directory")]
    AddToPythonPath(String),
    #[display("install it without --user, or for the user that the image runs as")]
    InstallForUser,
    #[display("install a release of {package} that has {name}, or update the code that imports it")]
    InstallReleaseWith { package: String, name: String },
    #[display("use a Python before {_0}, or update the code that imports it")]
    UseOlderPython(Version),
    #[display(
        "{_0} belongs to the standard library: install the part of Python that has it, or a Python that is built with it"
    )]
    UseWholePython(String),
    #[display("upgrade {package} to a release for NumPy 2, or run: {install}")]
    UpgradeOrInstall { package: String, install: Install },
    #[display(
        "install the package with /sbin/ldconfig and run it; find_library asks it, and not the loader"
    )]
    InstallLdconfig,
    #[display(
        "list {_0} in /etc/ld.so.conf.d and run ldconfig; find_library does not read {LIBRARY_PATH}"
    )]
    ListForLdconfig(String),
    #[display(
        "install it with the image's own interpreter: {} -m pip install --force-reinstall {}",
        shell_word(interpreter),
        shell_word(package)
    )]
    InstallWithInterpreter { interpreter: String, package: String },
    #[display("build the packages with the same Python version as the final image")]
    BuildWithSamePython,
    #[display(
        "pip uninstall -y {} {}, then install only the one that is needed",
        shell_word(_0),
        shell_word(_1)
    )]
    KeepOneWheel(String, String),
    #[display("pip uninstall -y {0} {1} && pip install {1}", shell_word(cpu), shell_word(gpu))]
    KeepGpuWheel { cpu: String, gpu: String },
    #[display("install the plug-in of the same version, as with: pip install 'jax[cuda12]'")]
    InstallPlugin,
    #[display("install a build of {_0} for CUDA")]
    InstallCudaBuild(String),
    #[display("install a release of {_0} that supports this CUDA version")]
    InstallSupportingRelease(String),
    #[display("install {_0} and {_1} from the same index")]
    UseOneIndex(String, String),

    // CUDA and the driver.
    #[display("build all of the process against one major version of the library")]
    UseOneMajor,
    #[display("keep one release on the search path, whole")]
    UseOneRelease,
    #[display("keep {_0} off the run-time search path; for linking, use LIBRARY_PATH or -L")]
    HideStubs(String),
    #[display("keep {_0} off the search path; the runtime uses it by itself where it helps")]
    HideCompat(String),
    #[display("remove cuda-compat from the image, or use a host that does not need it")]
    RemoveCompat,
    #[display("remove the driver's libraries from the image; the runtime supplies the host's")]
    RemoveDriver,
    #[display("remove {_0}; docker commit leaves such files where the driver was mounted")]
    RemoveLeftover(String),
    #[display("run the image with a GPU runtime, or use a build for the CPU")]
    UseGpuRuntime,
    #[display("set {CAPABILITIES}={_0}")]
    SetCapabilities(String),
    #[display("use only compute, utility, video, graphics, display, ngx, compat32 or all")]
    UseKnownCapabilities,
    #[display("link against or open {_0}, or add a link to it in the image")]
    UseSoname(String),
    #[display("use the library's public soname, or a runtime and a host that have it")]
    UsePublicSoname,
    #[display("use a base image whose glibc is as new as the host's")]
    MatchHostsGlibc,
    #[display("use a base image with glibc")]
    UseGlibc,
    #[display(
        "use a host that meets it or a base image for an older CUDA; if nothing else is reported, set \
        NVIDIA_DISABLE_REQUIRE=1"
    )]
    MeetRequirement { least: Option<Version> },
    #[display("upgrade the host's driver to {least} or later{}",
        older_cuda.map(|major| format!(", or use builds for CUDA {major}")).unwrap_or_default())]
    UpgradeDriver { least: Version, older_cuda: Option<u32> },
    #[display("upgrade the host's driver{}, or look the function up with cuGetProcAddress",
        least.as_ref().map(|least| format!(" to {least} or later")).unwrap_or_default())]
    UpgradeForFunction { least: Option<Version> },
    #[display("upgrade the host's driver to {least} or later, or compile with {}", gencode(*arch))]
    UpgradeForPtx { least: Version, arch: Option<Arch> },
    #[display("check --gpu and --driver, or upgrade the host's driver to {_0} or later")]
    CheckTarget(Version),
    #[display("install a build of {package} for {arch}{}, or compile it with {}", since(cuda), gencode(Some(*arch)))]
    InstallForGpu { package: String, arch: Arch, cuda: Option<Version> },
    #[display("compile it with {}{}", gencode(Some(*arch)), since(cuda))]
    CompileForGpu { arch: Arch, cuda: Option<Version> },
    #[display("add machine code for {_0}, or keep CUDA_CACHE_PATH on a volume that lasts")]
    AvoidJit(Arch),
    #[display("add a manifest for NVIDIA's driver, as {_0}")]
    AddManifest(String),
    #[display("put it in {_0}")]
    MoveTo(String),
    #[display("install {title} {least} or later{}", install.as_ref().map(|it| format!(": {it}")).unwrap_or_default())]
    NewerRelease { title: String, least: Version, install: Option<Install> },

    // Compilers.
    #[display("install {_0} where the package looks for it")]
    SupplyTool(String),
    #[display("correct {_0}, or unset it")]
    CorrectVariable(String),
    #[display(
        "list the driver's directory in /etc/ld.so.conf.d, and run ldconfig when the container starts"
    )]
    ListDriver,
    #[display("{}", use_compiler(user, tool, nearest, variable))]
    UseCompiler { user: String, tool: String, nearest: Option<Version>, variable: Option<String> },
    #[display("upgrade the host's driver to {least} or later{}",
        older.as_ref().map(|older| format!(", or install {tool} of CUDA {older}")).unwrap_or_default())]
    UpgradeForCompiler { least: Version, tool: String, older: Option<Version> },
    #[display("add rows for it with --rules, or use a newer loadline")]
    AddRows,
}

/// A command that installs packages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Install {
    pub installer: Installer,
    pub packages: Vec<String>,
    /// The Python whose pip is to be run, rather than the first on `PATH`.
    interpreter: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Installer {
    #[display("apt-get install")]
    Apt,
    #[display("apt-get install --reinstall")]
    AptAgain,
    #[display("apk add")]
    Apk,
    #[display("apk fix")]
    ApkAgain,
    #[display("dnf install")]
    Dnf,
    #[display("pip install")]
    Pip,
    #[display("pip install --force-reinstall --no-deps")]
    PipAgain,
    #[display("conda install -c conda-forge")]
    Conda,
    #[display("conda install --force-reinstall")]
    CondaAgain,
}

impl Installer {
    pub fn of(self, packages: &[&str]) -> Install {
        Install {
            installer: self,
            packages: packages.iter().map(|name| (*name).to_owned()).collect(),
            interpreter: None,
        }
    }
}

impl Install {
    pub fn with_interpreter(self, interpreter: &str) -> Self {
        Self { interpreter: Some(interpreter.to_owned()), ..self }
    }
}

impl fmt::Display for Install {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(interpreter) = &self.interpreter {
            write!(f, "{} -m ", shell_word(interpreter))?;
        }
        self.installer.fmt(f)?;
        self.packages.iter().try_for_each(|name| write!(f, " {}", shell_word(name)))
    }
}

impl Advice {
    /// The driver that it tells the user to upgrade to.
    pub fn least_driver(&self) -> Option<&Version> {
        match self {
            Self::UpgradeDriver { least, .. }
            | Self::UpgradeForPtx { least, .. }
            | Self::UpgradeForCompiler { least, .. } => Some(least),
            Self::UpgradeForFunction { least } | Self::MeetRequirement { least } => least.as_ref(),
            _ => None,
        }
    }

    /// Takes in other advice if one command or sentence can say both.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let (ours, theirs) = match (self, other) {
            (
                Self::InstallPackages { install: ours, .. },
                Self::InstallPackages { install: theirs, .. },
            ) if ours.installer == theirs.installer => (&mut ours.packages, &theirs.packages),
            (Self::FindCondaPackage(ours), Self::FindCondaPackage(theirs))
            | (Self::CopyLibraries(ours), Self::CopyLibraries(theirs)) => (ours, theirs),
            (ours, theirs) => return ours == theirs,
        };
        for name in theirs {
            if !ours.contains(name) {
                ours.push(name.clone());
            }
        }
        true
    }
}

fn component(title: &str, release: &Option<(Version, Version)>, number: &str) -> String {
    match release {
        Some((from, to)) => format!("{title} from CUDA {}", releases(from, to)),
        None => format!("{title} {number}").trim_end().to_owned(),
    }
}

fn use_compiler(
    user: &str,
    tool: &str,
    nearest: &Option<Version>,
    variable: &Option<String>,
) -> String {
    let Some(nearest) = nearest else {
        return format!("use a release of {user} and of {tool} that knows this GPU");
    };
    match variable {
        Some(variable) => format!(
            "replace {user} with a build for CUDA {nearest}, or set {variable} to {tool} of that release"
        ),
        None => format!("install {tool} of CUDA {nearest}, with a build of {user} that takes it"),
    }
}

fn string_flag(abi: Option<StringAbi>) -> &'static str {
    match abi {
        None => "",
        Some(StringAbi::Cxx11) => ", with -D_GLIBCXX_USE_CXX11_ABI=1",
        Some(_) => ", with -D_GLIBCXX_USE_CXX11_ABI=0",
    }
}

fn gencode(arch: Option<Arch>) -> String {
    let number = arch.map_or("XX".to_owned(), |arch| arch.0.to_string());
    format!("-gencode arch=compute_{number},code=sm_{number}")
}

fn since(cuda: &Option<Version>) -> String {
    cuda.as_ref().map(|cuda| format!(" (CUDA {cuda} or later)")).unwrap_or_default()
}

fn describe(changes: &[Change]) -> String {
    let (mut steps, mut first, mut last, mut dropped, mut values) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        steps.extend(change.command().map(|command| format!("run {command}")));
        match change {
            Change::Prepend(dir) => first.push(dir),
            Change::Append(dir) => last.push(dir),
            Change::Drop(dir) => dropped.push(dir),
            Change::Set { name, value } => values.push(format!("set {name} to {value}")),
            Change::Link { .. }
            | Change::Write { .. }
            | Change::Remove(_)
            | Change::RemoveTree(_)
            | Change::Ldconfig => {}
        }
    }
    for (verb, dirs, place) in
        [("put", first, "first in"), ("add", last, "to"), ("take", dropped, "off")]
    {
        if !dirs.is_empty() {
            steps.push(format!("{verb} {} {place} {LIBRARY_PATH}", list(dirs, 2)));
        }
    }
    steps.extend(values);
    steps.join(", then ")
}
