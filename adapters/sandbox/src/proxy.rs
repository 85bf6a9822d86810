//! The only way out of a sandbox that has a `network`: an HTTP proxy, and a relay for each loopback
//! address that is listed. Each listens inside the sandbox, and is served from outside.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, PoisonError},
};

use hyper::{
    Method, Request, Response, StatusCode, Uri, body::Incoming, client, header, server,
    service::service_fn, upgrade::OnUpgrade,
};
use hyper_util::rt::TokioIo;
use postern_application::ports::Enclosure;
use postern_domain::sandbox::{Destination, PROXY_ADDRESS, TOOLS_ADDRESS};
use reqwest::Body;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::{
    Bubblewrap,
    dial::{DialError, Dialer, Stream},
    tools_relay::ToolsRelay,
};

/// Further connections to one address wait, since each takes two of the server's open files.
const MAX_CONNECTIONS: usize = 128;

pub(crate) struct Proxy {
    dialer: Dialer,
    relayed: Vec<SocketAddr>,
    tools: Option<ToolsRelay>,
}

/// A `CONNECT` that has been granted.
struct Tunnel {
    client: OnUpgrade,
    server: Box<dyn Stream>,
}

impl Proxy {
    /// It is `None` for a sandbox that shares the server's network.
    pub fn of(enclosure: &Enclosure<'_>, sandboxes: &Bubblewrap) -> io::Result<Option<Self>> {
        let Some(allowed) = &enclosure.confinement.network else { return Ok(None) };
        let Bubblewrap { network, client, .. } = sandboxes;
        let tools =
            enclosure.tools_url.map(|url| ToolsRelay::new(client(network), url)).transpose()?;
        let dialer = Dialer::new(allowed.clone(), network.clone(), enclosure.on_refusal.clone());
        Ok(Some(Self { dialer, relayed: allowed.loopback_addresses(), tools }))
    }

    /// Where the sandbox must listen for it.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        let tools = self.tools.is_some().then_some(TOOLS_ADDRESS);
        [PROXY_ADDRESS].into_iter().chain(tools).chain(self.relayed.iter().copied()).collect()
    }

    /// Serves the sandbox's listeners until the returned set is dropped.
    pub fn serve(self, listeners: Vec<OwnedFd>) -> io::Result<JoinSet<()>> {
        let proxy = Arc::new(self);
        let mut serving = JoinSet::new();
        for listener in listeners.into_iter().map(std::net::TcpListener::from) {
            listener.set_nonblocking(true)?;
            let address = listener.local_addr()?;
            serving.spawn(proxy.clone().accept(TcpListener::from_std(listener)?, address));
        }
        Ok(serving)
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, address: SocketAddr) {
        let mut connections = JoinSet::new();
        while let Ok((client, _)) = listener.accept().await {
            let proxy = self.clone();
            connections.spawn(async move {
                match (address, &proxy.tools) {
                    (PROXY_ADDRESS, _) => proxy.serve_client(client).await,
                    (TOOLS_ADDRESS, Some(tools)) => tools.serve(client).await,
                    _ => proxy.relay(client, address).await,
                }
            });
            while connections.try_join_next().is_some() {}
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
        }
    }

    async fn relay(&self, mut client: TcpStream, address: SocketAddr) {
        if let Ok(mut server) = self.dialer.connect(&address.into()).await {
            let _ = copy_bidirectional(&mut client, &mut server).await;
        }
    }

    async fn serve_client(&self, client: TcpStream) {
        // The tunnel is served here and in no task of its own, so that it counts as a connection.
        let granted = Mutex::new(None);
        let service = service_fn(|request| async {
            let answer = self.answer(request, &granted).await;
            Ok::<_, Infallible>(answer.unwrap_or_else(refusal))
        });
        let connection =
            server::conn::http1::Builder::new().serve_connection(TokioIo::new(client), service);
        let _ = connection.with_upgrades().await;

        let granted = granted.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(Tunnel { client, mut server }) = granted
            && let Ok(client) = client.await
        {
            let _ = copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
        }
    }

    async fn answer(
        &self,
        mut request: Request<Incoming>,
        granted: &Mutex<Option<Tunnel>>,
    ) -> Result<Response<Body>, DialError> {
        let Some(destination) = destination_of(request.method(), request.uri()) else {
            return Ok(plain(
                StatusCode::BAD_REQUEST,
                "Expected CONNECT, or an http:// URL.".into(),
            ));
        };
        let server = self.dialer.connect(&destination).await?;
        if request.method() != Method::CONNECT {
            return forward(request, server).await.ok_or(DialError::Unreachable);
        }
        let tunnel = Tunnel { client: hyper::upgrade::on(&mut request), server };
        *granted.lock().unwrap_or_else(PoisonError::into_inner) = Some(tunnel);
        Ok(Response::default())
    }
}

/// Where a request to the proxy asks to go.
pub fn destination_of(method: &Method, uri: &Uri) -> Option<Destination> {
    let port = match uri.scheme_str() {
        None if method == Method::CONNECT => uri.port_u16()?,
        Some("http") => uri.port_u16().unwrap_or(80),
        _ => return None,
    };
    Destination::new(uri.host()?, port)
}

/// Sends one plain request on. Its `Host` is made the host that was checked.
async fn forward(
    mut request: Request<Incoming>,
    server: Box<dyn Stream>,
) -> Option<Response<Body>> {
    let uri = request.uri().clone();
    let host_and_port = uri.authority()?.as_str().rsplit('@').next()?;
    *request.uri_mut() = uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    let headers = request.headers_mut();
    headers.insert(header::HOST, host_and_port.parse().ok()?);
    headers.remove(header::PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");

    let (mut sender, connection) =
        client::conn::http1::handshake(TokioIo::new(server)).await.ok()?;
    // It ends with the response's body, since its sender is gone by then.
    tokio::spawn(connection);
    Some(sender.send_request(request).await.ok()?.map(Body::wrap))
}

fn refusal(error: DialError) -> Response<Body> {
    match error {
        DialError::Refused(refused) => plain(StatusCode::FORBIDDEN, refused.to_string()),
        DialError::Unreachable => {
            plain(StatusCode::BAD_GATEWAY, "The host does not answer.".into())
        }
    }
}

pub(crate) fn plain(status: StatusCode, text: String) -> Response<Body> {
    let mut response = Response::new(Body::from(text + "\n"));
    *response.status_mut() = status;
    response
}
