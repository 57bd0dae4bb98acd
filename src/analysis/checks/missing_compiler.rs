use super::evidence::{self, installers};
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Install, Installer, Problem};
use crate::gpu::MissingTool;
use crate::graph::{Harm, Severity};
use crate::model::{Analysis, Change};
use crate::tables::{Base, Placement, Tool, ToolRow};
use facts::base::version::Version;
use facts::base::{path, text};
use loader::LIBRARY_PATH;

const CUDA_HOMES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    for of_dist in input.tools.missing.chunk_by(|a, b| std::ptr::eq(a.dist, b.dist)) {
        findings.extend(finding(input, of_dist));
    }
    findings.extend(CUDA_HOMES.iter().filter_map(|variable| dangling_home(input, variable)));
    findings
}

/// One finding tells of all the tools that one package lacks, the worst first.
fn finding(input: &CheckInput, missing: &[MissingTool]) -> Option<Finding> {
    let (analysis, dist) = (input.analysis, missing.first()?.dist);
    let severity = |it: &MissingTool| it.faults.iter().map(|f| Severity::of(input.paths, f)).max();
    let mut missing: Vec<_> = missing.iter().collect();
    missing.sort_by_key(|it| std::cmp::Reverse(severity(it)));
    // What nothing is likely to need does not belong in a warning or an error about the rest.
    let least = severity(missing[0]).min(Some(Severity::Warning));
    missing.retain(|it| severity(it) >= least);
    // A package that only needs tools for a function has nothing to say where nothing calls it.
    if missing.iter().flat_map(|it| &it.faults).all(|fault| !input.paths.reaches(fault.at)) {
        return None;
    }

    let (mut titles, mut subjects, mut advice) = (Vec::new(), Vec::new(), Vec::new());
    for tool in &missing {
        let row = analysis.index.tables.tool(tool.need.tool)?;
        if subjects.contains(&&row.file) {
            continue;
        }
        titles.push(row.title.clone());
        subjects.push(&row.file);
        advice.push(self::advice(analysis, tool, row));
    }
    let (subject, related) = subjects.split_first()?;
    let faults = missing.iter().flat_map(|it| it.faults.iter().cloned());
    let problem = Problem::NoCompiler { package: dist.label(), tools: titles };
    let files = dist.main_file().cloned().into_iter().collect();
    let mut finding = evidence::of_files(analysis, files, input.finding(faults, subject, problem)?);
    finding.remedies = ways_to_a_copy(analysis, missing[0], subject);
    let search = &missing[0].search;
    let decided =
        search.decided_by.clone().map(|(name, value)| Evidence::DecidedBy { name, value });
    let tried = evidence::unique(search.tried.iter().map(|file| path::parent(file).to_owned()));
    let tried = (!tried.is_empty()).then_some(Evidence::LookedIn(tried));
    Some(finding.advise_all(advice).related_to(related).with(decided).with(tried))
}

fn advice(analysis: &Analysis, missing: &MissingTool, row: &ToolRow) -> Advice {
    let MissingTool { dist, need, search, .. } = missing;
    if let Some(package) = dist.package.filter(|_| missing.was_shipped) {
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
        for file in files.filter(|it| path::file_name(it) == name && !it.contains("-packages/")) {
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
    let of = |install: Install, patterns: &[String]| {
        let names: Vec<_> = patterns.iter().map(fill).collect::<Option<_>>()?;
        (!names.is_empty()).then(|| install.of(names))
    };
    // Only a package that looks in the wheels is helped by one.
    let spots = if need.search.is_empty() { &row.search } else { &need.search };
    let takes_wheels =
        spots.iter().any(|it| it.base == Base::Relative && it.rest.starts_with("nvidia/"));
    let prefix = path::parent(path::parent(&environment.interpreter));
    if let Some([older, newer]) = row.pip.as_ref().filter(|_| takes_wheels) {
        let wheel = if cuda.as_ref()?.major() >= 13 { newer } else { older };
        return of(installers::pip(analysis, environment), std::slice::from_ref(wheel));
    } else if let Some(name) = &row.conda
        && analysis.index.survey.conda_prefixes.iter().any(|known| known == prefix)
    {
        return of(
            installers::conda_forge(analysis, prefix),
            &[name.clone(), "cuda-version={X}.{Y}".to_owned()],
        );
    }
    let system = installers::system(analysis).unwrap_or(Install::with(Installer::Apt));
    match system.installer {
        Installer::Apk => of(system, &row.apk),
        _ if row.apt.iter().any(|name| name.contains("{X}")) && row.dnf.is_empty() => {
            of(installers::nvidia(analysis), &row.apt)
        }
        Installer::Apt => of(system, &row.apt),
        _ if row.dnf.is_empty() => of(system, &row.apt),
        _ => of(system, &row.dnf),
    }
}

/// The toolkit that suits the package: that of its NVRTC, its own, the image's or a neighbour's.
fn cuda_version(analysis: &Analysis, missing: &MissingTool) -> Option<Version> {
    let runtimes = analysis.index.survey.kin("libcudart.so").iter();
    let runtime = runtimes.filter_map(|file| Version::of_soname(path::file_name(file))).max();
    let own = missing.dist.cuda.as_ref().or(missing.cuda.as_ref()).or(runtime.as_ref());
    let stated = Version::leading(analysis.environ().var("CUDA_VERSION"));
    let toolkit = analysis.tree.real_path("/usr/local/cuda");
    let installed = toolkit.strip_prefix("/usr/local/cuda-").and_then(Version::leading);
    let others = missing.environment.dists.iter().filter_map(|dist| dist.cuda.clone());
    let newest = analysis.index.tables.toolkits.iter().rev().map(|it| it.version.clone());
    let known =
        [missing.cuda.clone(), missing.dist.cuda.clone(), stated, installed].into_iter().flatten();
    let mut versions = known.chain(others).chain(newest.filter(|_| own.is_some()));
    versions.find(|it| it.part(1).is_some() && own.is_none_or(|own| own.major() == it.major()))
}

/// It is only a fact while no package is seen to depend on it.
fn dangling_home(input: &CheckInput, variable: &str) -> Option<Finding> {
    let analysis = input.analysis;
    let dir = analysis.environ().var(variable);
    let mut mounts = analysis.index.options.mounts.iter();
    let mut deciders = input.tools.missing.iter().filter_map(|it| {
        let is_told = it.faults.iter().any(|fault| input.paths.reaches(fault.at));
        it.search.decided_by.as_ref().filter(|_| is_told)
    });
    if !dir.starts_with('/')
        || !text::is_known(dir)
        || analysis.tree.exists(dir)
        || mounts.any(|mount| path::below(&path::join(dir, "bin"), mount).is_some())
        || deciders.any(|(name, _)| name == variable)
    {
        return None;
    }
    let problem = Problem::NoCudaHome { variable: variable.to_owned(), dir: dir.to_owned() };
    let finding = input.finding([input.container().harm(Harm::Harmless)], variable, problem)?;
    Some(finding.advise(Advice::CorrectVariable(variable.to_owned())))
}
