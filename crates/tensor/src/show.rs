//! Groups as text, for `-emit ir`.

use thrust_diagnostics::SourceMap;
use thrust_ir::{Program, fold};

use crate::{Expr, ExprKind, Fused, Kind, Linear, Size};

fn size(size: Size) -> String {
    match size {
        Size::Const(number) => number.to_string(),
        Size::Scalar(index) => format!("s{index}"),
    }
}

fn linear(index: &Linear) -> String {
    let term = |name: String, stride| if stride == Size::Const(1) { name } else { format!("{name}*{}", size(stride)) };
    let mut terms: Vec<String> =
        index.strides.iter().map(|&(axis, stride)| term(format!("i{}", axis.index()), stride)).collect();
    terms.extend(index.lookups.iter().map(|&(id, stride)| term(format!("%{}", id.index()), stride)));
    terms.extend((index.offset != Size::Const(0) || terms.is_empty()).then(|| size(index.offset)));
    terms.join(" + ")
}

fn word(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn expression(program: &Program, expr: &Expr) -> String {
    let mut operands = expr.kind.operands();
    let head = match expr.kind {
        ExprKind::Const(bits) => match (program.types.float(expr.ty), program.types.int(expr.ty)) {
            (Some(float), _) => format!("{:?}", fold::to_f64(float, bits.into())),
            (_, int) => int.map_or(bits.into(), |int| int.extend(bits.into())).to_string(),
        },
        ExprKind::Scalar(index) => format!("s{index}"),
        ExprKind::Index(ref index) => return linear(index),
        ExprKind::Within(ref index) => return format!("{} >= 0", linear(index)),
        ExprKind::Load { input, ref index, guard } => {
            return format!(
                "in{input}[{}]{}",
                linear(index),
                guard.map_or(String::new(), |it| format!(" if %{}", it.index()))
            );
        }
        ExprKind::Unary(op, _) => word(op),
        ExprKind::Binary(op, ..) => word(op),
        ExprKind::Compare(op, ..) => word(op),
        ExprKind::Convert(_) => "convert".into(),
        ExprKind::Reinterpret(_) => "reinterpret".into(),
        ExprKind::Select(..) => "select".into(),
        ExprKind::Math(math, _) => word(math),
        ExprKind::MulAdd(..) => "muladd".into(),
        ExprKind::Call { function, guard, .. } => {
            operands.truncate(operands.len() - usize::from(guard.is_some()));
            let condition = guard.map_or(String::new(), |guard| format!("if %{} ", guard.index()));
            format!("{condition}call @{}", program.functions[function].symbol)
        }
        ExprKind::Reduce(reduction, _) => format!("reduce {}", word(reduction)),
    };
    operands.iter().fold(head, |text, operand| format!("{text} %{}", operand.index()))
}

pub fn describe(program: &Program, sources: &SourceMap, all: &[Fused]) -> String {
    let mut text = String::new();
    for Fused { group, symbol, span, .. } in all {
        let kind = match group.kind {
            Kind::Elementwise => "elementwise".into(),
            Kind::Reduce { axis } if group.stores_rows() => format!("rows along i{}", axis.index()),
            Kind::Reduce { axis } => format!("reduce along i{}", axis.index()),
            Kind::Matmul { k, .. } => format!("matmul along i{}", k.index()),
            Kind::Scan { axis } => format!("scan along i{}", axis.index()),
            Kind::Scatter { .. } => "scatter".into(),
        };
        let loops: Vec<String> =
            group.axes.iter().enumerate().map(|(axis, &it)| format!("i{axis} < {}", size(it))).collect();
        text += &format!("\ngroup @{symbol} {kind} ({}) {{ // {}\n", loops.join(", "), sources.describe(*span));
        for (id, expr) in group.exprs.iter().enumerate() {
            text += &format!("    %{id}: {} = {}\n", program.types.name(expr.ty), expression(program, expr));
        }
        text += &format!("    out[{}] = %{}\n}}\n", linear(&group.index), group.value.index());
    }
    text
}
