//! Which failures deserve another try, and how long to wait before it.

use std::error::Error;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};

use crate::source::net::{self, Network};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub enum Failure {
    /// The server may have said how long to wait.
    Passing(anyhow::Error, Option<Duration>),
    Silence(anyhow::Error),
    Lasting(anyhow::Error),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Lasting(error)
    }
}

impl Failure {
    pub fn of_connection(error: &(dyn Error + 'static), host: &str, network: &Network) -> Self {
        let cause = net::describe(error);
        match net::cause::<rustls::Error>(error) {
            _ if net::is_timeout(error) => Self::Silence(anyhow!(
                "{host} timed out: it sent nothing for {} s",
                network.timeout.as_secs()
            )),
            Some(rustls::Error::InvalidCertificate(_)) => Self::Lasting(anyhow!(
                "the TLS certificate of {host} is not trusted ({cause}); name a private authority \
                 with --ca-cert"
            )),
            Some(rustls::Error::InvalidMessage(_)) => Self::Lasting(anyhow!(
                "{host} does not speak TLS; to do without it, add --plain-http"
            )),
            Some(rustls::Error::AlertReceived(_) | rustls::Error::PeerIncompatible(_)) => {
                Self::Lasting(anyhow!("{host} refused the TLS connection ({cause})"))
            }
            _ => Self::Passing(anyhow!("the connection to {host} failed: {cause}"), None),
        }
    }

    pub fn of_status(status: StatusCode, headers: &HeaderMap, error: anyhow::Error) -> Self {
        match status.as_u16() {
            408 | 429 | 500 | 502..=504 => Self::Passing(error, retry_after(headers)),
            _ => Self::Lasting(error),
        }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date =
        || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// The tries left for one request.
pub struct Retries {
    left: u32,
    made: u32,
}

impl Retries {
    pub fn new(network: &Network) -> Self {
        Self { left: network.retries, made: 0 }
    }

    pub fn run<T>(mut self, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(failure) => self.pause(failure)?,
            }
        }
    }

    /// Waits until the next try is due, or gives up.
    pub fn pause(&mut self, failure: Failure) -> Result<()> {
        // A time-out has already cost much, so it counts double.
        let (error, asked, cost) = match failure {
            Failure::Passing(error, asked) => (error, asked.unwrap_or_default(), 1),
            Failure::Silence(error) => (error, Duration::ZERO, 2),
            Failure::Lasting(error) => return Err(error),
        };
        self.made += 1;
        if asked > LONGEST_PAUSE {
            return Err(anyhow!("{error:#}, and asks to wait {} s", asked.as_secs()));
        } else if self.left == 0 {
            return Err(if self.made > 1 {
                anyhow!("{error:#} (tried {} times)", self.made)
            } else {
                error
            });
        }
        self.left = self.left.saturating_sub(cost);
        // The jitter keeps layers that failed together from returning together.
        let doubled =
            FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.made - 1)).min(LONGEST_PAUSE);
        std::thread::sleep(doubled.mul_f64(0.75 + fastrand::f64() / 2.0).max(asked));
        Ok(())
    }
}
