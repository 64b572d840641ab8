#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Buffer0 { uint values[]; };
layout(binding = 1) buffer Buffer1 { uint total[]; };
layout(push_constant) uniform Numbers { uint n; };
shared uint partial[256];

void main() {
    uint me = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    partial[me] = i < n ? values[i] : 0;
    for (uint left = 128; left > 0; left /= 2) {
        barrier();
        if (me < left) partial[me] += partial[me + left];
    }
    if (me == 0) atomicAdd(total[0], partial[0]);
}
