// The examples' kernels in OpenCL C. cuda.cu compiles the same text as CUDA C.
// With FAST_MATH it gives those that have `@fastMath`, and without it the others.
#ifndef __CUDACC__
#define KERNEL(x, y) __kernel __attribute__((reqd_work_group_size(x, y, 1))) void
#define SHARED __local
#endif

#ifdef FAST_MATH

KERNEL(16, 16) matmul(__global const float *a, __global const float *b, __global float *c, uint n) {
    SHARED float left[16][16], right[16][16];
    uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

typedef struct { float x, y, z; } Vector;
typedef struct { float x, y, z, mass; } Body;

KERNEL(128, 1) accelerate(__global const Body *bodies, __global Vector *velocities, uint n, float step) {
    uint i = get_global_id(0);
    if (i >= n) return;
    Body me = bodies[i];
    Vector pull = {0, 0, 0};
    for (uint j = 0; j < n; j++) {
        Body other = bodies[j];
        Vector to = {other.x - me.x, other.y - me.y, other.z - me.z};
        float nearness = 1.0f / sqrt(to.x * to.x + to.y * to.y + to.z * to.z + 0.01f);
        float strength = other.mass * nearness * nearness * nearness;
        pull.x += to.x * strength;
        pull.y += to.y * strength;
        pull.z += to.z * strength;
    }
    velocities[i].x += pull.x * step;
    velocities[i].y += pull.y * step;
    velocities[i].z += pull.z * step;
}

#else

#ifndef __CUDACC__
#pragma OPENCL FP_CONTRACT OFF
#endif

KERNEL(256, 1) saxpy(__global const float *x, __global float *y, float a, uint n) {
    uint i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

KERNEL(256, 1) sumByTree(__global const uint *values, __global uint *total, uint n) {
    SHARED uint partial[256];
    uint me = get_local_id(0), i = get_global_id(0);
    partial[me] = i < n ? values[i] : 0;
    for (uint left = 128; left > 0; left /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < left) partial[me] += partial[me + left];
    }
    if (me == 0) atomic_add(total, partial[0]);
}

KERNEL(256, 1) scanGroups(__global const uint *values, __global uint *sums, __global uint *totals, uint n) {
    SHARED uint earlier[256];
    uint me = get_local_id(0), i = get_global_id(0);
    uint own = i < n ? values[i] : 0, sum = own;
    for (uint distance = 1; distance < 256; distance *= 2) {
        earlier[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me >= distance) sum += earlier[me - distance];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) sums[i] = sum - own;
    if (me == 255) totals[get_group_id(0)] = sum;
}

KERNEL(256, 1) addOffsets(__global uint *sums, __global const uint *offsets, uint n) {
    uint i = get_global_id(0);
    if (i < n) sums[i] += offsets[get_group_id(0)];
}

KERNEL(256, 1) histogram(__global const uchar *bytes, __global uint *counts, uint n) {
    SHARED uint bins[256];
    uint me = get_local_id(0);
    bins[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < n; i += 256 * get_num_groups(0)) atomic_add(&bins[bytes[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[me], bins[me]);
}

KERNEL(32, 8) mandelbrot(__global uchar *pixels, uint width, uint height, float scale) {
    uint column = get_global_id(0), row = get_global_id(1), round = 0;
    if (column >= width || row >= height) return;
    float re = column * scale - 2.25f, im = row * scale - 1.125f, x = 0, y = 0;
    while (round < 255 && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
        round++;
    }
    pixels[row * width + column] = 255 - round;
}

KERNEL(256, 1) nothing(__global uint *to) {}

#endif
