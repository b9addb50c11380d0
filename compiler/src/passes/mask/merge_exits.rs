//! `merge_exits`: gives each divergent region one exit, its own end.
//!
//! A break that would pass the end of a divergent region stops there instead, and hands over, as
//! further results, a flag that it is leaving, its target's code and its arguments. Breaks after
//! the region send those lanes on, one region at a time. Targets share the places for arguments,
//! and a code that has only one value folds away, which leaves just a lane mask. An argument that
//! staying lanes hand over too travels in their result, so that it needs no register of its own.
//!
//! Needs: uniformity. Skips regions whose branches are all uniform, which stay scalar jumps.

use crate::analysis::nest::Nest;
use crate::ir::{Body, Care, Op, Rewriter, Ty, Value, Values};
use crate::passes::Context;
use crate::support::List;
use std::collections::BTreeMap;

const TYPES: [Ty; 3] = [Ty::Bool, Ty::B32, Ty::B64];

/// How many arguments of each of `TYPES` pass through a region.
type Places = [usize; 3];

/// The breaks that pass a region's end.
#[derive(Clone, Copy, Default)]
struct Passing {
    places: Places,
    first: Option<Value>,
}

/// A divergent region that is being copied.
struct Open {
    opener: Value,
    /// `None` if no break passes its end.
    places: Option<Places>,
    /// Each of the further results that one of the region's own stands in for, and that one.
    borrowed: List<(usize, usize)>,
    /// Whether some of those breaks end at the region just around it.
    leaves_parent: bool,
    /// For each arm of an `if`: whether any break from it stays, and whether any leaves.
    seen: [[bool; 2]; 2],
}

pub fn run(cx: Context) -> bool {
    let Context { old, out, nest, map } = cx;
    if !nest.in_closing_order().iter().any(|&region| old[region].is_divergent() & nest.leaks(region)) {
        return false;
    }
    let passing = find_passing(old, nest);
    let mut merger = Merger { nest, open: List::from_iter([Open::new(old, nest, Value::ROOT, None)]) };
    Rewriter::new(old, out, map, Care::Fold).run(|rewriter, at| {
        let inst = &old[at];
        match inst.op {
            Op::Block | Op::Loop | Op::If if inst.is_divergent() => {
                merger.open.push(Open::new(old, nest, at, passing.get(&at)))
            }
            Op::Break => return merger.redirect(rewriter, at),
            Op::End if old[inst.link()].is_divergent() => return merger.close(rewriter, at),
            _ => {}
        }
        rewriter.step_run(at)
    });
    true
}

/// What a break hands over in a place that only other lanes read.
fn unread(ty: Ty) -> Value {
    if ty == Ty::B32 { Value::UNREAD } else { Value::undefined(ty) }
}

fn type_index(ty: Ty) -> usize {
    TYPES.iter().position(|&known| known == ty).unwrap_or(0)
}

/// For every divergent region that a break passes. It may count more places than are needed.
fn find_passing(body: &Body, nest: &Nest) -> BTreeMap<Value, Passing> {
    let mut found = BTreeMap::new();
    let mut open: List<(Value, Passing)> = List::new();
    for &at in body.markers() {
        let inst = &body[at];
        let (target, passing) = match inst.op {
            Op::Block | Op::Loop | Op::If if inst.is_divergent() => {
                open.push((at, Passing::default()));
                continue;
            }
            Op::Break => {
                let mut places = Places::default();
                body.break_parts(inst).1.iter().for_each(|&arg| places[type_index(body.ty(arg))] += 1);
                (inst.link(), Passing { places, first: Some(at) })
            }
            Op::End if let Some((opener, passing)) = open.pop_if(|region| region.0 == inst.link()) => {
                if nest.leaks(opener) {
                    found.insert(opener, passing);
                }
                (nest.reach(opener), passing)
            }
            _ => continue,
        };
        if let Some((_, outer)) = open.last_mut().filter(|region| target < region.0) {
            outer.places = std::array::from_fn(|ty| outer.places[ty].max(passing.places[ty]));
            outer.first = outer.first.or(passing.first);
        }
    }
    found
}

impl Open {
    fn new(body: &Body, nest: &Nest, opener: Value, passing: Option<&Passing>) -> Self {
        let places = passing.map(|passing| passing.places);
        let mut open = Self { opener, places, borrowed: List::new(), leaves_parent: false, seen: Default::default() };
        if let Some(leaving) = passing.and_then(|passing| passing.first)
            && let Some(staying) = nest.breaks(opener).last()
        {
            open.borrow_results(body, [leaving, staying].map(|jump| body.break_parts(&body[jump]).1));
        }
        open
    }

    /// Pairs the arguments that two breaks have in common. A uniform result has to remain so.
    fn borrow_results(&mut self, body: &Body, [leaving, staying]: [&[Value]; 2]) {
        let end = body[self.opener].link();
        let can_lend = |&(arg, n): &(Value, usize)| !arg.is_constant() && body[end.phi(n)].is_divergent();
        let mut lenders: BTreeMap<Value, usize> = staying.iter().copied().zip(0..).filter(can_lend).collect();
        let positions = self.positions(leaving.iter().map(|&arg| body.ty(arg)));
        self.borrowed =
            positions.zip(leaving).filter_map(|(position, arg)| Some((position, lenders.remove(arg)?))).collect();
    }

