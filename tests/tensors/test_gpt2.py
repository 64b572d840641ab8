"""examples/gpt2 with a tiny random model, beside the same model in NumPy without a cache."""

import runpy
import shutil

import numpy as np

SIZES = {"LAYERS": 2, "HEADS": 3, "WIDTH": 24, "CONTEXT": 20, "VOCABULARY": 101}
LAYERS, HEADS, WIDTH, CONTEXT, VOCABULARY = SIZES.values()


def random_weights():
    shapes = {
        "wte.weight": (VOCABULARY, WIDTH),
        "wpe.weight": (CONTEXT, WIDTH),
        "ln_f.weight": WIDTH,
        "ln_f.bias": WIDTH,
    }
    linear = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for layer in range(LAYERS):
        shapes |= {f"h.{layer}.ln_{number}.{part}": WIDTH for number in (1, 2) for part in ("weight", "bias")}
        for name, (rows, columns) in linear.items():
            shapes[f"h.{layer}.{name}.weight"] = (rows * WIDTH, columns * WIDTH)
            shapes[f"h.{layer}.{name}.bias"] = columns * WIDTH
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.05 if "bias" in name else 0.5, shape).astype("f") for name, shape in shapes.items()}


def reference(weights, tokens):
    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = (weights["wte.weight"][tokens] + weights["wpe.weight"][:count]).astype(np.float64)
    for h in (f"h.{layer}" for layer in range(LAYERS)):
        q, k, v = linear(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").reshape(count, 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = np.exp(q @ k.swapaxes(1, 2) / np.sqrt(WIDTH / HEADS)) * np.tri(count)
        heads = scores / scores.sum(-1, keepdims=True) @ v
        x = x + linear(heads.swapaxes(0, 1).reshape(count, WIDTH), f"{h}.attn.c_proj")
        y = linear(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        x = x + linear(0.5 * y * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))), f"{h}.mlp.c_proj")
    return weights["wte.weight"] @ norm(x[-1], "ln_f")


def test_logits_and_cached_generation_agree_with_numpy(thrustc):
    example = thrustc.root / "examples/gpt2"
    shutil.copy(example / "gpt2.thrust", thrustc.folder)
    (thrustc.folder / "sizes.thrust").write_text("".join(f"const {k}: usize @public = {v};" for k, v in SIZES.items()))
    gpt2, weights = thrustc.module("gpt2", thrustc.folder / "gpt2.thrust"), random_weights()
    model, tokens = runpy.run_path(example / "weights.py")["build_model"](gpt2, weights), [5, 100, 0, 42, 7]
    prompt = np.int32(tokens)
    np.testing.assert_allclose(gpt2.logits(model, prompt), reference(weights, tokens), atol=1e-3)
    while len(tokens) < CONTEXT:
        tokens.append(int(reference(weights, tokens).argmax()))
    assert gpt2.generate(model, prompt, CONTEXT - 5, 0, 0).tolist() == tokens[5:]
    assert len(set(tokens[5:])) > 3
