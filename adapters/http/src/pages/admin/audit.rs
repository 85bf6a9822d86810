//! The audit log, its chart and its export.

use actix_web::{HttpRequest, HttpResponse, http::StatusCode, web::Data};
use askama::Template;
use futures::TryStreamExt;
use postern_application::audit::Audit;
use postern_domain::{
    audit::{AuditDay, AuditEntry, AuditFilter},
    audit_export::Export,
};
use serde::{Deserialize, Serialize};

use crate::pages::{
    admin::{paging::PAGE, session::AdminSession},
    display,
    render::{PageError, PageResult, page},
    urls::query,
    visitor::SignedIn,
};

const DAYS: i64 = 14;
/// Of the chart's tallest bar, in pixels.
const HEIGHT: u64 = 96;

/// The filter form. An empty field filters nothing.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Fields {
    actor: String,
    action: String,
    outcome: String,
    since: String,
    #[serde(skip_serializing)]
    before: Option<i64>,
    #[serde(skip_serializing)]
    format: Option<Export>,
}

impl Fields {
    fn filter(&self) -> Result<AuditFilter, PageError> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let since = given(&self.since).map(|day| postern_domain::audit::day(&day)).transpose();
        Ok(AuditFilter {
            actor: given(&self.actor.to_ascii_lowercase()),
            action: given(&self.action),
            refused: given(&self.outcome).map(|outcome| outcome == "refused"),
            since: since.map_err(|why| PageError::new(StatusCode::BAD_REQUEST, why))?,
            before: self.before,
        })
    }
}

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage {
    session: SignedIn,
    query: String,
    fields: Fields,
    days: Vec<AuditDay>,
    entries: Vec<(i64, AuditEntry)>,
    older: Option<i64>,
}

impl AuditPage {
    /// Rounded up, so that a single refusal shows.
    fn height(&self, count: &u64) -> u64 {
        (count * HEIGHT).div_ceil(self.days.iter().map(|day| day.entries).fold(1, u64::max))
    }

    fn totals(&self) -> (u64, u64) {
        self.days
            .iter()
            .fold((0, 0), |(entries, refused), day| (entries + day.entries, refused + day.refused))
    }
}

pub(super) async fn list(
    AdminSession(session, admin): AdminSession,
    audit: Data<Audit>,
    request: HttpRequest,
) -> PageResult {
    let fields: Fields = query(&request)?;
    let filter = fields.filter()?;
    let (mut entries, days) =
        (audit.entries(&admin, &filter, PAGE + 1).await?, audit.days(&admin, &filter, DAYS).await?);
    let older = display::cut(&mut entries, PAGE).then(|| entries[PAGE - 1].0);
    Ok(page(&AuditPage {
        session,
        query: serde_urlencoded::to_string(&fields).unwrap_or_default(),
        fields,
        days,
        entries,
        older,
    }))
}

pub(super) async fn export(
    AdminSession(_, admin): AdminSession,
    audit: Data<Audit>,
    request: HttpRequest,
) -> PageResult {
    let fields: Fields = query(&request)?;
    let (filter, format) = (fields.filter()?, fields.format.unwrap_or(Export::Jsonl));
    let (name, media_type) = match format {
        Export::Csv => ("postern-audit.csv", "text/csv; charset=utf-8"),
        Export::Jsonl => ("postern-audit.jsonl", "application/jsonl"),
    };
    let pieces = audit
        .clone()
        .into_inner()
        .export(&admin, filter, format, usize::MAX)
        .map_ok(bytes::Bytes::from);
    Ok(HttpResponse::Ok()
        .content_type(media_type)
        .insert_header(actix_web::http::header::ContentDisposition::attachment(name))
        .streaming(pieces))
}
