//! A blob as a stream that picks up where a broken connection left off.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::{Result, anyhow};
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_RANGE, HeaderMap, HeaderValue, RANGE};
use reqwest::{Method, StatusCode};

use super::repository::Repository;
use super::retry::{Failure, Retries};
use super::server::Call;
use crate::scan::Blob;
use crate::source::oci::Descriptor;

/// A connection that brought new bytes earns fresh retries, this many times.
const RESUMPTIONS: u32 = 200;

pub struct RemoteBlob {
    pub repository: Repository,
    pub descriptor: Descriptor,
}

impl RemoteBlob {
    pub fn new(repository: &Repository, descriptor: &Descriptor) -> Self {
        Self { repository: repository.clone(), descriptor: descriptor.clone() }
    }

    pub fn download(&self, range: Range<u64>) -> Download<'_> {
        Download::new(&self.repository, &self.descriptor, range)
    }
}

impl Blob for RemoteBlob {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        let mut download = self.download(0..self.descriptor.size);
        download.connect()?;
        Ok(Box::new(download))
    }

    fn confirm(&self) -> Result<()> {
        self.repository.confirm(&self.descriptor.digest, self.descriptor.size)
    }
}

impl Repository {
    /// The first `most` bytes of a blob, unverified.
    pub fn head_of(&self, blob: &Descriptor, most: u64) -> Result<Vec<u8>> {
        let mut download = Download::new(self, blob, 0..blob.size.min(most));
        // Connecting first keeps the type of a failure, which `Read` could only pass on as text.
        download.connect()?;
        let mut bytes = Vec::new();
        download.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub struct Download<'a> {
    repository: &'a Repository,
    blob: &'a Descriptor,
    unread: Range<u64>,
    response: Option<Response>,
    is_range_ignored: bool,
    retries: Retries,
    /// Where the last connection broke.
    broke_at: u64,
    resumptions: u32,
}

impl<'a> Download<'a> {
    pub fn new(repository: &'a Repository, blob: &'a Descriptor, unread: Range<u64>) -> Self {
        let (retries, broke_at) = (Retries::new(&repository.server.network), unread.start);
        Self {
            repository,
            blob,
            unread,
            response: None,
            is_range_ignored: false,
            retries,
            broke_at,
            resumptions: 0,
        }
    }

    /// Whether the registry sent the whole blob when asked for a part.
    pub fn is_range_ignored(&self) -> bool {
        self.is_range_ignored
    }

    pub fn connect(&mut self) -> Result<()> {
        while self.response.is_none() && !self.unread.is_empty() {
            match self.request() {
                Ok(response) => self.response = Some(response),
                Err(failure) => self.retries.pause(failure)?,
            }
        }
        Ok(())
    }

    /// A response whose next byte is the first unread one.
    fn request(&mut self) -> Result<Response, Failure> {
        let (Range { start, end }, size) = (self.unread.clone(), self.blob.size);
        let mut call = Call { method: Method::GET, headers: HeaderMap::new() };
        if (start, end) != (0, size) {
            let range = HeaderValue::try_from(format!("bytes={start}-{}", end - 1));
            call.headers.insert(RANGE, range.map_err(anyhow::Error::from)?);
        }
        let mut response =
            self.repository.attempt(&format!("blobs/{}", self.blob.digest), &call)?;
        let (first, total) = match response.status() {
            StatusCode::PARTIAL_CONTENT => {
                content_range(response.headers()).filter(|&(first, _)| first <= start)
            }
            _ => Some((0, response.content_length())),
        }
        .ok_or_else(|| {
            anyhow!("{} sent another range than was asked for", self.repository.server.host)
        })?;
        if let Some(total) = total.filter(|&total| total != size) {
            return Err(anyhow!("it has {total} bytes where {size} are expected").into());
        }
        self.is_range_ignored =
            call.headers.contains_key(RANGE) && response.status() != StatusCode::PARTIAL_CONTENT;
        match io::copy(&mut response.by_ref().take(start - first), &mut io::sink()) {
            Ok(skipped) if skipped == start - first => Ok(response),
            Ok(_) => Err(self.cut_short()),
            Err(error) => Err(self.repository.server.failure(&error, response.url())),
        }
    }

    fn cut_short(&self) -> Failure {
        let (host, at, size) = (&self.repository.server.host, self.unread.start, self.blob.size);
        Failure::Passing(anyhow!("it is cut short: {host} sent {at} of {size} bytes"), None)
    }

    fn next(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let most = (self.unread.end - self.unread.start).min(buffer.len() as u64) as usize;
        loop {
            self.connect()?;
            let Some(response) = self.response.as_mut().filter(|_| most > 0) else { return Ok(0) };
            let failure = match response.read(&mut buffer[..most]) {
                Ok(0) => self.cut_short(),
                Ok(len) => {
                    self.unread.start += len as u64;
                    if self.unread.is_empty() && !self.is_range_ignored {
                        // Only a body that was read to its end leaves the connection fit for reuse.
                        drop(response.read(&mut [0]));
                    }
                    return Ok(len);
                }
                Err(error) => self.repository.server.failure(&error, response.url()),
            };
            self.response = None;
            if self.unread.start > self.broke_at && self.resumptions < RESUMPTIONS {
                self.retries = Retries::new(&self.repository.server.network);
                (self.broke_at, self.resumptions) = (self.unread.start, self.resumptions + 1);
            }
            self.retries.pause(failure)?;
        }
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.next(buffer).map_err(|error| io::Error::other(format!("{error:#}")))
    }
}

/// The first byte and the size of the whole, from `bytes 100-199/1000`.
fn content_range(headers: &HeaderMap) -> Option<(u64, Option<u64>)> {
    let (range, total) =
        headers.get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?.split_once('/')?;
    Some((range.split_once('-')?.0.parse().ok()?, total.parse().ok()))
}
