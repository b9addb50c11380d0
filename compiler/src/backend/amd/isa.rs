//! The gfx11 instructions that the back end uses.
//!
//! Operands stand in assembly order, results first. A memory instruction always has five: result,
//! address, data, resource and a second data, offset or sampler, with `OFF` for those it lacks.
//! An image's may go on with up to four more parts of its address.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Gone before encoding.
    Pseudo,
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    /// These three also have a long form, as `Vop3`.
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vinterp,
    Ds,
    /// Loads a fragment input's three vertices into each quad.
    LdsDirect,
    Export,
    /// Buffer, typed, global or scratch, as `Instr::segment` says; they share their opcodes.
    Vmem,
    Mimg,
}

/// Formats and instructions that are scheduled and counted alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Valu,
    Salu,
    Smem,
    Vmem,
    /// LDS and exports.
    Local,
    /// The rest of SOPP.
    Program,
    Branch,
    Pseudo,
}

impl Family {
    pub const COUNT: usize = Self::Pseudo as usize + 1;

    const fn of(op: Mnemonic, format: Format) -> Self {
        use Mnemonic::*;
        match format {
            _ if matches!(op, s_branch | s_cbranch_scc0 | s_cbranch_scc1 | s_cbranch_execz | s_cbranch_execnz) => {
                Self::Branch
            }
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3p | Format::Vinterp => Self::Valu,
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => Self::Salu,
            Format::Smem => Self::Smem,
            Format::Vmem | Format::Mimg => Self::Vmem,
            Format::Ds | Format::LdsDirect | Format::Export => Self::Local,
            Format::Sopp => Self::Program,
            Format::Pseudo => Self::Pseudo,
        }
    }
}

pub const WRITES_SCC: u16 = 1;
pub const READS_SCC: u16 = 1 << 1;
/// Writes EXEC without naming it.
pub const WRITES_EXEC: u16 = 1 << 2;
/// Runs on the transcendental unit.
pub const TRANS: u16 = 1 << 3;
/// Its second operand is a second result: a lane mask of carries.
pub const CARRY_OUT: u16 = 1 << 4;
/// Its last operand is a lane mask.
pub const MASK_IN: u16 = 1 << 5;
/// Its result, or its sources, are 16-bit halves of registers.
pub const HALF_OUT: u16 = 1 << 6;
pub const HALF_IN: u16 = 1 << 7;
/// Its first two sources may change places.
pub const COMMUTES: u16 = 1 << 8;
/// Reads at most one scalar value, where others read two.
pub const ONE_SCALAR: u16 = 1 << 9;
/// A packed instruction that takes its sources whole, and reads their negation bits, if any, as "signed".
pub const WHOLE: u16 = 1 << 10;
pub const MATRIX: u16 = 1 << 11;
const SCC: u16 = WRITES_SCC;
const HALF: u16 = HALF_OUT | HALF_IN;

const NO_DUAL_OPCODE: u8 = u8::MAX;

#[derive(Clone, Copy)]
struct Description {
    format: Format,
    family: Family,
    code: u16,
    traits: u16,
    results: Results,
    dual_opcode: u8,
}

// An address can scale an index by eight.
const _: () = assert!(size_of::<Description>() == 8);

/// Its range spares the checks where it counts operands.
#[derive(Clone, Copy)]
enum Results {
    None,
    One,
    Two,
}

