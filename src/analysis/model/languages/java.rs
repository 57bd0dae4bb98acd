//! Java's class path: the main class, the release that it is compiled for, and native libraries in JARs.
//!
//! Class files are not read, so it is not known which other classes and libraries are used.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::addons::Platform;
use super::invocation::Invocation;
use super::java_launcher::Launch;
use super::shortfall::{Misfit, ShortfallKind};
use crate::graph::{Fault, GapCause, Heuristic, Node, NodeId, Step, When};
use crate::launch::Sought;
use crate::model::context::LoadContext;
use crate::model::dlopen;
use crate::model::load::{Load, RootKind};
use crate::tables::ApplicationKind;
use facts::base::path;
use facts::base::text::is_known;
use facts::base::version::Version;
use facts::elf::Object;
use facts::image::{Content, DataKind, Jar, NodeKind, Tree};
use loader::{Loader, Mode};

/// The major version of a class file is this much more than the release of Java that it is for.
const FIRST_MAJOR: u32 = 44;

pub fn follow(invocation: &mut Invocation) {
    let release = release(invocation);
    let Some(launch) = Launch::read(invocation, release) else { return };
    let mut agents = Vec::new();
    for name in &launch.agents {
        if let Some(file) = invocation.option_file(name)
            && may_be_zip(invocation, name, &file)
        {
            agents.push(file);
        }
    }
    let environ = invocation.environ;
    let split = |list: &str| -> Vec<String> {
        list.split(':').map(|entry| path::join(&environ.cwd, entry)).collect()
    };
    let (mut own, classes) = if launch.is_jar {
        let Some(file) = invocation.main_file(&launch.main) else { return };
        if !may_be_zip(invocation, &launch.main, &file) {
            return;
        }
        let Some(jar) = jar_at(invocation.tree, &file) else { return };
        if jar.main_classes.is_empty() {
            let fault = Fault::at(invocation.node).wanting(&file);
            return invocation.report(fault, Some(&file), ShortfallKind::NoMainClass(file.clone()));
        }
        (vec![file], jar.main_classes.clone())
    } else if launch.main.ends_with(".java") {
        return;
    } else {
        let list = launch.class_path.as_ref().or(environ.vars.get("CLASSPATH"));
        (split(list.map_or(".", String::as_str)), vec![launch.main.replace('/', ".")])
    };
    if let Some(list) = &launch.final_class_path {
        own = split(list);
    }
    let boot = launch.boot_paths.iter().flat_map(|list| split(list));
    let entries = class_path(invocation.tree, boot.chain(own).chain(agents).collect());
    for class in &classes {
        check_main_class(invocation, &entries, class, release);
    }
    if launch.is_jar {
        check_named_jars(invocation, &entries);
    }
    invocation.end_at(invocation.node);
    let mut nodes = BTreeMap::new();
    let tree = invocation.tree;
    for entry in entries.iter().filter(|entry| !is_known(entry) || has_classes(tree, entry)) {
        let node = invocation.graph.add(Node::Code(path::file_name(entry).into()));
        invocation.graph.set_file(node, entry.as_str().into());
        invocation.graph.link(invocation.node, node, Step::read(When::OnUse));
        invocation.add_unread(node, entry, GapCause::UnreadWork);
        nodes.insert(entry, node);
    }
    let jars: Vec<_> =
        entries.iter().filter_map(|file| Some((file, jar_at(invocation.tree, file)?))).collect();
    // One tree serves all JARs, since a copy for each would take quadratic time.
    let mut unpacked = invocation.tree.clone();
    for (file, jar) in &jars {
        for (name, object) in &jar.libraries {
            unpacked
                .add(&format!("{file}!/{name}"), NodeKind::File(Content::Elf(Arc::clone(object))));
        }
    }
    let context = invocation.context;
    let loader = Loader::new(&unpacked, context.container.user, context.index.options.mounts);
    let context =
        LoadContext { loader: &loader, container: context.index.container(&unpacked), ..context };
    for (position, (file, jar)) in jars.into_iter().enumerate() {
        if position == 0 {
            invocation.load_companions(file, &[ApplicationKind::Jar], invocation.prefix());
        }
        let node = nodes[file];
        let oldest =
            jar.versions.values().min().map(|major| u32::from(*major).saturating_sub(FIRST_MAJOR));
        if let Some((needs, has)) = oldest.zip(release).filter(|(needs, has)| needs > has) {
            invocation.report(
                Fault::at(node),
                Some(file),
                ShortfallKind::ClassTooNew { needs, has },
            );
        }
        load_libraries(invocation, context, node, file, jar);
    }
}

