//! Every bound on what an image may ask of the reader. `docs/limits.md` lists them for users.

pub const MIB: u64 = 1 << 20;

/// A manifest, an index or an image configuration.
pub const DOCUMENT_BYTES: u64 = 16 * MIB;
/// All such documents of an archive that is read as a stream.
pub const ARCHIVE_DOCUMENT_BYTES: u64 = 256 * MIB;
pub const ARCHIVE_MEMBERS: usize = 65_536;
pub const INDEX_DEPTH: usize = 8;
pub const MANIFESTS: usize = 4096;
pub const LAYERS: usize = 4096;

/// The kernel's `PATH_MAX`.
pub const PATH_BYTES: usize = 4096;
pub const PATH_DEPTH: usize = 256;
/// The kernel's `MAXSYMLINKS`.
pub const LINK_CHAIN: usize = 40;
/// Files, directories and links in one layer, and in all layers together.
pub const ENTRIES: usize = 4_000_000;
/// Names and kept facts of one layer.
pub const LAYER_FACT_BYTES: u64 = 1024 * MIB;
/// One PAX header, long name or sparse map.
pub const TAR_EXTENSION_BYTES: u64 = 4 * MIB;

/// A stream may always grow to this size, and beyond it by `EXPANSION_RATIO`.
pub const FREE_EXPANSION_BYTES: u64 = 8 * 1024 * MIB;
/// Above what deflate can reach, so that no gzip layer is refused.
pub const EXPANSION_RATIO: u64 = 1100;
/// For all the members of a wheel together.
pub const WHEEL_RATIO: u64 = 100;
/// The default limit of the Go decoder that container engines use.
pub const ZSTD_WINDOW_LOG: u32 = 29;
/// For a stream that starts as `zstd --long=31` writes it. Memory is touched as the window fills,
/// so such a stream may only grow freely to the usual window's size.
pub const ZSTD_WIDE_WINDOW_LOG: u32 = 31;
pub const XZ_MEMORY_BYTES: u64 = 512 * MIB;

pub const ELF_TABLE_BYTES: u64 = 256 * MIB;
/// Dynamic entries, and version records, of one ELF file.
pub const ELF_RECORDS: usize = 32_768;
/// The names that one ELF file's tables spell out, together.
pub const ELF_NAME_BYTES: u64 = 512 * MIB;
/// Over one stream. Program headers, the dynamic segment and the tables can each be out of reach once.
pub const ELF_PASSES: usize = 4;
pub const ELF_STRINGS: usize = 1024;
pub const FAT_BINARIES: usize = 1_000_000;
pub const FAT_BINARY_ENTRIES: usize = 65_536;
/// AMD's offload bundles in one file, and the entries of one.
pub const BUNDLES: usize = 65_536;
pub const BUNDLE_ENTRIES: u64 = 256;

/// Package lists, the loader cache and Python modules.
pub const KEPT_FILE_BYTES: u64 = 64 * MIB;
/// What is read of a shell script. Any payload may follow its `exit`.
pub const SCRIPT_BYTES: u64 = 4 * MIB;
/// For all the scripts under one entry, and for all those on `PATH` together.
pub const SHELL_STEPS: usize = 1_000_000;
/// For one script on `PATH`, and for the start-up files of one environment.
pub const SHELL_STEPS_ON_PATH: usize = 100_000;
/// The commands under one entry, and how deep one may be within others.
pub const SHELL_COMMANDS: usize = 20_000;
pub const SHELL_NESTING: usize = 256;
/// Levels of nesting as a script is written, and as it runs, with its functions and sourced files.
pub const SHELL_SYNTAX_DEPTH: usize = 500;
pub const SHELL_CALL_DEPTH: usize = 2000;
pub const SHELL_VALUE_BYTES: usize = 4 * MIB as usize;

/// Once a library that nothing loads has brought in more files, those are not followed again for others like it.
pub const SPARE_LOAD_OBJECTS: usize = 256;

/// The places that the loader tries in one analysis.
pub const LOADER_ATTEMPTS: usize = 10_000_000;

