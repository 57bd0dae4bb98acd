//! The connections and logins of one run, which all its images share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::auth::Credentials;
use super::documents::Documents;
use super::repository::Repository;
use super::server::Server;
use crate::input::source::name::RepositoryName;
use crate::input::source::net::Network;

#[derive(Default)]
pub struct Pool {
    /// By host and name.
    repositories: Mutex<HashMap<(String, String), Repository>>,
    servers: Mutex<HashMap<String, Arc<Server>>>,
    documents: Arc<Documents>,
}

impl Pool {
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
                let mut repository = Repository::new(server, name.clone(), Credentials::Stored);
                repository.documents = Some(Arc::clone(&self.documents));
                repository
            });
        Ok(repository.clone())
    }
}
