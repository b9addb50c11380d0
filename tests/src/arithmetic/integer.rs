//! Integer and logical operations, all of which are exact.

use super::{Allowed, Case, Domain, construct};
use crate::module::{Id, Module};
use crate::scalar::{INTEGER_COMPARISONS, Operation, Type, evaluate_integer};
use spirv::{Capability, GlslStd450Op as Glsl, Op};

pub const INTEGERS: [Type; 4] = [Type::Int(8), Type::Int(16), Type::U32, Type::Int(64)];

fn exact(operation: impl Into<Operation>, inputs: &[Type], output: Type) -> Case {
    let (operation, first) = (operation.into(), inputs[0]);
    Case::scalar(operation, inputs, output, move |row| {
        let operands = std::array::from_fn(|index| row.get(index).copied().unwrap_or(0));
        evaluate_integer(operation, first, operands).map_or(Allowed::Anything, Allowed::Bits)
    })
}

pub fn integer_cases() -> Vec<Case> {
    let mut cases: Vec<Case> = INTEGERS.into_iter().flat_map(of_any_width).collect();
    // Vulkan has these only for 32 bits.
    let word = Type::U32;
    cases.extend([Op::BitCount, Op::BitReverse].map(|op| exact(op, &[word], word)));
    cases.extend([Glsl::FindILsb, Glsl::FindSMsb, Glsl::FindUMsb].map(|op| exact(op, &[word], word)));
    cases.extend(
        [Op::BitFieldUExtract, Op::BitFieldSExtract].map(|op| exact(op, &[word; 3], word).drawing(1, Domain::UpTo(32))),
    );
    cases.push(exact(Op::BitFieldInsert, &[word; 4], word).drawing(2, Domain::UpTo(32)));

    let logical = [Op::LogicalAnd, Op::LogicalOr, Op::LogicalEqual, Op::LogicalNotEqual];
    cases.extend(logical.map(|op| exact(op, &[Type::Bool; 2], Type::Bool)));
    cases.extend([exact(Op::LogicalNot, &[Type::Bool], Type::Bool), exact(Op::Select, &[Type::Bool; 3], Type::Bool)]);
    cases.push(Case::vector(Op::All, &[(Type::Bool, 3)], (Type::Bool, 1), |row| {
        vec![Allowed::Bits(row[0] & row[1] & row[2])]
    }));
    cases.push(Case::vector(Op::Any, &[(Type::Bool, 3)], (Type::Bool, 1), |row| {
        vec![Allowed::Bits(row[0] | row[1] | row[2])]
    }));

    for (part, count) in [(8, 2), (8, 4), (16, 2), (16, 4), (32, 2)] {
        let (parts, whole) = ((Type::Int(part), count), (Type::Int(part * count), 1));
        let join = move |row: &[u64]| vec![Allowed::Bits(row.iter().rev().fold(0, |high, low| high << part | low))];
        let split = move |row: &[u64]| (0..count).map(|index| Allowed::Bits(row[0] >> (index * part))).collect();
        cases.extend([
            Case::vector(Op::Bitcast, &[parts], whole, join),
            Case::vector(Op::Bitcast, &[whole], parts, split),
        ]);
    }
    for op in [Op::SDot, Op::UDot, Op::SUDot, Op::SDotAccSat, Op::UDotAccSat, Op::SUDotAccSat] {
        cases.extend(
            [(8, 4, Some(0xff)), (8, 4, Some(0x7f)), (8, 4, Some(0xfe)), (8, 4, None), (16, 2, None)]
                .map(|(bits, count, packed)| dot(op, Type::Int(bits), count, packed)),
        );
    }
    cases
}

