//! Types, as far as they give a descriptor's type, a push constant's bytes or a variable's locations.

use super::{Module, WHOLE};
use crate::reflection::{DescriptorType, NumberKind, NumberType};
use crate::spirv::module::binary::{nth, split, take};
use crate::spirv::refusal::{Result, ensure, invalid};
use ::spirv::{Decoration, Dim, Op as Spv};

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// Its component's type.
    Vector(u32),
    Matrix {
        columns: u32,
    },
    Array {
        element: u32,
        stride: u32,
    },
    Struct(&'a [u32]),
    Pointer {
        pointee: u32,
    },
    Descriptor(DescriptorType),
    Other,
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub kind: Kind<'a>,
    /// What is inside all its arrays, and how many of those there are: 0 if that is not fixed.
    pub innermost: u32,
    pub count: u32,
    pub number: Option<NumberType>,
    pub components: u32,
    /// In an explicit layout. A matrix has its size only as a member.
    pub bytes: u32,
    pub locations: u32,
}

/// All that is known of a type that reflection has no use for.
const OTHER: Type =
    Type { kind: Kind::Other, innermost: 0, count: 1, number: None, components: 0, bytes: 0, locations: 1 };

impl<'a> Module<'a> {
    pub(super) fn ty(&self, id: u32) -> Type<'a> {
        self.types.get(&id).copied().unwrap_or(OTHER)
    }

    pub(super) fn pointee(&self, pointer: u32) -> Result<u32> {
        let Kind::Pointer { pointee } = self.ty(pointer).kind else { return Err(invalid("the type is not a pointer")) };
        Ok(pointee)
    }

    /// Where a member lies in its structure, and its size.
    pub(super) fn member_place(&self, structure: u32, member: u32, ty: u32) -> (u32, u32) {
        let decoration = |decoration: Decoration| self.decoration(structure, member, decoration);
        let ty = self.ty(ty);
        let bytes = match (ty.kind, decoration(Decoration::MatrixStride)) {
            (Kind::Matrix { .. }, Some(stride)) if decoration(Decoration::RowMajor).is_some() => {
                stride.saturating_mul(ty.components)
            }
            (Kind::Matrix { columns }, Some(stride)) => stride.saturating_mul(columns),
            _ => ty.bytes,
        };
        (decoration(Decoration::Offset).unwrap_or(0), bytes)
    }

    /// Passes over any other instruction.
    pub(super) fn declare_type(&mut self, op: Spv, operands: &'a [u32]) -> Result<()> {
        let Some((&id, operands)) = operands.split_first() else { return Ok(()) };
        let plain = Type { innermost: id, ..OTHER };
        let number = |kind: NumberKind, bits: u32| Type {
            number: Some(NumberType { kind, bits }),
            components: 1,
            bytes: bits / 8,
            ..plain
        };
        let descriptor = |ty: DescriptorType| Type { kind: Kind::Descriptor(ty), ..plain };
        let ty = match op {
            Spv::TypeBool => number(NumberKind::Bool, 32),
            Spv::TypeInt if nth(operands, 1)? == 0 => number(NumberKind::Uint, operands[0]),
            Spv::TypeInt => number(NumberKind::Sint, operands[0]),
            Spv::TypeFloat => number(NumberKind::Float, nth(operands, 0)?),
            Spv::TypeVector => {
                let [component, components] = take(operands)?;
                let Type { number, bytes, .. } = self.ty(component);
                let (kind, bytes) = (Kind::Vector(component), bytes.saturating_mul(components));
                Type { kind, number, components, bytes, locations: bytes.div_ceil(16), ..plain }
            }
            Spv::TypeMatrix => {
                let [column, columns] = take(operands)?;
                let column = self.ty(column);
                let [bytes, locations] = [column.bytes, column.locations].map(|each| each.saturating_mul(columns));
                Type { kind: Kind::Matrix { columns }, innermost: id, bytes, locations, ..column }
            }
            Spv::TypeArray => self.array(id, nth(operands, 0)?, self.integer(nth(operands, 1)?).unwrap_or(0)),
            Spv::TypeRuntimeArray => self.array(id, nth(operands, 0)?, 0),
            Spv::TypeStruct => {
                let places = (0..).zip(operands).map(|(member, &ty)| self.member_place(id, member, ty));
                let bytes = places.map(|(offset, bytes)| offset.saturating_add(bytes)).max().unwrap_or(0);
                let locations = operands.iter().map(|&ty| self.ty(ty).locations).fold(0, u32::saturating_add);
                Type { kind: Kind::Struct(operands), bytes, locations, ..plain }
            }
            Spv::TypePointer => Type { kind: Kind::Pointer { pointee: nth(operands, 1)? }, bytes: 8, ..plain },
            // A structure may hold a buffer's address before its type is declared in full.
            Spv::TypeForwardPointer => Type { bytes: 8, ..plain },
            Spv::TypeSampler => descriptor(DescriptorType::Sampler),
            Spv::TypeImage => descriptor(image_type(operands)?),
            Spv::TypeSampledImage => match self.ty(nth(operands, 0)?).kind {
                Kind::Descriptor(texel_buffer @ DescriptorType::UniformTexelBuffer) => descriptor(texel_buffer),
                _ => descriptor(DescriptorType::CombinedImageSampler),
            },
            Spv::TypeAccelerationStructureKHR => descriptor(DescriptorType::AccelerationStructure),
            _ => return Ok(()),
        };
        ensure(self.types.insert(id, ty).is_none() || op == Spv::TypePointer, "the id is defined twice")
    }

    fn array(&self, id: u32, element: u32, length: u32) -> Type<'a> {
        let inner = self.ty(element);
        let stride = self.decoration(id, WHOLE, Decoration::ArrayStride).unwrap_or(inner.bytes);
        let [count, bytes, locations] = [inner.count, stride, inner.locations].map(|each| each.saturating_mul(length));
        Type { kind: Kind::Array { element, stride }, count, bytes, locations, ..inner }
    }
}

fn image_type(operands: &[u32]) -> Result<DescriptorType> {
    const FOR_STORAGE: u32 = 2;
    let ([_, dim, _, _, _, sampled], _) = split(operands)?;
    Ok(match (Dim::from_u32(dim), sampled) {
        (Some(Dim::DimSubpassData), _) => DescriptorType::InputAttachment,
        (Some(Dim::DimBuffer), FOR_STORAGE) => DescriptorType::StorageTexelBuffer,
        (Some(Dim::DimBuffer), _) => DescriptorType::UniformTexelBuffer,
        (_, FOR_STORAGE) => DescriptorType::StorageImage,
        _ => DescriptorType::SampledImage,
    })
}
