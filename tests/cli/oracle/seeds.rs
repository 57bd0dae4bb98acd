//! Runs one comparison for a range of seeds, and reports the tally.

use std::collections::BTreeMap;
use std::env;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

const DEFAULT_CASES: u64 = 100;
const FAILURES_SHOWN: usize = 5;

pub struct Trial {
    /// What kind of case this was. The tally shows whether the generator still covers them all.
    pub kind: &'static str,
    /// How `loadline` differed: a summary line, then the evidence.
    pub difference: Option<String>,
}

/// `compare` gives `None` where the oracle itself broke down, which has to stay rare.
pub fn try_each(oracle: &str, compare: impl Fn(u64) -> Option<Trial> + Sync) {
    let first = setting("LOADLINE_ORACLE_SEED", 0);
    let count = setting("LOADLINE_ORACLE_CASES", DEFAULT_CASES);
    let next = AtomicU64::new(first);
    let trials = Mutex::new(BTreeMap::new());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, Into::into) {
            scope.spawn(|| {
                let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for seed in seeds.take_while(|seed| *seed < first + count) {
                    let _seed = NameOnPanic(seed);
                    match compare(seed) {
                        Some(trial) => drop(trials.lock().unwrap().insert(seed, trial)),
                        None => eprintln!("{oracle} has no answer for seed {seed}"),
                    }
                }
            });
        }
    });
    let trials = trials.into_inner().unwrap();
    report(oracle, &trials);
    assert!(trials.len() as u64 >= count - count / 20, "{oracle} answered too few cases");
}

fn report(oracle: &str, trials: &BTreeMap<u64, Trial>) {
    let mut kinds = BTreeMap::<_, usize>::new();
    let mut failures = vec![];
    for (seed, trial) in trials {
        *kinds.entry(trial.kind).or_default() += 1;
        failures.extend(trial.difference.iter().map(|difference| (seed, difference)));
    }
    for (index, (seed, difference)) in failures.iter().enumerate() {
        let summary = difference.lines().next().unwrap_or_default();
        let shown = if index < FAILURES_SHOWN { difference } else { summary };
        eprintln!("LOADLINE_ORACLE_SEED={seed} LOADLINE_ORACLE_CASES=1: {shown}");
    }
    eprintln!("{oracle}: {} of {} cases agree", trials.len() - failures.len(), trials.len());
    for (kind, count) in kinds {
        eprintln!("{:>6.1}% {kind}", 100.0 * count as f64 / trials.len() as f64);
    }
    assert!(failures.is_empty(), "{} cases differ from {oracle}", failures.len());
}

fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a number"));
    env::var(name).map_or(default, parse)
}

struct NameOnPanic(u64);

impl Drop for NameOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the panic was at LOADLINE_ORACLE_SEED={}", self.0);
        }
    }
}
