//! Reads the instructions that declare types.

use super::*;
use crate::spirv::module::binary::{nth, split, take};
use crate::spirv::module::decorations::WHOLE;
use crate::spirv::module::values::Def;
use crate::spirv::ops::cooperative::SIDE;
use crate::spirv::refusal::{Result, ensure, exceeded, invalid, unsupported, unsupported_enumerant};
use crate::spirv::{Translator, limits};
use ::spirv::{FPEncoding, Op as Spv};

impl Translator<'_> {
    pub fn declare_type(&mut self, op: Spv, operands: &[u32]) -> Result<()> {
        let ([id], operands) = split(operands)?;
        let ty = match op {
            Spv::TypeBool => Type::run(Kind::Scalar, Scalar::Bool, 1),
            Spv::TypeInt | Spv::TypeFloat => Type {
                is_signed: op == Spv::TypeInt && operands.get(1) == Some(&1),
                ..Type::run(Kind::Scalar, number_type(op, operands)?, 1)
            },
            Spv::TypeVector | Spv::TypeMatrix => self.vector_or_matrix(op, operands)?,
            Spv::TypeArray | Spv::TypeRuntimeArray => self.array_type(op, id, operands)?,
            Spv::TypeCooperativeMatrixKHR => self.cooperative_type(take(operands)?)?,
            Spv::TypeStruct => self.struct_type(id, operands)?,
            Spv::TypeForwardPointer => self.pointer_type(id, [nth(operands, 0)?, 0])?,
            Spv::TypePointer => {
                let ty = self.pointer_type(id, take(operands)?)?;
                if let Def::Type(forward) = self.ids.slot(id).def
                    && let Kind::Pointer { class, pointee: 0, .. } = self.types[forward].kind
                {
                    ensure(operands[0] == class as u32, "the forward declaration has another storage class")?;
                    self.types.types[forward.0 as usize] = ty;
                    return Ok(());
                }
                ty
            }
            Spv::TypeImage => {
                let [_, dim, _, arrayed, multisampled] = take(operands)?;
                let dim = ::spirv::Dim::from_u32(dim).ok_or_else(|| invalid("the image has no known dimension"))?;
                let image = ImageType { dim, arrayed: arrayed != 0, multisampled: multisampled != 0 };
                Type::run(Kind::Image(image), Scalar::I64, 1)
            }
            Spv::TypeSampler => Type::run(Kind::Sampler, Scalar::I64, 1),
            Spv::TypeSampledImage => match self.types[self.type_id(nth(operands, 0)?)?].kind {
                Kind::Image(image) => Type::run(Kind::SampledImage(image), Scalar::I64, 2),
                _ => return Err(invalid("the operand is not an image type")),
            },
            _ => Type::NOTHING,
        };
        self.ids.declare(id, Def::Type(TypeId(self.types.types.len() as u32)))?;
        self.types.types.push(ty);
        Ok(())
    }

    fn vector_or_matrix(&self, op: Spv, operands: &[u32]) -> Result<Type> {
        let [part, len] = take(operands)?;
        ensure((2..=4).contains(&len), "vectors and matrices have two to four components or columns")?;
        let part = self.type_id(part)?;
        match (op, self.types[part]) {
            (Spv::TypeVector, Type { kind: Kind::Scalar, scalar: Some(scalar), is_signed, .. }) => {
                Ok(Type { is_signed, ..Type::run(Kind::Vector(part), scalar, len) })
            }
            (Spv::TypeMatrix, Type { kind: Kind::Vector(_), scalar: Some(scalar), len: rows, .. }) => {
                Ok(Type { len, ..Type::run(Kind::Matrix(part), scalar, len * rows) })
            }
            _ => Err(invalid("a vector is made of scalars, and a matrix of vectors")),
        }
    }

    fn cooperative_type(&mut self, [element, scope, rows, columns, role]: [u32; 5]) -> Result<Type> {
        let element = self.type_id(element)?;
        let scalar = self.shape(element)?.scalar;
        ensure(
            matches!(self.types[element].kind, Kind::Scalar) && scalar != Scalar::Bool,
            "a matrix is made of numbers",
        )?;
        let role = CooperativeMatrixUse::from_u32(self.constant_u32(role)?)
            .ok_or_else(|| invalid("the matrix has no known use"))?;
        let given = [self.constant_u32(scope)?, self.constant_u32(rows)?, self.constant_u32(columns)?];
        let lanes = self.out.info.wave_size;
        if given != [::spirv::Scope::Subgroup as u32, SIDE, SIDE] || lanes < 2 * SIDE {
            return Err(unsupported("a cooperative matrix, but for one of 16 x 16 in a subgroup of 32 or 64,"));
        }
        let len = if role == CooperativeMatrixUse::MatrixAccumulatorKHR { SIDE * SIDE / lanes } else { SIDE };
        Ok(Type::run(Kind::Cooperative(element, role), scalar, len))
    }

    fn array_type(&mut self, op: Spv, id: u32, operands: &[u32]) -> Result<Type> {
        let element_id = self.type_id(nth(operands, 0)?)?;
        let element = self.types[element_id];
        // Specialization may leave an array that nothing uses with no elements.
        let len = if op == Spv::TypeArray { self.constant_u32(nth(operands, 1)?)?.max(1) } else { 0 };
        let tight = element.stride(Packing::Memory);
        let has_room =
            |&stride: &u32| !element.holds_bool || (stride >= tight && stride.is_multiple_of(element.align[0].into()));
        let decorated = self.decoration(id, Decoration::ArrayStride).filter(has_room);
        let stride = [decorated.unwrap_or(tight), element.stride(Packing::Local)];
        Ok(Type {
            kind: Kind::Array(element_id, stride),
            len,
            scalars: element.scalars.saturating_mul(len),
            parts: if len == 0 { u32::MAX } else { add_parts(1, element.parts, len) },
            size: stride.map(|stride| stride.saturating_mul(len)),
            depth: deeper(element.depth)?,
            ..element
        })
    }

    fn struct_type(&mut self, id: u32, member_types: &[u32]) -> Result<Type> {
        const UNDECORATED: u32 = u32::MAX;
        let (first, decorations) = (self.types.members.len(), self.ids.slot(id).decorations);
        let mut whole = Type { kind: Kind::Struct(first as u32), len: member_types.len() as u32, ..Type::NOTHING };
        for &ty in member_types {
            let (ty, offset, strides) = (self.type_id(ty)?, [UNDECORATED; 2], Strides::default());
            self.types.members.push(Member {
                ty,
                offset,
                first_scalar: 0,
                strides,
                qualifiers: Qualifiers::NONE,
                decorations,
            });
        }
        for entry in self.decorations.list(decorations) {
            match (entry.decoration, self.types.members[first..].get_mut(entry.member as usize)) {
                (Decoration::Block | Decoration::BufferBlock, _) => whole.block = Some(entry.decoration),
                (_, None) => ensure(entry.member == WHOLE, "a decoration names a member that the structure lacks")?,
                (Decoration::Offset, Some(member)) => member.offset[0] = entry.value,
                (Decoration::MatrixStride, Some(member)) => member.strides.column = entry.value,
                // Only a mark for now: the stride may come later in the list.
                (Decoration::RowMajor, Some(member)) => member.strides.component = 1,
                (other, Some(member)) => member.qualifiers = member.qualifiers | Qualifiers::of(other),
            }
        }
        whole.holds_bool = self.types.members[first..].iter().any(|member| self.types[member.ty].holds_bool);
        for n in first..self.types.members.len() {
            let mut member = self.types.members[n];
            let ty = &self.types[member.ty];
            for (packing, size) in [self.types.settle_matrix(&mut member), ty.size[1]].into_iter().enumerate() {
                if member.offset[packing] == UNDECORATED {
                    member.offset[packing] = round_up(whole.size[packing], ty.align[packing]);
                } else if whole.holds_bool {
                    member.offset[packing] =
                        round_up(member.offset[packing].max(whole.size[packing]), ty.align[packing]);
                }
                whole.size[packing] = whole.size[packing].max(member.offset[packing].saturating_add(size));
                whole.align[packing] = whole.align[packing].max(ty.align[packing]);
            }
            member.first_scalar = whole.scalars;
            whole.scalar = ty.scalar.filter(|&scalar| n == first || whole.scalar == Some(scalar));
            whole.scalars = whole.scalars.saturating_add(ty.scalars);
            whole.parts = add_parts(whole.parts, ty.parts, 1);
            whole.depth = whole.depth.max(deeper(ty.depth)?);
            whole.ordering = whole.ordering | ty.ordering | member.qualifiers.only(Qualifiers::ORDERED);
            self.types.members[n] = member;
        }
        Ok(whole)
    }

    /// Gives pointers that may be values their scalars: an address, a shared offset, or a buffer's
    /// descriptor and an offset.
    fn pointer_type(&self, id: u32, [number, pointee]: [u32; 2]) -> Result<Type> {
        let class = StorageClass::from_u32(number);
        let class = class.ok_or_else(|| unsupported_enumerant("storage class", class, number))?;
        let kind = Kind::Pointer { class, pointee, stride: self.decoration(id, Decoration::ArrayStride).unwrap_or(0) };
        Ok(match class {
            StorageClass::PhysicalStorageBuffer => Type::run(kind, Scalar::I64, 1),
            StorageClass::Workgroup => Type::run(kind, Scalar::I32, 1),
            StorageClass::StorageBuffer => Type { scalar: None, ..Type::run(kind, Scalar::I64, 2) },
            _ => Type { kind, parts: u32::MAX, ..Type::NOTHING },
        })
    }
}

