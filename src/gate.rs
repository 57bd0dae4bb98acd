//! A proxy in front of a registry that checks each image when its manifest is pushed.

mod admit;
mod listen;
mod log;
mod manifest;
mod metrics;
mod proxy;
mod queue;
mod reply;
mod route;
mod upload;
mod verdict;
mod worker;

use std::io::Read;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use hyper::body::{Body as _, Incoming};
use hyper::header::{AUTHORIZATION, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, StatusCode};
use reqwest::{Body, Url};
use tokio::sync::Semaphore;

pub use admit::Checker;
pub use log::Observer;
pub use verdict::{Mode, Record};
pub use worker::{Workers, work};

use admit::{Answer, Question};
use log::Log;
use metrics::Metrics;
use proxy::Proxy;
use queue::{Held, Queue};
use read::source::name::RepositoryName;
use read::source::net::Identity;
use reply::{Code, Reply};
use route::{Push, Route};
use verdict::Ruling;

/// How long the answer to an upload waits for the indexing of its last bytes.
const INDEXING_PATIENCE: Duration = Duration::from_secs(10);

pub struct Settings {
    pub listen: SocketAddr,
    pub tls: Option<Identity>,
    pub upstream: Url,
    pub checker: Checker,
    /// Without them, checks run in this process, and have no bounds.
    pub workers: Option<Workers>,
    pub mode: Mode,
    pub checks_at_once: usize,
    /// How long requests in flight may take to finish after a signal.
    pub grace: Duration,
    pub observer: Arc<dyn Observer>,
}

struct Gate {
    proxy: Proxy,
    checker: Checker,
    workers: Option<Workers>,
    mode: Mode,
    log: Log,
    metrics: Metrics,
    queue: Queue,
    indexers: Arc<Semaphore>,
}

/// Serves until SIGINT or SIGTERM.
pub fn run(settings: Settings) -> Result<()> {
    let Settings { listen, tls, upstream, checker, workers, mode, checks_at_once, grace, observer } =
        settings;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let gate = Arc::new(Gate {
        proxy: Proxy::new(&upstream, scheme, &checker.registry.network)?,
        checker,
        workers,
        mode,
        log: Log::new(Arc::clone(&observer)),
        metrics: Metrics::default(),
        queue: Queue::new(checks_at_once),
        indexers: Arc::new(Semaphore::new(upload::AT_ONCE)),
    });
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let listener = listen::Listener::bind(listen, tls).await?;
        observer.listening(&format!("{scheme}://{}", listener.address()?));
        let gate = Arc::clone(&gate);
        listener
            .serve(grace, move |request, client| Arc::clone(&gate).answer(request, client))
            .await;
        Ok(())
    });
    // A check that outlives the grace period has no client left to tell.
    runtime.shutdown_background();
    gate.log.close();
    outcome
}

impl Gate {
    async fn answer(self: Arc<Self>, request: Request<Incoming>, client: SocketAddr) -> Reply {
        let (head, body) = request.into_parts();
        let reply = match Route::of(&head.method, head.uri.path()) {
            Route::Health => return reply::text("ok\n".to_owned()),
            Route::Metrics => return reply::text(self.metrics.render()),
            Route::Bodiless => self.proxy.forward(&head, head.uri.path(), None).await,
            Route::Token(path) => self.proxy.forward(&head, &path, proxy::stream(body)).await,
            Route::Upload(repository, path) => self.upload(&repository, &path, &head, body).await,
            Route::Manifest(push) => self.push(push, &head, body, client).await,
            Route::Unknown if self.mode == Mode::LogOnly => {
                self.proxy.forward(&head, head.uri.path(), proxy::stream(body)).await
            }
            Route::Unknown => {
                let message =
                    "loadline: this is no request of the registry API, so it is not passed on";
                reply::error(StatusCode::FORBIDDEN, Code::Denied, message)
            }
        };
        self.metrics.count_response(reply.status());
        reply
    }

