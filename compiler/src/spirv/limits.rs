//! What a module may ask of the front end. Past any of these it is refused with `LimitExceeded`.

pub const MODULE_BYTES: u32 = 64 << 20;
/// SPIR-V's own limit on the id bound.
pub const IDS: u32 = 4_194_303;
/// Arrays and structures inside each other.
pub const TYPE_DEPTH: u32 = 255;
/// The scalars and inner composites of one value. A variable that is only indexed may have more.
pub const VALUE_PARTS: u32 = 1 << 18;
/// Regions inside each other once calls are inlined. A loop takes up to three, a call one.
pub const NESTING: u32 = 4096;
/// IR instructions once calls are inlined.
pub const INSTRUCTIONS: u32 = 1 << 20;
/// Words translated plus scalars copied, which bounds time and memory where no IR comes of them.
pub const WORK: u32 = 1 << 24;
pub const INVOCATIONS: u32 = 1024;
pub const SHARED_BYTES: u32 = 64 << 10;
/// All Function and Private variables once calls are inlined, at four bytes or more a scalar.
pub const LOCAL_BYTES: u32 = 4 << 20;