/// Of one Python module.
pub const PYTHON_STATEMENTS: usize = 2_000_000;
pub const PYTHON_IMPORTS: usize = 65_536;
/// The library names of a module.
pub const PYTHON_NAMES: usize = 65_536;
/// Of one import statement.
pub const PYTHON_TOKENS: usize = 1_000_000;
/// Any other statement with more is a table of data, and its value is unknown.
pub const PYTHON_PARSED_TOKENS: usize = 50_000;
/// Blocks within blocks. Python itself refuses more than 100.
pub const PYTHON_DEPTH: usize = 128;
/// Expressions within expressions. A deeper one has an unknown value.
pub const PYTHON_EXPRESSION_DEPTH: usize = 200;
/// A dotted name, or a library's file name. The kernel's `NAME_MAX`.
pub const PYTHON_NAME_BYTES: usize = 255;
/// A longer string, or a larger collection, has an unknown value.
pub const PYTHON_STRING_BYTES: usize = PATH_BYTES;
pub const PYTHON_ITEMS: usize = 4096;
/// Imports, calls, blocks and expressions within one another, as a module runs.
pub const PYTHON_NESTING: usize = 5000;
/// The steps that the calls and loops under one statement of a module may take. What they would
/// do after that is unknown. The application's own code gets more than a library's.
pub const PYTHON_OWN_STEPS: usize = 1_000_000;
pub const PYTHON_LIBRARY_STEPS: usize = 10_000;
/// The same for a lazy package's `__getattr__`, a command's decorators and a parser of arguments.
pub const PYTHON_THOROUGH_STEPS: usize = 200_000;
/// All such steps of libraries in one environment: these, and as many more for each statement of a module.
pub const PYTHON_FREE_STEPS: usize = 2_000_000;
pub const PYTHON_STEPS_PER_STATEMENT: usize = 50;
/// All the other steps, to which each start adds those of one statement.
pub const PYTHON_APPLICATION_STEPS: usize = 4_000_000;
/// The directories on `sys.path`. A further one counts as computed.
pub const PYTHON_PATH_DIRS: usize = 512;
/// Links that lead in a circle give a module ever more names.
pub const PYTHON_ALIASES: usize = 64;
/// The different search paths with which one interpreter is followed. A further start is a gap.
pub const PYTHON_ENVIRONMENTS: usize = 4;
/// The starts for which the application's own modules run anew. Later ones share the last run.
pub const PYTHON_RERUNS: usize = 16;
/// The programs that one start of Python is followed into. A further one is a gap.
pub const PYTHON_SPAWNS: usize = 512;
/// The modules that a computed import is taken to choose from. With more, anything may be meant.
pub const PYTHON_CHOICES: usize = 256;
/// The long strings and collections that are made in one environment. Later ones are unknown.
pub const PYTHON_VALUE_BYTES: usize = 256 * MIB as usize;
/// The Python source in one zip file.
pub const PYTHON_ARCHIVE_BYTES: u64 = 256 * MIB;

/// A source file in another language. A larger one is not read.
pub const SOURCE_BYTES: u64 = 8 * MIB;
pub const OUTLINE_IMPORTS: usize = 65_536;
/// A larger JAR is not read.
pub const JAR_BYTES: u64 = 256 * MIB;
/// All that is unpacked of one JAR: its native libraries and the JARs in it.
pub const JAR_CONTENT_BYTES: u64 = 1024 * MIB;
/// RPM's database. The files of a larger one are told by their directories.
pub const RPM_DATABASE_BYTES: u64 = 256 * MIB;
/// The SCIF apps that are followed unless `--app` names one.
pub const APPS: usize = 256;
/// The images of one audit, and the names in one of a registry's lists.
pub const AUDITED_IMAGES: usize = 100_000;
/// A list of images or of pods, or the JSON of a share.
pub const AUDIT_FILE_BYTES: u64 = 512 * MIB;
/// Levels of nesting in a manifest, and the values of one of its objects.
pub const MANIFEST_DEPTH: usize = 128;
pub const MANIFEST_VALUES: usize = 1_000_000;
/// A value or a word of a pod once its `$(NAME)` are filled in. The kernel's `MAX_ARG_STRLEN`.
pub const POD_VALUE_BYTES: usize = 128 * 1024;
/// All that `$(NAME)` and ConfigMaps add to the different containers of one audit.
pub const POD_FILLED_BYTES: usize = 128 * MIB as usize;
/// The mounts of one container.
pub const VOLUMES: usize = 1024;
/// A mounted directory with more entries holds data, and counts as unknown.
pub const MOUNTED_ENTRIES: usize = 200_000;
