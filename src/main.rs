fn main() -> std::process::ExitCode {
    loadline::run(std::env::args_os())
}
