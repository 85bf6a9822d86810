//! `postern apply`.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use postern_application::UseCases;
use postern_catalog_file::{CatalogFile, MAX_FILE_BYTES};
use postern_domain::{access::Admin, catalog::Resolver};

use super::output::say;

pub async fn run(cases: &UseCases, path: &Path, prune: bool) -> Result<()> {
    let (shown, mut bytes) = (path.display(), Vec::new());
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let length = read.with_context(|| format!("cannot read {shown}"))?;
    ensure!(length as u64 <= MAX_FILE_BYTES, "{shown} is over the limit of 4 MiB");

    let refused = |mistake| anyhow!("{shown}:{mistake}\nNothing was applied.");
    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().unwrap_or(&absolute).canonicalize()?;
    let file = CatalogFile::parse(&bytes, &folder).map_err(refused)?;
    let changes = cases
        .administer
        .apply(&Admin::CONSOLE, &file.catalog, prune)
        .await?
        .map_err(|problem| refused(file.place(&problem)))?;
    if changes.is_empty() {
        say!("Nothing changed.");
    }
    for change in changes {
        say!("{change}");
    }
    for integration in &file.catalog.integrations {
        let (name, Some(path)) = (integration.name.as_str(), integration.openapi_file()) else {
            continue;
        };
        let read = std::fs::read(path)
            .map_err(|error| format!("{path} cannot be read ({})", error.kind()));
        let placed = |api: postern_domain::openapi::Api| match integration
            .target(Resolver::new(&|_| Some(String::new())))
        {
            Ok(target) if target.base_url.is_none() => {
                api.base(&target).map(|_| api).map_err(String::from)
            }
            _ => Ok(api),
        };
        match read
            .and_then(|bytes| postern_integrations::read_description(&bytes, name))
            .and_then(placed)
        {
            Ok(api) => {
                say!("{name} has {} tools", api.definitions.len());
                api.skipped.iter().for_each(|why| eprintln!("warning: `{name}` skips {why}."));
            }
            Err(why) => eprintln!("warning: `{name}` is stored but offers no tools: {why}."),
        }
    }
    Ok(())
}
