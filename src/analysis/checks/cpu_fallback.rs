//! Packages and libraries that compute on the CPU, without a word, in an image for a GPU.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, RocmFault};
use crate::gpu::amd::Blindness;
use crate::gpu::{Mismatch, MismatchKind};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::{Doubt, Fault};
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, Change, GpuIntent, LackKind};
use crate::tables::Vendor;
use facts::base::path;
use facts::packages::Package;
use loader::Loaded;

/// One distribution that may not get to use the GPU.
struct Suspect<'s> {
    input: CheckInput<'s>,
    environment: &'s Environment<'s>,
    dist: &'s Dist<'s>,
}

/// The cause is a distribution's site and name.
type Fallback<'s> = Case<'s, (&'s str, &'s str), Description>;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let mut cases = Vec::new();
    for (environment, dist) in input.analysis.pythons.dists() {
        let suspect = Suspect { input, environment, dist };
        let case = suspect
            .overwritten()
            .or_else(|| suspect.wrong_plugin())
            .or_else(|| suspect.cpu_build())
            .or_else(|| suspect.without_variant());
        cases.extend(case);
    }
    sink.report_described(cases);
    let misplaced =
        evidence::lack_cases(input.analysis, misplaced_name, Some(Doubt::ToldWhereToLook));
    sink.report(misplaced, describe_misplaced);
    sink.report_described(evidence::foreign_packages(input));
    report_blindness(input, sink);

    let analysis = input.analysis;
    let origin = &analysis.index.image.origin;
    if origin.kind.is_loose() && analysis.target.vendor().is_some() && input.users.files.is_empty()
    {
        let file = path::file_name(&origin.reference);
        let finding = Description::new(file, Problem::NothingForGpu { file: file.to_owned() });
        let fault = input.container().unless([Doubt::HasNoCodeOfItsOwn]);
        sink.report_one(Case::alone(fault), finding.advise(Advice::BuildWithGpuCode));
    }
}

fn report_blindness<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let blindness = |mismatch: &'a Mismatch| match &mismatch.kind {
        MismatchKind::Blind(blindness) => Some(blindness),
        _ => None,
    };
    let cases = evidence::mismatch_cases(input.mismatches, blindness);
    let cases = cases.into_iter().map(|case| case.provided([Proviso::Plausible])).collect();
    sink.report(cases, move |_, mismatches| {
        let Blindness { variable, value } = blindness(mismatches.first()?)?.clone();
        let fault = RocmFault::NoDevice { users: evidence::labels(mismatches), variable, value };
        let advice = Advice::CorrectVariable(variable.to_owned());
        Some(Description::new(variable, Problem::Rocm(fault)).advise(advice))
    });
}

fn misplaced_name(kind: &LackKind) -> Option<&str> {
    if let LackKind::Misplaced { file, .. } = kind { Some(path::file_name(file)) } else { None }
}

fn describe_misplaced(_: &Analysis, lacks: &[(&LackKind, &Loaded)]) -> Option<Description> {
    let (LackKind::Misplaced { file, dir }, library) = lacks.first()? else { return None };
    let (name, library) = (path::file_name(file), library.soname().to_owned());
    let problem = Problem::MisplacedBackend { library, file: file.clone(), dir: dir.clone() };
    let link = Change::Link { path: path::join(dir, name), target: file.clone() };
    Some(Description::new(name, problem).advise(Advice::MoveTo(dir.clone())).remedy([link]))
}