impl Description {
    const fn new(op: Mnemonic, format: Format, code: u16, traits: u16) -> Self {
        let results = match (format, op) {
            (Format::Sopc | Format::Sopp | Format::Export, _) => Results::None,
            (Format::Pseudo, Mnemonic::entry | Mnemonic::table_address | Mnemonic::absent) => Results::One,
            (Format::Pseudo, _) | (_, Mnemonic::s_setpc_b64 | Mnemonic::v_nop) => Results::None,
            _ if traits & CARRY_OUT != 0 => Results::Two,
            _ => Results::One,
        };
        let dual_opcode = match op {
            Mnemonic::v_fmac_f32 => 0,
            Mnemonic::v_fmaak_f32 => 1,
            Mnemonic::v_fmamk_f32 => 2,
            Mnemonic::v_mul_f32 => 3,
            Mnemonic::v_add_f32 => 4,
            Mnemonic::v_sub_f32 => 5,
            Mnemonic::v_subrev_f32 => 6,
            Mnemonic::v_mov_b32 => 8,
            Mnemonic::v_cndmask_b32 => 9,
            Mnemonic::v_max_f32 => 10,
            Mnemonic::v_min_f32 => 11,
            Mnemonic::v_add_nc_u32 => 16,
            Mnemonic::v_lshlrev_b32 => 17,
            Mnemonic::v_and_b32 => 18,
            _ => NO_DUAL_OPCODE,
        };
        Self { format, family: Family::of(op, format), code, traits, results, dual_opcode }
    }
}

macro_rules! instructions {
    ($($format:ident { $($name:ident $code:literal $(($traits:expr))?,)+ })+) => {
        /// Named as in the ISA guide. Comparisons and `Vmem` leave out what `Instr` adds.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mnemonic { $($($name,)+)+ }

        const NAMES: &[&str] = &[$($(stringify!($name),)+)+];

        const DESCRIPTIONS: &[Description] = &[
            $($(Description::new(Mnemonic::$name, Format::$format, $code, 0 $(| $traits)?),)+)+
        ];
    };
}

