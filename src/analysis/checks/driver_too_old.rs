use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::gpu::{self, Compiler, CudaFile, DriverNeed, Reason};
use crate::graph::{Doubt, Fault, Harm};
use crate::host::Driver;
use crate::host::mount::CUDA_DRIVER;
use facts::base::version::Version;

/// A file that holds or is linked to a CUDA runtime for which the driver is too old.
struct RuntimeUser<'a> {
    file: &'a CudaFile<'a>,
    cuda: Version,
    is_static: bool,
}

/// A file that imports functions which the driver lacks.
struct FunctionUser<'a> {
    file: &'a CudaFile<'a>,
    names: Vec<&'a str>,
    /// The first driver that has them all.
    least: Option<&'a Version>,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let (analysis, tables) = (input.analysis, input.analysis.index.tables);
    let Some(driver) = &analysis.target.driver else { return Vec::new() };
    let mut libraries = analysis.target.libraries.iter();
    let exports = libraries
        .find(|library| library.soname == CUDA_DRIVER)
        .and_then(|library| library.exports.as_ref());
    let mut by_least: BTreeMap<&Version, Vec<RuntimeUser>> = BTreeMap::new();
    let mut function_users = Vec::new();
    for file in input.cuda_files {
        let Some(version) = file.driver(analysis) else { continue };
        let (mut functions, mut has_old_runtime) = (Vec::new(), false);
        for DriverNeed { least, reason } in file.driver_needs(tables) {
            let Some(least) = least.filter(|least| gpu::is_older(&version, least)) else {
                continue;
            };
            match reason {
                Reason::Runtime { version: cuda, is_static } => {
                    by_least.entry(least).or_default().push(RuntimeUser { file, cuda, is_static });
                    has_old_runtime = true;
                }
                Reason::Function { name } => functions.push((least, name)),
            }
        }
        functions.sort_by_key(|(least, _)| Reverse(*least));
        let mut names: Vec<_> = functions.iter().map(|(_, name)| *name).collect();
        // What the host's profile lists beats the tables.
        if let Some(exports) = exports.filter(|_| version == driver.version) {
            names = file.driver_imports().collect();
            names.retain(|name| !exports.split_whitespace().any(|export| export == *name));
        }
        if !has_old_runtime && !names.is_empty() {
            function_users.push(FunctionUser {
                file,
                names,
                least: functions.first().map(|(least, _)| *least),
            });
        }
    }

    let mut runtimes = Vec::new();
    for (least, users) in &by_least {
        runtimes.extend(for_runtime(input, driver, least, users).map(|finding| (*least, finding)));
    }
    let mut others = Vec::new();
    for user in &function_users {
        others.extend(for_functions(input, driver, user));
    }
    others.extend(for_compilers(input, driver));
    // The driver that a runtime calls for brings all that an older one has.
    others.retain(|finding: &Finding| {
        let least = finding.fix.advice.iter().find_map(Advice::least_driver);
        !runtimes.iter().any(|(floor, other)| {
            least.is_some_and(|least| least <= *floor) && other.severity() >= finding.severity()
        })
    });
    let runtimes = runtimes.into_iter().map(|(_, finding)| finding);
    runtimes.chain(others).chain(for_gpus(input, driver)).collect()
}

/// The faults of a file that needs driver `least`, which the image's `cuda-compat` may supply.
fn faults(
    input: &CheckInput,
    driver: &Driver,
    file: &CudaFile,
    least: Option<&Version>,
) -> Vec<Fault> {
    let doubt = compat_doubt(input, driver, least);
    file.faults().map(|fault| fault.unless(doubt.clone())).collect()
}

fn compat_doubt(input: &CheckInput, driver: &Driver, least: Option<&Version>) -> Option<Doubt> {
    let compat = gpu::forward_compat(input.analysis, driver, &input.analysis.target.gpus)?;
    least.is_none_or(|least| !gpu::is_older(&compat.version, least)).then(|| compat.doubt())
}

