#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Buffer0 { uint values[]; };
layout(binding = 1) buffer Buffer1 { uint sums[]; };
layout(binding = 2) buffer Buffer2 { uint totals[]; };
layout(push_constant) uniform Numbers { uint n; };
shared uint earlier[256];

void main() {
    uint me = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    uint own = i < n ? values[i] : 0, sum = own;
    for (uint gap = 1; gap < 256; gap *= 2) {
        earlier[me] = sum;
        barrier();
        if (me >= gap) sum += earlier[me - gap];
        barrier();
    }
    if (i < n) sums[i] = sum - own;
    if (me == 255) totals[gl_WorkGroupID.x] = sum;
}
