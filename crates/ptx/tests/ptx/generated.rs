//! Random trees: what is printed parses back to the same tree.

use proptest::collection::vec;
use proptest::option::of as maybe;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use thrust_ptx::*;

use crate::shape;

const SPAN: Span = Span { start: 0, end: 0 };

type Of<T> = BoxedStrategy<T>;

fn name() -> Of<Name<'static>> {
    select(&["%r1", "%rd12", "p", "$L__BB0_1", "_Z3fooi", "add", "x_1"])
        .prop_map(|text| Name { text, span: SPAN })
        .boxed()
}

fn expr(kind: ExprKind<'static>) -> Expr<'static> {
    Expr { kind, span: SPAN }
}

/// An operand of an operator. The tree keeps parentheses, so it needs them where the text does.
fn grouped(inner: Expr<'static>) -> Box<Expr<'static>> {
    let is_loose = matches!(inner.kind, ExprKind::Binary { .. } | ExprKind::Conditional { .. });
    Box::new(if is_loose { expr(ExprKind::Parenthesized(Box::new(inner))) } else { inner })
}

fn constant() -> Of<Expr<'static>> {
    let literals = vec![
        ExprKind::Integer { text: "0", value: 0 },
        ExprKind::Integer { text: "0xFEU", value: 254 },
        ExprKind::Integer { text: "18446744073709551615", value: u64::MAX },
        ExprKind::Float { text: "1.5e-1", value: 0.15 },
        ExprKind::Float { text: "0f3F800000", value: 1.0 },
        ExprKind::WarpSize(()),
    ];
    let compound = |inner: Of<Expr<'static>>| {
        let part = inner.prop_map(grouped);
        prop_oneof![
            (select(UnaryOperator::ALL), part.clone())
                .prop_map(|(operator, value)| ExprKind::Unary { operator, value }),
            part.clone().prop_map(|value| ExprKind::Cast { to: Type::S64, value }),
            (select(BinaryOperator::ALL), part.clone(), part.clone())
                .prop_map(|(operator, left, right)| ExprKind::Binary { operator, left, right }),
            (part.clone(), part.clone(), part).prop_map(|(condition, then, otherwise)| ExprKind::Conditional {
                condition,
                then,
                otherwise
            }),
        ]
        .prop_map(expr)
    };
    select(literals).prop_map(expr).prop_recursive(3, 8, 2, compound).boxed()
}

fn operand() -> Of<Operand<'static>> {
    let node = |kind| Operand { kind, span: SPAN };
    let named = name().prop_map(move |name| node(OperandKind::Name(name.text)));
    let boxed = named.clone().prop_map(Box::new);
    let list = vec(named.clone(), 2..5).prop_map(Vec::into_boxed_slice);
    prop_oneof![
        name().prop_map(|name| OperandKind::Name(name.text)),
        Just(OperandKind::Special { name: "%pm3", register: SpecialRegister::Pm }),
        Just(OperandKind::Sink(())),
        constant().prop_map(OperandKind::Constant),
        (boxed.clone(), select(&["x", "b3210"])).prop_map(|(of, selector)| OperandKind::Component { of, selector }),
        (name(), constant()).prop_map(|(base, offset)| OperandKind::Offset { base, offset: Box::new(offset) }),
        (name(), boxed.clone()).prop_map(|(array, index)| OperandKind::Element { array, index }),
        (name(), maybe(constant().prop_map(Box::new)), any::<bool>())
            .prop_map(|(base, offset, unified)| OperandKind::Address { base: Some(base), offset, unified }),
        list.clone().prop_map(OperandKind::Coordinates),
        list.prop_map(OperandKind::Vector),
        [named.clone(), named].prop_map(|pair| OperandKind::Pair(Box::new(pair))),
        boxed.clone().prop_map(OperandKind::Not),
        boxed.prop_map(OperandKind::Negated),
    ]
    .prop_map(node)
    .boxed()
}

