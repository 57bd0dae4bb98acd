use super::Case;
use super::evidence;
use crate::base::version::Version;
use crate::base::{path, text};
use crate::finding::{Finding, Severity};
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, GpuIntent};
use crate::packages::Distribution;
use crate::tables::Tool;

struct Lack {
    subject: &'static str,
    what: &'static str,
    fix: String,
}

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let of_dist = |(environment, dist): (&Environment, &Dist)| {
        let lacks: Vec<_> = dist
            .rows
            .iter()
            .flat_map(|row| &row.tools)
            .filter_map(|tool| lack(analysis, environment, dist, *tool))
            .collect();
        let severity = if analysis.gpu_intent == GpuIntent::None && dist.gpu_use().is_none() {
            Severity::Note
        } else {
            Severity::Warning
        };
        let message = format!(
            "{} compiles code at run time, but the image lacks {}",
            dist.label(),
            text::list(lacks.iter().map(|lack| lack.what), 3)
        );
        let mut finding = Finding::new(severity, lacks.first()?.subject, message)
            .at_most(dist.ceiling.severity());
        finding.related = lacks[1..].iter().map(|lack| lack.subject.to_owned()).collect();
        let file = dist
            .natives
            .iter()
            .max_by_key(|native| native.role.importance())
            .map(|native| native.path.clone());
        let fixes: Vec<_> = lacks.into_iter().map(|lack| lack.fix).collect();
        Some(evidence::of_files(
            analysis,
            file.into_iter().collect(),
            finding.fix(fixes.join(" && ")),
        ))
    };
    analysis.pythons.dists().filter_map(of_dist).collect()
}

fn lack(analysis: &Analysis, environment: &Environment, dist: &Dist, tool: Tool) -> Option<Lack> {
    let (tree, environ) = (&analysis.tree, &analysis.launch.environ);
    let install =
        |debian: &str, red_hat: &str, alpine: &str| match analysis.facts.packages.distribution {
            Distribution::RedHat => format!("dnf install {red_hat}"),
            Distribution::Alpine => format!("apk add {alpine}"),
            Distribution::Debian | Distribution::Other => format!("apt-get install {debian}"),
        };
    match tool {
        Tool::CCompiler => {
            let names = environ
                .var("CC")
                .split_whitespace()
                .next()
                .map_or(vec!["gcc", "clang"], |chosen| vec![chosen]);
            let has_one = names
                .iter()
                .any(|name| analysis.facts.container(tree).find_program(name, environ).is_some());
            (!has_one).then(|| Lack {
                subject: "gcc",
                what: "a C compiler",
                fix: install("gcc libc6-dev", "gcc", "gcc musl-dev"),
            })
        }
        Tool::PythonHeaders => {
            let (real, version) =
                (tree.real_path(&environment.interpreter), environment.build.version.as_ref()?);
            let has_them = !tree
                .glob(&format!(
                    "{}/include/python{version}*/Python.h",
                    path::parent(path::parent(&real))
                ))
                .is_empty();
            let fix = || install(&format!("python{version}-dev"), "python3-devel", "python3-dev");
            (!has_them).then(|| Lack { subject: "Python.h", what: "Python.h", fix: fix() })
        }
        Tool::CudaHeaders => {
            let nvrtc = analysis
                .runs
                .iter()
                .filter(|run| path::below(&run.root, &dist.site).is_some())
                .find_map(|run| {
                    run.process
                        .objects
                        .iter()
                        .find(|loaded| path::library_stem(loaded.soname()) == "libnvrtc")
                })?;
            let builtins = nvrtc
                .object
                .library_strings
                .iter()
                .find_map(|name| Version::leading(name.strip_prefix("libnvrtc-builtins.so.")?));
            let version = builtins.filter(|version| *version >= Version::new(12, 2))?;
            let nvcc =
                analysis.facts.container(tree).find_program("nvcc", environ).unwrap_or_default();
            let beside = |file: &str| path::parent(path::parent(file)).to_owned();
            let named =
                ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].map(|name| environ.var(name).to_owned());
            let wheels = environment.sites.iter().map(|site| format!("{site}/nvidia/*"));
            let mut roots = named
                .into_iter()
                .chain([
                    beside(&nvcc),
                    beside(&nvrtc.real),
                    beside(&environment.interpreter),
                    "/usr/local/cuda".to_owned(),
                ])
                .chain(wheels);
            let has_them = roots.any(|root| {
                ["include", "targets/*/include"]
                    .iter()
                    .any(|dir| !tree.glob(&format!("{root}/{dir}/vector_types.h")).is_empty())
            });
            let wheel = if version.major() == 12 {
                "nvidia-cuda-runtime-cu12"
            } else {
                "nvidia-cuda-runtime"
            };
            (!has_them).then(|| Lack {
                subject: "vector_types.h",
                what: "the CUDA headers",
                fix: format!("pip install '{wheel}=={version}.*'"),
            })
        }
    }
}
