use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Install, Problem};
use crate::graph::{Doubt, Fault, Likelihood};
use crate::model::python::{Dist, Environment};
use crate::model::{Change, GpuIntent, LackKind};
use facts::base::path;
use facts::packages::Package;

/// One distribution that may not get to use the GPU.
struct Suspect<'s> {
    input: &'s CheckInput<'s>,
    environment: &'s Environment<'s>,
    dist: &'s Dist<'s>,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (environment, dist) in input.analysis.pythons.dists() {
        let suspect = Suspect { input, environment, dist };
        let finding = suspect
            .overwritten()
            .or_else(|| suspect.wrong_plugin())
            .or_else(|| suspect.cpu_build())
            .or_else(|| suspect.without_variant());
        findings.extend(finding);
    }
    for (kind, lacks) in evidence::lacks(input.analysis) {
        let LackKind::Misplaced { file, dir } = kind else { continue };
        let (name, (run, lack)) = (path::file_name(file), lacks[0]);
        let library = run.process.objects[lack.library].soname().to_owned();
        let problem = Problem::MisplacedBackend { library, file: file.clone(), dir: dir.clone() };
        let finding =
            evidence::of_lacks(input, &lacks, name, problem, Some(Doubt::ToldWhereToLook));
        let link = Change::Link { path: path::join(dir, name), target: file.clone() };
        findings.extend(finding.map(|it| it.advise(Advice::MoveTo(dir.clone())).remedy([link])));
    }
    findings
}

impl Suspect<'_> {
    fn finding(&self, subject: &str, problem: Problem, doubt: Option<Doubt>) -> Option<Finding> {
        let finding = self.input.finding(
            [Fault::at(self.dist.nodes.files).unless(doubt)],
            subject,
            problem,
        )?;
        let files = self.dist.main_file().cloned().into_iter().collect();
        Some(evidence::of_files(self.input.analysis, files, finding))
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
    fn overwritten(&self) -> Option<Finding> {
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
        let finding = self
            .finding(&dist.name, problem, None)?
            .with([Evidence::Replaced(overwritten.path.clone())])
            .advise(Advice::KeepGpuWheel { cpu: cpu.name.clone(), install });
        Some(evidence::of_files(analysis, vec![overwritten.path.clone()], finding))
    }

    fn pip(&self) -> Install {
        evidence::installers::pip(self.input.analysis, self.environment)
    }

    fn wrong_plugin(&self) -> Option<Finding> {
        let (dist, plugins) = (self.dist, self.plugins());
        let must_match = dist.rows.iter().any(|row| row.exact_plugin);
        if !must_match || plugins.iter().any(|plugin| plugin.version == dist.version) {
            return None;
        }
        let plugin = plugins.first()?;
        let wanted = format!("{}=={}", plugin.name, dist.version.as_ref()?);
        let problem = Problem::WrongPlugin { package: dist.label(), plugin: plugin.label() };
        Some(
            self.finding(&dist.name, problem, None)?
                .advise(Advice::Run(vec![self.pip().of([wanted])])),
        )
    }

    fn cpu_build(&self) -> Option<Finding> {
        let dist = self.dist;
        let gpu_files = dist.rows.iter().find_map(|row| row.gpu_files.as_ref())?;
        let has_gpu_file =
            dist.natives.iter().any(|native| gpu_files.matches(dist.relative(&native.path)));
        // Under conda the libraries lie outside the package, which then still states its CUDA version.
        if has_gpu_file || dist.states_cuda || !self.plugins().is_empty() || self.has_gpu_twin() {
            return None;
        }
        // If nothing else uses the GPU, this package is what the image has one for.
        let has_other_user =
            self.input.cuda_files.iter().any(|file| file.likelihood == Likelihood::Sure);
        let doubt = match (self.input.analysis.gpu_intent, has_other_user) {
            (GpuIntent::None, _) => return None,
            (GpuIntent::Libraries, true) => Some(Doubt::CudaIsAnothers),
            (GpuIntent::Libraries, false) => Some(Doubt::CudaCameAlong),
            (GpuIntent::Stated, true) => Some(Doubt::GpuIsForAnother),
            (GpuIntent::Stated, false) => None,
        };
        let (problem, advice) = if dist.rows.iter().any(|row| row.gpu_plugin.is_some()) {
            (Problem::NoPlugin { package: dist.label() }, Advice::InstallPlugin)
        } else {
            let name = dist.name.trim_end_matches("-cpu").to_owned();
            (Problem::CpuBuild { package: dist.label() }, Advice::InstallCudaBuild(name))
        };
        Some(self.finding(&dist.name, problem, doubt)?.advise(advice))
    }

    /// With a twin for the GPU beside it, the order of their installation decides.
    fn has_gpu_twin(&self) -> bool {
        let rows = self.input.analysis.index.tables.twins.iter();
        rows.filter(|twins| twins.cpu.matches(&self.dist.name)).any(|twins| {
            let mut others = self.environment.dists.iter();
            others.any(|other| twins.gpu.matches(&other.name) && other.site == self.dist.site)
        })
    }

    fn without_variant(&self) -> Option<Finding> {
        let (analysis, dist) = (self.input.analysis, self.dist);
        let variant = dist.rows.iter().find_map(|row| row.variant.as_ref())?;
        let file = self.environment.variant(dist, variant, analysis.environ())?;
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
        Some(
            self.finding(name, problem, doubt)?
                .advise(Advice::InstallSupportingRelease(dist.name.clone())),
        )
    }
}

fn size_in(package: &Package, file: &str) -> Option<u64> {
    package.files.iter().find(|claim| claim.path == file)?.size
}