    /// The further results, for lanes that stay.
    fn staying(&self) -> Values {
        let Some(places) = self.places else { return Values::new() };
        let arguments = TYPES.into_iter().zip(places).flat_map(|(ty, count)| std::iter::repeat_n(unread(ty), count));
        [Value::FALSE, Value::UNREAD].into_iter().chain(arguments).collect()
    }

    /// Where, among the further results, arguments of these types go.
    fn positions(&self, types: impl Iterator<Item = Ty>) -> impl Iterator<Item = usize> {
        let [bools, dwords, _] = self.places.unwrap_or_default();
        let mut next = [2, 2 + bools, 2 + bools + dwords];
        types.map(move |ty| {
            next[type_index(ty)] += 1;
            next[type_index(ty)] - 1
        })
    }
}

struct Merger<'a> {
    nest: &'a Nest,
    open: List<Open>,
}

impl Merger<'_> {
    fn redirect(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let target = old[at].link();
        let (condition, args) = old.break_parts(&old[at]);
        let (condition, args) = (rewriter.get(condition), rewriter.get_all(args));
        let innermost = self.open[self.open.len() - 1].opener;
        if target > innermost {
            return rewriter.step(at);
        }
        if target == innermost {
            self.stay(rewriter, at, condition, args);
        } else {
            let child = self.open.partition_point(|region| region.opener <= target);
            self.open[child].leaves_parent = true;
            let code = rewriter.out.u32(target.index() as u32);
            self.leave(rewriter, at, condition, code, &args);
        }
        at.next()
    }

    /// Breaks to the end of the innermost divergent region, with its own results.
    fn stay(&mut self, rewriter: &mut Rewriter, at: Value, condition: Value, mut args: Values) {
        let region = self.note(rewriter.old, at, false);
        args.extend(region.staying());
        rewriter.out.jump_if(condition, rewriter.get(region.opener), &args);
    }

    /// Breaks to the end of the innermost divergent region, on the way to the one with this code.
    fn leave(&mut self, rewriter: &mut Rewriter, at: Value, condition: Value, code: Value, args: &[Value]) {
        let old = rewriter.old;
        let region = self.note(old, at, true);
        let mut further = region.staying();
        (further[0], further[1]) = (Value::TRUE, code);
        for (position, &arg) in region.positions(args.iter().map(|&arg| rewriter.out.ty(arg))).zip(args) {
            further[position] = arg;
        }
        let mut results: Values = old.phis(old[region.opener].link()).map(|result| unread(old.ty(result))).collect();
        region.borrowed.iter().for_each(|&(position, n)| std::mem::swap(&mut further[position], &mut results[n]));
        results.extend(further);
        rewriter.out.jump_if(condition, rewriter.get(region.opener), &results);
    }

    fn note(&mut self, body: &Body, at: Value, leaves: bool) -> &Open {
        let region = self.open.last_mut().expect("the root is open");
        let second_arm = body[region.opener].op == Op::If && at > body.else_of(region.opener);
        region.seen[usize::from(second_arm)][usize::from(leaves)] = true;
        region
    }

    fn close(&mut self, rewriter: &mut Rewriter, at: Value) -> Value {
        let old = rewriter.old;
        let region = self.open.pop().expect("a region is open");
        let mut results = rewriter.close(at);
        rewriter.set_phis(at, &results);
        let Some((own, further @ &mut [flag, code, ..])) = results.split_at_mut_checked(old.phis(at).count()) else {
            return at.next();
        };
        region.borrowed.iter().for_each(|&(position, n)| further[position] = own[n]);

        let condition = || rewriter.get(old[region.opener].condition());
        let leaving = match region.seen {
            [[false, true], [true, false]] => condition(),
            [[true, false], [false, true]] => rewriter.out.not(condition()),
            [[false, _], [false, _]] => Value::TRUE,
            _ => flag,
        };
        let parent = self.nest.parent(region.opener);
        let goes_further = self.nest.reach(region.opener) < parent;
        if region.leaves_parent {
            let parent_code = rewriter.out.u32(parent.index() as u32);
            let is_parent = if goes_further { rewriter.out.equal(code, parent_code) } else { Value::TRUE };
            let condition = rewriter.out.op(Op::And, &[leaving, is_parent]);
            let args = self.arguments_for(rewriter, parent, &region, further);
            self.stay(rewriter, at, condition, args);
        }
        if goes_further {
            self.leave(rewriter, at, leaving, code, &further[2..]);
        }
        at.next()
    }

    /// What the lanes that leave `child` for `parent` bring along.
    fn arguments_for(&self, rewriter: &Rewriter, parent: Value, child: &Open, further: &[Value]) -> Values {
        let old = rewriter.old;
        let results = || old.phis(old[parent].link());
        let positions = child.positions(results().map(|result| old.ty(result)));
        let argument = |((n, result), position): ((usize, Value), usize)| match self.nest.inputs(old, parent, n).next()
        {
            // It has one value on all paths. A shared place would make it, and branches on it, divergent.
            Some(only) if !old[result].is_divergent() => rewriter.get(only),
            _ => further[position],
        };
        results().enumerate().zip(positions).map(argument).collect()
    }
}
