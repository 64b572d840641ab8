#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Buffer0 { uint sums[]; };
layout(binding = 1) readonly buffer Buffer1 { uint offsets[]; };
layout(push_constant) uniform Numbers { uint n; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) sums[i] += offsets[gl_WorkGroupID.x];
}
