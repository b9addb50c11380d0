//! Every opcode that the decoder accepts has LLVM's mnemonic, length and registers.

use std::collections::BTreeSet;
use std::process::Command;

use crate::Chip;
use crate::code::{Setup, Stage};
use crate::inst::{Op, Reg};

/// For each encoding: its fixed bits, the opcode's shift and range, and dwords with ever fewer operands filled in.
fn candidates() -> Vec<[u32; 3]> {
    let vop3 = [
        0x110 | 0x120 << 9 | 0x130 << 18,
        0x110 | 0x120 << 9 | 0x30 << 18,
        0x110 | 0x120 << 9,
        0x110 | 0x20 << 9,
        0x110,
    ];
    let encodings: [(&[u32], u32, u32, &[u32]); 22] = [
        (&[0x8008_1410], 23, 96, &[0]),
        (&[0xbe88_0010], 8, 256, &[0]),
        (&[0xbf00_1410], 16, 128, &[0]),
        (&[0xb008_0001], 23, 29, &[0]),
        (&[0xbf80_0000], 16, 128, &[0]),
        (&[0xf400_0408], 18, 256, &[0x3000_0000]),
        (&[0x0010_4110], 25, 62, &[0]),
        (&[0x7e10_0110, 0x7e00_0000], 9, 128, &[0]),
        (&[0x7c00_4110], 17, 256, &[0]),
        (&[0xd400_0008, 0xd400_0c08], 16, 1024, &vop3),
        (&[0xcc00_4008], 16, 128, &[vop3[0] | 3 << 27, vop3[2] | 3 << 27]),
        (&[0xd800_0000], 18, 256, &[0x4030_2010, 0x4000_2010, 0x4000_0010, 0x0030_2010, 0x0000_2010]),
        (&[0xdc02_4000], 18, 128, &[0x4008_2010, 0x4008_0010, 0x0008_2010]),
        (&[0xdc01_0000], 18, 128, &[0x4088_0010, 0x0088_2010]),
        (&[0xe000_4000, 0xe000_0000], 18, 256, &[0x30c2_2010, 0]),
        (&[0xf000_0184, 0xf000_4394, 0xf000_0f89], 18, 256, &[0x1002_2010, 0x0002_2010]),
        (&[0xf001_0184, 0xf001_0189, 0xf000_019c], 18, 256, &[0x1002_2010, 0x0002_2010]),
        (&[0xe8b0_0000], 15, 16, &[0x30c2_2010]),
        (&[0xcd00_0008], 16, 128, &vop3[..1]),
        (&[0xce00_0008], 20, 4, &[0]),
        (&[0xf800_000f, 0xf800_0005], 4, 64, &[0x4030_2010]),
        (&[0xbe88_0083], 8, 256, &[0]),
    ];
    let mut words = Vec::new();
    for (firsts, shift, count, seconds) in encodings {
        for (first, opcode) in firsts.iter().flat_map(|first| (0..count).map(move |opcode| (first, opcode))) {
            words.extend(seconds.iter().map(|&second| [first | opcode << shift, second, 0x7060_5040]));
        }
    }
    words
}

/// The numbered SGPRs and VGPRs in an instruction's text.
fn registers(operands: &str) -> BTreeSet<u16> {
    let range = |token: &str| {
        let base = match token.split_at_checked(1)?.0 {
            "v" => 256,
            "s" => 0,
            _ => return None,
        };
        let numbers = token[1..].trim_matches(['[', ']']).trim_end_matches(['.', 'l', 'h']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some(base + first.parse::<u16>().ok()?..=base + last.parse::<u16>().ok()?)
    };
    operands.split([' ', ',', '|']).filter_map(|token| range(token.trim_start_matches('['))).flatten().collect()
}

#[test]
fn opcodes_decode_as_llvm_decodes_them() {
    ["gfx1100", "gfx1150"].into_iter().for_each(compare_with_llvm);
}

fn compare_with_llvm(chip: &str) {
    let setup = Setup::new(Chip::named(chip).unwrap(), Stage::Fragment, 64, [63, 1], 0).unwrap();
    let (mut input, mut accepted) = (String::new(), Vec::new());
    for words in candidates() {
        let bytes = words.map(u32::to_le_bytes).concat();
        let mut insts = super::program(&bytes, &setup);
        if !matches!(insts[0].op, Op::Trap(_)) {
            let hex: Vec<String> =
                bytes[..insts[1].offset as usize].iter().map(|byte| format!("{byte:#04x}")).collect();
            input += &format!("[{}]\n", hex.join(","));
            accepted.push(insts.swap_remove(0));
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    // A marker after each instruction shows which ones LLVM refused.
    std::fs::write(&file, input.replace('\n', "\n[0x00,0x00,0x9f,0xbf]\n")).unwrap();
    let arguments = ["-triple=amdgcn", &format!("-mcpu={chip}"), "-mattr=+wavefrontsize64", "-disassemble"];
    let output =
        String::from_utf8(Command::new("llvm-mc-22").args(arguments).arg(file.path()).output().unwrap().stdout)
            .unwrap();

    let (mut confirmed, mut wrong) = (BTreeSet::new(), Vec::new());
    for (inst, text) in accepted.iter().zip(output.split("s_code_end").map(str::trim)) {
        let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
        let ours = inst.uses.reads.iter().chain(&inst.uses.writes).filter(|reg| reg.is_vgpr() || reg.0 < Reg::VCC.0);
        let same_registers = ours.map(|reg| reg.0).collect::<BTreeSet<_>>() == registers(operands);
        if name.trim_end_matches("_e32").trim_end_matches("_e64") == inst.mnemonic && same_registers {
            confirmed.insert(inst.mnemonic);
        } else if !text.is_empty() && !text.contains("Invalid") && !text.starts_with("image_get_resinfo v32, [") {
            // The exception: LLVM prints every NSA slot of an instruction that has only one address.
            wrong.push(format!("{text}: {} reads {:?}, writes {:?}", inst.mnemonic, inst.uses.reads, inst.uses.writes));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let unconfirmed: BTreeSet<_> =
        accepted.iter().map(|inst| inst.mnemonic).filter(|name| !confirmed.contains(name)).collect();
    assert!(unconfirmed.is_empty(), "{unconfirmed:?}");
    assert!(confirmed.len() > 900, "{}", confirmed.len());
}
