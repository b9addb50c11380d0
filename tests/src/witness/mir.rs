//! Turns decoded instructions into LLVM's machine IR, which its passes can read.
//!
//! MIR wants the generic opcode, with results and implicit operands marked; the disassembler gives
//! gfx11's own opcode and a flat list. `llc` verifies its input, so a wrong guess here is an error.

use super::Instruction;
use std::collections::BTreeSet;
use std::fmt::Write;

/// gfx11 renamed these; the generic opcodes keep the older names.
const RENAMED: &[(&str, &str)] = &[
    ("S_LOAD_B32", "S_LOAD_DWORD"),
    ("S_LOAD_B64", "S_LOAD_DWORDX2"),
    ("S_LOAD_B128", "S_LOAD_DWORDX4"),
    ("S_LOAD_B256", "S_LOAD_DWORDX8"),
    ("S_LOAD_B512", "S_LOAD_DWORDX16"),
    ("S_BUFFER_LOAD_B32", "S_BUFFER_LOAD_DWORD"),
    ("S_BUFFER_LOAD_B64", "S_BUFFER_LOAD_DWORDX2"),
    ("S_BUFFER_LOAD_B128", "S_BUFFER_LOAD_DWORDX4"),
    ("S_BUFFER_LOAD_B256", "S_BUFFER_LOAD_DWORDX8"),
    ("S_BUFFER_LOAD_B512", "S_BUFFER_LOAD_DWORDX16"),
    ("V_ADD_NC_U32", "V_ADD_U32"),
    ("V_SUB_NC_U32", "V_SUB_U32"),
    ("V_SUBREV_NC_U32", "V_SUBREV_U32"),
    ("V_ADD_NC_I32", "V_ADD_I32"),
    ("V_SUB_NC_I32", "V_SUB_I32"),
    ("V_ADD_CO_CI_U32", "V_ADDC_U32"),
    ("V_SUB_CO_CI_U32", "V_SUBB_U32"),
    ("V_SUBREV_CO_CI_U32", "V_SUBBREV_U32"),
    ("V_CLZ_I32_U32", "V_FFBH_U32"),
    ("V_CTZ_I32_B32", "V_FFBL_B32"),
    ("V_CLS_I32", "V_FFBH_I32"),
    ("V_READLANE_B32_e64", "V_READLANE_B32"),
    ("V_WRITELANE_B32_e64", "V_WRITELANE_B32"),
    ("V_READFIRSTLANE_B32_e32", "V_READFIRSTLANE_B32"),
    ("V_PERMLANE64_B32_e32", "V_PERMLANE64_B32"),
    ("V_CVT_PK_RTZ_F16_F32", "V_CVT_PKRTZ_F16_F32"),
    ("V_CVT_PK_NORM_", "V_CVT_PKNORM_"),
    ("V_CVT_FLOOR_", "V_CVT_FLR_"),
    ("V_CVT_NEAREST_", "V_CVT_RPI_"),
    ("V_FMA_DX9_ZERO_F32", "V_FMA_LEGACY_F32"),
    ("V_FMAC_DX9_ZERO_F32", "V_FMAC_LEGACY_F32"),
    ("V_MUL_DX9_ZERO_F32", "V_MUL_LEGACY_F32"),
    ("V_DOT2ACC_F32_F16", "V_DOT2C_F32_F16"),
    ("V_SWAP_B32_e32", "V_SWAP_B32"),
];

fn generic_opcode(encoded: &str) -> String {
    // These have no generic opcode with the same operands.
    if encoded.starts_with("IMAGE_") || encoded.starts_with("V_DUAL_") {
        return encoded.into();
    }
    let name = encoded.strip_suffix("_gfx11").unwrap_or(encoded);
    // Many 16-bit opcodes have the generic name glued to their own.
    let name = ["16V_", "32V_"].iter().find_map(|joint| name.find(joint)).map_or(name, |at| &name[at + 2..]);
    let renamed = RENAMED.iter().find_map(|(new, old)| Some(format!("{old}{}", name.strip_prefix(new)?)));
    let name = renamed.unwrap_or_else(|| name.into());
    if name.starts_with("V_CMPX") {
        name.replace("_e32", "_nosdst_e32").replace("_e64", "_nosdst_e64")
    } else if name.starts_with("DS_") && !["PERMUTE", "SWIZZLE", "D16"].iter().any(|part| name.contains(part)) {
        name + "_gfx9"
    } else {
        name
    }
}

