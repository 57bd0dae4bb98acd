//! What to do about a finding: a sentence, and the steps of a build that do it. A name from the image is
//! quoted wherever it is part of a command.

use derive_more::Display;

use super::evidence::releases;
use super::install::{Action, BuildStep, Install, join};
use super::obstacle::StartFailure;
use super::parts::Engine;
use crate::deployment::Refusal;
use crate::gpu::amd::{HipLack, OVERRIDE};
use crate::host::mount::CAPABILITIES;
use crate::model::Change;
use crate::tables::Vendor;
use crate::tables::{MpiFamily, Pmi};
use facts::base::text::{list, shell_word};
use facts::base::version::Version;
use facts::code::Language;
use facts::elf::{Abi, Arch, Gfx, StringAbi};
use loader::LIBRARY_PATH;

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
    #[display("{}", _0.advice())]
    MendRefusal(Refusal),
    #[display("give the user a record in /etc/passwd")]
    NameUser(u32),
    #[display("mount a writable directory at {_0}, such as a tmpfs or an emptyDir")]
    MountScratch(String),
    #[display("make the mount at {_0} writable, or write to another place")]
    MountWritable(String),
    #[display(
        "{path} comes from a mount: let the user {user} write there, as with chown or fsGroup"
    )]
    OpenMount { path: String, user: u32 },
    #[display(
        "mount at another place than {_0}, mount only the files that are meant, or add what is missing to the mount"
    )]
    MoveMount(String),
    #[display("keep the image's entry point, and give the command as its arguments")]
    KeepEntrypoint,
    #[display("or {}", Self::KeepEntrypoint)]
    OrKeepEntrypoint,
    #[display("leave {_0} as the image has it, or include the image's value")]
    KeepVariable(String),
    #[display("do not set {_0}")]
    DropVariable(String),
    #[display("work in the image's own directory, or give whole paths")]
    KeepDirectory,
    #[display("the manifest replaces the image's {name}, so set it there: {name}={value}")]
    SetInManifest { name: String, value: String },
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
    #[display("end the Dockerfile with a CMD that starts the server, or name that with --entry")]
    SetCommand,
    #[display(
        "give the value that it will have with --env {}=..., or name the program with --entry PATH",
        shell_word(_0)
    )]
    SetCommandVariable(String),
    #[display(
        "copy it into the image or correct its name; if it is mounted at the start, say so with --mount DIR"
    )]
    SupplyApplication,
    #[display("remove PYTHONHOME, since Python finds its library by itself, or set it to {_0}")]
    CorrectPythonHome(String),
    #[display("correct that line")]
    CorrectSyntax,
    #[display("save the file as UTF-8")]
    SaveAsUtf8,
    #[display("give the value that it will have with --env {_0}=...")]
    GiveValue(&'static str),
    #[display(
        "keep the old value (export {LIBRARY_PATH}=${LIBRARY_PATH}:...), or set the variable with {} alone",
        _0.environment()
    )]
    KeepLibraryPath(Engine),
    #[display("--env overrides the image's {name}, so give it there: --env {}", shell_word(&format!("{name}={value}")))]
    PassVariable { name: String, value: String },
    #[display("only root can enter /root: {}", match setting {
        Some((tool, variable, dir)) => format!("set {variable}={dir} before {tool} installs it"),
        None => "install it in another place, such as /opt".to_owned(),
    })]
    LeaveRootsHome { setting: Option<(String, String, String)> },
    #[display(
        "{tool} keeps it in a home directory: set {variable}={dir} in the build stage, and copy {dir} too"
    )]
    CopyFromHome { tool: String, variable: String, dir: String },
    #[display("take the capability off the file, unless every run grants it")]
    DropCapabilities(String),
    #[display("{_0} sets {LIBRARY_PATH} at start-up")]
    ScriptSetsPath(String),

    // Clusters.
    #[display("Apptainer does not start in WORKDIR: name it as {_0}, or run with --pwd")]
    NameWholePath(String),
    #[display("install it in another place, such as /opt, or run with --containall")]
    LeaveSharedDir,
    #[display("run with --cleanenv --env PYTHONNOUSERSITE=1")]
    KeepHostOut,
    #[display("build all parts of the program with one MPI")]
    BuildWithOneMpi,
    #[display("start it with the launcher of {family}{}", file.as_ref().map(|it| format!(", {it}")).unwrap_or_default())]
    UseLauncher { family: MpiFamily, file: Option<String> },
    #[display("build the program with {}, or bind in an MPI of its own family",
        _0.map_or("the host's kind of MPI".to_owned(), |family| family.to_string()))]
    BuildWithHostsMpi(Option<MpiFamily>),
    #[display(
        "the two can stand in for each other: link {own} to {host} in the directory that is bound in"
    )]
    LinkHostsMpi { own: String, host: String },
    #[display(
        "a DT_RPATH or a script puts the image's first: link with --enable-new-dtags, or mount the host's over it"
    )]
    LetHostsMpiWin,
    #[display("{}", _0.map_or("this Slurm has no type that suits it: start it with an mpirun of its family".to_owned(),
        |pmi| format!("start it with srun --mpi={pmi}")))]
    UseSrunType(Option<Pmi>),
    #[display("use an image for {}", _0.name())]
    UseImageFor(Abi),
    #[display(
        "run it on newer nodes, or use a build for an earlier level; a virtual machine may need the CPU type `host`"
    )]
    BuildForOlderCpu,
    #[display("link it with -Wl,-z,max-page-size=65536")]
    LinkForLargePages,

    // Installing.
    #[display("{}", installed(_0))]
    Run(Vec<Install>),
    /// The hints are Debian's names, which this distribution may not share.
    #[display("install the package that has {}{}", install.names(), in_debian(hints))]
    InstallByFile { install: Install, hints: Vec<String> },
    #[display("it was deleted from {package}; keep it, or install the package again")]
    Reinstall { package: String, install: Install },
    #[display("install {}{}", component(title, release, number), if install.is_some() { "" } else {
        " for the image's CUDA version, from NVIDIA's apt repository, PyPI or conda-forge" })]
    InstallCuda {
        title: String,
        number: String,
        release: Option<(Version, Version)>,
        install: Option<Install>,
    },
    /// The directories of wheels, which nothing searches unless a package is built for them.
    #[display("make the loader search the wheels' directories")]
    ListWheels(Vec<String>),
    #[display(
        "find the conda package that has {}, and install it in {}",
        words(names),
        shell_word(prefix)
    )]
    FindCondaPackage { names: Vec<String>, prefix: String },
    #[display("copy {} into the image, with the libraries that it needs", words(_0))]
    CopyLibraries(Vec<String>),
    #[display(
        "Debian {release} has no package with {0}: copy it into the image with the libraries that it \
        needs, or search other repositories with apt-file search {1}",
        words(names), shell_word(&names[0])
    )]
    NotPackaged { release: u32, names: Vec<String> },
    #[display("Debian {release} has {}, not {}: {}build against this release's", words(own), words(names),
        other.map(|other| format!("use a base with Debian {other}, or ")).unwrap_or_default())]
    OtherRelease { release: u32, names: Vec<String>, own: Vec<String>, other: Option<u32> },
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
    #[display("copy the file that the link leads to as well (cp -L); otherwise, {_0}")]
    CopyLinkTarget(Box<Advice>),
    #[display("open {_0} to all users")]
    Open(String),
    #[display(
        "upgrade the package, or run: patchelf --clear-execstack {}; glibc 2.42 also takes \
        GLIBC_TUNABLES=glibc.rtld.execstack=2",
        shell_word(_0)
    )]
    ClearExecutableStack(String),
    #[display("put {_0} in LD_PRELOAD, or build it without -ftls-model=initial-exec")]
    LoadAtStart(String),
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
    #[display("install the package that has the module {_0}")]
    InstallModule(String),
    #[display("correct the name to {_0}, if that is meant")]
    CorrectName(String),
    #[display("keep {_0} in the image")]
    KeepFile(String),
    #[display("run it with {interpreter}, or put {bin} first in PATH")]
    UseEnvironment { interpreter: String, bin: String },
    #[display("add {_0} to PATH")]
    AddToProgramPath(String),
    #[display("add {_0} to PYTHONPATH, or work in that directory")]
    AddToPythonPath(String),
    #[display("install it without --user, or for the user that the image runs as")]
    InstallForUser,
    #[display("install a release of {package} that has {name}, or update the code that uses it")]
    InstallReleaseWith { package: String, name: String },
    #[display("install a release of {_0} that the check at that line accepts")]
    InstallAcceptedRelease(String),
    #[display("use Python {_0} or later, or a release of that code for this Python")]
    UseNewerPython(Version),
    #[display("use a version of Python that has {_0}, or a release of that code for this one")]
    UsePythonWith(String),
    #[display("give {path} to the user, or mount a writable directory there")]
    GiveToUser { path: String, user: u32 },
    #[display("use a Python before {_0}, or update the code that imports it")]
    UseOlderPython(Version),
    #[display(
        "{_0} belongs to the standard library: install the part of Python that has it, or a Python that is built with it"
    )]
    UseWholePython(String),
    #[display("upgrade {package} to a release for NumPy 2, or install {}", install.names())]
    UpgradeOrInstall { package: String, install: Install },
    #[display(
        "install the package with /sbin/ldconfig and run it; find_library asks it, and not the loader"
    )]
    InstallLdconfig,
    #[display(
        "list {_0} in /etc/ld.so.conf.d and run ldconfig; find_library does not read {LIBRARY_PATH}"
    )]
    ListForLdconfig(String),
    #[display("install it with the image's own interpreter")]
    InstallWithInterpreter(Install),
    #[display("build it with the image's own interpreter")]
    BuildWithInterpreter,
    #[display(
        "the build stage has Python {built} and this one {own}; use the same version in both"
    )]
    BuildWithSamePython { built: String, own: String },
    #[display(
        "pip uninstall -y {} {}, then install only the one that is needed",
        shell_word(_0),
        shell_word(_1)
    )]
    KeepOneWheel(String, String),
    #[display("remove {cpu}, and install {} again", install.names())]
    KeepGpuWheel { cpu: String, install: Install },
    #[display("install the plug-in of the same version, as with: pip install 'jax[cuda12]'")]
    InstallPlugin,
    #[display("install a build of {_0} for CUDA")]
    InstallCudaBuild(String),
    #[display("install a release of {_0} that supports this CUDA version")]
    InstallSupportingRelease(String),
    #[display("install {_0} and {_1} from the same index")]
    UseOneIndex(String, String),

    // Other languages.
    #[display("{}", supply(*_0))]
    SupplyPackage(Language),
    #[display(
        "add the JAR or the directory that has the class to the class path, or correct its name"
    )]
    SupplyClass,
    #[display(
        "name the main class in the JAR's manifest, or run it with -cp and the name of the class"
    )]
    NameMainClass,
    #[display("build or fetch the JAR again: use curl --fail, or run git lfs pull first")]
    ReplaceJar,
    #[display(
        "name a path that the package exports, or if it has no exports, the whole file with its extension"
    )]
    UseOfferedPath,
    #[display("{}", rebuild(*_0, _1))]
    RebuildNative(Language, String),
    #[display(
        "the build stage has Java {needs} and this one {has}: use a base with Java {needs}, or compile with --release {has}"
    )]
    MatchJava { needs: u32, has: u32 },
    #[display("use a base image with {name} {needs}, or publish the application self-contained")]
    MatchFramework { name: String, needs: Version },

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
    #[display("set {}, in the image or for the job", list(_0.iter().map(|(name, value)| format!("{name}={value}")), 2))]
    AskForDriver(Vec<(&'static str, String)>),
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

    // ROCm.
    #[display("use a build of {user} for {}{}", vendor.platform(), match vendor {
        Vendor::Amd => ", and pin it, so that pip does not replace it with PyPI's",
        Vendor::Nvidia => "",
    })]
    UseBuildFor { user: String, vendor: Vendor },
    #[display("{}compile it with --offload-arch={chip}{}",
        package.as_ref().map(|it| format!("install a build of {it} for {chip}, or ")).unwrap_or_default(),
        pose_as.as_ref().map(|it| format!("; {OVERRIDE}={it} may do instead")).unwrap_or_default())]
    BuildForChip { package: Option<String>, chip: Gfx, pose_as: Option<String> },
    #[display("add the files for {_0} from the same release, or use a build that has them")]
    SupplyKernelFiles(Gfx),
    #[display(
        "install the library again with its directory of kernels, or copy that from the build stage"
    )]
    SupplyKernelDirectory,
    #[display(
        "install the wheels for this GPU, as with the extra [device-{_0}], or copy the directory .kpack too"
    )]
    SupplyArchives(Gfx),
    #[display("use a newer release of ROCm{}", match _0 {
        HipLack::Chip(_) => String::new(),
        HipLack::Generic(_) | HipLack::SpirV => ", or compile for the GPU's own target".to_owned(),
        HipLack::Compression(_) => ", or compile without --offload-compress".to_owned(),
        HipLack::CodeVersion(it) => format!(", or compile with -mcode-object-version={}", it.saturating_sub(1)),
    })]
    NewerRocm(HipLack),
    #[display(
        "install {title} of the image's release of ROCm; AMD's repositories call it {package}"
    )]
    InstallRocm { title: String, package: String },
    #[display("check that the build found its GPU compiler")]
    BuildWithGpuCode,
    #[display(
        "build it with --with-lg-page=16, or JEMALLOC_SYS_WITH_LG_PAGE=16 for Rust, or use a newer release"
    )]
    BuildJemallocForLargePages,
    #[display("add a manifest for NVIDIA's driver, as {_0}")]
    AddManifest(String),
    #[display("put it in {_0}")]
    MoveTo(String),
    #[display("install {title} {least} or later")]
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