fn for_runtime(
    input: &CheckInput,
    driver: &Driver,
    least: &Version,
    users: &[RuntimeUser],
) -> Option<Finding> {
    let tables = input.analysis.index.tables;
    let files: Vec<_> = users.iter().map(|user| user.file).collect();
    let RuntimeUser { cuda: version, is_static, .. } =
        users.iter().min_by_key(|user| user.is_static)?;
    let cuda = if version.major() < 11 { version.to_string() } else { version.major().to_string() };
    let number = tables.component("libcudart").and_then(|runtime| runtime.number_under(version));
    let subject = format!("libcudart.so.{}", number.unwrap_or_else(|| cuda.clone()));
    let problem = Problem::DriverTooOld {
        driver: driver.clone(),
        users: evidence::labels(&files),
        cuda,
        is_static: *is_static,
        least: least.clone(),
    };
    let older_cuda =
        tables.toolkit_of_driver(&driver.version).map(|toolkit| toolkit.version.major());
    let finding = evidence::of_cuda_files(input, &files, &subject, problem, |file| {
        faults(input, driver, file, Some(least))
    })?;
    Some(
        finding
            .with([Evidence::InsufficientDriver])
            .advise(Advice::UpgradeDriver { least: least.clone(), older_cuda }),
    )
}

fn for_functions(input: &CheckInput, driver: &Driver, user: &FunctionUser) -> Option<Finding> {
    let FunctionUser { file, ref names, least } = *user;
    let (subject, related) = names.split_first()?;
    let functions = names.iter().map(|name| (*name).to_owned()).collect();
    let problem = Problem::DriverLacksFunctions {
        driver: driver.clone(),
        functions,
        user: file.label.clone(),
    };
    let finding = evidence::of_cuda_files(input, &[file], subject, problem, |file| {
        faults(input, driver, file, least)
    })?;
    Some(finding.related_to(related).advise(Advice::UpgradeForFunction { least: least.cloned() }))
}

/// A driver does not load machine code from a compiler of a newer major version.
fn for_compilers(input: &CheckInput, driver: &Driver) -> Vec<Finding> {
    let (analysis, tables) = (input.analysis, input.analysis.index.tables);
    let archs: Vec<_> = analysis.target.gpus.iter().filter_map(|gpu| gpu.arch).collect();
    let mut by_file: BTreeMap<(&str, &Version), Vec<&Compiler>> = BTreeMap::new();
    for compiler in evidence::compilers(input) {
        if let Some((own, least)) = compiler.driver.as_ref().zip(compiler.least_driver(tables))
            && gpu::is_older(own, least)
            && (archs.is_empty() || archs.iter().any(|&arch| compiler.need.serves(arch)))
        {
            by_file.entry((&compiler.file, least)).or_default().push(compiler);
        }
    }
    let mut findings = Vec::new();
    for ((_, least), uses) in by_file {
        let Some(tool) = tables.tool(uses[0].need.tool).map(|row| row.title.clone()) else {
            continue;
        };
        let problem = Problem::DriverOlderThanCompiler {
            driver: driver.clone(),
            users: evidence::users(&uses),
            tool: tool.clone(),
            release: uses[0].release.clone(),
        };
        let compat = compat_doubt(input, driver, Some(least));
        let finding = evidence::of_compilers(input, &uses, problem, |compiler, fault| {
            let is_for_some = archs.is_empty() && compiler.need.from_arch.is_some();
            fault.unless(
                compat.clone().into_iter().chain(is_for_some.then_some(Doubt::DependsOnHost)),
            )
        });
        let older = tables.toolkit_of_driver(&driver.version).map(|it| it.version.clone());
        let advice = Advice::UpgradeForCompiler { least: least.clone(), tool, older };
        findings.extend(finding.map(|finding| finding.advise(advice)));
    }
    findings
}

/// No such host exists, so the target is probably mistaken, and what the image does there is unknown.
fn for_gpus(input: &CheckInput, driver: &Driver) -> Vec<Finding> {
    let (target, tables) = (input.analysis.target, input.analysis.index.tables);
    let mut findings = Vec::new();
    if target.host.is_some() {
        return findings;
    }
    for gpu in &target.gpus {
        let first = gpu.arch.and_then(|arch| tables.generation(arch)?.first_driver.as_ref());
        let Some(first) = first.filter(|first| gpu::is_older(&driver.version, first)) else {
            continue;
        };
        let problem = Problem::DriverOlderThanGpu {
            driver: driver.clone(),
            gpu: gpu.clone(),
            first: first.clone(),
        };
        let finding = input.finding([input.container().harm(Harm::Unknown)], &gpu.name, problem);
        findings.extend(finding.map(|finding| finding.advise(Advice::CheckTarget(first.clone()))));
    }
    findings
}
