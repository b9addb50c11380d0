//! What a shader is given by the pipeline, and what it hands on.

pub mod built_ins;