/// If the file is sure to be no zip file, that is reported. One that was not read may be one.
fn may_be_zip(invocation: &mut Invocation, name: &str, file: &str) -> bool {
    let is_no_zip = match invocation.tree.node(file).and_then(|node| node.content()) {
        Some(Content::Jar(jar)) => jar.is_no_zip,
        Some(Content::Data(DataKind::Empty | DataKind::GitLfsPointer)) => true,
        _ => false,
    };
    if is_no_zip {
        invocation.report_file(name, file, ShortfallKind::NoZip(file.to_owned()));
    }
    !is_no_zip
}

/// The working directory is often on the class path without any class in it.
fn has_classes(tree: &Tree, entry: &str) -> bool {
    let Some(node) = tree.node(entry) else { return false };
    let mut has_any = !node.is_directory();
    node.walk(&mut entry.to_owned(), &mut |file, _| has_any |= file.ends_with(".class"));
    has_any
}

fn jar_at<'t>(tree: &'t Tree, file: &str) -> Option<&'t Jar> {
    if let Content::Jar(jar) = tree.node(file)?.content()? { Some(jar) } else { None }
}

/// With the JARs that a `*` stands for, and those that their manifests name.
fn class_path(tree: &Tree, mut pending: Vec<String>) -> Vec<String> {
    let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
    pending.reverse();
    while let Some(entry) = pending.pop() {
        let entry = tree.real_path(&entry);
        if !seen.insert(entry.clone()) {
            continue;
        }
        let dir = path::parent(&entry);
        let more: Vec<_> = match jar_at(tree, &entry) {
            Some(jar) => jar.class_path.iter().map(|it| it.trim_start_matches("file:")).collect(),
            None if entry.ends_with("/*") => tree
                .list(dir)
                .map(|(name, _)| name)
                .filter(|name| name.to_lowercase().ends_with(".jar"))
                .collect(),
            None => Vec::new(),
        };
        pending.extend(more.iter().rev().map(|name| path::join(dir, name)));
        entries.push(entry);
    }
    entries
}

/// By the file `release` of the runtime, or of the JDK around it.
fn release(invocation: &Invocation) -> Option<u32> {
    let mut homes = path::ancestors(invocation.prefix()).take(2);
    let text = homes.find_map(|home| invocation.tree.text(&path::join(home, "release")))?;
    let value = text.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
    let version = Version::leading(value.trim_matches('"'))?;
    Some(if version.major() == 1 { version.minor() } else { version.major() })
}

fn check_main_class(
    invocation: &mut Invocation,
    entries: &[String],
    class: &str,
    release: Option<u32>,
) {
    let tree = invocation.tree;
    for entry in entries {
        let loose = path::join(entry, &format!("{}.class", class.replace('.', "/")));
        let (file, major) = match tree.node(entry).map(|node| node.content()) {
            _ if !is_known(entry) => return,
            Some(Some(Content::Jar(jar))) if jar.has(class) => (entry, jar.version_of(class)),
            Some(Some(Content::Jar(_))) | None => continue,
            // It is an archive that was not read, and may have the class.
            Some(Some(_)) => return,
            Some(None) => match tree.node(&loose).and_then(|node| node.content()) {
                Some(Content::Class(major)) => (&loose, Some(*major)),
                Some(_) => return,
                None => continue,
            },
        };
        let needs = major.map(|major| u32::from(major).saturating_sub(FIRST_MAJOR));
        if let Some((needs, has)) = needs.zip(release).filter(|(needs, has)| needs > has) {
            let fault = Fault::at(invocation.node).wanting(file);
            invocation.report(fault, Some(file), ShortfallKind::ClassTooNew { needs, has });
        }
        return;
    }
    if is_runtimes(class) {
        return;
    }
    let fault = Fault::at(invocation.node)
        .wanting(class)
        .unless(invocation.doubt_of_absence(entries, Sought::OwnFile));
    invocation.report(
        fault,
        None,
        ShortfallKind::Class { name: class.to_owned(), places: entries.to_vec() },
    );
}

