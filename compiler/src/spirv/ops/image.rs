//! Images without a sampler: reading, writing, pointers to texels, and queries.

use super::integers::Integers;
use crate::ir::{Dim, Flags, Inst, Op, Sign, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::memory::access::Hints;
use crate::spirv::memory::pointer::{Pointer, Root};
use crate::spirv::module::binary::{nth, split, take};
use crate::spirv::module::decorations::Qualifiers;
use crate::spirv::module::types::{ImageType, Kind, Scalar};
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure, invalid, unsupported};
use ::spirv::{Dim as SpvDim, ImageOperands as Mask, Op as Spv};

/// An image operand.
#[derive(Clone, Copy)]
pub struct Image {
    pub descriptor: Value,
    /// `Value::NONE` unless it is a sampled image.
    pub sampler: Value,
    pub ty: ImageType,
}

impl Image {
    fn new(descriptor: Value, sampler: Value, ty: ImageType) -> Result<Self> {
        match ty.dim {
            _ if ty.multisampled => Err(unsupported("multisampling")),
            SpvDim::Dim3D | SpvDim::DimBuffer if ty.arrayed => Err(invalid("this kind of image has no layers")),
            SpvDim::Dim1D | SpvDim::Dim2D | SpvDim::Dim3D | SpvDim::DimCube | SpvDim::DimBuffer => {
                Ok(Self { descriptor, sampler, ty })
            }
            other => Err(unsupported(format_args!("image dimension {other:?}"))),
        }
    }

    pub fn is_cube(self) -> bool {
        self.ty.dim == SpvDim::DimCube
    }

    /// The sides of one layer or face.
    pub fn axes(self) -> usize {
        match self.ty.dim {
            SpvDim::Dim3D => 3,
            SpvDim::Dim2D | SpvDim::DimCube => 2,
            _ => 1,
        }
    }

    /// How texels are addressed by integers.
    pub fn texel_dim(self) -> Dim {
        match (self.ty.dim, self.ty.arrayed) {
            (SpvDim::DimBuffer, _) => Dim::Buffer,
            (SpvDim::Dim1D, false) => Dim::D1,
            (SpvDim::Dim1D, true) => Dim::Array1D,
            (SpvDim::Dim2D, false) => Dim::D2,
            (SpvDim::Dim3D, _) => Dim::D3,
            _ => Dim::Array2D,
        }
    }
}

/// The ids among an instruction's image operands.
#[derive(Default)]
pub struct ImageOperands {
    pub level: Option<u32>,
    pub gradients: Option<[u32; 2]>,
    pub offset: Option<u32>,
    /// One offset for each of a gather's four texels.
    pub offsets: Option<u32>,
    pub least_level: Option<u32>,
    coherent: bool,
}

impl ImageOperands {
    pub fn read(operands: &[u32]) -> Result<Self> {
        let Some((&mask, mut ids)) = operands.split_first() else { return Ok(Self::default()) };
        let mut found = Self::default();
        let mut next = || ids.split_off_first().copied().ok_or_else(|| invalid("too few operands"));
        for bit in (0..32).map(|n| Mask::from_bits_retain(mask & 1 << n)).filter(|bit| !bit.is_empty()) {
            match bit {
                Mask::LOD => found.level = Some(next()?),
                Mask::GRAD => found.gradients = Some([next()?, next()?]),
                Mask::CONST_OFFSET | Mask::OFFSET => found.offset = Some(next()?),
                Mask::CONST_OFFSETS | Mask::OFFSETS => found.offsets = Some(next()?),
                Mask::MIN_LOD => found.least_level = Some(next()?),
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => found.coherent = next().map(|_| true)?,
                Mask::NON_PRIVATE_TEXEL | Mask::VOLATILE_TEXEL => found.coherent = true,
                // The descriptor's format says how to extend.
                Mask::SIGN_EXTEND | Mask::ZERO_EXTEND | Mask::NONTEMPORAL => {}
                _ => return Err(unsupported(format_args!("{bit:?}"))),
            }
        }
        Ok(found)
    }
}

/// A field of gfx11's image descriptor: its dword, first bit and width.
type Field = (u32, u32, u32);
const WIDTH_LOW: Field = (1, 30, 2);
const WIDTH_HIGH: Field = (2, 0, 12);
const HEIGHT: Field = (2, 14, 14);
const BASE_LEVEL: Field = (3, 12, 4);
const LAST_LEVEL: Field = (3, 16, 4);
/// Zero only in a null descriptor.
const TYPE: Field = (3, 28, 4);
const DEPTH_OR_LAST_LAYER: Field = (4, 0, 13);
const BASE_LAYER: Field = (4, 16, 13);
const BUFFER_TEXELS: Field = (2, 0, 32);

