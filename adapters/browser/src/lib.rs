//! The built-in browser: one Chromium for each user, behind a proxy that guards its addresses.
//!
//! This crate imports `application`, `domain` and its drivers.

mod guard;
mod launch;
mod navigate;
mod tab;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
pub use guard::GatewayAddress;
use guard::Guard;
use launch::Running;
pub use launch::find_chromium;
use postern_application::ports::{Browsers, UpstreamError};
use postern_domain::{
    catalog::BrowserLimits,
    id::UserId,
    tools::{UpstreamReply, browser::BrowserCall},
};
use tab::Tab;
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

type Answer = Result<UpstreamReply, UpstreamError>;

struct Order {
    call: BrowserCall,
    limits: BrowserLimits,
    timeout: Duration,
    answer: oneshot::Sender<Answer>,
}

pub struct Chromium {
    /// Found on `PATH` unless given.
    program: Option<String>,
    profiles: PathBuf,
    own: GatewayAddress,
    runtime: tokio::runtime::Handle,
    live: Mutex<HashMap<UserId, mpsc::UnboundedSender<Order>>>,
}

impl Chromium {
    pub fn new(program: Option<String>, profiles: PathBuf, own: GatewayAddress) -> Self {
        Self {
            program,
            profiles,
            own,
            runtime: tokio::runtime::Handle::current(),
            live: Mutex::default(),
        }
    }

    fn place(&self, user: UserId, order: Order) -> Result<(), UpstreamError> {
        let mut live = self.live.lock().unwrap_or_else(PoisonError::into_inner);
        live.retain(|_, orders| !orders.is_closed());
        if let Some(orders) = live.get(&user) {
            drop(orders.send(order));
        } else if let Some(answer) = order.call.without_browser() {
            drop(order.answer.send(Ok(answer)));
        } else {
            order.limits.admits(live.len()).map_err(UpstreamError::Unavailable)?;
            let (program, (orders, queue)) = (
                find_chromium(self.program.as_deref()).map_err(UpstreamError::Unavailable)?,
                mpsc::unbounded_channel(),
            );
            self.runtime.spawn(serve(
                program,
                self.profiles.join(user.to_string()),
                self.own.clone(),
                order,
                queue,
            ));
            live.insert(user, orders);
        }
        Ok(())
    }
}

#[async_trait]
impl Browsers for Chromium {
    async fn call(
        &self,
        user: UserId,
        call: BrowserCall,
        limits: &BrowserLimits,
        timeout: Duration,
    ) -> Answer {
        // An order that a closing browser dropped was not carried out, so the next one can have it.
        for _ in 0..3 {
            let (answer, answered) = oneshot::channel();
            self.place(
                user,
                Order { call: call.clone(), limits: limits.clone(), timeout, answer },
            )?;
            if let Ok(answer) = answered.await {
                return answer;
            }
        }
        Err(UpstreamError::Unavailable("Chromium keeps closing".into()))
    }
}

/// One browser's life. Its queue stays open until the process has let go of the profile.
async fn serve(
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
