//! One user's browser, from its start to its end.

use std::{path::PathBuf, time::Duration};

use postern_application::ports::UpstreamError;
use postern_domain::{
    catalog::BrowserLimits,
    tools::{UpstreamReply, browser::BrowserCall},
};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::{
    guard::{GatewayAddress, Guard},
    launch::Running,
    tab::Tab,
};

pub(crate) type Answer = Result<UpstreamReply, UpstreamError>;

pub(crate) struct Order {
    pub call: BrowserCall,
    pub limits: BrowserLimits,
    pub timeout: Duration,
    pub answer: oneshot::Sender<Answer>,
}

/// One browser's life. Its queue stays open until the process has let go of the profile.
pub(crate) async fn serve(
    program: PathBuf,
    profile: PathBuf,
    own: GatewayAddress,
    mut order: Order,
    mut queue: mpsc::UnboundedReceiver<Order>,
) {
    let limits = order.limits.clone();
    let opening = async {
        let running =
            Running::start(&program, &profile, Guard::start(limits.allowed.clone(), own).await?)
                .await?;
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>((
            Tab::open(&running.browser).await?,
            running,
        ))
    };
    let (mut tab, running) = match timeout(order.timeout, opening)
        .await
        .unwrap_or_else(|late| Err(late.into()))
    {
        Ok(opened) => opened,
        Err(cause) => {
            tracing::error!(%cause, "Chromium did not start");
            return drop(
                order.answer.send(Err(UpstreamError::Unavailable("Chromium did not start".into()))),
            );
        }
    };
    let last = loop {
        let answer = timeout(order.timeout, tab.perform(&order.call, &running)).await;
        let answer = answer.map_err(|_| UpstreamError::TimedOut(order.timeout.as_secs()));
        // A page that hangs would hang every later call.
        if answer.is_err() || order.call == (BrowserCall::Close {}) {
            break Some((order.answer, answer));
        }
        drop(order.answer.send(answer));
        match timeout(limits.idle, queue.recv()).await {
            Ok(Some(next)) if next.limits == limits && running.is_alive() => order = next,
            _ => break None,
        }
    };
    running.close().await;
    drop(queue);
    if let Some((asker, answer)) = last {
        drop(asker.send(answer));
    }
}