/// How many of the operands are results.
fn results(opcode: &str) -> usize {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| opcode.contains(part));
    let has_carry = starts(&["V_ADD_CO", "V_SUB_CO", "V_SUBREV_CO", "V_ADDC", "V_SUBB"]) && has(&["_e64"]);
    let control = ["S_CMP", "S_BITCMP", "S_WAIT", "S_CBRANCH", "S_BRANCH", "S_SET", "S_SENDMSG", "V_CMPX", "EXP"];
    if has_carry || starts(&["V_DIV_SCALE", "V_MAD_U64", "V_MAD_I64", "V_DUAL", "V_SWAP"]) {
        2
    } else if starts(&["S_SENDMSG_RTN"]) {
        1
    } else if starts(&["BUFFER_", "TBUFFER_", "GLOBAL_", "SCRATCH_", "DS_", "IMAGE_"]) {
        let returns = has(&["LOAD", "READ", "_RTN", "PERMUTE", "SWIZZLE", "SAMPLE", "GATHER", "_GET_"]);
        (returns || (starts(&["IMAGE_ATOMIC"]) && !has(&["NORTN"]))).into()
    } else {
        (!(starts(&control) || (starts(&["V_CMP"]) && has(&["_e32"])))).into()
    }
}

/// Naming MODE or SCC where the instruction ignores it changes no wait and no hazard.
fn implicit_operands(opcode: &str) -> &'static str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
    let is_short = !opcode.contains("_e64");
    match opcode {
        _ if starts(&["V_CMPX"]) => "implicit-def $exec, implicit $mode, implicit $exec",
        _ if starts(&["V_CMP"]) && is_short => "implicit-def $vcc, implicit $mode, implicit $exec",
        _ if starts(&["V_ADDC", "V_SUBB"]) && is_short => "implicit-def $vcc, implicit $vcc, implicit $exec",
        _ if (opcode.contains("CNDMASK") && is_short) || starts(&["V_DIV_FMAS"]) => {
            "implicit $vcc, implicit $mode, implicit $exec"
        }
        _ if starts(&["V_INTERP", "LDS_PARAM"]) => "implicit $m0, implicit $mode, implicit $exec",
        _ if starts(&["V_"]) => "implicit $mode, implicit $exec",
        _ if starts(&["SCRATCH_"]) => "implicit $exec, implicit $flat_scr",
        _ if starts(&["S_CBRANCH_VCC"]) => "implicit $vcc",
        _ if starts(&["S_CBRANCH_SCC"]) => "implicit $scc",
        _ if starts(&["S_SENDMSG"]) => "implicit $exec, implicit $m0",
        _ if starts(&["S_DENORM_MODE", "S_ROUND_MODE", "S_SETREG"]) => "implicit-def $mode, implicit $mode",
        _ if starts(&["S_CBRANCH_EXEC"]) || !starts(&["S_"]) => "implicit $exec",
        _ if opcode.contains("EXEC_B") => "implicit-def $exec, implicit-def $scc, implicit $exec",
        _ if starts(&["S_WAIT", "S_BRANCH", "S_ENDPGM", "S_LOAD", "S_BUFFER"]) => "",
        _ => "implicit-def $scc, implicit $scc",
    }
}

fn operand(decoded: &str) -> String {
    match decoded.split_once(':') {
        Some(("Reg", name)) => format!("${}", name.trim_end_matches("_gfx11plus").to_lowercase()),
        other => other.map_or(decoded, |(_, value)| value).into(),
    }
}

/// The disassembler leaves out some trailing operands, gives DPP one too many, and ties the
/// accumulator of a pair's second half to the first.
fn operands(opcode: &str, instruction: &Instruction, wave_size: u32) -> Vec<String> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
    let mut operands: Vec<String> = instruction.operands.iter().map(|decoded| operand(decoded)).collect();
    if wave_size == 64 && results(opcode) == 2 && operands[1] == "$sgpr_null" {
        operands[1] += "64";
    }
    if opcode.contains("_X_FMAC_") || opcode.contains("_X_DOT2C_") {
        operands.pop();
        operands.push(operands[1].clone());
    } else if starts(&["EXP"]) {
        // A source that is off decodes as v0, which LLVM would wait for.
        let enabled: u32 = operands[7].parse().expect("a mask");
        let harmless = if enabled == 0 { "$vgpr255".into() } else { operands[1 + enabled.ilog2() as usize].clone() };
        (0..4).filter(|source| enabled >> source & 1 == 0).for_each(|source| operands[1 + source] = harmless.clone());
    } else if starts(&["S_MOVK", "S_CMOVK", "S_ADDK", "S_MULK", "S_CMPK"]) && opcode.ends_with("I32") {
        let last = operands.last_mut().expect("an immediate");
        *last = (last.parse::<i64>().expect("a number") as i16).to_string();
    } else if opcode.ends_with("_dpp") {
        operands.pop();
    } else if starts(&["S_BITSET"]) || (starts(&["GLOBAL_LOAD", "SCRATCH_LOAD"]) && opcode.contains("D16")) {
        operands.push(operands[0].clone());
    } else if starts(&["V_PERMLANE16", "V_PERMLANEX16"]) || (opcode.contains("_t16_") && opcode.ends_with("_e64")) {
        operands.push("0".into());
    } else if starts(&["V_PK_", "V_DOT2_F32"]) && !starts(&["V_PK_FMAC"]) {
        operands.extend(["0"; 4].map(String::from));
    } else if starts(&["V_FMA_MIX", "V_DOT4", "V_DOT8"]) {
        operands.extend(["0"; 2].map(String::from));
    }
    operands
}