instructions! {
    Pseudo {
        // Defines the registers that a wave starts with.
        entry 0,
        // Marks the start of block `imm`.
        label 0,
        // Where a needless line stood.
        dropped 0,
        // The address of the constant tables.
        table_address 0 (SCC),
        // An input for which the layout has no place; an error unless it is pruned.
        absent 0,
        // Reads its operand, which therefore lives up to here.
        keep 0,
        // Ends a part that another follows, with nothing outstanding.
        hand_over 0,
        // Waits for the memory accesses that a release covers; `imm` is 1 if those go beyond LDS.
        release 0,
        // Ends a fragment wave that has no lane left, with an empty export to target `imm`.
        exit_unless_scc 0 (READS_SCC),
    }
    Sop1 {
        s_mov_b32 0, s_mov_b64 1,
        s_brev_b32 4, s_ctz_i32_b32 8, s_ctz_i32_b64 9, s_clz_i32_u32 10, s_sext_i32_i8 14, s_sext_i32_i16 15,
        s_bcnt1_i32_b32 24 (SCC), s_bcnt1_i32_b64 25 (SCC),
        s_wqm_b32 28 (SCC), s_wqm_b64 29 (SCC), s_not_b32 30 (SCC), s_not_b64 31 (SCC),
        s_and_saveexec_b32 32 (SCC | WRITES_EXEC), s_and_saveexec_b64 33 (SCC | WRITES_EXEC),
        s_or_saveexec_b32 34 (SCC | WRITES_EXEC), s_or_saveexec_b64 35 (SCC | WRITES_EXEC),
        s_getpc_b64 71, s_setpc_b64 72, s_sendmsg_rtn_b64 77,
    }
    Sop2 {
        s_add_u32 0 (SCC), s_sub_u32 1 (SCC), s_addc_u32 4 (SCC | READS_SCC), s_subb_u32 5 (SCC | READS_SCC),
        s_lshl_b32 8 (SCC), s_lshl_b64 9 (SCC), s_lshr_b32 10 (SCC), s_lshr_b64 11 (SCC),
        s_ashr_i32 12 (SCC), s_ashr_i64 13 (SCC),
        s_lshl1_add_u32 14 (SCC), s_lshl2_add_u32 15 (SCC), s_lshl3_add_u32 16 (SCC), s_lshl4_add_u32 17 (SCC),
        s_min_i32 18 (SCC), s_min_u32 19 (SCC), s_max_i32 20 (SCC), s_max_u32 21 (SCC),
        s_and_b32 22 (SCC), s_and_b64 23 (SCC), s_or_b32 24 (SCC), s_or_b64 25 (SCC),
        s_xor_b32 26 (SCC), s_xor_b64 27 (SCC), s_and_not1_b32 34 (SCC), s_and_not1_b64 35 (SCC),
        s_or_not1_b32 36 (SCC), s_or_not1_b64 37 (SCC), s_bfe_u32 38 (SCC), s_bfe_i32 39 (SCC), s_bfe_u64 40 (SCC),
        s_mul_i32 44, s_mul_hi_u32 45, s_mul_hi_i32 46, s_cselect_b32 48 (READS_SCC), s_cselect_b64 49 (READS_SCC),
        s_bfm_b64 43, s_pack_ll_b32_b16 50,
    }
    Sopc { s_cmp_i32 0 (SCC), s_cmp_u32 6 (SCC), s_cmp_u64 16 (SCC), }
    Sopk { s_movk_i32 0, s_waitcnt_vscnt 24, s_waitcnt_expcnt 26, }
    Sopp {
        s_nop 0, s_clause 5, s_delay_alu 7, s_waitcnt_depctr 8, s_waitcnt 9, s_code_end 31, s_branch 32,
        s_cbranch_scc0 33 (READS_SCC), s_cbranch_scc1 34 (READS_SCC), s_cbranch_execz 37, s_cbranch_execnz 38,
        s_endpgm 48, s_setprio 53, s_barrier 61,
    }
    Smem {
        s_load_b32 0, s_load_b64 1, s_load_b128 2, s_load_b256 3, s_load_b512 4,
        s_buffer_load_b32 8, s_buffer_load_b64 9, s_buffer_load_b128 10, s_buffer_load_b256 11, s_buffer_load_b512 12,
    }
    Vop1 {
        v_nop 0,
        v_mov_b32 1, v_readfirstlane_b32 2, v_cvt_i32_f64 3, v_cvt_f64_i32 4, v_cvt_f32_i32 5, v_cvt_f32_u32 6,
        v_cvt_u32_f32 7, v_cvt_i32_f32 8, v_cvt_f16_f32 10 (HALF_OUT), v_cvt_f32_f16 11 (HALF_IN),
        v_cvt_f32_f64 15, v_cvt_f64_f32 16,
        v_cvt_f32_ubyte0 17, v_cvt_f32_ubyte1 18, v_cvt_f32_ubyte2 19, v_cvt_f32_ubyte3 20,
        v_cvt_u32_f64 21, v_cvt_f64_u32 22, v_trunc_f64 23, v_ceil_f64 24, v_rndne_f64 25, v_floor_f64 26,
        v_fract_f32 32, v_trunc_f32 33, v_ceil_f32 34, v_rndne_f32 35, v_floor_f32 36,
        v_exp_f32 37 (TRANS), v_log_f32 39 (TRANS), v_rcp_f32 42 (TRANS), v_rsq_f32 46 (TRANS),
        v_rcp_f64 47 (TRANS), v_rsq_f64 49 (TRANS), v_sqrt_f32 51 (TRANS), v_sqrt_f64 52 (TRANS),
        v_sin_f32 53 (TRANS), v_cos_f32 54 (TRANS), v_not_b32 55, v_bfrev_b32 56, v_clz_i32_u32 57, v_ctz_i32_b32 58,
        v_frexp_exp_i32_f64 60, v_frexp_mant_f64 61, v_frexp_exp_i32_f32 63, v_frexp_mant_f32 64,
        v_rcp_f16 84 (HALF | TRANS), v_sqrt_f16 85 (HALF | TRANS), v_rsq_f16 86 (HALF | TRANS),
        v_log_f16 87 (HALF | TRANS), v_exp_f16 88 (HALF | TRANS),
        v_floor_f16 91 (HALF), v_ceil_f16 92 (HALF), v_trunc_f16 93 (HALF), v_rndne_f16 94 (HALF),
        v_sin_f16 96 (HALF | TRANS), v_cos_f16 97 (HALF | TRANS), v_permlane64_b32 103,
    }
    Vop2 {
        v_cndmask_b32 1 (MASK_IN), v_add_f32 3 (COMMUTES), v_sub_f32 4, v_subrev_f32 5, v_mul_f32 8 (COMMUTES),
        v_mul_u32_u24 11 (COMMUTES), v_min_f32 15 (COMMUTES), v_max_f32 16 (COMMUTES),
        v_min_i32 17 (COMMUTES), v_max_i32 18 (COMMUTES), v_min_u32 19 (COMMUTES), v_max_u32 20 (COMMUTES),
        v_lshlrev_b32 24, v_lshrrev_b32 25, v_ashrrev_i32 26,
        v_and_b32 27 (COMMUTES), v_or_b32 28 (COMMUTES), v_xor_b32 29 (COMMUTES),
        v_add_co_ci_u32 32 (CARRY_OUT | MASK_IN | COMMUTES), v_sub_co_ci_u32 33 (CARRY_OUT | MASK_IN),
        v_add_nc_u32 37 (COMMUTES), v_sub_nc_u32 38, v_subrev_nc_u32 39,
        v_fmac_f32 43 (COMMUTES), v_fmamk_f32 44, v_fmaak_f32 45 (COMMUTES), v_cvt_pk_rtz_f16_f32 47,
        v_add_f16 50 (HALF | COMMUTES), v_sub_f16 51 (HALF), v_subrev_f16 52 (HALF), v_mul_f16 53 (HALF | COMMUTES),
        v_fmac_f16 54 (HALF | COMMUTES), v_max_f16 57 (HALF | COMMUTES), v_min_f16 58 (HALF | COMMUTES),
    }
    Vopc {
        v_cmp_f16 0x00 (HALF_IN), v_cmp_f32 0x10, v_cmp_f64 0x20,
        v_cmp_i32 0x40, v_cmp_u32 0x48, v_cmp_i64 0x50, v_cmp_u64 0x58,
    }
    Vop3 {
        v_mad_u32_u24 0x20b, v_bfe_u32 0x210, v_bfe_i32 0x211, v_bfi_b32 0x212, v_fma_f32 0x213, v_fma_f64 0x214,
        v_cubeid_f32 0x20c, v_cubesc_f32 0x20d, v_cubetc_f32 0x20e, v_cubema_f32 0x20f,
        v_cvt_pk_norm_i16_f32 0x321, v_cvt_pk_norm_u16_f32 0x322, v_cvt_pk_u16_u32 0x323, v_cvt_pk_i16_i32 0x324,
        v_alignbit_b32 0x216, v_min3_f32 0x219, v_min3_i32 0x21a, v_min3_u32 0x21b,
        v_max3_f32 0x21c, v_max3_i32 0x21d, v_max3_u32 0x21e, v_xor3_b32 0x240, v_perm_b32 0x244, v_xad_u32 0x245,
        v_lshl_add_u32 0x246, v_add_lshl_u32 0x247, v_fma_f16 0x248 (HALF), v_add3_u32 0x255, v_lshl_or_b32 0x256,
        v_and_or_b32 0x257, v_or3_b32 0x258, v_permlanex16_b32 0x25c, v_maxmin_f32 0x25e, v_minmax_f32 0x25f,
        v_maxmin_f16 0x260 (HALF), v_maxmin_u32 0x262, v_minmax_u32 0x263, v_maxmin_i32 0x264, v_minmax_i32 0x265,
        v_add_co_u32 0x300 (CARRY_OUT), v_sub_co_u32 0x301 (CARRY_OUT), v_ldexp_f32 0x31c, v_bcnt_u32_b32 0x31e,
        v_mbcnt_lo_u32_b32 0x31f, v_mbcnt_hi_u32_b32 0x320, v_add_f64 0x327, v_mul_f64 0x328, v_min_f64 0x329,
        v_max_f64 0x32a, v_ldexp_f64 0x32b, v_mul_lo_u32 0x32c, v_mul_hi_u32 0x32d, v_mul_hi_i32 0x32e,
        v_lshlrev_b64 0x33c (ONE_SCALAR), v_lshrrev_b64 0x33d (ONE_SCALAR), v_ashrrev_i64 0x33e (ONE_SCALAR),
        v_readlane_b32 0x360, v_writelane_b32 0x361,
    }
    Vop3p {
        v_pk_fma_f16 14, v_pk_add_f16 15, v_pk_mul_f16 16, v_pk_min_f16 17, v_pk_max_f16 18,
        v_dot4_i32_iu8 22 (WHOLE), v_dot4_u32_u8 23 (WHOLE), v_fma_mix_f32 32,
        v_wmma_f32_16x16x16_f16 64 (WHOLE | MATRIX), v_wmma_f16_16x16x16_f16 66 (WHOLE | MATRIX),
        v_wmma_i32_16x16x16_iu8 68 (WHOLE | MATRIX),
    }
    Vinterp { v_interp_p10_f32 0, v_interp_p2_f32 1, }
    LdsDirect { lds_param_load 0, }
    Export { exp 0, }
    Ds {
        ds_add_u32 0, ds_min_i32 5, ds_max_i32 6, ds_min_u32 7, ds_max_u32 8, ds_and_b32 9, ds_or_b32 10, ds_xor_b32 11,
        ds_store_b32 13, ds_store_2addr_b32 14, ds_min_f32 18, ds_max_f32 19, ds_add_f32 21, ds_store_b8 30,
        ds_store_b16 31, ds_add_rtn_u32 32, ds_min_rtn_i32 37, ds_max_rtn_i32 38, ds_min_rtn_u32 39, ds_max_rtn_u32 40,
        ds_and_rtn_b32 41, ds_or_rtn_b32 42, ds_xor_rtn_b32 43, ds_storexchg_rtn_b32 45, ds_cmpstore_rtn_b32 48,
        ds_min_rtn_f32 50, ds_max_rtn_f32 51, ds_load_b32 54, ds_load_2addr_b32 55, ds_load_i8 57, ds_load_u8 58,
        ds_load_i16 59, ds_load_u16 60, ds_store_b64 77, ds_store_2addr_b64 78, ds_add_rtn_u64 96, ds_min_rtn_i64 101,
        ds_max_rtn_i64 102, ds_min_rtn_u64 103, ds_max_rtn_u64 104, ds_and_rtn_b64 105, ds_or_rtn_b64 106,
        ds_xor_rtn_b64 107, ds_storexchg_rtn_b64 109, ds_cmpstore_rtn_b64 112, ds_load_b64 118, ds_load_2addr_b64 119,
        ds_add_rtn_f32 121, ds_store_b16_d16_hi 161, ds_bpermute_b32 179, ds_store_b96 222, ds_store_b128 223,
        ds_load_b96 254, ds_load_b128 255,
    }
    Vmem {
        load_format_x 0, load_format_xy 1, load_format_xyz 2,
        load_format_xyzw 3, store_format_xyzw 7, load_u8 16, load_i8 17, load_u16 18, load_i16 19, load_b32 20,
        load_b64 21, load_b96 22, load_b128 23, store_b8 24, store_b16 25, store_b32 26, store_b64 27, store_b96 28,
        store_b128 29, store_d16_hi_b16 37, gl0_inv 43, gl1_inv 44,
        atomic_swap_b32 51, atomic_cmpswap_b32 52, atomic_add_u32 53, atomic_min_i32 56, atomic_min_u32 57,
        atomic_max_i32 58, atomic_max_u32 59, atomic_and_b32 60, atomic_or_b32 61, atomic_xor_b32 62,
        atomic_swap_b64 65, atomic_cmpswap_b64 66, atomic_add_u64 67, atomic_min_i64 69, atomic_min_u64 70,
        atomic_max_i64 71, atomic_max_u64 72, atomic_and_b64 73, atomic_or_b64 74, atomic_xor_b64 75,
        atomic_min_f32 81, atomic_max_f32 82, atomic_add_f32 86,
    }
    Mimg {
        image_load 0, image_load_mip 1, image_store 6, image_atomic_swap 10, image_atomic_cmpswap 11,
        image_atomic_add 12, image_atomic_smin 14, image_atomic_umin 15, image_atomic_smax 16, image_atomic_umax 17,
        image_atomic_and 18, image_atomic_or 19, image_atomic_xor 20,
        image_sample 27, image_sample_d 28, image_sample_l 29, image_sample_b 30, image_sample_lz 31,
        image_sample_c 32, image_sample_c_d 33, image_sample_c_l 34, image_sample_c_b 35, image_sample_c_lz 36,
        image_sample_o 37, image_sample_d_o 38, image_sample_l_o 39, image_sample_b_o 40, image_sample_lz_o 41,
        image_sample_c_o 42, image_sample_c_d_o 43, image_sample_c_l_o 44, image_sample_c_b_o 45,
        image_sample_c_lz_o 46, image_gather4_lz 50, image_gather4_c_lz 52, image_gather4_lz_o 54,
        image_gather4_c_lz_o 55, image_get_lod 56,
        image_sample_cl 64, image_sample_d_cl 65, image_sample_b_cl 66, image_sample_c_cl 67, image_sample_c_d_cl 68,
        image_sample_c_b_cl 69, image_sample_cl_o 70, image_sample_d_cl_o 71, image_sample_b_cl_o 72,
        image_sample_c_cl_o 73, image_sample_c_d_cl_o 74, image_sample_c_b_cl_o 75,
    }
}

