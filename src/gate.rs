//! A proxy in front of a registry that checks each image when its manifest is pushed.

mod admit;
mod listen;
mod manifest;
mod metrics;
mod proxy;
mod queue;
mod reply;
mod route;
mod upload;
mod verdict;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hyper::body::{Body as _, Incoming};
use hyper::header::AUTHORIZATION;
use hyper::http::request::Parts;
use hyper::{Request, StatusCode};
use reqwest::{Body, Url};
use tokio::sync::Semaphore;

pub use admit::Judge;
pub use verdict::{Mode, Record};

use crate::input::scan::cache::Cache;
use crate::input::source::name::RepositoryName;
use crate::input::source::net::{Identity, Network};
use crate::input::source::registry::{Credentials, Repository, Server, Unauthorized};
use admit::Admission;
use metrics::Metrics;
use proxy::Proxy;
use queue::Queue;
use reply::{Code, Reply};
use route::{Push, Route};
use verdict::Verdict;

/// How long the answer to an upload waits for the indexing of its last bytes.
const INDEXING_PATIENCE: Duration = Duration::from_secs(10);

pub struct Settings {
    pub listen: SocketAddr,
    pub tls: Option<Identity>,
    pub upstream: Url,
    pub network: Network,
    pub cache: Option<Cache>,
    pub mode: Mode,
    pub checks_at_once: usize,
    /// How long requests in flight may take to finish after a signal.
    pub grace: Duration,
    pub judge: Box<Judge>,
    pub observer: Box<dyn Observer>,
}

/// Hears what the gate does.
pub trait Observer: Send + Sync {
    fn listening(&self, origin: &str);
    fn decided(&self, record: &Record);
}

struct Gate {
    proxy: Proxy,
    registry: Arc<Server>,
    cache: Option<Arc<Cache>>,
    mode: Mode,
    judge: Box<Judge>,
    observer: Box<dyn Observer>,
    metrics: Metrics,
    queue: Queue,
    indexers: Arc<Semaphore>,
}

/// Serves until SIGINT or SIGTERM.
pub fn run(settings: Settings) -> Result<()> {
    let Settings {
        listen,
        tls,
        upstream,
        network,
        cache,
        mode,
        checks_at_once,
        grace,
        judge,
        observer,
    } = settings;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let gate = Arc::new(Gate {
        proxy: Proxy::new(&upstream, scheme, &network)?,
        registry: Server::at(&upstream, &network)?,
        cache: cache.map(Arc::new),
        mode,
        judge,
        observer,
        metrics: Metrics::default(),
        queue: Queue::new(checks_at_once),
        indexers: Arc::new(Semaphore::new(upload::AT_ONCE)),
    });
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let listener = listen::Listener::bind(listen, tls).await?;
        gate.observer.listening(&format!("{scheme}://{}", listener.address()?));
        let gate = Arc::clone(&gate);
        listener
            .serve(grace, move |request, client| Arc::clone(&gate).answer(request, client))
            .await;
        Ok(())
    });
    // A check that outlives the grace period has no client left to tell.
    runtime.shutdown_background();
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
        &self,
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
        let (body, indexing) = upload::tee(body, self.cache.as_ref(), &self.indexers);
        let reply = self.proxy.forward(head, path, body).await;
        // The manifest may follow at once, and should find the layer known.
        if let Some(indexing) = indexing.filter(|_| reply.status().is_success()) {
            drop(tokio::time::timeout(INDEXING_PATIENCE, indexing).await);
        }
        reply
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
        let turn = self.queue.turn(&held, self.cache.as_deref()).await;
        drop(waiting);
        let login = Credentials::Lent(head.headers.get(AUTHORIZATION).cloned());
        let (gate, manifest) = (Arc::clone(self), held.manifest.clone());
        // The permits go with the check, which runs on even if its client hangs up.
        let decided = tokio::task::spawn_blocking(move || {
            (gate.decide(&push, &held.manifest, login, client), turn, held).0
        });
        let verdict = match decided.await {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(Unauthorized(challenges))) => return self.proxy.challenge(head, &challenges),
            Err(_) => Verdict::Unchecked("the check was interrupted".to_owned()),
        };
        match verdict.objection().filter(|_| self.mode == Mode::Enforce) {
            Some(message) => reply::error(StatusCode::FORBIDDEN, Code::Denied, &message),
            None => self.proxy.forward(head, &path, Some(Body::from(manifest))).await,
        }
    }

    /// There is no verdict on a client that has yet to log in.
    fn decide(
        &self,
        push: &Push,
        manifest: &[u8],
        login: Credentials,
        client: SocketAddr,
    ) -> Result<Verdict, Unauthorized> {
        let (_running, start) = (self.metrics.running(), Instant::now());
        let repository =
            Repository::new(Arc::clone(&self.registry), push.repository.clone(), login);
        let admission = Admission {
            repository: &repository,
            reference: &push.to_string(),
            network: &self.registry.network,
            cache: self.cache.as_deref(),
            judge: &*self.judge,
        };
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| admission.decide(manifest)));
        let verdict = match outcome.unwrap_or_else(|_| Err(anyhow!("the check crashed"))) {
            Ok(verdict) => verdict,
            Err(error) => match error.downcast::<Unauthorized>() {
                Ok(unauthorized) => return Err(unauthorized),
                Err(error) => Verdict::Unchecked(format!("{error:#}")),
            },
        };
        self.metrics.count_verdict(verdict.kind(), start.elapsed());
        self.observer.decided(&Record::new(
            push,
            manifest,
            client,
            &verdict,
            self.mode,
            start.elapsed(),
        ));
        Ok(verdict)
    }
}
