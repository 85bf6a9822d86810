//! Who sees, launches on and controls what. Access follows the repository's teams.

use crate::{
    access::User,
    catalog::{Catalog, Repository, Template, TemplateStatus},
    id::{RepositoryId, UserId, WorkRequestId},
    runs::{Refusal, Run, RunHead, RunStep, Status, Work},
    text::contains,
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
    pub launcher: Option<UserId>,
    /// Part of [`Run::search_text`], in any case.
    pub text: Option<String>,
}

impl RunFilter {
    pub fn matches(&self, run: &Run) -> bool {
        let head = &run.head;
        let ticket_has =
            |part: &String| head.ticket.as_ref().is_some_and(|own| contains(own, part));
        self.repositories.as_ref().is_none_or(|names| names.contains(&head.repository))
            && self.status.is_none_or(|status| status == head.status)
            && self.request.is_none_or(|request| request == head.request)
            && self.ticket.as_ref().is_none_or(ticket_has)
            && self.launcher.is_none_or(|launcher| launcher == head.user)
            && self.text.as_ref().is_none_or(|part| contains(&run.search_text(), part))
    }

    /// What both filters match. `self` says which repositories a user may see, and nothing else.
    pub fn narrowed_to(self, mut asked: Self) -> Self {
        if let Some(visible) = self.repositories {
            let mut names = asked.repositories.unwrap_or_else(|| visible.clone());
            names.retain(|name| visible.contains(name));
            asked.repositories = Some(names);
        }
        asked
    }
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
            Some(run) if self.can_see_run(user, &run) => Ok(run),
            _ => Err(Refusal::NotFound("run")),
        }
    }

    /// Checks that the user may cancel or retry a run that they can see.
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

    /// Checks that the user may answer the step at which the run waits. Where that step names teams,
    /// even an admin must be in one.
    pub fn may_answer(&self, user: &User, run: &Run) -> Result<(), Refusal> {
        let Some((_, step @ RunStep { work: Work::Human { teams, excludes_launcher, .. }, .. })) =
            run.waiting()
        else {
            return self.controls(user, &run.head);
        };
        if *excludes_launcher && run.head.user == user.id {
            return Err(Refusal::LauncherExcluded);
        }
        if teams.is_empty() {
            return self.controls(user, &run.head);
        }
        if !self.is_named_by(user, step) {
            return Err(Refusal::NotPermitted);
        }
        Ok(())
    }

    /// Whether the run waits for an answer that this user can give, and has not given.
    pub fn waits_for(&self, user: &User, run: &Run) -> bool {
        run.waiting().is_some_and(|(_, step)| !step.approvers.contains(&user.email))
            && self.can_see_run(user, run)
            && self.may_answer(user, run).is_ok()
    }

    fn is_named_by(&self, user: &User, step: &RunStep) -> bool {
        let Work::Human { teams, .. } = &step.work else { return false };
        teams.iter().any(|team| self.is_member(user, team))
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

    /// Those who are to approve a run see it, even if they see nothing else of its repository.
    pub fn can_see_run(&self, user: &User, run: &Run) -> bool {
        if user.is_admin() || run.progress.steps.iter().any(|step| self.is_named_by(user, step)) {
            return true;
        }
        let repository = self.repository(&run.head.repository);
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
        catalog::Name,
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

    #[test]
    fn a_human_step_says_who_answers() {
        let refused = Err(Refusal::NotPermitted);
        for (role, repository, team, launcher, expected) in [
            (Role::Member, "acme/own", None, 2, Ok(())),
            (Role::Member, "acme/lent", None, 2, refused.clone()),
            (Role::Member, "acme/other", Some("ours"), 2, Ok(())),
            (Role::Member, "acme/own", Some("theirs"), 2, refused.clone()),
            (Role::Admin, "acme/own", Some("theirs"), 2, refused.clone()),
            (Role::Admin, "acme/own", Some("ours"), 1, Err(Refusal::LauncherExcluded)),
        ] {
            let user = User { role, ..user() };
            let mut run = run();
            run.head.repository = repository.into();
            run.head.user = id(launcher);
            run.progress.steps[0].work = Work::Human {
                title: "Go?".into(),
                required_approvers: 2,
                teams: Vec::from_iter(team.map(Name::fixed)),
                excludes_launcher: true,
            };
            assert_eq!(catalog().may_answer(&user, &run), expected, "{repository} {team:?}");
            assert_eq!(catalog().waits_for(&user, &run), expected.is_ok());
            run.progress.steps[0].approvers.push(user.email.clone());
            assert!(!catalog().waits_for(&user, &run));
        }
    }

    #[test]
    fn a_filter_never_widens_what_a_user_sees() {
        let asked =
            RunFilter { repositories: Some(vec!["acme/other".into()]), ..RunFilter::default() };
        let filter = catalog().runs_of(&user()).narrowed_to(asked);
        assert_eq!(filter.repositories, Some(Vec::new()));
    }
}
