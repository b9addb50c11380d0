//! Checks that treat the compiler as a black box. `docs/verification.md` says what each one shows.

pub mod arithmetic;
pub mod corpus;
pub mod damage;
pub mod draw;
pub mod executor;
pub mod harness;
pub mod isolate;
pub mod module;
pub mod native;
pub mod program;
pub mod scalar;
pub mod shapes;
pub mod stages;
pub mod witness;

pub use wavejit_test_tools as tools;