impl Advice {
    /// What a build does to follow it.
    pub fn steps(&self) -> Vec<BuildStep> {
        let shell = |command: String| vec![BuildStep::Shell(command)];
        match self {
            // The owner of the root could replace any of the system's directories.
            Self::GiveToUser { path, .. } if path == "/" => Vec::new(),
            Self::NameUser(uid) => {
                vec![BuildStep::Shell(format!(
                    "echo 'app{uid}:x:{uid}:0::/tmp:/bin/sh' >> /etc/passwd"
                ))]
            }
            Self::GiveToUser { path, user } => {
                vec![BuildStep::Shell(format!("chown {user} {}", shell_word(path)))]
            }
            Self::Run(installs) => installs.iter().cloned().map(BuildStep::Install).collect(),
            Self::InstallByFile { install, .. }
            | Self::Reinstall { install, .. }
            | Self::InstallCuda { install: Some(install), .. }
            | Self::UpgradeOrInstall { install, .. }
            | Self::InstallWithInterpreter(install)
            | Self::NewerRelease { install: Some(install), .. } => {
                vec![BuildStep::Install(install.clone())]
            }
            Self::KeepGpuWheel { cpu, install } => {
                let removal = install.clone().packages([cpu]).action(Action::Remove);
                vec![BuildStep::Install(removal), BuildStep::Install(install.clone())]
            }
            Self::CopyLinkTarget(advice) => advice.steps(),
            Self::ListWheels(dirs) => {
                let dirs: Vec<_> = dirs.iter().map(|dir| shell_word(dir)).collect();
                let dirs = dirs.join(" ");
                shell(format!("printf '%s\\n' {dirs} >> /etc/ld.so.conf.d/wheels.conf && ldconfig"))
            }
            Self::MendStart(failure) => failure.command().map_or(Vec::new(), shell),
            Self::Open(path) => shell(format!("chmod a+rX {}", shell_word(path))),
            Self::DropCapabilities(file) => {
                // A copy has no extended attributes, and few images have `setcap`.
                let (file, copy) = (shell_word(file), format!("{file}.plain"));
                shell(format!("cp -p {file} {0} && mv {0} {file}", shell_word(&copy)))
            }
            _ => Vec::new(),
        }
    }