    async fn upload(
        self: &Arc<Self>,
        repository: &RepositoryName,
        path: &str,
        head: &Parts,
        body: Incoming,
    ) -> Reply {
        if body.is_end_stream() {
            return self.proxy.forward(head, path, None).await;
        } else if let Some(challenge) = self.proxy.demand_login(head, repository).await {
            queue::discard(body).await;
            return challenge;
        }
        if self.checker.cache.is_none() {
            return self.proxy.forward(head, path, proxy::stream(body)).await;
        }
        let gate = Arc::clone(self);
        let (body, indexing) = upload::tee(body, move |blob| gate.index(blob), &self.indexers);
        let reply = self.proxy.forward(head, path, body).await;
        // The manifest may follow at once, and should find the layer known.
        if let Some(indexing) = indexing.filter(|_| reply.status().is_success()) {
            drop(tokio::time::timeout(INDEXING_PATIENCE, indexing).await);
        }
        reply
    }

    /// A layer that cannot be indexed now is downloaded by its check, which will say what is wrong.
    fn index(&self, blob: &mut (dyn Read + Send)) {
        match (&self.workers, &self.checker.cache) {
            (Some(workers), _) => drop(workers.index(blob)),
            (None, Some(cache)) => cache.learn(blob),
            (None, None) => {}
        }
    }

    async fn push(
        self: &Arc<Self>,
        push: Push,
        head: &Parts,
        body: Incoming,
        client: SocketAddr,
    ) -> Reply {
        if let Some(challenge) = self.proxy.demand_login(head, &push.repository).await {
            queue::discard(body).await;
            return challenge;
        }
        let held = match self.queue.receive(body).await {
            Ok(held) => held,
            Err(refusal) => return *refusal,
        };
        let (path, waiting) = (push.path(), self.metrics.waiting());
        let turn = self.queue.turn(&held, self.checker.cache.as_ref()).await;
        drop(waiting);
        let login = head.headers.get(AUTHORIZATION).map(|header| header.as_bytes().to_vec());
        let (gate, manifest) = (Arc::clone(self), held.manifest.clone());
        let check = tokio::task::spawn_blocking(move || gate.decide(&push, &held, login, client));
        // The check runs on if its client hangs up, so that the layers are known to the next push.
        let verdict = match tokio::spawn(turn.last_for(check)).await {
            Ok(Ok(Answer::Ruling(verdict))) => verdict,
            Ok(Ok(Answer::Unauthorized(challenges))) => {
                let challenges = challenges.iter().flat_map(|it| HeaderValue::from_bytes(it));
                return self.proxy.challenge(head, &challenges.collect::<Vec<_>>());
            }
            _ => Ruling::Unchecked("the check was interrupted".to_owned()),
        };
        match verdict.objection().filter(|_| self.mode == Mode::Enforce) {
            Some(message) => reply::error(StatusCode::FORBIDDEN, Code::Denied, &message),
            None => self.proxy.forward(head, &path, Some(Body::from(manifest))).await,
        }
    }

    fn decide(
        &self,
        push: &Push,
        held: &Held,
        login: Option<Vec<u8>>,
        client: SocketAddr,
    ) -> Answer {
        let (_running, start) = (self.metrics.running(), Instant::now());
        let (repository, reference) = (push.repository.to_string(), push.to_string());
        let question = Question { repository, reference, manifest: held.manifest.to_vec(), login };
        let answer = match &self.workers {
            Some(workers) => workers.check(question).unwrap_or_else(|it| Answer::unchecked(&it)),
            None => self.checker.check(&question),
        };
        if let Answer::Ruling(verdict) = &answer {
            let took = start.elapsed();
            self.metrics.count_ruling(verdict, took);
            if !self.log.write(Record::new(push, &held.manifest, client, verdict, self.mode, took))
            {
                self.metrics.count_lost_record();
            }
        }
        answer
    }
}
