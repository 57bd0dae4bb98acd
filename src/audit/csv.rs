//! An audit for a spreadsheet: a row for each image or container, and a column for each target.

use anyhow::Result;

use super::results::{Audit, Cell};
use analysis::host::Column;
use facts::base::text::inert;

pub fn render(audit: &Audit) -> Result<String> {
    // Quotes keep a cell whole where a semicolon is the usual separator.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    let mut write = |first: &str, cells: Vec<String>| {
        writer.write_record(
            std::iter::once(first).chain(cells.iter().map(String::as_str)).map(as_text),
        )
    };
    let heading = audit.has_containers().then(|| "container".to_owned());
    write("image", audit.targets.iter().map(Column::title).chain(heading.clone()).collect())?;
    for row in &audit.images {
        let mut cells = match &row.unreadable {
            Some(why) => vec![format!("not checked: {why}"); audit.targets.len()],
            None => row.cells.iter().map(Cell::sentence).collect(),
        };
        let name = row.container.as_ref().map_or("", |it| &it.name);
        cells.extend(heading.as_ref().map(|_| name.to_owned()));
        write(&row.image, cells)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// An apostrophe keeps a spreadsheet from taking a cell for a formula, a number or a date.
fn as_text(cell: &str) -> String {
    let cell = inert(cell);
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    let is_number = cell.parse::<f64>().is_ok() || !cell.contains(char::is_alphabetic);
    if is_formula || is_number { format!("'{cell}") } else { cell.into_owned() }
}