fn number_type(op: Spv, operands: &[u32]) -> Result<Scalar> {
    Ok(match (op, split(operands)?) {
        (Spv::TypeFloat, (_, &[encoding, ..])) => {
            return Err(unsupported_enumerant("float encoding", FPEncoding::from_u32(encoding), encoding));
        }
        (Spv::TypeInt, ([8], _)) => Scalar::I8,
        (Spv::TypeInt, ([16], _)) => Scalar::I16,
        (Spv::TypeInt, ([32], _)) => Scalar::I32,
        (Spv::TypeInt, ([64], _)) => Scalar::I64,
        (_, ([16], _)) => Scalar::F16,
        (_, ([32], _)) => Scalar::F32,
        (_, ([64], _)) => Scalar::F64,
        (_, ([bits], _)) => return Err(unsupported(format_args!("a width of {bits} bits"))),
    })
}

fn deeper(depth: u8) -> Result<u8> {
    const _: () = assert!(limits::TYPE_DEPTH == u8::MAX as u32);
    depth.checked_add(1).ok_or_else(|| exceeded("types inside each other", limits::TYPE_DEPTH))
}

/// Stops short of `u32::MAX`, which means "no value" rather than "too many".
fn add_parts(parts: u32, each: u32, count: u32) -> u32 {
    if parts.max(each) == u32::MAX {
        u32::MAX
    } else {
        each.saturating_mul(count).saturating_add(parts).min(u32::MAX - 1)
    }
}
