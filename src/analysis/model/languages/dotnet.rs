//! .NET's host: the frameworks that a program's settings ask for, and the libraries that they open.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::invocation::Invocation;
use super::shortfall::ShortfallKind;
use crate::graph::{Fault, GapCause, Node, Step};
use crate::tables::ApplicationKind;
use facts::base::path;
use facts::base::version::Version;
use loader::Mode;

/// It follows the name of the program.
pub const SETTINGS: &str = ".runtimeconfig.json";
const BASE_FRAMEWORK: &str = "Microsoft.NETCore.App";
const RESOLVER: &str = "libhostfxr.so";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    runtime_options: RuntimeOptions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuntimeOptions {
    framework: Option<Framework>,
    frameworks: Vec<Framework>,
    roll_forward: Option<String>,
    roll_forward_on_no_candidate_fx: Option<u32>,
    config_properties: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Framework {
    name: String,
    version: String,
    roll_forward: Option<String>,
}

pub fn follow(invocation: &mut Invocation) {
    let tree = invocation.tree;
    let is_muxer = invocation.row.names.matches(path::file_name(invocation.program));
    let Some(assembly) = assembly(invocation, is_muxer) else { return };
    let text = tree.text(&format!("{}{SETTINGS}", assembly.trim_end_matches(".dll")));
    let Some(Ok(Settings { runtime_options: options })) = text.map(serde_json::from_str) else {
        return;
    };

    let frameworks: Vec<_> = options.framework.iter().chain(&options.frameworks).collect();
    let (resolver, home) = if frameworks.is_empty() {
        let dir = path::parent(&assembly);
        (path::join(dir, RESOLVER), dir.to_owned())
    } else {
        let Some(root) = root(invocation, is_muxer) else { return };
        let Some(home) = pick_frameworks(invocation, &assembly, &options, &frameworks, &root)
        else {
            return;
        };
        let dir = format!("{root}/host/fxr");
        let newest = tree.list(&dir).max_by_key(|(name, _)| Version::leading(name));
        (format!("{dir}/{}/{RESOLVER}", newest.map_or("*", |(name, _)| name)), home)
    };
    let node = invocation.load(&resolver, None, Mode::LAZY);
    invocation.graph.link(invocation.node, node, Step::SURE);

    let is_on = |variable: &str, property: &str| {
        let value = options.config_properties.get(property).map(Value::to_string);
        let value = value.as_deref().unwrap_or(invocation.environ.var(variable));
        !matches!(&value.trim_matches('"').to_lowercase()[..], "" | "0" | "false")
    };
    let mut kinds = vec![ApplicationKind::Dotnet];
    // Releases differ in whether the variable or the setting wins, so either turns it off.
    let is_invariant = is_on("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "")
        || is_on("", "System.Globalization.Invariant");
    if !is_invariant
        && !is_on("DOTNET_SYSTEM_GLOBALIZATION_APPLOCALICU", "System.Globalization.AppLocalIcu")
    {
        kinds.push(ApplicationKind::DotnetWithCultures);
    }
    invocation.load_companions(&assembly, &kinds, &home);
    // Which other assemblies it loads is in its own, which is not read.
    let node = invocation.graph.add(Node::Code(path::file_name(&assembly).into()));
    invocation.graph.set_file(node, assembly.as_str().into());
    invocation.graph.link(invocation.node, node, Step::SURE);
    invocation.add_unread(node, &assembly, GapCause::UnreadWork);
    invocation.end_at(node);
}

/// The program's main assembly.
fn assembly(invocation: &mut Invocation, is_muxer: bool) -> Option<String> {
    if !is_muxer {
        return invocation.main_file(&format!("{}.dll", invocation.program));
    }
    let line = &invocation.line;
    let operands = line.operands.strip_prefix(&["exec".to_owned()]).unwrap_or(&line.operands);
    let name = operands.first().filter(|name| name.ends_with(".dll") && !line.is_unfollowed)?;
    invocation.main_file(&name.clone())
}

/// Where .NET is installed. `None` if that is a place which only an unread setting can name.
fn root(invocation: &Invocation, is_muxer: bool) -> Option<String> {
    if is_muxer {
        return Some(path::parent(invocation.program).to_owned());
    }
    let found = invocation.places().find(&invocation.row.search).into_iter().next();
    let is_nowhere = invocation.context.index.survey.any_named(RESOLVER).is_none();
    if found.is_some() || !is_nowhere {
        return found;
    }
    invocation.places().spell(invocation.row.search.last()?).pop()
}

/// The directory of the framework that has the runtime. If a framework is missing, that is reported.
fn pick_frameworks(
    invocation: &mut Invocation,
    assembly: &str,
    options: &RuntimeOptions,
    frameworks: &[&Framework],
    root: &str,
) -> Option<String> {
    let (tree, environ) = (invocation.tree, invocation.environ);
    let releases = |name: &str| -> Vec<(Version, String)> {
        let dir = format!("{root}/shared/{name}");
        tree.list(&dir)
            .filter_map(|(own, _)| Some((Version::leading(own)?, path::join(&dir, own))))
            .collect()
    };
    let mut major = None;
    for framework in frameworks {
        let needs = Version::leading(&framework.version)?;
        let policies = [
            environ.vars.get("DOTNET_ROLL_FORWARD"),
            framework.roll_forward.as_ref(),
            options.roll_forward.as_ref(),
        ];
        let takes_later = policies
            .into_iter()
            .flatten()
            .next()
            .is_some_and(|it| it.to_lowercase().ends_with("major"))
            || options.roll_forward_on_no_candidate_fx == Some(2)
            || environ.var("DOTNET_ROLL_FORWARD_ON_NO_CANDIDATE_FX") == "2";
        let installed: Vec<_> =
            releases(&framework.name).into_iter().map(|(version, _)| version).collect();
        let fitting = installed
            .iter()
            .filter(|own| **own >= needs && (takes_later || own.major() == needs.major()));
        let Some(least) = fitting.min() else {
            let fault = Fault::at(invocation.node).wanting(&framework.name);
            let kind = ShortfallKind::Framework { name: framework.name.clone(), needs, installed };
            invocation.report(fault, Some(assembly), kind);
            return None;
        };
        major = Some(least.major());
    }
    let of_major =
        releases(BASE_FRAMEWORK).into_iter().filter(|(version, _)| Some(version.major()) == major);
    of_major.max().map(|(_, dir)| dir)
}
