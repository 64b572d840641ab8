//! How a foreign host binds a module's kernels, as JSON.

use rspirv::dr;
use serde_json::{Value, json};
use thrust_ir::{TypeId, Types};
use thrust_lower::vulkan::MAX_PUSH_CONSTANT_BYTES;

use crate::Options;
use crate::entry::Source;
use crate::types::as_array;
use crate::writer::capabilities;

pub fn module(module: &dr::Module, options: &Options, kernels: Vec<Value>) -> Value {
    let capabilities: Vec<String> = capabilities(module).map(|capability| format!("{capability:?}")).collect();
    let extensions: Vec<&str> = module.extensions.iter().map(|used| used.operands[0].unwrap_literal_string()).collect();
    json!({
        "environment": options.environment.name(),
        "memoryModel": options.memory_model.name(),
        "capabilities": capabilities,
        "extensions": extensions,
        "kernels": kernels,
    })
}

pub fn kernel(source: &Source<'_>) -> Value {
    let (types, arguments) = (&source.program.types, &source.shader.arguments);
    let buffers = source.buffers().enumerate().map(|(binding, (position, element))| {
        json!({
            "name": source.parameter_name(position),
            "set": 0,
            "binding": binding,
            "isWritten": source.shader.resources[binding].is_written,
            "element": layout(types, element),
        })
    });
    let members = source.parameters().iter().zip(&arguments.offsets).enumerate();
    let members = members.filter_map(|(position, (&ty, &offset))| {
        Some(member(types, source.parameter_name(position), ty, offset?.into()))
    });
    let mut block =
        json!({ "storage": "push-constants", "size": arguments.bytes, "fields": Value::from_iter(members) });
    if arguments.bytes > MAX_PUSH_CONSTANT_BYTES {
        (block["storage"], block["set"], block["binding"]) =
            (json!("storage-buffer"), json!(0), json!(source.buffers().count()));
    }
    json!({
        "entry": source.kernel.entry,
        "groupSize": source.kernel.group_size,
        "sharedBytes": source.shared_bytes(),
        "buffers": Value::from_iter(buffers),
        "arguments": block,
    })
}

fn member(types: &Types, name: &str, ty: TypeId, offset: u64) -> Value {
    let mut member = layout(types, ty);
    (member["name"], member["offset"]) = (json!(name), json!(offset));
    member
}

fn layout(types: &Types, ty: TypeId) -> Value {
    let mut layout = json!({ "type": types.name(ty), "size": types.layout(ty).size });
    if let Some(structure) = types.structure(ty) {
        layout["fields"] =
            structure.fields.iter().map(|field| member(types, &field.name, field.ty, field.offset)).collect();
    } else if let Some((element, count)) = as_array(types, ty) {
        (layout["element"], layout["count"]) = (self::layout(types, element), json!(count));
    }
    layout
}
