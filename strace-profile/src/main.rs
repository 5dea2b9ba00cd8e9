fn main() -> std::process::ExitCode {
    strace_profile::main()
}
