//! Indexes a layer as it is uploaded, so that its manifest is answered without reading it back.
//!
//! The facts go into the cache under the digest that the bytes turn out to have. What is no whole
//! layer, such as one chunk of several, leaves nothing behind.

use std::io::{self, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use hyper::body::Incoming;
use reqwest::Body;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;

use super::proxy;

/// Clients upload up to this many layers at once.
pub const AT_ONCE: usize = 6;
const FRAMES_IN_FLIGHT: usize = 16;

/// The body to pass on, and the indexing, which ends soon after the body does.
pub fn tee(
    body: Incoming,
    index: impl FnOnce(&mut (dyn Read + Send)) + Send + 'static,
    places: &Arc<Semaphore>,
) -> (Option<Body>, Option<JoinHandle<()>>) {
    let Ok(place) = Arc::clone(places).try_acquire_owned() else {
        return (proxy::stream(body), None);
    };
    let (sender, frames) = mpsc::channel(FRAMES_IN_FLIGHT);
    let indexing = tokio::task::spawn_blocking(move || {
        index(&mut Arriving { frames, unread: Bytes::new() });
        drop(place);
    });
    let next = |(mut body, mut sender): (Incoming, Option<mpsc::Sender<Bytes>>)| async move {
        let Some(data) = proxy::next_data(&mut body).await? else { return Ok(None) };
        // An indexer that has given up is no reason to stop the upload.
        if let Some(sender) = &sender {
            drop(sender.send(data.clone()).await);
        }
        // A body of known length is not asked for more after its last byte.
        sender.take_if(|_| hyper::body::Body::is_end_stream(&body));
        io::Result::Ok(Some((data, (body, sender))))
    };
    let stream = futures_util::stream::try_unfold((body, Some(sender)), next);
    (Some(Body::wrap_stream(stream)), Some(indexing))
}

struct Arriving {
    frames: mpsc::Receiver<Bytes>,
    unread: Bytes,
}

impl Read for Arriving {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let Some(frame) = self.frames.blocking_recv() else { break };
            self.unread = frame;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
