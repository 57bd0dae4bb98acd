//! Software that is built for the GPUs of another vendor than the container's.

use std::rc::Rc;

use crate::checks::input::CheckInput;
use crate::finding::{Advice, Description, Problem, RocmFault};
use crate::gpu::GpuFile;
use crate::grading::{Case, Proviso};
use crate::graph::{Doubt, Fault, NodeId};
use crate::model::python::Dist;
use crate::model::{GpuIntent, RootKind};
use crate::tables::GpuUse;
use facts::base::text::list;

/// The cause is the package or the program.
pub type Foreign<'a> = Case<'a, String, Description>;

/// What a process of Python loads is that package's business. It computes on the CPU or raises.
pub fn foreign_packages<'a>(input: CheckInput<'a>) -> Vec<Foreign<'a>> {
    let analysis = input.analysis;
    let mut cases = Vec::new();
    for (_, dist) in analysis.pythons.dists() {
        let is_its = |kind| matches!(kind, RootKind::Python(id) if std::ptr::eq(analysis.pythons.dist(id).1, dist));
        // A package that ships builds for both vendors chooses the right one.
        if nodes(input, |it| is_at_hand(input, it) && it.label == dist.label(), is_its)
            .next()
            .is_some()
        {
            continue;
        }
        let is_own = |file: &GpuFile| !is_at_hand(input, file) && file.label == dist.label();
        let mut at: Vec<_> = nodes(input, is_own, is_its).collect();
        let row = dist.rows.iter().find(|row| row.gpu == Some(GpuUse::Always));
        at.extend(row.filter(|row| row.vendor != analysis.vendor).map(|_| dist.nodes.files));
        for node in at {
            let case = case(input, dist.label(), &dist.name, node, is_framework(dist));
            cases.extend(case.map(|case| case.in_files(dist.main_file())));
        }
    }
    cases
}

pub fn foreign_programs<'a>(input: CheckInput<'a>) -> Vec<Foreign<'a>> {
    let mut cases = Vec::new();
    let own: Vec<_> = input.users.files.iter().filter(|it| is_at_hand(input, it)).collect();
    for file in input.users.files.iter().filter(|it| !is_at_hand(input, it) && !it.is_vendors) {
        for place in &file.places {
            // So does a program with a back end for each, and a wheel.
            let has_both = own.iter().flat_map(|it| &it.places).any(|other| {
                std::ptr::eq(other.run, place.run) || other.run.kind == RootKind::Loose
            });
            if !has_both && !matches!(place.run.kind, RootKind::Python(_)) {
                let case =
                    case(input, file.label.clone(), &file.loaded.real, place.fault().at, true);
                let place = |case: Foreign<'a>| {
                    case.in_file(&file.loaded.real).in_process(place.run, place.object)
                };
                cases.extend(case.map(place));
            }
        }
    }
    cases
}

fn is_at_hand(input: CheckInput, file: &GpuFile) -> bool {
    file.platform.vendor() == input.analysis.vendor
}

fn is_framework(dist: &Dist) -> bool {
    dist.rows.iter().any(|row| row.gpu.is_some() || row.gpu_files.is_some())
}

/// Where files go on to use the GPU, in the runs of some kinds.
fn nodes(
    input: CheckInput,
    is_wanted: impl Fn(&GpuFile) -> bool,
    is_its: impl Fn(RootKind) -> bool,
) -> impl Iterator<Item = NodeId> {
    let places = input.users.files.iter().filter(move |it| is_wanted(it)).flat_map(|it| &it.places);
    places.filter(move |place| is_its(place.run.kind)).map(|place| place.fault().at)
}

/// `None` if nothing says that the image is meant for a GPU.
fn case<'a>(
    input: CheckInput,
    user: String,
    subject: &str,
    node: NodeId,
    needs_gpu: bool,
) -> Option<Foreign<'a>> {
    let (analysis, vendor) = (input.analysis, input.analysis.vendor);
    if analysis.gpu_intent != GpuIntent::Stated {
        return None;
    }
    let gpus = analysis.target.vendor().map(|_| match &analysis.target.gpus[..] {
        [] => format!("{vendor}'s GPUs"),
        gpus => list(gpus.iter().map(ToString::to_string), 3),
    });
    let doubt = gpus.is_none().then_some(Doubt::GivenOtherGpu(vendor.other()));
    let fault = RocmFault::OtherVendor { user: user.clone(), built_for: vendor.other(), gpus };
    let advice = Advice::UseBuildFor { user: user.clone(), vendor };
    let finding = Description::new(subject, Problem::Rocm(fault)).advise(advice);
    let rivals: Rc<[NodeId]> = nodes(input, |it| is_at_hand(input, it), |_| true).collect();
    // Many packages have optional code for CUDA, and are of as much use without it.
    let if_sure = if needs_gpu { Doubt::GpuIsForAnother } else { Doubt::CudaIsAnothers };
    let unrivalled = Proviso::NoSureRival(Rc::clone(&rivals));
    let beside = Proviso::Beside { nodes: rivals, if_sure, otherwise: None };
    Some(Case::new(user, Fault::at(node).unless(doubt), finding).provided([
        Proviso::Plausible,
        unrivalled,
        beside,
    ]))
}
