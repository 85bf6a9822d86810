//! Seeded input for parsers. Noise alone stops at the first check, so most of it is sound input, damaged.

use proptest::{prelude::*, sample::Index, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

/// The same `count` values on every run.
pub fn samples<S: Strategy>(count: usize, strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

pub fn text() -> impl Strategy<Value = String> {
    let awkward = [
        "",
        "\0",
        "..",
        "%",
        "${",
        "{a}",
        "#/",
        "é",
        "\u{202E}",
        "https://[",
        "http://a:99999/",
        "-1",
        "1e999",
        "a@b",
    ];
    prop_oneof![
        prop::sample::select(awkward.to_vec()).prop_map(String::from),
        ".{0,12}",
        "[ -~]{0,40}"
    ]
}

pub fn json() -> impl Strategy<Value = Value> {
    let extreme = vec![
        json!(null),
        json!(true),
        json!(0),
        json!(-1),
        json!(u64::MAX),
        json!(i64::MIN),
        json!(u32::MAX),
        json!(1e308),
        json!(0.5),
    ];
    prop_oneof![prop::sample::select(extreme), text().prop_map(Value::from)].prop_recursive(
        3,
        12,
        3,
        |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..3).prop_map(Value::from_iter),
            ]
        },
    )
}

/// `sound`, with one to three of its parts replaced.
pub fn damaged_json(sound: Value) -> impl Strategy<Value = Value> {
    prop::collection::vec((any::<Index>(), json()), 1..=3).prop_map(move |damage| {
        let mut whole = sound.clone();
        for (index, part) in damage {
            let places = pointers(&whole, String::new());
            *whole.pointer_mut(index.get::<String>(&places)).unwrap() = part;
        }
        whole
    })
}

/// `sound`, with one to three runs of its bytes replaced.
pub fn damaged_bytes(sound: impl Into<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let sound = sound.into();
    let part = prop_oneof![text().prop_map(Vec::from), any::<[u8; 1]>().prop_map(Vec::from)];
    prop::collection::vec((any::<Index>(), 0..8usize, part), 1..=3).prop_map(move |damage| {
        let mut whole = sound.clone();
        for (index, length, part) in damage {
            let start = index.index(whole.len() + 1);
            whole.splice(start..whole.len().min(start + length), part);
        }
        whole
    })
}

fn pointers(value: &Value, here: String) -> Vec<String> {
    let below: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(place, item)| (place.to_string(), item)).collect()
        }
        Value::Object(map) => map
            .iter()
            .map(|(key, item)| (key.replace('~', "~0").replace('/', "~1"), item))
            .collect(),
        _ => Vec::new(),
    };
    below
        .into_iter()
        .flat_map(|(key, item)| pointers(item, format!("{here}/{key}")))
        .chain([here.clone()])
        .collect()
}
