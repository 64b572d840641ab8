#include <stdio.h>

#include "numerics.h"

static DLTensor matrix(float *data, int64_t *shape) {
    return (DLTensor){.data = data, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = shape};
}

int main(void) {
    float from[] = {0, 4, 8}, to[] = {4, 4, 0};
    numerics_blend(from, to, 0.25f, 3);
    if (numerics_last_status() != 0) {
        fprintf(stderr, "%s\n", numerics_last_error());
        return 1;
    }
    printf("kernel: %g %g %g\n", to[0], to[1], to[2]);

    DLTensor x = matrix((float[]){1, 2, 3}, (int64_t[]){1, 3});
    DLTensor weights = matrix((float[]){1, -1, 1, -1, 2, 0}, (int64_t[]){3, 2});
    DLManagedTensor *result;
    if (numerics_layer(&x, &weights, &result) != 0) {
        fprintf(stderr, "%s\n", numerics_last_error());
        return 1;
    }
    const float *y = result->dl_tensor.data;
    printf("tensor: %g %g\n", y[0], y[1]);
    result->deleter(result);

    // A fault is a status, and the program lives on.
    printf("wrong shape: status %d\n", numerics_layer(&x, &x, &result));
    return 0;
}
