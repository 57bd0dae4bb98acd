"""A machine with one pretend GPU, on which a root's program is really run."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent

# The driver has these two as well.
GPU_ID = 4242
KERNEL = "The pretend GPU got a kernel.\n"

# start.sh ends with this status if it cannot set the machine up.
CANNOT_START = 125

# The GPU has watch points and doorbells of version 2.
CAPABILITIES = 0x2280
SRAM_ECC = 0x4000000
# On these GPUs each process chooses whether it has XNACK. On others it can only turn it off.
XNACK_FOR_EACH_PROCESS = ("gfx90a", "gfx942", "gfx950")


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    # This many kernels reached the GPU.
    kernels: int

    @property
    def works(self) -> bool:
        return self.status == 0 and self.kernels > 0


def target_version(processor: str) -> int:
    """The driver's number for a processor: gfx90a is 90010, and gfx1151 is 110501."""
    return int(processor[3:-2]) * 10000 + int(processor[-2], 16) * 100 + int(processor[-1], 16)


def write_properties(directory: Path, **properties: int) -> None:
    directory.mkdir(parents=True)
    (directory / "properties").write_text("".join(f"{name} {value}\n" for name, value in properties.items()))


def write_topology(topology: Path, processor: str, sram_ecc: bool) -> None:
    """Describes one CPU and one GPU, as the driver does in /sys."""
    cpu, gpu = topology / "nodes/0", topology / "nodes/1"
    version = target_version(processor)
    first_simd = 0x80001000
    write_properties(cpu, cpu_cores_count=2, mem_banks_count=1, io_links_count=1, max_engine_clk_ccompute=3000)
    write_properties(
        gpu,
        gfx_target_version=version,
        capability=CAPABILITIES | (SRAM_ECC if sram_ecc else 0),
        wave_front_size=32 if version >= 100000 else 64,
        simd_count=16,
        simd_id_base=first_simd,
        simd_per_cu=2,
        cu_per_simd_array=4,
        array_count=2,
        simd_arrays_per_engine=2,
        max_waves_per_simd=8,
        max_slots_scratch_cu=32,
        lds_size_in_kb=64,
        num_xcc=1,
        num_cp_queues=8,
        num_sdma_engines=0,
        mem_banks_count=1,
        caches_count=2,
        io_links_count=1,
        vendor_id=0x1002,
        device_id=0x744C,
        location_id=0x300,
        drm_render_minor=128,
        max_engine_clk_fcompute=2000,
        fw_version=2000,
    )
    for level in (1, 2):
        cache = gpu / f"caches/{level - 1}"
        write_properties(cache, processor_id_low=first_simd, level=level, size=1024, cache_line_size=64, type=9)
    for number, node in enumerate((cpu, gpu)):
        # Heap type 0 is the host's memory, and 1 is a GPU's memory that the host can see.
        write_properties(node / "mem_banks/0", heap_type=number, size_in_bytes=8 << 30, width=64)
        write_properties(node / "io_links/0", type=2, node_from=number, node_to=1 - number, weight=20, flags=1)
        (node / "gpu_id").write_text(f"{GPU_ID if node == gpu else 0}\n")
    (topology / "generation_id").write_text("1\n")
    (topology / "system_properties").write_text("platform_oem 0\nplatform_id 0\nplatform_rev 0\n")


def run(driver: Path, root: Path, program: str, target: str, variables: Mapping[str, str]) -> Outcome:
    """Runs the program on a GPU such as gfx90a:xnack+. The defaults are sramecc+ and xnack-."""
    processor, *features = target.split(":")
    xnack = "on" if "xnack+" in features else "off" if processor in XNACK_FOR_EACH_PROCESS else "never"
    with tempfile.TemporaryDirectory() as scratch:
        host = Path(scratch)
        shutil.copy(driver, host / "pretend-driver.so")
        (host / "sys/devices/system").mkdir(parents=True)
        write_topology(host / "sys/devices/virtual/kfd/kfd/topology", processor, "sramecc-" not in features)
        command = ["unshare", "--mount", "--net", "--pid", "--kill-child", str(HERE / "start.sh")]
        command += [str(root), scratch, program, f"PRETEND_XNACK={xnack}"]
        command += [f"{name}={value}" for name, value in variables.items()]
        # A hang says nothing about the image, so the timeout is an error of the test.
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
    output = done.stdout.decode(errors="replace")
    if done.returncode == CANNOT_START:
        raise RuntimeError(output)
    # The shell adds a line about a program that crashed.
    lines = [line for line in output.replace(KERNEL, "").splitlines() if not line.startswith(str(HERE))]
    return Outcome(done.returncode, "\n".join(lines), output.count(KERNEL))