    /// Takes in other advice if one command or sentence can say both.
    pub fn absorb(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Run(ours), Self::Run(theirs)) => theirs.iter().for_each(|it| join(ours, it)),
            (
                Self::InstallByFile { install, hints },
                Self::InstallByFile { install: more, hints: theirs },
            ) => {
                if !install.absorb(more) {
                    return false;
                }
                unite(hints, theirs);
            }
            (
                Self::FindCondaPackage { names: ours, .. },
                Self::FindCondaPackage { names: theirs, .. },
            )
            | (Self::NotPackaged { names: ours, .. }, Self::NotPackaged { names: theirs, .. })
            | (Self::ListWheels(ours), Self::ListWheels(theirs))
            | (Self::CopyLibraries(ours), Self::CopyLibraries(theirs)) => unite(ours, theirs),
            (
                Self::OtherRelease { names, own, other, .. },
                Self::OtherRelease { names: more, own: more_own, other: theirs, .. },
            ) if other == theirs => {
                unite(names, more);
                unite(own, more_own);
            }
            (ours, theirs) => return ours == theirs,
        }
        true
    }
}

fn unite(ours: &mut Vec<String>, theirs: &[String]) {
    for name in theirs {
        if !ours.contains(name) {
            ours.push(name.clone());
        }
    }
}

