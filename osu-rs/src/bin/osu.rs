fn main() -> std::process::ExitCode {
    osu_rs::main()
}
