//! Whom to trust, and what to show a server that asks.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but links statically with cc alone"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

/// A certificate chain and its key.
pub struct Identity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

impl Identity {
    pub fn read(chain: &Path, key: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read a private key from {}", key.display());
        // A parser's complaint can quote the key.
        let pem = std::fs::read(key).with_context(unreadable)?;
        let key = PrivateKeyDer::from_pem_slice(&pem).ok().with_context(unreadable)?;
        Ok(Self { chain: certificates(chain)?, key })
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = read.with_context(|| format!("cannot read certificates from {}", path.display()))?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(all)
}

/// What a client adds to the system's roots.
#[derive(Default)]
pub struct Trust {
    pub authorities: Vec<PathBuf>,
    pub identity: Option<Identity>,
}

impl Trust {
    /// Adds what Docker and Podman keep for this host in their `certs.d` directories.
    pub fn of_registry(host: &str, authorities: &[PathBuf]) -> Self {
        let mut trust = Self { authorities: authorities.to_vec(), identity: None };
        let home = env::home_dir()
            .into_iter()
            .flat_map(|home| [home.join(".docker"), home.join(".config/containers")]);
        for parent in home.chain(["/etc/docker", "/etc/containers"].map(PathBuf::from)) {
            let listed =
                parent.join("certs.d").join(host).read_dir().into_iter().flatten().flatten();
            // These are often for root alone, and the registry may not need them.
            for path in
                listed.map(|entry| entry.path()).filter(|path| std::fs::File::open(path).is_ok())
            {
                match path.extension().and_then(|extension| extension.to_str()) {
                    Some("crt") => trust.authorities.push(path),
                    Some("cert") if trust.identity.is_none() => {
                        trust.identity = Identity::read(&path, &path.with_extension("key")).ok();
                    }
                    _ => {}
                }
            }
        }
        trust
    }

    pub fn config(self) -> Result<ClientConfig> {
        let (mut roots, mut trusted) =
            (RootCertStore::empty(), rustls_native_certs::load_native_certs().certs);
        roots.add_parsable_certificates(trusted.iter().cloned());
        for path in &self.authorities {
            for certificate in certificates(path)? {
                roots
                    .add(certificate.clone())
                    .with_context(|| format!("cannot trust {}", path.display()))?;
                trusted.push(certificate);
            }
        }
        let verifier =
            Verifier { roots, trusted, algorithms: provider().signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match self.identity {
            Some(Identity { chain, key }) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        })
    }
}

/// The usual verification, but a server may also present one of the trusted certificates itself.
/// `openssl req -x509` marks its output as an authority, which webpki alone refuses from a server.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        let Self { roots, trusted, algorithms } = self;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms.all,
        ) {
            // Dates are checked first, and have errors of their own.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if trusted.contains(presented) => {}
            result => result?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
