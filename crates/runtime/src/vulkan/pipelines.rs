//! Kernels as the driver has compiled them, each at its first launch.

use std::collections::BTreeMap;

use ash::vk;

use super::bundle::{Bundle, MAX_PUSH_CONSTANT_BYTES, Variant};
use super::check;
use super::context::Context;
use super::queue::{MAX_DESCRIPTORS, STAGING_BYTES};
use crate::fault;
use crate::fault::Result;
use crate::kernel::{Kernel, ParameterKind};

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub bundle: Bundle,
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
}

/// By the address of the description.
#[derive(Default)]
pub struct Pipelines(BTreeMap<usize, Pipeline>);

impl Pipelines {
    pub fn get(&mut self, context: &Context, kernel: &'static Kernel) -> Result<Pipeline> {
        let key = std::ptr::from_ref(kernel).addr();
        if let Some(&pipeline) = self.0.get(&key) {
            return Ok(pipeline);
        }
        let Some(bundle) = Bundle::read(kernel.vulkan.get()) else {
            return fault!("it was built without code for Vulkan");
        };
        // The last variant needs nothing else.
        let Some(variant) = bundle.choose(&context.adapter.capabilities) else {
            return fault!("it uses `f64` at {}, and the device has no `Float64`", bundle.float64_position());
        };
        let buffers = kernel.parameters.get().iter().filter(|parameter| parameter.kind != ParameterKind::Value).count();
        let bindings = buffers as u32 + u32::from(bundle.block_bytes > MAX_PUSH_CONSTANT_BYTES);
        check_limits(&context.adapter.limits, kernel, &bundle, variant, bindings)?;
        let pipeline = create(context, kernel, bundle, variant, bindings)?;
        self.0.insert(key, pipeline);
        Ok(pipeline)
    }
}

fn check_limits(
    limits: &vk::PhysicalDeviceLimits,
    kernel: &Kernel,
    bundle: &Bundle,
    variant: Variant,
    bindings: u32,
) -> Result<()> {
    let ([x, y, z], most) = (kernel.group_size.map(u64::from), limits.max_compute_work_group_size);
    let demands = [
        (x * y * z, "items in a workgroup", limits.max_compute_work_group_invocations),
        (x, "items on axis 0 of a workgroup", most[0]),
        (y, "items on axis 1 of a workgroup", most[1]),
        (z, "items on axis 2 of a workgroup", most[2]),
        (variant.shared_bytes.into(), "bytes of shared memory", limits.max_compute_shared_memory_size),
        (bindings.into(), "buffers", limits.max_per_stage_descriptor_storage_buffers.min(MAX_DESCRIPTORS as u32)),
        (bundle.block_bytes as u64, "bytes of arguments", STAGING_BYTES as u32),
    ];
    match demands.into_iter().find(|&(amount, _, limit)| amount > limit.into()) {
        Some((amount, what, limit)) => fault!("{amount} {what} pass the device's limit of {limit}"),
        None => Ok(()),
    }
}

fn create(context: &Context, kernel: &Kernel, bundle: Bundle, variant: Variant, bindings: u32) -> Result<Pipeline> {
    let (device, compute, doing) = (&context.device, vk::ShaderStageFlags::COMPUTE, "compiling it");
    let buffer = vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
        .descriptor_count(1)
        .stage_flags(compute);
    let bindings: Vec<_> = (0..bindings).map(|binding| buffer.binding(binding)).collect();
    let pushed = [vk::PushConstantRange { stage_flags: compute, offset: 0, size: bundle.block_bytes as u32 }];
    let pushed = if bundle.block_bytes <= MAX_PUSH_CONSTANT_BYTES { &pushed[..] } else { &[] };
    let words = bundle.module(variant, context.adapter.float_controls);
    // SAFETY: the compiler made a valid module for this layout, and the device has its capabilities and meets its limits.
    unsafe {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let sets = [check(doing, device.create_descriptor_set_layout(&info, None))?];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(pushed);
        let layout = check(doing, device.create_pipeline_layout(&info, None))?;
        let module =
            check(doing, device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None))?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(compute).module(module).name(kernel.name());
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let created = device.create_compute_pipelines(vk::PipelineCache::null(), &info, None);
        device.destroy_shader_module(module, None);
        let handle = check(doing, created.map_err(|(_, error)| error))?[0];
        Ok(Pipeline { bundle, handle, layout, set_layout: sets[0] })
    }
}
