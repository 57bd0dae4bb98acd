"""The combinations. None says what should happen: that is found by running it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rocm.images import Bundle, Change, Image

RELEASES = ("debian-5.7", "conda-6.0", "conda-6.1", "conda-6.3", "debian-6.4", "debian-7.2")
# These come with rocRAND and rocBLAS.
DEBIAN = ("debian-5.7", "debian-6.4", "debian-7.2")
# These take generic code, and come with hipBLASLt.
RECENT = ("debian-6.4", "debian-7.2")
# These are all that build.sh --small makes.
STABLE = ("debian-5.7", "conda-6.3")
# Variables mean the same to all releases, so an old one and a new one stand for them.
OLD_AND_NEW = ("conda-6.3", "debian-7.2")

ROCBLAS_FILES = "rocblas/*/library"
HIPBLASLT_FILES = "hipblaslt/library"


@dataclass(frozen=True)
class Case:
    image: Image
    gpu: str
    variables: dict[str, str] = field(default_factory=dict)
    # CI runs the samples of the stable releases.
    sample: bool = False
    # Some bundles load and others do not, so the outcome turns on which kernels the program launches.
    turns_on_launch: bool = False

    @property
    def small(self) -> bool:
        return self.sample and self.image.release in STABLE

    def __str__(self) -> str:
        variables = "".join(f" {name}={value!r}" for name, value in self.variables.items())
        return f"{self.image} on {self.gpu}{variables}"


def kernels(release: str, *bundles: Bundle | str, in_library: bool = False) -> Image:
    """A program that launches a kernel from each bundle."""
    whole = tuple(Bundle(it) if isinstance(it, str) else it for it in bundles)
    return Image(release, "launch", whole, in_library=in_library)


def targets() -> Iterator[Case]:
    for release in RELEASES:
        for gpu in ("gfx90a", "gfx1100", "gfx1101", "gfx942"):
            yield Case(kernels(release, "gfx90a gfx1100"), gpu, sample=gpu.startswith("gfx11"))
        # Debian's HIP 5.7 also takes code for a close relative of the GPU.
        for gpu in ("gfx1031", "gfx1012", "gfx906"):
            yield Case(kernels(release, "gfx900 gfx1010 gfx1030"), gpu, sample=gpu == "gfx1031")
    for gpu in ("gfx1030", "gfx1010", "gfx900", "gfx908"):
        yield Case(kernels("debian-5.7", "gfx906 gfx1012 gfx1031"), gpu)


def new_gpus() -> Iterator[Case]:
    gpus = "gfx942 gfx950 gfx1103 gfx1151 gfx1152 gfx1201"
    for release in RELEASES:
        for gpu in gpus.split():
            yield Case(kernels(release, gpus), gpu, sample=gpu in ("gfx942", "gfx1201"))
        for gpu in ("gfx1100", "gfx1201"):
            yield Case(Image(release, "memset"), gpu)


def formats() -> Iterator[Case]:
    for release in RELEASES:
        for version in (4, 6):
            yield Case(kernels(release, Bundle("gfx1100", version)), "gfx1100", sample=version == 6)
        for compression in (2, 3):
            image = kernels(release, Bundle("gfx90a gfx1100", compression=compression))
            yield Case(image, "gfx1100", sample=True)
            if release in (*RECENT, "conda-6.3"):
                yield Case(image, "gfx1101")
        yield Case(kernels(release, "amdgcnspirv"), "gfx1100")
        yield Case(kernels(release, "amdgcnspirv gfx1100"), "gfx1100")


def generic_targets() -> Iterator[Case]:
    gpus = {
        "gfx9-generic": ("gfx900", "gfx906", "gfx908", "gfx90a"),
        "gfx9-4-generic": ("gfx942", "gfx950", "gfx90a"),
        "gfx10-1-generic": ("gfx1012", "gfx1030"),
        "gfx10-3-generic": ("gfx1030", "gfx1035", "gfx1010"),
        "gfx11-generic": ("gfx1103", "gfx1151", "gfx1152", "gfx1201"),
        "gfx12-generic": ("gfx1200", "gfx1201", "gfx1100"),
    }
    for release in RELEASES:
        yield Case(kernels(release, Bundle("gfx11-generic", 6)), "gfx1100", sample=True)
        yield Case(kernels(release, Bundle("gfx11-generic gfx1100", 6)), "gfx1100")
    for release in RECENT:
        for target in gpus:
            yield from (Case(kernels(release, Bundle(target, 6)), gpu) for gpu in gpus[target])
        yield Case(kernels(release, Bundle("gfx11-generic gfx12-generic", 6, compression=3)), "gfx1201")
        for gpu in ("gfx942:xnack+", "gfx942:xnack-"):
            yield Case(kernels(release, Bundle("gfx9-4-generic:xnack+", 6)), gpu)


def features() -> Iterator[Case]:
    for release in ("debian-5.7", *OLD_AND_NEW):
        for target in ("gfx90a", "gfx90a:xnack-", "gfx90a:xnack+", "gfx90a:sramecc+", "gfx90a:sramecc-:xnack+"):
            for gpu in ("gfx90a:sramecc+:xnack-", "gfx90a:sramecc-:xnack+"):
                yield Case(kernels(release, target), gpu, sample=target == "gfx90a:xnack+")
    for release in OLD_AND_NEW:
        yield Case(kernels(release, "gfx90a:xnack- gfx90a:xnack+"), "gfx90a")
        for target in ("gfx90a:xnack+", "gfx90a:xnack-"):
            image = kernels(release, target)
            for value in ("0", "1"):
                yield Case(image, "gfx90a", {"HSA_XNACK": value}, sample=value == "1")
            yield Case(image, "gfx90a:xnack-", {"HSA_XNACK": "1"})
            yield Case(image, "gfx90a:xnack+", {"HSA_XNACK": "0"})
            yield Case(image, "gfx90a:xnack-", {"HSA_XNACK": "true"})
        yield Case(kernels(release, "gfx1100"), "gfx1100", {"HSA_XNACK": "1"})


def several_bundles() -> Iterator[Case]:
    both = "gfx90a gfx1100"
    for release in ("debian-5.7", *OLD_AND_NEW):
        narrow, in_library = (
            kernels(release, both, "gfx90a", both),
            kernels(release, both, "gfx1100", in_library=True),
        )
        yield Case(narrow, "gfx90a", sample=True)
        yield Case(in_library, "gfx1100")
        # Each of these images both works and fails on one GPU, so that only a warning can be right.
        for variables in ({}, {"ONLY_FIRST": "1"}):
            yield Case(narrow, "gfx1100", variables, sample=True, turns_on_launch=True)
            yield Case(in_library, "gfx90a", variables, turns_on_launch=True)
        mixed = kernels(release, both, Bundle(both, compression=2), Bundle(both, 6, 2))
        yield Case(mixed, "gfx1100", turns_on_launch=release == "debian-5.7")
        newest = kernels(release, Bundle(both, compression=3), both)
        yield Case(newest, "gfx1100", turns_on_launch=release != "debian-7.2")


def overrides() -> Iterator[Case]:
    """A GPU poses only as a relative here: the pretend one would run any code, and a real one would not."""
    name = "HSA_OVERRIDE_GFX_VERSION"
    for release in RELEASES:
        image = kernels(release, "gfx1100")
        yield Case(image, "gfx1103", {name: "11.0.0"}, sample=True)
        yield Case(image, "gfx1151", {name: "11.0.0"})
        yield Case(image, "gfx1100", {name: "11.5.1"})
        yield Case(image, "gfx1100", {name: ""}, sample=True)
    for release in OLD_AND_NEW:
        for value in ("11.0.0", "11.00.00", " 11.0.0", "11.0.0 ", '"11.0.0"', "11.0", "11.0.0.0", "11.9.9"):
            yield Case(kernels(release, "gfx1100"), "gfx1100", {name: value})
        yield Case(kernels(release, "gfx1100"), "gfx1100", {name: "gfx1100"}, sample=True)
        yield Case(kernels(release, "gfx1030"), "gfx1031", {name: "10.3.0"})
        for value in ("9.0.10", "9.0.a"):
            yield Case(kernels(release, "gfx90a"), "gfx90a", {name: value})
    for program in ("sscal", "sgemm"):
        yield Case(Image("debian-6.4", program), "gfx1031", {name: "10.3.0"})
        yield Case(Image("debian-6.4", program), "gfx1100", {name: "11.0.3"})


def visible_devices() -> Iterator[Case]:
    """No value starts with a number above 0, since a target does not say how many GPUs there are."""
    hip, cuda, rocr = "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"
    for release in OLD_AND_NEW:
        image = kernels(release, "gfx1100")
        for name in (hip, cuda, rocr, "GPU_DEVICE_ORDINAL"):
            for value in ("", "-1", "0", "all", "0,junk"):
                yield Case(image, "gfx1100", {name: value}, sample=value == "")
        for variables in ({hip: "0", cuda: "-1"}, {hip: "", cuda: "0"}, {hip: "0", rocr: ""}):
            yield Case(image, "gfx1100", variables)
    for name in (hip, rocr):
        for value in ("-1,0", '"0"', " 0"):
            yield Case(kernels("debian-7.2", "gfx1100"), "gfx1100", {name: value})


def deleted_libraries() -> Iterator[Case]:
    for release in RELEASES:
        for name in ("amdhip64", "amd_comgr", "LLVM", "hsa-runtime64", "drm_amdgpu"):
            image = Image(release, "launch", (Bundle("gfx1100"),), (Change(f"no-{name}", f"lib{name}*.so*"),))
            yield Case(image, "gfx1100", sample=name == "amd_comgr")
    # These releases open comgr by its name.
    moved = Change("comgr-in-opt", "libamd_comgr.so*", to="/opt/comgr/")
    for release in RECENT:
        image = Image(release, "launch", (Bundle("gfx1100"),), (moved,))
        yield Case(image, "gfx1100")
        yield Case(image, "gfx1100", {"LD_LIBRARY_PATH": "/opt/comgr"})
        yield Case(Image(release, "sgemm", changes=(Change("no-amd_comgr", "libamd_comgr.so*"),)), "gfx1100")


def math_libraries() -> Iterator[Case]:
    for release in DEBIAN:
        for program in ("rand", "sscal", "sgemm", *["matmul"] * (release in RECENT)):
            for gpu in ("gfx90a", "gfx942", "gfx1031", "gfx1100", "gfx1103", "gfx1201"):
                yield Case(Image(release, program), gpu, sample=gpu in ("gfx942", "gfx1100"))
        # No library here has code for this GPU, but the program calls none of them.
        yield Case(Image(release, "launch", (Bundle("gfx904"),), keeps_unused=True), "gfx904")


def tensile_files(release: str, program: str, directory: str, variable: str) -> Iterator[Case]:
    def case(change: Change, gpu: str = "gfx1100", sample: bool = False) -> Case:
        return Case(Image(release, program, changes=(change,)), gpu, sample=sample)

    yield case(Change("no-directory", directory), sample=True)
    yield case(Change("empty-directory", f"{directory}/*"))
    yield case(Change("no-dat", f"{directory}/*.dat"))
    for gpu in ("gfx1100", "gfx90a"):
        yield case(Change("only-gfx1100", f"{directory}/*gfx*", but="*gfx1100*"), gpu, sample=True)
    # The oldest rocBLAS has one index, and quietly skips a kernel whose file is gone. Only results would tell.
    if release in RECENT:
        yield case(Change("no-index", f"{directory}/*lazy_gfx1100.dat"))
        yield case(Change("only-indexes", f"{directory}/*", but="*lazy*"))
        yield case(Change("no-co", f"{directory}/*.co"))

    library = directory.split("/")[0]
    # These two leave the old directory behind.
    for place in ("library", f"{library}/library/gfx1100"):
        yield case(Change(f"files-in-{place}", f"{directory}/*", to=f"{place}/"))
    places = ["library", f"../{library}/library", "../Tensile/library"]
    if library == "rocblas":
        places += ["rocblas/library", "rocblas/library/gfx1100", "rocblas/9.9/library"]
    for place in places:
        yield case(Change(f"moved-to-{place}", directory, to=place))

    moved = Change("moved-to-/data", directory, to="/data")
    yield case(moved)
    yield Case(Image(release, program, changes=(moved,)), "gfx1100", {variable: "/data"}, sample=True)
    below = Change("moved-to-/data/gfx1100", directory, to="/data/gfx1100")
    yield Case(Image(release, program, changes=(below,)), "gfx1100", {variable: "/data"})
    for value in ("/data", ""):
        yield Case(Image(release, program), "gfx1100", {variable: value}, sample=value == "/data")


def data_files() -> Iterator[Case]:
    for release in DEBIAN:
        yield from tensile_files(release, "sgemm", ROCBLAS_FILES, "ROCBLAS_TENSILE_LIBPATH")
        yield Case(
            Image(release, "sscal", changes=(Change("no-directory", "rocblas"),)), "gfx1100", sample=True
        )
    for release in RECENT:
        yield from tensile_files(release, "matmul", HIPBLASLT_FILES, "HIPBLASLT_TENSILE_LIBPATH")
        # This GPU has no tuned kernels in .co files, only fallbacks.
        yield Case(Image(release, "sgemm"), "gfx1010")
        yield Case(
            Image(release, "sgemm", changes=(Change("no-hsaco", f"{ROCBLAS_FILES}/*.hsaco"),)), "gfx1010"
        )


def all_cases() -> list[Case]:
    groups = (
        targets,
        new_gpus,
        formats,
        generic_targets,
        features,
        several_bundles,
        overrides,
        visible_devices,
        deleted_libraries,
        math_libraries,
        data_files,
    )
    return [case for group in groups for case in group()]
