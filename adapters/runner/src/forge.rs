//! Draft pull requests on GitHub, GitLab and Gitea.

use std::{slice, sync::Arc, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use postern_application::Result;
use postern_domain::{
    address::Obstacle,
    catalog::{BranchName, Forge},
    network::Network,
    runs::Proposal,
    secret::Secret,
    text::clean_name,
};
use reqwest::{Certificate, Client, Proxy, RequestBuilder, StatusCode, redirect::Policy};
use serde_json::{Value, json};
use url::Url;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How much of a forge's error message is quoted in a step's failure.
const MAX_QUOTED_ERROR_CHARS: usize = 500;

/// A client for the pull requests of one repository.
pub(crate) struct ForgeApi<'a> {
    forge: Forge,
    location: ApiLocation<'a>,
    token: Option<&'a Secret>,
    http: Client,
}

/// Where a repository is in its forge's API.
#[derive(Debug, PartialEq, Eq)]
struct ApiLocation<'a> {
    owner: &'a str,
    pulls_url: String,
}

pub(crate) struct ForgeError {
    pub message: String,
    /// Whether the forge was away or busy, rather than against it.
    pub may_pass: bool,
}

struct Reply {
    status: StatusCode,
    /// The body is `null` if it was not JSON.
    body: Value,
}

impl<'a> ForgeApi<'a> {
    pub fn new(
        forge: Forge,
        repository: &'a Url,
        token: Option<&'a Secret>,
        network: &Arc<Network>,
    ) -> Result<Self, String> {
        let location = locate(forge, repository).ok_or("The repository's URL names no owner.")?;
        let routes = Arc::clone(network);
        let proxy = Proxy::custom(move |url| routes.proxy_for(url).cloned());
        let certificates = network.trust().certificates.iter();
        let authorities = certificates.filter_map(|der| Certificate::from_der(der).ok());
        let http = Client::builder()
            .proxy(proxy)
            .tls_certs_merge(authorities)
            .user_agent("postern")
            .redirect(Policy::none())
            .timeout(REQUEST_TIMEOUT)
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self { forge, location, token, http })
    }

    /// Returns the number of the branch's pull request, which is opened unless it exists already,
    /// in any state.
    pub async fn find_or_open_draft(
        &self,
        proposal: &Proposal,
        base: &BranchName,
    ) -> Result<u64, ForgeError> {
        if let Some(number) = self.find(&proposal.branch, base).await? {
            return Ok(number);
        }
        self.open_draft(proposal, base).await
    }

    async fn find(
        &self,
        branch: &BranchName,
        base: &BranchName,
    ) -> Result<Option<u64>, ForgeError> {
        let pulls_url = &self.location.pulls_url;
        let request = match self.forge {
            Forge::Github => {
                let head = format!("{}:{branch}", self.location.owner);
                self.http.get(pulls_url).query(&[("head", head.as_str()), ("state", "all")])
            }
            Forge::Gitlab => self
                .http
                .get(pulls_url)
                .query(&[("source_branch", branch.as_str()), ("state", "all")]),
            Forge::Gitea => {
                let escaped_base = base.as_str().replace('/', "%2F");
                self.http.get(format!("{pulls_url}/{escaped_base}/{branch}"))
            }
        };
        let reply = self.send(request).await?;
        if !reply.status.is_success() && reply.status != StatusCode::NOT_FOUND {
            return Err(refusal(&reply));
        }
        // GitHub and GitLab answer with a list, and Gitea with a single one. GitLab also lists those from
        // anyone's fork that has a branch of this name.
        let found = reply.body.as_array().map_or(slice::from_ref(&reply.body), Vec::as_slice);
        let own = found.iter().find(|each| each["source_project_id"] == each["target_project_id"]);
        Ok(own.and_then(|pull_request| self.number_of(pull_request)))
    }

    async fn open_draft(&self, proposal: &Proposal, base: &BranchName) -> Result<u64, ForgeError> {
        let Proposal { branch, title, body, .. } = proposal;
        // GitLab and Gitea know a draft by its title.
        let draft = match self.forge {
            Forge::Github => {
                json!({"title": title, "draft": true, "head": branch, "base": base, "body": body})
            }
            Forge::Gitea => {
                json!({"title": format!("WIP: {title}"), "head": branch, "base": base, "body": body})
            }
            Forge::Gitlab => json!({
                "title": format!("Draft: {title}"),
                "source_branch": branch,
                "target_branch": base,
                "description": body,
            }),
        };
        let request = self.http.post(&self.location.pulls_url).json(&draft);
        let reply = self.send(request).await?;
        self.number_of(&reply.body).ok_or_else(|| refusal(&reply))
    }

    fn number_of(&self, pull_request: &Value) -> Option<u64> {
        pull_request[if self.forge == Forge::Gitlab { "iid" } else { "number" }].as_u64()
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Reply, ForgeError> {
        if let Some(token) = self.token {
            request = request.bearer_auth(token.expose());
        }
        if self.forge == Forge::Github {
            request = request
                .header("accept", "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28");
        }
        let response = request.send().await.map_err(not_answered)?;
        let status = response.status();
        let body = response.json::<Value>().await.unwrap_or_default();
        Ok(Reply { status, body })
    }
}

