//! The instructions that the back end uses, and how each is encoded.
//!
//! A vector instruction has one entry for both targets: `avx2` gives it a VEX prefix, `avx512` EVEX.

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RBX: u8 = 3;
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
pub const RSI: u8 = 6;
pub const RDI: u8 = 7;
pub const R8: u8 = 8;
pub const R9: u8 = 9;
pub const R14: u8 = 14;
pub const R15: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Dword,
    Qword,
    Xmm,
    Ymm,
    Zmm,
}

/// A condition code, by its number in `jcc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cond(pub u8);

impl Cond {
    pub const NONE: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const LESS: Self = Self(12);
    pub const GREATER_OR_EQUAL: Self = Self(13);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Legacy,
    /// VEX on both targets: the BMI and mask instructions.
    Vex,
    Vector,
}

/// The fields that take the operands, in order: ModRM's reg and r/m, and vvvv. An immediate may follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fields {
    None,
    /// No operand, but a ModRM byte for the opcode's extension.
    Digit,
    Rm,
    Mr,
    Rvm,
    Rmv,
    Mvr,
    Vm,
    M,
    /// One register, in the opcode's low bits.
    Opcode,
    /// `Rm`, `Mr` or `M` with an immediate, whichever fits the operands.
    Any,
}

/// What a register number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// As wide as the instruction.
    Full,
    Half,
    Xmm,
    Byte,
    Word,
    Dword,
    Qword,
    Mask,
    /// A comparison's result: a vector under VEX, a mask under EVEX.
    Lanes,
}

/// Bits of `Form::vex`. EVEX has W in the same place.
pub const W: u32 = 1 << 23;
pub const VEX_L: u32 = 1 << 18;

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub name: &'static str,
    pub evex_name: &'static str,
    pub scheme: Scheme,
    pub prefix: u8,
    /// Its three bytes of VEX and its four of EVEX, for register 0 in every field and the narrowest width.
    pub vex: u32,
    pub evex: u32,
    /// 1 to 3 for `0F`, `0F38` and `0F3A`. No legacy instruction here has the last two.
    pub map: u8,
    pub opcode: u8,
    pub fields: Fields,
    pub has_modrm: bool,
    /// The opcode's extension in ModRM's reg.
    pub digit: u8,
    /// If it has one. `Fields::Any` takes four where one will not do.
    pub immediate_bytes: u8,
    pub reg: Class,
    pub rm: Class,
    pub commutes: bool,
    pub takes_memory: bool,
    /// Its last operand is a `k` register, which EVEX has a field for.
    pub is_masked: bool,
}

impl Form {
    /// `code` has the prefix, the map and the opcode, a byte each.
    const fn new(scheme: Scheme, name: &'static str, code: u32, fields: Fields) -> Self {
        let [_, prefix, map, opcode] = code.to_be_bytes();
        let prefix_bits = match prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        };
        Self {
            name,
            evex_name: name,
            scheme,
            prefix,
            vex: u32::from_le_bytes([0xc4, 0xe0 | map, 0x78 | prefix_bits, 0]),
            evex: u32::from_le_bytes([0x62, 0xf0 | map, 0x7c | prefix_bits, 0x08]),
            map,
            opcode,
            fields,
            has_modrm: !matches!(fields, Fields::None | Fields::Opcode),
            digit: 0,
            immediate_bytes: 1,
            reg: Class::Full,
            rm: Class::Full,
            commutes: false,
            takes_memory: true,
            is_masked: false,
        }
    }

    const fn evex(self, evex_name: &'static str) -> Self {
        Self { evex_name, ..self }
    }

    const fn digit(self, digit: u8) -> Self {
        Self { digit, ..self }
    }

    const fn immediate(self, immediate_bytes: u8) -> Self {
        Self { immediate_bytes, ..self }
    }

    const fn reg(self, reg: Class) -> Self {
        Self { reg, ..self }
    }

    const fn rm(self, rm: Class) -> Self {
        Self { rm, ..self }
    }

    /// It has 64-bit elements, which only EVEX says in W.
    const fn q(self) -> Self {
        Self { evex: self.evex | W, ..self }
    }

    const fn w1(self) -> Self {
        Self { vex: self.vex | W, ..self.q() }
    }

    /// It sets L whatever its width.
    const fn l1(self) -> Self {
        Self { vex: self.vex | VEX_L, ..self }
    }

    const fn commutes(self) -> Self {
        Self { commutes: true, ..self }
    }

    const fn masked(self) -> Self {
        Self { is_masked: true, ..self }
    }

    const fn no_memory(self) -> Self {
        Self { takes_memory: false, ..self }
    }
}

