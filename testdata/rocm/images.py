"""Makes root file systems: one of the releases that build.sh unpacked, a program, and some damage."""

import hashlib
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
ENTRY = "/app/prog"

# The library that each program calls, besides HIP.
LIBRARIES = {"rand": "rocrand", "sscal": "rocblas", "sgemm": "rocblas", "matmul": "hipblaslt"}


@dataclass(frozen=True)
class Bundle:
    """The code of one translation unit."""

    # The targets are separated by spaces.
    targets: str
    # This is the version of the code objects.
    version: int = 5
    # This is the version of the compressed format, or 0 for a plain bundle.
    compression: int = 0

    def __str__(self) -> str:
        compression = f",z{self.compression}" if self.compression else ""
        return f"{self.targets.replace(' ', ',')},v{self.version}{compression}"


@dataclass(frozen=True)
class Change:
    """Deletes or moves what a pattern matches. Paths start at the directory of the release's libraries."""

    name: str
    pattern: str
    # Matches that also match this are left alone.
    but: str | None = None
    # This is the new path. If it ends with a slash, the matches go into it and keep their names.
    to: str | None = None

    def apply(self, root: Path, libraries: Path) -> None:
        matches = [path for path in libraries.glob(self.pattern) if not (self.but and path.match(self.but))]
        if not matches:
            raise FileNotFoundError(f"{self.name}: nothing matches {libraries / self.pattern}")
        for path in matches:
            if self.to is None:
                remove(path)
                continue
            place = root / self.to[1:] if self.to.startswith("/") else libraries / self.to
            place = place / path.name if self.to.endswith("/") else place
            place.parent.mkdir(parents=True, exist_ok=True)
            path.rename(place)


@dataclass(frozen=True)
class Image:
    release: str
    # This names a file in programs/.
    program: str
    bundles: tuple[Bundle, ...] = ()
    changes: tuple[Change, ...] = ()
    # The bundles are in a library of the program's own.
    in_library: bool = False
    # The libraries of ROCm that the program does not call stay in the image.
    keeps_unused: bool = False

    def __str__(self) -> str:
        words = [self.release, self.program, *map(str, self.bundles), *(it.name for it in self.changes)]
        return "/".join(words + ["in-library"] * self.in_library + ["keeps-unused"] * self.keeps_unused)

    @property
    def library_directory(self) -> str:
        return "opt/conda/lib" if self.release.startswith("conda") else "usr/lib/x86_64-linux-gnu"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def sources() -> list[bytes]:
    return [path.read_bytes() for path in (Path(__file__), *sorted(PROGRAMS.iterdir()))]


def compile_bundle(out: Path, bundle: Bundle, number: int) -> Path:
    """An object file with the bundle and the code that registers it, as hipcc makes one."""
    source = (PROGRAMS / "kernel.hip").read_bytes()
    command = ["chroot", str(out / "roots/compiler"), "/usr/lib/llvm-22/bin/clang", "-no-canonical-prefixes"]
    command += ["-x", "hip", "-nogpulib", "-nogpuinc", "--no-offload-new-driver", "-fhip-new-launch-api"]
    command += ["-O1", "-fPIC", f"-DLAUNCH=launch_{number}", f"-DKERNEL=kernel_{number}", f"-cuid={number}"]
    command += [f"--offload-arch={target}" for target in bundle.targets.split()]
    command += [f"-mcode-object-version={bundle.version}"]
    if "amdgcnspirv" in bundle.targets:
        command += ["-use-spirv-backend"]
    if bundle.compression:
        command = ["env", f"COMPRESSED_BUNDLE_FORMAT_VERSION={bundle.compression}", *command]
        command += ["--offload-compress"]
    name = f"{digest(source, command)}.o"
    result = out / "roots/compiler/tmp" / name
    if not result.exists():
        result.with_name("kernel.hip").write_bytes(source)
        subprocess.run([*command, "-c", "/tmp/kernel.hip", "-o", f"/tmp/{name}"], check=True)
    return result


def link_program(out: Path, image: Image, root: Path) -> None:
    def library(name: str) -> str:
        return str(min((root / image.library_directory).glob(f"lib{name}.so.*")))

    # The release's libraries need a newer C library than this machine may have.
    gcc = ["gcc", "-Wall", "-Werror", "-O1", "-Wl,--allow-shlib-undefined"]
    run_path = [f"/{image.library_directory}"] if image.release.startswith("conda") else []
    inputs = [str(compile_bundle(out, bundle, number)) for number, bundle in enumerate(image.bundles)]
    (root / "app").mkdir()
    if image.in_library:
        kernels = str(root / "app/libkernels.so")
        command = [*gcc, "-shared", "-Wl,-soname,libkernels.so", "-o", kernels, *inputs, library("amdhip64")]
        subprocess.run(command + [f"-Wl,-rpath,{it}" for it in run_path], check=True)
        inputs = [kernels]
        run_path.append("$ORIGIN")
    if image.program in LIBRARIES:
        inputs.append(library(LIBRARIES[image.program]))
    command = [*gcc, f"-DBUNDLES={len(image.bundles)}", "-o", f"{root}{ENTRY}", str(PROGRAMS / "main.c")]
    command += [str(PROGRAMS / f"{image.program}.c"), *inputs, library("amdhip64")]
    command += [f"-Wl,-rpath,{it}" for it in run_path]
    # The linker warns of each library's own needs, which it looks for on this machine.
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def build(out: Path, image: Image) -> Path:
    """The image's root. Its files are hard links, and its name changes with everything that it is made of."""
    release = out / "roots" / image.release
    root = out / "images" / digest(image, sources(), release.stat().st_ctime_ns)
    if root.exists():
        return root
    root.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        draft = Path(scratch) / "root"
        subprocess.run(["cp", "--archive", "--link", release, draft], check=True)
        # The packages were only unpacked, so many of their scripts lack a shell. loadline would report them.
        for path in [*draft.glob("usr/bin/*"), *draft.glob("usr/sbin/*")]:
            remove(path)
        libraries = draft / image.library_directory
        if not image.keeps_unused:
            for name in set(LIBRARIES.values()) - {LIBRARIES.get(image.program)}:
                for path in [*libraries.glob(f"lib{name}.so*"), *libraries.glob(name)]:
                    remove(path)
        link_program(out, image, draft)
        for change in image.changes:
            change.apply(draft, libraries)
        draft.rename(root)
    return root