impl Translator<'_> {
    pub fn image(&mut self, id: u32) -> Result<Image> {
        let operand = self.operand(id)?;
        match self.types[operand.ty].kind {
            Kind::Image(ty) => Image::new(self.part(operand, 0), Value::NONE, ty),
            Kind::SampledImage(ty) => Image::new(self.part(operand, 0), self.part(operand, 1), ty),
            _ => Err(self.ids.misused(id, "an image")),
        }
    }

    pub fn image_of(&mut self, c: Computation) -> Result<()> {
        let image = self.image(nth(c.args, 0)?)?;
        self.define(c, &[image.descriptor])
    }

    pub fn image_robustness(&self) -> Flags {
        Flags::ROBUST.when(self.request.options.robustness.images)
    }

    /// An image value does not remember its variable, so any coherent decoration counts.
    fn storage_flags(&self, operands: &ImageOperands) -> Flags {
        Flags::COHERENT.when(operands.coherent || self.module.ordering != Qualifiers::NONE)
    }

    /// The first `count` components of an integer vector, as `B32`.
    pub fn leading_integers(&mut self, id: u32, count: usize) -> Result<Components> {
        let (operand, shape) = self.numbers(id)?;
        ensure(shape.integers()?.len as usize >= count, "too few coordinates for this image")?;
        let parts = self.parts(operand);
        let mut integers = Integers::new(self.out, shape.scalar);
        Ok(parts[..count].iter().map(|&part| integers.resize(Sign::Signed, part, Scalar::I32)).collect())
    }

    fn texel_coordinates(&mut self, image: Image, id: u32, offset: Option<u32>) -> Result<Components> {
        let mut coordinates =
            self.leading_integers(id, image.axes() + usize::from(image.ty.arrayed || image.is_cube()))?;
        if let Some(offset) = offset {
            for (coordinate, offset) in coordinates.iter_mut().zip(self.leading_integers(offset, image.axes())?) {
                *coordinate = self.out.op(Op::IAdd, &[*coordinate, offset]);
            }
        }
        Ok(coordinates)
    }

    pub fn load_texel(&mut self, dim: Dim, image: Value, address: &[Value], has_level: bool, flags: Flags) -> Value {
        let (operands, flags) = ([image, self.out.tuple(address)], flags | self.image_robustness());
        self.out
            .emit(Inst::new(Op::ImageLoad(dim), Ty::tuple(4), &operands).with_imm(has_level.into()).with_flags(flags))
    }

    pub fn store_texel(&mut self, dim: Dim, image: Value, address: &[Value], texel: &[Value], flags: Flags) {
        let texel: [Value; 4] = std::array::from_fn(|n| texel.get(n).copied().unwrap_or(Value::ZERO));
        let (operands, flags) =
            ([image, self.out.tuple(address), self.out.tuple(&texel)], flags | self.image_robustness());
        self.out.emit(Inst::new(Op::ImageStore(dim), Ty::Void, &operands).with_flags(flags));
    }

    pub fn define_texel(&mut self, c: Computation, texel: Value) -> Result<()> {
        let shape = self.shape(c.ty)?;
        check_texel(shape.scalar, shape.len)?;
        let components: Components = (0..shape.len).map(|n| self.out.extract(Ty::B32, texel, n)).collect();
        self.define(c, &components)
    }

    pub fn image_read(&mut self, c: Computation) -> Result<()> {
        let ([image, coordinates], operands) = split(c.args)?;
        let (image, operands) = (self.image(image)?, ImageOperands::read(operands)?);
        let mut address = self.texel_coordinates(image, coordinates, operands.offset)?;
        let level = operands.level.map(|level| self.index(level, Sign::Signed)).transpose()?;
        let level = level.filter(|&level| level != Value::ZERO && image.texel_dim() != Dim::Buffer);
        address.extend(level);
        let flags = if c.op == Spv::ImageFetch { Flags::READ_ONLY } else { self.storage_flags(&operands) };
        let texel = self.load_texel(image.texel_dim(), image.descriptor, &address, level.is_some(), flags);
        self.define_texel(c, texel)
    }

    pub fn image_write(&mut self, operands: &[u32]) -> Result<()> {
        let ([image, coordinates, texel], operands) = split(operands)?;
        let (image, operands) = (self.image(image)?, ImageOperands::read(operands)?);
        ensure(operands.level.is_none(), "a storage image has no levels")?;
        let (address, (texel, shape)) =
            (self.texel_coordinates(image, coordinates, operands.offset)?, self.numbers(texel)?);
        check_texel(shape.scalar, shape.len)?;
        let texel = self.parts(texel);
        self.store_texel(image.texel_dim(), image.descriptor, &address, &texel, self.storage_flags(&operands));
        Ok(())
    }

    pub fn texel_pointer(&mut self, c: Computation) -> Result<()> {
        let [variable, coordinates] = take(c.args)?;
        let variable = self.pointer(variable)?;
        let (Kind::Image(ty), Kind::Pointer { pointee, .. }) =
            (self.types[variable.pointee].kind, self.types[c.ty].kind)
        else {
            return Err(invalid("the operand and the result are not pointers to an image and a texel"));
        };
        let pointee = self.type_id(pointee)?;
        check_texel(self.shape(pointee)?.scalar, 1)?;
        let mark = self.mark() as usize;
        self.read(variable, Hints::default())?;
        let image = Image::new(self.ids.scalars[mark], Value::NONE, ty)?;
        let coordinates = self.texel_coordinates(image, coordinates, None)?;
        let root = Root::Texel { dim: image.texel_dim(), at: self.mark(), len: coordinates.len() as u32 };
        self.ids.scalars.extend(coordinates);
        self.define_pointer(c, Pointer::new(root, image.descriptor, pointee))
    }

    fn field(&mut self, image: Image, (dword, offset, width): Field) -> Value {
        let dword = self.out.load_constant(Ty::B32, image.descriptor, dword * 4);
        self.out.field(Sign::Unsigned, dword, offset, width)
    }

    /// How many there are from one field's number to another's.
    fn span(&mut self, image: Image, first: Field, last: Field) -> Value {
        let ends = [self.field(image, last), self.field(image, first)];
        let difference = self.out.op(Op::ISub, &ends);
        self.out.op_imm(Op::IAdd, difference, 1)
    }

    /// The size along each axis, `level` levels past the view's first.
    pub fn level_size(&mut self, image: Image, level: Value) -> Components {
        let base_level = self.field(image, BASE_LEVEL);
        let level = self.out.op(Op::IAdd, &[base_level, level]);
        let side = |axis: usize| {
            let last = if axis == 0 {
                let (low, high) = (self.field(image, WIDTH_LOW), self.field(image, WIDTH_HIGH));
                let high = self.out.op_imm(Op::Shl, high, WIDTH_LOW.2.into());
                self.out.op(Op::Or, &[low, high])
            } else {
                self.field(image, if axis == 1 { HEIGHT } else { DEPTH_OR_LAST_LAYER })
            };
            let full = self.out.op_imm(Op::IAdd, last, 1);
            let halved = self.out.op(Op::LShr, &[full, level]);
            self.out.op_imm(Op::UMax, halved, 1)
        };
        (0..image.axes()).map(side).collect()
    }

    pub fn image_query(&mut self, c: Computation) -> Result<()> {
        const FACES: u64 = 6;
        let (image, result) = (self.image(nth(c.args, 0)?)?, self.shape(c.ty)?.integers()?);
        let (mut answers, mut is_null) = (Components::new(), Value::FALSE);
        if image.texel_dim() == Dim::Buffer {
            answers.push(self.field(image, BUFFER_TEXELS));
        } else {
            let ty = self.field(image, TYPE);
            is_null = self.out.equal(ty, Value::ZERO);
            if c.op == Spv::ImageQueryLevels {
                answers.push(self.span(image, BASE_LEVEL, LAST_LEVEL));
            } else {
                let level = if c.op == Spv::ImageQuerySize {
                    Value::ZERO
                } else {
                    self.index(nth(c.args, 1)?, Sign::Unsigned)?
                };
                answers = self.level_size(image, level);
                if image.ty.arrayed {
                    let layers = self.span(image, BASE_LAYER, DEPTH_OR_LAST_LAYER);
                    answers.push(self.out.op_imm(Op::UDiv, layers, if image.is_cube() { FACES } else { 1 }));
                }
            }
        }
        for answer in &mut answers {
            let number = self.out.select(is_null, Value::ZERO, *answer);
            *answer = Integers::new(self.out, Scalar::I32).resize(Sign::Unsigned, number, result.scalar);
        }
        self.define(c, &answers)
    }
}

fn check_texel(scalar: Scalar, components: u32) -> Result<()> {
    if !matches!(scalar, Scalar::I32 | Scalar::F32) {
        return Err(unsupported(format_args!("a texel of {scalar:?}")));
    }
    ensure(components <= 4, "a texel has at most four components")
}
