//! How likely each kind of root, step and doubt leaves it that a fault is met.

use super::fault::{Doubt, Harm};
use super::node::{ImageKind, Purpose};
use super::step::{Basis, Step, When};

/// From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// Nothing is expected to get there.
    Unused,
    /// Something may get there, but the image is of use without it.
    Possible,
    /// Ordinary use of the image may well get there.
    Plausible,
    /// What the image is for cannot work without it.
    Sure,
}

use Likelihood::{Plausible, Possible, Sure, Unused};

impl Likelihood {
    pub fn of_root(purpose: Purpose, kind: ImageKind) -> Self {
        match (purpose, kind) {
            (Purpose::Entry | Purpose::Stated | Purpose::GpuPath, _) => Sure,
            (Purpose::Chosen, ImageKind::Toolbox) => Sure,
            (Purpose::Chosen, ImageKind::Application) | (Purpose::Installed, _) => Plausible,
            (Purpose::Incidental, _) => Possible,
            (Purpose::Unused, _) => Unused,
        }
    }

    pub fn of_step(step: &Step) -> Self {
        match (step.when, &step.basis) {
            (When::Always, Basis::Read(_) | Basis::Row) => Sure,
            (When::Always, Basis::Guess(_)) | (When::Unchecked | When::OnUse, _) => Plausible,
            (When::Guarded, _) => Possible,
        }
    }

    pub fn of_harm(harm: Harm) -> Self {
        match harm {
            Harm::Fails | Harm::FailsOnTarget => Sure,
            Harm::Impairs | Harm::Unknown => Plausible,
            Harm::Harmless => Possible,
        }
    }

    /// What a doubt leaves of a fault that would otherwise be as likely as `self`.
    pub fn despite(self, doubt: &Doubt) -> Self {
        let most = match doubt {
            // A file that may not be loaded, and a function of it that may not be called.
            Doubt::NeverCalled if self < Sure => Possible,
            Doubt::Mount(_)
            | Doubt::WrittenAtStart
            | Doubt::NotImported
            | Doubt::LoadedByHost
            | Doubt::LauncherSetsPath
            | Doubt::PluginStaysOff
            | Doubt::BuildForOtherLibc
            | Doubt::OtherArguments
            | Doubt::NoGpuAskedFor
            | Doubt::CudaIsAnothers
            | Doubt::ForwardCompat { is_allowed: true, .. } => Possible,
            Doubt::UnknownLibraryPath
            | Doubt::UnknownCopy
            | Doubt::Volume(_)
            | Doubt::UnreadVariables(_)
            | Doubt::UnknownPythonPath
            | Doubt::ComputedPath(_)
            | Doubt::ImportHook(_)
            | Doubt::InstalledAtStart(_)
            | Doubt::UnknownSyntax
            | Doubt::MadeAtStart
            | Doubt::ChangedSearch(_)
            | Doubt::FoundByHook(_)
            | Doubt::SettingLeadsTo(_)
            | Doubt::CapabilityAdded
            | Doubt::InstalledByRunner
            | Doubt::InUsersDirectory
            | Doubt::OtherWayToNodes
            | Doubt::OtherStartThanSrun
            | Doubt::HomeIsNotMounted
            | Doubt::UsersSupplyIt
            | Doubt::ApplicationDoesWithout
            | Doubt::NeverCalled
            | Doubt::PreloadedByPython(_)
            | Doubt::LoadedOnRequest
            | Doubt::HelperScript
            | Doubt::NoShell
            | Doubt::OtherRuntime(_)
            | Doubt::DependsOnHost
            | Doubt::UnknownVariable(_)
            | Doubt::BuiltToLookElsewhere
            | Doubt::CompilesForOlderGpu
            | Doubt::ToldWhereToLook
            | Doubt::GpuIsForAnother
            | Doubt::CudaCameAlong
            | Doubt::OnlyCalledWhereItFits
            | Doubt::KernelsNotLaunched
            | Doubt::OnlyRead
            | Doubt::MeantForCpu
            | Doubt::GivenOtherGpu(_)
            | Doubt::HasNoCodeOfItsOwn
            | Doubt::AllocatorUnused
            | Doubt::ReleasesUnknown
            | Doubt::ForwardCompat { is_allowed: false, .. } => Plausible,
        };
        self.min(most)
    }
}
