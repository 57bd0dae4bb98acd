//! The options for reaching registries and for the layer cache.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, value_parser};

use read::scan::cache::{self, Cache};
use read::source::net::Network;

#[derive(Args)]
#[command(next_help_heading = "Registries")]
pub struct NetworkArgs {
    /// Also trust the authorities in this PEM file
    #[arg(long = "ca-cert", value_name = "FILE", env = "LOADLINE_CA_CERT")]
    ca_certs: Vec<PathBuf>,
    /// Use HTTP without TLS, even beyond loopback
    #[arg(long)]
    plain_http: bool,
    /// Give up on a server that stays silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = Network::TIMEOUT_SECONDS)]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// How often to repeat a request that failed
    #[arg(long, value_name = "COUNT", default_value_t = Network::RETRIES)]
    retries: u32,
}

impl NetworkArgs {
    pub fn network(&self) -> Network {
        let Self { ca_certs, plain_http, timeout, retries } = self;
        let (ca_certs, timeout) = (ca_certs.clone(), Duration::from_secs(*timeout));
        Network { ca_certs, plain_http: *plain_http, timeout, retries: *retries }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Layer cache")]
pub struct CachePlace {
    /// Where the cache is [default: loadline in the user's cache directory]
    #[arg(long, value_name = "DIR", env = "LOADLINE_CACHE_DIR", global = true)]
    cache_dir: Option<PathBuf>,
    /// The most that the cache may hold
    #[arg(
        long,
        value_name = "SIZE",
        env = "LOADLINE_CACHE_SIZE",
        default_value = "2GiB",
        global = true
    )]
    pub cache_size: ByteSize,
}

impl CachePlace {
    pub fn root(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(Cache::default_root)
    }
}

#[derive(Args)]
pub struct CacheArgs {
    #[command(flatten)]
    place: CachePlace,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
}

impl CacheArgs {
    pub fn cache(&self) -> Option<Cache> {
        if self.no_cache {
            return None;
        }
        let root = self.place.root()?;
        // A cache is only shared where the user names it.
        if self.place.cache_dir.is_none() {
            cache::make_private(&root);
        }
        Some(Cache::new(&root, self.place.cache_size.as_u64()))
    }
}
