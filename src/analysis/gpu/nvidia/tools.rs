//! The tools that packages and programs take in order to compile at run time.

use std::borrow::Cow;

use super::compiler::Compiler;
use super::driver::own_driver;
use super::search::{Fruitless, Search, prefix_of};
use crate::graph::{Doubt, Fault, Step, When};
use crate::host::Gpu;
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, Run};
use crate::tables::{Output, PackageRow, Surroundings, Tool, ToolNeed, Vendor};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Object;
use loader::{Environ, Loaded, ObjectId};

#[derive(Default)]
pub struct Tools<'a> {
    pub compilers: Vec<Compiler<'a>>,
    pub missing: Vec<MissingTool<'a>>,
}

pub struct MissingTool<'a> {
    pub environment: &'a Environment<'a>,
    pub dist: &'a Dist<'a>,
    pub need: &'a ToolNeed,
    pub faults: Vec<Fault>,
    pub search: Fruitless,
    /// The package lists the tool, or the file that it comes with, as its own.
    pub was_shipped: bool,
    /// That of the NVRTC which the package loads.
    pub cuda: Option<Version>,
}

impl<'a> Tools<'a> {
    pub fn find(analysis: &'a Analysis) -> Self {
        let mut tools = Self::default();
        for (environment, dist) in analysis.pythons.dists() {
            if dist.rows.iter().all(|row| row.tools().next().is_none())
                || dist
                    .rows
                    .iter()
                    .any(|row| environment.has_any_set(analysis.environ(), &row.compiles_unless))
            {
                continue;
            }
            let container = analysis.index.container(&analysis.tree);
            let environ =
                environment.environ_of_packages(container, &analysis.entry.launch.environ);
            let package = ToolUser { analysis, environment, dist, environ };
            for row in &dist.rows {
                row.tools().for_each(|need| package.look_for(row, need, &mut tools));
            }
        }
        for run in &analysis.runs {
            for (id, loaded) in run.reached() {
                tools.compilers.extend(linked_to_nvrtc(analysis, run, id, loaded));
            }
        }
        tools
    }
}

struct ToolUser<'a> {
    analysis: &'a Analysis<'a>,
    environment: &'a Environment<'a>,
    dist: &'a Dist<'a>,
    environ: Environ,
}

impl<'a> ToolUser<'a> {
    fn look_for(&self, row: &PackageRow, need: &'a ToolNeed, tools: &mut Tools<'a>) {
        let Self { analysis, environment, dist, .. } = *self;
        if let Some(vendor) = need.tool.vendor()
            && (vendor != analysis.vendor
                || (vendor == Vendor::Nvidia && dist.is_built_without_cuda(analysis.index)))
        {
            return;
        }
        let nvrtc = analysis.loaded_by(dist, "libnvrtc").map(|(_, loaded)| loaded);
        let search =
            Search { analysis, environment, environ: &self.environ, nvrtc, roots: &need.roots };
        let Some(tool) = analysis.index.tables.tool(need.tool) else { return };
        let cuda = nvrtc.and_then(|nvrtc| release(&nvrtc.object));
        // Older releases of NVRTC know the types that these headers declare.
        let is_built_in = need.tool == Tool::CudaHeaders
            && cuda.as_ref().is_none_or(|cuda| *cuda < Version::new(12, 2));
        if is_built_in || need.unless.iter().any(|condition| search.holds(condition)) {
            return;
        }
        let spots = if need.search.is_empty() { &tool.search } else { &need.search };
        let found = if need.shipped_with.is_some() && !self.ships(need) {
            match search.first(&[&spots[..], &need.repackaged].concat()) {
                Err(_) if need.repackaged.is_empty() => return,
                found => found,
            }
        } else if !spots.is_empty() {
            search.first(spots)
        } else if need.tool == Tool::PythonHeaders {
            let Some(found) = self.python_headers() else { return };
            found
        } else {
            // A library that cannot be loaded is the loader's to report.
            let Some((_, library)) = analysis.loaded_by(dist, &tool.file) else { return };
            Ok(library.real.clone())
        };

        let gpu = environment.gpu_step(analysis.gpu_intent, dist);
        let step = Step::row(need.when).and(&gpu);
        let fault = |node| Fault::at(node).through(&step).wanting(&tool.file);
        let faults: Vec<_> = dist.needers(row, dist.nodes.called).into_iter().map(fault).collect();
        match found {
            Ok(file) => tools.compilers.extend(self.compiler(need, file, faults)),
            Err(search) => tools.missing.extend(self.missing(need, *search, faults, cuda)),
        }
    }

    fn ships(&self, need: &ToolNeed) -> bool {
        let Some(file) = &need.shipped_with else { return false };
        let file = path::join(&self.dist.site, file);
        self.dist.package.iter().flat_map(|package| &package.files).any(|claim| claim.path == file)
    }

