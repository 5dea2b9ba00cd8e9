//! The chart's values: its defaults, users' files over them, and the chart's schema.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{chart, items_at};
use crate::error::Usage;

const LARGEST_FILE: u64 = 1 << 20;

pub fn defaults() -> Value {
    serde_saphyr::from_str(chart::DEFAULT_VALUES).expect("the chart's values are YAML")
}

/// Reads a Helm values file and checks it.
pub fn read(path: &Path) -> Result<Value, Usage> {
    let refusal = |reason: String| Usage(format!("{}: {reason}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| refusal(error.to_string()))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(refusal("a values file may hold at most 1 MiB".to_owned()));
    }
    // Unlike `from_slice`, this decodes UTF-16.
    let values: Option<Value> = serde_saphyr::from_reader(bytes.as_slice())
        .map_err(|error| refusal(error.without_snippet().to_string()))?;
    let values = values.unwrap_or_else(|| serde_json::json!({}));
    check(&values).map_err(|Usage(reason)| refusal(reason))?;
    Ok(values)
}

/// As in Helm, maps are merged and everything else is replaced.
pub fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}

pub fn check(values: &Value) -> Result<(), Usage> {
    let schema = serde_json::from_str(chart::VALUES_SCHEMA).expect("the chart's schema is JSON");
    check_against(&schema, "the values", values).map_err(Usage)
}

/// Knows the few keywords of JSON Schema that the chart's schema uses.
fn check_against(schema: &Value, place: &str, value: &Value) -> Result<(), String> {
    let refuse = |expected: String| Err(format!("{place} must be {expected}, not {value}"));
    let choices = items_at(schema, "/enum");
    if !choices.is_empty() && !choices.contains(value) {
        return refuse(format!("one of {}", words(choices, ", ")));
    }
    let types = match &schema["type"] {
        one @ Value::String(_) => std::slice::from_ref(one),
        _ => items_at(schema, "/type"),
    };
    if !types.is_empty() && !types.iter().any(|name| name == type_of(value)) {
        let needs_quotes = types[0] == "string" && (value.is_number() || value.is_boolean());
        let hint = if needs_quotes { " (in quotes)" } else { "" };
        return refuse(format!("of type {}{hint}", words(types, " or ")));
    }
    let bound = |name: &str| schema[name].as_f64();
    if let (Some(low), Some(high), Some(number)) =
        (bound("minimum"), bound("maximum"), value.as_f64())
        && !(low..=high).contains(&number)
    {
        return refuse(format!("from {low} to {high}"));
    }
    for item in value.as_array().into_iter().flatten() {
        check_against(&schema["items"], &format!("each of {place}"), item)?;
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        match schema["properties"].get(key) {
            Some(schema) => check_against(schema, key, item)?,
            None if schema["additionalProperties"] == false => {
                return Err(format!("the chart has no value named {key:?}"));
            }
            None => check_against(
                &schema["additionalProperties"],
                &format!("{place}.{key}"),
                item,
            )?,
        }
    }
    Ok(())
}

fn words(names: &[Value], separator: &str) -> String {
    let names: Vec<_> = names.iter().filter_map(Value::as_str).collect();
    names.join(separator)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
