//! A person's own part of the audit log.

use actix_web::web::Data;
use askama::Template;
use postern_application::audit::{Audit, Window};
use postern_domain::{
    Timestamp,
    audit::{AuditFilter, AuditRow},
};

use super::{
    entries,
    kit::{List, PageResult, Routes, Screen, SignedIn, page},
};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/activity", list);
}

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage {
    screen: Screen,
    log: List<AuditRow>,
    ends_at: Option<Timestamp>,
    records_reads: bool,
}

async fn list(SignedIn { person, screen, settings }: SignedIn, audit: Data<Audit>) -> PageResult {
    let asked = entries::filter_of(&screen)?;
    let narrow = async |filter| audit.own_window(&person, filter).await;
    let Window { filter, ends_at } = entries::window_of(&screen, asked, narrow).await?;
    let total = audit.own_count(&person, &filter).await?;
    let log = List::fetch(&screen.here, total, async |paging| {
        let filter = AuditFilter { skip: paging.offset, ..filter };
        audit.own_entries(&person, &filter, paging.limit as usize).await
    });
    let log = log.await?.anchored(|row| row.number);
    page(&ActivityPage { screen, log, ends_at, records_reads: settings.records_reads })
}