    fn python_headers(&self) -> Option<Result<String, Box<Fruitless>>> {
        let (tree, version) = (&self.analysis.tree, self.environment.build.version.as_ref()?);
        let prefix = prefix_of(&tree.real_path(&self.environment.interpreter));
        let pattern = path::join(&prefix, &format!("include/python{version}*/Python.h"));
        let found = tree.glob(&pattern).into_iter().next();
        Some(
            found.ok_or_else(|| {
                Box::new(Fruitless { tried: vec![pattern], ..Fruitless::default() })
            }),
        )
    }

    fn compiler(
        &self,
        need: &'a ToolNeed,
        file: String,
        faults: Vec<Fault>,
    ) -> Option<Compiler<'a>> {
        let Self { analysis, dist, .. } = *self;
        if need.output == Output::Nothing {
            return None;
        }
        let release = release(analysis.tree.object(&file)?)?;
        let own = analysis.loaded_by(dist, "libcuda");
        Some(Compiler {
            need: Cow::Borrowed(need),
            file,
            release,
            user: dist.label(),
            user_file: dist.main_file().cloned(),
            faults,
            arch_doubt: None,
            own_driver: own.and_then(|(run, _)| own_driver(analysis, &run.process)),
        })
    }

    fn missing(
        &self,
        need: &'a ToolNeed,
        search: Fruitless,
        faults: Vec<Fault>,
        cuda: Option<Version>,
    ) -> Option<MissingTool<'a>> {
        let Self { analysis, environment, dist, .. } = *self;
        let archs: Vec<_> = analysis.target.gpus.iter().filter_map(Gpu::capability).collect();
        if !archs.is_empty() && !archs.iter().any(|&arch| need.serves(arch)) {
            return None;
        }
        let was_shipped = self.ships(need);
        let mut doubts = Vec::from_iter(search.doubt.clone());
        if need.shipped_with.is_some() && !was_shipped {
            doubts.push(Doubt::BuiltToLookElsewhere);
        }
        if archs.is_empty() && need.from_arch.is_some() {
            doubts.push(Doubt::DependsOnHost);
        }
        let faults = faults.into_iter().map(|fault| fault.unless(doubts.clone())).collect();
        Some(MissingTool { environment, dist, need, faults, search, was_shipped, cuda })
    }
}

/// A file that no row knows says by its imports what it does with NVRTC.
fn linked_to_nvrtc<'a>(
    analysis: &Analysis,
    run: &Run,
    id: ObjectId,
    loaded: &Loaded,
) -> Option<Compiler<'a>> {
    let (index, object) = (analysis.index, &loaded.object);
    let is_nvrtc = |name: &str| name.starts_with("libnvrtc");
    if !object.needed.iter().any(|name| is_nvrtc(name)) || !object.imports("nvrtcCompileProgram") {
        return None;
    }
    let has_row = |name: &str| index.tables.packages.iter().any(|row| row.names.matches(name));
    if index.tables.component(loaded.soname()).is_some()
        || index.packages.owners(&loaded.real).any(|owner| has_row(&owner.name))
    {
        return None;
    }
    let mut libraries = run.process.dependencies(id).map(|id| &run.process.objects[id]);
    let nvrtc = libraries.find(|library| is_nvrtc(library.soname()))?;
    let assembles = object.imports.iter().any(|import| {
        ["nvrtcGetCUBIN", "nvrtcGetLTOIR"].contains(&&import.name[..])
            || ["nvJitLink", "nvPTXCompiler"].iter().any(|part| import.name.contains(part))
    });
    let need = ToolNeed {
        output: if assembles { Output::MachineCode } else { Output::Ptx },
        caps_arch: object.imports("nvrtcGetSupportedArchs"),
        ..ToolNeed::always(Tool::Nvrtc)
    };
    // A library may only compile for some of its functions.
    let when = if run.head == Some(id) { When::Always } else { When::OnUse };
    let step = Step::read(when).and(&run.gpu);
    let faults = vec![Fault { step, ..Fault::at(run.node_of(id)).wanting(nvrtc.soname()) }];
    Some(Compiler {
        need: Cow::Owned(need),
        file: nvrtc.real.clone(),
        release: release(&nvrtc.object)?,
        user: index.packages.owner_or_name(&loaded.real),
        user_file: Some(loaded.real.clone()),
        faults,
        arch_doubt: Some(Doubt::CompilesForOlderGpu),
        own_driver: own_driver(analysis, &run.process),
    })
}

/// The toolkit of a compiler. NVRTC also tells it by the name of its other half.
fn release(object: &Object) -> Option<Version> {
    let mut names = object.library_strings.iter();
    let builtins =
        names.find_map(|name| Version::leading(name.strip_prefix("libnvrtc-builtins.so.")?));
    builtins.or_else(|| object.cuda_compiler.clone())
}
