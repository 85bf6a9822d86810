//! The built-in browser: one Chromium for each user, behind a proxy that guards its addresses.
//!
//! This crate imports `application`, `domain` and its drivers.

mod guard;
mod launch;
mod navigate;
mod session;
mod tab;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
pub use guard::GatewayAddress;
pub use launch::find_chromium;
use postern_application::ports::{Browsers, UpstreamError};
use postern_domain::{catalog::BrowserLimits, id::UserId, tools::browser::BrowserCall};
use session::{Answer, Order, serve};
use tokio::sync::{mpsc, oneshot};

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
