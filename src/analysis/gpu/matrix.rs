//! What a report says of GPUs and drivers: the requirements, the matrix, and the words of a cell.

use serde::Serialize;

use super::amd::HipLack;
use super::fit::Fit;
use super::holding::Holding;
use super::mismatch::{Mismatch, MismatchKind};
use super::nvidia::DriverNeed;
use super::users::GpuUser;
use crate::tables::{Tables, Vendor};
use facts::base::version::Version;

#[derive(Clone, Debug, Serialize)]
pub struct Requirements {
    pub vendor: Vendor,
    pub driver: Option<Version>,
    /// The package that sets `driver`.
    pub driver_for: Option<String>,
    /// For each GPU generation, with a driver that is new enough. Empty if the image has no GPU code.
    pub gpus: Vec<GenerationFit>,
    pub inventory: Vec<Holding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GenerationFit {
    pub arch: String,
    pub generation: String,
    pub example: String,
    #[serde(flatten)]
    pub cell: Cell,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cell {
    pub status: Status,
    pub limited_by: Option<String>,
    pub reason: Option<String>,
    /// Whether another GPU, and whether another driver, would lift the limit.
    #[serde(skip)]
    pub depends_on_gpu: bool,
    #[serde(skip)]
    pub depends_on_driver: bool,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Runs,
    Jit,
    Unknown,
    /// A part of the image fails.
    Partial,
    Fails,
    /// The driver does not support the GPU.
    NoDriver,
}

#[derive(Clone, Debug)]
pub enum Compatibility {
    Judged(Matrix),
    /// This file or package asks for a GPU, but no GPU code or runtime was loaded.
    Unjudged(String),
    None,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Matrix {
    /// Empty if every GPU is AMD's, whose driver has no bearing.
    pub drivers: Vec<Version>,
    pub rows: Vec<Row>,
    /// The least driver for all that uses CUDA, and the package that calls for it.
    #[serde(skip)]
    pub least: Option<(Version, String)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub arch: String,
    pub generation: String,
    pub example: String,
    pub vendor: Vendor,
    /// One for each driver, and at least one.
    pub cells: Vec<Cell>,
}

impl Cell {
    pub(super) fn plain(status: Status) -> Self {
        Self {
            status,
            limited_by: None,
            reason: None,
            depends_on_gpu: false,
            depends_on_driver: false,
        }
    }

    /// It is limited by what the GPU is, and by no driver.
    pub(super) fn for_gpu(status: Status, limited_by: &str, reason: String) -> Self {
        let (limited_by, reason) = (Some(limited_by.to_owned()), Some(reason));
        Self { limited_by, reason, depends_on_gpu: true, ..Self::plain(status) }
    }

    pub(super) fn limited(status: Status, mismatch: &Mismatch, tables: &Tables) -> Self {
        let least = mismatch.least.map(Version::to_string).unwrap_or_default();
        let reason = match (&mismatch.kind, mismatch.user) {
            (MismatchKind::Driver(DriverNeed::Ptx(toolkit)), _) => {
                format!("makes PTX {}, which needs driver {least} or later", toolkit.ptx)
            }
            (MismatchKind::Driver(_), _) => format!("needs driver {least} or later"),
            (MismatchKind::Code(fit), GpuUser::Compiler(compiler)) => {
                let tool = tables.tool(compiler.need.tool).map_or("a compiler", |row| &row.title);
                let limit = if *fit == Fit::Unknown {
                    "the tables do not know"
                } else {
                    "cannot compile for it"
                };
                format!("uses {tool} of CUDA {}, which {limit}", compiler.release)
            }
            (MismatchKind::Code(Fit::Runs | Fit::Jit(_)), _) => "has only PTX for it".to_owned(),
            (MismatchKind::Code(Fit::SpirV), _) => "has only SPIR-V for it".to_owned(),
            (MismatchKind::Code(Fit::Unknown), _) => {
                "has code that the tables do not know".to_owned()
            }
            (MismatchKind::Code(Fit::Partial { .. }), _) => {
                "has only part of its code for it".to_owned()
            }
            (MismatchKind::Code(Fit::PtxTooNew(ptx)), _) => {
                format!("has only PTX {ptx} for it, which needs a newer driver")
            }
            (MismatchKind::Code(Fit::NoCode), _) => "has no code for it".to_owned(),
            (MismatchKind::Files(_), _) => "lacks its files of kernels for it".to_owned(),
            (MismatchKind::Hip(HipLack::Chip(_)), _) => {
                "gets a HIP that does not know it".to_owned()
            }
            (MismatchKind::Hip(lack), _) => format!("gets a HIP that cannot {lack}"),
            (MismatchKind::Blind(it), _) => format!("finds no GPU with this {}", it.variable),
            (MismatchKind::Disguised(chip), _) => format!("takes it for a {chip}"),
        };
        Self {
            status,
            limited_by: Some(mismatch.user.label().clone()),
            reason: Some(reason),
            depends_on_gpu: mismatch.gpu.is_some(),
            depends_on_driver: mismatch.least.is_some(),
        }
    }
}

impl Compatibility {
    /// Adds the rows for the other vendor's GPUs.
    pub fn join(self, other: Self) -> Self {
        let (Self::Judged(mut matrix), Self::Judged(more)) = (self.clone(), other) else {
            return self;
        };
        for mut row in more.rows {
            row.cells.resize(matrix.drivers.len().max(1), row.cells[0].clone());
            matrix.rows.push(row);
        }
        Self::Judged(matrix)
    }
}

impl Requirements {
    /// Takes in what the image needs on another target.
    pub fn join(&mut self, other: Self) {
        if other.driver > self.driver {
            (self.driver, self.driver_for) = (other.driver, other.driver_for);
        }
    }
}
