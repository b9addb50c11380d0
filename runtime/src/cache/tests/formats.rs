//! Recipes, and what earlier releases stored. The samples must never be written again.

use super::*;
use crate::Layout;
use crate::layout::{Arguments, Binding, BindingKind, InlineDword, Memory, Place, SetAddress};
use crate::vulkan::{ColorAttachment, PipelineState, VertexAttribute, VertexBinding};
use tempfile::{TempDir, tempdir};

/// A request that uses every field of a recipe of format 1.
fn elaborate_request() -> Request {
    let memory = Memory { sgpr: 2, narrow: true, offset: 16 };
    let mut arguments = Arguments::default();
    arguments.user_sgprs = 9;
    arguments.address_high = 0xffff_8000;
    arguments.sets = vec![None, Some(SetAddress { place: Place::Sgpr(3), narrow: true })];
    arguments.push_constants = Some(memory);
    arguments.inline_push_constants = vec![InlineDword { dword: 1, sgpr: 5 }];
    arguments.group_counts = Some(Place::Memory(memory));
    let kind = BindingKind::DynamicBuffer;
    let bindings = vec![Binding::new(1, 2, kind, 3).at(4, 16).with_sampler_offset(6)];
    let mut request = request(7);
    request.entry = Some("größe".into());
    request.layout = Some(Layout::new(bindings).with_arguments(Some(arguments)));
    request.options.subgroup.required_size = Some(32);
    request.options.robustness.images = true;
    request.options.disabled = "unswitch,hoist".parse().unwrap();
    request.options.registers.vector = Some(24);
    request
}

/// The requests of the samples of format 2, whose keys are their places from 1 on. They use every field.
fn requests_of_format_2() -> [Request; 3] {
    let mut vertex = elaborate_request();
    let Some(Layout { bindings, arguments: Some(arguments), .. }) = &mut vertex.layout else { panic!("it has both") };
    let kinds =
        [BindingKind::BufferAddress, BindingKind::DynamicBufferAddress, BindingKind::ImmutableSampler([1, 2, 3, 4])];
    bindings.extend(
        (3..).zip(kinds).map(|(binding, kind)| Binding::new(1, binding, kind, 3).at(4, 16).with_sampler_offset(6)),
    );
    let draw = &mut arguments.draw;
    [draw.base_vertex, draw.first_instance, draw.draw_index, draw.view_index] =
        [4, 6, 7, 8].map(|n| Some(Place::Sgpr(n)));
    draw.vertex_descriptors = Some(Memory { sgpr: 0, narrow: false, offset: 32 });

    let blended = ColorAttachment {
        format: 37,
        blend_enable: true,
        color_blend: [6, 7, 1],
        alpha_blend: [1, 0, 2],
        write_mask: 7,
    };
    let state = PipelineState {
        vertex_bindings: vec![VertexBinding { binding: 2, input_rate: 1, divisor: 3 }],
        vertex_attributes: vec![VertexAttribute { location: 4, binding: 2, format: 106, offset: 12 }],
        topology: 5,
        polygon_mode: 1,
        view_mask: 3,
        samples: 4,
        min_sample_shading: 0.5,
        alpha_to_coverage: true,
        colors: vec![ColorAttachment::default(), blended],
        logic_op: Some(6),
        depth_format: 126,
        stencil_format: 127,
        dynamic_states: vec![0, 1],
        ..PipelineState::default()
    };
    let library =
        PipelineState { rasterizer_discard: true, alpha_to_one: true, library_parts: 4, ..Default::default() };
    [
        elaborate_request(),
        Request::graphics(Some(vertex), Some(request(9)), Some(&state)).unwrap(),
        Request::graphics(None, Some(request(8)), Some(&library)).unwrap(),
    ]
}

fn assert_same(found: &Request, wanted: &Request) {
    let parts = |request: &Request| format!("{:?} {:?}", request.borrowed().unwrap(), request.state());
    assert_eq!(parts(found), parts(wanted));
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("samples").join(name)
}

