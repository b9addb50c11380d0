//! Images without a sampler: reading, writing, pointers to texels, and queries.

use super::integers::Integers;
use crate::Stage;
use crate::ir::{Dim, Flags, Float, Input, Inst, Op, Query, Sign, Ty, Value};
use crate::spirv::Translator;
use crate::spirv::memory::access::Hints;
use crate::spirv::memory::pointer::{Pointer, Root};
use crate::spirv::module::binary::{nth, split, take};
use crate::spirv::module::decorations::Qualifiers;
use crate::spirv::module::types::{ImageType, Kind, Scalar};
use crate::spirv::module::values::{Components, Computation};
use crate::spirv::refusal::{Result, ensure, invalid, unsupported};
use ::spirv::{Dim as SpvDim, ImageOperands as Mask, Op as Spv};
use smallvec::{SmallVec, smallvec};

/// An image operand.
#[derive(Clone, Copy)]
pub struct Image {
    pub descriptor: Value,
    /// `Value::NONE` unless it is a sampled image.
    pub sampler: Value,
    pub dim: Dim,
    /// Its coordinates count from the fragment's own pixel and layer.
    is_attachment: bool,
}

impl Image {
    fn new(descriptor: Value, sampler: Value, ty: ImageType) -> Result<Self> {
        let dim = match (ty.dim, ty.arrayed, ty.multisampled) {
            (SpvDim::Dim2D, false, true) => Dim::Multi2D,
            (SpvDim::Dim2D | SpvDim::DimSubpassData, _, true) => Dim::MultiArray2D,
            (.., true) => return Err(invalid("only a 2D image has samples")),
            (SpvDim::DimSubpassData, ..) => Dim::Array2D,
            (SpvDim::DimBuffer, false, _) => Dim::Buffer,
            (SpvDim::Dim1D, false, _) => Dim::D1,
            (SpvDim::Dim1D, true, _) => Dim::Array1D,
            (SpvDim::Dim2D, false, _) => Dim::D2,
            (SpvDim::Dim2D, true, _) => Dim::Array2D,
            (SpvDim::Dim3D, false, _) => Dim::D3,
            (SpvDim::DimCube, false, _) => Dim::Cube,
            (SpvDim::DimCube, true, _) => Dim::CubeArray,
            (SpvDim::Dim3D | SpvDim::DimBuffer, true, _) => return Err(invalid("this kind of image has no layers")),
            (other, ..) => return Err(unsupported(format_args!("image dimension {other:?}"))),
        };
        Ok(Self { descriptor, sampler, dim, is_attachment: ty.dim == SpvDim::DimSubpassData })
    }

    /// How texels are addressed by integers.
    fn texel_dim(self) -> Dim {
        if self.dim.is_cube() { Dim::Array2D } else { self.dim }
    }
}

/// The ids among an instruction's image operands.
#[derive(Default)]
pub struct ImageOperands {
    pub bias: Option<u32>,
    pub level: Option<u32>,
    sample: Option<u32>,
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
                Mask::BIAS => found.bias = Some(next()?),
                Mask::SAMPLE => found.sample = Some(next()?),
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

    fn texel_coordinates(&mut self, image: Image, id: u32, operands: &ImageOperands) -> Result<Components> {
        let axes = image.dim.axes();
        let has_layer = image.texel_dim().is_array() && !image.is_attachment;
        let mut coordinates = self.leading_integers(id, axes + usize::from(has_layer))?;
        let mut offsets = operands.offset.map_or(Ok(Components::new()), |id| self.leading_integers(id, axes))?;
        if image.is_attachment {
            self.require_stage(Stage::Fragment, "an input attachment")?;
            let pixel = [0, 1].map(|axis| self.out.input(Input::FragCoord(axis)));
            offsets = pixel.into_iter().map(|place| self.out.op(Op::FToU(Float::F32), &[place])).collect();
            coordinates.push(self.out.input(Input::Layer));
        }
        for (coordinate, offset) in coordinates.iter_mut().zip(offsets) {
            *coordinate = self.out.op(Op::IAdd, &[*coordinate, offset]);
        }
        if image.dim.is_multisampled() {
            let sample = operands.sample.ok_or_else(|| invalid("a multisampled image needs a sample"))?;
            coordinates.push(self.index(sample, Sign::Unsigned)?);
        }
        Ok(coordinates)
    }

    pub fn load_texel(&mut self, dim: Dim, image: Value, address: &[Value], has_level: bool, flags: Flags) -> Value {
        let (operands, flags) = ([image, self.out.tuple(address)], flags | self.image_robustness());
        self.out
            .emit(Inst::new(Op::ImageLoad(dim), Ty::tuple(4), &operands).with_imm(has_level.into()).with_flags(flags))
    }

