//! In each crate of the workspace, a top-level module imports only those that stand before it.
//!
//! It reads the other crates' sources, so the published package leaves it out.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use walkdir::WalkDir;

/// Each crate's root file, and its modules from the lowest up.
const LAYERS: &[(&str, &str)] = &[
    (
        "osu-rs/model/src/lib.rs",
        "files manuals host_list stats units words metric cause catalog peer library known_fault launcher phase \
         tidy record completeness links tuning rules",
    ),
    (
        "osu-rs/host/src/lib.rs",
        "files cpu_list cgroup container detour quota topology tuning transport single_copy \
         counters description memory network diagnosis outlook",
    ),
    (
        "osu-rs/chooser/src/lib.rs",
        "library launcher places choice handover",
    ),
    (
        "osu-rs/src/lib.rs",
        "failure data sys ranks options sheet engine output benchmarks plan job doctor cli",
    ),
    (
        "osu-rs/lab/src/main.rs",
        "error version words grid stats study_folder link_map network data pair_map health read soak \
         prometheus load compare explain parse check report k8s study",
    ),
    (
        "strace-profile/src/lib.rs",
        "message tally trace saved load group profile run report diff cli",
    ),
];

fn tokens(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

fn source(path: &Path) -> Vec<TokenTree> {
    tokens(fs::read_to_string(path).unwrap().parse().unwrap())
}

fn starts(code: &[TokenTree], words: &[&str]) -> bool {
    let is = |(token, word): (&TokenTree, &&str)| {
        !matches!(token, TokenTree::Group(_)) && *word == token.to_string().as_str()
    };
    code.len() >= words.len() && code.iter().zip(words).all(is)
}

/// The names that `code`, which lies `depth` modules below the crate's root, takes from that root.
fn names_from_root(code: &[TokenTree], depth: usize) -> Vec<String> {
    let mut names = Vec::new();
    let mut at = 0;
    while at < code.len() {
        let rest = &code[at..];
        let climbs = |steps: &[TokenTree]| starts(steps, &["super", ":", ":"]);
        let supers = rest.chunks(3).take_while(|steps| climbs(steps)).count();
        let is_crate = starts(rest, &["crate", ":", ":"]);
        let path_len = 3 * (supers + usize::from(is_crate));
        match &rest[path_len] {
            TokenTree::Group(group) if is_crate || supers == depth => {
                let list = tokens(group.stream());
                let items = list.split(|token| starts(std::slice::from_ref(token), &[","]));
                names.extend(items.filter_map(|item| Some(item.first()?.to_string())));
            }
            name if is_crate || supers == depth => names.push(name.to_string()),
            TokenTree::Group(group) => {
                let is_module = at >= 2 && starts(&code[at - 2..], &["mod"]);
                let depth = depth - supers + usize::from(is_module);
                names.extend(names_from_root(&tokens(group.stream()), depth));
            }
            _ => {}
        }
        at += path_len + 1;
    }
    names
}

/// The module behind each name that the root's `use` items bring in.
fn origins(root: &[TokenTree], order: &[&str]) -> BTreeMap<String, String> {
    let mut origins = BTreeMap::new();
    for at in (0..root.len()).filter(|at| starts(&root[*at..], &["use"])) {
        let item = root[at + 1..].iter().map(ToString::to_string);
        let item = Vec::from_iter(item.take_while(|token| token != ";")).join(" ");
        let mut words = item.split(|c: char| !c.is_alphanumeric() && c != '_');
        if let Some(module) = words.find(|word| order.contains(word)) {
            origins.extend(words.map(|name| (name.to_owned(), module.to_owned())));
        }
    }
    origins
}

fn breaches(root: &Path, order: &str) -> Vec<String> {
    let order = Vec::from_iter(order.split_whitespace());
    let place = |name: &str| order.iter().position(|module| *module == name);
    let (folder, root) = (root.parent().unwrap(), source(root));
    let origins = origins(&root, &order);
    let gone = order
        .iter()
        .filter(|module| !(0..root.len()).any(|at| starts(&root[at..], &["mod", module])));
    let mut breaches = Vec::from_iter(gone.map(|module| format!("there is no module {module}")));
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let file = path.strip_prefix(folder).unwrap().to_str().unwrap();
        let Some(name) = file.strip_suffix(".rs") else {
            continue;
        };
        let modules = Vec::from_iter(name.trim_end_matches("/mod").split('/'));
        if ["lib", "main", "bin"].contains(&modules[0]) {
            continue;
        }
        let Some(own) = place(modules[0]) else {
            breaches.push(format!("{file} is in no layer"));
            continue;
        };
        for name in names_from_root(&source(&path), modules.len()) {
            // What the root defines itself stands above every module.
            let layer = place(&name).or_else(|| place(origins.get(&name)?));
            if layer.is_none_or(|layer| layer > own) {
                breaches.push(format!("{file} imports {name}"));
            }
        }
    }
    breaches
}

#[test]
fn every_module_imports_only_those_below_it() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for (root, order) in LAYERS {
        assert_eq!(breaches(&workspace.join(root), order), [""; 0], "{root}");
    }
    let manifest = fs::read_to_string(workspace.join("Cargo.toml")).unwrap();
    let members = manifest
        .split("members = [")
        .nth(1)
        .unwrap()
        .split(']')
        .next();
    for member in members.unwrap().split('"').skip(1).step_by(2) {
        let folder = format!("{member}/src/");
        let has_modules = fs::read_dir(workspace.join(&folder)).unwrap().count() > 1;
        let has_row = LAYERS.iter().any(|(root, _)| root.starts_with(&folder));
        assert!(has_row || !has_modules, "{member} has no layers");
    }
}

#[test]
fn each_way_to_import_upwards_is_seen() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    write(
        "lib.rs",
        "mod low; mod mid; mod top; pub use top::{Roof as Attic}; fn own() {}",
    );
    write("top.rs", "use crate::{low, mid::Floor};");
    write("low.rs", "// crate::top\nmod tests { use super::*; }");
    fs::create_dir(folder.path().join("mid")).unwrap();
    let check = |order| breaches(&folder.path().join("lib.rs"), order);
    for (code, name) in [
        ("fn f() { g(crate::top::Roof) }", "top"),
        ("use crate::{low::{A, B}, top::Roof};", "top"),
        ("use super::{top, super::top::Roof};", "top"),
        ("mod tests { use super::super::super::{low, top}; }", "top"),
        ("use crate::Attic;", "Attic"),
        ("use crate::own;", "own"),
        ("use super::super::*;", "*"),
    ] {
        write("mid/part.rs", code);
        assert_eq!(
            check("low mid top"),
            [format!("mid/part.rs imports {name}")]
        );
    }
    let unlisted = [
        "there is no module gone",
        "mid/part.rs is in no layer",
        "top.rs is in no layer",
    ];
    assert_eq!(check("low gone"), unlisted);
}
