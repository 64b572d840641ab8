// Runs the twins on the first OpenCL device that is a processor. It reads kernels.cl from the working directory.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "twins.h"

static cl_context context;
static cl_command_queue queue;
static struct { cl_kernel code; char name[32]; } kernels[16];
static cl_uint kernel_count;

static void check(cl_int status, const char *action) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL failed to %s: error %d\n", action, status);
    exit(1);
}

static void build(cl_device_id device, const char *flags) {
    const char *text = "#include \"kernels.cl\"";
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    check(clBuildProgram(program, 1, &device, flags, NULL, NULL), "compile kernels.cl");
    cl_kernel made[8];
    cl_uint count;
    check(clCreateKernelsInProgram(program, 8, made, &count), "list the kernels");
    for (cl_uint i = 0; i < count; i++, kernel_count++) {
        kernels[kernel_count].code = made[i];
        clGetKernelInfo(made[i], CL_KERNEL_FUNCTION_NAME, sizeof kernels->name, kernels[kernel_count].name, NULL);
    }
}

static const char *open_device(void) {
    static char name[256];
    cl_platform_id platforms[8];
    cl_uint count;
    cl_device_id device = NULL;
    check(clGetPlatformIDs(8, platforms, &count), "find a driver");
    for (cl_uint i = 0; i < count && i < 8 && !device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "find a processor");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    build(device, "-I .");
    build(device, "-I . -DFAST_MATH -cl-fast-relaxed-math");
    return name;
}

static Buffer upload(const void *from, size_t bytes) {
    cl_int status;
    Buffer buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)from, &status);
    check(status, "allocate");
    return buffer;
}

static void download(Buffer buffer, void *to, size_t bytes) {
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, to, 0, NULL, NULL), "download");
}

static void release(Buffer buffer) { clReleaseMemObject(buffer); }

static void launch(Launch launch) {
    cl_uint found = 0;
    while (found < kernel_count && strcmp(kernels[found].name, launch.kernel)) found++;
    cl_kernel kernel = kernels[found].code;
    for (int i = 0; i < launch.buffer_count; i++) clSetKernelArg(kernel, i, sizeof(Buffer), &launch.buffers[i]);
    for (int i = 0; i < launch.number_count; i++) clSetKernelArg(kernel, launch.buffer_count + i, 4, &launch.numbers[i]);
    size_t size[2] = {launch.size[0], launch.size[1]}, items[2] = {launch.groups[0] * size[0], launch.groups[1] * size[1]};
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, size, 0, NULL, NULL), "launch");
}

static void finish(void) { check(clFinish(queue), "wait"); }
