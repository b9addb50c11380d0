//! Subgroup operations at each wave size, with every third lane switched off.

use crate::{Shader, glsl_of};
use wavejit_compiler::{Request, Target};

/// `expected` is given a lane and the active lanes. It gives `None` where the result is undefined.
#[track_caller]
fn check(expression: &str, expected: impl Fn(u32, &[u32]) -> Option<u32>) {
    let body = format!("if (lane % 3 != 0) data[lane] = uint({expression});");
    let module = glsl_of(64, "", &body);
    for wave_size in [8, 32, 64] {
        let found = Shader::translate(&Request::new(&module, Target::Avx2), wave_size).unwrap().run();
        let active: Vec<u32> = (0..wave_size).filter(|lane| lane % 3 != 0).collect();
        for &lane in &active {
            let found = found[lane as usize];
            assert_eq!(found, expected(lane, &active).unwrap_or(found), "{expression}: lane {lane} of {wave_size}");
        }
    }
}

fn below(lane: u32, active: &[u32]) -> impl Iterator<Item = u32> {
    active.iter().copied().filter(move |&other| other < lane)
}

fn quad(lane: u32, active: &[u32]) -> impl Iterator<Item = u32> {
    active.iter().copied().filter(move |other| other / 4 == lane / 4)
}

#[test]
fn votes_and_ballots() {
    check("subgroupElect()", |lane, _| Some((lane == 1).into()));
    check("subgroupAll(lane % 3 != 0) && !subgroupAll(lane != 7) && !subgroupAny(lane == 6)", |_, _| Some(1));
    check("subgroupAllEqual(uint8_t(lane << 8)) && !subgroupAllEqual(u64vec2(1, uint64_t(lane) << 32))", |_, _| {
        Some(1)
    });
    check("subgroupBallotExclusiveBitCount(subgroupBallot(true))", |lane, active| {
        Some(below(lane, active).count() as u32)
    });
    check("subgroupBallotFindMSB(subgroupBallot(true))", |_, active| active.last().copied());
    check("subgroupBallotBitCount(uvec4(~0u)) == gl_SubgroupSize", |_, _| Some(1));
    check("subgroupInverseBallot(uvec4(0x14, 0x6, 0, 0))", |lane, _| Some([2, 4, 33, 34].contains(&lane).into()));
    check("gl_SubgroupSize - bitCount(gl_SubgroupGtMask.x) - bitCount(gl_SubgroupGtMask.y)", |lane, _| Some(lane + 1));
}

#[test]
fn exchanges() {
    let from = |source: u32, active: &[u32]| active.contains(&source).then_some(source);
    check("subgroupShuffleXor(uint64_t(lane) << 32, 3) >> 32", |lane, active| from(lane ^ 3, active));
    check("subgroupShuffleUp(lane, 1)", |lane, active| from(lane - 1, active));
    check("subgroupShuffleDown(lane, 3)", |lane, active| from(lane + 3, active));
    check("subgroupQuadBroadcast(lane, 1)", |lane, active| from(lane / 4 * 4 + 1, active));
    check("subgroupQuadSwapVertical(lane)", |lane, active| from(lane ^ 2, active));
    check("subgroupBroadcast(lane == 5, 5)", |_, _| Some(1));
}

#[test]
fn scans_of_every_width() {
    check("subgroupExclusiveAdd(0xffffffffUL + lane) >> 32", |lane, active| {
        Some((below(lane, active).map(|other| 0xffff_ffff + u64::from(other)).sum::<u64>() >> 32) as u32)
    });
    check("subgroupClusteredMax(double(lane), 4)", |lane, active| quad(lane, active).max());
    check("subgroupExclusiveMin(int8_t(5 - lane))", |lane, active| {
        Some(below(lane, active).map(|other| 5 - other as i8).min().unwrap_or(i8::MAX) as u32)
    });
    check("min(subgroupExclusiveMin(float16_t(lane)), 99.0hf)", |lane, active| below(lane, active).min().or(Some(99)));
    check("subgroupExclusiveXor(true)", |lane, active| Some(below(lane, active).count() as u32 % 2));
    check("subgroupClusteredAnd(lane != 5, 4)", |lane, active| Some(quad(lane, active).all(|other| other != 5).into()));
}