impl Mnemonic {
    #[inline]
    fn describe(self) -> &'static Description {
        &DESCRIPTIONS[self as usize]
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    #[inline]
    pub fn opcode(self) -> u32 {
        self.describe().code.into()
    }

    #[inline]
    pub fn family(self) -> Family {
        self.describe().family
    }

    #[inline]
    pub fn format(self) -> Format {
        self.describe().format
    }

    #[inline]
    pub fn has(self, traits: u16) -> bool {
        self.describe().traits & traits != 0
    }

    /// Its opcode as one half of a VOPD.
    #[inline]
    pub fn dual_opcode(self) -> Option<u32> {
        Some(self.describe().dual_opcode).filter(|&opcode| opcode != NO_DUAL_OPCODE).map(u32::from)
    }

    /// The 64-bit twin of a scalar `_b32` instruction.
    pub fn wide(self) -> Self {
        use Mnemonic::*;
        match self {
            s_mov_b32 => s_mov_b64,
            s_not_b32 => s_not_b64,
            s_ctz_i32_b32 => s_ctz_i32_b64,
            s_bcnt1_i32_b32 => s_bcnt1_i32_b64,
            s_lshl_b32 => s_lshl_b64,
            s_wqm_b32 => s_wqm_b64,
            s_and_saveexec_b32 => s_and_saveexec_b64,
            s_or_saveexec_b32 => s_or_saveexec_b64,
            s_and_b32 => s_and_b64,
            s_or_b32 => s_or_b64,
            s_xor_b32 => s_xor_b64,
            s_and_not1_b32 => s_and_not1_b64,
            s_or_not1_b32 => s_or_not1_b64,
            s_cselect_b32 => s_cselect_b64,
            s_cmp_u32 => s_cmp_u64,
            other => other,
        }
    }

