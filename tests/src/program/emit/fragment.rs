//! What only a fragment shader has.

use super::Emitter;
use crate::module::Id;
use crate::program::Varying;
use crate::scalar::Type;
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

impl Emitter<'_> {
    /// The invocation's number, from its place.
    pub(super) fn pixel_index(&mut self) -> Id {
        let module = &mut self.module;
        let place = module.builtin_vector(BuiltIn::FragCoord, Type::F32, 4);
        let [x, y] = [0, 1].map(|axis| {
            let centre = module.apply(Op::CompositeExtract, Type::F32, &[place, axis]);
            module.apply(Op::ConvertFToU, Type::U32, &[centre])
        });
        let even = module.uint(!1);
        let quad = module.apply(Op::BitwiseAnd, Type::U32, &[x, even]);
        [quad, y, y].into_iter().fold(x, |sum, term| module.apply(Op::IAdd, Type::U32, &[sum, term]))
    }

    pub(super) fn varying(&mut self, varying: Varying) -> Id {
        let module = &mut self.module;
        let ty = if varying == Varying::Flat { Type::U32 } else { Type::F32 };
        let variable = *self.varyings[varying as usize].get_or_insert_with(|| {
            let scalar = module.scalar(ty);
            let variable = module.located(StorageClass::Input, scalar, varying as u32);
            if varying == Varying::Flat {
                module.decorate(variable, Decoration::Flat, &[]);
            }
            variable
        });
        let value = module.apply(Op::Load, ty, &[variable]);
        if varying == Varying::Flat {
            return value;
        }
        // Interpolation need not be exact.
        let whole = module.apply(GlslStd450Op::RoundEven, ty, &[value]);
        module.apply(Op::ConvertFToU, Type::U32, &[whole])
    }

    fn require_demotion(&mut self) {
        self.module.require(Capability::DemoteToHelperInvocation);
        self.module.extension("SPV_EXT_demote_to_helper_invocation");
    }

    pub(super) fn is_helper(&mut self) -> Id {
        self.require_demotion();
        self.module.apply(Op::IsHelperInvocationEXT, Type::Bool, &[])
    }

    pub(super) fn demote(&mut self) {
        self.require_demotion();
        self.module.emit(Op::DemoteToHelperInvocation, &[]);
    }

    pub(super) fn kill(&mut self, op: Op) {
        if op == Op::TerminateInvocation {
            self.module.extension("SPV_KHR_terminate_invocation");
        }
        self.terminate(op, &[]);
    }

    pub(super) fn across_quad(&mut self, op: Op, ty: Type, operands: &[Id]) -> Id {
        if matches!(op, Op::GroupNonUniformQuadSwap | Op::GroupNonUniformQuadBroadcast) {
            return self.subgroup(op, ty, operands);
        }
        self.module.require(Capability::DerivativeControl);
        self.module.apply(op, ty, operands)
    }
}
