//! The GPU and driver matrix, and the inventory of GPU code.

use maud::{Markup, html};

use crate::render::compat;
use analysis::gpu::{Cell, Holding, Matrix, Status};
use analysis::report::Report;
use facts::base::path;
use facts::base::text::inert;

pub fn sections(report: &Report) -> Markup {
    let holdings = report.requirements.as_ref().map(|requirements| &requirements.inventory[..]);
    html! {
        section #matrix {
            h2 { "GPUs and drivers" }
            @match compat::matrix_of(&report.compatibility) {
                Ok(known) => (matrix(known)),
                Err(sentence) => p { (inert(&sentence)) },
            }
        }
        @if let Some(holdings @ [_, ..]) = holdings {
            section #inventory { h2 { "GPU code" } (inventory(holdings)) }
        }
    }
}

fn matrix(matrix: &Matrix) -> Markup {
    html! {
        p { "What the image's GPU code allows, once its libraries load." }
        div.wide {
            table.matrix {
                thead {
                    tr {
                        th colspan="3" { "GPU \\ driver" }
                        @for driver in compat::headings(matrix) { th scope="col" { (driver) } }
                    }
                }
                tbody {
                    @for row in &matrix.rows {
                        tr {
                            th scope="row" { (row.arch) }
                            td.name { (inert(&row.generation)) }
                            td.name { (inert(&row.example)) }
                            @for one in &row.cells { (cell(one)) }
                        }
                    }
                }
            }
        }
        ul { @for limit in compat::limits(matrix) { li { (inert(&limit)) } } }
        p.legend { (compat::LEGEND) }
    }
}

fn cell(cell: &Cell) -> Markup {
    let class = match cell.status {
        Status::Runs => "runs",
        Status::Jit | Status::Partial => "warning",
        Status::Fails => "error",
        Status::Unknown | Status::NoDriver => "none",
    };
    let limit = cell.limited_by.as_ref().zip(cell.reason.as_ref());
    let title = limit.map(|(package, reason)| inert(&format!("{package} {reason}")).into_owned());
    html! { td class=(class) title=[title] { (compat::word(cell.status)) } }
}

fn inventory(holdings: &[Holding]) -> Markup {
    html! {
        div.wide {
            table {
                thead {
                    tr {
                        th { "File" } th { "Package" } th { "Machine code" } th { "PTX" }
                        th { "Fat binaries" }
                    }
                }
                tbody {
                    @for holding in holdings {
                        tr {
                            td title=(inert(&holding.path)) { code { (inert(path::file_name(&holding.path))) } }
                            td { (inert(&holding.package)) }
                            td { (holding.machine_code.join(" ")) }
                            td { (holding.ptx.join(" ")) }
                            td.number { (holding.fat_binaries) }
                        }
                    }
                }
            }
        }
    }
}
