//! Libraries that something needs, and of which the image has no usable copy.

use super::evidence::{self, Miss};
use super::input::CheckInput;
use crate::finding::{Description, Evidence, Nearest, Problem};
use crate::gpu;
use crate::grading::{Sink, Stack};
use crate::model::{Analysis, LoadFailure};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Object;
use loader::Request;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let absent = evidence::failure_cases(analysis, |failure| {
        let name = evidence::missed_name(analysis, failure)?;
        Miss::is_absent(analysis, failure).then_some(name)
    });
    sink.report_stacks(absent, stack, describe);
}

fn stack(analysis: &Analysis, failure: &LoadFailure) -> Stack {
    let (name, asker) = (failure.fault.kind.name().unwrap_or_default(), evidence::asker(failure));
    Stack {
        part: analysis.index.packages.owner(asker).map_or(asker, |owner| &owner.name).to_owned(),
        is_cuda: analysis.index.tables.is_vendors_library(name),
        was_deleted: evidence::removal(analysis, name).is_some(),
    }
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let libraries = evidence::first_of_each_name(failures);
    let names: Vec<_> = libraries.iter().map(|(name, _)| (*name).to_owned()).collect();
    let &(name, first) = libraries.first()?;
    let is_preload = libraries.len() == 1 && first.fault.request == Request::Preload;
    let problem = if is_preload {
        Problem::PreloadNotFound { name: name.to_owned() }
    } else {
        Problem::NotFound { names: names.clone() }
    };
    let mut finding = Description::new(name, problem).related_to(&names[1..]);
    // In a stack only one part of a toolkit is worth showing, since it tells the image's release.
    if libraries.len() == 1 || analysis.index.tables.component(name).is_some() {
        let nearest = libraries.iter().find_map(|(name, failure)| nearest(analysis, failure, name));
        finding.evidence.extend(nearest.map(Evidence::Nearest));
    }
    for (name, failure) in &libraries {
        finding = finding.advise_all(evidence::install(analysis, failure, name));
    }
    if is_preload && !finding.fix.installs() {
        finding.remedies.extend(evidence::unpreload(analysis, name));
    }
    let removal = evidence::removal(analysis, name);
    Some(match libraries.len() {
        1 => evidence::with_removal(analysis, finding, removal),
        _ => finding.blame(removal.map(|removal| removal.by)),
    })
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