fn of_any_width(ty: Type) -> Vec<Case> {
    let mut cases = Vec::new();
    cases.extend([Op::SNegate, Op::Not].map(|op| exact(op, &[ty], ty)));
    cases.extend([Glsl::SAbs, Glsl::SSign].map(|op| exact(op, &[ty], ty)));
    cases.extend(
        [Op::IAdd, Op::ISub, Op::IMul, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor].map(|op| exact(op, &[ty; 2], ty)),
    );
    cases.extend([Op::UDiv, Op::UMod, Op::SDiv, Op::SRem, Op::SMod].map(|op| exact(op, &[ty; 2], ty)));
    cases.extend([Glsl::UMin, Glsl::UMax, Glsl::SMin, Glsl::SMax].map(|op| exact(op, &[ty; 2], ty)));
    cases.extend([Glsl::UClamp, Glsl::SClamp].map(|op| exact(op, &[ty; 3], ty)));
    cases.extend(INTEGER_COMPARISONS.map(|op| exact(op, &[ty; 2], Type::Bool)));
    cases.push(exact(Op::Select, &[Type::Bool, ty, ty], ty));
    for amount in [ty, if ty == Type::U32 { Type::Int(8) } else { Type::U32 }] {
        let shifts = [Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic];
        cases.extend(shifts.map(|op| exact(op, &[ty, amount], ty).drawing(1, Domain::UpTo(ty.bits().into()))));
    }
    for other in INTEGERS.into_iter().filter(|&other| other != ty) {
        cases.extend([Op::UConvert, Op::SConvert].map(|op| exact(op, &[ty], other)));
    }
    cases.extend([Op::IAddCarry, Op::ISubBorrow, Op::UMulExtended, Op::SMulExtended].map(|op| {
        Case::pair(op, &[ty; 2], [ty; 2], move |row| {
            let (a, b) = (u128::from(row[0]), u128::from(row[1]));
            let wide = match op {
                Op::IAddCarry => a + b,
                Op::ISubBorrow => a.wrapping_sub(b) & ((2 << ty.bits()) - 1),
                Op::UMulExtended => a * b,
                _ => (i128::from(ty.signed(row[0])) * i128::from(ty.signed(row[1]))) as u128,
            };
            [wide as u64, (wide >> ty.bits()) as u64].map(Allowed::Bits)
        })
    }));
    cases
}

/// `packed` is the bits that are kept of each byte on the left: code for small bytes can be shorter.
fn dot(op: Op, ty: Type, count: usize, packed: Option<u64>) -> Case {
    let signs = match op {
        Op::SDot | Op::SDotAccSat => [true, true],
        Op::UDot | Op::UDotAccSat => [false, false],
        _ => [true, false],
    };
    let saturates = matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
    let emit = move |module: &mut Module, parts: &[Id]| {
        module.extension("SPV_KHR_integer_dot_product");
        for capability in
            [Capability::DotProduct, Capability::DotProductInputAll, Capability::DotProductInput4x8BitPacked]
        {
            module.require(capability);
        }
        let mut operands = Vec::from([0, count].map(|first| {
            let vector = construct(module, ty, &parts[first..][..count]);
            if packed.is_some() { module.apply(Op::Bitcast, Type::U32, &[vector]) } else { vector }
        }));
        if let Some(kept) = packed {
            let mask = module.constant(Type::U32, kept * 0x0101_0101);
            operands[0] = module.apply(Op::BitwiseAnd, Type::U32, &[operands[0], mask]);
        }
        operands.extend(&parts[2 * count..]);
        operands.extend(packed.map(|_| spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32));
        vec![module.apply(op, Type::U32, &operands)]
    };
    let expect = move |row: &[u64]| {
        let number = |ty: Type, bits: u64, signed: bool| if signed { ty.signed(bits) } else { bits as i64 };
        let left = |index: usize| number(ty, row[index] & packed.unwrap_or(u64::MAX), signs[0]);
        let sum: i64 = (0..count).map(|index| left(index) * number(ty, row[count + index], signs[1])).sum();
        let (least, most) = if signs[0] { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
        vec![match row.get(2 * count) {
            None => Allowed::Bits(sum as u64),
            // Only the last addition saturates; an overflow before it is undefined.
            Some(_) if !(least..=most).contains(&sum) => Allowed::Anything,
            Some(&start) => Allowed::Bits((sum + number(Type::U32, start, signs[0])).clamp(least, most) as u64),
        }]
    };
    let inputs = vec![ty; 2 * count].into_iter().chain(saturates.then_some(Type::U32));
    Case {
        name: format!("{op:?}{}", packed.map(|kept| format!(" packed, {kept:#x} kept")).unwrap_or_default()),
        inputs: inputs.map(|ty| (ty, Domain::Edges)).collect(),
        outputs: vec![Type::U32],
        strict: false,
        flushes: false,
        emit: Box::new(emit),
        expect: Box::new(expect),
    }
}
