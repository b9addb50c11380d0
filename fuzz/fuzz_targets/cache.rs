//! The cache's readers. The input is taken as a segment, as a pack and, since the fuzzer cannot forge a checksum, as
//! what a sound record holds. `runtime/samples` has seeds.
#![no_main]

use libfuzzer_sys::fuzz_target;
use wavejit_runtime::internal::entry::Entry;
use wavejit_runtime::internal::pack::Pack;
use wavejit_runtime::internal::record::{Kind, Record, scan};
use wavejit_runtime::{Binary, IDENTITY};

fn read_entry(kind: Kind, payload: &[u8]) {
    if let Some(entry) = Entry::parse(kind, payload) {
        entry.recipe();
        if let Some(binary) = entry.binary() {
            assert_eq!(Binary::deserialize(&binary.serialize()), Ok(binary));
        }
    }
}

fn read_record(record: &Record<impl AsRef<[u8]>>) {
    read_entry(record.name().0, record.payload());
}

fuzz_target!(|file: &[u8]| {
    // The pieces must follow one another to the end of the file.
    let mut end = None;
    for (extent, record) in scan(file) {
        assert!(!extent.is_empty() && end.replace(extent.end).is_none_or(|end| end == extent.start));
        record.inspect(read_record);
    }
    assert!(end.is_none_or(|end| end == file.len()));

    let pack = Pack(file);
    let _ = pack.scan(|(_, record)| {
        if let Some(record) = record {
            read_record(&record);
            assert!(pack.find(&record.name()).unwrap().is_none_or(|found| found.name() == record.name()));
        }
    });
    read_entry(Kind::EntryOfFormat1, file);
    read_entry(Kind::Entry, file);
    read_entry(Kind::Entry, &[&[0; 8][..], &IDENTITY, file].concat());
    let _ = Binary::deserialize(file);
});
