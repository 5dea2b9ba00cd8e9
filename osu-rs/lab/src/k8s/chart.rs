//! Runs the chart's templates as Helm would, so that there is one description of a job.

use anyhow::{Context, Result};
use gotmpl::{Template, TemplateError};
use serde_json::{Value, json};

use super::functions;
use crate::error::Usage;

macro_rules! chart_file {
    ($name:literal) => {
        include_str!(concat!("../../chart/", $name))
    };
}

pub const DEFAULT_VALUES: &str = chart_file!("values.yaml");
pub const VALUES_SCHEMA: &str = chart_file!("values.schema.json");

pub fn mpijob(name: &str, values: &Value) -> Result<Value> {
    let mut objects = evaluate(chart_file!("templates/mpijob.yaml"), name, values)?;
    objects.pop().context("the chart gave no MPIJob")
}

/// The SCC and what grants it; nothing unless the values ask for them.
pub fn openshift_access(values: &Value) -> Result<Vec<Value>> {
    evaluate(chart_file!("templates/openshift.yaml"), "", values)
}

fn evaluate(template: &str, name: &str, values: &Value) -> Result<Vec<Value>> {
    let data = json!({
        "Release": {"Name": name},
        "Values": values,
        "Files": {"launch.sh": chart_file!("launch.sh")},
    });
    let yaml = functions::register(Template::new("chart"))
        .parse(chart_file!("templates/_checks.tpl"))?
        .parse(chart_file!("templates/_pod.tpl"))?
        .parse(template)?
        .execute_to_string(&gotmpl::to_value(&data)?)
        .map_err(|error| match error {
            TemplateError::Exec(text) if text.contains(functions::REFUSAL) => {
                let (_, reason) = text.split_once(functions::REFUSAL).unwrap_or_default();
                Usage(reason.to_owned()).into()
            }
            error => anyhow::Error::new(error),
        })?;
    Ok(serde_saphyr::from_multiple(&yaml)?)
}
