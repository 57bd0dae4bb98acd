//! The start is followed through launchers, supervisors and environments to the real program.

mod changes;
mod environments;
mod launchers;
mod purposes;
mod supervisors;

use crate::support::*;

const NO_START: &str = "broken-entrypoint";
const MISSING: &str = "missing-library";
const UNREACHABLE: &str = "unreachable-library";
const LIBRARY: &str = "libwork.so.0";
/// It needs `LIBRARY`. It is off `PATH`, so it only matters if the start gets to it.
const RUN: &str = "/opt/app/run";
const VENDOR: &str = "/opt/vendor/lib";

/// An image with these tools, in which `RUN` lacks its library.
fn with_tools(names: &str) -> Image {
    Image::glibc().tools(names).executable(RUN, Elf::program().needs(LIBRARY))
}

impl Image {
    fn script(self, lines: &str) -> Self {
        self.app(format!("#!/bin/sh\n{lines}\n"))
    }

    fn bash_script(self, lines: &str) -> Self {
        self.tools("bash").app(format!("#!/usr/bin/bash\n{lines}\n"))
    }

    /// The start is sure to run the program that needs `LIBRARY`.
    #[track_caller]
    fn assert_reaches_the_program(&self) {
        self.check(&[]).error(MISSING, LIBRARY);
        let mended = self.clone().libraries(SYSTEM, &[LIBRARY]);
        mended.check(&[]).assert_quiet().assert_verdict("verified");
    }

    /// The same, where the start must also make the loader search `VENDOR`.
    #[track_caller]
    fn assert_finds_the_vendors_library(&self) {
        self.check(&[]).error(MISSING, LIBRARY);
        let mended = self.clone().libraries(VENDOR, &[LIBRARY]);
        mended.check(&[]).assert_quiet().assert_verdict("verified");
    }
}
