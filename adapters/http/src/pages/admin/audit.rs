//! The audit log, its chart and its export.

use actix_web::{HttpResponse, http::header::ContentDisposition, web::Data};
use askama::Template;
use bytes::Bytes;
use futures::{TryStreamExt, try_join};
use postern_application::audit::{Audit, Window};
use postern_domain::{
    Timestamp,
    audit::{AuditFilter, AuditRow, AuditTally},
    audit_export::Export,
};
use serde::Deserialize;

use crate::pages::{
    entries,
    kit::{AdminSession, List, PageResult, Routes, Screen, grouped, page},
};

const CHART_DAYS: u64 = 14;
const TALLEST_BAR_PIXELS: u64 = 96;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/admin/audit", list);
    routes.get("/admin/audit/export", export);
}

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage {
    screen: Screen,
    days: Vec<AuditTally>,
    log: List<AuditRow>,
    ends_at: Option<Timestamp>,
    is_chart_whole: bool,
}

impl AuditPage {
    /// The height is rounded up, so that a single refusal shows.
    fn bar_height(&self, count: u64) -> u64 {
        let most_in_a_day = self.days.iter().map(AuditTally::total).max().unwrap_or(0);
        (count * TALLEST_BAR_PIXELS).div_ceil(most_in_a_day.max(1))
    }

    fn totals(&self) -> AuditTally {
        let mut totals = AuditTally::default();
        self.days.iter().for_each(|day| totals.add(day));
        totals
    }
}

async fn list(AdminSession { admin, screen }: AdminSession, audit: Data<Audit>) -> PageResult {
    let asked = entries::filter_of(&screen)?;
    let narrow = async |filter| audit.window(&admin, filter).await;
    let Window { filter, ends_at } = entries::window_of(&screen, asked.clone(), narrow).await?;

    let unpaged = AuditFilter { before: None, ..asked };
    let is_chart_whole = unpaged.is_only_times();
    let charted = if is_chart_whole { &unpaged } else { &filter };
    let starts = chart_days(&screen, &filter, audit.now());
    let (days, total) =
        try_join!(audit.tallies(&admin, charted, &starts), audit.count(&admin, &filter))?;
    let log = List::fetch(&screen.here, total, async |paging| {
        let filter = AuditFilter { skip: paging.offset, ..filter };
        audit.entries(&admin, &filter, paging.limit as usize).await
    });
    let log = log.await?.anchored(|row| row.number);
    page(&AuditPage { screen, days, log, ends_at, is_chart_whole })
}

/// The start of each of the reader's days in the chart, which ends today or where the filter does.
fn chart_days(screen: &Screen, filter: &AuditFilter, now: Timestamp) -> Vec<Timestamp> {
    let today = screen.zone.day(&now);
    let last_filtered = filter.until.and_then(|until| screen.zone.day(&until).pred_opt());
    let last = last_filtered.map_or(today, |day| day.min(today));
    screen.zone.starts_of_days(last, CHART_DAYS)
}

/// Streams every entry that passes the filter, as a file to download.
async fn export(AdminSession { admin, screen }: AdminSession, audit: Data<Audit>) -> PageResult {
    #[derive(Deserialize)]
    struct Query {
        format: Option<Export>,
    }
    let filter = entries::filter_of(&screen)?;
    let format = screen.here.parse::<Query>()?.format.unwrap_or(Export::Jsonl);
    let file_name = match format {
        Export::Csv => "postern-audit.csv",
        Export::Jsonl => "postern-audit.jsonl",
    };
    let media_type = match format {
        Export::Csv => "text/csv; charset=utf-8",
        Export::Jsonl => "application/jsonl",
    };
    let chunks = audit.export(&admin, filter, format, usize::MAX);
    Ok(HttpResponse::Ok()
        .content_type(media_type)
        .insert_header(ContentDisposition::attachment(file_name))
        .streaming(chunks.map_ok(Bytes::from)))
}
