use super::evidence;
use super::input::CheckInput;
use crate::base::path;
use crate::base::version::Version;
use crate::finding::{Advice, Finding, Install, Installer, Problem};
use crate::graph::{Doubt, Fault};
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, GpuIntent};
use crate::packages::Distribution;
use crate::tables::Tool;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let dists = input.analysis.pythons.dists();
    dists.filter_map(|(environment, dist)| finding(input, environment, dist)).collect()
}

fn finding(input: &CheckInput, environment: &Environment, dist: &Dist) -> Option<Finding> {
    let analysis = input.analysis;
    let (mut tools, mut subjects, mut installs) = (Vec::new(), Vec::new(), Vec::new());
    for &tool in dist.rows.iter().flat_map(|row| &row.tools) {
        let (subject, install) = match tool {
            Tool::CCompiler => ("gcc", c_compiler(analysis)),
            Tool::PythonHeaders => ("Python.h", python_headers(analysis, environment)),
            Tool::CudaHeaders => ("vector_types.h", cuda_headers(analysis, environment, dist)),
        };
        if let Some(install) = install {
            tools.push(tool);
            subjects.push(subject);
            installs.push(install);
        }
    }
    let (subject, related) = subjects.split_first()?;
    let is_for_cpu = analysis.gpu_intent == GpuIntent::None && dist.gpu_use().is_none();
    let fault = Fault::at(dist.nodes.tools)
        .wanting(subject)
        .unless(is_for_cpu.then_some(Doubt::NoGpuAskedFor));
    let finding =
        input.finding([fault], subject, Problem::NoCompiler { package: dist.label(), tools })?;
    let files = dist.main_file().cloned().into_iter().collect();
    Some(
        evidence::of_files(analysis, files, finding)
            .related_to(related)
            .advise(Advice::Run(installs)),
    )
}

fn system_install(analysis: &Analysis, [debian, red_hat, alpine]: [&[&str]; 3]) -> Install {
    match analysis.index.packages.distribution {
        Distribution::RedHat => Installer::Dnf.of(red_hat),
        Distribution::Alpine => Installer::Apk.of(alpine),
        Distribution::Debian | Distribution::Other => Installer::Apt.of(debian),
    }
}

fn find_program(analysis: &Analysis, name: &str) -> Option<String> {
    analysis.index.container(&analysis.tree).find_program(name, analysis.environ())
}

/// What installs a C compiler, if the image lacks one. The next two do the same for their headers.
fn c_compiler(analysis: &Analysis) -> Option<Install> {
    let chosen = analysis.environ().var("CC").split_whitespace().next();
    let names = chosen.map_or(vec!["gcc", "clang"], |chosen| vec![chosen]);
    if names.iter().any(|name| find_program(analysis, name).is_some()) {
        return None;
    }
    Some(system_install(analysis, [&["gcc", "libc6-dev"], &["gcc"], &["gcc", "musl-dev"]]))
}

fn python_headers(analysis: &Analysis, environment: &Environment) -> Option<Install> {
    let (real, version) =
        (analysis.tree.real_path(&environment.interpreter), environment.build.version.as_ref()?);
    if !analysis
        .tree
        .glob(&format!("{}/include/python{version}*/Python.h", prefix_of(&real)))
        .is_empty()
    {
        return None;
    }
    Some(system_install(
        analysis,
        [&[&format!("python{version}-dev")], &["python3-devel"], &["python3-dev"]],
    ))
}

fn cuda_headers(analysis: &Analysis, environment: &Environment, dist: &Dist) -> Option<Install> {
    let runs = analysis.runs.iter().filter(|run| path::below(&run.root, &dist.site).is_some());
    let mut objects = runs.flat_map(|run| &run.process.objects);
    let nvrtc = objects.find(|loaded| path::library_stem(loaded.soname()) == "libnvrtc")?;
    let mut names = nvrtc.object.library_strings.iter();
    let version =
        names.find_map(|name| Version::leading(name.strip_prefix("libnvrtc-builtins.so.")?))?;
    if version < Version::new(12, 2) {
        return None;
    }
    let mut roots: Vec<_> = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"]
        .map(|name| analysis.environ().var(name).to_owned())
        .into();
    let nvcc = find_program(analysis, "nvcc").unwrap_or_default();
    roots.extend(
        [&nvcc, &nvrtc.real, &environment.interpreter].map(|file| prefix_of(file).to_owned()),
    );
    roots.push("/usr/local/cuda".to_owned());
    roots.extend(environment.sites.iter().map(|site| format!("{site}/nvidia/*")));
    for root in roots {
        for dir in ["include", "targets/*/include"] {
            if !analysis.tree.glob(&format!("{root}/{dir}/vector_types.h")).is_empty() {
                return None;
            }
        }
    }
    let wheel =
        if version.major() == 12 { "nvidia-cuda-runtime-cu12" } else { "nvidia-cuda-runtime" };
    Some(Installer::Pip.of(&[&format!("{wheel}=={version}.*")]))
}

/// The `/usr` of `/usr/bin/python3`.
fn prefix_of(file: &str) -> &str {
    path::parent(path::parent(file))
}
