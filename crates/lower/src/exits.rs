//! Turning jumps over several levels into flags.

use rustc_hash::FxHashMap;
use thrust_ir::{Access, Body, Inst, Local, Op, RegionId, TypeId, Types, Value};

use crate::{Rewriter, Step, rewrite};

/// Each exit from a block nests what follows it one level deeper, so a block with more becomes a loop of one round.
const MAX_NESTED_EXITS: usize = 32;

/// Gives a body with no `Block` and no `If` that has a value, in which `Break` and `Continue` name the innermost loop
/// and no jump leaves a loop's step. `Return` stays.
pub fn flatten_exits(types: &mut Types, body: &Body) -> Body {
    let body = without_if_values(types, body);
    let mut flattener = Flattener {
        rewriter: Rewriter::new(types, &body),
        scopes: Vec::new(),
        flags: FxHashMap::default(),
        jumps: FxHashMap::default(),
    };
    body.walk(Body::ROOT, &mut |_, inst| match inst.op {
        Op::Break(target) => *flattener.jumps.entry(Jump::Break(target)).or_default() += 1,
        Op::Continue(target) => *flattener.jumps.entry(Jump::Continue(target)).or_default() += 1,
        _ => {}
    });
    flattener.sequence(&body.regions[Body::ROOT].insts);
    flattener.rewriter.out.finish()
}

/// Passes the value of each `If` through a local.
pub(crate) fn without_if_values(types: &mut Types, body: &Body) -> Body {
    let mut body = body.clone();
    for region in body.regions.indices() {
        for value in std::mem::take(&mut body.regions[region].insts) {
            let Inst { ref op, ty, span } = body[value];
            if matches!(op, Op::If { .. }) && ty != TypeId::VOID {
                let (op, local) = (op.clone(), body.locals.push(Local::temporary(ty)));
                let mut add = |op, ty| body.insts.push(Inst { op, ty, span });
                let (address, access) = (add(Op::Local(local), types.pointer(ty)), Access::PLAIN);
                for arm in op.regions() {
                    if let Some(value) = body.regions[arm].result.take() {
                        body.regions[arm].insts.push(add(Op::Store { address, value, access }, TypeId::VOID));
                    }
                }
                body.regions[region].insts.extend([address, add(op, TypeId::VOID)]);
                body.insts[value].op = Op::Load { address, access };
            }
            body.regions[region].insts.push(value);
        }
    }
    rewrite(types, &body, |_, _| Step::Keep)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Jump {
    Break(Value),
    Continue(Value),
}

enum Scope {
    /// The loop's old name, its new label, and whether it has a step region for `Continue` to go to.
    Loop(Value, Value, bool),
    /// Code that a jump skips the rest of, by its flag.
    Skipped(Jump),
}

/// Jumps whose flags may be set.
#[derive(Default)]
struct Pending {
    /// Where the code falls through.
    here: Vec<Jump>,
    /// After the innermost loop.
    after_loop: Vec<Jump>,
}

impl Pending {
    fn merge(&mut self, other: Pending) {
        for (into, from) in [(&mut self.here, other.here), (&mut self.after_loop, other.after_loop)] {
            let new: Vec<Jump> = from.into_iter().filter(|jump| !into.contains(jump)).collect();
            into.extend(new);
        }
    }
}

struct Flattener<'a> {
    rewriter: Rewriter<'a>,
    scopes: Vec<Scope>,
    flags: FxHashMap<Jump, Value>,
    /// How often the body makes each.
    jumps: FxHashMap<Jump, usize>,
}

