//! The copy of ROCm that a process gets, and what it is able to load.

use derive_more::Display;

use crate::graph::Doubt;
use crate::model::{Analysis, RootKind, Run};
use crate::tables::{HipFormat, Tables};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::{Bundle, COMGR, Gfx, HIP_RUNTIME, HSA_RUNTIME, Packing, Processor};
use loader::{Environ, Loaded};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rocm {
    /// Absent for a file that stands alone, which is taken to get a runtime that is new enough.
    pub hip: Option<Hip>,
    pub(super) environ: Environ,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Hip {
    pub file: String,
    pub release: Option<Version>,
    /// It is empty if that could not be read.
    processors: Vec<Processor>,
    /// The newest chip that the HSA runtime below it names. Its compiler may have inlined the others.
    newest_of_hsa: Option<Gfx>,
    lacks_spirv: bool,
}

/// Each text completes "HIP cannot ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum HipLack {
    #[display("use a {_0}")]
    Chip(Gfx),
    #[display("load code for {_0} on this GPU")]
    Generic(Processor),
    #[display("unpack version {_0} of compressed bundles")]
    Compression(u8),
    #[display("load version {_0} of code objects")]
    CodeVersion(u8),
    #[display("compile SPIR-V")]
    SpirV,
}

/// From the name of its file. A wheel drops the version from that, but the newest version of its
/// symbols is at most one release behind.
pub fn hip_release(hip: &Loaded) -> Option<Version> {
    let in_name = Version::of_soname(path::file_name(&hip.real)).filter(|it| it.part(1).is_some());
    let defined = hip.object.exports.defined_versions.iter().flatten();
    let of_symbols = defined.filter_map(|name| Version::exact(name.strip_prefix("hip_")?)).max();
    in_name.map(|release| release.major_minor()).or(of_symbols)
}

impl Rocm {
    pub fn of(analysis: &Analysis, run: &Run) -> Self {
        let mut environ = Environ::clone(&run.process.environ);
        if let RootKind::Python(id) = run.kind {
            environ.vars.extend(analysis.pythons.dist(id).0.variables.clone());
        }
        let loaded =
            |stem| run.process.objects.iter().find(|it| path::library_stem(it.soname()) == stem);
        let of_hsa = loaded(HSA_RUNTIME).into_iter().flat_map(|it| &it.object.known_processors);
        let chips =
            of_hsa.filter_map(|it| if let Processor::Chip(chip) = it { Some(*chip) } else { None });
        let hip = loaded(HIP_RUNTIME).map(|hip| Hip {
            file: hip.real.clone(),
            release: hip_release(hip),
            processors: hip.object.known_processors.clone(),
            newest_of_hsa: chips.max(),
            lacks_spirv: loaded(COMGR).is_some_and(|it| it.object.lacks_spirv),
        });
        Self { hip, environ }
    }

    /// Whether the runtime takes a GPU with this chip for a device.
    pub(super) fn knows(&self, chip: Gfx) -> bool {
        self.hip.as_ref().is_none_or(|hip| {
            hip.names(Processor::Chip(chip))
                && hip.newest_of_hsa.is_none_or(|newest| chip <= newest)
        })
    }

    /// The other chips whose code it loads for want of the chip's own.
    pub(super) fn fallbacks(&self, chip: Gfx, tables: &Tables) -> Vec<Gfx> {
        let Some(Hip { file, release: Some(release), .. }) = &self.hip else { return Vec::new() };
        let rows = tables.hip_fallbacks.iter().filter(|row| {
            row.files.matches(file) && row.versions.admits(Some(release)) && row.on.contains(&chip)
        });
        rows.flat_map(|row| &row.code).copied().collect()
    }

    /// Why it cannot load a bundle's code for `processor` on a chip that this code suits.
    pub(super) fn lack(
        &self,
        bundle: &Bundle,
        processor: Processor,
        chip: Gfx,
        tables: &Tables,
    ) -> Option<(HipLack, Option<Doubt>)> {
        let hip = self.hip.as_ref()?;
        let in_range =
            |release| tables.amd_chip(chip).is_none_or(|row| row.generic_in.admits(Some(release)));
        match processor {
            Processor::Generic { .. }
                if !hip.names(processor) || !hip.release.as_ref().is_none_or(in_range) =>
            {
                return Some((HipLack::Generic(processor), None));
            }
            Processor::SpirV if hip.lacks_spirv => return Some((HipLack::SpirV, None)),
            _ => {}
        }
        let release = hip.release.as_ref()?;
        let too_new = tables.hip_formats.iter().filter(|row| *release < row.since);
        let lacks = too_new.filter_map(|row| {
            let doubt = (*release > row.seen_to_fail).then_some(Doubt::OnlyRead);
            Some((format_of(row, bundle, processor)?, doubt))
        });
        lacks.min_by_key(|(_, doubt)| doubt.is_some())
    }
}

impl Hip {
    fn names(&self, processor: Processor) -> bool {
        self.processors.is_empty() || self.processors.contains(&processor)
    }
}

fn format_of(row: &HipFormat, bundle: &Bundle, processor: Processor) -> Option<HipLack> {
    match (row.compression, row.code_version) {
        (Some(it), _) if bundle.packing == Packing::Compressed(it) => {
            Some(HipLack::Compression(it))
        }
        (_, Some(it)) if bundle.code_version == Some(it) => Some(HipLack::CodeVersion(it)),
        _ => (row.spirv && processor == Processor::SpirV).then_some(HipLack::SpirV),
    }
}
