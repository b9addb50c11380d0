//! Types: the scalars that each flattens to, and where they lie in memory.

use super::decorations::{Qualifiers, WHOLE};
use super::refusal::{Result, ensure, exceeded, invalid, unsupported, unsupported_enumerant};
use super::values::Def;
use super::words::{nth, split, take};
use super::{Translator, limits};
use crate::ir::{Float, Ty};
use ::spirv::{Decoration, FPEncoding, Op as Spv, StorageClass};
use smallvec::SmallVec;
use std::ops::Index;

/// A scalar type. Signedness belongs to operations, as it does in SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// A `Bool` takes 32 bits in memory.
    pub fn bits(self) -> u32 {
        match self {
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::Bool | Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub fn float(self) -> Option<Float> {
        match self {
            Self::F16 => Some(Float::F16),
            Self::F32 => Some(Float::F32),
            Self::F64 => Some(Float::F64),
            _ => None,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub(super) fn ty(self) -> Ty {
        match self {
            Self::Bool => Ty::Bool,
            Self::I64 | Self::F64 => Ty::B64,
            _ => Ty::B32,
        }
    }

    pub(super) fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub(super) fn bytes(self, packing: Packing) -> u32 {
        if packing == Packing::Local { self.ty().dwords() * 4 } else { self.bits() / 8 }
    }
}

/// The two ways to lay a type out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    /// As decorated, and tightly where it is not.
    Memory,
    /// In whole dwords, whatever the decorations say.
    Local,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TypeId(u32);

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// Void, or a function's type.
    Nothing,
    Scalar,
    Vector(TypeId),
    Matrix(TypeId),
    /// Its element, and the stride in each packing.
    Array(TypeId, [u32; 2]),
    /// Where its members start in `Types::members`.
    Struct(u32),
    /// The pointee is an id, since it may be declared later. An undecorated stride is zero.
    Pointer {
        class: StorageClass,
        pointee: u32,
        stride: u32,
    },
    /// An image or a sampler is its descriptor's address; a sampled image is both addresses.
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
}

#[derive(Clone, Copy)]
pub(super) struct ImageType {
    pub dim: ::spirv::Dim,
    pub arrayed: bool,
    pub multisampled: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Type {
    pub kind: Kind,
    /// What all of its scalars are, if they are alike.
    pub scalar: Option<Scalar>,
    /// Components, columns, elements or members. Zero for a runtime array.
    pub len: u32,
    pub scalars: u32,
    /// Its scalars and composites, or `u32::MAX` if it cannot be a value. Sizes saturate too.
    pub parts: u32,
    pub size: [u32; 2],
    pub align: [u8; 2],
    depth: u8,
    /// `Block` or `BufferBlock`.
    pub block: Option<Decoration>,
    /// The ordering that any member, however deep, asks for.
    pub ordering: Qualifiers,
}

impl Type {
    const NOTHING: Self = Self {
        kind: Kind::Nothing,
        scalar: None,
        len: 0,
        scalars: 0,
        parts: 1,
        size: [0; 2],
        align: [1; 2],
        depth: 0,
        block: None,
        ordering: Qualifiers::NONE,
    };

    /// `count` scalars in a row.
    fn run(kind: Kind, scalar: Scalar, count: u32) -> Self {
        let bytes = [Packing::Memory, Packing::Local].map(|packing| scalar.bytes(packing));
        let (size, align) = (bytes.map(|bytes| bytes * count), bytes.map(|bytes| bytes as u8));
        Self { kind, scalar: Some(scalar), len: count, scalars: count, parts: count, size, align, ..Self::NOTHING }
    }

    pub fn is_composite(&self) -> bool {
        matches!(self.kind, Kind::Vector(_) | Kind::Matrix(_) | Kind::Array(..) | Kind::Struct(_))
    }

    pub fn stride(&self, packing: Packing) -> u32 {
        round_up(self.size[packing as usize], self.align[packing as usize])
    }
}

pub(super) fn round_up(size: u32, align: u8) -> u32 {
    size.checked_next_multiple_of(align.into()).unwrap_or(u32::MAX)
}

/// A matrix's distances between columns and between a column's components. Zero means tight.
#[derive(Clone, Copy, Default)]
pub(super) struct Strides {
    column: u32,
    component: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub ty: TypeId,
    pub offset: [u32; 2],
    pub first_scalar: u32,
    strides: Strides,
    pub qualifiers: Qualifiers,
}

impl Member {
    pub fn strides(&self, packing: Packing) -> Strides {
        if packing == Packing::Memory { self.strides } else { Strides::default() }
    }
}

/// One scalar of a value in memory.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub scalar: Scalar,
    pub offset: u32,
}

pub(super) type Leaves = SmallVec<[Leaf; 16]>;

#[derive(Default)]
pub(super) struct Types {
    types: Vec<Type>,
    members: Vec<Member>,
}

impl Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}

impl Types {
    pub fn clear(&mut self) {
        self.types.clear();
        self.members.clear();
    }

    pub fn count(&self) -> u32 {
        self.types.len() as u32
    }

    /// Whether some array has these elements, this far apart in memory.
    pub fn has_array(&self, element: TypeId, stride: u32) -> bool {
        self.types.iter().any(|ty| matches!(ty.kind, Kind::Array(of, [apart, _]) if (of, apart) == (element, stride)))
    }

    /// The members of a structure; other types have none.
    pub fn members(&self, ty: TypeId) -> &[Member] {
        match self[ty].kind {
            Kind::Struct(first) => &self.members[first as usize..][..self[ty].len as usize],
            _ => &[],
        }
    }

    /// The element of a vector, matrix or array, and the distance from one to the next.
    #[inline]
    pub fn element(&self, ty: TypeId, packing: Packing, strides: Strides) -> Option<(TypeId, u32)> {
        let (element, stride) = match self[ty].kind {
            Kind::Array(element, stride) => return Some((element, stride[packing as usize])),
            Kind::Vector(component) => (component, strides.component),
            Kind::Matrix(column) => (column, strides.column),
            _ => return None,
        };
        Some((element, if stride == 0 { self[element].size[packing as usize] } else { stride }))
    }

    /// What is inside all the arrays around it, and how many of those there are.
    pub fn innermost(&self, mut ty: TypeId) -> (TypeId, u32) {
        let mut count = 1u32;
        while let Kind::Array(element, _) = self[ty].kind {
            (ty, count) = (element, count.saturating_mul(self[ty].len.max(1)));
        }
        (ty, count)
    }

    /// Lists the scalars of a type whose `parts` the caller has paid for.
    pub fn leaves(&self, ty: TypeId, packing: Packing, strides: Strides, leaves: &mut Leaves) {
        let mut pending: SmallVec<[(TypeId, u32, Strides); 8]> = SmallVec::new();
        let mut next = Some((ty, 0u32, strides));
        while let Some((ty, start, strides)) = next {
            let Type { kind, scalar, len, .. } = self[ty];
            let element = self.element(ty, packing, strides);
            let offset = |n: u32, stride: u32| start.saturating_add(n.saturating_mul(stride));
            match (kind, scalar, element) {
                (Kind::Struct(_), ..) => pending.extend(
                    self.members(ty)
                        .iter()
                        .rev()
                        .map(|member| (member.ty, offset(1, member.offset[packing as usize]), member.strides(packing))),
                ),
                (Kind::Array(..) | Kind::Matrix(_), _, Some((element, stride))) => {
                    pending.extend((0..len).rev().map(|n| (element, offset(n, stride), strides)));
                }
                (_, Some(scalar), _) => {
                    let stride = element.map_or(scalar.bytes(packing), |(_, stride)| stride);
                    (0..len).for_each(|n| leaves.push(Leaf { scalar, offset: offset(n, stride) }));
                }
                (Kind::Pointer { .. }, ..) => leaves.extend([
                    Leaf { scalar: Scalar::I64, offset: start },
                    Leaf { scalar: Scalar::I32, offset: offset(1, 8) },
                ]),
                _ => {}
            }
            next = pending.pop();
        }
    }

    /// Turns a member's matrix decorations into its strides, and returns its size in memory.
    fn settle_matrix(&self, member: &mut Member) -> u32 {
        let Strides { column: stride, component: row_major } = std::mem::take(&mut member.strides);
        let (size, inner) = (self[member.ty].size[0], &self[self.innermost(member.ty).0]);
        let (Kind::Matrix(_), 1..) = (inner.kind, stride) else { return size };
        let lines = if row_major == 0 {
            member.strides = Strides { column: stride, component: 0 };
            inner.len
        } else {
            member.strides = Strides { column: inner.align[0].into(), component: stride };
            inner.scalars / inner.len
        };
        size.max(stride.saturating_mul(lines))
    }
}

impl Translator<'_> {
    pub(super) fn declare_type(&mut self, op: Spv, operands: &[u32]) -> Result<()> {
        let ([id], operands) = split(operands)?;
        let ty = match op {
            Spv::TypeBool => Type::run(Kind::Scalar, Scalar::Bool, 1),
            Spv::TypeInt | Spv::TypeFloat => Type::run(Kind::Scalar, number_type(op, operands)?, 1),
            Spv::TypeVector | Spv::TypeMatrix => self.vector_or_matrix(op, operands)?,
            Spv::TypeArray | Spv::TypeRuntimeArray => self.array_type(op, id, operands)?,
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
            (Spv::TypeVector, Type { kind: Kind::Scalar, scalar: Some(scalar), .. }) => {
                Ok(Type::run(Kind::Vector(part), scalar, len))
            }
            (Spv::TypeMatrix, Type { kind: Kind::Vector(_), scalar: Some(scalar), len: rows, .. }) => {
                Ok(Type { len, ..Type::run(Kind::Matrix(part), scalar, len * rows) })
            }
            _ => Err(invalid("a vector is made of scalars, and a matrix of vectors")),
        }
    }

    fn array_type(&mut self, op: Spv, id: u32, operands: &[u32]) -> Result<Type> {
        let element_id = self.type_id(nth(operands, 0)?)?;
        let element = self.types[element_id];
        // Specialization may leave an array that nothing uses with no elements.
        let len = if op == Spv::TypeArray { self.constant_u32(nth(operands, 1)?)?.max(1) } else { 0 };
        let decorated = self.decoration(id, Decoration::ArrayStride);
        let stride = [decorated.unwrap_or(element.stride(Packing::Memory)), element.stride(Packing::Local)];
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
        let first = self.types.members.len();
        let mut whole = Type { kind: Kind::Struct(first as u32), len: member_types.len() as u32, ..Type::NOTHING };
        for &ty in member_types {
            let (ty, offset, strides) = (self.type_id(ty)?, [UNDECORATED; 2], Strides::default());
            self.types.members.push(Member { ty, offset, first_scalar: 0, strides, qualifiers: Qualifiers::NONE });
        }
        for entry in self.decorations.list(self.ids.slot(id).decorations) {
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
        for n in first..self.types.members.len() {
            let mut member = self.types.members[n];
            let ty = &self.types[member.ty];
            for (packing, size) in [self.types.settle_matrix(&mut member), ty.size[1]].into_iter().enumerate() {
                if member.offset[packing] == UNDECORATED {
                    member.offset[packing] = round_up(whole.size[packing], ty.align[packing]);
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

pub(super) fn number_type(op: Spv, operands: &[u32]) -> Result<Scalar> {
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
