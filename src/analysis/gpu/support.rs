//! On which GPUs and drivers an image runs: the matrix, and the least driver.
//!
//! A cell grades the mismatches that a check on that machine would report. It is `Fails` where the
//! check has an error, and `Partial` where the likeliest users of the GPU only get a warning.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;

use super::fit::Fit;
use super::holding::Holding;
use super::matrix::{Cell, Compatibility, GenerationFit, Matrix, Requirements, Row, Status};
use super::mismatch::{GpuHost, Mismatch, MismatchKind};
use super::nvidia::driver_needs;
use super::nvidia::require::{self, Hook, Truth};
use super::platform::{self, Generation};
use super::users::{GpuUser, first_to_ask};
use crate::checks::{self, Checked};
use crate::finding::{Problem, RocmFault};
use crate::graph::{Fault, Likelihood, NodeId, Paths, Purpose, Severity, likelihood_of_meeting};
use crate::host::{Driver, Gpu, Target};
use crate::model::{Analysis, GpuIntent, Model, runtimes};
use crate::tables::{Runtime, Tables, Vendor};
use facts::base::version::Version;

/// The long-lived branches; those after the last are all shown.
const BRANCHES: [u32; 6] = [470, 525, 535, 550, 570, 580];

/// An image as it runs when it is given a GPU.
pub struct Support<'a> {
    analysis: &'a Analysis<'a>,
    checked: &'a Checked<'a>,
    /// The faults that it has on every machine, and the paths that they leave.
    faults: Vec<&'a Fault>,
    paths: Paths<'a>,
    /// The users that may cause an error, each with whether it is among the likeliest.
    users: Vec<(GpuUser<'a>, bool)>,
    /// Whether its ordinary use gets as far as a GPU, on the target that was named.
    is_required: bool,
    /// The paths with further faults at some nodes. Many cells share those nodes.
    revised: RefCell<BTreeMap<Vec<NodeId>, Option<Paths<'a>>>>,
}

impl<'a> Support<'a> {
    /// Naming a GPU makes some steps sure. So an image that does not ask for one is analysed again,
    /// as a check of any cell would analyse it.
    pub fn with<T>(
        model: &Model,
        analysis: &Analysis,
        checked: &Checked,
        answer: impl FnOnce(&Support) -> T,
    ) -> Result<T> {
        let likeliest = weighed(checked, &checked.paths).map(|(_, own)| own).max();
        let is_required = likeliest >= Some(Likelihood::Plausible);
        if likeliest.is_none() || analysis.gpu_intent == GpuIntent::Stated {
            return Ok(answer(&Support::new(analysis, checked, is_required)));
        }
        let newest =
            analysis.index.tables.newest_toolkit().filter(|_| analysis.vendor == Vendor::Nvidia);
        let target = Target {
            gpu_vendor: Some(analysis.vendor),
            driver: newest.map(|toolkit| driver(toolkit.driver.clone())),
            runtime: analysis.target.runtime.filter(|runtime| *runtime != Runtime::None),
            ..analysis.target.clone()
        };
        let analysis = model.analyse_commonest(&target)?;
        let checked = checks::run(&analysis, None);
        Ok(answer(&Support::new(&analysis, &checked, is_required)))
    }

    fn new(analysis: &'a Analysis, checked: &'a Checked, is_required: bool) -> Self {
        let general = checked.findings.iter().filter(|it| !it.problem.depends_on_the_machine());
        let faults: Vec<_> = general.flat_map(|finding| finding.faults()).collect();
        let paths = Paths::new(&analysis.graph, faults.iter().copied());
        let mut all: Vec<_> = weighed(checked, &paths).collect();
        all.retain(|(user, _)| user.vendor() == analysis.vendor);
        let is_file = |user: &GpuUser| matches!(user, GpuUser::File(_));
        let overall = all.iter().map(|(_, own)| *own).max();
        let among_files = all.iter().filter(|(user, _)| is_file(user)).map(|(_, own)| *own).max();
        let mut users = Vec::new();
        for (user, own) in all {
            // Files that nothing is likely to load do not limit a compiler that is in use.
            if Some(own) >= overall.min(Some(Likelihood::Plausible)) {
                users.push((user, Some(own) == if is_file(&user) { among_files } else { overall }));
            }
        }
        Self { analysis, checked, faults, paths, users, is_required, revised: RefCell::default() }
    }

