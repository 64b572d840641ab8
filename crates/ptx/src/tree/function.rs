use serde::Serialize;

use super::{Attribute, Block, Declaration, Name, Pragma, Span};
use crate::Linkage;
use crate::isa::keywords;

keywords! {
    FunctionKind { Entry "entry", Func "func" }
}

/// A kernel or a device function.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Function<'a> {
    pub linkage: Option<Linkage>,
    pub kind: FunctionKind,
    pub attributes: Vec<Attribute>,
    pub results: Vec<Declaration<'a>>,
    pub name: Name<'a>,
    pub parameters: Vec<Declaration<'a>>,
    /// With its parentheses; `None` where they are left out.
    pub parameter_list_span: Option<Span>,
    pub directives: Vec<Directive<'a>>,
    /// `None` for a prototype.
    pub body: Option<Block<'a>>,
    pub span: Span,
}

/// `label: .callprototype (results) _ (parameters);`
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CallPrototype<'a> {
    pub label: Name<'a>,
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
    pub directives: Vec<Directive<'a>>,
}

/// Something between a function's parameters and its body.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Directive<'a> {
    pub kind: DirectiveKind<'a>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DirectiveKind<'a> {
    Flag(FlagDirective),
    Count(CountDirective, u32),
    /// One to three extents.
    Shape(ShapeDirective, Vec<u32>),
    Pragma(Vec<Pragma<'a>>),
    Language(Vec<Language<'a>>),
    Declaration(Box<Declaration<'a>>),
}

keywords! {
    FlagDirective { NoReturn "noreturn", ExplicitCluster "explicitcluster", BlocksAreClusters "blocksareclusters" }
}

keywords! {
    CountDirective {
        MaxNReg "maxnreg", LocalMaxNReg "local_maxnreg", MinNCtaPerSm "minnctapersm", MaxNCtaPerSm "maxnctapersm",
        MaxClusterRank "maxclusterrank", MinPerCtaMemory "minperctamemory", AbiPreserve "abi_preserve",
        AbiPreserveControl "abi_preserve_control",
    }
}

keywords! {
    ShapeDirective { MaxNTid "maxntid", ReqNTid "reqntid", ReqNCtaPerCluster "reqnctapercluster" }
}

/// A source language, by name or by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Language<'a> {
    Name(&'a str),
    Code(u32),
}

impl DirectiveKind<'_> {
    /// The keyword, without its dot.
    pub fn name(&self) -> &'static str {
        match self {
            DirectiveKind::Flag(directive) => directive.name(),
            DirectiveKind::Count(directive, _) => directive.name(),
            DirectiveKind::Shape(directive, _) => directive.name(),
            DirectiveKind::Pragma(_) => "pragma",
            DirectiveKind::Language(_) => "language",
            DirectiveKind::Declaration(declaration) => declaration.space.name(),
        }
    }
}

/// What a kernel's directives ask of a launch. An extent that is not written is 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LaunchBounds {
    /// `.reqntid`
    pub required_threads: Option<[u32; 3]>,
    /// `.maxntid`
    pub max_threads: Option<[u32; 3]>,
    /// `.minnctapersm`
    pub min_blocks_per_multiprocessor: Option<u32>,
    /// `.maxnctapersm`
    pub max_blocks_per_multiprocessor: Option<u32>,
    /// `.maxnreg`
    pub max_registers: Option<u32>,
    /// `.reqnctapercluster`
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`
    pub max_cluster_rank: Option<u32>,
    pub explicit_cluster: bool,
    pub blocks_are_clusters: bool,
}

impl Function<'_> {
    /// Of a repeated directive, the last counts.
    pub fn launch_bounds(&self) -> LaunchBounds {
        let mut bounds = LaunchBounds::default();
        for directive in &self.directives {
            match directive.kind {
                DirectiveKind::Shape(shape, ref extents) => {
                    let bound = match shape {
                        ShapeDirective::ReqNTid => &mut bounds.required_threads,
                        ShapeDirective::MaxNTid => &mut bounds.max_threads,
                        ShapeDirective::ReqNCtaPerCluster => &mut bounds.required_cluster,
                    };
                    *bound = Some(std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1)));
                }
                DirectiveKind::Count(CountDirective::MinNCtaPerSm, n) => bounds.min_blocks_per_multiprocessor = Some(n),
                DirectiveKind::Count(CountDirective::MaxNCtaPerSm, n) => bounds.max_blocks_per_multiprocessor = Some(n),
                DirectiveKind::Count(CountDirective::MaxNReg, n) => bounds.max_registers = Some(n),
                DirectiveKind::Count(CountDirective::MaxClusterRank, n) => bounds.max_cluster_rank = Some(n),
                DirectiveKind::Flag(FlagDirective::ExplicitCluster) => bounds.explicit_cluster = true,
                DirectiveKind::Flag(FlagDirective::BlocksAreClusters) => bounds.blocks_are_clusters = true,
                _ => {}
            }
        }
        bounds
    }
}