/// The sample of format 1, as this user's own cache.
fn cache_of_format_1() -> TempDir {
    let cache = tempdir().unwrap();
    let folder = cache.path().join(folder_name(Format::One));
    fs::create_dir(&folder).unwrap();
    set_mode(&folder, 0o700);
    for file in fs::read_dir(sample("format-1/v1-0")).unwrap().map(Result::unwrap) {
        write_private(&folder.join(file.file_name()), &fs::read(file.path()).unwrap());
    }
    cache
}

fn assert_has_the_recipes_of_format_1(catalog: &Catalog) {
    assert!(catalog.damage.is_empty());
    assert_same(&catalog.recipe(&(Kind::EntryOfFormat1, [1; 32])).unwrap(), &elaborate_request());
    assert_same(&catalog.recipe(&(Kind::EntryOfFormat1, [2; 32])).unwrap(), &request(6));
}

#[test]
fn the_samples_of_format_1_open_and_can_be_merged_and_packed() {
    for name in ["format-1", "format-1.pack"] {
        let (mut sources, cache, mut pack) = (Catalog::default(), tempdir().unwrap(), Vec::new());
        sources.add(&sample(name)).unwrap();
        assert_has_the_recipes_of_format_1(&sources);
        assert_eq!(maintain::merge(cache.path(), None, &sources, true), Ok(2));
        maintain::pack(&catalog(cache.path()), true, &mut pack).unwrap();
        write_private(&cache.path().join("pack"), &pack);
        assert_has_the_recipes_of_format_1(&catalog(&cache.path().join("pack")));
    }
}

#[test]
fn the_samples_of_format_2_open() {
    for name in ["format-2", "format-2.pack"] {
        let mut catalog = Catalog::default();
        catalog.add(&sample(name)).unwrap();
        assert!(catalog.damage.is_empty());
        for (key, request) in (1..).zip(requests_of_format_2()) {
            assert_same(&catalog.recipe(&(Kind::Entry, [key; 32])).unwrap(), &request);
        }
    }
}

#[test]
fn a_folder_of_format_1_is_part_of_the_cache_and_gets_no_new_records() {
    let cache = cache_of_format_1();
    Process::new(cache.path()).store(0..3);
    maintain::prune(cache.path(), 1 << 20).unwrap();
    assert_has_the_recipes_of_format_1(&catalog(cache.path()));
    assert_eq!(catalog(cache.path()).summary().entries, 5);
    assert_eq!(maintain::count_missing(cache.path(), catalog(cache.path()).entries()), Ok(0));
    let mut earlier = Catalog::default();
    earlier.add(&cache.path().join(folder_name(Format::One))).unwrap();
    assert_eq!(earlier.summary().entries, 2);
}

#[test]
fn a_folder_of_format_1_counts_toward_the_bound() {
    const BOUND: u64 = 64 << 10;
    let cache = cache_of_format_1();
    let process = Process::bounded(cache.path(), BOUND);
    for n in 0..200 {
        process.store([n]);
        assert!(catalog(cache.path()).bytes <= BOUND);
    }
    assert_eq!(fs::read_dir(cache.path().join(folder_name(Format::One))).unwrap().count(), 0);
}

#[test]
fn recipes_give_back_their_requests_and_share_modules() {
    let cache = tempdir().unwrap();
    let elaborate = elaborate_request();
    Process::new(cache.path()).store(0..4).0.store(&elaborate.key(), &elaborate, &binary(9));
    Process::new(cache.path()).store([6]);
    let catalog = catalog(cache.path());
    assert_same(&catalog.recipe(&(Kind::Entry, elaborate.key())).unwrap(), &elaborate);
    let summary = catalog.summary();
    assert_eq!((summary.entries, summary.recipes, summary.modules, summary.current["gfx1100"]), (6, 6, 3, 6));
    let records = |path: &PathBuf| record::scan(&fs::read(path).unwrap()).filter(|piece| piece.1.is_some()).count();
    assert_eq!(files_of(cache.path()).iter().map(records).sum::<usize>(), 9);
}
