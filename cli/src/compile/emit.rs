//! The forms in which `compile` writes a binary.

use super::hsaco;
use anyhow::{Result, ensure};
use wavejit_runtime::{Binary, Listing};

/// Stages that share a `bin` start at multiples of this, as the hardware needs them.
const STAGE_ALIGNMENT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// Assembly text
    Asm,
    /// The code, followed by its constant tables
    Bin,
    /// An AMDHSA code object
    Hsaco,
    /// The IR that the back end starts from
    Ir,
    /// That IR's control flow, for Graphviz
    Cfg,
    /// Instruction and register counts
    Stats,
}

impl Emit {
    pub fn listing(self) -> Option<Listing> {
        match self {
            Self::Asm => Some(Listing::Assembly),
            Self::Ir => Some(Listing::Ir),
            Self::Cfg => Some(Listing::Graph),
            Self::Bin | Self::Hsaco | Self::Stats => None,
        }
    }
}

/// `texts` has each stage's listing, if the form is one.
pub fn render(emit: Emit, binary: &Binary, texts: &[String], only: Option<&str>) -> Result<Vec<u8>> {
    let name = |stage: &Binary| stage.metadata().stage.name();
    let chosen: Vec<_> =
        binary.stages().enumerate().filter(|(_, stage)| only.is_none_or(|only| name(stage) == only)).collect();
    ensure!(!chosen.is_empty(), "there is no {} stage", only.unwrap_or_default());
    let mut out = Vec::new();
    for &(number, stage) in &chosen {
        if chosen.len() > 1 {
            match emit {
                Emit::Asm | Emit::Ir | Emit::Stats => out.extend(format!("; {} shader\n", name(stage)).bytes()),
                Emit::Cfg => out.extend(format!("// {} shader\n", name(stage)).bytes()),
                Emit::Bin | Emit::Hsaco => out.resize(out.len().next_multiple_of(STAGE_ALIGNMENT), 0),
            }
        }
        match emit {
            Emit::Asm | Emit::Ir | Emit::Cfg => out.extend(texts.get(number).map_or("", String::as_str).bytes()),
            Emit::Bin => out.extend(stage.bytes()),
            Emit::Hsaco => out.extend(hsaco::wrap(stage)?),
            Emit::Stats => out
                .extend(stage.statistics().iter().flat_map(|(name, value)| format!("{name}: {value}\n").into_bytes())),
        }
    }
    Ok(out)
}