fn is_runtimes(class: &str) -> bool {
    let starts =
        ["java.", "javax.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml.", "org.ietf."];
    starts.iter().any(|start| class.starts_with(start))
}

/// Java passes over an absent JAR that a manifest names. That matters if the main class names a class
/// which nothing else on the class path has.
fn check_named_jars(invocation: &mut Invocation, entries: &[String]) {
    let tree = invocation.tree;
    let jars: Vec<_> =
        entries.iter().filter_map(|entry| Some((entry, jar_at(tree, entry)?))).collect();
    let (absent, there): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| !tree.exists(entry));
    let Some(&(file, main)) = jars.first().filter(|_| there.len() == jars.len()) else { return };
    let is_lacking =
        |class: &String| !is_runtimes(class) && !jars.iter().any(|(_, jar)| jar.has(class));
    let Some(name) = absent.first().filter(|_| main.wanted_classes.iter().any(is_lacking)) else {
        return;
    };
    let places: Vec<String> = absent.iter().map(|&entry| entry.clone()).collect();
    let doubt = invocation.doubt_of_absence(&places, Sought::OwnFile);
    let fault = Fault { step: Step::read(When::OnUse), ..Fault::at(invocation.node) };
    let kind = ShortfallKind::Module { name: (*name).clone(), places };
    invocation.report(fault.wanting(name).unless(doubt), Some(file), kind);
}

/// A JAR holds a build of its library for each platform, and unpacks the one that suits.
fn load_libraries(
    invocation: &mut Invocation,
    context: LoadContext,
    node: NodeId,
    file: &str,
    jar: &Jar,
) {
    let platform = Platform::of(&invocation.process);
    let step = Step::guess(When::OnUse, Heuristic::LoadsWhatItShips);
    let mut builds: BTreeMap<String, Vec<(String, &Arc<Object>)>> = BTreeMap::new();
    for (name, object) in jar.libraries.iter().filter(|(_, object)| object.abi == platform.abi) {
        // The builds differ in their directories, or in what follows a hyphen in their names.
        let stem = path::library_stem(path::file_name(name)).split('-').next().unwrap_or_default();
        builds.entry(stem.to_owned()).or_default().push((format!("{file}!/{name}"), object));
    }
    if builds.is_empty() {
        // A JAR that is named after a platform is one of a set, of which the others may be there too.
        let is_of_set =
            |name: &str| name.to_lowercase().contains("linux") || name.contains("native");
        let foreign = jar
            .libraries
            .iter()
            .find(|(name, _)| !name.contains("!/") && !is_of_set(path::file_name(file)));
        if let Some((_, object)) = foreign {
            let (package, misfit) =
                (path::file_name(file).to_owned(), Misfit::Architecture(object.abi));
            invocation.report(
                Fault { step, ..Fault::at(node) },
                Some(file),
                ShortfallKind::Native { package, misfit },
            );
        }
        return;
    }

    let tree = invocation.tree;
    let chosen = builds.values().filter_map(|builds| {
        builds.iter().min_by_key(|(name, object)| platform.distance(name, object))
    });
    let ships = |name: &str| {
        jar.libraries.iter().any(|(own, object)| {
            path::file_name(own) == name || object.soname.as_deref() == Some(name)
        })
    };
    for (name, _) in chosen {
        let mut load = Load::inside(invocation.process.clone(), name, RootKind::Opened);
        load.open_root(context.loader, Mode::LAZY);
        let mut load = dlopen::finish(context, load);
        // The JAR's own code loads the libraries that it ships in the right order, and the runtime its own.
        let is_supplied =
            |name: &str| ships(name) || tree.exists(&format!("{}/lib/{name}", invocation.prefix()));
        let lacks_own = load.faults.iter().any(|it| it.fault.kind.name().is_some_and(is_supplied));
        load.faults.retain(|it| it.fault.kind.name().map_or(!lacks_own, |name| !is_supplied(name)));
        let process = invocation.process.clone();
        let library = invocation.keep(load);
        invocation.process = process;
        invocation.graph.link(node, library, step.clone());
    }
}
