//! Passing open files from a sandbox's entrance to its warden, over a Unix socket.
//!
//! Each file comes with one byte. The entrance then closes its half, and waits for one byte back.

use std::{
    fs::File,
    io::{self, IoSlice, IoSliceMut, Read},
    mem::MaybeUninit,
    net::Shutdown,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::Path,
};

use rustix::{
    cmsg_space,
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
    },
};
use tokio::{
    io::{AsyncWriteExt, Interest},
    net::UnixListener,
};

/// Where a sandbox shows the files that Postern gives it.
pub(crate) const OWN_FOLDER: &str = "/.postern";
const SOCKET: &str = "warden";

/// Without it, the next program that the server starts would inherit the files.
#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

/// The entrance's side. It returns once the warden is at work.
pub(crate) fn hand_over(files: &[OwnedFd]) -> io::Result<()> {
    let mut stream = UnixStream::connect(Path::new(OWN_FOLDER).join(SOCKET))?;
    for file in files {
        let rights = [file.as_fd()];
        let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&rights));
        sendmsg(&stream, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    }
    stream.shutdown(Shutdown::Write)?;
    stream.read_exact(&mut [0])
}

/// The warden's side. It takes one connection, so the program finds nobody to talk to.
pub(crate) struct Reception(UnixListener);

pub(crate) struct Received {
    pub files: Vec<OwnedFd>,
    pub entrance: WaitingEntrance,
}

/// If this is dropped, the program never starts.
pub(crate) struct WaitingEntrance(tokio::net::UnixStream);

impl Reception {
    pub fn open(folder: &Path) -> io::Result<Self> {
        // A socket's path has at most 108 bytes, which the data folder's alone may exceed.
        let folder = File::open(folder)?;
        UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd())).map(Self)
    }

    pub async fn receive(self) -> io::Result<Received> {
        let (stream, _) = self.0.accept().await?;
        let mut files = Vec::new();
        while let Some(file) = stream.async_io(Interest::READABLE, || receive_one(&stream)).await? {
            files.push(file);
        }
        Ok(Received { files, entrance: WaitingEntrance(stream) })
    }
}

fn receive_one(stream: impl AsFd) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(stream, &mut [IoSliceMut::new(&mut [0])], &mut control, CLOSE_ON_EXEC)?;
    Ok(control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    }))
}

impl WaitingEntrance {
    pub async fn let_through(mut self) -> io::Result<()> {
        self.0.write_all(&[0]).await
    }
}
