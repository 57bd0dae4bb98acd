//! Accepts connections, within bounds, until a signal comes.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;

use super::proxy::IDLE;
use super::reply::Reply;
use read::source::net::{self, Identity};

/// With a connection upstream for each, this stays under the usual limit of 1,024 open files.
const CONNECTIONS: usize = 400;
const BUFFER_BYTES: usize = 128 * 1024;
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
/// Also ends an idle connection, so it is longer than the 90 s that Go's clients keep one.
const HEADER_PATIENCE: Duration = Duration::from_secs(100);
/// While all places are taken, a connection that is idle for this long gives up its own.
const CROWDED_PATIENCE: Duration = Duration::from_secs(1);

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    signals: [Signal; 2],
}

impl Listener {
    pub async fn bind(address: SocketAddr, identity: Option<Identity>) -> Result<Self> {
        let tls = identity
            .map(acceptor)
            .transpose()
            .context("the TLS certificate and key cannot be used")?;
        let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        let socket = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { socket, tls, signals })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// After a signal, waits up to `grace` for requests in flight. A second signal ends the wait.
    pub async fn serve<F>(
        self,
        grace: Duration,
        answer: impl Fn(Request<Incoming>, SocketAddr) -> F + Clone + Send + Sync + 'static,
    ) where
        F: Future<Output = Reply> + Send + 'static,
    {
        let Self { socket, tls, mut signals } = self;
        let (places, shutdown) = (Arc::new(Semaphore::new(CONNECTIONS)), GracefulShutdown::new());
        let crowded = Arc::new(Notify::new());
        loop {
            let (place, (stream, client)) = tokio::select! {
                () = next_signal(&mut signals) => break,
                accepted = async { (free_place(&places, &crowded).await, accept(&socket).await) } => accepted,
            };
            let (tls, watcher, answer) = (tls.clone(), shutdown.watcher(), answer.clone());
            let answer = move |request| answer(request, client);
            let (crowded, activity) = (Arc::clone(&crowded), Activity::default());
            tokio::spawn(async move {
                let conversation = async {
                    let Some(tls) = tls else {
                        return converse(stream, watcher, &activity, answer).await;
                    };
                    if let Ok(Ok(stream)) = timeout(HANDSHAKE_PATIENCE, tls.accept(stream)).await {
                        converse(stream, watcher, &activity, answer).await;
                    }
                };
                tokio::select! {
                    () = conversation => {}
                    () = activity.until_in_the_way(&crowded) => {}
                }
                drop(place);
            });
        }
        drop(socket);
        tokio::select! {
            _ = timeout(grace, shutdown.shutdown()) => {}
            () = next_signal(&mut signals) => {}
        }
    }
}

async fn free_place(places: &Arc<Semaphore>, crowded: &Notify) -> Option<OwnedSemaphorePermit> {
    loop {
        match timeout(CROWDED_PATIENCE, Arc::clone(places).acquire_owned()).await {
            Ok(place) => return place.ok(),
            Err(_) => crowded.notify_waiters(),
        }
    }
}

/// What one connection does. Each request holds a share of it until its answer has been sent.
#[derive(Default)]
struct Activity {
    has_been_idle: Arc<AtomicBool>,
}

impl Activity {
    fn request(&self) -> Arc<AtomicBool> {
        self.has_been_idle.store(false, Ordering::Relaxed);
        Arc::clone(&self.has_been_idle)
    }

    /// Returns once the connection was idle from one call for room to the next.
    async fn until_in_the_way(&self, crowded: &Notify) {
        loop {
            crowded.notified().await;
            let is_idle = Arc::strong_count(&self.has_been_idle) == 1;
            if self.has_been_idle.swap(is_idle, Ordering::Relaxed) && is_idle {
                return;
            }
        }
    }
}

fn acceptor(Identity { chain, key }: Identity) -> Result<TlsAcceptor> {
    let builder = rustls::ServerConfig::builder_with_provider(net::provider())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(chain, key)?).into())
}

async fn next_signal([interrupt, terminate]: &mut [Signal; 2]) {
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
}

async fn accept(socket: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match socket.accept().await {
            Ok((stream, client)) => {
                drop(stream.set_nodelay(true));
                return (stream, client);
            }
            // Out of descriptors, most likely, until another connection ends.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn converse<F>(
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
    watcher: Watcher,
    activity: &Activity,
    answer: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Reply> + Send + 'static,
{
    let service = service_fn(|request| {
        let (reply, share) = (answer(request), activity.request());
        // Unlike other adapters, this one keeps the body's length known.
        let holding_share = move |error| (error, &share).0;
        async { Ok::<_, Infallible>(reply.await.map(|body| body.map_err(holding_share))) }
    });
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(IDLE));
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(HEADER_PATIENCE).max_buf_size(BUFFER_BYTES);
    // A broken connection is its client's to report.
    drop(watcher.watch(server.serve_connection(TokioIo::new(Box::pin(stream)), service)).await);
}
