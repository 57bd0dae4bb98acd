//! A proxy in front of a registry that checks each image when its manifest is pushed.

mod admit;
mod listen;
mod manifest;
mod metrics;
mod proxy;
mod reply;
mod route;
mod verdict;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::http::request::Parts;
use hyper::{Request, StatusCode};
use reqwest::{Body, Url};
use tokio::sync::Semaphore;

pub use admit::Judge;
pub use verdict::{Mode, Record};

use crate::base::limits::MIB;
use crate::input::scan::cache::Cache;
use crate::input::source::net::{Identity, Network};
use crate::input::source::registry::{Credentials, Repository, Server, Unauthorized};
use admit::Admission;
use metrics::Metrics;
use proxy::Proxy;
use reply::{Code, Reply};
use route::{Push, Route};
use verdict::Verdict;

/// What the distribution specification asks registries to accept.
const MANIFEST_BYTES: usize = 4 * MIB as usize;
const MANIFEST_PATIENCE: Duration = Duration::from_secs(30);
/// Manifests that are held while they wait for their turn.
const QUEUE: usize = 64;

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
    cache: Option<Cache>,
    mode: Mode,
    judge: Box<Judge>,
    observer: Box<dyn Observer>,
    metrics: Metrics,
    queue: Arc<Semaphore>,
    turns: Arc<Semaphore>,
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
        cache,
        mode,
        judge,
        observer,
        metrics: Metrics::default(),
        queue: Arc::new(Semaphore::new(QUEUE + checks_at_once)),
        turns: Arc::new(Semaphore::new(checks_at_once)),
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
            Route::Upload(path) => self.proxy.forward(&head, &path, proxy::stream(body)).await,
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

    async fn push(
        self: &Arc<Self>,
        push: Push,
        head: &Parts,
        body: Incoming,
        client: SocketAddr,
    ) -> Reply {
        let Ok(place) = Arc::clone(&self.queue).try_acquire_owned() else { return reply::busy() };
        let manifest = match receive(body).await {
            Ok(manifest) => manifest,
            Err((status, why)) => return reply::error(status, Code::ManifestInvalid, why),
        };
        let (path, waiting) = (push.path(), self.metrics.waiting());
        let turn = Arc::clone(&self.turns).acquire_owned().await;
        drop(waiting);
        let login = Credentials::Lent(head.headers.get(AUTHORIZATION).cloned());
        let (gate, bytes) = (Arc::clone(self), manifest.clone());
        // The permits go with the check, which runs on even if its client hangs up.
        let decided = tokio::task::spawn_blocking(move || {
            (gate.decide(&push, &bytes, login, client), turn, place).0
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
            cache: self.cache.as_ref(),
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

async fn receive(body: Incoming) -> Result<Bytes, (StatusCode, &'static str)> {
    match tokio::time::timeout(MANIFEST_PATIENCE, Limited::new(body, MANIFEST_BYTES).collect())
        .await
    {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err((
            StatusCode::PAYLOAD_TOO_LARGE,
            "loadline: the manifest is larger than the limit of 4 MiB",
        )),
        Ok(Err(_)) => Err((StatusCode::BAD_REQUEST, "loadline: the manifest is cut short")),
        Err(_) => {
            Err((StatusCode::REQUEST_TIMEOUT, "loadline: the manifest took too long to arrive"))
        }
    }
}
