mod check;
mod format;
mod generated;
mod ptxas;
mod stats;
mod tree;

use serde_json::Value;

/// Modules in their formatted form, each with an architecture that `ptxas` assembles it for.
const SAMPLES: [(&str, &str); 4] = [
    (include_str!("../samples/directives.ptx"), "sm_90a"),
    (include_str!("../samples/instructions.ptx"), "sm_100a"),
    (include_str!("../samples/warpgroup.ptx"), "sm_90a"),
    (include_str!("../samples/version-1.4.ptx"), "sm_75"),
];
const HEADER: &str = ".version 9.0\n.target sm_90a\n.address_size 64\n";

fn module_of(items: &str) -> String {
    format!("{HEADER}{items}\n")
}

fn kernel_of(body: &str) -> String {
    module_of(&format!(".entry k {{\n.reg .b32 %r<4>;\n.reg .f32 f;\n.reg .pred p;\n{body}\n}}"))
}

/// A node as JSON, without what depends on the layout of the text.
fn shape(node: &impl serde::Serialize) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|name, _| !name.ends_with("span") && name != "blank_line_before");
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(node).unwrap();
    strip(&mut value);
    value
}
