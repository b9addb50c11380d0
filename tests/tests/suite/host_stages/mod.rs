//! What x86-64 code does in place of a GPU's fixed functions, against the specification's formulas.

mod attributes;
mod canvas;
mod colors;
mod depth_stencil;
