//! What waits for a person: calls that need an approval, and runs at a human step.

use actix_web::web::Data;
use askama::Template;
use postern_application::{IntoVerdict, approvals::Approvals, runs::ReadRuns};
use postern_domain::{
    approvals::ApprovalState,
    runs::{Run, RunFilter, Work},
};
use serde::Deserialize;

use super::{
    approvals::HeldCall,
    display,
    kit::{List, PageResult, Routes, Screen, SignedIn, page},
};

/// Longer arguments are read, and answered, on the call's own page.
const MAX_ARGUMENT_BYTES: usize = 20_000;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/inbox", list);
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage {
    screen: Screen,
    waiting: List<Item>,
}

enum Item {
    Call(Box<HeldCall>),
    Run(Box<Run>),
}

impl Item {
    fn words(&self) -> String {
        match self {
            Self::Call(held) => format!("{} {}", held.request.tool, held.request.asker),
            Self::Run(run) => {
                format!("{} {}", run.head.repository, run.search_text())
            }
        }
    }
}

#[derive(Deserialize)]
struct Filter {
    /// With `false`, the page lists the calls that wait for someone else.
    mine: Option<bool>,
}

async fn list(
    SignedIn { person, screen, .. }: SignedIn,
    approvals: Data<Approvals>,
    read_runs: Data<ReadRuns>,
) -> PageResult {
    let filter: Filter = screen.here.parse()?;
    let is_mine = filter.mine.unwrap_or(true);
    let calls =
        approvals.inbox(&person).await?.into_iter().filter(|view| view.may_answer == is_mine);
    let mut items = Vec::from_iter(calls.map(|view| Item::Call(Box::new(HeldCall::of(view)))));
    if is_mine {
        let runs = read_runs.waiting_for(&person, &RunFilter::default()).await?;
        items.extend(runs.into_iter().map(Box::new).map(Item::Run));
    }

    // Only the arguments of this page's calls are read.
    let mut waiting = List::searched(&screen.here, items, Item::words);
    for item in &mut waiting.rows {
        if let Item::Call(held) = item
            && let Ok(view) = approvals.view(&person, held.request.id).await.into_verdict()?
        {
            **held = HeldCall::of(view);
            held.arguments.take_if(|all| {
                all.iter().map(|each| each.name.len() + each.value.len()).sum::<usize>()
                    > MAX_ARGUMENT_BYTES
            });
        }
    }
    page(&InboxPage { screen, waiting })
}
