//! The repository, agent and template that let the demo show a whole run.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, anyhow, ensure};
use postern_application::UseCases;
use postern_catalog_file::CatalogFile;

use super::output::say;

const CATALOG: &str = include_str!("sample.toml");

pub async fn install(cases: &UseCases, data_dir: &Path) -> Result<()> {
    let repository = data_dir.join("sample");
    if !repository.join(".git/refs/heads/main").exists() {
        create(&repository)?;
    }
    let mut text = CATALOG.to_owned();
    if let Err(why) = postern_runner::check_sandbox().await {
        say!("The sample's own two scripts will run with no sandbox, since {why}.");
        text = text.replace("\"bubblewrap\"", "\"none\"");
    }
    let mut sample = CatalogFile::parse(text.as_bytes(), data_dir)
        .map_err(|mistake| anyhow!("{mistake}"))?
        .catalog;
    // The visitor's own default template comes first.
    let theirs = cases
        .catalog
        .get()
        .await?
        .templates
        .iter()
        .any(|found| found.default && found.name != "sample");
    sample.templates.iter_mut().for_each(|template| template.default = !theirs);
    cases.catalog.apply(&sample, false).await??;
    Ok(())
}

fn create(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(
        folder.join("NOTES.md"),
        "# Notes\n\nEach run of the demo adds its request here.\n",
    )?;
    let identity = ["-c", "user.name=Postern", "-c", "user.email=postern@localhost"];
    for args in [
        &["init", "--initial-branch=main"][..],
        &["add", "."],
        &["commit", "--message=Start the notes"],
    ] {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let done = git
            .current_dir(folder)
            .args(identity)
            .args(args)
            .output()
            .context("git is not installed")?;
        ensure!(done.status.success(), "git failed: {}", String::from_utf8_lossy(&done.stderr));
    }
    Ok(())
}
