//! A group as kernels, and the host code that launches them. The ordinary kernel stage makes SPIR-V and PTX of them.
//!
//! Indices have 32 bits. No schedule depends on the device or on timing, so neither does the order of a sum.

mod device;
mod elementwise;
mod host;
mod matmul;
mod reduce;
mod reducer;
mod scan;
mod scatter;

use thrust_ir::Program;

use self::device::Kernels;
use crate::{AxisId, ExprKind, Fused, Group, Kind, Size};

/// In each workgroup. It is the most that all Vulkan drivers in use offer.
const ITEMS: u32 = 256;

/// Gives the group its code for GPUs.
pub fn add(program: &mut Program, fused: &Fused) {
    let (group, mut kernels) = (&fused.group, Kernels::new(program, fused));
    let launcher = match group.kind {
        Kind::Elementwise => elementwise::plan(&mut kernels),
        Kind::Reduce { axis } => reduce::plan(&mut kernels, axis),
        Kind::Matmul { m, n, k, left, right, sum } => {
            matmul::plan(&mut kernels, crate::Product { m, n, k, left, right, sum })
        }
        Kind::Scan { axis } => scan::plan(&mut kernels, axis),
        Kind::Scatter { serial } => scatter::plan(&mut kernels, serial),
    };
    let function = host::add(program, fused, launcher);
    fused.set_gpu(program, function);
}

fn axes_except(group: &Group, excluded: &[AxisId]) -> Vec<AxisId> {
    group.axes.indices().filter(|axis| !excluded.contains(axis)).collect()
}

/// The product of the extents, if all are constant.
fn known_count(group: &Group, axes: &[AxisId]) -> Option<u64> {
    axes.iter().try_fold(1u64, |count, &axis| match group.axes[axis] {
        Size::Const(extent) => Some(count.saturating_mul(extent as u64)),
        Size::Scalar(_) => None,
    })
}

/// Whether the largest loads lie side by side along `axis` rather than along another one.
fn reads_along(group: &Group, axis: AxisId) -> bool {
    let loads = group.exprs.iter().filter(|expr| expr.axes.contains(axis)).filter_map(|expr| match &expr.kind {
        ExprKind::Load { index, .. } => Some((index.strides.len(), index.stride(axis) == Size::Const(1))),
        _ => None,
    });
    loads.max().is_none_or(|(_, is_contiguous)| is_contiguous)
}
