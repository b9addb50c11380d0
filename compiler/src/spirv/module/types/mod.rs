//! Types: the scalars that each flattens to, and where they lie in memory.

mod declare;

use super::decorations::Qualifiers;
use crate::ir::{Float, Ty};
use crate::support::List;
use ::spirv::{CooperativeMatrixUse, Decoration, StorageClass};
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

    pub fn ty(self) -> Ty {
        match self {
            Self::Bool => Ty::Bool,
            Self::I8 | Self::I16 | Self::I32 | Self::F16 | Self::F32 => Ty::B32,
            Self::I64 | Self::F64 => Ty::B64,
        }
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn bytes(self, packing: Packing) -> u32 {
        if packing == Packing::Local { self.ty().dwords() * 4 } else { self.bits() / 8 }
    }
}

/// The two ways to lay a type out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// As decorated, and tightly where it is not.
    Memory,
    /// In whole dwords, whatever the decorations say.
    Local,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeId(u32);

#[derive(Clone, Copy)]
pub enum Kind {
    /// Void, or a function's type.
    Nothing,
    Scalar,
    Vector(TypeId),
    Matrix(TypeId),
    /// Its element. A lane holds `Type::len` of them, as `Op::MatrixProduct` lays them out.
    Cooperative(TypeId, CooperativeMatrixUse),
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
pub struct ImageType {
    pub dim: ::spirv::Dim,
    pub arrayed: bool,
    pub multisampled: bool,
}

#[derive(Clone, Copy)]
pub struct Type {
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
    /// A `Bool` has no size in SPIR-V, so decorations need not leave room for ours.
    holds_bool: bool,
    /// Of an integer or a vector of them. It matters only where a narrow one is handed to the pipeline.
    pub is_signed: bool,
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
        holds_bool: false,
        is_signed: false,
        block: None,
        ordering: Qualifiers::NONE,
    };

    /// `count` scalars in a row.
    fn run(kind: Kind, scalar: Scalar, count: u32) -> Self {
        let bytes = [Packing::Memory, Packing::Local].map(|packing| scalar.bytes(packing));
        let (size, align) = (bytes.map(|bytes| bytes * count), bytes.map(|bytes| bytes as u8));
        let holds_bool = scalar == Scalar::Bool;
        Self {
            kind,
            scalar: Some(scalar),
            len: count,
            scalars: count,
            parts: count,
            size,
            align,
            holds_bool,
            ..Self::NOTHING
        }
    }

    pub fn is_composite(&self) -> bool {
        matches!(
            self.kind,
            Kind::Vector(_) | Kind::Matrix(_) | Kind::Cooperative(..) | Kind::Array(..) | Kind::Struct(_)
        )
    }

    pub fn stride(&self, packing: Packing) -> u32 {
        round_up(self.size[packing as usize], self.align[packing as usize])
    }
}

pub fn round_up(size: u32, align: u8) -> u32 {
    size.checked_next_multiple_of(align.into()).unwrap_or(u32::MAX)
}

/// A matrix's distances between columns and between a column's components. Zero means tight.
#[derive(Clone, Copy, Default)]
pub struct Strides {
    column: u32,
    component: u32,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub ty: TypeId,
    pub offset: [u32; 2],
    pub first_scalar: u32,
    strides: Strides,
    pub qualifiers: Qualifiers,
    /// The head of its structure's list.
    pub decorations: u32,
}

impl Member {
    pub fn strides(&self, packing: Packing) -> Strides {
        if packing == Packing::Memory { self.strides } else { Strides::default() }
    }
}

/// One scalar of a value in memory.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub scalar: Scalar,
    pub offset: u32,
}

pub type Leaves = SmallVec<[Leaf; 16]>;

#[derive(Default)]
pub struct Types {
    types: List<Type>,
    members: List<Member>,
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
            Kind::Vector(component) | Kind::Cooperative(component, _) => (component, strides.component),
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
