//! Feeds arbitrary bytes to each parser of image content, and on through the analysis.
//!
//! `.ci/fuzz` runs these under libFuzzer; the tests here run them on seeded mutations. A target
//! passes by returning: any error is fine, a panic is not.

use std::io::{BufReader, Read};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::deploy::{Manifests, docker};
use crate::render;
use analysis::deployment::Container;
use analysis::gpu::require::Hook;
use analysis::host::{self, Gpu, Target};
use analysis::options::Options;
use analysis::pipeline;
use analysis::tables::Tables;
use facts::base::digest::Algorithm;
use facts::base::read_at::Span;
use facts::base::text;
use facts::elf::{self, ByteOrder, KeptRanges, Object};
use facts::image::{
    self, Access, Config, Content, Entry, EntryKind, Image, Layer, Origin, Script, SourceKind,
};
use loader::ldcache::Cache;
use read::scan::{self, GzipPlan, ParallelGzip, Silent, Verification};
use read::source::{self, Platforms, ReadOptions, net::Network};

const X86_64: u64 = 62;
const ARM64: u64 = 183;

pub type FuzzTarget = fn(&[u8]);

pub const TARGETS: [(&str, FuzzTarget); 18] = [
    ("elf", elf_tables),
    ("fatbin", fat_binaries),
    ("bundle", bundles),
    ("jemalloc", jemalloc),
    ("wheel", wheel),
    ("sif", sif),
    ("tar", tar),
    ("gzip", gzip),
    ("tarsplit", tar_split),
    ("ldcache", loader_cache),
    ("shell", shell),
    ("python", python),
    ("code", code),
    ("jar", jar),
    ("rpm", rpm),
    ("require", requirement),
    ("host", host),
    ("manifest", manifest),
];

static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    let tables = Tables::default().with_built_in().expect("the built-in tables");
    let gpus = Gpu::parse("h100", &tables).unwrap_or_default();
    let targets = vec![Target { gpus, driver: "535".parse().ok(), ..Target::default() }];
    Options { targets, ..Options::new(tables) }
});

fn judge(image: &Image) {
    if let Ok(report) = pipeline::judge(image, &OPTIONS) {
        let json = render::json::render(&report);
        assert!(serde_json::from_str::<serde_json::Value>(&json).is_ok(), "malformed JSON: {json}");
    }
}

fn judge_layer(layer: Layer) {
    image_of(layer).iter().for_each(judge);
}

/// Its command is `/app`.
fn image_of(layer: Layer) -> Option<Image> {
    let image::Merged { tree, removals, buried } = image::merge(vec![Arc::new(layer)]).ok()?;
    let origin = Origin {
        reference: String::new(),
        kind: SourceKind::OciLayout,
        digest: None,
        repository: None,
        is_in_index: false,
    };
    let config =
        Config { cmd: vec!["/app".to_owned(), "argument".to_owned()], ..Config::default() };
    Some(Image {
        is_enroots: false,
        origin,
        config,
        layers: Vec::new(),
        tree,
        removals,
        buried,
        unread: Vec::new(),
        left_out: Vec::new(),
    })
}

fn file(path: &str, content: Content) -> Entry {
    Entry { path: path.to_owned(), access: Access::PUBLIC, kind: EntryKind::File(content), size: 0 }
}

fn judge_files<const N: usize>(files: [(&str, Content); N]) {
    judge_layer(Layer {
        entries: files.map(|(path, content)| file(path, content)).into(),
        ..Layer::default()
    });
}

/// Reading by stream and by random access must agree on what the loader sees.
fn elf_tables(bytes: &[u8]) {
    let file = [elf::MAGIC, bytes.get(elf::MAGIC.len()..).unwrap_or_default()].concat();
    let size = file.len() as u64;
    let streamed = elf::index_stream(
        &mut BufReader::with_capacity(777, &file[..]),
        size,
        &[],
        &mut KeptRanges::default(),
    );
    let (Ok(streamed), Ok(direct)) = (streamed, elf::index(&file, size)) else { return };
    assert_eq!(
        (&streamed.needed, streamed.imports.len(), streamed.exports.len()),
        (&direct.needed, direct.imports.len(), direct.exports.len())
    );
    let [program, loader] = [streamed, direct].map(|object| Content::Elf(Arc::new(object)));
    judge_files([
        ("/app", program.clone()),
        ("/lib64/ld-linux-x86-64.so.2", loader),
        ("/lib64/libc.so.6", program),
    ]);
}

/// A program for a machine, whose one segment holds the bytes.
fn program_of(machine: u64, bytes: &[u8]) -> Vec<u8> {
    let size = 120 + bytes.len() as u64;
    let header = [0x0001_0102_464c_457f, 0, 0x1_0000_0002 | machine << 16, 0, 64, 0];
    let segment = [0x0038_0040_0000_0000, 1, 0x5_0000_0001, 0, 0, 0, size, size, 4096];
    let words = [&header[..], &segment].concat();
    [&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), bytes].concat()
}

