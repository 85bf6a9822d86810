//! What must hold of each parser that we wrote, whatever its input. None may panic, either.
//!
//! `scripts/fuzz` searches for input that breaks one. The ordinary tests run each on its seeds.

mod direct;

use std::path::Path;

use postern_catalog_file::CatalogFile;
use postern_domain::{
    calls::{BatchReply, ExecutionResult},
    catalog::{Catalog, Resolver},
    json::{compact, parse_leniently},
    sandbox::AllowedHosts,
    scim::{Patch, Query, ResourceType},
    text::clean_data,
    tools::{FieldPath, Listing, ToolOutput, UpstreamReply},
};
use serde_json::{Value, json};

pub struct Target {
    /// Also the name of its folder of seeds.
    pub name: &'static str,
    pub check: fn(&[u8]),
}

pub const ALL: [Target; 6] = [
    Target { name: "direct", check: direct::check },
    Target { name: "openapi", check: openapi },
    Target { name: "client-file", check: client_file },
    Target { name: "select", check: select },
    Target { name: "scim", check: scim },
    Target { name: "proxy", check: proxy },
];

/// Whatever a description says, its tools' requests stay under the API's base.
fn openapi(input: &[u8]) {
    let Ok(mut api) = postern_integrations::read_description(input, "api") else { return };
    let base = "https://api.test/v1".parse().unwrap();
    for value in [json!("../a b"), json!([1, "é"]), json!({"a": {"b": null}})] {
        let names = ["id", "q", "body"].into_iter();
        let arguments = names.map(|name| (name.into(), value.clone())).collect();
        for operation in api.operations.values() {
            if let Ok(request) = operation.request(&base, &arguments, &[]) {
                let path = format!("{}/", request.url.path());
                assert_eq!(request.url.origin(), base.origin());
                assert!(path.starts_with("/v1/"), "{}", request.url);
            }
        }
    }
    for tool in Listing::new("api", "1", std::mem::take(&mut api.definitions)).tools() {
        let _ = tool.schema.check(Default::default());
    }
}

/// A client's file is taken, or refused with one of its own lines.
fn client_file(input: &[u8]) {
    let file = match CatalogFile::parse(input, Path::new("/srv")) {
        Ok(file) => file,
        Err(mistake) => {
            return assert!((1..=input.len() + 1).contains(&mistake.line), "{mistake:?}");
        }
    };
    match Catalog::default().apply(&file.catalog, false) {
        Ok((catalog, _)) => {
            for integration in &catalog.integrations {
                let _ = integration.target(Resolver::new(&|_| Some("x".into())));
            }
        }
        Err(problem) => assert!(file.place(&problem).line >= 1),
    }
}

/// The first line has paths, between commas, and the rest is a tool's text.
fn select(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (paths, text) = input.split_once('\n').unwrap_or(("", &input));
    let paths = paths.split(',').filter_map(|path| FieldPath::try_from(path.to_owned()).ok());
    let paths = Vec::from_iter(paths);

    // serde_json takes keys of this form for its own.
    if let Some(compact) = compact(text).filter(|json| !json.contains("$serde_json")) {
        assert_eq!(compact.parse::<Value>().ok(), parse_leniently::<Value>(text));
    }
    let reply = || UpstreamReply { texts: vec![text.into()], ..UpstreamReply::default() };
    let output = ToolOutput::from_upstream(reply(), None).unwrap();
    let written = output.value().to_string();
    assert_eq!(clean_data(&written), written);

    let selected = output.select(&paths);
    assert_eq!(selected.clone().select(&paths), selected);
    let _ = ToolOutput::from_upstream(reply(), Some(&paths));
    let result = ExecutionResult { tool: "a".into(), integration: None, outcome: Ok(selected) };
    BatchReply::new(vec![result]).finish(&Default::default());
}

/// The input is tried as a filter, and as the path of a patch, which may hold one.
fn scim(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let resource = json!({
        "id": "1", "userName": "ada", "displayName": "Ada", "active": true,
        "name": {"givenName": "Ada"},
        "emails": [{"value": "ada@example.test", "type": "work", "primary": true}],
        "members": [{"value": "2"}],
        "meta": {"lastModified": "2027-01-01T00:00:00Z"},
    });
    for kind in [ResourceType::User, ResourceType::Group] {
        let filter = |text: &str| Query::parse(&json!({"filter": text})).ok()?.filter(kind).ok()?;
        if let Some(plain) = filter(&text)
            && let Some(negated) = filter(&format!("not ({text})"))
        {
            assert_ne!(plain.matches(&resource), negated.matches(&resource));
        }
        for op in ["add", "replace", "remove"] {
            let request = json!({
                "schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"],
                "Operations": [{"op": op, "path": text, "value": "x"}],
            });
            if let Ok(patch) = Patch::parse(kind, &request) {
                let _ = patch.apply(resource.clone());
            }
        }
    }
}

/// The input is the target of a request to a sandbox's proxy, and also an entry of `network`.
fn proxy(input: &[u8]) {
    let entry = json!([String::from_utf8_lossy(input)]);
    if let Ok(hosts) = serde_json::from_value::<AllowedHosts>(entry) {
        assert_eq!(serde_json::from_value::<AllowedHosts>(json!(hosts)).ok(), Some(hosts));
    }

    let Ok(uri) = http::Uri::try_from(input) else { return };
    let listed = json!(["api.example.test", "*.files.example.test:8443", "10.0.0.5:443"]);
    let allowed: AllowedHosts = serde_json::from_value(listed).unwrap();
    for method in [http::Method::CONNECT, http::Method::GET] {
        let Some(destination) = postern_sandbox::destination_of(&method, &uri) else { continue };
        if allowed.check(&destination).is_err() {
            continue;
        }
        let dialled = destination.to_string();
        let exact =
            ["api.example.test:80", "api.example.test:443", "10.0.0.5:443", "[::ffff:a00:5]:443"];
        assert!(exact.contains(&&*dialled) || dialled.ends_with(".files.example.test:8443"));
    }
}
