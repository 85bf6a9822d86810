//! The list of runs.

use actix_web::web::Data;
use askama::Template;
use postern_application::runs::ReadRuns;
use postern_domain::{
    access::User,
    catalog::{self, Catalog},
    runs::{Run, RunFilter, Status},
};
use serde::Deserialize;

use crate::pages::{
    display,
    kit::{List, PageResult, Screen, SignedIn, page},
};

#[derive(Template)]
#[template(path = "runs/list.html")]
struct ListPage<'a> {
    screen: Screen,
    runs: List<Run>,
    /// The id and the name of each repository that takes a request.
    repositories: Vec<(String, String)>,
    /// The choices of the filter.
    repository_names: Vec<(String, String)>,
    templates: Vec<&'a catalog::Template>,
}

#[derive(Deserialize)]
struct Filter {
    #[serde(rename = "q")]
    text: Option<String>,
    status: Option<StatusChoice>,
    whose: Option<Whose>,
    repository: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum StatusChoice {
    Waiting,
    #[serde(untagged)]
    Is(Status),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Whose {
    Mine,
    WaitingForMe,
}

pub(super) async fn show(
    SignedIn { person, screen, .. }: SignedIn,
    read_runs: Data<ReadRuns>,
) -> PageResult {
    let Filter { text, status, whose, repository } = screen.here.parse()?;
    let user = person.user();
    let asked = RunFilter {
        repositories: repository.map(|name| vec![name]),
        status: match status {
            Some(StatusChoice::Is(status)) => Some(status),
            Some(StatusChoice::Waiting) | None => None,
        },
        launcher: (whose == Some(Whose::Mine)).then_some(user.id),
        text,
        ..RunFilter::default()
    };
    let runs = match (whose, status) {
        (Some(Whose::WaitingForMe), _) => {
            List::of(&screen.here, read_runs.waiting_for(&person, &asked).await?)
        }
        (_, Some(StatusChoice::Waiting)) => {
            List::of(&screen.here, read_runs.waiting(&person, &asked).await?)
        }
        _ => {
            let total = read_runs.count(&person, &asked).await?;
            List::fetch(&screen.here, total, async |paging| {
                read_runs.page(&person, &asked, paging).await
            })
            .await?
        }
    };

    let catalog = read_runs.catalog().await?;
    let names = catalog
        .repositories_of(user)
        .map(|repository| (repository.name.clone(), repository.name.clone()));
    page(&ListPage {
        screen,
        runs,
        repositories: active_repositories(&catalog, user),
        repository_names: names.collect(),
        templates: catalog.templates_of(user).collect(),
    })
}

pub(super) fn active_repositories(catalog: &Catalog, user: &User) -> Vec<(String, String)> {
    let active = catalog.repositories_of(user).filter(|repository| repository.active);
    active.map(|repository| (repository.id().to_string(), repository.name.clone())).collect()
}
