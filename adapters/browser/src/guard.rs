//! A SOCKS5 proxy through which Chromium makes every connection. It resolves each name itself and
//! connects to the very address that it checked, so no redirect, subresource or DNS trick gets by.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, UdpSocket},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use postern_domain::address::{Allowance, Blocked, check};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream, lookup_host},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// RFC 1928's reply codes.
const SUCCEEDED: u8 = 0;
const UNREACHABLE: u8 = 4;

/// Where Postern itself is.
#[derive(Clone)]
pub struct GatewayAddress {
    pub listening: Option<SocketAddr>,
    pub public: url::Url,
}

impl GatewayAddress {
    /// Postern's addresses that `wanted` could be.
    async fn beside(&self, wanted: SocketAddr) -> Vec<SocketAddr> {
        // A server on every interface is at each address that this machine can bind.
        let local = |own: &SocketAddr| {
            own.ip().is_unspecified() && UdpSocket::bind((wanted.ip().to_canonical(), 0)).is_ok()
        };
        let mut own: Vec<_> = self
            .listening
            .map(|own| if local(&own) { SocketAddr::new(wanted.ip(), own.port()) } else { own })
            .into_iter()
            .collect();
        if self.public.port_or_known_default() == Some(wanted.port()) {
            let host = self.public.host_str().unwrap_or_default().trim_matches(['[', ']']);
            own.extend(lookup_host((host, wanted.port())).await.into_iter().flatten());
        }
        own
    }
}

struct Rules {
    allowed: Vec<Allowance>,
    own: GatewayAddress,
    blocked: Mutex<Option<Blocked>>,
}

pub(crate) struct Guard {
    pub address: SocketAddr,
    rules: Arc<Rules>,
    _serving: AbortOnDropHandle<()>,
}

impl Guard {
    pub async fn start(allowed: Vec<Allowance>, own: GatewayAddress) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, rules) =
            (listener.local_addr()?, Arc::new(Rules { allowed, own, blocked: Mutex::default() }));
        let shared = rules.clone();
        let serving = tokio::spawn(async move {
            let mut relays = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                while relays.try_join_next().is_some() {}
                relays.spawn(shared.clone().relay(client));
            }
        });
        Ok(Self { address, rules, _serving: AbortOnDropHandle::new(serving) })
    }

    /// The latest refusal since this was last asked.
    pub fn take_blocked(&self) -> Option<Blocked> {
        self.rules.blocked.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Rules {
    async fn relay(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        client.read_u8().await?;
        counted(&mut client).await?;
        client.write_all(&[5, 0]).await?;
        // Chromium asks only to connect, and always by name.
        if client.read_u32().await?.to_be_bytes() != [5, 1, 0, 3] {
            return Ok(());
        }
        let (host, port) = (
            String::from_utf8_lossy(&counted(&mut client).await?).into_owned(),
            client.read_u16().await?,
        );
        let server = self.connect(&host, port).await;
        client
            .write_all(&[
                5,
                if server.is_some() { SUCCEEDED } else { UNREACHABLE },
                0,
                1,
                0,
                0,
                0,
                0,
                0,
                0,
            ])
            .await?;
        if let Some(mut server) = server {
            tokio::io::copy_bidirectional(&mut client, &mut server).await?;
        }
        Ok(())
    }

    async fn connect(&self, host: &str, port: u16) -> Option<TcpStream> {
        for address in lookup_host((host, port)).await.ok()? {
            if let Err(why) = check(host, address, &self.allowed, &self.own.beside(address).await) {
                *self.blocked.lock().unwrap_or_else(PoisonError::into_inner) = Some(why);
            } else if let Ok(Ok(server)) =
                tokio::time::timeout(CONNECT_WITHIN, TcpStream::connect(address)).await
            {
                return Some(server);
            }
        }
        None
    }
}

/// A length, and that many bytes.
async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}
