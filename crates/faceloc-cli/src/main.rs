//! The `faceloc` command.

fn main() -> std::process::ExitCode {
    let this = std::env::current_exe().map_or("faceloc".into(), Into::into);
    faceloc_cli::run(std::env::args_os().collect(), vec![this]).into()
}
