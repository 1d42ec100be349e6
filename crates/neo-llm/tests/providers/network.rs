//! Proxies and private certificate authorities.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use neo_llm::{Http, Network};
use neo_testkit::{MockServer, say};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::*;

/// A name that only the tests' own proxies answer for.
const REMOTE: &str = "models.invalid";

fn http(variables: &[(&str, &str)]) -> Http {
    let variable =
        |name: &str| variables.iter().find(|(n, _)| *n == name).map(|(_, v)| (*v).into());
    Http::new(Network::from_variables(variable))
}

async fn say_hello(url: &str, http: Http) -> Heard {
    greet(&*OLLAMA.endpoint_for(OLLAMA.vendor_at(url), http).provider("qwen")).await
}

/// A new authority, and the file in `folder` that holds its certificate.
fn authority(folder: &Path, name: &str) -> (CertifiedIssuer<'static, KeyPair>, PathBuf) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    std::fs::write(folder.join(name), issuer.pem()).unwrap();
    (issuer, folder.join(name))
}

/// Lists no models over TLS. It is its own proxy too, and reports each tunnel that it is asked for.
fn tls_server(issuer: &CertifiedIssuer<'_, KeyPair>) -> (String, mpsc::Receiver<String>) {
    let key = KeyPair::generate().unwrap();
    let names = CertificateParams::new(["127.0.0.1".into(), REMOTE.into()]).unwrap();
    let chain = vec![names.signed_by(&key, issuer).unwrap().into()];
    #[allow(deprecated)]
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(chain, key.into()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (sender, tunnels) = mpsc::channel();
    let read_head = |stream: &mut dyn std::io::Read| {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    };
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let mut first = [0];
            if socket.peek(&mut first).is_ok() && first == *b"C" {
                sender.send(read_head(&mut socket)).unwrap();
                socket.write_all(b"HTTP/1.1 200 \r\n\r\n").unwrap();
            }
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            read_head(&mut tls);
            tls.write_all(b"HTTP/1.1 200 \r\nconnection: close\r\ncontent-length: 2\r\n\r\n{}")
                .ok();
        }
    });
    (address, tunnels)
}

async fn check(url: &str, http: Http) -> Result<(), String> {
    OLLAMA.endpoint_for(OLLAMA.vendor_at(url), http).check().await.map_err(|error| error.message)
}

#[tokio::test]
async fn a_private_authority_is_trusted_once_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (issuer, ours) = authority(folder.path(), "ours");
    let (_, theirs) = authority(folder.path(), "theirs");
    let url = format!("https://{}", tls_server(&issuer).0);
    let trusting = |file: &Path| http(&[("SSL_CERT_FILE", file.to_str().unwrap())]);
    assert_eq!(check(&url, trusting(&ours)).await, Ok(()));

    let heard = say_hello(&url, trusting(&theirs)).await;
    assert!(heard.retries.is_empty());
    let message = heard.end.unwrap_err().message;
    assert!(message.contains("certificate") && message.contains("SSL_CERT_FILE"), "{message}");
    assert!(!message.contains("unexpected"), "{message}");

    // A client that was made for plain HTTP still verifies, as it must after a redirect.
    for (file, is_trusted) in [(&ours, true), (&theirs, false)] {
        let client = trusting(file).builder("http:").await.unwrap().build().unwrap();
        let cause = client.get(&url).send().await.err().map(|error| neo_core::root_cause(&error));
        assert_eq!(cause.map(|it| it.contains("SSL_CERT_FILE")), (!is_trusted).then_some(true));
    }
}

#[tokio::test]
async fn plain_http_reads_no_certificates() {
    let server = MockServer::new([vec![say("Hi")]]);
    let broken = http(&[("SSL_CERT_FILE", "/no/such/file.pem")]);
    assert_eq!(say_hello(&server.url(), broken.clone()).await.text, "Hi");
    let error = check(&server.url().replace("http", "https"), broken).await.unwrap_err();
    assert!(error.contains("SSL_CERT_FILE (/no/such/file.pem) cannot be read"), "{error}");
}

#[tokio::test]
async fn remote_hosts_go_through_the_proxy_and_loopback_never_does() {
    for variable in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
        let proxy = MockServer::new([vec![say("Proxied")]]);
        let local = MockServer::new([vec![say("Direct")], vec![say("Direct")]]);
        let http = http(&[(variable, &proxy.url())]);
        assert_eq!(say_hello(&format!("http://{REMOTE}"), http.clone()).await.text, "Proxied");
        for url in [local.url(), local.url().replace("127.0.0.1", "localhost")] {
            assert_eq!(say_hello(&url, http.clone()).await.text, "Direct");
        }
    }
}

#[tokio::test]
async fn a_host_that_is_exempt_goes_direct() {
    for variable in ["NO_PROXY", "no_proxy"] {
        let (proxy, direct) = (MockServer::new([vec![]]), MockServer::new([vec![]]));
        let http = http(&[("HTTP_PROXY", &proxy.url()), (variable, "other.example, .invalid")]);
        let address = direct.url().trim_start_matches("http://").parse().unwrap();
        let client = http.builder("http:").await.unwrap().resolve(REMOTE, address).build().unwrap();
        let _response = client.get(format!("http://{REMOTE}/models")).send().await.unwrap();
        assert_eq!((proxy.open_connections(), direct.open_connections()), (0, 1));
    }
}

#[tokio::test]
async fn https_is_tunnelled_so_the_proxy_sees_no_key() {
    let folder = tempfile::tempdir().unwrap();
    let (issuer, file) = authority(folder.path(), "ours");
    let (address, tunnels) = tls_server(&issuer);
    let proxy = format!("ada:secret@{address}");
    let http = http(&[("https_proxy", &proxy), ("SSL_CERT_FILE", file.to_str().unwrap())]);
    assert_eq!(check(&format!("https://{REMOTE}"), http).await, Ok(()));
    let tunnel = tunnels.recv().unwrap();
    assert!(tunnel.starts_with("CONNECT models.invalid:443") && !tunnel.contains(KEY), "{tunnel}");
    assert!(tunnel.contains("Basic YWRhOnNlY3JldA=="), "{tunnel}");
}

#[tokio::test]
async fn a_malformed_proxy_is_named_without_its_password() {
    let error =
        http(&[("HTTP_PROXY", "http://ada:secret@[oops")]).client("http:").await.unwrap_err();
    assert_eq!(error.to_string(), "HTTP_PROXY or ALL_PROXY is not a proxy's URL");
}
