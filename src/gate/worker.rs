//! Does all that reads an image's bytes in a process of its own, within bounds on memory and time.
//!
//! Rust ends a process that runs out of memory or stack, and cannot stop a thread. So the gate
//! starts its own program again for each task, gives it the task on standard input, and reads the
//! answer from standard output.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::admit::{Answer, Checker, Question};
use read::scan::cache::Cache;
use read::system;

/// How often a worker's memory is looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

pub struct Workers {
    /// What makes this program a worker, without its own name.
    pub arguments: Vec<OsString>,
    /// What a worker needs besides them to make the gate's own `Checker`.
    pub setup: Vec<u8>,
    pub most_memory: ByteSize,
    pub most_time: Duration,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Check {
        #[serde(with = "serde_bytes")]
        setup: Vec<u8>,
        question: Question,
    },
    /// The rest of the input is an upload, whose facts go into the cache.
    Index,
}

impl Workers {
    pub fn check(&self, question: Question) -> Result<Answer> {
        let task = Task::Check { setup: self.setup.clone(), question };
        let answer = self.run(&task, &mut io::empty())?;
        postcard::from_bytes(&answer).context("the check gave no answer")
    }

    pub fn index(&self, upload: &mut (dyn Read + Send)) -> Result<()> {
        self.run(&Task::Index, upload).map(drop)
    }

    fn run(&self, task: &Task, rest: &mut (dyn Read + Send)) -> Result<Vec<u8>> {
        let task = postcard::to_stdvec(task)?;
        let mut command = Command::new(system::own_program()?);
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().context("no check can be started")?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, mut output) = pipes.context("the check has no pipes")?;
        let (sender, answer) = mpsc::channel();
        thread::scope(|scope| {
            let feeder = scope.spawn(|| feed(input, &task, rest));
            scope.spawn(move || {
                let mut bytes = Vec::new();
                drop(output.read_to_end(&mut bytes));
                drop(sender.send(bytes));
            });
            let answer = self.watch(&child, &answer, || feeder.is_finished());
            if answer.is_err() {
                drop(child.kill());
            }
            let (status, answer) = (child.wait()?, answer?);
            ensure!(status.success(), "the check crashed ({status})");
            Ok(answer)
        })
    }

    /// A client sets the pace of an upload, so time only counts once the worker has all its input.
    fn watch(
        &self,
        child: &Child,
        answer: &mpsc::Receiver<Vec<u8>>,
        has_input: impl Fn() -> bool,
    ) -> Result<Vec<u8>> {
        let mut start = Instant::now();
        loop {
            match answer.recv_timeout(WATCH_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => return Ok(answer?),
            }
            if !has_input() {
                start = Instant::now();
            }
            if system::resident_bytes(child.id())
                .is_some_and(|bytes| bytes > self.most_memory.as_u64())
            {
                bail!(
                    "the check needs more memory than the gate's bound of {} (--check-memory)",
                    self.most_memory
                );
            } else if start.elapsed() > self.most_time {
                let seconds = self.most_time.as_secs();
                bail!("the check takes longer than the gate's bound of {seconds} s (--check-time)");
            }
        }
    }
}

fn feed(mut input: ChildStdin, task: &[u8], rest: &mut dyn Read) -> io::Result<u64> {
    input.write_all(&(task.len() as u64).to_le_bytes())?;
    input.write_all(task)?;
    io::copy(rest, &mut input)
}

/// The other end: does one task. `checker` is given the `setup`.
pub fn work(cache: Option<Cache>, checker: impl FnOnce(&[u8]) -> Result<Checker>) -> Result<()> {
    bind_to_the_gate()?;
    let (mut input, mut length) = (io::stdin(), [0; 8]);
    input.read_exact(&mut length)?;
    let mut task = Vec::new();
    input.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut task)?;
    match postcard::from_bytes(&task)? {
        Task::Check { setup, question } => {
            let answer =
                checker(&setup).map_or_else(|it| Answer::unchecked(&it), |it| it.check(&question));
            io::stdout().write_all(&postcard::to_stdvec(&answer)?)?;
        }
        Task::Index => cache.into_iter().for_each(|cache| cache.learn(&mut input)),
    }
    Ok(io::stdout().flush()?)
}

/// A worker ends with the gate and not before, unless the machine runs out of memory.
fn bind_to_the_gate() -> Result<()> {
    system::be_expendable()?;
    // A terminal and systemd signal all of the gate's processes, while it lets pushes finish.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _entered = runtime.enter();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        drop(signal(kind)?);
    }
    Ok(())
}
