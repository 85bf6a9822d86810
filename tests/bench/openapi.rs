//! How a large API description loads, and how well its tools are found.

use std::{error::Error, sync::Arc, time::Instant};

use postern_domain::tools::{Listing, SearchIndex};
use serde_json::Value;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: openapi api.github.com.json")?;
    let began = Instant::now();
    let api = postern_integrations::read_description(&std::fs::read(path)?, "github")?;
    let tools = api.definitions.len();
    let all = api.definitions.len() + api.skipped.len();
    let index =
        SearchIndex::new(vec![Arc::new(Listing::new("github", &api.version, api.definitions))]);
    println!(
        "{tools} of {all} operations are tools, loaded and indexed in {:.2?}",
        began.elapsed()
    );
    api.skipped.iter().for_each(|why| println!("  skipped {why}"));
    let status = std::fs::read_to_string("/proc/self/status")?;
    println!(
        "peak RSS: {}",
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default().trim()
    );

    let sets: Value = serde_json::from_str(include_str!("search-tasks.json"))?;
    let mut times = Vec::new();
    for (set, wording) in
        [("first", "query"), ("held-out", "query"), ("first", "task"), ("held-out", "task")]
    {
        let tasks = sets[set].as_array().ok_or("no tasks")?;
        let mut hits = 0;
        for task in tasks {
            let query = task[wording].as_str().ok_or("a task has no text")?;
            for _ in 0..10 {
                let began = Instant::now();
                std::hint::black_box(index.search(query));
                times.push(began.elapsed());
            }
            let mut ids = task["tools"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let found = index.search(query);
            hits += usize::from(
                ids.any(|id| found.iter().take(5).any(|(_, tool)| is_of(&tool.name, id))),
            );
        }
        println!(
            "{set} set, searched by its {wording}: the right tool is in the first five for {hits} of {}",
            tasks.len()
        );
    }
    times.sort();
    println!(
        "search: median {:.2?}, p99 {:.2?}",
        times[times.len() / 2],
        times[times.len() * 99 / 100]
    );
    Ok(())
}

/// A name that would be too long keeps 48 characters of its operation's id.
fn is_of(name: &str, id: &str) -> bool {
    let id = id.replace('/', "_");
    id == name || (id.len() > 57 && name.len() == 57 && id.starts_with(&name[..48]))
}
