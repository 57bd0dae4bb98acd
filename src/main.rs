/// An analysis makes millions of small allocations, on which the C library's allocator is slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_MILLISECONDS: std::ffi::c_long = 200;

fn main() -> std::process::ExitCode {
    // By default, what one stage frees stays for a second, and adds to the peak of the next.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_MILLISECONDS);
    loadline::run(std::env::args_os())
}
