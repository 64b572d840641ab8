//! A module in the making. Whatever is declared through it is declared once, and only when asked for.

use std::collections::BTreeSet;

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{self, AddressingModel, Capability, Decoration, Op, Word};
use rustc_hash::FxHashMap;

use crate::options::extension_for;
use crate::{MemoryModel, Options};

/// What is said about a declaration or, with a number, about one of its members.
pub type Annotation = (Option<u32>, Decoration, Option<Operand>);

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

pub struct Writer<'a> {
    pub options: &'a Options,
    pub module: dr::Module,
    last_id: Word,
    capabilities: BTreeSet<Capability>,
    declared: FxHashMap<(Instruction, Vec<Annotation>), Word>,
}

impl<'a> Writer<'a> {
    pub fn new(options: &'a Options) -> Writer<'a> {
        let capabilities = BTreeSet::from([Capability::Shader]);
        Writer { options, module: dr::Module::new(), last_id: 0, capabilities, declared: FxHashMap::default() }
    }

    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    /// A type, a constant, a string or a variable that may serve all who ask for its like.
    pub fn intern(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>, annotations: Vec<Annotation>) -> Word {
        let key = (Instruction::new(op, ty, None, operands), annotations);
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.declare(op, ty, key.0.operands.clone(), &key.1);
        self.declared.insert(key, id);
        id
    }

    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>, annotations: &[Annotation]) -> Word {
        let id = self.id();
        let section = match op {
            Op::String => &mut self.module.debug_string_source,
            Op::ExtInstImport => &mut self.module.ext_inst_imports,
            _ => &mut self.module.types_global_values,
        };
        section.push(Instruction::new(op, ty, Some(id), operands));
        annotations.iter().for_each(|annotation| self.annotate(id, annotation.clone()));
        id
    }

    pub fn annotate(&mut self, id: Word, (member, decoration, value): Annotation) {
        let op = if member.is_some() { Op::MemberDecorate } else { Op::Decorate };
        let operands = [Some(Operand::IdRef(id)), member.map(Operand::LiteralBit32), Some(decoration.into()), value];
        self.module.annotations.push(Instruction::new(op, None, None, operands.into_iter().flatten().collect()));
    }

    pub fn name(&mut self, id: Word, name: &str) {
        if self.options.debug && !name.is_empty() {
            self.module.debug_names.push(Instruction::new(Op::Name, None, None, vec![Operand::IdRef(id), name.into()]));
        }
    }

    pub fn finish(mut self) -> dr::Module {
        let model = match self.options.memory_model {
            MemoryModel::Glsl450 => spirv::MemoryModel::GLSL450,
            MemoryModel::Vulkan => {
                self.require(Capability::VulkanMemoryModel);
                spirv::MemoryModel::Vulkan
            }
        };
        let (mut module, environment) = (self.module, self.options.environment);
        let statement = |op, operands| Instruction::new(op, None, None, operands);
        let extensions: BTreeSet<&str> =
            self.capabilities.iter().filter_map(|&capability| extension_for(capability, environment)).collect();
        module.extensions.extend(extensions.into_iter().map(|name| statement(Op::Extension, vec![name.into()])));
        module.capabilities.extend(self.capabilities.iter().map(|&used| statement(Op::Capability, vec![used.into()])));
        module.memory_model = Some(statement(Op::MemoryModel, vec![AddressingModel::Logical.into(), model.into()]));
        module.header.insert(dr::ModuleHeader::new(self.last_id + 1)).set_version(1, environment.version());
        module
    }
}

pub fn capabilities(module: &dr::Module) -> impl Iterator<Item = Capability> {
    module.capabilities.iter().map(|instruction| instruction.operands[0].unwrap_capability())
}
