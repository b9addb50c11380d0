//! What all of the tests share.

use wavejit_sim::{Fault, FaultKind};

/// `text` has one `{bad|good}`. With `bad` it must fault in `mnemonic`, saying `detail`; with `good` it must not.
#[track_caller]
pub fn expect_fault<T>(
    kind: FaultKind,
    mnemonic: &str,
    detail: &str,
    text: &str,
    run: impl Fn(&str) -> Result<T, Fault>,
) {
    let [before, bad, good, after] = text.split(['{', '|', '}']).collect::<Vec<_>>()[..] else { panic!("{text}") };
    let Err(fault) = run(&format!("{before}{bad}{after}")) else { panic!("no fault in {text}") };
    assert!(fault.kind == kind && fault.mnemonic == mnemonic && fault.detail.contains(detail), "{fault}");
    if let Err(fault) = run(&format!("{before}{good}{after}")) {
        panic!("{fault}");
    }
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
