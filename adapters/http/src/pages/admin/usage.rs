//! Calls, errors and latency: by day, tool, person and app.

use actix_web::web::Data;
use askama::Template;
use chrono::NaiveDate;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use postern_application::{
    audit::{Audit, Window},
    settings::LiveSettings,
};
use postern_domain::{
    Timestamp,
    audit::AuditFilter,
    usage::{Usage, UsageGroup},
};
use serde::Deserialize;

use crate::pages::{
    entries,
    kit::{AdminSession, List, PageResult, Routes, Screen, grouped, page},
};

const USUAL_DAYS: u64 = 14;
const MAX_DAYS: u64 = 90;
/// How many of each group the first page shows.
const BUSIEST: usize = 10;
/// As many as the store runs at once. More would queue behind the page's own, and be refused if those
/// go through a long log.
const SUMS_AT_ONCE: usize = 2;

#[derive(Clone, Copy)]
struct Grouping {
    /// As the URL names it, and as a heading does.
    by: &'static str,
    group: UsageGroup,
    /// The audit log's filter that finds the calls of one row.
    audit_filter: &'static str,
}

const GROUPINGS: [Grouping; 3] = [
    Grouping { by: "tool", group: UsageGroup::Tool, audit_filter: "action" },
    Grouping { by: "person", group: UsageGroup::Person, audit_filter: "actor" },
    Grouping { by: "app", group: UsageGroup::App, audit_filter: "app" },
];

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/admin/usage", show);
}

#[derive(Template)]
#[template(path = "admin/usage.html")]
struct UsagePage {
    screen: Screen,
    days: Vec<Day>,
    total: Usage,
    sections: Vec<Section>,
    /// Whether it lists all of one group.
    is_one_group: bool,
    records_reads: bool,
    ends_at: Option<Timestamp>,
}

struct Day {
    date: NaiveDate,
    usage: Usage,
}

struct Section {
    grouping: Grouping,
    list: List<Usage>,
    most_calls: u64,
}

impl UsagePage {
    fn most_calls(&self) -> u64 {
        self.days.iter().map(|day| day.usage.calls).max().unwrap_or(0)
    }

    fn slowest_mean(&self) -> u64 {
        self.days.iter().filter_map(|day| day.usage.mean_ms()).max().unwrap_or(0)
    }
}

/// It is rounded up, so that a single error shows.
fn percent(part: u64, whole: u64) -> u64 {
    (part * 100).div_ceil(whole.max(1))
}

fn millis(duration: Option<u64>) -> String {
    duration.map_or("–".into(), |millis| format!("{} ms", grouped(millis)))
}

async fn show(
    AdminSession { admin, screen }: AdminSession,
    audit: Data<Audit>,
    settings: Data<LiveSettings>,
) -> PageResult {
    #[derive(Deserialize)]
    struct Query {
        days: Option<u64>,
    }
    let count = screen.here.parse::<Query>()?.days.unwrap_or(USUAL_DAYS).clamp(1, MAX_DAYS);
    let starts = screen.zone.starts_of_days(screen.zone.day(&audit.now()), count);
    let filter = AuditFilter { since: starts.first().copied(), ..entries::filter_of(&screen)? };
    let Window { filter, ends_at } = if filter.is_only_times() {
        Window { filter, ends_at: None }
    } else {
        entries::window_of(&screen, filter, async |filter| audit.window(&admin, filter).await)
            .await?
    };

    let asked = GROUPINGS.into_iter().find(|grouping| grouping.by == screen.here.get("by"));
    let groupings = asked.map_or(GROUPINGS.to_vec(), |grouping| vec![grouping]);
    let mut queries = vec![audit.daily_usage(&admin, &filter, &starts).boxed_local()];
    for grouping in &groupings {
        queries.push(audit.usage(&admin, &filter, grouping.group).boxed_local());
    }
    let mut by_group: Vec<Vec<Usage>> =
        stream::iter(queries).buffered(SUMS_AT_ONCE).try_collect().await?;
    let by_day = by_group.remove(0);

    let mut days = Vec::new();
    let mut total = Usage::default();
    for (start, usage) in starts.iter().zip(by_day) {
        total.add(&usage);
        days.push(Day { date: screen.zone.day(start), usage });
    }

    let mut sections = Vec::new();
    for (grouping, all) in groupings.into_iter().zip(by_group) {
        let most_calls = all.first().map_or(0, |busiest| busiest.calls);
        let mut list = List::of(&screen.here, all);
        if asked.is_none() {
            list.rows.truncate(BUSIEST);
        }
        sections.push(Section { grouping, list, most_calls });
    }
    let records_reads = settings.get().await?.records_reads;
    page(&UsagePage {
        screen,
        days,
        total,
        sections,
        is_one_group: asked.is_some(),
        records_reads,
        ends_at,
    })
}
