//! The memory that a thread runs workgroups in. R15 points to its start, and R14 into the frame of
//! the wave that is running.
//!
//! ```text
//! offsets | state | rows | pointers | call rows | routine's frame | shared | margin | invariants | frames | bounce
//! ```

use crate::backend::cpu::image::Row;
use crate::ir::{HostPointer, Info};

/// A row has a dword for each lane.
pub const ROW: i32 = 128;
/// The row through which lanes' offsets reach scalar registers.
pub const OFFSETS: i32 = 0;
pub const GROUP_ID: [i32; 3] = [ROW, ROW + 8, ROW + 16];
pub const GROUP_END: i32 = ROW + 24;
pub const WAVES_LEFT: i32 = ROW + 32;
pub const ROOT: i32 = ROW + 40;
pub const CALLER_MXCSR: i32 = ROW + 48;
/// Four rows of data, two for the halves of addresses, and two for what atomics return.
pub const DATA: i32 = ROW + 64;
pub const ADDRESSES: i32 = DATA + 4 * ROW;
pub const OLD_VALUES: i32 = ADDRESSES + 2 * ROW;
/// Takes the stores of inactive lanes.
pub const TRASH: i32 = OLD_VALUES + 2 * ROW;
/// The `FindRoutine`'s address, or zero. Each `HostPointer` follows it.
pub const FINDER: i32 = TRASH + ROW;
/// What a shader and an image routine exchange.
pub const CALL_ROWS: i32 = FINDER + 64;
pub const ROUTINE_FRAME: i32 = CALL_ROWS + Row::END as i32;
pub const ROUTINE_FRAME_BYTES: u32 = 24 << 10;
/// Inactive lanes may read this far outside shared memory.
pub const MARGIN: i32 = 2048;
pub const SHARED: i32 = ROUTINE_FRAME + ROUTINE_FRAME_BYTES as i32;

pub const fn place_of(pointer: HostPointer) -> i32 {
    FINDER + 8 + 8 * pointer as i32
}

/// From R14: where the wave goes on after a barrier, and its number. Private memory lies below.
pub const RESUME: i32 = 0;
pub const WAVE_ID: i32 = 8;
pub const SCALAR_SLOTS: i32 = 16;

pub fn invariants_start(info: &Info) -> u32 {
    (SHARED + MARGIN) as u32 + info.shared_bytes.next_multiple_of(64)
}

/// A wave's private memory, which is interleaved by lane.
pub fn scratch_bytes(info: &Info, lanes: u32) -> u32 {
    (info.scratch_bytes * lanes).next_multiple_of(64)
}
