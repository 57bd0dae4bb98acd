//! Hands an image that was checked to the user's own tool, making sure that it is the same one.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use facts::image::Platform;
use read::scan::cache::{LocatedSpan, Stamp};
use read::source::daemon::{self, EngineKind, LocalImage};
use read::source::name::{Name, Version};
use read::source::net::Network;
use read::source::registry::Pool;
use read::source::{self, ReadOptions, Source, sif};

/// An image that is pinned down, and where it is to go.
pub enum PinnedImage {
    Local { local: Box<LocalImage>, name: String, destination: String },
    Sif { path: String, stamp: Stamp, destination: String },
}

impl PinnedImage {
    /// Everything that is wrong with the arguments is found here, before the check.
    pub fn find(
        image: &str,
        destination: Option<&str>,
        engines: &[EngineKind],
        network: &Network,
    ) -> Result<Self> {
        match image.split_once(':') {
            Some(("sif", path)) => Self::sif(path, destination),
            Some(("docker-daemon", name)) => Self::local(name, destination, engines, network),
            _ if source::is_path(image) => Self::sif(image, destination),
            _ if image.parse::<Name>().is_ok() => Self::local(image, destination, engines, network),
            _ => bail!("it is neither a SIF file nor the name of an image in Docker or Podman"),
        }
    }

    fn local(
        name: &str,
        destination: Option<&str>,
        engines: &[EngineKind],
        network: &Network,
    ) -> Result<Self> {
        let destination =
            destination.map_or(name, |named| named.strip_prefix("docker://").unwrap_or(named));
        ensure!(
            !destination.contains("://"),
            "only a SIF can go there; name the destination as HOST/NAME:TAG"
        );
        let version = destination.parse::<Name>().context("the destination")?.version;
        ensure!(
            !matches!(version, Some(Version::Digest(_))),
            "the destination needs a tag, not a digest"
        );
        // Old clients push every tag when none is named.
        let destination = if version.is_some() {
            destination.to_owned()
        } else {
            format!("{destination}:latest")
        };
        let local = Box::new(daemon::find(name, engines, network)?);
        let program = local.engine.kind.program();
        ensure!(source::is_installed(program), "{program} is not installed");
        Ok(Self::Local { local, name: name.to_owned(), destination })
    }

    fn sif(path: &str, destination: Option<&str>) -> Result<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let head = || LocatedSpan::of_file(fs::File::open(path)?)?.span.head(64);
        let Some(metadata) = metadata.filter(|_| head().is_ok_and(|head| sif::is_sif(&head)))
        else {
            bail!(
                "of files, only a SIF can be pushed; load this image into Docker or Podman first"
            );
        };
        let destination =
            match destination.context("a SIF needs a destination, such as oras://HOST/NAME:TAG")? {
                named if named.contains("://") => named.to_owned(),
                named => format!("oras://{named}"),
            };
        ensure!(!destination.starts_with('-'), "the destination is not a URI");
        sif_program()?;
        Ok(Self::Sif { path: path.to_owned(), stamp: Stamp::of_file(&metadata), destination })
    }

    pub fn name(&self) -> &str {
        let (Self::Local { name, .. } | Self::Sif { path: name, .. }) = self;
        name
    }

    pub fn open(&self, options: ReadOptions) -> Result<Vec<Source>> {
        let sources = match self {
            Self::Local { local, .. } => local.open(options),
            Self::Sif { path, .. } => {
                source::open(&format!("sif:{path}"), &Pool::for_arguments([]), options)
            }
        };
        sources.with_context(|| source::cannot_read(self.name()))
    }

    pub fn push(&self, chosen: Option<&Platform>, network: &Network) -> Result<()> {
        match self {
            Self::Local { local, destination, .. } if local.engine.kind == EngineKind::Podman => {
                let mut podman = Command::new(EngineKind::Podman.program());
                podman.arg("push").args(network.plain_http.then_some("--tls-verify=false"));
                run(podman.arg(local.image.id.hex()).arg(format!("docker://{destination}")))
            }
            Self::Local { local, name, destination } => {
                push_with_docker(local, name, destination, chosen)
            }
            Self::Sif { path, stamp, destination } => {
                let is_unchanged =
                    || fs::metadata(path).is_ok_and(|now| Stamp::of_file(&now) == *stamp);
                ensure!(is_unchanged(), "{path} changed while it was checked; nothing was pushed");
                let mut apptainer = Command::new(sif_program()?);
                apptainer.arg("push").args(network.plain_http.then_some("--no-https"));
                run(apptainer.arg(std::path::absolute(path)?).arg(destination))?;
                ensure!(is_unchanged(), "{path} changed while it was pushed; check {destination}");
                Ok(())
            }
        }
    }
}

/// Docker pushes names, not IDs, so the name is watched from both sides of the push.
fn push_with_docker(
    local: &LocalImage,
    name: &str,
    destination: &str,
    chosen: Option<&Platform>,
) -> Result<()> {
    let (id, docker) = (&local.image.id, || Command::new(EngineKind::Docker.program()));
    let is_checked_image =
        || anyhow::Ok(local.engine.inspect(destination)?.is_some_and(|now| now.id == *id));
    // Tagging an image with its own name would undo a build that ended during the check.
    if destination != name && destination != format!("{name}:latest") {
        run(docker().args(["tag", &id.to_string(), destination]))?;
    }
    ensure!(is_checked_image()?, "{destination} changed while it was checked; nothing was pushed");
    let one_of_many = chosen.filter(|_| local.image.platforms().len() > 1);
    run(docker()
        .arg("push")
        .args(one_of_many.map(|platform| format!("--platform={platform}")))
        .arg(destination))?;
    ensure!(
        is_checked_image()?,
        "{destination} changed while it was pushed; check docker://{destination}"
    );
    Ok(())
}

fn sif_program() -> Result<&'static str> {
    let installed =
        ["apptainer", "singularity"].into_iter().find(|program| source::is_installed(program));
    installed.context("neither apptainer nor singularity is installed")
}

/// Standard output is the report's alone, so the tool's goes with the progress.
fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let verb = command.get_args().next().unwrap_or_default().display().to_string();
    let status = command.stdout(Stdio::from(std::io::stderr())).status();
    let status = status.with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "`{program} {verb}` failed ({status})");
    Ok(())
}
