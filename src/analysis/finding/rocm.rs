//! What goes wrong with AMD's GPUs, and between the two vendors. Each sentence is a finding's headline.

use derive_more::Display;

use crate::gpu::amd::{HipLack, OVERRIDE};
use crate::host::Gpu;
use crate::tables::Vendor;
use facts::base::text::list;
use facts::base::version::Version;
use facts::elf::Gfx;

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum RocmFault {
    #[display("{user} is built for {}, and {}", built_for.platform(), match gpus {
        Some(gpus) => format!("cannot use {gpus}"),
        None => format!("the image is for {}", built_for.other().platform()),
    })]
    OtherVendor { user: String, built_for: Vendor, gpus: Option<String> },
    #[display("{} {} no kernels for {}, since {wanted} {}", list(users, 2),
        if users.len() > 1 { "have" } else { "has" },
        gpu.as_ref().map_or("any GPU".to_owned(), Gpu::to_string),
        named_by.as_ref().map_or("is not in the image".to_owned(), |it| format!("is not found with this {it}")))]
    NoFiles { users: Vec<String>, gpu: Option<Gpu>, wanted: String, named_by: Option<String> },
    #[display("{} cannot run on {gpu}: the image's HIP{} cannot {lack}", list(users, 2),
        release.as_ref().map(|it| format!(" {it}")).unwrap_or_default())]
    HipTooOld { users: Vec<String>, gpu: Gpu, release: Option<Version>, lack: HipLack },
    #[display("{} {} no GPU, since {variable} is {}", list(users, 2),
        if users.len() > 1 { "find" } else { "finds" },
        if value.is_empty() { "set, but empty".to_owned() } else { format!("`{value}`") })]
    NoDevice { users: Vec<String>, variable: &'static str, value: String },
    #[display("{OVERRIDE} makes {gpu} pose as a {chip}, which has other instructions")]
    Disguised { gpu: Gpu, chip: Gfx },
}

impl RocmFault {
    pub fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::NoFiles { gpu, .. } => gpu.as_ref(),
            Self::HipTooOld { gpu, .. } | Self::Disguised { gpu, .. } => Some(gpu),
            Self::OtherVendor { .. } | Self::NoDevice { .. } => None,
        }
    }
}
