//! The one HTTP set-up, which costs nothing until a request needs it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, ClientBuilder, NoProxy, Proxy, redirect};

use crate::tls::Trust;

/// Long enough to outlast the user's reading of a reply.
const POOL_IDLE: Duration = Duration::from_secs(300);

/// How this computer reaches others. Loopback addresses never go through a proxy.
#[derive(Clone, Default)]
pub struct Network {
    /// The proxy for `http` URLs.
    pub http_proxy: Option<String>,
    /// The proxy for `https` URLs.
    pub https_proxy: Option<String>,
    /// Hosts, domains and address ranges to reach directly, separated by commas.
    pub no_proxy: Option<String>,
    /// A PEM file of certificate authorities to trust.
    pub ca_file: Option<PathBuf>,
}

impl Network {
    /// The settings that the usual variables make, with `variable` giving their values.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let either_case = |name: &str| set(&name.to_lowercase()).or_else(|| set(name));
        Self {
            http_proxy: either_case("HTTP_PROXY").or_else(|| either_case("ALL_PROXY")),
            https_proxy: either_case("HTTPS_PROXY").or_else(|| either_case("ALL_PROXY")),
            no_proxy: either_case("NO_PROXY"),
            ca_file: set("SSL_CERT_FILE").map(PathBuf::from),
        }
    }
}

/// Why no client could be made. The text names the setting to fix.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct HttpError(pub(crate) String);

/// Makes HTTP clients that honour a [`Network`]. Clones share connections and certificates.
#[derive(Clone)]
pub struct Http {
    network: Arc<Network>,
    trust: Arc<Trust>,
    client: Arc<OnceLock<Client>>,
}

impl Default for Http {
    fn default() -> Self {
        Self::new(Network::default())
    }
}

impl Http {
    /// Keeps the settings; nothing is read or opened yet.
    pub fn new(network: Network) -> Self {
        let trust = Arc::new(Trust::new(network.ca_file.clone()));
        Self { network: Arc::new(network), trust, client: Arc::default() }
    }

    /// The shared client, ready for `url`. It follows no redirect, since one could carry a key to
    /// another host.
    pub async fn client(&self, url: &str) -> Result<Client, HttpError> {
        if let Some(client) = self.client.get() {
            return self.prepare_for(url).await.map(|()| client.clone());
        }
        let client = self.builder(url).await?.redirect(redirect::Policy::none()).build();
        let client = client.map_err(|error| HttpError(format!("cannot set up HTTP: {error}")))?;
        Ok(self.client.get_or_init(|| client).clone())
    }

    /// The start of a client with its own policies and connections, ready for `url`.
    pub async fn builder(&self, url: &str) -> Result<ClientBuilder, HttpError> {
        self.prepare_for(url).await?;
        let mut builder = Client::builder()
            .user_agent(concat!("neo/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(self.trust.client_config()?)
            .tcp_nodelay(true)
            .pool_idle_timeout(POOL_IDLE)
            .no_proxy();
        let Network { http_proxy, https_proxy, no_proxy, .. } = &*self.network;
        let direct = format!("localhost,127.0.0.0/8,::1,{}", no_proxy.as_deref().unwrap_or(""));
        let proxies = [
            ("HTTP_PROXY", http_proxy.as_deref().map(Proxy::http)),
            ("HTTPS_PROXY", https_proxy.as_deref().map(Proxy::https)),
        ];
        for (variable, proxy) in proxies {
            // The value stays out of the message: it may hold a password.
            let invalid = |_| HttpError(format!("{variable} or ALL_PROXY is not a proxy's URL"));
            if let Some(proxy) = proxy.transpose().map_err(invalid)? {
                builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&direct)));
            }
        }
        Ok(builder)
    }

    async fn prepare_for(&self, url: &str) -> Result<(), HttpError> {
        let is_secure = url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
        if is_secure { self.trust.load().await } else { Ok(()) }
    }
}
