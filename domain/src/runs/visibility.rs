//! Who sees, launches on and controls what. Access follows the repository's teams.

use crate::{
    access::User,
    catalog::{Catalog, Repository, Template, TemplateStatus},
    id::{RepositoryId, WorkRequestId},
    runs::{Refusal, Run, RunHead, Status},
};

/// Which runs a store lists, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunFilter {
    /// `None` for an admin, who also sees the runs of repositories that were removed.
    pub repositories: Option<Vec<String>>,
    pub status: Option<Status>,
    pub request: Option<WorkRequestId>,
    /// Part of the ticket id, in any case.
    pub ticket: Option<String>,
}

/// One page of a list of runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunPage {
    pub runs: Vec<RunHead>,
    /// How many runs match, on all pages together.
    pub total: u64,
}

impl Catalog {
    /// The repository named `organization/repository`, whoever asks.
    pub fn repository(&self, name: &str) -> Option<&Repository> {
        self.repositories.iter().find(|repository| repository.name == name)
    }

    /// The repositories that the user may see, inactive ones included.
    pub fn repositories_of(&self, user: &User) -> impl Iterator<Item = &Repository> {
        self.repositories.iter().filter(|repository| self.can_see_repository(user, repository))
    }

    /// The templates that the user may launch.
    pub fn templates_of(&self, user: &User) -> impl Iterator<Item = &Template> {
        self.templates
            .iter()
            .filter(|template| template.status == TemplateStatus::Active)
            .filter(|template| user.is_admin() || self.admits(user, template.teams.as_deref()))
    }

    /// A filter for all the runs that the user may see.
    pub fn runs_of(&self, user: &User) -> RunFilter {
        if user.is_admin() {
            return RunFilter::default();
        }
        let names = self.repositories_of(user).map(|repository| repository.name.clone());
        RunFilter { repositories: Some(names.collect()), ..RunFilter::default() }
    }

    /// The run, if the user may see it. One that they may not see is refused exactly as one that
    /// does not exist.
    pub fn visible(&self, user: &User, run: Option<Run>) -> Result<Run, Refusal> {
        match run {
            Some(run) if self.can_see_run(user, &run.head) => Ok(run),
            _ => Err(Refusal::NotFound("run")),
        }
    }

    /// Checks that the user may cancel or answer a run that they can see.
    pub fn controls(&self, user: &User, run: &RunHead) -> Result<(), Refusal> {
        let repository = self.repository(&run.repository);
        let in_owning_team =
            repository.is_some_and(|repository| self.is_member(user, &repository.team));
        let is_launcher = run.user == user.id;
        if user.is_admin() || in_owning_team || is_launcher {
            return Ok(());
        }
        Err(Refusal::NotPermitted)
    }

    /// The repository with this id, if the user may see it.
    pub(super) fn visible_repository(
        &self,
        user: &User,
        id: RepositoryId,
    ) -> Result<&Repository, Refusal> {
        self.repositories_of(user)
            .find(|repository| repository.id() == id)
            .ok_or(Refusal::NotFound("repository"))
    }

    /// The repository with this id, if the user may see it and it takes new runs.
    pub(super) fn launchable_repository(
        &self,
        user: &User,
        id: RepositoryId,
    ) -> Result<&Repository, Refusal> {
        let repository = self.visible_repository(user, id)?;
        if !repository.active {
            return Err(Refusal::NotFound("repository"));
        }
        Ok(repository)
    }

    fn can_see_run(&self, user: &User, run: &RunHead) -> bool {
        if user.is_admin() {
            return true;
        }
        let repository = self.repository(&run.repository);
        repository.is_some_and(|repository| self.can_see_repository(user, repository))
    }

    fn can_see_repository(&self, user: &User, repository: &Repository) -> bool {
        let mut teams = repository.shared_with.iter().chain([&repository.team]);
        user.is_admin() || teams.any(|team| self.is_member(user, team))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        access::Role,
        runs::testing::{catalog, run},
        testing::{id, user},
    };

    #[test]
    fn sharing_lets_a_team_see_and_launch_but_control_only_its_own() {
        let hidden = Err(Refusal::NotFound("run"));
        for (role, repository, launcher, expected) in [
            (Role::Member, "acme/own", 2, Ok(())),
            (Role::Member, "acme/lent", 1, Ok(())),
            (Role::Member, "acme/lent", 2, Err(Refusal::NotPermitted)),
            (Role::Member, "acme/other", 1, hidden.clone()),
            (Role::Member, "acme/removed", 1, hidden.clone()),
            (Role::Admin, "acme/removed", 2, Ok(())),
        ] {
            let catalog = catalog();
            let user = User { role, ..user() };
            let mut run = run();
            run.head.repository = repository.into();
            run.head.user = id(launcher);

            let visible = catalog.visible(&user, Some(run));
            let verdict = visible.and_then(|run| catalog.controls(&user, &run.head));
            assert_eq!(verdict, expected);

            let filter = catalog.runs_of(&user);
            let listed = filter.repositories.is_none_or(|names| names.contains(&repository.into()));
            assert_eq!(listed, expected != hidden);
        }
    }
}
