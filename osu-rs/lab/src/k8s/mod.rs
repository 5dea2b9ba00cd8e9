//! `osu-lab k8s`: benchmark jobs for Kubernetes, made from the Helm chart in `k8s/chart`.

mod chart;
mod functions;
mod options;
mod plain;
mod run;
mod values;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::{Subcommand, ValueEnum};
use options::JobOptions;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print a job's manifests, for `kubectl apply -f -`
    Render(RenderArgs),
    /// Run a job through kubectl, save its results and remove it
    Run(run::Args),
}

#[derive(clap::Args)]
struct RenderArgs {
    #[command(flatten)]
    job: JobOptions,
    /// What the launcher's log carries [default: table]
    #[arg(long, value_parser = ["table", "csv", "jsonl"])]
    format: Option<String>,
    /// Also write OpenShift's SCC, with the service account and role binding
    #[arg(long)]
    create_scc: bool,
    /// How to write the manifests
    #[arg(long, value_enum, default_value = "yaml")]
    syntax: Syntax,
}

#[derive(Clone, Copy, ValueEnum)]
enum Syntax {
    Yaml,
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::Render(args) => render(&args).map(|()| ExitCode::SUCCESS),
        Action::Run(args) => run::run(&args),
    }
}

/// Checks that these are flags of `run`, with no benchmark among them.
pub fn check_run_flags(flags: &[String]) -> Result<()> {
    let command = <run::Args as clap::Args>::augment_args(clap::Command::new("run"));
    let matches = command
        .no_binary_name(true)
        .try_get_matches_from(flags)
        .map_err(|refusal| {
            let refusal = refusal.to_string();
            anyhow!(
                "{}",
                refusal
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: ")
            )
        })?;
    ensure!(
        !matches.contains_id("benchmark") && !flags.iter().any(|flag| flag == "--"),
        "the flags may name no benchmark and none of its arguments"
    );
    Ok(())
}

fn render(args: &RenderArgs) -> Result<()> {
    let mut values = args.job.values()?;
    if let Some(format) = &args.format {
        values["format"] = json!(format);
    }
    if args.create_scc {
        values["createScc"] = json!(true);
    }
    let mut objects = vec![chart::mpijob(&args.job.name(&values), &values)?];
    if args.job.no_operator {
        objects = plain::objects(&objects[0])?;
    }
    // First, as the pods need the service account.
    objects.splice(..0, chart::openshift_access(&values)?);
    if let Some(namespace) = &args.job.namespace {
        for object in &mut objects {
            if object["kind"] != "SecurityContextConstraints" {
                object["metadata"]["namespace"] = json!(namespace);
            }
        }
    }
    let text = match args.syntax {
        Syntax::Yaml => serde_saphyr::to_string_multiple(&objects)?,
        Syntax::Json => format!("{:#}\n", list(&objects)),
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

/// Several objects as one, which kubectl takes apart again.
fn list(objects: &[Value]) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": objects})
}

/// The text at a JSON pointer; empty if there is none.
fn text_at<'a>(object: &'a Value, pointer: &str) -> &'a str {
    let value = object.pointer(pointer);
    value.and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer; empty if there is none.
fn items_at<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    let value = object.pointer(pointer);
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