impl<'s> Suspect<'s> {
    fn case(&self, finding: Description, doubt: Option<Doubt>) -> Fallback<'s> {
        let dist = self.dist;
        Case::new(
            (&dist.site[..], &dist.name[..]),
            Fault::at(dist.nodes.files).unless(doubt),
            finding,
        )
    }

    fn plugins(&self) -> Vec<&Dist<'_>> {
        let mut plugins = Vec::new();
        for names in self.dist.rows.iter().filter_map(|row| row.gpu_plugin.as_ref()) {
            plugins
                .extend(self.environment.dists.iter().filter(|other| names.matches(&other.name)));
        }
        plugins
    }

    /// The CPU wheel was installed after its GPU twin.
    fn overwritten(&self) -> Option<Fallback<'s>> {
        let (analysis, dist) = (self.input.analysis, self.dist);
        let twins =
            analysis.index.tables.twins.iter().find(|twins| twins.gpu.matches(&dist.name))?;
        let mut others = self.environment.dists.iter();
        let cpu = others
            .find(|other| twins.cpu.matches(&other.name) && other.site == dist.site)?
            .package?;
        let overwritten = dist.package?.files.iter().find(|claim| {
            let size = analysis.tree.object(&claim.path).map(|object| object.size);
            size.is_some() && size == size_in(cpu, &claim.path) && size != claim.size
        })?;
        let install = evidence::installers::again(analysis, dist.package?);
        let problem = Problem::Overwritten { cpu: cpu.to_string(), gpu: dist.label() };
        let finding = Description::new(&dist.name, problem)
            .with([Evidence::Replaced(overwritten.path.clone())])
            .advise(Advice::KeepGpuWheel { cpu: cpu.name.clone(), install });
        Some(self.case(finding, None).in_file(&overwritten.path))
    }

    fn wrong_plugin(&self) -> Option<Fallback<'s>> {
        let (dist, plugins) = (self.dist, self.plugins());
        let must_match = dist.rows.iter().any(|row| row.exact_plugin);
        if !must_match || plugins.iter().any(|plugin| plugin.version == dist.version) {
            return None;
        }
        let plugin = plugins.first()?;
        let wanted = format!("{}=={}", plugin.name, dist.version.as_ref()?);
        let problem = Problem::WrongPlugin { package: dist.label(), plugin: plugin.label() };
        let install =
            evidence::installers::pip(self.input.analysis, self.environment).packages([wanted]);
        let finding = Description::new(&dist.name, problem).advise(Advice::Run(vec![install]));
        Some(self.case(finding, None).in_files(dist.main_file()))
    }

    fn cpu_build(&self) -> Option<Fallback<'s>> {
        let dist = self.dist;
        let lacks_gpu_files =
            dist.rows.iter().find_map(|row| row.gpu_files.as_ref()).is_some_and(|files| {
                !dist.natives.iter().any(|native| files.matches(dist.relative(&native.path)))
            });
        let is_for_cpu = lacks_gpu_files || dist.is_built_without_cuda(self.input.analysis.index);
        // Under conda the libraries lie outside the package, which then still states its CUDA version.
        if !is_for_cpu || dist.states_cuda || !self.plugins().is_empty() || self.has_gpu_twin() {
            return None;
        }
        // If nothing else uses the GPU, this package is what the image has one for.
        let (if_sure, otherwise) = match self.input.analysis.gpu_intent {
            GpuIntent::None => return None,
            GpuIntent::Libraries if dist.lacks_optional_gpu_code() => return None,
            GpuIntent::Stated if dist.lacks_optional_gpu_code() => (Doubt::CudaIsAnothers, None),
            GpuIntent::Libraries => (Doubt::CudaIsAnothers, Some(Doubt::CudaCameAlong)),
            GpuIntent::Stated => (Doubt::GpuIsForAnother, None),
        };
        let places = self.input.users.files.iter().flat_map(|file| &file.places);
        let nodes = places.map(|place| place.fault().at).collect();
        let (package, vendor) = (dist.label(), self.input.analysis.vendor);
        let name = dist.name.trim_end_matches("-cpu").to_owned();
        let (problem, advice) = if dist.rows.iter().any(|row| row.gpu_plugin.is_some()) {
            (Problem::NoPlugin { package, vendor }, Advice::InstallPlugin)
        } else {
            (Problem::CpuBuild { package }, Advice::InstallCudaBuild(name.clone()))
        };
        let advice =
            if vendor == Vendor::Amd { Advice::UseBuildFor { user: name, vendor } } else { advice };
        let case = self.case(Description::new(&dist.name, problem).advise(advice), None);
        Some(case.in_files(dist.main_file()).provided([Proviso::Beside {
            nodes,
            if_sure,
            otherwise,
        }]))
    }

    /// With a twin for the GPU beside it, the order of their installation decides.
    fn has_gpu_twin(&self) -> bool {
        let rows = self.input.analysis.index.tables.twins.iter();
        rows.filter(|twins| twins.cpu.matches(&self.dist.name)).any(|twins| {
            let mut others = self.environment.dists.iter();
            others.any(|other| twins.gpu.matches(&other.name) && other.site == self.dist.site)
        })
    }

    fn without_variant(&self) -> Option<Fallback<'s>> {
        let (analysis, dist) = (self.input.analysis, self.dist);
        let (variant, file) = self.environment.variant(dist, analysis.environ())?;
        if analysis.tree.exists(&file) {
            return None;
        }
        let name = path::file_name(&file);
        let problem = Problem::NoVariant {
            package: dist.label(),
            file: name.to_owned(),
            follows: variant.follows.clone(),
        };
        let doubt = (analysis.gpu_intent == GpuIntent::None).then_some(Doubt::NoGpuAskedFor);
        let advice = Advice::InstallSupportingRelease(dist.name.clone());
        Some(
            self.case(Description::new(name, problem).advise(advice), doubt)
                .in_files(dist.main_file()),
        )
    }
}

fn size_in(package: &Package, file: &str) -> Option<u64> {
    package.files.iter().find(|claim| claim.path == file)?.size
}
