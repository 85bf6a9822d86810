//! `postern user` and `postern key`

use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, anyhow, ensure};
use postern_application::UseCases;
use postern_domain::{
    access::{Access, Admin, Email, KeyRequest, Role, UserChange},
    id::ApiKeyId,
    secret::Secret,
};
use serde_json::{Value, json};

use super::output::{ALL, say};
use crate::cli::{KeyCommand, UserCommand};

pub async fn user(cases: &UseCases, command: UserCommand) -> Result<()> {
    let (accounts, by) = (&cases.accounts, &Admin::CONSOLE);
    let change =
        async |email: &str, change| anyhow::Ok(accounts.change(by, &parse(email)?, change).await??);
    match command {
        UserCommand::Add { email, admin, password_stdin } => {
            let (email, role) = (parse(&email)?, if admin { Role::Admin } else { Role::Member });
            let password = password_stdin.then(read_password).transpose()?;
            let user = accounts.add(by, email, role, password.as_ref()).await??;
            say!("{} is active{}.", user.email, if user.is_admin() { ", as an admin" } else { "" });
        }
        UserCommand::List => {
            let catalog = cases.catalog.get().await?;
            for user in accounts.list(by, "", ALL).await? {
                let teams =
                    catalog.teams.iter().filter(|team| catalog.is_member(&user, &team.slug));
                let teams: Vec<_> = teams.map(|team| team.slug.as_str()).collect();
                say!(
                    "{}\t{}\t{}\t{}",
                    user.email,
                    word(json!(user.status)),
                    word(json!(user.role)),
                    teams.join(",")
                );
            }
        }
        UserCommand::Approve { email } => {
            say!("{} is active.", change(&email, UserChange::Approve).await?.email)
        }
        UserCommand::Promote { email } => {
            say!("{} is an admin.", change(&email, UserChange::Promote).await?.email)
        }
        UserCommand::Demote { email } => {
            say!("{} is a member.", change(&email, UserChange::Demote).await?.email)
        }
        UserCommand::Deactivate { email } => {
            say!(
                "{} is deactivated. Their sessions, keys, grants and connections have ended.",
                change(&email, UserChange::Deactivate).await?.email
            );
        }
        UserCommand::Teams { email, teams } => {
            accounts.set_teams(by, &parse(&email)?, &teams).await??;
            say!(
                "{email} is in {}.",
                if teams.is_empty() { "no team".into() } else { teams.join(", ") }
            );
        }
    }
    Ok(())
}

pub async fn key(cases: &UseCases, command: KeyCommand) -> Result<()> {
    let (accounts, by) = (&cases.accounts, &Admin::CONSOLE);
    match command {
        KeyCommand::Create { email, write, name, days } => {
            let request =
                KeyRequest { name, access: if write { Access::Write } else { Access::Read }, days };
            say!("{}", accounts.create_key(by, &parse(&email)?, &request).await??.expose());
        }
        KeyCommand::List { email } => {
            for key in accounts.keys(by, &parse(&email)?).await?? {
                let expiry = key
                    .expires_at
                    .map_or("no expiry".into(), |at| format!("until {}", at.date_naive()));
                say!("{}\t{}\t{expiry}\t{}", key.id, word(json!(key.access)), key.name);
            }
        }
        KeyCommand::Revoke { email, id } => {
            let unknown =
                || format!("{email} has no such key. `postern key list {email}` shows their ids");
            let id = id.parse().ok().map(ApiKeyId).with_context(unknown)?;
            ensure!(accounts.revoke_key(by, &parse(&email)?, id).await??, unknown());
            say!("The key is revoked.");
        }
    }
    Ok(())
}

fn word(value: Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn parse(email: &str) -> Result<Email> {
    email.parse().map_err(|why| anyhow!("{why}"))
}

fn read_password() -> Result<Secret> {
    let line = if stdin().is_terminal() {
        rpassword::prompt_password("Password: ")
    } else {
        stdin().lines().next().unwrap_or_else(|| Ok(String::new()))
    };
    Ok(Secret::new(line.context("cannot read the password")?))
}
