//! An agent's way to its tools, from a sandbox that has a `network`.
//!
//! Every request goes to that one URL. The rest of Postern stays out of reach, since some of its
//! routes fetch a URL that the caller names.

use std::{convert::Infallible, io};

use hyper::{
    Request, Response, StatusCode, body::Incoming, header, server::conn::http1, service::service_fn,
};
use hyper_util::rt::TokioIo;
use reqwest::{Body, Client, ClientBuilder};
use tokio::net::TcpStream;

use crate::proxy::plain;

pub(crate) struct ToolsRelay {
    client: Client,
    url: String,
}

impl ToolsRelay {
    pub fn new(client: ClientBuilder, url: &str) -> io::Result<Self> {
        Ok(Self { client: client.build().map_err(io::Error::other)?, url: url.into() })
    }

    pub async fn serve(&self, agent: TcpStream) {
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.relay(request).await) });
        let _ = http1::Builder::new().serve_connection(TokioIo::new(agent), service).await;
    }

    async fn relay(&self, request: Request<Incoming>) -> Response<Body> {
        let (mut head, body) = request.into_parts();
        for name in [header::HOST, header::CONNECTION, header::ACCEPT_ENCODING] {
            head.headers.remove(name);
        }
        let request = self.client.request(head.method, &self.url).headers(head.headers);
        match request.body(Body::wrap(body)).send().await {
            Ok(response) => response.into(),
            Err(error) => {
                tracing::warn!(%error, "an agent step cannot reach its tools at SERVER_PUBLIC_URL");
                plain(StatusCode::BAD_GATEWAY, "Postern does not answer at its public URL.".into())
            }
        }
    }
}
