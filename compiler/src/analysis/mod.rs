//! Facts about a body, which change none of its instructions.

pub mod nest;
pub mod trips;
pub mod uniformity;
