//! `--trace`: what the analysis follows and what it does not, on standard error.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use super::output;

/// Given twice, it also tells of each call that is not followed.
pub fn start(times: u8) {
    let level = match times {
        0 => return,
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let lines =
        fmt::layer().without_time().with_level(false).with_target(false).with_writer(|| Event);
    // The events of other crates may hold a registry's credentials.
    let own = Targets::new().with_target("loadline", level);
    // A program that embeds loadline may have a subscriber already, which then gets the events.
    drop(tracing_subscriber::registry().with(lines).with(own).try_init());
}

/// It is given each event whole.
struct Event;

impl Write for Event {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        output::trace(String::from_utf8_lossy(bytes).trim());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
