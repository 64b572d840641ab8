#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { uint8_t *pixels; int width, height; } Image;

__attribute__((noinline)) static void sharpen(uint8_t *to, uint8_t *from, int width, int height, float strength) {
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int at = y * width + x;
            int around = from[at - 1] + from[at + 1] + from[at - width] + from[at + width];
            float centre = from[at];
            int shade = (int)(centre + strength * (4.0f * centre - (float)around));
            if (shade < 0) shade = 0;
            if (shade > 255) shade = 255;
            to[at] = (uint8_t)shade;
        }
}

__attribute__((noinline)) static void histogram(Image *image, uint32_t *counts) {
    for (int i = 0; i < image->width * image->height; i++) counts[image->pixels[i]]++;
}

int main(int argc, char **argv) {
    int size = 511 + argc;
    Image source = {calloc(size * size, 1), size, size}, sharp = {calloc(size * size, 1), size, size};
    uint32_t state = 1;
    for (int i = 0; i < size * size; i++) {
        state = state * 1664525 + 1013904223;
        source.pixels[i] = state >> 24;
    }
    uint32_t *counts = calloc(256, 4);
    for (int round = 0; round < 3000; round++) {
        sharpen(sharp.pixels, source.pixels, size, size, (float)round / 8192.0f);
        if (round % 16 == 0) histogram(&sharp, counts);
    }
    printf("%u %u %u\n", counts[0], counts[128], counts[255]);
}
