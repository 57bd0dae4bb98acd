//! Counters, in the text format of Prometheus.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hyper::StatusCode;

use super::verdict::{Kind, Ruling};
use analysis::verdict::Verdict;

const BUCKET_SECONDS: [f64; 9] = [0.1, 0.5, 1.0, 5.0, 15.0, 30.0, 60.0, 300.0, f64::INFINITY];

#[derive(Default)]
pub struct Metrics {
    totals: Mutex<Totals>,
    waiting: AtomicU64,
    running: AtomicU64,
}

#[derive(Default)]
struct Totals {
    responses: BTreeMap<u16, u64>,
    verdicts: BTreeMap<Kind, u64>,
    image_verdicts: BTreeMap<Verdict, u64>,
    /// Each counts the checks that took no longer than its bound.
    buckets: [u64; BUCKET_SECONDS.len()],
    checking: Duration,
    lost_records: u64,
}

/// Counts toward a gauge until it is dropped.
pub struct GaugeGuard<'a>(&'a AtomicU64);

impl<'a> GaugeGuard<'a> {
    fn new(gauge: &'a AtomicU64) -> Self {
        gauge.fetch_add(1, Ordering::Relaxed);
        Self(gauge)
    }
}

impl Drop for GaugeGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Metrics {
    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn waiting(&self) -> GaugeGuard<'_> {
        GaugeGuard::new(&self.waiting)
    }

    pub fn running(&self) -> GaugeGuard<'_> {
        GaugeGuard::new(&self.running)
    }

    pub fn count_response(&self, status: StatusCode) {
        *self.totals().responses.entry(status.as_u16()).or_default() += 1;
    }

    pub fn count_ruling(&self, ruling: &Ruling, took: Duration) {
        let mut totals = self.totals();
        *totals.verdicts.entry(ruling.kind()).or_default() += 1;
        if let Some(verdict) = ruling.verdict() {
            *totals.image_verdicts.entry(verdict).or_default() += 1;
        }
        totals.checking += took;
        for (count, bound) in totals.buckets.iter_mut().zip(BUCKET_SECONDS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }

    pub fn count_lost_record(&self) {
        self.totals().lost_records += 1;
    }

    pub fn render(&self) -> String {
        let totals = self.totals();
        let responses =
            totals.responses.iter().map(|(code, count)| format!("{{code=\"{code}\"}} {count}"));
        let verdicts = Kind::ALL.map(|kind| {
            format!("{{verdict=\"{}\"}} {}", kind.name(), totals.verdicts.get(&kind).unwrap_or(&0))
        });
        let image_verdicts = Verdict::ALL.map(|verdict| {
            let count = totals.image_verdicts.get(&verdict).unwrap_or(&0);
            format!("{{verdict=\"{}\"}} {count}", verdict.name())
        });
        let buckets = BUCKET_SECONDS.iter().zip(totals.buckets).map(|(bound, count)| {
            format!("_bucket{{le=\"{}\"}} {count}", bound.to_string().replace("inf", "+Inf"))
        });
        let checks: u64 = totals.verdicts.values().sum();
        let seconds = buckets
            .chain([format!("_sum {}", totals.checking.as_secs_f64()), format!("_count {checks}")]);
        let gauge = |value: &AtomicU64| [format!(" {}", value.load(Ordering::Relaxed))];
        [
            family("responses_total", "counter", "Answers to registry requests.", responses),
            family("verdicts_total", "counter", "Verdicts on pushed manifests.", verdicts),
            family(
                "image_verdicts_total",
                "counter",
                "What was proven of pushed images.",
                image_verdicts,
            ),
            family("check_seconds", "histogram", "Time to reach a verdict.", seconds),
            family(
                "log_lines_lost_total",
                "counter",
                "Verdicts that were not logged, since the log was not read.",
                [format!(" {}", totals.lost_records)],
            ),
            family("checks_running", "gauge", "Checks in progress.", gauge(&self.running)),
            family(
                "checks_waiting",
                "gauge",
                "Manifests waiting for their turn.",
                gauge(&self.waiting),
            ),
        ]
        .concat()
    }
}

/// Each sample is what follows the name on its line.
fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = String>) -> String {
    let name = format!("loadline_gate_{name}");
    let lines: String = samples.into_iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{lines}")
}
