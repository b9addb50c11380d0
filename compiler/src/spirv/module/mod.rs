//! The module as a whole: its binary form, what it declares, and what each id stands for.

pub mod binary;
pub mod constants;
pub mod declarations;
pub mod decorations;
pub mod entry;
pub mod features;
pub mod types;
pub mod values;
