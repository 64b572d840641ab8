//! A group's buffers and scalars inside one function, and the jobs that spread its work over threads.

use std::ops::Deref;

use thrust_tensor::{AxisId, Group, Size};

use super::analysis::Subject;
use super::code::{Code, Linkage};
use super::element::Element;
use super::memory::Address;
use super::number::{Int, Range};
use crate::builder::Value;

pub struct Frame<'c> {
    pub code: &'c Code<'c>,
    pub subject: Subject<'c>,
    pub slots: Address<'c>,
    pub output: Address<'c>,
    pub inputs: Vec<Address<'c>>,
    pub scalars: Vec<Value<'c>>,
    /// In a task, the one of the same job that this thread ran last. Otherwise, or if there was none, -1.
    pub previous_task: Int<'c>,
}

impl<'c> Deref for Frame<'c> {
    type Target = Subject<'c>;

    fn deref(&self) -> &Subject<'c> {
        &self.subject
    }
}

impl<'c> Frame<'c> {
    pub fn new(code: &'c Code<'c>, subject: Subject<'c>, slots: Value<'c>) -> Frame<'c> {
        let slots = code.address(slots, Element::S64);
        let element = |ty| Element::of(&subject.program.types, ty);
        let buffer = |slot: usize, ty| code.address(slots.at(slot as i64).load_pointer(), element(ty));
        let inputs = subject.inputs.iter().enumerate().map(|(input, &ty)| buffer(subject.input_slot(input), ty));
        let scalar = |(scalar, &ty)| slots.at(subject.scalar_slot(scalar) as i64).of(element(ty)).load();
        let (inputs, scalars) = (inputs.collect(), subject.scalars.iter().enumerate().map(scalar).collect());
        let output = buffer(Group::OUTPUT_SLOT, subject.output_type());
        Frame { code, subject, slots, output, inputs, scalars, previous_task: code.int(-1) }
    }

    pub fn size(&self, size: Size) -> Int<'c> {
        match size {
            Size::Const(number) => self.code.int(number),
            Size::Scalar(scalar) => self.code.computed(self.scalars[scalar]),
        }
    }

    pub fn extent(&self, axis: AxisId) -> Int<'c> {
        self.size(self.axes[axis])
    }

    pub fn whole(&self, axis: AxisId) -> Range<'c> {
        self.extent(axis).range()
    }

    /// The rounds of a nest over those axes.
    pub fn volume(&self, axes: &[AxisId]) -> Int<'c> {
        axes.iter().fold(self.code.int(1), |volume, &axis| volume * self.extent(axis))
    }

    /// Runs `task` for each index below `count`, on all threads. The task is a function of its own, so it reaches
    /// values of this one only through its frame and through the `shared` pointer.
    pub fn job(
        &self,
        count: Int<'c>,
        shared: Option<Value<'c>>,
        task: impl FnOnce(&Frame<'c>, Int<'c>, Option<Value<'c>>),
    ) {
        let code = self.code;
        if count.is(1) {
            return task(self, code.int(0), shared);
        }
        let (name, number) = (code.fresh_symbol(&format!("{}.task", self.symbol)), code.ty(Element::S64, None));
        code.define(&name, Linkage::Internal, &[code.pointer_type(), number, number], |arguments| {
            let context = code.address(arguments[0], Element::S64);
            let previous_task = code.computed(arguments[2]);
            let frame = Frame { previous_task, ..Frame::new(code, self.subject, context.load_pointer()) };
            task(&frame, code.computed(arguments[1]), shared.map(|_| context.at(1).load_pointer()));
        });
        let context = code.address(code.stack(16), Element::S64);
        context.store(self.slots.pointer);
        shared.into_iter().for_each(|shared| context.at(1).store(shared));
        code.call("thrust_rt_parallel", &[count.value(), code.function_address(&name), context.pointer], None);
    }
}
