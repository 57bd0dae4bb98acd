use std::collections::BTreeMap;

use super::evidence::{self, Miss};
use super::input::CheckInput;
use crate::finding::{Evidence, Finding, Nearest, Problem};
use crate::gpu;
use crate::graph::Severity;
use crate::model::{Analysis, LoadFailure};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Object;
use loader::Request;

/// So many libraries missing for one part are reported together. Errors stand alone for longer.
const STACK: usize = 4;
const STACK_OF_ERRORS: usize = 6;
/// These are the parts of one toolkit.
const STACK_OF_CUDA: usize = 3;
const MOST_JOINED: usize = 32;

/// One library that is missing, and all who miss it.
struct Lack<'a> {
    name: &'a str,
    failures: Vec<LoadFailure<'a>>,
}

/// What the libraries of one stack, such as FFmpeg's or a desktop's, have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Stack {
    severity: Severity,
    /// The package that misses them, or else the file.
    part: String,
    is_cuda: bool,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let absent =
        evidence::misses(analysis).filter(|(_, failure)| Miss::is_absent(analysis, failure));
    let mut findings = Vec::new();
    let mut stacks: BTreeMap<Stack, Vec<Lack>> = BTreeMap::new();
    for (name, failures) in evidence::group(input, absent) {
        let (severity, asker) =
            (evidence::severity(input, &failures[0]), evidence::asker(&failures[0]));
        // A library that a layer deleted has a cause of its own.
        if severity == Severity::Error && evidence::removal(analysis, name).is_some() {
            findings.extend(alone(input, &Lack { name, failures }));
            continue;
        }
        let part = analysis
            .index
            .packages
            .owner(&asker)
            .map_or(asker.clone(), |package| package.name.clone());
        let is_cuda = analysis.index.tables.component(name).is_some();
        stacks.entry(Stack { severity, part, is_cuda }).or_default().push(Lack { name, failures });
    }
    for (stack, lacks) in &stacks {
        let least = match stack.severity {
            _ if stack.is_cuda => STACK_OF_CUDA,
            Severity::Error => STACK_OF_ERRORS,
            _ => STACK,
        };
        for lacks in lacks.chunks(MOST_JOINED) {
            if lacks.len() < least {
                findings.extend(lacks.iter().filter_map(|lack| alone(input, lack)));
            } else {
                findings.extend(together(input, lacks, stack));
            }
        }
    }
    findings
}

fn alone(input: &CheckInput, Lack { name, failures }: &Lack) -> Option<Finding> {
    let (analysis, first) = (input.analysis, failures.first()?);
    let problem = match first.fault.request {
        Request::Preload => Problem::PreloadNotFound { name: (*name).to_owned() },
        _ => Problem::NotFound { names: vec![(*name).to_owned()] },
    };
    let mut finding = evidence::of_failures(input, failures, name, problem)?
        .with(nearest(analysis, first, name).map(Evidence::Nearest))
        .advise_all(evidence::install(analysis, first, name));
    if first.fault.request == Request::Preload && !finding.fix.installs() {
        finding.remedies.extend(evidence::unpreload(analysis, name));
    }
    Some(evidence::with_removal(analysis, finding, evidence::removal(analysis, name)))
}

fn together(input: &CheckInput, lacks: &[Lack], stack: &Stack) -> Option<Finding> {
    let analysis = input.analysis;
    let names: Vec<_> = lacks.iter().map(|lack| lack.name.to_owned()).collect();
    let failures: Vec<_> = lacks.iter().flat_map(|lack| &lack.failures).copied().collect();
    let mut finding = evidence::of_failures(
        input,
        &failures,
        &names[0],
        Problem::NotFound { names: names.clone() },
    )?
    .related_to(&names[1..])
    .blame(evidence::removal(analysis, &names[0]).map(|removal| removal.by));
    for Lack { name, failures } in lacks {
        finding = finding.advise_all(evidence::install(analysis, &failures[0], name));
        // One part of a toolkit shows which release the image has.
        if stack.is_cuda && finding.evidence.is_empty() {
            finding.evidence.extend(nearest(analysis, &failures[0], name).map(Evidence::Nearest));
        }
    }
    Some(finding)
}

fn nearest(analysis: &Analysis, failure: &LoadFailure, name: &str) -> Option<Nearest> {
    let kin = analysis.index.survey.kin(name).iter();
    let files = kin.filter_map(|file| Some((file, analysis.tree.object(file)?)));
    let (file, object) = files.min_by_key(|(file, object)| distance(file, object, name))?;
    let (tables, soname) = (analysis.index.tables, soname_of(file, object));
    let file = file.clone();
    Some(if object.abi != failure.run.process.abi() {
        Nearest::OtherArchitecture(file, object.abi)
    } else if gpu::is_stub(tables, &file, object) {
        Nearest::Stub(file)
    } else if let Some(release) =
        tables.component(soname).and_then(|component| component.release(soname))
    {
        Nearest::FromCuda { file, from: release.from.clone(), to: release.to.clone() }
    } else {
        Nearest::File(file)
    })
}

fn soname_of<'a>(file: &'a str, object: &'a Object) -> &'a str {
    object.soname.as_deref().unwrap_or(path::file_name(file))
}

/// How far a file is from being the library `name`: renamed, another major, another minor, no link.
fn distance(file: &str, object: &Object, name: &str) -> (bool, u32, u32, bool) {
    let soname = soname_of(file, object);
    let [own, wanted] =
        [soname, name].map(|name| Version::of_soname(name).unwrap_or(Version::new(0, 0)));
    let [own_stem, wanted_stem] =
        [soname, path::file_name(name)].map(|name| path::split_soname(name).map(|(stem, _)| stem));
    (
        own_stem != wanted_stem,
        own.major().abs_diff(wanted.major()),
        own.minor().abs_diff(wanted.minor()),
        path::file_name(file) != soname,
    )
}
