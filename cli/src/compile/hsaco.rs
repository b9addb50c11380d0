//! Wraps an RDNA3 compute shader as an AMDHSA code object (version 5) whose kernel arguments are the root block.

use anyhow::{Context, Result};
use object::Endianness;
use object::elf;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use serde_json::json;
use wavejit_runtime::layout::root;
use wavejit_runtime::{Binary, Metadata};

const CODE_ALIGNMENT: usize = 256;
const DESCRIPTOR_BYTES: usize = 64;
const PAGE: u64 = 0x1000;
const KERNARG_BYTES: u32 = root::DYNAMIC_DESCRIPTORS;
const OS_ABI_AMDGPU_HSA: u8 = 64;
const ABI_VERSION_5: u8 = 3;
/// LLVM's `EF_AMDGPU_MACH_*`.
const MACHINES: [(&str, u32); 6] =
    [("gfx1100", 0x41), ("gfx1101", 0x46), ("gfx1102", 0x47), ("gfx1103", 0x44), ("gfx1150", 0x43), ("gfx1151", 0x4a)];

pub fn wrap(binary: &Binary) -> Result<Vec<u8>> {
    let metadata = binary.metadata();
    let known = MACHINES.into_iter().find(|&(chip, _)| chip == metadata.target.chip());
    let (_, machine) = known.context("an hsaco cannot name this chip")?;
    let (note, stub) = (metadata_note(binary)?, stub(&metadata.root_copies));
    let text = [&stub, binary.bytes()].concat();
    let descriptor_name = format!("{}.kd", metadata.entry);
    let names = [metadata.entry.as_bytes(), descriptor_name.as_bytes()];

    let mut file = Vec::new();
    let mut elf = Writer::new(Endianness::Little, true, &mut file);
    elf.reserve_file_header();
    elf.reserve_program_headers(5);

    // The sections, in the order that ld.lld gives them.
    elf.reserve_null_section_index();
    let (note_name, _) = (elf.add_section_name(b".note"), elf.reserve_section_index());
    elf.reserve_dynsym_section_index();
    elf.reserve_hash_section_index();
    elf.reserve_dynstr_section_index();
    let (rodata_name, rodata_index) = (elf.add_section_name(b".rodata"), elf.reserve_section_index());
    let (text_name, text_index) = (elf.add_section_name(b".text"), elf.reserve_section_index());
    elf.reserve_dynamic_section_index();
    elf.reserve_symtab_section_index();
    elf.reserve_strtab_section_index();
    elf.reserve_shstrtab_section_index();

    elf.reserve_null_dynamic_symbol_index();
    elf.reserve_null_symbol_index();
    let dynamic_names = names.map(|name| (elf.add_dynamic_string(name), elf.reserve_dynamic_symbol_index()).0);
    let static_names = names.map(|name| (elf.add_string(name), elf.reserve_symbol_index(None)).0);

    let note_at = elf.reserve(note.len(), 4) as u64;
    let dynsym_at = elf.reserve_dynsym() as u64;
    let hash_at = elf.reserve_hash(1, 3) as u64;
    let dynstr_at = elf.reserve_dynstr() as u64;
    let descriptor_at = elf.reserve(DESCRIPTOR_BYTES, DESCRIPTOR_BYTES) as u64;
    let text_at = elf.reserve(text.len(), CODE_ALIGNMENT) as u64;
    let dynamic = [
        (elf::DT_SYMTAB, dynsym_at),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
        (elf::DT_STRTAB, dynstr_at),
        (elf::DT_STRSZ, elf.dynstr_len() as u64),
        (elf::DT_HASH, hash_at),
        (elf::DT_NULL, 0),
    ];
    let dynamic_at = elf.reserve_dynamic(dynamic.len()) as u64;
    let dynamic_bytes = elf.reserved_len() as u64 - dynamic_at;
    elf.reserve_symtab();
    elf.reserve_strtab();
    elf.reserve_shstrtab();
    elf.reserve_section_headers();

    // Each segment starts on a page of its own.
    let (text_address, dynamic_address) = (text_at + PAGE, dynamic_at + 2 * PAGE);
    elf.write_file_header(&FileHeader {
        os_abi: OS_ABI_AMDGPU_HSA,
        abi_version: ABI_VERSION_5,
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: machine,
    })?;
    elf.write_align_program_headers();
    for (p_type, p_flags, p_offset, p_vaddr, p_filesz, p_align) in [
        (elf::PT_LOAD, elf::PF_R, 0, 0, descriptor_at + DESCRIPTOR_BYTES as u64, PAGE),
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, text_at, text_address, text.len() as u64, PAGE),
        (elf::PT_LOAD, elf::PF_R | elf::PF_W, dynamic_at, dynamic_address, dynamic_bytes, PAGE),
        (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic_at, dynamic_address, dynamic_bytes, 8),
        (elf::PT_NOTE, elf::PF_R, note_at, note_at, note.len() as u64, 4),
    ] {
        let (p_paddr, p_memsz) = (p_vaddr, p_filesz);
        elf.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_align,
        });
    }

    let symbols = [
        (elf::STT_FUNC, text_index, text_address, stub.len() as u64 + u64::from(metadata.code_bytes)),
        (elf::STT_OBJECT, rodata_index, descriptor_at, DESCRIPTOR_BYTES as u64),
    ]
    .map(|(kind, section, st_value, st_size)| {
        let (st_info, st_other) = (elf::STB_GLOBAL << 4 | kind, elf::STV_PROTECTED);
        Sym { name: None, section: Some(section), st_info, st_other, st_shndx: 0, st_value, st_size }
    });
    elf.pad_until(note_at as usize);
    elf.write(&note);
    elf.write_null_dynamic_symbol();
    for (symbol, name) in symbols.iter().zip(dynamic_names) {
        elf.write_dynamic_symbol(&Sym { name: Some(name), ..*symbol });
    }
    elf.write_hash(1, 3, |symbol| Some(elf::hash(names.get((symbol as usize).checked_sub(1)?)?)));
    elf.write_dynstr();
    elf.pad_until(descriptor_at as usize);
    elf.write(&kernel_descriptor(metadata, text_address - descriptor_at));
    elf.pad_until(text_at as usize);
    elf.write(&text);
    elf.write_align_dynamic();
    dynamic.into_iter().for_each(|(tag, value)| elf.write_dynamic(tag, value));
    elf.write_null_symbol();
    for (symbol, name) in symbols.iter().zip(static_names) {
        elf.write_symbol(&Sym { name: Some(name), ..*symbol });
    }
    elf.write_strtab();
    elf.write_shstrtab();

    let loaded = |name, sh_type: u32, sh_offset: u64, bytes: usize, alignment: usize| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: elf::SHF_ALLOC.into(),
        sh_addr: sh_offset,
        sh_offset,
        sh_size: bytes as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: alignment as u64,
        sh_entsize: 0,
    };
    elf.write_null_section_header();
    elf.write_section_header(&loaded(note_name, elf::SHT_NOTE, note_at, note.len(), 4));
    elf.write_dynsym_section_header(dynsym_at, 1);
    elf.write_hash_section_header(hash_at);
    elf.write_dynstr_section_header(dynstr_at);
    elf.write_section_header(&loaded(
        rodata_name,
        elf::SHT_PROGBITS,
        descriptor_at,
        DESCRIPTOR_BYTES,
        DESCRIPTOR_BYTES,
    ));
    elf.write_section_header(&SectionHeader {
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: text_address,
        ..loaded(text_name, elf::SHT_PROGBITS, text_at, text.len(), CODE_ALIGNMENT)
    });
    elf.write_dynamic_section_header(dynamic_address);
    elf.write_symtab_section_header(1);
    elf.write_strtab_section_header();
    elf.write_shstrtab_section_header();
    Ok(file)
}

