// Calls the example library from several threads at once, with faults among the calls.
#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "numerics.h"

enum { THREADS = 6, ROUNDS = 12, SIDE = 160, COUNT = SIDE * SIDE };

static float inputs[THREADS][COUNT], outputs[THREADS][COUNT];

static void *work(void *argument) {
    long id = (long)argument;
    float *input = inputs[id], *output = outputs[id];
    for (int round = 0; round < ROUNDS; round++) {
        float value = id + round;
        for (int i = 0; i < COUNT; i++) input[i] = value, output[i] = i;
        numerics_blend(input, output, 0.5f, COUNT);
        assert(numerics_last_status() == 0);
        for (int i = 0; i < COUNT; i++) assert(output[i] == (value + i) / 2);

        DLTensor square = {input, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, (int64_t[]){SIDE, SIDE}, 0, 0}, wrong = square;
        DLManagedTensor *result;
        assert(numerics_layer(&square, &square, &result) == 0);
        for (int i = 0; i < COUNT; i++) assert(((float *)result->dl_tensor.data)[i] == value * value * SIDE);
        result->deleter(result);

        // Each thread sees its own message.
        wrong.shape = (int64_t[]){771 + id, 1};
        assert(numerics_layer(&square, &wrong, &result) == 2);
        assert(strstr(numerics_last_error(), (char[]){'7', '7', '1' + id, 0}));
    }
    return 0;
}

int main(void) {
    pthread_t threads[THREADS];
    for (long id = 0; id < THREADS; id++) assert(pthread_create(&threads[id], 0, work, (void *)id) == 0);
    for (long id = 0; id < THREADS; id++) pthread_join(threads[id], 0);
}
