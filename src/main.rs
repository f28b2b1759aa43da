//! The `ballroom` command.

use std::env;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ballroom::shell::main(env::args_os(), restart_with).into()
}

/// Changing a process's own environment is unsafe, so this replaces the process. If it cannot, the
/// program carries on without the variable.
fn restart_with(name: &str, value: &str) {
    let is_set = env::var_os(name).is_some_and(|known| known == value);
    if !is_set && let Ok(program) = env::current_exe() {
        let mut command = std::process::Command::new(program);
        command.args(env::args_os().skip(1)).env(name, value);
        #[cfg(unix)]
        let _ = std::os::unix::process::CommandExt::exec(&mut command);
    }
}
