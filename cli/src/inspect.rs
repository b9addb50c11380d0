//! The little that the commands need to know of a module before the compiler sees it.

use spirv::{ExecutionModel, MAGIC_NUMBER, Op};

/// The module's words in this machine's byte order, after the header.
pub struct Words(Vec<u32>);

impl Words {
    /// `None` if it is not SPIR-V. The compiler has the better words for that.
    pub fn new(module: &[u8]) -> Option<Self> {
        const HEADER_WORDS: usize = 5;
        let (header, body) = module.as_chunks().0.split_at_checked(HEADER_WORDS)?;
        let decoders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
        let decode = decoders.into_iter().find(|decode| decode(header[0]) == MAGIC_NUMBER)?;
        Some(Self(body.iter().map(|&word| decode(word)).collect()))
    }

    /// The instructions before the first function, with their operands.
    pub fn declarations(&self) -> impl Iterator<Item = (Op, &[u32])> {
        let mut rest = &self.0[..];
        let instructions = std::iter::from_fn(move || {
            let first = *rest.first()?;
            Some((Op::from_u32(first & 0xffff).unwrap_or(Op::Nop), rest.split_off(..(first >> 16) as usize)?.get(1..)?))
        });
        instructions.take_while(|(op, _)| *op != Op::Function)
    }

    /// Each one's stage and name.
    pub fn entry_points(&self) -> impl Iterator<Item = (ExecutionModel, String)> {
        self.declarations().filter_map(|declaration| match declaration {
            (Op::EntryPoint, &[model, _, ref name @ ..]) => {
                let name: Vec<u8> =
                    name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
                Some((ExecutionModel::from_u32(model)?, String::from_utf8_lossy(&name).into_owned()))
            }
            _ => None,
        })
    }

    /// The name of the first.
    pub fn compute_entry_point(&self) -> Option<String> {
        self.entry_points().find(|(model, _)| *model == ExecutionModel::GLCompute).map(|(_, name)| name)
    }
}
