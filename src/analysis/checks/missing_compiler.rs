//! Tools that a package needs in order to compile at run time, and does not find.

use super::evidence::installers;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Install, Installer, Problem, Topic, unique};
use crate::gpu::{self, MissingTool};
use crate::grading::{Case, Sink};
use crate::graph::Harm;
use crate::model::{Analysis, Change};
use crate::tables::{Base, Placement, Tool, ToolRow};
use facts::base::version::Version;
use facts::base::{path, text};
use loader::LIBRARY_PATH;

const CUDA_HOMES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let mut cases = Vec::new();
    for (position, tool) in input.users.missing_tools.iter().enumerate() {
        for fault in &tool.faults {
            // What nothing is likely to need does not belong beside a warning or an error about the rest.
            let case = Case::new(position, fault.clone(), tool).yielding_to([topic(tool)]);
            cases.push(case.in_files(tool.dist.main_file()));
        }
    }
    sink.report_related(cases, |_, tool| vec![topic(tool)], describe);
    for variable in CUDA_HOMES {
        if let Some(finding) = dangling_home(input.analysis, variable) {
            // It is only a fact while no package is seen to depend on it.
            let case = Case::alone(input.container().harm(Harm::Harmless));
            sink.report_one(case.yielding_to([Topic::Variable(variable.to_owned())]), finding);
        }
    }
}

fn topic(MissingTool { dist, .. }: &MissingTool) -> Topic {
    Topic::ToolsOf { site: dist.site.clone(), name: dist.name.clone() }
}

/// One finding tells of all the tools that one package lacks.
fn describe(analysis: &Analysis, missing: &[&MissingTool]) -> Option<Description> {
    let first = *missing.first()?;
    let (mut titles, mut subjects, mut advice) = (Vec::new(), Vec::new(), Vec::new());
    for tool in missing {
        let row = analysis.index.tables.tool(tool.need.tool)?;
        if subjects.contains(&&row.file) {
            continue;
        }
        titles.push(row.title.clone());
        subjects.push(&row.file);
        advice.push(self::advice(analysis, tool, row));
    }
    let (subject, related) = subjects.split_first()?;
    let problem = Problem::NoCompiler { package: first.dist.label(), tools: titles };
    let deciders = missing.iter().filter_map(|tool| tool.search.decided_by.clone());
    let topics = deciders.map(|(name, _)| Topic::Variable(name)).chain([topic(first)]);
    let mut finding = Description::new(subject, problem).covering(topics);
    finding.remedies = ways_to_a_copy(analysis, first, subject);
    let search = &first.search;
    let decided =
        search.decided_by.clone().map(|(name, value)| Evidence::DecidedBy { name, value });
    let tried = unique(search.tried.iter().map(|file| path::parent(file).to_owned()));
    let tried = (!tried.is_empty()).then_some(Evidence::LookedIn(tried));
    Some(finding.advise_all(advice).related_to(related).with(decided).with(tried))
}

fn advice(analysis: &Analysis, missing: &MissingTool, row: &ToolRow) -> Advice {
    let MissingTool { dist, need, search, .. } = missing;
    if let Some(package) = dist.package
        && missing.was_shipped
    {
        return installers::reinstall(analysis, package);
    } else if need.tool == Tool::Driver {
        return Advice::ListDriver;
    } else if let Some((variable, _)) = &search.decided_by
        && is_elsewhere(analysis, row)
    {
        return Advice::CorrectVariable(variable.clone());
    }
    match install(analysis, missing, row) {
        Some(install) => Advice::Run(vec![install]),
        None => Advice::SupplyTool(row.title.clone()),
    }
}

/// The settings that would lead the package to a copy that the container has elsewhere.
fn ways_to_a_copy(analysis: &Analysis, missing: &MissingTool, name: &str) -> Vec<Vec<Change>> {
    let need = missing.need;
    let mut remedies = Vec::new();
    if need.search.iter().any(|spot| spot.variable() == Some(LIBRARY_PATH))
        && need.tool == Tool::Driver
        && let Some(Placement::Directory(dir)) = &analysis.runtime.places
    {
        remedies.push(vec![Change::Append(dir.clone())]);
    }
    for spot in need.search.iter().filter(|spot| !spot.rest.is_empty()) {
        let variable = match &spot.base {
            Base::Root => need.roots.iter().find_map(|root| root.variable()),
            Base::Variable(name) if !name.ends_with("PATH") => Some(&name[..]),
            _ => None,
        };
        let Some(variable) = variable else { continue };
        // A wheel holds only part of a toolkit, and not in the usual layout.
        let files = analysis.index.survey.files.iter().map(|file| &file.path);
        for file in files.filter(|it| path::file_name(it) == name && !path::is_in_site(it)) {
            if let Some(root) = file.strip_suffix(&format!("/{}", spot.rest)) {
                remedies
                    .push(vec![Change::Set { name: variable.to_owned(), value: root.to_owned() }]);
            }
        }
    }
    remedies
}

