//! TLS whose certificate authorities are read only once a connection needs them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::HttpError;

/// The platform's certificate verifier, made on first use.
#[derive(Debug)]
pub(crate) struct Trust {
    crypto: Arc<CryptoProvider>,
    ca_file: Option<PathBuf>,
    verifier: OnceLock<Result<Verifier, HttpError>>,
}

impl Trust {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far smaller")]
    pub(crate) fn new(ca_file: Option<PathBuf>) -> Self {
        Self { crypto: Arc::new(ring::default_provider()), ca_file, verifier: OnceLock::new() }
    }

    pub(crate) fn client_config(self: &Arc<Self>) -> Result<ClientConfig, HttpError> {
        let mut config = ClientConfig::builder_with_provider(self.crypto.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| HttpError(format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(self.clone())
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config)
    }

    /// Reads the authorities off the runtime's thread, so that no handshake has to.
    pub(crate) async fn load(self: &Arc<Self>) -> Result<(), HttpError> {
        if self.verifier.get().is_none() {
            let trust = self.clone();
            tokio::task::spawn_blocking(move || trust.verifier().is_ok()).await.ok();
        }
        self.verifier().map(drop)
    }

    fn verifier(&self) -> Result<&Verifier, HttpError> {
        let make = || {
            let extra = self.ca_file.as_deref().map(read_authorities).transpose()?;
            Verifier::new_with_extra_roots(extra.unwrap_or_default(), self.crypto.clone()).map_err(
                |error| {
                    HttpError(format!(
                        "cannot load certificate authorities ({error}); install your system's \
                         ca-certificates package, or set SSL_CERT_FILE"
                    ))
                },
            )
        };
        self.verifier.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    fn for_handshake(&self) -> Result<&Verifier, Error> {
        self.verifier().map_err(|HttpError(message)| Error::General(message))
    }
}

fn read_authorities(path: &Path) -> Result<Vec<CertificateDer<'static>>, HttpError> {
    let fault = |fault: String| HttpError(format!("SSL_CERT_FILE ({}) {fault}", path.display()));
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<_, _>>);
    let mut found: Vec<_> = found.map_err(|error| fault(format!("cannot be read: {error}")))?;
    // Bundles often hold an old certificate that no longer parses, which must not void the rest.
    found.retain(|authority| RootCertStore::empty().add(authority.clone()).is_ok());
    if found.is_empty() { Err(fault("holds no PEM certificate".into())) } else { Ok(found) }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verifier = self.for_handshake()?;
        let verified =
            verifier.verify_server_cert(end_entity, intermediates, name, ocsp_response, now);
        // Said here, the advice reaches the user whichever client was connecting.
        verified.map_err(|error| {
            Error::General(format!(
                "{error}. If {} uses a private certificate authority, add that to the system's \
                 store or name its PEM file in SSL_CERT_FILE",
                name.to_str()
            ))
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.for_handshake()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.for_handshake()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto.signature_verification_algorithms.supported_schemes()
    }
}