fn fat_binaries(bytes: &[u8]) {
    let file = program_of(X86_64, bytes);
    if let Ok(object) = elf::index(&file, file.len() as u64) {
        judge_files([("/app", Content::Elf(Arc::new(object)))]);
    }
}

/// Offload bundles and kpack's reference. The size of a stream's pieces must not matter.
fn bundles(bytes: &[u8]) {
    let file = program_of(X86_64, bytes);
    let (size, mut pieces) = (file.len() as u64, BufReader::with_capacity(333, &file[..]));
    let streamed = elf::index_stream(&mut pieces, size, &[], &mut KeptRanges::default());
    let (Ok(streamed), Ok(direct)) = (streamed, elf::index(&file, size)) else { return };
    assert_eq!((&streamed.bundles, &streamed.kpack_paths), (&direct.bundles, &direct.kpack_paths));
    let layer = Layer {
        entries: vec![self::file("/app", Content::Elf(Arc::new(direct)))],
        ..Layer::default()
    };
    let gpus = Gpu::parse("gfx90a:xnack-,gfx1100", &OPTIONS.tables).expect("two targets");
    if let Some(image) = image_of(layer) {
        drop(pipeline::judge_for(&image, &OPTIONS, &[Target { gpus, ..Target::default() }]));
    }
}

fn jemalloc(bytes: &[u8]) {
    let file = program_of(ARM64, bytes);
    drop(elf::index(&file, file.len() as u64));
}

fn wheel(bytes: &[u8]) {
    let layer = scan::loose::wheel(&Span::new(bytes.to_vec(), bytes.len() as u64));
    if let Some(mut image) = layer.ok().and_then(image_of) {
        (image.origin.kind, image.config) = (SourceKind::Wheel, Config::default());
        judge(&image);
    }
}

fn sif(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytes).expect("room for a temporary file");
    let network =
        Network { ca_certs: Vec::new(), plain_http: false, timeout: Duration::ZERO, retries: 0 };
    let options = ReadOptions {
        platforms: Platforms::Usual,
        network: &network,
        cache: None,
        verification: Verification::Everything,
        progress: &Silent,
        extent: None,
    };
    source::read(&file.path().to_string_lossy(), options).iter().for_each(judge);
}

/// Checksums are mended, or few inputs would get past their first header.
fn tar(bytes: &[u8]) {
    let mut bytes = bytes.to_vec();
    for block in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    if let Ok(scanned) = scan::scan_member(&mut &bytes[..], None, Algorithm::Sha256, &Silent) {
        judge_layer(scanned.layer);
    }
}

/// Inflating on many cores must give what inflating on one does. The trailer is mended, or no changed
/// input would get to its end.
fn gzip(bytes: &[u8]) {
    const MOST_BYTES: u64 = 4 << 20;
    let (mut decoder, mut expected) = (flate2::bufread::DeflateDecoder::new(bytes), Vec::new());
    let Ok(len) = decoder.by_ref().take(MOST_BYTES).read_to_end(&mut expected) else {
        return assert!(inflated(bytes, &[0; 8]).is_none() || decoder.get_ref().is_empty());
    };
    let (mut crc, used) = (flate2::Crc::new(), decoder.total_in() as usize);
    crc.update(&expected);
    let trailer = [crc.sum(), crc.amount()].map(u32::to_le_bytes);
    if (len as u64) < MOST_BYTES && !bytes.is_empty() {
        assert!(inflated(&bytes[..used], trailer.as_flattened()) == Some(expected));
    }
}

fn inflated(deflate: &[u8], trailer: &[u8]) -> Option<Vec<u8>> {
    let file = [&[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3], deflate, trailer].concat();
    let (plan, mut data) = (GzipPlan { slice_bytes: 1500, guesses: 64, cores: 64 }, Vec::new());
    ParallelGzip::new(&file[..], plan).read_to_end(&mut data).ok().map(|_| data)
}

fn tar_split(bytes: &[u8]) {
    scan::tar_split_pieces(bytes).map_while(Result::ok).for_each(drop);
}

fn loader_cache(bytes: &[u8]) {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let cache = Cache::parse(bytes, order);
        let again = Cache::parse(&cache.to_bytes(order), order);
        assert!(again.0.keys().all(|name| cache.0.contains_key(name)));
    }
}

fn shell(bytes: &[u8]) {
    let script = Script {
        shebang: "/bin/bash".to_owned(),
        shell: Some(text::decode(bytes)),
        python: None,
        code: None,
        archive: None,
    };
    let bash = Object { kind: elf::Kind::Executable, ..Object::default() };
    judge_files([
        ("/app", Content::Script(Arc::new(script))),
        ("/bin/bash", Content::Elf(Arc::new(bash))),
    ]);
}

