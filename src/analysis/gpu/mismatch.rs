//! How a user of a GPU does not suit a machine's GPUs and driver.

use std::collections::BTreeSet;

use super::amd::{Blindness, HipLack, MissingFiles};
use super::file::GpuFile;
use super::fit::Fit;
use super::nvidia::DriverNeed;
use super::platform;
use super::users::GpuUser;
use crate::graph::{Doubt, Fault, Harm};
use crate::host::mount::CUDA_DRIVER;
use crate::host::{Driver, Gpu};
use crate::model::Analysis;
use facts::base::version::Version;
use facts::elf::Gfx;

/// A machine whose GPUs are all of the analysis's vendor.
#[derive(Clone, Copy)]
pub struct GpuHost<'a> {
    pub analysis: &'a Analysis<'a>,
    pub gpus: &'a [Gpu],
    pub driver: Option<&'a Driver>,
    /// The functions of its driver, if its profile lists them. They beat the tables.
    pub exports: Option<&'a str>,
}

pub struct Mismatch<'a> {
    pub user: GpuUser<'a>,
    pub kind: MismatchKind<'a>,
    /// `None` if it holds for every GPU.
    pub gpu: Option<&'a Gpu>,
    /// The first driver that would do.
    pub least: Option<&'a Version>,
    /// As `GpuUser::faults`, with the harm and the doubts of this mismatch.
    pub faults: Vec<Fault>,
}

pub enum MismatchKind<'a> {
    Driver(DriverNeed<'a>),
    /// The code that it has or compiles does not simply run.
    Code(Fit),
    /// Its code for the GPU lies in files of its own, which are not there.
    Files(MissingFiles),
    /// The image's HIP is too old for the GPU, or for the code that would fit.
    Hip(HipLack),
    /// A variable leaves its process without any GPU.
    Blind(Blindness),
    /// A variable makes the GPU pose as this chip, which has other instructions.
    Disguised(Gfx),
}

impl<'a> GpuHost<'a> {
    pub fn target(analysis: &'a Analysis<'a>) -> Self {
        let target = analysis.target;
        let cuda = target.libraries.iter().find(|library| library.soname == CUDA_DRIVER);
        let exports = cuda.and_then(|library| library.exports.as_deref());
        Self { analysis, gpus: &target.gpus, driver: target.driver.as_ref(), exports }
    }

    /// The users of another vendor's GPUs have none, since they never get as far as this machine's.
    pub fn mismatches(self, users: impl IntoIterator<Item = GpuUser<'a>>) -> Vec<Mismatch<'a>> {
        let own = users.into_iter().filter(|user| user.vendor() == self.analysis.vendor);
        let each: Vec<_> = own.map(|user| (user, platform::mismatches(self, user))).collect();
        let spared = match self.analysis.index.image.origin.kind.is_loose() {
            true => self.spared_builds(&each),
            false => BTreeSet::new(),
        };
        let all = each.into_iter().flat_map(|(_, mismatches)| mismatches);
        let is_spared = |it: &Mismatch| {
            let mut concerned =
                self.machines().filter(|(_, gpu)| it.gpu.is_none() || it.gpu == *gpu);
            !spared.is_empty() && concerned.all(|(at, _)| spared.contains(&(it.user.build(), at)))
        };
        all.filter(|mismatch| !is_spared(mismatch)).collect()
    }

    /// Each GPU with its position, or else one that is unknown.
    fn machines(self) -> impl Iterator<Item = (usize, Option<&'a Gpu>)> {
        let unknown = self.gpus.is_empty().then_some(None);
        self.gpus.iter().map(Some).chain(unknown).enumerate()
    }

    /// A wheel may have a build of one library for each release of CUDA, and its environment decides
    /// which is loaded. These are the libraries of which some build suits a GPU without a remark.
    fn spared_builds(self, each: &[(GpuUser, Vec<Mismatch>)]) -> BTreeSet<(String, usize)> {
        let mut spared = BTreeSet::new();
        for (user, mismatches) in each {
            for (position, gpu) in self.machines() {
                if mismatches.iter().all(|it| it.gpu.is_some() && it.gpu != gpu) {
                    spared.insert((user.build(), position));
                }
            }
        }
        spared
    }
}

impl<'a> Mismatch<'a> {
    pub(super) fn new(user: GpuUser<'a>, kind: MismatchKind<'a>, gpu: Option<&'a Gpu>) -> Self {
        Self { user, kind, gpu, least: None, faults: user.faults() }
    }

    /// `None` if there is nothing to say of the fit.
    pub(super) fn of_code(user: GpuUser<'a>, gpu: Option<&'a Gpu>, fit: Fit) -> Option<Self> {
        let is_remark = fit.is_compiled_at_start() || fit == Fit::Unknown;
        let is_aside = matches!(user, GpuUser::File(GpuFile { is_for_some_gpus: true, .. }));
        if fit == Fit::Runs || (is_aside && is_remark) {
            return None;
        }
        let is_partial = matches!(fit, Fit::Partial { .. });
        let mut mismatch = Self::new(user, MismatchKind::Code(fit), gpu);
        if is_remark {
            mismatch.faults.iter_mut().for_each(|fault| fault.harm = Harm::Harmless);
        }
        let mismatch = mismatch.unless(is_aside.then_some(Doubt::OnlyCalledWhereItFits));
        Some(mismatch.unless(is_partial.then_some(Doubt::KernelsNotLaunched)))
    }

    /// What does no harm is in no doubt.
    pub(super) fn unless(mut self, doubt: Option<Doubt>) -> Self {
        for fault in self.faults.iter_mut().filter(|fault| fault.harm != Harm::Harmless) {
            fault.doubts.extend(doubt.clone());
        }
        self
    }
}
