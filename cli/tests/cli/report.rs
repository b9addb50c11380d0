//! `warm --stats` and `report`.

use super::*;

const HEADER: &str = "source,pipeline,target,stage,microseconds,Instructions,VGPRs,Subgroups per SIMD";

#[test]
fn there_is_a_row_for_each_pipeline_even_if_it_is_cached() {
    let sandbox = Sandbox::new();
    sandbox.write("=a,b.foz", database::whole(&sandbox.read("a.spv"), 3));
    assert_eq!(sandbox.warm("=a,b.foz --target gfx1100 --stats old.csv"), [3, 0, 0, 0]);
    assert_eq!(sandbox.warm("=a,b.foz --target gfx1100 --stats new.csv"), [0, 3, 0, 0]);
    let text = String::from_utf8(sandbox.read("new.csv")).unwrap();
    let lines: Vec<_> = text.lines().collect();
    assert!(
        lines.len() == 4 && lines[0].starts_with("source,pipeline,target,stage,microseconds,Instructions,"),
        "{text}"
    );
    assert!(lines[2].starts_with("\"'=a,b.foz\",0000000000000002,gfx1100,compute,"), "{text}");
    let report = sandbox.ok("report old.csv new.csv").out;
    assert!(report.contains("3 shaders in both") && report.contains("unchanged: Instructions"), "{report}");
    sandbox.fails("warm a.spv --stats a.spv", 1, "names an input");
    sandbox.fails("warm . --stats a.spv", 1, "names an input");
    sandbox.fails("warm a.spv --stats absent/a.csv", 1, "no file can be written");
}

#[test]
fn a_report_says_what_was_helped_hurt_lost_and_gained() {
    let sandbox = Sandbox::new();
    let old =
        ["a,1,t,vertex,50,100,8,16", "a,1,t,fragment,50,200,8,16", "a,2,t,compute,10,40,8,16", "a,3,t,compute,9,1,8,1"];
    let new =
        ["b,2,t,compute,30,50,8,12", "b,1,t,vertex,60,100,8,16", "b,1,t,fragment,60,150,8,16", "b,4,t,compute,9,1,8,1"];
    sandbox.write("old.csv", format!("{HEADER}\n{}\n", old.join("\n")));
    // As a spreadsheet saves it.
    sandbox.write("new.csv", format!("\u{feff}{HEADER}\r\n{}", new.join("\r\n")));
    let report = sandbox.ok("report old.csv new.csv").out;
    for expected in [
        "microseconds: 60 -> 90 (+50.00%)",
        "total Instructions in shared shaders: 340 -> 300 (-11.76%)\nInstructions in affected shaders: 240 -> 200",
        "helped: 1\n  b 1 fragment: 200 -> 150 (-25.00%)\nHURT: 1\n  b 2 compute: 40 -> 50 (+25.00%)",
        "helped: 0\nHURT: 1\n  b 2 compute: 16 -> 12",
        "unchanged: VGPRs",
        "LOST: 1\n  a 3 compute\nGAINED: 1\n  b 4 compute",
    ] {
        assert!(report.contains(expected), "{expected}: {report}");
    }
}

#[test]
fn a_file_that_is_no_table_of_statistics_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("good.csv", format!("{HEADER}\na,1,t,vertex,5,1,1,1\n"));
    sandbox.write("other.csv", format!("{HEADER}\na,2,t,vertex,5,1,1,1\n"));
    sandbox.write("word.csv", format!("{HEADER}\na,1,t,vertex,5,many,1,1\n"));
    sandbox.write("semicolons.csv", HEADER.replace(',', ";"));
    sandbox.fails("report good.csv word.csv", 1, "word.csv: row 2: Instructions is 'many'");
    sandbox.fails("report semicolons.csv good.csv", 1, "separated by commas");
    sandbox.fails("report good.csv other.csv", 1, "no shader in common");
}
