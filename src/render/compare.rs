//! Compares a report with an earlier one.

use anyhow::Result;

use super::json;
use super::report::Report;
use crate::policy::Baseline;

impl Report {
    /// By way of JSON, so that `--base` and `--baseline` cannot come to differ.
    pub fn as_baseline(&self) -> Result<Baseline> {
        Baseline::parse(&json::render(self), json::SCHEMA_VERSION)
    }

    /// Sets aside the findings that `baseline` has too.
    pub fn compare(&mut self, name: &str, baseline: &Baseline) -> Result<()> {
        let now = self.as_baseline()?;
        let ignored = self.ruling.ignored.iter().map(|ignored| &ignored.finding);
        self.comparison = Some(baseline.compare(name, &now, &mut self.findings, ignored));
        Ok(())
    }
}
