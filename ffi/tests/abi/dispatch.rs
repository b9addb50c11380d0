//! Running a shader with no Vulkan.

use super::*;

#[test]
fn code_runs_where_the_cpu_can_and_is_refused_elsewhere() {
    const GROUPS: u32 = 3000;
    let (runtime, module) = (runtime(Default::default()), module(&spirv(FILL)));
    for name in [c"avx2", c"avx512", c"gfx1100"] {
        let mut target = wj_target_info::default();
        ok(unsafe { wj_target_query(name.as_ptr(), &mut target) });
        let factor = wj_spec_value { id: 3, bits: 5 };
        let request =
            wj_request { specialization: &factor, specialization_count: 1, ..request(&module, target.target) };
        let binary = compile(&runtime, &request);

        let (mut values, mut set) = (vec![0u32; 32 * GROUPS as usize], 0u128);
        ok(unsafe {
            wj_write_buffer_descriptor(values.as_mut_ptr() as u64, 128 * u64::from(GROUPS), (&raw mut set).cast())
        });
        let mut root: wj_root_block = unsafe { std::mem::zeroed() };
        (root.set_addresses[0], root.push_constants[0]) = (&raw const set as u64, 7);
        let info = wj_dispatch_info { root: &root, base: [1, 0, 0], count: [GROUPS - 1, 1, 1], ..Default::default() };
        let status = unsafe { wj_dispatch(runtime.0, binary.0, &info) };
        if target.can_dispatch {
            ok(status);
            assert!(values.into_iter().eq((0..32 * GROUPS).map(|index| if index < 32 { 0 } else { index * 5 + 7 })));
        } else {
            assert!(status == WJ_UNSUPPORTED && last_error().contains(name.to_str().unwrap()));
        }
    }
}
