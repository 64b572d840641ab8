#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Buffer0 { float x[]; };
layout(binding = 1) buffer Buffer1 { float y[]; };
layout(push_constant) uniform Numbers { float a; uint n; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) y[i] += a * x[i];
}