fn instruction() -> Of<StatementKind<'static>> {
    let words = ModifierKind::names().chain(["m16n8k16", "16x32bx2", "cta_group::2", "future"]).collect::<Vec<_>>();
    let predicate = (any::<bool>(), name()).prop_map(|(negated, register)| Predicate { negated, register, span: SPAN });
    (maybe(predicate.prop_map(Box::new)), select(Opcode::ALL), vec(select(words), 0..5), vec(operand(), 0..4))
        .prop_filter("a call's parentheses are lists", |(_, opcode, ..)| *opcode != Opcode::Call)
        .prop_map(|(predicate, opcode, words, operands)| {
            let modifier = |word| Modifier { kind: ModifierKind::classify(opcode, word), span: SPAN };
            let (modifiers, operands) = (words.into_iter().map(modifier).collect(), operands.into());
            StatementKind::Instruction(Instruction { predicate, opcode, opcode_span: SPAN, modifiers, operands })
        })
        .boxed()
}

fn initializer() -> Of<Initializer<'static>> {
    let node = |kind| Initializer { kind, span: SPAN };
    let value = prop_oneof![constant(), name().prop_map(|name| expr(ExprKind::Generic(name)))];
    let lists = move |inner| vec(inner, 0..4).prop_map(InitializerKind::List).prop_map(node);
    value.prop_map(InitializerKind::Value).prop_map(node).prop_recursive(2, 6, 3, lists).boxed()
}

fn declaration(most_variables: usize) -> Of<Declaration<'static>> {
    let variable = (name(), maybe(0..99u64), vec(maybe(1..9u64), 0..3), maybe(initializer())).prop_map(
        |(name, count, dimensions, initializer)| Variable { name, count, dimensions, initializer, span: SPAN },
    );
    let kinds = vec![AttributeKind::Managed, AttributeKind::Unified(1, u64::MAX)];
    let attributes = vec(select(kinds).prop_map(|kind| Attribute { kind, span: SPAN }), 0..2);
    let (space, vector, ty) = (select(StateSpace::ALL), maybe(select(VectorWidth::ALL)), select(Type::ALL));
    (space, attributes, maybe(1..64u64), vector, ty, vec(variable, 1..=most_variables))
        .prop_map(|(space, attributes, align, vector, ty, variables)| {
            let (linkage, bank, pointer) = (None, None, None);
            Declaration { linkage, space, bank, attributes, align, vector, ty, pointer, variables, span: SPAN }
        })
        .boxed()
}

fn statements(kind: impl Strategy<Value = StatementKind<'static>> + 'static) -> Of<Vec<Statement<'static>>> {
    vec(kind.prop_map(|kind| Statement { kind, blank_line_before: false, span: SPAN }), 0..5).boxed()
}

fn block() -> Of<Block<'static>> {
    let position = any::<[u32; 3]>().prop_map(|[file, line, column]| Position { file, line, column }).boxed();
    let inlining = (name(), maybe(0..9u64), position.clone()).prop_map(|(function_name, offset, inlined_at)| {
        Box::new(Inlining { function_name, offset, inlined_at, span: SPAN })
    });
    let target = (name(), maybe(1..9u64)).prop_map(|(name, count)| BranchTarget { name, count, span: SPAN });
    let flat = prop_oneof![
        6 => instruction(),
        1 => name().prop_map(StatementKind::Label),
        1 => declaration(3).prop_map(|declaration| StatementKind::Declaration(Box::new(declaration))),
        1 => (position, maybe(inlining)).prop_map(|(position, inlining)| StatementKind::Loc(Loc { position, inlining })),
        1 => (name(), vec(target, 1..3))
            .prop_map(|(label, targets)| StatementKind::BranchTargets { label, targets: targets.into() }),
        1 => (name(), vec(name(), 1..3))
            .prop_map(|(label, targets)| StatementKind::CallTargets { label, targets: targets.into() }),
    ];
    let block = |statements| Block { statements, span: SPAN };
    let nested =
        flat.prop_recursive(2, 8, 4, move |inner| statements(inner).prop_map(block).prop_map(StatementKind::Block));
    statements(nested).prop_map(block).boxed()
}

