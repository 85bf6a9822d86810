//! Commands with their arguments and flags, and settings with their defaults.

use super::{has_words, recording};
use crate::support::Installation;

/// Each paragraph of the recording is a usage line, followed by that command's flags.
#[test]
fn every_command_and_flag_is_still_there() {
    let installation = Installation::empty();
    for paragraph in recording("commands.txt").split("\n\n") {
        let mut lines = paragraph.lines();
        let recorded_usage = lines.next().unwrap();
        let help = help_of(&installation, recorded_usage);

        let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
        assert!(takes_the_same(usage, recorded_usage), "`{recorded_usage}` is now `{usage}`");

        let options = options_of(&help);
        for flag in lines {
            let kept = options.iter().any(|option| is_same_flag(option, flag));
            assert!(kept, "`{recorded_usage}` has lost `{}`:\n{help}", flag.trim());
        }
    }
}

#[test]
fn every_setting_is_still_there_with_its_default() {
    let installation = Installation::empty();
    let listed = installation.run(&["settings", "list"]).success();
    for setting in recording("settings.txt").lines() {
        let kept = listed.lines().any(|line| line.trim() == setting);
        assert!(kept, "`{setting}` is lost:\n{listed}");

        let (key, default) = setting.split_once(" =").unwrap();
        installation.set(key, default.trim());
    }
}

fn help_of(installation: &Installation, usage: &str) -> String {
    let after_program = usage.split_whitespace().skip(2);
    let mut args: Vec<&str> =
        after_program.take_while(|word| !word.starts_with(['[', '<'])).collect();
    args.push("--help");
    installation.run(&args).success()
}

/// A command may have gained optional arguments after the ones that it had.
fn takes_the_same(usage: &str, recorded: &str) -> bool {
    let now = without_options(usage);
    let earlier = without_options(recorded);
    let added = now.strip_prefix(earlier.as_slice());
    added.is_some_and(|arguments| arguments.iter().all(|argument| argument.starts_with('[')))
}

/// A command's first flag puts `[OPTIONS]` in its usage line.
fn without_options(usage: &str) -> Vec<&str> {
    usage.split_whitespace().filter(|word| *word != "[OPTIONS]").collect()
}

/// Each entry under `Options:`, joined into one line.
fn options_of(help: &str) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    for line in help.lines().skip_while(|line| *line != "Options:") {
        if line.trim_start().starts_with('-') {
            options.push(line.to_owned());
        } else if let Some(option) = options.last_mut() {
            option.push_str(line);
        }
    }
    options
}

/// An entry begins with its flag, or with a short form and then its flag.
fn is_same_flag(option: &str, recorded: &str) -> bool {
    let name = recorded.split_whitespace().next().unwrap();
    let named = option.split_whitespace().take(2).any(|word| word == name);
    named && has_words(option, recorded)
}