    /// How many of its operands, from the first, it writes.
    #[inline]
    pub fn results(self) -> usize {
        self.describe().results as usize
    }

    #[inline]
    pub fn is_valu(self) -> bool {
        self.family() == Family::Valu
    }

    #[inline]
    pub fn is_salu(self) -> bool {
        self.family() == Family::Salu
    }

    #[inline]
    pub fn is_alu(self) -> bool {
        matches!(self.family(), Family::Valu | Family::Salu)
    }

    #[inline]
    pub fn is_vmem(self) -> bool {
        self.family() == Family::Vmem
    }

    /// Whether it jumps to the block in `Instr::imm`.
    #[inline]
    pub fn is_branch(self) -> bool {
        self.family() == Family::Branch
    }

    /// The branch that is taken exactly when this one is not.
    #[inline]
    pub fn inverted(self) -> Option<Self> {
        match self {
            Self::s_cbranch_scc0 => Some(Self::s_cbranch_scc1),
            Self::s_cbranch_scc1 => Some(Self::s_cbranch_scc0),
            Self::s_cbranch_execz => Some(Self::s_cbranch_execnz),
            Self::s_cbranch_execnz => Some(Self::s_cbranch_execz),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Segment {
    #[default]
    Buffer,
    Scratch,
    Global,
    /// A buffer whose format is in the instruction.
    Typed,
}

/// In the `imm` of a typed load, above its offset.
pub const FORMAT_SHIFT: u32 = 12;

/// The `imm` of an `s_sendmsg_rtn_b64` that asks for the device's clock.
pub const GET_REALTIME: u32 = 0x83;

/// An export's `imm` is its target, as these give it, and whether it is the last.
pub mod export {
    pub const COLOR: u32 = 0;
    pub const DEPTH: u32 = 8;
    pub const POSITION: u32 = 12;
    pub const PRIMITIVE: u32 = 20;
    pub const DUAL_SOURCE: u32 = 21;
    pub const DONE: u32 = 1 << 7;
}

/// The controls of `flag::DPP`.
pub mod dpp {
    /// A distance is added to these two.
    pub const ROW_SHIFT_RIGHT: u32 = 0x110;
    pub const ROW_XOR: u32 = 0x160;

    /// Each lane of a quad reads the one named for it, even if that is inactive.
    pub const fn quad([a, b, c, d]: [u32; 4]) -> u32 {
        a | b << 2 | c << 4 | d << 6
    }

    pub const fn is_quad(control: u32) -> bool {
        control < 0x100
    }
}

/// The bits of `Instr::flags`.
pub mod flag {
    /// A load that bypasses the nearer caches, or an atomic that returns.
    pub const GLC: u8 = 1;
    pub const CLAMP: u8 = 1 << 1;
    /// The first source comes from another lane, as `imm` says.
    pub const DPP: u8 = 1 << 2;
    /// A buffer address is an element's index, not a byte offset.
    pub const INDEXED: u8 = 1 << 3;
    /// Stays even if nothing reads its result.
    pub const EFFECT: u8 = 1 << 4;
    /// Takes the short encoding.
    pub const SHORT: u8 = 1 << 5;
    /// Issues together with the next instruction, as one VOPD.
    pub const DUAL: u8 = 1 << 6;
    /// Its literal is the distance from the last `s_getpc_b64` to the label in `imm`.
    pub const DISTANCE: u8 = 1 << 7;
}

/// An instruction without its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Instr {
    pub op: Mnemonic,
    pub flags: u8,
    pub segment: Segment,
    /// A comparison's `Relation`, a memory offset, a block, a DPP control, an image's
    /// `dimension << 4 | components`, an input's `4 * slot + channel`, or the 16-bit field of SOPP and SOPK.
    pub imm: u32,
}

impl std::fmt::Debug for Instr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.imm == 0 { write!(f, "{:?}", self.op) } else { write!(f, "{:?}({})", self.op, self.imm) }
    }
}

impl From<Mnemonic> for Instr {
    #[inline]
    fn from(op: Mnemonic) -> Self {
        Self { op, flags: 0, segment: Segment::Buffer, imm: 0 }
    }
}

impl Mnemonic {
    #[inline]
    pub fn with(self, imm: u32) -> Instr {
        Instr { imm, ..self.into() }
    }

    /// With its first source taken from another lane.
    pub fn across(self, control: u32) -> Instr {
        self.with(control).flagged(flag::DPP)
    }
}

impl Instr {
    pub fn flagged(self, flags: u8) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    #[inline]
    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }
}