/// The bytes are a script, and a module that it can import.
fn python(bytes: &[u8]) {
    let script = [b"#!/usr/bin/python3.11\n", bytes].concat();
    let files =
        [("app", &script[..]), ("m.py", bytes), ("usr/lib/python3.11/site-packages/n.py", b"#")];
    judge_scanned(&files, "/usr/bin/python3.11");
}

/// The bytes are a script in each language, and each of the files that describe a package.
fn code(bytes: &[u8]) {
    for (program, main, more) in [
        ("R", "m.R", &["usr/share/R/library/p/DESCRIPTION", "usr/share/R/library/p/NAMESPACE"][..]),
        ("julia", "m.jl", &[]),
        ("node", "m.js", &["package.json", "node_modules/p/package.json"]),
        ("ruby", "m.rb", &["Gemfile", "usr/lib/ruby/gems/specifications/p-1.gemspec"]),
        ("php", "m.php", &["etc/php.ini"]),
        ("dotnet", "m.dll", &["m.runtimeconfig.json"]),
    ] {
        let option = if program == "R" { "--file=" } else { "" };
        let script = format!("#!/usr/bin/{program} {option}/{main}\n");
        let mut files = vec![("app", script.as_bytes()), (main, bytes)];
        files.extend(more.iter().map(|file| (*file, bytes)));
        judge_scanned(&files, &format!("/usr/bin/{program}"));
    }
}

fn jar(bytes: &[u8]) {
    let script = b"#!/bin/sh\nexec /usr/bin/java -jar /m.jar\n";
    judge_scanned(&[("app", script), ("m.jar", bytes)], "/usr/bin/java");
}

fn rpm(bytes: &[u8]) {
    judge_scanned(&[("var/lib/rpm/Packages", bytes)], "/app");
}

/// Reads the files as a layer's, so that each is kept as its name asks.
fn judge_scanned(files: &[(&str, &[u8])], program: &str) {
    let mut layer = tar::Builder::new(Vec::new());
    for &(path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o755);
        layer.append_data(&mut header, path, bytes).expect("room in memory");
    }
    let layer = layer.into_inner().expect("room in memory");
    if let Ok(mut scanned) = scan::scan_member(&mut &layer[..], None, Algorithm::Sha256, &Silent) {
        let object = Arc::new(Object { kind: elf::Kind::Executable, ..Object::default() });
        let programs = [program, "/bin/sh"];
        scanned
            .layer
            .entries
            .extend(programs.map(|it| file(it, Content::Elf(Arc::clone(&object)))));
        judge_layer(scanned.layer);
    }
}

fn requirement(bytes: &[u8]) {
    let target = &OPTIONS.targets[0];
    Hook { tables: &OPTIONS.tables, driver: target.driver.as_ref(), gpu: target.gpus.first() }
        .judge(&text::decode(bytes));
}

fn host(bytes: &[u8]) {
    drop(host::targets(&String::from_utf8_lossy(bytes), "", &OPTIONS.tables));
}

/// The bytes are a file of variables and a manifest, whose containers are then judged.
fn manifest(bytes: &[u8]) {
    let (text, mut manifests) = (text::decode(bytes), Manifests::default());
    drop(docker::env_file(&text));
    let workloads = manifests.add("", &text).and_then(|()| manifests.workloads(&OPTIONS.targets));
    let program = Object { kind: elf::Kind::Executable, ..Object::default() };
    let entries = vec![file("/app", Content::Elf(Arc::new(program)))];
    let image = image_of(Layer { entries, ..Layer::default() }).expect("a sound layer");
    for workload in workloads.unwrap_or_default() {
        let container = Container { name: Some(workload.name), deployment: workload.deployment };
        drop(pipeline::judge_container(
            &image,
            &OPTIONS,
            &container,
            &OPTIONS.targets,
            &mut |_| {},
        ));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    const MUTATIONS: usize = 150;

    /// The directory holds well-formed inputs, and every input that once crashed a target.
    #[test]
    fn no_seed_and_no_mutation_of_one_panics() {
        for (name, target) in TARGETS {
            let seeds = fs::read_dir(
                Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/fuzz").join(name),
            )
            .unwrap();
            let seeds: Vec<_> = seeds.map(|seed| fs::read(seed.unwrap().path()).unwrap()).collect();
            assert!(!seeds.is_empty(), "{name} has no seeds");
            for seed in seeds {
                target(&seed);
                let mut dice = fastrand::Rng::with_seed(seed.len() as u64);
                for _ in 0..MUTATIONS {
                    let mut bytes = seed.clone();
                    for _ in 0..dice.usize(1..8) {
                        bytes[dice.usize(..seed.len())] =
                            [0, 0xff, dice.u8(..), seed[dice.usize(..seed.len())]][dice.usize(..4)];
                    }
                    bytes.truncate(dice.usize(..4 * seed.len()));
                    target(&bytes);
                }
            }
        }
    }
}