/// Names from the image, of which a reader may make a command.
fn words(names: &[String]) -> String {
    list(names.iter().map(|name| shell_word(name)), 32)
}

/// The packages of several installs. Those that must wait come last, since the reason follows them.
fn installed(installs: &[Install]) -> String {
    let mut installs: Vec<_> = installs.iter().collect();
    installs.sort_by_key(|install| install.hindrance.is_some());
    let is_upgrade = installs.iter().all(|install| install.action == Action::Upgrade);
    let names: Vec<_> = installs.iter().map(|install| install.names()).collect();
    format!("{} {}", if is_upgrade { "upgrade" } else { "install" }, names.join(", and then "))
}

fn in_debian(hints: &[String]) -> String {
    if hints.is_empty() { String::new() } else { format!(" (in Debian, {})", list(hints, 32)) }
}

fn supply(language: Language) -> &'static str {
    match language {
        Language::R => "install the package with install.packages, or add its library to R_LIBS",
        Language::Julia => "add the package to the project, and run Pkg.instantiate() in the build",
        Language::Node => {
            "list the package under dependencies, not devDependencies, and run npm ci in the build"
        }
        Language::Ruby => "install the gem, or list it in the Gemfile and run bundle install",
        Language::Perl => {
            "install the module with cpanm or from the distribution, or add to PERL5LIB"
        }
        Language::Php => "install it, or remove the line that asks for it",
        Language::Java | Language::Dotnet => "copy it into the image, or correct its name",
    }
}

fn rebuild(language: Language, package: &str) -> String {
    let word = shell_word(package);
    match language {
        Language::Node => format!(
            "run npm rebuild {word} with this image's Node, and keep node_modules in .dockerignore"
        ),
        Language::Ruby => format!("run gem pristine {word} with this image's Ruby"),
        Language::Java => format!("use a release of {word} that has a library for this platform"),
        _ => format!("install {word} again on this image's base"),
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
            Change::Unpreload(file) => values.push(format!("remove {file} from LD_PRELOAD")),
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
