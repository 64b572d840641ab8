#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Buffer0 { uint8_t bytes[]; };
layout(binding = 1) buffer Buffer1 { uint counts[]; };
layout(push_constant) uniform Numbers { uint n; };
shared uint bins[256];

void main() {
    uint me = gl_LocalInvocationID.x;
    bins[me] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += 256 * gl_NumWorkGroups.x) atomicAdd(bins[uint(bytes[i])], 1);
    barrier();
    atomicAdd(counts[me], bins[me]);
}
