//! Holds pushed manifests until it is their turn to be checked.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::StatusCode;
use hyper::body::Incoming;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use super::reply::{self, Code, Reply};
use facts::base::limits::MIB;
use read::scan::ExpectedDigest;
use read::scan::cache::{Cache, Key};
use read::source::oci::{Descriptor, Document};

/// What the distribution specification asks registries to accept.
const MANIFEST_BYTES: usize = 4 * MIB as usize;
const MANIFEST_PATIENCE: Duration = Duration::from_secs(30);
const DISCARD_PATIENCE: Duration = Duration::from_secs(1);
const QUEUE_BYTES: usize = 64 * MIB as usize;
/// So much of each manifest takes no room, since the connections are bounded too. Clients do not
/// send a manifest again, and this is more than that of any image.
const FREE_BYTES: usize = 128 * 1024;
/// A small push whose check takes longer is treated as a large one.
const SMALL_PUSH_TIME: Duration = Duration::from_secs(5);
/// A push whose unknown layers have no more than this is checked within seconds.
const SMALL_PUSH_BYTES: u64 = 64 * MIB;

pub struct Queue {
    bytes: Arc<Semaphore>,
    small_turns: Arc<Semaphore>,
    large_turns: Arc<Semaphore>,
}

/// A manifest, which takes up room in the queue until it is dropped.
pub struct Held {
    pub manifest: Bytes,
    _room: Option<OwnedSemaphorePermit>,
}

impl Queue {
    pub fn new(checks_at_once: usize) -> Self {
        let [bytes, small_turns, large_turns] =
            [QUEUE_BYTES, checks_at_once, checks_at_once].map(|it| Arc::new(Semaphore::new(it)));
        Self { bytes, small_turns, large_turns }
    }

    /// Room is taken as the bytes arrive, so a client that sends none takes none.
    pub async fn receive(&self, mut body: Incoming) -> Result<Held, Box<Reply>> {
        let invalid = |status, why: &str| {
            let message = format!("loadline: the manifest {why}");
            Box::new(reply::error(status, Code::ManifestInvalid, &message))
        };
        let receiving = async {
            let (mut manifest, mut room) = (Vec::new(), None::<OwnedSemaphorePermit>);
            while let Some(frame) = body.frame().await {
                let frame = frame.map_err(|_| invalid(StatusCode::BAD_REQUEST, "is cut short"))?;
                let data = frame.into_data().unwrap_or_default();
                if manifest.len() + data.len() > MANIFEST_BYTES {
                    let why = "is larger than the limit of 4 MiB";
                    return Err(invalid(StatusCode::PAYLOAD_TOO_LARGE, why));
                }
                let beyond =
                    (manifest.len() + data.len()).saturating_sub(FREE_BYTES).min(data.len());
                let more = Arc::clone(&self.bytes).try_acquire_many_owned(beyond as u32);
                let mut more = more.map_err(|_| Box::new(reply::busy()))?;
                room.take().into_iter().for_each(|earlier| more.merge(earlier));
                room = Some(more);
                manifest.extend_from_slice(&data);
            }
            Ok(Held { manifest: manifest.into(), _room: room })
        };
        let late = |_| Err(invalid(StatusCode::REQUEST_TIMEOUT, "took too long to arrive"));
        timeout(MANIFEST_PATIENCE, receiving).await.unwrap_or_else(late)
    }

    /// Small pushes have turns of their own, and so never wait behind large ones.
    pub async fn turn(&self, held: &Held, cache: Option<&Cache>) -> Turn {
        let is_small = tokio::task::block_in_place(|| is_small(&held.manifest, cache));
        let turns = if is_small { &self.small_turns } else { &self.large_turns };
        let permit = Arc::clone(turns).acquire_owned().await.ok();
        Turn { permit, large_turns: is_small.then(|| Arc::clone(&self.large_turns)) }
    }
}

/// The right to run one check.
pub struct Turn {
    permit: Option<OwnedSemaphorePermit>,
    /// Present for a small push, which moves there if it proves slow.
    large_turns: Option<Arc<Semaphore>>,
}

impl Turn {
    pub async fn last_for<T>(mut self, check: impl Future<Output = T>) -> T {
        let move_over = async {
            if let Some(turns) = self.large_turns.take() {
                sleep(SMALL_PUSH_TIME).await;
                self.permit = turns.acquire_owned().await.ok();
            }
            std::future::pending().await
        };
        tokio::select! {
            result = check => result,
            never = move_over => never,
        }
    }
}

fn is_small(manifest: &[u8], cache: Option<&Cache>) -> bool {
    // What cannot be parsed is refused at once.
    let Ok(document) = Document::parse(manifest) else { return true };
    // The images of an index were checked just before it.
    let Some(layers) = document.layers else { return cache.is_some() };
    let is_unknown = |layer: &&Descriptor| {
        let expected = ExpectedDigest::Stored(layer.digest.clone());
        !cache.is_some_and(|cache| cache.has(&Key::Layer(&expected)))
    };
    let sizes = layers.iter().filter(is_unknown).map(|layer| layer.size);
    sizes.fold(0, u64::saturating_add) <= SMALL_PUSH_BYTES
}

/// A connection that is closed with bytes unread is reset, and its client may never see the answer.
pub async fn discard(body: Incoming) {
    let mut body = Limited::new(body, MANIFEST_BYTES);
    let reading = async { while let Some(Ok(_)) = body.frame().await {} };
    drop(timeout(DISCARD_PATIENCE, reading).await);
}