/// gfx11 cannot preload kernel arguments, so this loads the root dwords that the code expects in s2 and on.
fn stub(root_copies: &[u16]) -> Vec<u8> {
    const S_LOAD_B32_FROM_S0: u32 = 0xf400_0000;
    const NO_OFFSET_REGISTER: u32 = 0xf800_0000;
    const S_WAITCNT_LGKM_0: u32 = 0xbf89_fc07;
    const S_BRANCH: u32 = 0xbfa0_0000;
    const S_NOP: u32 = 0xbf80_0000;
    const WORDS: usize = CODE_ALIGNMENT / 4;
    if root_copies.is_empty() {
        return Vec::new();
    }
    let loads = (2u32..).zip(root_copies);
    let mut words: Vec<u32> = loads
        .flat_map(|(sgpr, &dword)| [S_LOAD_B32_FROM_S0 | sgpr << 6, NO_OFFSET_REGISTER | (u32::from(dword) * 4)])
        .collect();
    words.push(S_WAITCNT_LGKM_0);
    words.push(S_BRANCH | (WORDS - words.len() - 1) as u32);
    words.resize(WORDS, S_NOP);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn kernel_descriptor(metadata: &Metadata, distance_to_entry: u64) -> Vec<u8> {
    /// The command processor fills this field of RSRC2 itself.
    const LDS_SIZE: u32 = 0x1ff << 15;
    const KERNARG_POINTER: u32 = 1 << 3;
    const WAVE32: u32 = 1 << 10;
    let [rsrc1, rsrc2, rsrc3] = metadata.rsrc;
    let mut words = [0; DESCRIPTOR_BYTES / 4];
    words[..3].copy_from_slice(&[metadata.shared_bytes, metadata.scratch_bytes, KERNARG_BYTES]);
    words[4] = distance_to_entry as u32;
    words[11..14].copy_from_slice(&[rsrc3, rsrc1, rsrc2 & !LDS_SIZE]);
    words[14] = KERNARG_POINTER | if metadata.wave_size == 32 { WAVE32 } else { 0 };
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn metadata_note(binary: &Binary) -> Result<Vec<u8>> {
    const NT_AMDGPU_METADATA: u32 = 32;
    const WGP_MODE_BIT: u32 = 29;
    let (metadata, statistics) = (binary.metadata(), binary.statistics());
    let document = rmp_serde::to_vec(&json!({
        "amdhsa.version": [1, 2],
        "amdhsa.target": format!("amdgcn-amd-amdhsa--{}", metadata.target.chip()),
        "amdhsa.kernels": [{
            ".name": metadata.entry,
            ".symbol": format!("{}.kd", metadata.entry),
            ".args": [{ ".name": "root", ".offset": 0, ".size": KERNARG_BYTES, ".value_kind": "by_value" }],
            ".kernarg_segment_size": KERNARG_BYTES,
            ".kernarg_segment_align": 16,
            ".group_segment_fixed_size": metadata.shared_bytes,
            ".private_segment_fixed_size": metadata.scratch_bytes,
            ".wavefront_size": metadata.wave_size,
            ".sgpr_count": statistics.get("SGPRs"),
            ".vgpr_count": statistics.get("VGPRs"),
            ".max_flat_workgroup_size": metadata.workgroup_size.iter().product::<u32>(),
            ".reqd_workgroup_size": metadata.workgroup_size,
            ".workgroup_processor_mode": metadata.rsrc[0] >> WGP_MODE_BIT & 1,
        }],
    }))?;
    let header = ["AMDGPU\0".len() as u32, document.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), b"AMDGPU\0\0", &document].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    Ok(note)
}
