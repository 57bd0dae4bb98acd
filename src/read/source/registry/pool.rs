//! The connections and logins of one run, which all its images share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::auth::Credentials;
use super::documents::Documents;
use super::login::Scope;
use super::repository::Repository;
use super::server::Server;
use crate::source::name::{self, RepositoryName};
use crate::source::net::Network;

pub struct Pool {
    /// Whether a name without `docker://` is asked of its registry if no engine has it.
    pub takes_bare_names: bool,
    /// The registries that the command line names.
    named_hosts: Vec<String>,
    /// By host and name.
    repositories: Mutex<HashMap<(String, String), Repository>>,
    servers: Mutex<HashMap<String, Arc<Server>>>,
    documents: Arc<Documents>,
}

impl Pool {
    /// `arguments` are the images that the user named on the command line.
    pub fn for_arguments<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            takes_bare_names: true,
            named_hosts: arguments.into_iter().filter_map(name::host_in).collect(),
            repositories: Mutex::default(),
            servers: Mutex::default(),
            documents: Arc::default(),
        }
    }

    pub fn repository(
        &self,
        host: &str,
        name: &RepositoryName,
        network: &Network,
    ) -> Result<Repository> {
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        let server = match servers.get(host) {
            Some(server) => Arc::clone(server),
            None => Server::named(host, network)?,
        };
        servers.insert(host.to_owned(), Arc::clone(&server));
        let mut repositories = self.repositories.lock().unwrap_or_else(PoisonError::into_inner);
        let repository =
            repositories.entry((host.to_owned(), name.to_string())).or_insert_with(|| {
                let is_named = self.named_hosts.iter().any(|named| named == host);
                let scope = if is_named { Scope::AnyHost } else { Scope::OwnHost };
                let mut repository =
                    Repository::new(server, name.clone(), Credentials::Stored(scope));
                repository.documents = Some(Arc::clone(&self.documents));
                repository
            });
        Ok(repository.clone())
    }
}
