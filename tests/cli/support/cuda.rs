//! Stand-ins for CUDA code, the CUDA runtime and the driver.

use super::{Elf, Image, Layer, SYSTEM, Wheel};

const MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00\x10\x00";
const ENTRY_BYTES: usize = 64;
const PAYLOAD_BYTES: usize = 16;

/// From machine code such as `sm_90a`, and PTX with its version such as `compute_80/8.4`.
pub fn fat_binary(codes: &str) -> Vec<u8> {
    let entries: Vec<u8> = codes.split_whitespace().flat_map(entry).collect();
    [MAGIC, &(entries.len() as u64).to_le_bytes(), &entries].concat()
}

fn entry(code: &str) -> Vec<u8> {
    let (name, version) = code.split_once('/').unwrap_or((code, "1.7"));
    let (kind, arch) = name.split_once('_').unwrap();
    let (major, minor) = version.split_once('.').unwrap();
    let flags = match arch.chars().last() {
        Some('a') => 0x10_0000,
        Some('f') => 0x20_0000,
        _ => 0,
    };
    let fields: [(usize, usize, usize); 7] = [
        (0, 2, if kind == "sm" { 2 } else { 1 }),
        (4, 4, ENTRY_BYTES),
        (8, 8, PAYLOAD_BYTES),
        (24, 2, minor.parse().unwrap()),
        (26, 2, major.parse().unwrap()),
        (28, 4, arch.trim_end_matches(['a', 'f']).parse().unwrap()),
        (40, 8, flags),
    ];
    let mut bytes = vec![0; ENTRY_BYTES + PAYLOAD_BYTES];
    for (at, len, value) in fields {
        bytes[at..at + len].copy_from_slice(&value.to_le_bytes()[..len]);
    }
    bytes
}

impl Elf {
    /// Adds one translation unit's `fat_binary`.
    pub fn kernels(self, codes: &str) -> Self {
        self.section(".nv_fatbin", fat_binary(codes))
    }

    /// Adds the strings that the CUDA runtime of this major brings into a file.
    pub fn static_cudart(self, major: usize) -> Self {
        let names = ["cudaErrorStubLibrary", "cudaErrorCdpNotSupported", "cudaLogsCurrent"];
        names[..major - 10].iter().fold(self.string("/cudart.shm."), |elf, name| elf.string(name))
    }

    /// Can call `dlopen`, and holds this name.
    pub fn opens(self, soname: &str) -> Self {
        self.calls_versioned("dlopen", "GLIBC_2.2.5", "libc.so.6").string(soname)
    }

    /// Adds what a compiler of this toolkit says of itself.
    pub fn compiler_of(self, cuda: &str) -> Self {
        self.string(&format!("Cuda compilation tools, release {cuda}, V{cuda}.99"))
    }

    /// The toolkit's `libcuda.so`, which is only for linking.
    pub fn driver_stub() -> Self {
        Self::library("libcuda.so.1").defines("cuInit")
    }
}

impl Layer {
    /// `ptxas` and libdevice, in a toolkit's layout.
    pub fn compilers(root: &str, cuda: &str) -> Self {
        Self::new()
            .executable(&format!("{root}/bin/ptxas"), Elf::static_program().compiler_of(cuda))
            .file(&format!("{root}/nvvm/libdevice/libdevice.10.bc"), "BC")
    }

    /// `cuda-compat` in its usual place, with a note that lists the host branches which it supports.
    pub fn compat(version: &str, hosts: &[u32]) -> Self {
        let mut json = format!(r#"{{"format":1,"driver":{hosts:?}}}"#).into_bytes();
        json.resize((json.len() + 1).next_multiple_of(4), 0);
        let header = [19, json.len() as u32, 0].map(u32::to_le_bytes).concat();
        let note = [&header[..], b"NVIDIA Corporation\0\0", &json].concat();
        let library = Elf::driver_stub()
            .opens("/dev/nvidiactl")
            .section(".note.cuda.fwd_compatibility", note);
        Self::driver("/usr/local/cuda/compat", version)
            .file(&format!("/usr/local/cuda/compat/libcuda.so.{version}"), library)
    }

    /// A real driver's `libcuda`.
    pub fn driver(directory: &str, version: &str) -> Self {
        let file = format!("libcuda.so.{version}");
        Self::new()
            .file(&format!("{directory}/{file}"), Elf::driver_stub().opens("/dev/nvidiactl"))
            .symlink(&format!("{directory}/libcuda.so.1"), &file)
    }
}

impl Image {
    /// Has the shared CUDA runtime as layer 1, and `program`, linked to it, as the `app` of layer 2.
    pub fn cuda(major: u32, program: Elf) -> Self {
        let soname = format!("libcudart.so.{major}{}", if major == 11 { ".0" } else { "" });
        Self::glibc().libraries(SYSTEM, &[&soname]).app(program.needs(&soname))
    }

    /// `Image::cuda` for a program with one translation unit.
    pub fn with_kernels(major: u32, codes: &str) -> Self {
        Self::cuda(major, Elf::program().kernels(codes))
    }

    /// A GPU image with Triton, its own `ptxas` of a toolkit, and all else that it needs.
    pub fn triton(version: &str, cuda: &str) -> Self {
        let wheel = Wheel::new("triton", version)
            .core("triton._C.libtriton", Elf::module())
            .file("triton/backends/nvidia/bin/ptxas", Elf::static_program().compiler_of(cuda));
        let tools = Layer::new()
            .executable("/usr/bin/gcc", Elf::program())
            .executable("/sbin/ldconfig", Elf::static_program())
            .file("/usr/local/include/python3.11/Python.h", "");
        Self::python().for_gpu().layer(tools).wheel(wheel)
    }

    /// Adds a layer that deletes a file.
    pub fn without(self, path: &str) -> Self {
        self.layer(Layer::new().whiteout(path))
    }

    /// Makes a Python script the command.
    pub fn running(self, source: &str) -> Self {
        self.file("/main.py", source).cmd(&["python3", "/main.py"])
    }

    /// Asks for a GPU as NVIDIA's base images do.
    pub fn for_gpu(self) -> Self {
        self.env("NVIDIA_VISIBLE_DEVICES", "all")
    }
}
