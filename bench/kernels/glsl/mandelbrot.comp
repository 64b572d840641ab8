#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) buffer Buffer0 { uint8_t pixels[]; };
layout(push_constant) uniform Numbers { uint width; uint height; float scale; };

void main() {
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y, rounds = 0;
    if (column >= width || row >= height) return;
    // As in Thrust, nothing is contracted, so that both draw the same image.
    precise float re = column * scale - 2.25, im = row * scale - 1.125, x = 0, y = 0;
    while (rounds < 255 && x * x + y * y <= 4.0) {
        precise float next = x * x - y * y + re;
        y = 2.0 * x * y + im;
        x = next;
        rounds++;
    }
    pixels[row * width + column] = uint8_t(255 - rounds);
}
