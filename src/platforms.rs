//! Checks each platform of an image on the targets that would pull it, and joins the reports.

use anyhow::{Context, Result};

use analysis::host::{self, Target};
use analysis::options::Options;
use analysis::pipeline;
use analysis::report::Report;
use facts::image::Platform;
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
    Some(Platform::new("linux", target.architecture()?, None))
}

/// One platform is in memory at a time.
pub fn judge(
    sources: Vec<Source>,
    reference: &str,
    read: ReadOptions,
    options: &Options,
) -> Result<Report> {
    let targets = targets_of(&sources, &options.targets);
    let is_one_of_several = sources.len() > 1;
    let mut joined: Option<Report> = None;
    for (source, targets) in sources.into_iter().zip(targets) {
        if targets.is_empty() {
            continue;
        }
        let platform = source.platform().cloned();
        let image = source.read(reference, read).with_context(|| source::cannot_read(reference));
        let mut report = image.and_then(|image| pipeline::judge_for(&image, options, &targets));
        if let (Some(platform), true) = (platform, is_one_of_several) {
            report = report.with_context(|| format!("for {platform}"));
        }
        match &mut joined {
            Some(first) => first.join(report?),
            None => joined = Some(report?),
        }
    }
    let mut report = joined.context("there is no target")?;
    report.targets = host::columns(&options.targets);
    Ok(report)
}

/// For each source, the targets that it is judged on.
fn targets_of(sources: &[Source], targets: &[Target]) -> Vec<Vec<Target>> {
    let mut shares = vec![Vec::new(); sources.len()];
    for target in targets {
        let Some(wanted) = pulled_by(target) else {
            shares.iter_mut().for_each(|share| share.push(target.clone()));
            continue;
        };
        // A node gets the plain variant. If nothing is there for it, it fails on the first image.
        let fits = |source: &Source| source.platform().is_some_and(|it| wanted.accepts(it));
        let plain = sources.iter().position(|source| source.platform() == Some(&wanted));
        let position = plain.or_else(|| sources.iter().position(fits)).unwrap_or(0);
        shares[position].push(target.clone());
    }
    shares
}