fn function() -> Of<StatementKind<'static>> {
    let directive = prop_oneof![
        select(FlagDirective::ALL).prop_map(DirectiveKind::Flag),
        (select(CountDirective::ALL), any::<u32>()).prop_map(|(name, count)| DirectiveKind::Count(name, count)),
        (select(ShapeDirective::ALL), vec(1..99u32, 1..=3)).prop_map(|(name, size)| DirectiveKind::Shape(name, size)),
    ];
    let directives = vec(directive.prop_map(|kind| Directive { kind, span: SPAN }), 0..3);
    let results = maybe(vec(declaration(1), 0..2));
    (maybe(select(Linkage::ALL)), results, name(), vec(declaration(1), 0..3), directives, maybe(block()))
        .prop_map(|(linkage, results, name, parameters, directives, body)| {
            StatementKind::Function(Box::new(Function {
                linkage,
                kind: if results.is_some() { FunctionKind::Func } else { FunctionKind::Entry },
                attributes: Vec::new(),
                results: results.unwrap_or_default(),
                name,
                parameters,
                parameter_list_span: None,
                directives,
                body,
                span: SPAN,
            }))
        })
        .boxed()
}

fn section() -> Of<StatementKind<'static>> {
    let label = name().prop_map(Box::new);
    let datum = prop_oneof![
        any::<(bool, u64)>().prop_map(|(negative, magnitude)| DatumKind::Integer { negative, magnitude }),
        (label.clone(), maybe(0..99u64)).prop_map(|(label, offset)| DatumKind::Address { label, offset }),
        (label.clone(), label).prop_map(|(end, start)| DatumKind::Difference { end, start }),
    ];
    let line = prop_oneof![
        name().prop_map(SectionLineKind::Label),
        (
            select(&[Type::B8, Type::B16, Type::B32, Type::B64]),
            vec(datum.prop_map(|kind| Datum { kind, span: SPAN }), 1..4)
        )
            .prop_map(|(width, values)| SectionLineKind::Data { width, values: values.into() }),
    ];
    let name = Name { text: ".debug_info", span: SPAN };
    vec(line.prop_map(|kind| SectionLine { kind, span: SPAN }), 0..4)
        .prop_map(move |lines| StatementKind::Section(Box::new(Section { name, lines, span: SPAN })))
        .boxed()
}

fn module() -> Of<Module<'static>> {
    let file = (any::<u32>(), maybe(any::<(u64, u64)>())).prop_map(|(index, facts)| {
        let (timestamp, size) = facts.unzip();
        StatementKind::File(Box::new(File { index, path: "C:\\a // b.cu", timestamp, size }))
    });
    let item = prop_oneof![
        4 => function(),
        1 => section(),
        1 => file,
        1 => (1..10u32, 0..10u32).prop_map(|(major, minor)| StatementKind::Version(Version { major, minor })),
        1 => (name(), name()).prop_map(|(alias, target)| StatementKind::Alias { alias, target }),
        1 => Just(StatementKind::Dwarf(".byte 0x2b")),
        1 => (maybe(select(Linkage::ALL)), declaration(3))
            .prop_map(|(linkage, rest)| StatementKind::Declaration(Box::new(Declaration { linkage, ..rest }))),
    ];
    statements(item).prop_map(|statements| Module { statements, ..Module::default() }).boxed()
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_printed_tree_parses_back(module in module()) {
        let text = module.to_string();
        let parsed = parse(&text).map_err(|errors| TestCaseError::fail(format!("{errors:?} in\n{text}")))?;
        prop_assert_eq!(shape(&parsed), shape(&module), "{}", text);
        prop_assert_eq!(parsed.to_string(), text);
    }
}
