// Runs the twins on the first CUDA device. Compiled with FAST_MATH, this is only the kernels that ask for it.
typedef unsigned int uint;
typedef unsigned char uchar;
#define KERNEL(x, y) extern "C" __global__ void __launch_bounds__(x * y)
#define SHARED __shared__
#define __global
#define ON_AXIS(triple, axis) (axis == 0 ? triple.x : triple.y)
#define get_local_id(axis) ON_AXIS(threadIdx, axis)
#define get_group_id(axis) ON_AXIS(blockIdx, axis)
#define get_num_groups(axis) ON_AXIS(gridDim, axis)
#define get_global_id(axis) (get_group_id(axis) * ON_AXIS(blockDim, axis) + get_local_id(axis))
#define barrier(fence) __syncthreads()
#define atomic_add atomicAdd
#include "kernels.cl"

#define FIND(kernel) if (!strcmp(name, #kernel)) return (const void *)kernel;

#ifdef FAST_MATH

const void *find_fast_kernel(const char *name) {
    FIND(matmul) FIND(accelerate)
    return NULL;
}

#else

#include "twins.h"

const void *find_fast_kernel(const char *name);

static const void *find_kernel(const char *name) {
    FIND(saxpy) FIND(sumByTree) FIND(scanGroups) FIND(addOffsets) FIND(histogram) FIND(mandelbrot) FIND(nothing)
    return find_fast_kernel(name);
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
    exit(1);
}

static const char *open_device(void) {
    static cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
}

static Buffer upload(const void *from, size_t bytes) {
    Buffer buffer;
    check(cudaMalloc(&buffer, bytes));
    check(cudaMemcpy(buffer, from, bytes, cudaMemcpyHostToDevice));
    return buffer;
}

static void download(Buffer buffer, void *to, size_t bytes) { check(cudaMemcpy(to, buffer, bytes, cudaMemcpyDeviceToHost)); }

static void release(Buffer buffer) { check(cudaFree(buffer)); }

static void launch(Launch launch) {
    void *arguments[6];
    for (int i = 0; i < launch.buffer_count; i++) arguments[i] = &launch.buffers[i];
    for (int i = 0; i < launch.number_count; i++) arguments[launch.buffer_count + i] = &launch.numbers[i];
    dim3 groups(launch.groups[0], launch.groups[1]), size(launch.size[0], launch.size[1]);
    check(cudaLaunchKernel(find_kernel(launch.kernel), groups, size, arguments, 0, 0));
}

static void finish(void) { check(cudaDeviceSynchronize()); }

#endif
