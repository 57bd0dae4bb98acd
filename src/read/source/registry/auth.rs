//! Answers a registry's challenges, and keeps the answer fresh.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Response;
use reqwest::header::{HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;

use super::login::{self, Login, Scope, Secret};
use super::retry::Failure;
use super::server::{Call, Server};
use crate::source::name::RepositoryName;
use crate::source::net;
use facts::base::limits::MIB;

/// What the protocol assumes of a token that does not say.
const TOKEN_SECONDS: u32 = 60;

/// Whose login a repository is read with.
pub enum Credentials {
    /// The user's own, from Docker's or Podman's files.
    Stored(Scope),
    /// The `Authorization` header of a client, and nothing else.
    Lent(Option<HeaderValue>),
}

/// A lent login was not accepted, and its owner must answer these challenges.
#[derive(Debug, thiserror::Error)]
#[error("the registry asks for a login")]
pub struct Unauthorized(pub Vec<HeaderValue>);

#[derive(Clone)]
enum Challenge {
    Basic,
    Bearer { realm: Url, service: Option<String>, scope: Option<String> },
}

impl Challenge {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let values =
            headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let offered: Vec<_> = values.flat_map(http_auth::ChallengeParser::new).flatten().collect();
        let scheme = |name: &str| {
            offered.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(name))
        };
        let bearer = scheme("bearer").and_then(|bearer| {
            let parameter = |name: &str| {
                let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
                found.map(|(_, value)| value.to_unescaped())
            };
            Some(Self::Bearer {
                realm: parameter("realm")?.parse().ok()?,
                service: parameter("service"),
                scope: parameter("scope"),
            })
        });
        bearer.or(scheme("basic").map(|_| Self::Basic))
    }
}

/// The login to one repository, and the token that it has earned.
pub struct AuthSession {
    repository: RepositoryName,
    is_lent: bool,
    scope: Scope,
    /// Held during a renewal, so that layers in flight share one token.
    state: Mutex<State>,
}

struct State {
    header: Option<HeaderValue>,
    renewal: Option<(Instant, Challenge)>,
    login: Login,
    /// Every secret that was sent, in case a server repeats one.
    secrets: Vec<String>,
}

#[derive(Deserialize)]
struct TokenResponse {
    token: Option<String>,
    access_token: Option<String>,
    expires_in: Option<u32>,
}

