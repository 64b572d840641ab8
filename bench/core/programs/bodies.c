#include <math.h>
#include <stdio.h>

typedef struct { double x, y, z; } Vec;
typedef struct { Vec position, velocity; double mass; } Body;

static Vec add(Vec a, Vec b) { return (Vec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec scale(Vec a, double by) { return (Vec){a.x * by, a.y * by, a.z * by}; }
static double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static void advance(Body *bodies, int count, double time) {
    for (int i = 0; i < count; i++) {
        Body *a = &bodies[i];
        for (int j = i + 1; j < count; j++) {
            Body *b = &bodies[j];
            Vec apart = add(a->position, scale(b->position, -1.0));
            double squared = dot(apart, apart) + 0.01;
            double pull = time / (squared * sqrt(squared));
            a->velocity = add(a->velocity, scale(apart, -b->mass * pull));
            b->velocity = add(b->velocity, scale(apart, a->mass * pull));
        }
    }
    for (int i = 0; i < count; i++) bodies[i].position = add(bodies[i].position, scale(bodies[i].velocity, time));
}

int main(int argc, char **argv) {
    Body bodies[64];
    int count = 39 + argc;
    for (int i = 0; i < count; i++) {
        Vec position = {i % 4, i % 7, i % 9};
        bodies[i] = (Body){position, scale(position, 0.01), 1.0 + i / 10.0};
    }
    for (int round = 0; round < 50000; round++) advance(bodies, count, 0.0001);
    printf("%.9f\n", dot(bodies[0].position, bodies[1].position));
}