    fn likeliest(&self) -> impl Iterator<Item = GpuUser<'a>> {
        self.users.iter().filter(|(_, is_likeliest)| *is_likeliest).map(|(user, _)| *user)
    }

    /// Without `gpus` or `drivers`, the usual ones are shown.
    pub fn matrix(&self, gpus: &[Gpu], drivers: &[Driver]) -> Compatibility {
        if self.users.is_empty() && self.foreign_build().is_none() {
            return first_to_ask(self.analysis)
                .map_or(Compatibility::None, Compatibility::Unjudged);
        }
        let tables = self.analysis.index.tables;
        let mut drivers = if drivers.is_empty() { branches(tables) } else { drivers.to_vec() };
        drivers.sort_by(|a, b| a.version.cmp(&b.version));
        drivers.dedup_by(|a, b| a.version == b.version);
        let vendor = self.analysis.vendor;
        if vendor != Vendor::Nvidia {
            drivers.clear();
        }
        let shown = match gpus {
            [] => platform::generations(vendor, tables),
            _ => gpus.iter().map(|gpu| platform::generation(gpu.clone(), tables)).collect(),
        };
        let mut rows = Vec::new();
        for Generation { gpu, name, example } in &shown {
            let Some(arch) = gpu.arch else { continue };
            let cell = |driver: &Driver| match gpu.capability().and_then(|it| tables.generation(it))
            {
                Some(row) if !row.is_supported_by(&driver.version) => Cell::plain(Status::NoDriver),
                _ => self.cell(gpu, Some(driver)),
            };
            let cells = match drivers[..] {
                [] => vec![self.cell(gpu, None)],
                _ => drivers.iter().map(cell).collect(),
            };
            let (generation, example) = ((*name).to_owned(), (*example).to_owned());
            rows.push(Row { arch: arch.to_string(), generation, example, vendor, cells });
        }
        let drivers = drivers.into_iter().map(|driver| driver.version).collect();
        Compatibility::Judged(Matrix { drivers, rows, least: self.least_driver() })
    }

    /// `None` if the image's ordinary use does not get as far as a GPU.
    pub fn requirements(&self) -> Option<Requirements> {
        if !self.is_required {
            return None;
        }
        let (vendor, mut gpus) = (self.analysis.vendor, Vec::new());
        if self.likeliest().any(GpuUser::has_code) || self.foreign_build().is_some() {
            for Generation { gpu, name, example } in
                platform::generations(vendor, self.analysis.index.tables)
            {
                let (generation, example) = (name.to_owned(), example.to_owned());
                let cell = self.cell(&gpu, None);
                gpus.push(GenerationFit { arch: gpu.name, generation, example, cell });
            }
        }
        let files = self.checked.users.files.iter().filter(|it| it.object().has_gpu_code());
        let by_path: BTreeMap<_, _> = files.map(|file| (&file.loaded.real, file)).collect();
        let inventory =
            by_path.into_values().map(|file| Holding::whole(self.analysis, file)).collect();
        let (driver, driver_for) = self.least_driver().unzip();
        Some(Requirements { vendor, driver, driver_for, gpus, inventory })
    }

    /// What the likeliest users need on every GPU, and what mends the errors on the target.
    fn least_driver(&self) -> Option<(Version, String)> {
        let (tables, target) = (self.analysis.index.tables, GpuHost::target(self.analysis));
        let mut needs = Vec::new();
        let mut builds = BTreeMap::new();
        for user in self.likeliest() {
            if matches!(user, GpuUser::Compiler(it) if it.need.from_arch.is_some()) {
                continue;
            }
            let own = driver_needs(user, tables, |_, least| least.is_some()).into_iter();
            let least = own.filter_map(|(_, least)| least).max();
            let need = least.map(|least| (least.clone(), user.label().clone()));
            // Of a wheel's builds of one library, the least demanding is enough.
            if self.analysis.index.image.origin.kind.is_loose() {
                let known = builds.entry(user.build()).or_insert(need.clone());
                *known = need.min(known.take());
            } else {
                needs.extend(need);
            }
        }
        needs.extend(builds.into_values().flatten());
        for mismatch in target.mismatches(self.checked.users.all()) {
            if let Some(least) = mismatch.least
                && severity(&self.checked.paths, &mismatch) == Severity::Error
            {
                needs.push((least.clone(), mismatch.user.label().clone()));
            }
        }
        // How bad the hook's refusal is depends on what the other runtimes make of the image.
        let mut errors = self.checked.findings.iter().filter(|it| it.severity() == Severity::Error);
        if errors.any(|error| matches!(error.problem, Problem::HostRefuses { .. })) {
            for gpu in require::each_gpu(target.gpus) {
                if let Some((variable, Some(least))) = self.refusal(gpu, target.driver) {
                    needs.push((least, variable));
                }
            }
        }
        needs.into_iter().rev().max_by(|a, b| a.0.cmp(&b.0))
    }

    /// The variable for which NVIDIA's hook refuses a machine, and the driver that would do.
    fn refusal(
        &self,
        gpu: Option<&Gpu>,
        driver: Option<&Driver>,
    ) -> Option<(String, Option<Version>)> {
        let hook = Hook { tables: self.analysis.index.tables, driver, gpu };
        let mut all = require::requirements(self.analysis).into_iter();
        let (variable, expression) =
            all.find(|(_, it)| matches!(hook.judge(it), Truth::Fails | Truth::Malformed(_)))?;
        Some((variable, require::least_driver(hook.tables, &expression)))
    }

    /// What every GPU of this vendor comes to, if something that matters is built for the other's.
    fn foreign_build(&self) -> Option<Cell> {
        let mut findings = self.checked.findings.iter().filter(|it| it.severity() > Severity::Note);
        findings.find_map(|finding| {
            if finding.grade().purpose > Purpose::GpuPath && !self.users.is_empty() {
                return None;
            }
            let Problem::Rocm(RocmFault::OtherVendor { user, built_for, .. }) = &finding.problem
            else {
                return None;
            };
            let is_all = finding.severity() == Severity::Error || self.users.is_empty();
            let status = if is_all { Status::Fails } else { Status::Partial };
            Some(Cell::for_gpu(status, user, format!("is built for {}", built_for.platform())))
        })
    }

    fn cell(&self, gpu: &Gpu, driver: Option<&Driver>) -> Cell {
        let image = self.analysis.index.abi;
        if let Some(cpu) = gpu.cpu.filter(|cpu| !cpu.is_like(image)) {
            let reason = format!("is for {}, and that GPU comes with {}", image.name(), cpu.name());
            return Cell::for_gpu(Status::Fails, "the image", reason);
        }
        let cell = self.cell_of_own_users(gpu, driver);
        self.foreign_build().filter(|other| other.status > cell.status).unwrap_or(cell)
    }

    fn cell_of_own_users(&self, gpu: &Gpu, driver: Option<&Driver>) -> Cell {
        let gpus = std::slice::from_ref(gpu);
        let machine = GpuHost { analysis: self.analysis, gpus, driver, exports: None };
        let is_likeliest = |user| self.likeliest().any(|other| other == user);
        let mismatches = machine.mismatches(self.users.iter().map(|(user, _)| *user)).into_iter();
        let mismatches: Vec<_> = mismatches.map(|it| (is_likeliest(it.user), it)).collect();
        let faults = mismatches.iter().flat_map(|(_, mismatch)| &mismatch.faults);
        let failures: Vec<_> = faults.filter(|fault| fault.is_certain()).collect();
        let mut revised = self.revised.borrow_mut();
        let revised = revised
            .entry(failures.iter().map(|fault| fault.at).collect())
            .or_insert_with(|| self.paths.revised(self.faults.iter().copied().chain(failures)));
        let paths = revised.as_ref().unwrap_or(&self.paths);

        // The need for a driver says more than one for a GPU, and a greater need more than a less.
        let mut worst = None;
        for (is_likeliest, mismatch) in &mismatches {
            let status = match severity(paths, mismatch) {
                Severity::Error => Status::Fails,
                severity if *is_likeliest => self.milder_status(mismatch, severity),
                _ => Status::Runs,
            };
            let weight = (status, mismatch.gpu.is_none(), mismatch.least);
            if status > Status::Runs && worst.is_none_or(|(known, _)| weight > known) {
                worst = Some((weight, mismatch));
            }
        }
        let cell = match worst {
            Some(((status, ..), mismatch)) => {
                Cell::limited(status, mismatch, self.analysis.index.tables)
            }
            None => Cell::plain(Status::Runs),
        };
        match self.refusal(Some(gpu), driver) {
            Some((variable, _)) if self.refusal_status() > cell.status => Cell {
                status: self.refusal_status(),
                limited_by: Some(variable),
                reason: Some("makes NVIDIA's hook refuse the container".to_owned()),
                depends_on_gpu: true,
                depends_on_driver: true,
            },
            _ => cell,
        }
    }

    /// A refusal is only an error if every runtime that the target may have enforces it.
    fn refusal_status(&self) -> Status {
        let modes = runtimes::modes(self.analysis.index, self.analysis.target).unwrap_or_default();
        if modes.iter().all(|mode| mode.enforces_requirements) {
            Status::Fails
        } else {
            Status::Partial
        }
    }

    /// What a mismatch of one of the likeliest users comes to, if it is no error.
    fn milder_status(&self, mismatch: &Mismatch, severity: Severity) -> Status {
        let is_framework =
            |user| matches!(user, GpuUser::File(it) if !it.is_vendors && user.has_code());
        match (&mismatch.kind, mismatch.user) {
            (MismatchKind::Code(_), GpuUser::File(file)) if file.is_for_some_gpus => Status::Runs,
            // A framework loads libraries that it hardly calls, so their PTX says little of its start.
            (MismatchKind::Code(Fit::Jit(_)), GpuUser::File(file))
                if file.is_vendors && self.likeliest().any(is_framework) =>
            {
                Status::Runs
            }
            (MismatchKind::Code(Fit::Jit(_) | Fit::SpirV), _) => Status::Jit,
            (MismatchKind::Code(Fit::Unknown), _) => Status::Unknown,
            _ if severity == Severity::Warning => Status::Partial,
            // Libraries that nothing loads are all that there is to go by in a base image.
            (_, user) if likelihood(&self.paths, user) < Likelihood::Plausible => Status::Partial,
            _ => Status::Runs,
        }
    }
}

