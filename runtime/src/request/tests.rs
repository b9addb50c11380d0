use super::*;
use crate::codec::Codec;
use crate::vulkan::{ColorAttachment, SetBinding, VertexAttribute, VertexBinding, derive_layout};
use std::collections::HashSet;

fn key(change: impl FnOnce(&mut Request)) -> Key {
    let mut request = Request::new(Module::new(vec![1, 2, 3]), Target::Gfx1100);
    request.specialization = vec![SpecValue { id: 1, bits: 10 }, SpecValue { id: 2, bits: 20 }];
    let described = [0, 1].map(|binding| SetBinding { set: 0, binding, descriptor_type: 7, count: 1 });
    request.layout = Some(Layout::new(derive_layout(&described).unwrap().bindings));
    change(&mut request);
    request.resolved(PassSet::default()).key()
}

#[test]
fn all_that_can_change_the_code_changes_the_key() {
    let keys = [
        key(|_| ()),
        key(|request| request.module = Module::new(vec![1, 2, 4])),
        key(|request| request.entry = Some("other".into())),
        key(|request| request.specialization[0].bits |= 1 << 63),
        key(|request| request.layout = None),
        key(|request| request.layout.as_mut().unwrap().bindings[1].offset += 16),
        key(|request| request.layout.as_mut().unwrap().arguments = Some(Default::default())),
        key(|request| request.options.target = Target::Avx2),
        key(|request| request.options.subgroup.required_size = Some(64)),
        key(|request| request.options.robustness.uniform_buffers = true),
        key(|request| request.options.disabled = "unswitch".parse().unwrap()),
        key(|request| request.options.registers.scalar = Some(20)),
    ];
    assert_eq!(keys.iter().collect::<HashSet<_>>().len(), keys.len());
}

#[test]
fn nothing_else_does() {
    let keys = [
        key(|request| request.module = Module::from_digest(request.module.digest())),
        key(|request| request.specialization.reverse()),
        key(|request| request.specialization.insert(0, SpecValue { id: 2, bits: 99 })),
        key(|request| request.layout.as_mut().unwrap().bindings.reverse()),
        key(|request| request.options.subgroup.required_size = Some(32)),
        key(|request| request.options.verify ^= true),
    ];
    assert_eq!(keys, [key(|_| ()); 6]);
}

fn graphics(change: impl FnOnce(&mut Option<Request>, &mut Option<Request>, &mut PipelineState)) -> Request {
    let stage = |byte| Some(Request::new(Module::new(vec![byte]), Target::Avx2));
    let (mut vertex, mut fragment, mut state) = (stage(1), stage(2), PipelineState::default());
    state.vertex_bindings.push(VertexBinding { binding: 0, input_rate: 1, divisor: 3 });
    state.vertex_attributes.push(VertexAttribute { location: 2, binding: 0, format: 44, offset: 4 });
    let (color_blend, alpha_blend) = ([6, 7, 0], [1, 0, 1]);
    state.colors.push(ColorAttachment { format: 97, blend_enable: true, color_blend, alpha_blend, write_mask: 7 });
    state.depth_format = 126;
    change(&mut vertex, &mut fragment, &mut state);
    Request::graphics(vertex, fragment, Some(&state)).unwrap().resolved(PassSet::default())
}

#[test]
fn a_pipeline_has_one_key_and_one_recipe_for_its_stages_and_state() {
    let requests = [
        graphics(|_, _, _| ()),
        graphics(|vertex, _, _| *vertex = None),
        graphics(|_, fragment, _| *fragment = None),
        graphics(|vertex, fragment, _| std::mem::swap(vertex, fragment)),
        graphics(|_, fragment, _| fragment.as_mut().unwrap().options.robustness.images = true),
        graphics(|_, _, state| state.colors[0].alpha_blend[2] = 2),
        Request::new(Module::new(vec![1]), Target::Avx2),
    ];
    assert_eq!(requests.iter().map(Request::key).collect::<HashSet<_>>().len(), requests.len());
    for request in requests {
        let mut recipe = Vec::new();
        request.put(&mut recipe);
        assert_eq!(Request::take(&mut &recipe[..]).map(|read| read.key()), Some(request.key()));
    }
}

#[test]
fn a_fragment_shader_that_never_runs_is_left_out() {
    assert_eq!(graphics(|_, _, state| state.rasterizer_discard = true).stages().count(), 1);
}

#[test]
fn another_machine_gets_the_state_that_it_needs() {
    let for_gpu = graphics(|_, _, _| ()).retargeted(Target::Gfx1100).unwrap();
    assert!(for_gpu.stages().all(|stage| stage.options.target == Target::Gfx1100));
    let mut recipe = Vec::new();
    for_gpu.put(&mut recipe);
    let back = Request::take(&mut &recipe[..]).unwrap().retargeted(Target::Avx2).unwrap();
    assert_eq!(back.key(), graphics(|_, _, _| ()).key());
}