impl Flattener<'_> {
    fn insts(&self, region: RegionId) -> &'_ [Value] {
        &self.rewriter.old.regions[region].insts
    }

    fn set_flag(&mut self, jump: Jump, to: bool) {
        if self.jumps.contains_key(&jump) {
            let out = &mut self.rewriter.out;
            let flag = *self.flags.entry(jump).or_insert_with(|| out.temporary(TypeId::BOOL));
            let to = out.constant(to.into(), TypeId::BOOL);
            out.store(flag, to);
        }
    }

    fn nested(&mut self, write: impl FnOnce(&mut Self) -> Pending) -> (RegionId, Pending) {
        let span = self.rewriter.out.span;
        self.rewriter.out.open();
        let pending = write(self);
        self.rewriter.out.span = span;
        (self.rewriter.out.close(None), pending)
    }

    fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Pending,
        otherwise: impl FnOnce(&mut Self) -> Pending,
    ) -> Pending {
        let ((then, mut pending), (otherwise, more)) = (self.nested(then), self.nested(otherwise));
        self.rewriter.out.place_if(condition, then, otherwise, TypeId::VOID);
        pending.merge(more);
        pending
    }

    /// Whether a region ends in a jump that will fall through with its flag set.
    fn ends_by_skipping(&self, region: RegionId) -> bool {
        let jump = match self.insts(region).last().map(|&last| &self.rewriter.old[last].op) {
            Some(&Op::Break(target)) => Jump::Break(target),
            Some(&Op::Continue(target)) => Jump::Continue(target),
            _ => return false,
        };
        let mut inside_loop = self.scopes.iter().rev().take_while(|scope| matches!(scope, Scope::Skipped(_)));
        inside_loop.any(|scope| matches!(scope, Scope::Skipped(skipped) if *skipped == jump))
    }

    fn sequence(&mut self, insts: &[Value]) -> Pending {
        let old = self.rewriter.old;
        let mut pending = Pending::default();
        for (position, &value) in insts.iter().enumerate() {
            let rest = &insts[position + 1..];
            self.rewriter.out.span = old[value].span;
            match old[value].op {
                Op::If { condition, then, otherwise } => {
                    // After an arm that skips, the rest belongs to the other arm, and needs no test of a flag.
                    let skipping = [then, otherwise].into_iter().find(|&arm| self.ends_by_skipping(arm));
                    let [then, otherwise] = [then, otherwise].map(|arm| {
                        let tail = if skipping.is_some_and(|skipping| skipping != arm) { rest } else { &[] };
                        [&old.regions[arm].insts[..], tail].concat()
                    });
                    let condition = self.rewriter.get(condition);
                    pending.merge(self.branch(
                        condition,
                        |this| this.sequence(&then),
                        |this| this.sequence(&otherwise),
                    ));
                    if skipping.is_some() {
                        break;
                    }
                }
                Op::Block(body) if self.jumps.get(&Jump::Break(value)) > Some(&MAX_NESTED_EXITS) => {
                    pending.merge(self.repeat(value, body, None));
                }
                Op::Block(body) => pending.merge(self.skippable(Jump::Break(value), &old.regions[body].insts)),
                Op::Loop { body, step } => pending.merge(self.repeat(value, body, Some(step))),
                Op::Break(target) => pending.merge(self.start_jump(Jump::Break(target))),
                Op::Continue(target) => pending.merge(self.start_jump(Jump::Continue(target))),
                // After arms that only set flags, this place is reached.
                Op::Unreachable if !pending.here.is_empty() => {}
                _ => _ = self.rewriter.copy(value),
            }
            if old[value].op.is_terminator() || self.rewriter.out.is_terminated() {
                break;
            } else if !pending.here.is_empty() && !matches!(rest, [last] if old[*last].op == Op::Unreachable) {
                let guarded = self.unless_any(&pending.here, |this| this.sequence(rest));
                pending.merge(guarded);
                break;
            }
        }
        pending
    }

    fn unless_any(&mut self, jumps: &[Jump], write: impl FnOnce(&mut Self) -> Pending) -> Pending {
        let out = &mut self.rewriter.out;
        let mut any = out.constant(0, TypeId::BOOL);
        for jump in jumps {
            let flag = out.load(self.flags[jump]);
            any = out.or(any, flag);
        }
        self.branch(any, |_| Pending::default(), write)
    }

    fn skippable(&mut self, jump: Jump, insts: &[Value]) -> Pending {
        self.set_flag(jump, false);
        self.scopes.push(Scope::Skipped(jump));
        let mut pending = self.sequence(insts);
        self.scopes.pop();
        pending.here.retain(|&other| other != jump);
        pending
    }

    fn start_jump(&mut self, jump: Jump) -> Pending {
        self.set_flag(jump, true);
        self.go_on(jump)
    }

    /// Takes a jump whose flag is set as far as one level allows.
    fn go_on(&mut self, jump: Jump) -> Pending {
        for scope in self.scopes.iter().rev() {
            match *scope {
                Scope::Skipped(skipped) if skipped == jump => break,
                Scope::Skipped(_) => {}
                Scope::Loop(old, label, has_step) => {
                    let continues = has_step && jump == Jump::Continue(old);
                    self.rewriter.out.effect(if continues { Op::Continue(label) } else { Op::Break(label) });
                    let arrives = continues || jump == Jump::Break(old);
                    return Pending { here: Vec::new(), after_loop: if arrives { Vec::new() } else { vec![jump] } };
                }
            }
        }
        Pending { here: vec![jump], after_loop: Vec::new() }
    }

    /// Without a step, the body runs once.
    fn repeat(&mut self, value: Value, body: RegionId, step: Option<RegionId>) -> Pending {
        let old = self.rewriter.old;
        let mut step_jumps = false;
        step.into_iter().for_each(|step| old.walk(step, &mut |_, inst| step_jumps |= inst.op.is_terminator()));
        let runs_once = step.is_none();
        let (body, step) = (&old.regions[body].insts[..], step.map_or(&[][..], |step| &old.regions[step].insts));

        self.set_flag(Jump::Break(value), false);
        let label = self.rewriter.out.label();
        self.scopes.push(Scope::Loop(value, label, !step_jumps));
        let (body, inside) = self.nested(|this| {
            if step_jumps {
                let mut pending = this.skippable(Jump::Continue(value), body);
                pending.merge(this.sequence(step));
                pending
            } else {
                this.set_flag(Jump::Continue(value), false);
                let pending = this.sequence(body);
                if runs_once {
                    this.rewriter.out.effect(Op::Break(label));
                }
                pending
            }
        });
        let (step, _) = self.nested(|this| this.sequence(if step_jumps { &[] } else { step }));
        self.scopes.pop();
        self.rewriter.out.place_loop_as_is(label, body, step);

        let mut pending = Pending::default();
        for jump in inside.after_loop {
            let is_set = self.rewriter.out.load(self.flags[&jump]);
            pending.merge(self.branch(is_set, |this| this.go_on(jump), |_| Pending::default()));
        }
        pending
    }
}