impl AuthSession {
    pub fn new(repository: RepositoryName, credentials: Credentials) -> Self {
        let (is_lent, scope, header) = match credentials {
            Credentials::Stored(scope) => (false, scope, None),
            Credentials::Lent(header) => (true, Scope::OwnHost, header),
        };
        let secrets =
            header.iter().filter_map(|header| header.to_str().ok()?.split(' ').next_back());
        let secrets = secrets.map(str::to_owned).collect();
        Self {
            repository,
            is_lent,
            scope,
            state: Mutex::new(State { header, renewal: None, login: Login::Absent, secrets }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The `Authorization` header to send now.
    pub fn header(&self, server: &Server) -> Result<Option<HeaderValue>, Failure> {
        let mut state = self.state();
        if let Some((_, challenge)) =
            state.renewal.clone().filter(|(due, _)| *due <= Instant::now())
        {
            self.answer(&mut state, server, challenge)?;
        }
        Ok(state.header.clone())
    }

    /// Deals with a 401 to a request that carried `sent`.
    pub fn renew(
        &self,
        server: &Server,
        sent: Option<&HeaderValue>,
        refusal: &HeaderMap,
    ) -> Result<(), Failure> {
        if self.is_lent {
            return Err(anyhow!(Unauthorized(
                refusal.get_all(WWW_AUTHENTICATE).iter().cloned().collect()
            ))
            .into());
        }
        let mut state = self.state();
        if state.header.as_ref() != sent {
            return Ok(());
        }
        let challenge = Challenge::of(refusal);
        let challenge = challenge.with_context(|| {
            format!("{} asks for a kind of login that is not supported", server.host)
        })?;
        self.answer(&mut state, server, challenge)
    }

    /// Says which login is needed.
    pub fn refusal(&self, server: &Server) -> anyhow::Error {
        self.explain(&self.state().login, server)
    }

    pub fn redact(&self, words: &str) -> String {
        let state = self.state();
        let secrets = state.secrets.iter().filter(|secret| !secret.is_empty());
        secrets.fold(words.to_owned(), |words, secret| words.replace(secret, "<secret>"))
    }

    fn explain(&self, login: &Login, server: &Server) -> anyhow::Error {
        let (host, repository) = (&server.host, &self.repository);
        let needed = format!("{host} needs a login to read {repository}, if that exists");
        match login {
            _ if self.is_lent => anyhow!("{host} does not let this client read {repository}"),
            Login::Found(_, place) => anyhow!(
                "{host} refused the login from {place} for {repository}; run `docker login {host}` as \
                 a user who may read it"
            ),
            Login::Unavailable(why) => anyhow!("{needed} ({why}); run `docker login {host}`"),
            Login::Absent => {
                anyhow!("{needed}; run `docker login {host}` or `podman login {host}`")
            }
        }
    }

    /// The login is looked up anew each time, since a helper's can expire too.
    fn answer(
        &self,
        state: &mut State,
        server: &Server,
        challenge: Challenge,
    ) -> Result<(), Failure> {
        state.login = login::find(&server.host, &self.repository, self.scope);
        let basic = match &state.login {
            Login::Found(Secret::Password { user, password }, _) => {
                let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
                state.secrets.extend([encoded.clone(), password.clone()]);
                Some(authorization("Basic", &encoded)?)
            }
            Login::Found(Secret::IdentityToken(token), _) => {
                state.secrets.push(token.clone());
                None
            }
            _ => None,
        };
        let Challenge::Bearer { realm, service, scope } = &challenge else {
            state.header = Some(basic.ok_or_else(|| self.explain(&state.login, server))?);
            return Ok(());
        };
        // A mirror may ask for another scope than the repository's name.
        let scope = scope.clone().unwrap_or_else(|| self.repository.scope());
        let response =
            ask_for_token(server, realm, Some(&scope), service.as_deref(), &state.login, basic)?;
        let (status, issuer) = (response.status(), net::authority(realm));
        if matches!(
            status,
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        ) {
            return Err(self.explain(&state.login, server).into());
        } else if !status.is_success() {
            let error = anyhow!("the token service at {issuer} answered {status}");
            return Err(Failure::of_status(status, response.headers(), error));
        }
        let grant = serde_json::from_slice::<TokenResponse>(&server.body(response, MIB)?).ok();
        let seconds =
            grant.as_ref().and_then(|grant| grant.expires_in).filter(|&seconds| seconds > 0);
        let token = grant.and_then(|grant| {
            grant.token.into_iter().chain(grant.access_token).find(|t| !t.is_empty())
        });
        let token =
            token.with_context(|| format!("the token service at {issuer} sent no token"))?;
        state.header = Some(authorization("Bearer", &token)?);
        state.secrets.push(token);
        // Early, because not every registry answers an expired token with a challenge.
        let lifetime = Duration::from_secs(seconds.unwrap_or(TOKEN_SECONDS).into());
        state.renewal = Some((Instant::now() + lifetime.mul_f64(0.8), challenge));
        Ok(())
    }
}

/// A token for the challenge of a host that was redirected to. It is asked for without any login.
pub fn anonymous_token(server: &Server, refusal: &HeaderMap) -> Option<HeaderValue> {
    let Challenge::Bearer { realm, service, scope } = Challenge::of(refusal)? else { return None };
    let response =
        ask_for_token(server, &realm, scope.as_deref(), service.as_deref(), &Login::Absent, None)
            .ok()?;
    let grant: TokenResponse = serde_json::from_slice(&server.body(response, MIB).ok()?).ok()?;
    authorization("Bearer", &grant.token.or(grant.access_token)?).ok()
}

fn ask_for_token(
    server: &Server,
    realm: &Url,
    scopes: Option<&str>,
    service: Option<&str>,
    login: &Login,
    basic: Option<HeaderValue>,
) -> Result<Response, Failure> {
    let scopes = scopes.into_iter().flat_map(|scopes| scopes.split(' '));
    let mut fields: Vec<_> = scopes.map(|scope| ("scope", scope)).collect();
    fields.extend(service.map(|service| ("service", service)));
    if let Login::Found(Secret::IdentityToken(token), _) = login {
        fields.extend([
            ("grant_type", "refresh_token"),
            ("refresh_token", token),
            ("client_id", "loadline"),
        ]);
        return server.send(Method::POST, realm, |request| request.form(&fields));
    }
    let mut url = realm.clone();
    url.query_pairs_mut().extend_pairs(fields);
    server.follow(url, &Call { method: Method::GET, headers: HeaderMap::new() }, basic.as_ref())
}

fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue> {
    let mut header =
        HeaderValue::try_from(format!("{scheme} {secret}")).context("the token is malformed")?;
    header.set_sensitive(true);
    Ok(header)
}
