//! When the tensors in a place will not be read again, so that a read can take them and a variable can let them go.
//!
//! The analysis runs backwards over the set of dead places: those that every path overwrites or leaves behind first.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Body, Call, LocalId, Op, Program, RegionId, TypeId, Types, Value};

use crate::holders::Holders;

#[derive(Default)]
pub struct Lifetimes {
    /// The last reads: an instruction, and for a call the position of an argument.
    pub moves: FxHashSet<(Value, usize)>,
    /// Stores of a tensor that nothing reads.
    pub dead_stores: FxHashSet<Value>,
    /// The variables that are needless after an instruction.
    pub after: FxHashMap<Value, Vec<LocalId>>,
    /// The variables that are needless from the start of a region.
    pub entering: FxHashMap<RegionId, Vec<LocalId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    Local(LocalId),
    Pointer(Value),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Fixed(u128),
    Computed(Value),
}

struct Place {
    root: Root,
    path: Vec<Step>,
    /// The type of the tensor there, unless it is a struct or an array.
    tensor: Option<TypeId>,
    parent: Option<usize>,
}

struct Analysis<'a> {
    program: &'a Program,
    types: &'a Types,
    holders: &'a mut Holders,
    body: &'a Body,
    places: Vec<Place>,
    ids: FxHashMap<(Root, Vec<Step>), usize>,
    of_address: FxHashMap<Value, usize>,
    by_root: FxHashMap<Root, Vec<usize>>,
    /// The places whose meaning changes when a value is computed again.
    by_value: FxHashMap<Value, Vec<usize>>,
    /// Those that a pointer can lead to.
    exposed: FixedBitSet,
    variables: FixedBitSet,
    at_exit: FixedBitSet,
    after_label: FxHashMap<Value, FixedBitSet>,
    at_step: FxHashMap<Value, FixedBitSet>,
    at_loop_start: FxHashMap<Value, FixedBitSet>,
    changed: bool,
    lifetimes: Lifetimes,
}

pub fn analyse(program: &Program, holders: &mut Holders, body: &Body, parameters: usize) -> Lifetimes {
    let mut analysis = Analysis {
        program,
        types: &program.types,
        holders,
        body,
        places: Vec::new(),
        ids: FxHashMap::default(),
        of_address: FxHashMap::default(),
        by_root: FxHashMap::default(),
        by_value: FxHashMap::default(),
        exposed: FixedBitSet::new(),
        variables: FixedBitSet::new(),
        at_exit: FixedBitSet::new(),
        after_label: FxHashMap::default(),
        at_step: FxHashMap::default(),
        at_loop_start: FxHashMap::default(),
        changed: true,
        lifetimes: Lifetimes::default(),
    };
    analysis.find_places();
    while std::mem::take(&mut analysis.changed) {
        analysis.lifetimes = Lifetimes::default();
        let dead = analysis.region(Body::ROOT, analysis.at_exit.clone());
        let unused = analysis.locals(dead.ones()).into_iter().filter(|local| local.index() < parameters).collect();
        analysis.lifetimes.entering.insert(Body::ROOT, unused);
    }
    analysis.lifetimes
}

