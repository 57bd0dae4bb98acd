//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};

use crate::render::github;
use crate::render::style::{self, PLAIN, Page};
use analysis::graph::Severity;
use facts::base::secrets;

/// A reader that has seen enough, as `head` has, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Marks an error whose message quotes one of the user's files.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {0}")]
pub struct Excerpt(pub String);

pub fn complain(error: &anyhow::Error) {
    let message = format!("{error:#}");
    // Only a mistake in one of the user's own files is shown over several lines.
    let lines = if error.is::<Excerpt>() { message.lines().collect() } else { vec![&*message] };
    tell(style::of(Severity::Error), Severity::Error.name(), &lines);
}

pub fn warn(message: &str) {
    tell(style::of(Severity::Warning), Severity::Warning.name(), &[message]);
}

pub fn trace(message: &str) {
    tell(style::DIM, "trace", &[message]);
}

fn tell(style: anstyle::Style, label: &str, lines: &[&str]) {
    let mut page = Page::default();
    page.push(style, &format!("{label}: "));
    for line in lines {
        page.line(PLAIN, &github::defused(&secrets::hide(line)));
    }
    drop(anstream::stderr().write_all(page.finish().as_bytes()));
}

/// The width to wrap at: `COLUMNS`, or the terminal's. Output to a pipe is not wrapped.
pub fn width() -> Option<usize> {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured =
        || rustix::termios::tcgetwinsize(io::stdout()).ok().map(|size| usize::from(size.ws_col));
    stated
        .or_else(|| io::stdout().is_terminal().then(measured).flatten())
        .filter(|&width| width >= 40)
}
