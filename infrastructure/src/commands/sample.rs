//! The repository, agent and template that let the demo show a whole run.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, anyhow, ensure};
use postern_application::UseCases;
use postern_catalog_file::CatalogFile;

use super::output::say;

const CATALOG: &str = include_str!("sample.toml");
const NOTES: &str = "# Notes\n\nEach run of the demo adds its request here.\n";

/// Creates the sample repository unless it exists, and adds the sample's entries to the catalog.
pub async fn install(cases: &UseCases, data_dir: &Path) -> Result<()> {
    let repository = data_dir.join("sample");
    if !repository.join(".git/refs/heads/main").exists() {
        create_repository(&repository)?;
    }
    let mut text = CATALOG.to_owned();
    if let Err(why) = postern_sandbox::check_sandbox().await {
        say!("The sample's own two scripts will run with no sandbox, since {why}.");
        text = text.replace("\"bubblewrap\"", "\"none\"");
    }
    let file =
        CatalogFile::parse(text.as_bytes(), data_dir).map_err(|mistake| anyhow!("{mistake}"))?;
    let mut sample = file.catalog;

    // A default template that the user has declared stays the default.
    let stored = cases.catalog.get().await?;
    let has_other_default =
        stored.templates.iter().any(|template| template.default && template.name != "sample");
    for template in &mut sample.templates {
        template.default = !has_other_default;
    }
    let prune = false;
    cases.catalog.apply(&sample, prune).await?;
    Ok(())
}

fn create_repository(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("NOTES.md"), NOTES)?;
    git(folder, &["init", "--initial-branch=main"])?;
    git(folder, &["add", "."])?;
    git(folder, &["commit", "--message=Start the notes"])
}

/// Runs git in `folder`, with no variable of the environment but `PATH`.
fn git(folder: &Path, args: &[&str]) -> Result<()> {
    let mut command = Command::new("git");
    command.env_clear();
    if let Some(path) = std::env::var_os("PATH") {
        command.env("PATH", path);
    }
    command.current_dir(folder);
    command.args(["-c", "user.name=Postern", "-c", "user.email=postern@localhost"]);
    command.args(args);
    let output = command.output().context("git is not installed")?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