macro_rules! forms {
    ($($scheme:ident { $($name:ident $text:literal $code:literal $fields:ident $($extra:ident($($arg:expr)?))*;)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Asm {
            $($($name,)+)+
        }

        static FORMS: &[Form] = {
            use Class::*;
            &[$($(Form::new(Scheme::$scheme, $text, $code, Fields::$fields)$(.$extra($($arg)?))*,)+)+]
        };
    };
}

forms! {
    Legacy {
        Add "add" 0x03 Any digit(0) commutes();
        Or "or" 0x0b Any digit(1) commutes();
        And "and" 0x23 Any digit(4) commutes();
        Sub "sub" 0x2b Any digit(5);
        Xor "xor" 0x33 Any digit(6) commutes();
        Cmp "cmp" 0x3b Any digit(7);
        Mov "mov" 0x8b Any immediate(4);
        MovStore "mov" 0x89 Mr;
        MovByte "mov" 0x88 Mr reg(Byte) rm(Byte);
        MovWord "mov" 0x660089 Mr reg(Word) rm(Word);
        MovzxByte "movzx" 0x01b6 Rm rm(Byte);
        MovzxWord "movzx" 0x01b7 Rm rm(Word);
        Movsxd "movsxd" 0x63 Rm rm(Dword);
        Lea "lea" 0x8d Rm;
        Test "test" 0x85 Mr;
        TestImm "test" 0xf7 M digit(0) immediate(4);
        Imul "imul" 0x01af Rm commutes();
        ImulImm "imul" 0x69 Rm immediate(4);
        Not "not" 0xf7 M digit(2);
        Neg "neg" 0xf7 M digit(3);
        Div "div" 0xf7 M digit(6);
        Idiv "idiv" 0xf7 M digit(7);
        Shl "shl" 0xc1 M digit(4);
        Shr "shr" 0xc1 M digit(5);
        Sar "sar" 0xc1 M digit(7);
        Popcnt "popcnt" 0xf301b8 Rm;
        Tzcnt "tzcnt" 0xf301bc Rm;
        Cmov "cmov" 0x0140 Rm;
        Set "set" 0x0190 M rm(Byte);
        Xchg "xchg" 0x87 Mr;
        LockXadd "lock xadd" 0xf001c1 Mr;
        LockCmpxchg "lock cmpxchg" 0xf001b1 Mr;
        Push "push" 0x50 Opcode rm(Qword);
        PushMemory "push" 0xff M digit(6) rm(Qword);
        PushImm "push" 0x68 None immediate(4);
        Pop "pop" 0x58 Opcode rm(Qword);
        JmpIndirect "jmp" 0xff M digit(4) rm(Qword);
        CallIndirect "call" 0xff M digit(2) rm(Qword);
        Ret "ret" 0xc3 None;
        RetImm "ret" 0xc2 None immediate(2);
        Cqo "cqo" 0x99 None;
        Lfence "lfence" 0x01ae Digit digit(5);
        Rdtsc "rdtsc" 0x0131 None;
    }
    Vex {
        Andn "andn" 0x02f2 Rvm;
        Blsr "blsr" 0x02f3 Vm digit(1);
        Shlx "shlx" 0x6602f7 Rmv;
        Shrx "shrx" 0xf202f7 Rmv;
        Sarx "sarx" 0xf302f7 Rmv;
        Ldmxcsr "vldmxcsr" 0x01ae M digit(2);
        Stmxcsr "vstmxcsr" 0x01ae M digit(3);
        Zeroupper "vzeroupper" 0x0177 None;
        Kand "kandw" 0x0141 Rvm reg(Mask) rm(Mask) l1() no_memory();
        Kandn "kandnw" 0x0142 Rvm reg(Mask) rm(Mask) l1() no_memory();
        Kor "korw" 0x0145 Rvm reg(Mask) rm(Mask) l1() no_memory();
        Kxor "kxorw" 0x0147 Rvm reg(Mask) rm(Mask) l1() no_memory();
        Kmov "kmovw" 0x0190 Rm reg(Mask) rm(Mask);
        KmovStore "kmovw" 0x0191 Mr reg(Mask) rm(Mask);
        KmovFromScalar "kmovw" 0x0192 Rm reg(Mask) rm(Dword) no_memory();
        KmovToScalar "kmovw" 0x0193 Rm reg(Dword) rm(Mask) no_memory();
    }
    Vector {
        Movups "vmovups" 0x0110 Rm;
        MovupsStore "vmovups" 0x0111 Mr;
        MovupsMasked "vmovups" 0x0111 Mr masked();
        Maskmovps "vmaskmovps" 0x66022e Mvr;
        Movd "vmovd" 0x66016e Rm rm(Dword);
        MovdStore "vmovd" 0x66017e Mr rm(Dword);
        Movq "vmovq" 0xf3017e Rm q();
        MovqStore "vmovq" 0x6601d6 Mr q();
        MovqToScalar "vmovq" 0x66017e Mr rm(Qword) w1();
        Movhps "vmovhps" 0x0116 Rvm;
        MovhpsStore "vmovhps" 0x0117 Mr;
        Pinsrb "vpinsrb" 0x660320 Rvm rm(Dword);
        Pinsrw "vpinsrw" 0x6601c4 Rvm rm(Dword);
        Pinsrd "vpinsrd" 0x660322 Rvm rm(Dword);
        Pextrb "vpextrb" 0x660314 Mr rm(Dword);
        Pextrw "vpextrw" 0x660315 Mr rm(Dword);
        Pextrd "vpextrd" 0x660316 Mr rm(Dword);
        Pextrq "vpextrq" 0x660316 Mr rm(Qword) w1();
        Insert128 "vinserti128" 0x660338 Rvm rm(Xmm) evex("vinserti32x4");
        Insert256 "vinserti32x8" 0x66033a Rvm rm(Half);
        Extract128 "vextracti128" 0x660339 Mr rm(Xmm) evex("vextracti32x4");
        Broadcastw "vpbroadcastw" 0x660279 Rm rm(Xmm);
        Broadcastd "vpbroadcastd" 0x660258 Rm rm(Xmm);
        BroadcastScalar "vpbroadcastd" 0x66027c Rm rm(Dword) no_memory();
        Broadcastq "vpbroadcastq" 0x660259 Rm rm(Xmm) q();
        Broadcast128 "vbroadcasti128" 0x66025a Rm rm(Xmm) evex("vbroadcasti32x4");
        Pmovzxbd "vpmovzxbd" 0x660231 Rm rm(Xmm);
        Pmovzxwd "vpmovzxwd" 0x660233 Rm rm(Half);
        Pmovdw "vpmovdw" 0xf30233 Mr rm(Half);
        Pshufb "vpshufb" 0x660200 Rvm;
        Pshufd "vpshufd" 0x660170 Rm;
        Shufps "vshufps" 0x01c6 Rvm;
        Permd "vpermd" 0x660236 Rvm;
        Permq "vpermq" 0x660300 Rm w1();
        Permi2w "vpermi2w" 0x660275 Rvm w1();
        Permi2d "vpermi2d" 0x660276 Rvm;
        Unpackld "vpunpckldq" 0x660162 Rvm;
        Unpackhd "vpunpckhdq" 0x66016a Rvm;
        Unpacklq "vpunpcklqdq" 0x66016c Rvm q();
        Unpackhq "vpunpckhqdq" 0x66016d Rvm q();
        Blendv "vblendvps" 0x66034a Rvm;
        Blendm "vblendmps" 0x660265 Rvm masked();
        BlendmZeros "vblendmps" 0x660265 Rvm masked();
        Movmskps "vmovmskps" 0x0150 Rm reg(Dword) no_memory();
        Movm2q "vpmovm2q" 0xf30238 Rm rm(Mask) w1() no_memory();
        Movd2m "vpmovd2m" 0xf30239 Rm reg(Mask) no_memory();

        Pand "vpand" 0x6601db Rvm evex("vpandd") commutes();
        Pandn "vpandn" 0x6601df Rvm evex("vpandnd");
        Por "vpor" 0x6601eb Rvm evex("vpord") commutes();
        Pxor "vpxor" 0x6601ef Rvm evex("vpxord") commutes();
        Paddb "vpaddb" 0x6601fc Rvm commutes();
        Paddd "vpaddd" 0x6601fe Rvm commutes();
        Paddq "vpaddq" 0x6601d4 Rvm q() commutes();
        Psubd "vpsubd" 0x6601fa Rvm;
        Psubq "vpsubq" 0x6601fb Rvm q();
        Pmulld "vpmulld" 0x660240 Rvm commutes();
        Pmullq "vpmullq" 0x660240 Rvm w1() commutes();
        Pmuludq "vpmuludq" 0x6601f4 Rvm q() commutes();
        Pmuldq "vpmuldq" 0x660228 Rvm q() commutes();
        Pmaddwd "vpmaddwd" 0x6601f5 Rvm commutes();
        Pmaddubsw "vpmaddubsw" 0x660204 Rvm;
        Pminud "vpminud" 0x66023b Rvm commutes();
        Pmaxud "vpmaxud" 0x66023f Rvm commutes();
        Pminsd "vpminsd" 0x660239 Rvm commutes();
        Pmaxsd "vpmaxsd" 0x66023d Rvm commutes();
        Psllw "vpsllw" 0x660171 Vm digit(6) no_memory();
        Psrlw "vpsrlw" 0x660171 Vm digit(2) no_memory();
        Psraw "vpsraw" 0x660171 Vm digit(4) no_memory();
        Pslld "vpslld" 0x660172 Vm digit(6) no_memory();
        Psrld "vpsrld" 0x660172 Vm digit(2) no_memory();
        Psrad "vpsrad" 0x660172 Vm digit(4) no_memory();
        Psllq "vpsllq" 0x660173 Vm digit(6) q() no_memory();
        Psrlq "vpsrlq" 0x660173 Vm digit(2) q() no_memory();
        Psllvd "vpsllvd" 0x660247 Rvm;
        Psrlvd "vpsrlvd" 0x660245 Rvm;
        Psravd "vpsravd" 0x660246 Rvm;
        Psllvq "vpsllvq" 0x660247 Rvm w1();
        Psrlvq "vpsrlvq" 0x660245 Rvm w1();
        Pcmpeqd "vpcmpeqd" 0x660176 Rvm reg(Lanes) commutes();
        Pcmpgtd "vpcmpgtd" 0x660166 Rvm reg(Lanes);
        Pcmpd "vpcmpd" 0x66031f Rvm reg(Lanes);
        Pcmpud "vpcmpud" 0x66031e Rvm reg(Lanes);

        Addps "vaddps" 0x0158 Rvm commutes();
        Subps "vsubps" 0x015c Rvm;
        Mulps "vmulps" 0x0159 Rvm commutes();
        Divps "vdivps" 0x015e Rvm;
        Minps "vminps" 0x015d Rvm;
        Maxps "vmaxps" 0x015f Rvm;
        Sqrtps "vsqrtps" 0x0151 Rm;
        Roundps "vroundps" 0x660308 Rm evex("vrndscaleps");
        Cmpps "vcmpps" 0x01c2 Rvm reg(Lanes);
        Fmadd213ps "vfmadd213ps" 0x6602a8 Rvm;
        Fmadd231ps "vfmadd231ps" 0x6602b8 Rvm;
        Fmsub213ps "vfmsub213ps" 0x6602aa Rvm;
        Fmsub231ps "vfmsub231ps" 0x6602ba Rvm;
        Fnmadd213ps "vfnmadd213ps" 0x6602ac Rvm;
        Fnmadd231ps "vfnmadd231ps" 0x6602bc Rvm;
        Fnmsub213ps "vfnmsub213ps" 0x6602ae Rvm;
        Fnmsub231ps "vfnmsub231ps" 0x6602be Rvm;
        Addpd "vaddpd" 0x660158 Rvm q() commutes();
        Mulpd "vmulpd" 0x660159 Rvm q() commutes();
        Divpd "vdivpd" 0x66015e Rvm q();
        Sqrtpd "vsqrtpd" 0x660151 Rm q();
        Roundpd "vroundpd" 0x660309 Rm q() evex("vrndscalepd");
        Cmppd "vcmppd" 0x6601c2 Rvm q() reg(Lanes);
        Fmadd231pd "vfmadd231pd" 0x6602b8 Rvm w1();
        Cvtdq2ps "vcvtdq2ps" 0x015b Rm;
        Cvtps2dq "vcvtps2dq" 0x66015b Rm;
        Cvttps2dq "vcvttps2dq" 0xf3015b Rm;
        Cvtps2pd "vcvtps2pd" 0x015a Rm rm(Half);
        Cvtpd2ps "vcvtpd2ps" 0x66015a Rm q() reg(Half);
        Cvtph2ps "vcvtph2ps" 0x660213 Rm rm(Half);
        Cvtps2ph "vcvtps2ph" 0x66031d Mr rm(Half);
    }
}

impl Asm {
    #[inline]
    pub fn form(self) -> &'static Form {
        &FORMS[self as usize]
    }
}
