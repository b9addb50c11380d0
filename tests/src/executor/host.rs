//! The instructions that treat each 128 bits of a vector alike and apart. This CPU runs their
//! `xmm` form on each, under the program's MXCSR, so rounding, denormals and NaNs are a real CPU's.

use iced_x86::{Instruction, Mnemonic};
use std::arch::asm;
use std::arch::x86_64::__m128i;

/// Takes MXCSR, the old destination and the sources.
type Kernel = fn(u32, [u128; 3]) -> u128;

pub struct Operation {
    /// The bytes of a result's element.
    pub element: usize,
    /// How many bytes of a source, and of the result, one run of the kernel covers.
    pub step: (usize, usize),
    pub kernel: Kernel,
}

/// The `xmm` form of an instruction, given as assembly with the operands `d`, `a` and `b`.
macro_rules! kernel {
    ($($text:expr),+) => {
        |mxcsr: u32, operands: [u128; 3]| {
            let mut modes = [mxcsr, 0];
            // SAFETY: `u128` and `__m128i` are plain bits of one size. `find` has checked that the CPU
            // has the instruction, which works on registers. `vldmxcsr` admits only a valid MXCSR
            // that masks every exception, and the caller's is back before the block ends.
            unsafe {
                let [mut d, a, b] = std::mem::transmute::<[u128; 3], [__m128i; 3]>(operands);
                asm!(
                    "vstmxcsr [{modes} + 4]", "vldmxcsr [{modes}]", concat!($($text),+, " /* {a} */"), "vldmxcsr [{modes} + 4]",
                    modes = in(reg) modes.as_mut_ptr(), d = inout(xmm_reg) d, a = in(xmm_reg) a, b = in(xmm_reg) b,
                );
                std::mem::transmute::<__m128i, u128>(d)
            }
        }
    };
}

/// Instructions whose `xmm` form has the same name, by the size of their result's elements.
macro_rules! same_name {
    ($mnemonic:expr, $operands:literal, $step:expr, $($element:literal: $($name:ident)+;)+) => {
        match $mnemonic {
            $($(Mnemonic::$name => {
                return Some(Operation { element: $element, step: $step, kernel: kernel!(stringify!($name), $operands) });
            })+)+
            _ => {}
        }
    };
}

/// An instruction whose immediate picks a rounding mode: bit 2 leaves that to MXCSR.
macro_rules! rounding {
    ($name:literal, $immediate:expr) => {
        match $immediate & 7 {
            0 => kernel!($name, " {d}, {b}, 0"),
            1 => kernel!($name, " {d}, {b}, 1"),
            2 => kernel!($name, " {d}, {b}, 2"),
            3 => kernel!($name, " {d}, {b}, 3"),
            _ => kernel!($name, " {d}, {b}, 4"),
        }
    };
}

pub fn find(inst: &Instruction) -> Option<Operation> {
    const WHOLE: (usize, usize) = (16, 16);
    let capable =
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
    assert!(capable, "the executor needs a CPU with AVX2, FMA and F16C");

    same_name! { inst.mnemonic(), " {d}, {a}, {b}", WHOLE,
        1: Vpaddb Vpsubb Vpshufb Vpackuswb;
        2: Vpmaddubsw Vpackusdw;
        4: Vpaddd Vpsubd Vpmulld Vpmaddwd Vpminud Vpmaxud Vpminsd Vpmaxsd Vpsllvd Vpsrlvd Vpsravd Vpunpckldq Vpunpckhdq
           Vaddps Vsubps Vmulps Vdivps Vminps Vmaxps
           Vfmadd213ps Vfmadd231ps Vfmsub213ps Vfmsub231ps Vfnmadd213ps Vfnmadd231ps Vfnmsub213ps Vfnmsub231ps;
        8: Vpaddq Vpsubq Vpmuludq Vpmuldq Vpsllvq Vpsrlvq Vpunpcklqdq Vpunpckhqdq
           Vaddpd Vsubpd Vmulpd Vdivpd Vminpd Vmaxpd Vfmadd213pd Vfmadd231pd;
    }
    same_name! { inst.mnemonic(), " {d}, {b}", WHOLE, 4: Vpabsd Vsqrtps Vcvtdq2ps Vcvtps2dq Vcvttps2dq; 8: Vsqrtpd; }
    same_name! { inst.mnemonic(), " {d}, {b}", (8, 16), 4: Vcvtph2ps; 8: Vcvtps2pd Vcvtdq2pd; }
    same_name! { inst.mnemonic(), " {d}, {b}", (16, 8), 4: Vcvtpd2ps Vcvttpd2dq; }

    let immediate = inst.immediate8();
    let (element, step, kernel): (_, _, Kernel) = match inst.mnemonic() {
        // From 16 up, the immediate also asks for fraction bits.
        Mnemonic::Vroundps | Mnemonic::Vrndscaleps if immediate < 16 => (4, WHOLE, rounding!("vroundps", immediate)),
        Mnemonic::Vroundpd | Mnemonic::Vrndscalepd if immediate < 16 => (8, WHOLE, rounding!("vroundpd", immediate)),
        Mnemonic::Vcvtps2ph => (2, (16, 8), rounding!("vcvtps2ph", immediate)),
        _ => return None,
    };
    Some(Operation { element, step, kernel })
}
