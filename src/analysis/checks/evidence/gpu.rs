//! What does not suit a GPU or a driver, as cases.

use std::cmp::Reverse;

use super::copies::layer;
use crate::finding::{Description, Evidence, Problem, unique};
use crate::gpu::{Compiler, GpuUser, Mismatch};
use crate::grading::{Case, prefer};
use crate::graph::Fault;
use crate::model::Analysis;

/// A case for each of a user's faults, which are in the order of `GpuUser::faults`.
pub fn user_cases<'a, Cause: Clone, Detail: Clone>(
    cause: Cause,
    user: GpuUser<'a>,
    faults: Vec<Fault>,
    detail: Detail,
) -> Vec<Case<'a, Cause, Detail>> {
    let cases = faults.into_iter().map(|fault| Case::new(cause.clone(), fault, detail.clone()));
    match user {
        GpuUser::File(file) => cases
            .zip(&file.places)
            .map(|(case, place)| {
                case.in_file(&file.loaded.real).in_process(place.run, place.object)
            })
            .collect(),
        GpuUser::Compiler(compiler) => {
            cases.map(|case| case.in_files(&compiler.user_file)).collect()
        }
    }
}

/// The cases of those mismatches for which `cause` gives one.
pub fn mismatch_cases<'a, Cause: Clone>(
    mismatches: &'a [Mismatch<'a>],
    cause: impl Fn(&'a Mismatch<'a>) -> Option<Cause>,
) -> Vec<Case<'a, Cause, &'a Mismatch<'a>>> {
    let mut cases = Vec::new();
    for mismatch in mismatches {
        if let Some(cause) = cause(mismatch) {
            cases.extend(user_cases(cause, mismatch.user, mismatch.faults.clone(), mismatch));
        }
    }
    prefer(&mut cases, |mismatch| prominence(mismatch));
    cases
}

/// Puts a framework before the libraries under it, and a large file before a small one. The path
/// settles ties, so that a finding's subject does not depend on the order of the search.
pub fn prominence<'a>(mismatch: &Mismatch<'a>) -> Option<(bool, Reverse<(u64, &'a str)>)> {
    let GpuUser::File(file) = mismatch.user else { return None };
    Some((file.is_vendors, Reverse((file.object().size, &file.loaded.real))))
}

/// The packages that the mismatches are of, or else their files.
pub fn labels(mismatches: &[&Mismatch]) -> Vec<String> {
    unique(mismatches.iter().map(|mismatch| mismatch.user.label().clone()))
}

pub fn about_compiler(analysis: &Analysis, compiler: &Compiler, problem: Problem) -> Description {
    Description::new(&compiler.file, problem)
        .with([Evidence::Compiler(compiler.file.clone())])
        .blame(layer(analysis, &compiler.file))
}