fn line(opcode: &str, operands: &[String]) -> String {
    let registers = operands.iter().take_while(|operand| operand.starts_with('$')).count();
    let (results, sources) = operands.split_at(results(opcode).min(registers));
    let implicit = Some(implicit_operands(opcode)).filter(|list| !list.is_empty());
    let sources: Vec<&str> = sources.iter().map(String::as_str).chain(implicit).collect();
    let memory = match opcode.strip_prefix("IMAGE_").and_then(|rest| rest.split('_').next()) {
        None | Some("GET") => "",
        Some("STORE") => " :: (store (s32))",
        Some("ATOMIC") => " :: (load store (s32))",
        Some(_) => " :: (load (s32))",
    };
    let equals = if results.is_empty() { "" } else { " = " };
    format!("    {}{equals}{opcode} {}{memory}\n", results.join(", "), sources.join(", "))
}

fn immediate(instruction: &Instruction) -> Option<i64> {
    instruction.operands.iter().find_map(|operand| operand.strip_prefix("Imm:")?.parse().ok())
}

/// A far jump adds a literal to the result of the `s_getpc_b64` before it.
fn branch_target(code: &[Instruction], index: usize) -> Option<usize> {
    let Instruction { opcode, offset, size, .. } = &code[index];
    let (from, distance) = if opcode.starts_with("S_SETPC") {
        let getpc = code[..index].iter().rposition(|earlier| earlier.opcode.starts_with("S_GETPC"))?;
        let add = code[getpc..index].iter().find(|later| later.opcode.starts_with("S_ADD_U32"))?;
        (code[getpc + 1].offset, immediate(add)? as i32)
    } else if opcode.contains("BRANCH") {
        (offset + size, i32::from(immediate(&code[index])? as i16) * 4)
    } else {
        return None;
    };
    from.checked_add_signed(distance as isize)
}

/// One function. A block's number is its offset plus one.
pub fn function(name: &str, code: &[Instruction], wave_size: u32) -> String {
    let targets: Vec<Option<usize>> = (0..code.len()).map(|index| branch_target(code, index)).collect();
    let backward =
        code.iter().zip(&targets).filter_map(|(branch, target)| target.filter(|&target| target <= branch.offset));
    let (starts, loops): (BTreeSet<usize>, BTreeSet<usize>) =
        (targets.iter().flatten().copied().collect(), backward.collect());
    let exit = code.last().map_or(1, |last| last.offset + 2);
    // LLVM waits early in a block whose only successor is a loop. That is an optimization, and it would
    // hide a wait that the loop lacks, so such blocks get a second successor.
    let side_exit = line("S_CBRANCH_SCC1", &[format!("%bb.{exit}")]);

    let mut text = format!("---\nname: {name}\nmachineFunctionInfo: {{isEntryFunction: true}}\nbody: |\n  bb.0:\n");
    let mut block_ended = false;
    for (instruction, &target) in code.iter().zip(&targets) {
        if !block_ended && loops.contains(&instruction.offset) {
            text += &side_exit;
        }
        if block_ended || starts.contains(&instruction.offset) {
            writeln!(text, "  bb.{}:", instruction.offset + 1).expect("a string");
        }
        let opcode = generic_opcode(&instruction.opcode).replace("S_SETPC_B64", "S_BRANCH");
        if opcode == "S_BRANCH" && target.is_some_and(|target| loops.contains(&target)) {
            text += &side_exit;
        }
        text += &match target {
            Some(target) => line(&opcode, &[format!("%bb.{}", target + 1)]),
            None => line(&opcode, &operands(&opcode, instruction, wave_size)),
        };
        // LLVM would move this wait down to a later one, unless something between them reads an SGPR.
        if opcode == "S_WAITCNT_DEPCTR" {
            text += "    S_CMP_EQ_U32 $ttmp0, 0, implicit-def $scc\n";
        }
        block_ended = target.is_some() || opcode == "S_ENDPGM";
    }
    text + &format!("  bb.{exit}:\n    S_ENDPGM 0\n...\n")
}