/// Whether the image has the program, in a place that a variable keeps the package from.
fn is_elsewhere(analysis: &Analysis, row: &ToolRow) -> bool {
    let mut files = analysis.index.survey.files.iter();
    files.any(|file| path::file_name(&file.path) == row.file)
        || analysis.tree.exists(&path::join("/usr/bin", &row.file))
}

fn install(analysis: &Analysis, missing: &MissingTool, row: &ToolRow) -> Option<Install> {
    let MissingTool { environment, need, .. } = missing;
    let cuda = cuda_version(analysis, missing);
    let fill = |pattern: &String| {
        let mut name = pattern.clone();
        if let Some(python) = &environment.build.version {
            name = name.replace("{python}", &python.to_string());
        }
        if let Some(cuda) = &cuda {
            name = name.replace("{X}", &cuda.major().to_string());
            name = name.replace("{Y}", &cuda.minor().to_string());
        }
        (!name.contains('{')).then_some(name)
    };
    let filled = |install: Install, patterns: &[String]| {
        let names: Vec<_> = patterns.iter().map(fill).collect::<Option<_>>()?;
        (!names.is_empty()).then(|| install.packages(names))
    };
    // Only a package that looks in the wheels is helped by one.
    let spots = if need.search.is_empty() { &row.search } else { &need.search };
    let takes_wheels =
        spots.iter().any(|it| it.base == Base::Relative && it.rest.starts_with("nvidia/"));
    let prefix = path::parent(path::parent(&environment.interpreter));
    if let Some([older, newer]) = &row.pip
        && takes_wheels
    {
        let wheel = if cuda.as_ref()?.major() >= 13 { newer } else { older };
        return filled(installers::pip(analysis, environment), std::slice::from_ref(wheel));
    } else if let Some(name) = &row.conda
        && analysis.index.survey.conda_prefixes.iter().any(|known| known == prefix)
    {
        return filled(
            installers::conda_forge(analysis, prefix),
            &[name.clone(), "cuda-version={X}.{Y}".to_owned()],
        );
    }
    let system = installers::system(analysis).unwrap_or(Install::with(Installer::Apt));
    match system.installer {
        Installer::Apk => filled(system, &row.apk),
        _ if row.apt.iter().any(|name| name.contains("{X}")) && row.dnf.is_empty() => {
            filled(installers::nvidia(analysis), &row.apt)
        }
        Installer::Apt => filled(system, &row.apt),
        _ if row.dnf.is_empty() => filled(system, &row.apt),
        _ => filled(system, &row.dnf),
    }
}

/// The toolkit that suits the package: that of its NVRTC, its own, the image's or a neighbour's.
fn cuda_version(analysis: &Analysis, missing: &MissingTool) -> Option<Version> {
    let runtimes = analysis.index.survey.kin("libcudart.so").iter();
    let runtime = runtimes.filter_map(|file| Version::of_soname(path::file_name(file))).max();
    let own = missing.dist.cuda.as_ref().or(missing.cuda.as_ref()).or(runtime.as_ref());
    let others = missing.environment.dists.iter().filter_map(|dist| dist.cuda.clone());
    // If only its major is known, the newest toolkit of that major suits it.
    let toolkits = if own.is_some() { &analysis.index.tables.toolkits[..] } else { &[] };
    let newest = toolkits.iter().rev().map(|it| it.version.clone());
    let packages = missing.cuda.iter().chain(&missing.dist.cuda).cloned();
    let mut versions = packages.chain(gpu::toolkit_versions(analysis)).chain(others).chain(newest);
    versions.find(|it| it.part(1).is_some() && own.is_none_or(|own| own.major() == it.major()))
}

fn dangling_home(analysis: &Analysis, variable: &str) -> Option<Description> {
    let dir = analysis.environ().var(variable);
    let mut mounts = analysis.index.options.mounts.iter();
    if !dir.starts_with('/')
        || !text::is_known(dir)
        || analysis.tree.exists(dir)
        || mounts.any(|mount| path::below(&path::join(dir, "bin"), mount).is_some())
    {
        return None;
    }
    let problem = Problem::NoCudaHome { variable: variable.to_owned(), dir: dir.to_owned() };
    Some(Description::new(variable, problem).advise(Advice::CorrectVariable(variable.to_owned())))
}