    pub fn store_texel(&mut self, dim: Dim, image: Value, address: &[Value], texel: &[Value], flags: Flags) {
        let texel = if self.out.ty(texel[0]) == Ty::B64 { &self.out.halves(texel[0]) } else { texel };
        let texel: [Value; 4] = std::array::from_fn(|n| texel.get(n).copied().unwrap_or(Value::ZERO));
        let (operands, flags) =
            ([image, self.out.tuple(address), self.out.tuple(&texel)], flags | self.image_robustness());
        self.out.emit(Inst::new(Op::ImageStore(dim), Ty::Void, &operands).with_flags(flags));
    }

    pub fn define_texel(&mut self, c: Computation, texel: Value) -> Result<()> {
        let shape = self.shape(c.ty)?;
        check_texel(shape.scalar, shape.len)?;
        let components: Components = (0..shape.len).map(|n| self.component_of(texel, shape.scalar, n)).collect();
        self.define(c, &components)
    }

    /// A 64-bit format has one channel, which a descriptor describes as two.
    pub fn component_of(&mut self, texel: Value, scalar: Scalar, n: u32) -> Value {
        match (scalar, n) {
            (Scalar::I64, 0) => {
                let halves = [0, 1].map(|half| self.out.extract(Ty::B32, texel, half));
                self.out.op(Op::Pack64, &halves)
            }
            (Scalar::I64, _) => self.out.u64((n == 3).into()),
            _ => self.out.extract(Ty::B32, texel, n),
        }
    }

    pub fn image_read(&mut self, c: Computation) -> Result<()> {
        let ([image, coordinates], operands) = split(c.args)?;
        let (image, operands) = (self.image(image)?, ImageOperands::read(operands)?);
        let mut address = self.texel_coordinates(image, coordinates, &operands)?;
        let level = operands.level.map(|level| self.index(level, Sign::Signed)).transpose()?;
        let level =
            level.filter(|&level| level != Value::ZERO && image.dim != Dim::Buffer && !image.dim.is_multisampled());
        address.extend(level);
        let flags = if c.op == Spv::ImageFetch || image.is_attachment {
            Flags::READ_ONLY
        } else {
            self.storage_flags(&operands)
        };
        let texel = self.load_texel(image.texel_dim(), image.descriptor, &address, level.is_some(), flags);
        self.define_texel(c, texel)
    }

    pub fn image_write(&mut self, operands: &[u32]) -> Result<()> {
        let ([image, coordinates, texel], operands) = split(operands)?;
        let (image, operands) = (self.image(image)?, ImageOperands::read(operands)?);
        ensure(operands.level.is_none(), "a storage image has no levels")?;
        let (address, (texel, shape)) = (self.texel_coordinates(image, coordinates, &operands)?, self.numbers(texel)?);
        check_texel(shape.scalar, shape.len)?;
        let texel = self.parts(texel);
        self.store_texel(image.texel_dim(), image.descriptor, &address, &texel, self.storage_flags(&operands));
        Ok(())
    }

    pub fn texel_pointer(&mut self, c: Computation) -> Result<()> {
        let [variable, coordinates, sample] = take(c.args)?;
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
        let coordinates =
            self.texel_coordinates(image, coordinates, &ImageOperands { sample: Some(sample), ..Default::default() })?;
        let root = Root::Texel { dim: image.texel_dim(), at: self.mark(), len: coordinates.len() as u32 };
        self.ids.scalars.extend(coordinates);
        self.define_pointer(c, Pointer::new(root, image.descriptor, pointee))
    }

    pub fn image_query(&mut self, c: Computation) -> Result<()> {
        const FACES: u64 = 6;
        let (Image { descriptor, dim, .. }, result) = (self.image(nth(c.args, 0)?)?, self.shape(c.ty)?.integers()?);
        let level =
            if c.op == Spv::ImageQuerySizeLod { self.index(nth(c.args, 1)?, Sign::Unsigned)? } else { Value::ZERO };
        let queries: SmallVec<[Query; 4]> = match c.op {
            Spv::ImageQuerySamples => smallvec![Query::Samples],
            Spv::ImageQueryLevels => smallvec![Query::Levels],
            _ => (0..dim.axes() as u8).map(Query::Side).chain(dim.is_array().then_some(Query::Layers)).collect(),
        };
        let answer = |query: Query| {
            let number = self.out.op_with(Op::ImageQuery(dim, query), &[descriptor, level], Flags::READ_ONLY);
            let number =
                self.out.op_imm(Op::UDiv, number, if query == Query::Layers && dim.is_cube() { FACES } else { 1 });
            Integers::new(self.out, Scalar::I32).resize(Sign::Unsigned, number, result.scalar)
        };
        let answers: Components = queries.into_iter().map(answer).collect();
        self.define(c, &answers)
    }
}

fn check_texel(scalar: Scalar, components: u32) -> Result<()> {
    if !matches!(scalar, Scalar::I32 | Scalar::F32 | Scalar::I64) {
        return Err(unsupported(format_args!("a texel of {scalar:?}")));
    }
    ensure(components <= 4, "a texel has at most four components")
}
