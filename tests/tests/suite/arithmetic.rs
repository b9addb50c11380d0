use wavejit_compiler::Target;
use wavejit_tests::arithmetic::{Case, conversion_cases, float_cases, flushing_cases, geometry_cases, integer_cases};
use wavejit_tests::tools;

fn check(cases: Vec<Case>, target: Target) {
    let wrong: Vec<String> = cases.iter().filter_map(|case| case.check(target).err()).collect();
    assert!(wrong.is_empty(), "{} of {} operations are wrong:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}

fn integers(target: Target) {
    check(integer_cases(), target);
}

fn floats(target: Target) {
    check(float_cases(), target);
}

fn conversions(target: Target) {
    check(conversion_cases(), target);
}

fn geometry(target: Target) {
    check(geometry_cases(), target);
}

fn flushing(target: Target) {
    check(flushing_cases(), target);
}

on_every_target!(integers, floats, conversions, geometry, flushing);

#[test]
fn the_kernels_are_valid_spirv() {
    let cases = [integer_cases(), float_cases(), conversion_cases(), geometry_cases()];
    for case in cases.iter().flatten() {
        let (title, module) = case.module(true);
        tools::validate(&module).unwrap_or_else(|log| panic!("{title}: {log}"));
    }
}
