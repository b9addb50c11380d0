fn main() -> std::process::ExitCode {
    wavejit_cli::main()
}
