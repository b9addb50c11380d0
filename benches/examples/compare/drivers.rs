//! Sets wavejit's driver and its peer up to compile for one machine, with no cache.

use crate::worker::{Answer, Job, Machine};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};
use tempfile::TempDir;
use wavejit_cli::replay::loader_variables;
use wavejit_cli::workers::{Settings, Supervisor};
use wavejit_runtime::{Target, find_target};

const MAX_MEMORY: u64 = 8 << 30;
const NO_CACHES: [(&str, &str); 5] = [
    ("WAVEJIT_CACHE", "off"),
    ("WAVEJIT_PACKS", ""),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("RADV_DEBUG", "nocache"),
    ("AMD_VK_USE_PIPELINE_CACHE", "false"),
];
/// Mesa's names for the chips that differ from LLVM's. RADV compiles for the one that it is told, with no GPU.
const FAMILIES: [(&str, &str); 4] =
    [("gfx1100", "navi31"), ("gfx1101", "navi32"), ("gfx1102", "navi33"), ("gfx1103", "phoenix")];

pub struct Driver {
    pub name: String,
    /// What it calls its device.
    pub device: String,
    pub settings: Settings,
}

pub struct Drivers {
    pub target: Target,
    /// wavejit first.
    pub both: [Driver; 2],
    _manifests: TempDir,
}

impl Drivers {
    pub fn choose(peer: &Path, target: Option<&str>, timeout: Duration) -> Result<Self> {
        let manifests = TempDir::new()?;
        let manifest_for = |library: &Path| -> Result<PathBuf> {
            let path = manifests.path().join(library.file_name().unwrap_or_default()).with_extension("json");
            let driver = json!({ "library_path": library, "api_version": "1.3.0" });
            fs::write(&path, json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string())?;
            Ok(path)
        };
        let is_aco = peer == Path::new("aco");
        let peer_manifest = match peer.to_str() {
            Some("aco") => manifest_for(Path::new("libvulkan_radeon.so"))?,
            Some("lavapipe") => manifest_for(Path::new("libvulkan_lvp.so"))?,
            _ if peer.is_file() => peer.to_owned(),
            _ => bail!("--against takes aco, lavapipe or a driver's manifest, and {} is none of them", peer.display()),
        };
        let name = peer.file_stem().unwrap_or_default().to_string_lossy();
        let open_peer = |target| open(&name, &peer_manifest, target, is_aco, timeout);
        let target = match target {
            Some(name) => find_target(name)?,
            None if is_aco || open_peer(Target::Gfx1100)?.1 == Machine::Amd => Target::Gfx1100,
            None => find_target("host")?,
        };
        ensure!(target.is_gpu() || !is_aco, "ACO compiles for AMD's GPUs, and not for {}", target.name());
        let (peer, machine) = open_peer(target)?;
        // Another build of wavejit takes the target as this one does.
        let is_wavejit = peer.device.starts_with("wavejit");
        let wanted = if target.is_gpu() { Machine::Amd } else { Machine::Cpu };
        ensure!(machine == wanted || is_wavejit, "{} does not compile for {}", peer.device, target.name());

        let library = env::current_exe()?.with_file_name("../libvulkan_wavejit.so");
        ensure!(library.exists(), "wavejit's driver is not built: run benches/compare");
        let (own, _) = open("wavejit", &manifest_for(&library)?, target, false, timeout)?;
        Ok(Self { target, both: [own, peer], _manifests: manifests })
    }
}

fn open(name: &str, manifest: &Path, target: Target, has_no_gpu: bool, timeout: Duration) -> Result<(Driver, Machine)> {
    let mut variables = loader_variables(manifest)?;
    let waves = if target.default_wave_size() == 32 { "cswave32,gewave32,pswave32" } else { "" };
    let family = FAMILIES.iter().find(|(chip, _)| *chip == target.chip()).map_or(target.chip(), |(_, family)| family);
    let settings = [("WAVEJIT_TARGET", target.name()), ("RADV_PERFTEST", waves)];
    let all = NO_CACHES.into_iter().chain(settings).chain(has_no_gpu.then_some(("RADV_FORCE_FAMILY", family)));
    variables.extend(all.map(|(variable, value)| (variable, value.into())));

    let settings = Settings { timeout, max_memory: MAX_MEMORY, driver: Some(variables) };
    let described = Supervisor::new(&settings).run::<Answer>(&Job::Describe);
    let Answer { device, machine, .. } =
        described.and_then(|answer| answer.map_err(|refusal| anyhow!("{refusal}"))).context(name.to_owned())?;
    Ok((Driver { name: name.into(), device, settings }, machine))
}