/// reqwest's own text does not say why it could not connect.
fn not_answered(error: reqwest::Error) -> ForgeError {
    let obstacle = error.is_connect().then(|| Obstacle::of(&error));
    let message = match obstacle {
        Some(obstacle) => format!("The forge did not answer: {obstacle}. {}", obstacle.remedy()),
        None => format!("The forge did not answer: {error}."),
    };
    ForgeError { message, may_pass: true }
}

fn refusal(reply: &Reply) -> ForgeError {
    let reason = reason_in(&reply.body).unwrap_or_default();
    let message = format!(
        "The branch is pushed, but the forge answered {} for its pull request. {}",
        reply.status,
        clean_name(&reason, MAX_QUOTED_ERROR_CHARS)
    );
    let may_pass = reply.status.is_server_error() || reply.status == StatusCode::TOO_MANY_REQUESTS;
    ForgeError { message, may_pass }
}

/// GitLab's `message` may be a list, or have a list for each field that is at fault. For a token's
/// scopes it has an OAuth error instead.
fn reason_in(body: &Value) -> Option<String> {
    let first = |value: &Value| value.as_str().or(value[0].as_str()).map(str::to_owned);
    if let Some((field, faults)) =
        body["message"].as_object().and_then(|fields| fields.iter().next())
    {
        return Some(format!("{field} {}", first(faults)?));
    }
    let places = [
        &body["errors"][0]["message"],
        &body["message"],
        &body["error_description"],
        &body["error"],
    ];
    places.into_iter().find_map(first)
}

/// Works out the API's location from a repository's URL, whose path ends in `/owner/name`.
fn locate(forge: Forge, repository: &Url) -> Option<ApiLocation<'_>> {
    let path = repository.path().trim_end_matches('/').trim_end_matches(".git");
    let (owner_path, name) = path.rsplit_once('/')?;
    let (path_prefix, owner) = owner_path.rsplit_once('/')?;
    let origin = repository.origin().ascii_serialization();
    let host = repository.host_str()?;
    let is_hosted_by_github = host == "github.com" || host.ends_with(".ghe.com");
    let api_url = match forge {
        Forge::Github if is_hosted_by_github => format!("https://api.{host}"),
        Forge::Github => format!("{origin}/api/v3"),
        Forge::Gitea => format!("{origin}{path_prefix}/api/v1"),
        // Groups nest, so the whole path names the project.
        Forge::Gitlab => {
            let project = utf8_percent_encode(path.trim_start_matches('/'), NON_ALPHANUMERIC);
            let pulls_url = format!("{origin}/api/v4/projects/{project}/merge_requests");
            return Some(ApiLocation { owner, pulls_url });
        }
    };
    Some(ApiLocation { owner, pulls_url: format!("{api_url}/repos/{owner}/{name}/pulls") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_api() {
        for (forge, url, api) in [
            (Forge::Github, "https://github.com/o/r.git", "https://api.github.com"),
            (Forge::Github, "https://acme.ghe.com/o/r", "https://api.acme.ghe.com"),
            (Forge::Github, "https://git.example.test/o/r/", "https://git.example.test/api/v3"),
            (Forge::Gitea, "http://localhost:3000/git/o/r.git", "http://localhost:3000/git/api/v1"),
        ] {
            let expected = ApiLocation { owner: "o", pulls_url: format!("{api}/repos/o/r/pulls") };
            assert_eq!(locate(forge, &url.parse().unwrap()), Some(expected));
        }
    }

    #[test]
    fn a_gitlab_project_is_named_with_all_its_groups() {
        let url = "https://gitlab.com/acme/web/app.git".parse().unwrap();
        assert_eq!(
            locate(Forge::Gitlab, &url).unwrap().pulls_url,
            "https://gitlab.com/api/v4/projects/acme%2Fweb%2Fapp/merge_requests"
        );
    }
}
