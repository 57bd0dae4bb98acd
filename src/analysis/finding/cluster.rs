//! What goes wrong on a cluster's nodes. Each sentence is a finding's headline.

use derive_more::Display;

use crate::tables::{JobOutcome, MpiFamily, Pmi};
use facts::elf::{Abi, CpuLevel};

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum MpiFault {
    #[display("{one} and {other} are MPIs of two families, and are loaded into one process")]
    TwoFamilies { one: String, other: String },
    #[display(
        "{launcher} is the launcher of {launchers}, and the program uses {family}: every process is rank 0 \
        of 1, or the job aborts"
    )]
    OtherLauncher { launcher: String, launchers: MpiFamily, family: MpiFamily },
    #[display("the host's {host} is bound in, but the image's {file} is used")]
    HostsUnused { host: String, file: String },
    #[display("with the image's {family}, srun --mpi={pmi} {outcome}")]
    UnderSrun { pmi: Pmi, family: MpiFamily, outcome: JobOutcome },
}

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum CpuFault {
    #[display("the image is for {}, and the node is {}", image.name(), node.name())]
    Architecture { image: Abi, node: Abi },
    #[display("{file} needs a CPU of level {needs}{}", node.map(|it| format!(", and the node has {it}")).unwrap_or_default())]
    Level { file: String, needs: CpuLevel, node: Option<CpuLevel> },
    #[display("{file} cannot be loaded where pages have {} KiB", page_size / 1024)]
    PageSize { file: String, page_size: u32 },
    #[display("the jemalloc in {file} is built for pages of {} KiB, and aborts where they have {} KiB",
        built_for / 1024, page_size / 1024)]
    Jemalloc { file: String, built_for: u32, page_size: u32 },
}