fn likelihood(paths: &Paths, user: GpuUser) -> Likelihood {
    let each = user.faults().into_iter().map(|fault| likelihood_of_meeting(paths, &fault));
    each.max().unwrap_or(Likelihood::Unused)
}

fn severity(paths: &Paths, mismatch: &Mismatch) -> Severity {
    mismatch.faults.iter().map(|fault| Severity::of(paths, fault)).max().unwrap_or(Severity::Note)
}

/// The users, each with how likely it is to be used. MPI's plug-ins link to HIP in images that have
/// nothing for a GPU, so those do not count.
fn weighed<'c>(
    checked: &'c Checked,
    paths: &Paths,
) -> impl Iterator<Item = (GpuUser<'c>, Likelihood)> {
    let all = checked.users.all().map(|user| (user, likelihood(paths, user)));
    all.filter(|(user, own)| {
        user.vendor() == Vendor::Nvidia || user.has_code() || *own >= Likelihood::Plausible
    })
}

fn driver(version: Version) -> Driver {
    Driver { spelling: version.to_string(), version, cuda: None }
}

fn branches(tables: &Tables) -> Vec<Driver> {
    let branches = tables.toolkits.iter().map(|toolkit| toolkit.driver.major());
    let shown = branches.filter(|it| BRANCHES.contains(it) || Some(it) > BRANCHES.last());
    shown.filter_map(|branch| Version::exact(&branch.to_string())).map(driver).collect()
}
