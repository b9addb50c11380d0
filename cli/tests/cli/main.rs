//! The command, run as users run it.

mod cache;
mod compile;
mod graphics;
mod reflect;
mod replay;
mod report;
mod warm;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use wavejit_test_tools::fossilize as database;

const SHADER: &str = "#version 450
    layout(local_size_x = 32, local_size_y = 2) in;
    layout(constant_id = 0) const float SCALE = 2;
    layout(constant_id = 1) const int STEPS = 1;
    layout(push_constant) uniform Push { uint count; };
    layout(binding = 0) buffer Data { float values[]; };
    shared float staged[64];
    void main() {
        staged[gl_LocalInvocationIndex] = values[gl_GlobalInvocationID.x];
        barrier();
        for (uint i = gl_LocalInvocationIndex; i < count; i += STEPS) values[i] = staged[i % 64] * SCALE;
    }";

/// A folder to run in, with `a.spv` in it. It is the home folder too.
struct Sandbox(tempfile::TempDir);

struct Run {
    status: i32,
    bytes: Vec<u8>,
    out: String,
    errors: String,
}

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.shader("a.comp", SHADER, "a.spv");
        sandbox
    }

    fn shader(&self, name: &str, glsl: &str, output: &str) {
        self.write(name, glsl);
        self.write(output, wavejit_test_tools::glsl_for("vulkan1.0", name.rsplit('.').next().unwrap(), glsl));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Words before the subcommand, such as `WAVEJIT_CACHE=off`, are variables.
    fn wavejit(&self, line: &str) -> Run {
        let is_variable = |word: &&str| word.starts_with("WAVEJIT_");
        let variables = line.split(' ').take_while(is_variable).map(|word| word.split_once('=').unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavejit"));
        self.run(
            command
                .env_clear()
                .env("HOME", self.0.path())
                .envs(variables)
                .args(line.split(' ').skip_while(is_variable)),
        )
    }

    /// The script finds the command in `$WAVEJIT`.
    fn in_shell(&self, script: &str) -> Run {
        self.run(Command::new("sh").args(["-c", script]).env("WAVEJIT", env!("CARGO_BIN_EXE_wavejit")))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Run {
        let run = self.wavejit(line);
        assert_eq!(run.status, 0, "{line}: {}", run.errors);
        run
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, cause: &str) {
        let run = self.wavejit(line);
        assert!(run.status == status && run.errors.contains(cause), "{line}: {} {}", run.status, run.errors);
    }

    /// Compiled, cached, skipped and failed.
    #[track_caller]
    fn warm(&self, arguments: &str) -> [u64; 4] {
        let run = self.wavejit(&format!("warm --json {arguments}"));
        let json: serde_json::Value = serde_json::from_str(&run.out).expect(&run.errors);
        assert_eq!(run.status, i32::from(json["failed"] != 0), "{}", run.errors);
        ["compiled", "cached", "skipped", "failed"].map(|name| json[name].as_u64().unwrap())
    }

    #[track_caller]
    fn tool(&self, program: &str, arguments: &str) -> String {
        let run = self.run(Command::new(program).args(arguments.split(' ')));
        assert!(run.status == 0 && run.errors.is_empty(), "{program}: {}{}", run.out, run.errors);
        run.out
    }

    fn run(&self, command: &mut Command) -> Run {
        let output = command.current_dir(&self.0).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code().unwrap(),
            out: text(&output.stdout),
            errors: text(&output.stderr),
            bytes: output.stdout,
        }
    }
}
