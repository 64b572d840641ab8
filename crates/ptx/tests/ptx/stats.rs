use serde_json::json;
use thrust_ptx::{parse, stats};

use crate::SAMPLES;

#[test]
fn the_report_describes_each_kernel() {
    let expected = "\
PTX 9.0, sm_90a, texmode_independent, 64-bit addresses, 2 kernels

kernel bounded
  parameters     0 bytes
  registers      none
  shared         0 bytes
  local          0 bytes
  launch bounds  .maxntid 128x2x1, .minnctapersm 2, .maxnreg 40, .maxclusterrank 4
  instructions   1
         1  control: ret 1

kernel clustered
  parameters     32 bytes
         0  .u64 out
         8  .u8 choice
        16  .b8 pair[16]
  registers      4 .b32, 3 .b64, 4 .f32, 2 .pred
  shared         260 bytes, and dynamic
  local          24 bytes
  launch bounds  .reqntid 32x2x1, .reqnctapercluster 2x1x1, .explicitcluster, .blocksareclusters
  instructions   13
         6  memory: ld 4, st 2
         4  control: bra 1, brx 1, call 1, ret 1
         2  move: mov 2
         1  comparison: setp 1
";
    assert_eq!(stats(&parse(SAMPLES[0].0).unwrap()).to_string(), expected);
}

#[test]
fn shared_variables_of_the_module_count_once_where_they_are_used() {
    let text = ".shared .u32 tile[8]; .entry uses { ld.shared.u32 a, [tile]; mov.u32 a, tile; } .entry other { ret; }";
    let kernels = &serde_json::to_value(stats(&parse(text).unwrap())).unwrap()["kernels"];
    assert_eq!([&kernels[0]["shared_bytes"], &kernels[1]["shared_bytes"]], [32, 0]);
    assert_eq!(kernels[0]["opcodes"], json!({ "ld": 1, "mov": 1 }));
}