impl Analysis<'_> {
    fn find_places(&mut self) {
        let body = self.body;
        let mut escaped = FxHashSet::default();
        body.walk(Body::ROOT, &mut |value, inst| {
            if self.holders.points_at_holder(self.types, inst.ty) {
                let place = self.place(value);
                self.of_address.insert(value, place);
            }
            let mut escape = |value| escaped.extend(self.of_address.get(&value).map(|&place| self.places[place].root));
            match inst.op {
                Op::Field { .. } | Op::Element { .. } | Op::Reinterpret(_) | Op::Load { .. } | Op::Copy { .. } => {}
                Op::Return(_) => {}
                Op::Call(ref call) => {
                    let signature = self.program.callee_signature(body, call.callee).expect("it is a function");
                    let pairs = call.arguments.iter().zip(&signature.parameters);
                    pairs.filter(|pair| !self.types.is_aggregate(*pair.1)).for_each(|pair| escape(*pair.0));
                }
                Op::Store { value, .. } => escape(value),
                ref op => {
                    op.for_each_operand(&mut escape);
                    op.regions().filter_map(|region| body.regions[region].result).for_each(escape);
                }
            }
        });
        let set = |test: &dyn Fn(&Place) -> bool| {
            let mut set = FixedBitSet::with_capacity(self.places.len());
            set.extend((0..self.places.len()).filter(|&id| test(&self.places[id])));
            set
        };
        let is_local = |place: &Place| matches!(place.root, Root::Local(_));
        (self.exposed, self.variables, self.at_exit) = (
            set(&|place| !is_local(place) || escaped.contains(&place.root)),
            set(&|place| is_local(place) && place.path.is_empty()),
            set(&is_local),
        );
    }

    fn place(&mut self, address: Value) -> usize {
        let inner = |base: Value, step| self.of_address.get(&base).map(|&parent| (parent, step));
        let nested = match self.body[address].op {
            Op::Field { base, index } => inner(base, Step::Fixed(index.into())),
            Op::Element { base, index } => {
                inner(base, self.body.constant(index).map_or(Step::Computed(index), Step::Fixed))
            }
            Op::Reinterpret(base) if self.of_address.contains_key(&base) => return self.of_address[&base],
            _ => None,
        };
        let (root, path) = match (nested, &self.body[address].op) {
            (Some((parent, step)), _) => (self.places[parent].root, [&self.places[parent].path[..], &[step]].concat()),
            (None, &Op::Local(local)) => (Root::Local(local), Vec::new()),
            _ => (Root::Pointer(address), Vec::new()),
        };
        *self.ids.entry((root, path.clone())).or_insert_with(|| {
            let id = self.places.len();
            let indices =
                path.iter().filter_map(|step| if let Step::Computed(index) = *step { Some(index) } else { None });
            let pointer = if let Root::Pointer(pointer) = root { Some(pointer) } else { None };
            indices.chain(pointer).for_each(|value| self.by_value.entry(value).or_default().push(id));
            self.by_root.entry(root).or_default().push(id);
            let tensor = self.types.pointee(self.body[address].ty).filter(|&ty| self.types.as_tensor(ty).is_some());
            self.places.push(Place { root, path, tensor, parent: nested.map(|nested| nested.0) });
            id
        })
    }

    fn locals(&self, places: impl Iterator<Item = usize>) -> Vec<LocalId> {
        let local = |id: usize| if let Root::Local(local) = self.places[id].root { Some(local) } else { None };
        places.filter(|&id| self.variables[id]).filter_map(local).collect()
    }

    fn is_dead(&self, dead: &FixedBitSet, place: usize) -> bool {
        std::iter::successors(Some(place), |&place| self.places[place].parent).any(|place| dead[place])
    }

    fn may_overlap(&self, a: &Place, b: &Place) -> bool {
        let differ = |steps| matches!(steps, (&Step::Fixed(a), &Step::Fixed(b)) if a != b);
        match (a.root, b.root) {
            _ if a.tensor.zip(b.tensor).is_some_and(|(a, b)| a != b) => false,
            _ if a.root == b.root => !a.path.iter().zip(&b.path).any(differ),
            (Root::Local(_), Root::Local(_)) => false,
            _ => true,
        }
    }

    /// Makes places live before an instruction. The variables among them that were dead end there.
    fn revive(&mut self, dead: &mut FixedBitSet, at: Value, places: Vec<usize>, taken: Option<usize>) {
        let ending = self.locals(places.iter().copied().filter(|&place| dead[place] && Some(place) != taken));
        self.lifetimes.after.entry(at).or_default().extend(ending);
        places.into_iter().for_each(|place| dead.remove(place));
    }

    fn read(&mut self, dead: &mut FixedBitSet, (at, position): (Value, usize), address: Value) {
        let Some(&id) = self.of_address.get(&address) else { return };
        if self.is_dead(dead, id) {
            self.lifetimes.moves.insert((at, position));
        }
        let place = &self.places[id];
        let mut near = if self.exposed[id] { self.exposed.ones().collect() } else { self.by_root[&place.root].clone() };
        near.retain(|&other| self.may_overlap(place, &self.places[other]));
        self.revive(dead, at, near, Some(id));
    }

    fn write(&mut self, dead: &mut FixedBitSet, at: Value, address: Value) {
        let Some(&id) = self.of_address.get(&address) else { return };
        let (place, near) = (&self.places[id], &self.by_root[&self.places[id].root]);
        if place.tensor.is_some() && matches!(self.body[at].op, Op::Store { .. }) && self.is_dead(dead, id) {
            self.lifetimes.dead_stores.insert(at);
        } else if dead[near[0]] {
            let variable = self.locals(near[..1].iter().copied());
            self.lifetimes.after.entry(at).or_default().extend(variable);
        }
        dead.extend(near.iter().copied().filter(|&other| self.places[other].path.starts_with(&place.path)));
    }

    fn call(&mut self, dead: &mut FixedBitSet, at: Value, call: &Call) {
        let parameters = &self.program.callee_signature(self.body, call.callee).expect("it is a function").parameters;
        call.destination.into_iter().for_each(|to| self.write(dead, at, to));
        if parameters.iter().any(|&ty| self.holders.leads_to_holder(self.types, ty)) {
            self.revive(dead, at, self.exposed.ones().collect(), None);
        }
        for (position, (&argument, &ty)) in call.arguments.iter().zip(parameters).enumerate().rev() {
            if self.types.is_aggregate(ty) {
                self.read(dead, (at, position), argument);
            }
        }
    }

    fn everything(&self) -> FixedBitSet {
        let mut all = FixedBitSet::with_capacity(self.places.len());
        all.insert_range(..);
        all
    }

    fn region(&mut self, region: RegionId, mut dead: FixedBitSet) -> FixedBitSet {
        for &value in self.body.regions[region].insts.iter().rev() {
            self.by_value.get(&value).into_iter().flatten().for_each(|&place| dead.remove(place));
            match self.body[value].op {
                Op::Load { address, .. } => self.read(&mut dead, (value, 0), address),
                Op::Store { address, .. } => self.write(&mut dead, value, address),
                Op::Copy { to, from, .. } => {
                    self.write(&mut dead, value, to);
                    self.read(&mut dead, (value, 0), from);
                }
                Op::Call(ref call) => self.call(&mut dead, value, call),
                Op::Return(result) => {
                    dead = self.at_exit.clone();
                    result.into_iter().for_each(|result| self.read(&mut dead, (value, 0), result));
                }
                Op::Unreachable => dead = self.at_exit.clone(),
                Op::Break(target) => dead = self.after_label[&target].clone(),
                Op::Continue(target) => dead = self.at_step[&target].clone(),
                Op::If { then, otherwise, .. } => {
                    let arms = [then, otherwise].map(|arm| (arm, self.region(arm, dead.clone())));
                    dead.clone_from(&arms[0].1);
                    dead.intersect_with(&arms[1].1);
                    for (arm, inside) in arms {
                        self.lifetimes.entering.insert(arm, self.locals(inside.difference(&dead)));
                    }
                }
                Op::Block(inner) => {
                    self.after_label.insert(value, dead.clone());
                    dead = self.region(inner, dead);
                }
                Op::Loop { body, step } => {
                    self.after_label.insert(value, dead);
                    let assumed = self.at_loop_start.remove(&value).unwrap_or_else(|| self.everything());
                    let at_step = self.region(step, assumed.clone());
                    self.at_step.insert(value, at_step.clone());
                    dead = self.region(body, at_step);
                    self.changed |= dead != assumed;
                    self.at_loop_start.insert(value, dead.clone());
                }
                ref op => {
                    let zeroed = self.holders.zeroed(self.types, self.body, op);
                    zeroed.into_iter().for_each(|address| self.write(&mut dead, value, address));
                }
            }
        }
        dead
    }
}
