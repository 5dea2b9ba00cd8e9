fn main() -> std::process::ExitCode {
    osu_rs::main_as("latency")
}
