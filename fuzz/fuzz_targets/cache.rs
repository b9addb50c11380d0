//! The cache's readers. The input is taken as a segment, as a pack and, since the fuzzer cannot forge a checksum, as
//! what a sound record holds. `runtime/samples` has seeds.
#![no_main]

use libfuzzer_sys::fuzz_target;
use wavejit_runtime::internal::entry::Entry;
use wavejit_runtime::internal::pack::Pack;
use wavejit_runtime::internal::record::{Piece, scan};
use wavejit_runtime::{Binary, IDENTITY};

fn read_entry(payload: &[u8]) {
    if let Some(entry) = Entry::parse(payload) {
        entry.recipe();
        if let Some(binary) = entry.binary() {
            assert_eq!(Binary::deserialize(&binary.serialize()), Ok(binary));
        }
    }
}

/// The pieces must follow one another to the end of the file.
fn read_pieces<'a>(pieces: impl Iterator<Item = Piece<'a>>, file: &[u8]) {
    let mut end = None;
    for (extent, record) in pieces {
        assert!(!extent.is_empty() && end.replace(extent.end).is_none_or(|end| end == extent.start));
        record.inspect(|record| read_entry(record.payload()));
    }
    assert!(end.is_none_or(|end| end == file.len()));
}

fuzz_target!(|file: &[u8]| {
    read_pieces(scan(file), file);
    if let Some(pack) = Pack::new(file) {
        read_pieces(pack.scan(), file);
        for record in pack.scan().filter_map(|(_, record)| record) {
            assert!(pack.find(&record.name()).is_none_or(|found| found.name() == record.name()));
        }
    }
    read_entry(file);
    read_entry(&[&[0; 4][..], &IDENTITY, file].concat());
    let _ = Binary::deserialize(file);
});
