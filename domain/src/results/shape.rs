//! A value's outline, from which a model can write the paths of `select`.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::text::clip;

const MAX_DEPTH: usize = 5;
const MAX_MEMBERS: usize = 40;
/// serde_json hands over a number that keeps its text as an object with this one key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// All that an outline shows. It is read straight from the JSON, since a large value would take ten
/// times its size as a tree.
enum Shape {
    Simple(&'static str),
    List { first: Box<Shape>, length: usize },
    Object { shown: Vec<(String, Shape)>, more: usize },
}

/// The deepest outline that has at most `max` characters, such as
/// `{total: number, items: [900 of {id: number}]}`.
pub(crate) fn shape_of(json: &RawValue, max: usize) -> String {
    let shape = serde_json::from_str(json.get()).unwrap_or(Shape::Simple("null"));
    let mut deepest_first = (2..=MAX_DEPTH).rev().map(|depth| shape.outline(depth));
    let fitting = deepest_first.find(|outline| outline.chars().count() <= max);
    fitting.unwrap_or_else(|| clip(&shape.outline(1), max).to_owned())
}

impl Shape {
    /// A list is shown by its first item, and takes no level of its own.
    fn outline(&self, depth: usize) -> String {
        match self {
            Self::Simple(word) => (*word).into(),
            Self::List { first, length } => format!("[{length} of {}]", first.outline(depth)),
            Self::Object { .. } if depth == 0 => "object".into(),
            Self::Object { shown, more } => {
                let mut parts = Vec::from_iter(
                    shown.iter().map(|(key, each)| format!("{key}: {}", each.outline(depth - 1))),
                );
                if *more > 0 {
                    parts.push(format!("and {more} more"));
                }
                format!("{{{}}}", parts.join(", "))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor)
    }
}

struct ShapeVisitor;

impl<'de> Visitor<'de> for ShapeVisitor {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Simple("null"))
    }

    fn visit_bool<E>(self, _: bool) -> Result<Shape, E> {
        Ok(Shape::Simple("boolean"))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Shape, E> {
        Ok(Shape::Simple("number"))
    }

    fn visit_u64<E>(self, _: u64) -> Result<Shape, E> {
        Ok(Shape::Simple("number"))
    }

    fn visit_str<E>(self, _: &str) -> Result<Shape, E> {
        Ok(Shape::Simple("text"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Shape, A::Error> {
        let Some(first) = items.next_element()? else { return Ok(Shape::Simple("[]")) };
        let mut length = 1;
        while items.next_element::<IgnoredAny>()?.is_some() {
            length += 1;
        }
        Ok(Shape::List { first, length })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Shape, A::Error> {
        let mut shown: Vec<(String, Shape)> = Vec::new();
        let mut more = 0;
        while let Some(key) = members.next_key()? {
            if shown.len() < MAX_MEMBERS {
                shown.push((key, members.next_value()?));
            } else {
                members.next_value::<IgnoredAny>()?;
                more += 1;
            }
        }
        if matches!(&shown[..], [(key, _)] if key == NUMBER_KEY) {
            return Ok(Shape::Simple("number"));
        }
        Ok(Shape::Object { shown, more })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json, value::to_raw_value};

    use super::*;

    #[test]
    fn a_shape_loses_depth_before_it_is_cut() {
        let value = json!({"items": [{"owner": {"login": "ada"}}, 2], "next": null});
        for (max, expected) in [
            (60, "{items: [2 of {owner: {login: text}}], next: null}"),
            (45, "{items: [2 of {owner: object}], next: null}"),
            (10, "{items: [2"),
        ] {
            assert_eq!(shape_of(&to_raw_value(&value).unwrap(), max), expected);
        }
    }

    #[test]
    fn each_kind_of_value_has_its_word() {
        let wide = Value::from_iter((0..42).map(|number| (number.to_string(), true))).to_string();
        for (json, ending) in [
            ("-1", "number"),
            ("1.50", "number"),
            ("123456789012345678901234567890", "number"),
            ("[[],1]", "[2 of []]"),
            ("{}", "{}"),
            (&wide, "39: boolean, and 2 more}"),
        ] {
            let shape = shape_of(serde_json::from_str(json).unwrap(), 1000);
            assert!(shape.ends_with(ending), "{shape}");
        }
    }
}
