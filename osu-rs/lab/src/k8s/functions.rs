//! Those of Helm's template functions that the chart uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use gotmpl::{Result, Template, TemplateError, Value};

/// Marks an error as the chart's refusal of its values.
pub const REFUSAL: &str = "refused: ";

pub fn register(template: Template) -> Template {
    template
        .func("fail", |args| {
            Err(TemplateError::Exec(format!("{REFUSAL}{}", text(args, 0)?)))
        })
        .func("toJson", |args| Ok(string(&to_json(argument(args, 0)?))))
        .func("toString", |args| Ok(string(text(args, 0)?)))
        .func("int", |args| integer(args, 0).map(Value::Int))
        .func("add", arithmetic(i64::checked_add))
        .func("sub", arithmetic(i64::checked_sub))
        .func("mul", arithmetic(i64::checked_mul))
        .func("div", arithmetic(i64::checked_div))
        .func("mod", arithmetic(i64::checked_rem))
        .func("contains", text_test(|part, whole| whole.contains(part)))
        .func(
            "hasPrefix",
            text_test(|part, whole| whole.starts_with(part)),
        )
        .func("hasSuffix", text_test(|part, whole| whole.ends_with(part)))
        .func("base", |args| {
            Ok(string(
                text(args, 0)?.rsplit('/').next().unwrap_or_default(),
            ))
        })
        .func("replace", |args| {
            Ok(string(
                &text(args, 2)?.replace(text(args, 0)?, text(args, 1)?),
            ))
        })
        .func("trimAll", |args| {
            let unwanted = text(args, 0)?;
            Ok(string(
                text(args, 1)?.trim_matches(|c| unwanted.contains(c)),
            ))
        })
        .func("trunc", |args| {
            let kept = text(args, 1)?.chars().take(integer(args, 0)? as usize);
            Ok(string(&kept.collect::<String>()))
        })
        .func("dict", |args| with_pairs(BTreeMap::new(), args))
        .func("set", |args| match args {
            [Value::Map(map), pair @ ..] => with_pairs((**map).clone(), pair),
            _ => Err(misuse("a map")),
        })
        .func("list", |args| Ok(Value::List(args.into())))
        .func("append", |args| match args {
            [Value::List(items), more @ ..] => Ok(Value::List([items, more].concat().into())),
            _ => Err(misuse("a list")),
        })
        .func("kindIs", |args| match text(args, 0)? {
            "string" => Ok(Value::Bool(argument(args, 1)?.as_str().is_some())),
            _ => Err(misuse("the kind string")),
        })
        .func("hasKey", |args| {
            Ok(Value::Bool(
                argument(args, 0)?.field(text(args, 1)?).is_some(),
            ))
        })
}

fn misuse(expected: &str) -> TemplateError {
    TemplateError::Exec(format!("a template function expected {expected}"))
}

fn argument(args: &[Value], index: usize) -> Result<&Value> {
    args.get(index).ok_or_else(|| misuse("more arguments"))
}

fn text(args: &[Value], index: usize) -> Result<&str> {
    argument(args, index)?
        .as_str()
        .ok_or_else(|| misuse("text"))
}

fn integer(args: &[Value], index: usize) -> Result<i64> {
    let value = argument(args, index)?.as_int();
    value.ok_or_else(|| misuse("an integer"))
}

fn string(text: &str) -> Value {
    Value::String(text.into())
}

fn arithmetic(operation: fn(i64, i64) -> Option<i64>) -> impl Fn(&[Value]) -> Result<Value> {
    move |args| {
        let result = (1..args.len()).try_fold(integer(args, 0)?, |left, index| {
            operation(left, integer(args, index)?).ok_or_else(|| misuse("numbers in range"))
        });
        result.map(Value::Int)
    }
}

fn text_test(test: fn(&str, &str) -> bool) -> impl Fn(&[Value]) -> Result<Value> {
    move |args| Ok(Value::Bool(test(text(args, 0)?, text(args, 1)?)))
}

fn with_pairs(mut map: BTreeMap<Arc<str>, Value>, pairs: &[Value]) -> Result<Value> {
    for pair in pairs.chunks(2) {
        map.insert(text(pair, 0)?.into(), argument(pair, 1)?.clone());
    }
    Ok(Value::Map(Arc::new(map)))
}

/// JSON that is also YAML, which allows fewer characters to stand unescaped.
fn to_json(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Nil => "null".to_owned(),
        Value::String(text) => quoted(text),
        Value::List(items) => format!("[{}]", joined(items.iter().map(to_json).collect())),
        Value::Map(map) => {
            let entry =
                |(key, value): (&Arc<str>, _)| format!("{}: {}", quoted(key), to_json(value));
            format!("{{{}}}", joined(map.iter().map(entry).collect()))
        }
        scalar => scalar.to_string(),
    }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' | '\u{10000}'.. => c.to_string(),
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
