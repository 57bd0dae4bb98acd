//! Checks each platform of an image on the targets that would pull it, and joins the reports.

use anyhow::{Context, Result};

use analysis::host::{self, Target};
use analysis::options::Options;
use analysis::pipeline;
use analysis::report::Report;
use analysis::tables::Runtime;
use facts::elf::Abi;
use facts::image::{Image, Platform};
use read::source::{self, Platforms, ReadOptions, Source};

/// The platforms that a check is about.
pub struct Wanted {
    named: Option<Platform>,
    /// It is empty if any may be wanted.
    preferred: Vec<Platform>,
}

impl Wanted {
    pub fn new(named: Option<&Platform>, targets: &[Target]) -> Self {
        let of_targets: Option<Vec<_>> = targets.iter().map(pulled_by).collect();
        Self { named: named.cloned(), preferred: of_targets.unwrap_or_default() }
    }

    /// For an image that is compared with the one of this report.
    pub fn like(named: Option<&Platform>, report: &Report) -> Self {
        let preferred = report.parts().filter_map(|part| part.platform.clone()).collect();
        Self { named: named.cloned(), preferred }
    }

    pub fn platforms(&self) -> Platforms<'_> {
        match &self.named {
            Some(named) => Platforms::Named(named),
            None if self.preferred.is_empty() => Platforms::Every,
            None => Platforms::Preferred(&self.preferred),
        }
    }
}

fn pulled_by(target: &Target) -> Option<Platform> {
    let of_runtime = (target.runtime == Some(Runtime::Jetson)).then(|| "arm64".to_owned());
    Some(Platform::new("linux", &target.architecture().map(Abi::name).or(of_runtime)?, None))
}

/// The platforms of one image, each of which is read when it is first judged.
pub struct Opened<'a> {
    reference: &'a str,
    read: ReadOptions<'a>,
    platforms: Vec<Option<Platform>>,
    sources: Vec<Source>,
    images: Vec<Option<Image>>,
}

/// One platform is in memory at a time.
pub fn judge(
    sources: Vec<Source>,
    reference: &str,
    read: ReadOptions,
    options: &Options,
) -> Result<Report> {
    let mut opened = Opened::new(sources, reference, read);
    opened.judge(&options.targets, false, |image, targets| {
        pipeline::judge_for(image, options, targets)
    })
}

/// Why an image could not be read, as opposed to one of its containers not being judged.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

impl<'a> Opened<'a> {
    pub fn new(sources: Vec<Source>, reference: &'a str, read: ReadOptions<'a>) -> Self {
        let platforms: Vec<_> = sources.iter().map(|it| it.platform().cloned()).collect();
        Self { reference, read, images: vec![None; platforms.len()], platforms, sources }
    }

    /// With `keeps`, what is read stays for the next container.
    pub fn judge(
        &mut self,
        targets: &[Target],
        keeps: bool,
        judge: impl Fn(&Image, &[Target]) -> Result<Report>,
    ) -> Result<Report> {
        let mut joined = None;
        for (position, own) in targets_of(&self.platforms, targets).iter().enumerate() {
            if own.is_empty() {
                continue;
            }
            let mut report = self.image(position).and_then(|image| judge(image, own));
            if let (Some(platform), 2..) = (&self.platforms[position], self.platforms.len()) {
                report = report.with_context(|| format!("for {platform}"));
            }
            Report::join_to(&mut joined, report?);
            self.images[position].take_if(|_| !keeps);
        }
        let mut report = joined.context("there is no target")?;
        report.targets = host::columns(targets);
        Ok(report)
    }

    fn image(&mut self, position: usize) -> Result<&Image> {
        let image = match self.images[position].take() {
            Some(image) => image,
            None => {
                let image = self.sources[position].read(self.reference, self.read);
                image.with_context(|| Unreadable(source::cannot_read(self.reference)))?
            }
        };
        Ok(self.images[position].insert(image))
    }
}

/// For each platform, the targets that it is judged on.
fn targets_of(sources: &[Option<Platform>], targets: &[Target]) -> Vec<Vec<Target>> {
    let mut shares = vec![Vec::new(); sources.len()];
    for target in targets {
        let Some(wanted) = pulled_by(target) else {
            shares.iter_mut().for_each(|share| share.push(target.clone()));
            continue;
        };
        // A node gets the plain variant. If nothing is there for it, it fails on the first image.
        let fits = |source: &Option<Platform>| source.as_ref().is_some_and(|it| wanted.accepts(it));
        let plain = sources.iter().position(|source| source.as_ref() == Some(&wanted));
        let position = plain.or_else(|| sources.iter().position(fits)).unwrap_or(0);
        shares[position].push(target.clone());
    }
    shares
}
