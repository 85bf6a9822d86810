//! Connecting, for a sandbox, to a host that it may reach.

use std::{
    collections::HashSet,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::Empty;
use hyper::{Request, client::conn::http1, header, upgrade};
use hyper_util::rt::TokioIo;
use postern_application::ports::OnRefusal;
use postern_domain::{
    address::is_public,
    network::{Network, basic_credentials},
    sandbox::{AllowedHosts, Destination, HostRefusal, RefusedHost},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, lookup_host},
    time::timeout,
};
use url::Url;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// A program that tries hosts without end must not fill the log.
const MAX_REPORTED_HOSTS: usize = 50;
const HTTP_PORT: u16 = 80;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) enum DialError {
    Refused(RefusedHost),
    Unreachable,
}

pub(crate) struct Dialer {
    allowed: AllowedHosts,
    network: Arc<Network>,
    on_refusal: OnRefusal,
    reported: Mutex<HashSet<String>>,
}

impl Dialer {
    pub fn new(allowed: AllowedHosts, network: Arc<Network>, on_refusal: OnRefusal) -> Self {
        Self { allowed, network, on_refusal, reported: Mutex::default() }
    }

    pub async fn connect(&self, destination: &Destination) -> Result<Box<dyn Stream>, DialError> {
        self.allowed.check(destination).map_err(|reason| self.refuse(destination, reason))?;
        let resolved = resolve(destination).await;
        let mut addresses = resolved.clone();
        addresses.retain(|address| self.allowed.check_resolved(*address).is_ok());
        if addresses.is_empty() && !resolved.is_empty() {
            return Err(self.refuse(destination, HostRefusal::Private));
        }

        // Behind a company's proxy, often no outside name resolves. A private address is reached
        // directly, since at that proxy it might mean another machine.
        if let Some(proxy) = self.forward_proxy(destination)
            && addresses.iter().all(|address| is_public(address.ip()))
        {
            let opened = timeout(CONNECT_WITHIN, tunnel(proxy, destination)).await;
            return opened.ok().and_then(Result::ok).ok_or(DialError::Unreachable);
        }
        for address in addresses {
            if let Ok(Ok(stream)) = timeout(CONNECT_WITHIN, TcpStream::connect(address)).await {
                return Ok(Box::new(stream));
            }
        }
        Err(DialError::Unreachable)
    }

    /// A tunnel does not tell its scheme, so the port has to.
    fn forward_proxy(&self, destination: &Destination) -> Option<&Url> {
        let scheme = if destination.port == HTTP_PORT { "http" } else { "https" };
        let url = Url::parse(&format!("{scheme}://{destination}")).ok()?;
        self.network.proxy_for(&url).filter(|proxy| proxy.scheme() == "http")
    }

    fn refuse(&self, destination: &Destination, reason: HostRefusal) -> DialError {
        let refused = RefusedHost { destination: destination.to_string(), reason };
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.len() < MAX_REPORTED_HOSTS && reported.insert(refused.destination.clone()) {
            (self.on_refusal)(refused.clone());
        }
        DialError::Refused(refused)
    }
}

async fn resolve(destination: &Destination) -> Vec<SocketAddr> {
    lookup_host(destination.to_string()).await.into_iter().flatten().collect()
}

/// Asks the server's own forward proxy for a connection.
async fn tunnel(proxy: &Url, destination: &Destination) -> io::Result<Box<dyn Stream>> {
    let host = proxy.host_str().unwrap_or_default();
    let port = proxy.port_or_known_default().unwrap_or_default();
    let stream = TokioIo::new(TcpStream::connect(format!("{host}:{port}")).await?);
    let (mut sender, connection) = http1::handshake(stream).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());

    let authority = destination.to_string();
    let mut request = Request::connect(&authority).header(header::HOST, &authority);
    if let Some(credentials) = basic_credentials(proxy) {
        let value = format!("Basic {}", credentials.expose());
        request = request.header(header::PROXY_AUTHORIZATION, value);
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
    let response = sender.send_request(request).await.map_err(io::Error::other)?;
    let upgraded = upgrade::on(response).await.map_err(io::Error::other)?;
    Ok(Box::new(TokioIo::new(upgraded)))
}
