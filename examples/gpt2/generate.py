#!/usr/bin/env python3
"""Continues a text with GPT-2. Needs `pip install numpy huggingface_hub safetensors tokenizers`.

`--compare` also needs `torch` and `transformers`.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from weights import build_model

REPOSITORY = "openai-community/gpt2"
CONTEXT = 1024


def compile_model(thrustc: str) -> ModuleType:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("gpt2.thrust")
        subprocess.run(
            [thrustc, "-O3", "-cpu", "native", "-emit", "python", "-o", f"{folder}/gpt2", source], check=True
        )
        sys.path.insert(0, folder)
        return importlib.import_module("gpt2")


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def compare(gpt2: ModuleType, model: Any, prompt: Any, count: int) -> None:
    import torch
    import transformers

    peer, ids = transformers.GPT2LMHeadModel.from_pretrained(REPOSITORY), torch.tensor(prompt[None], dtype=torch.long)

    torch.set_grad_enabled(False)

    def generate() -> list[int]:
        # A bare loop is faster than the library's own `generate`.
        tokens: list[int] = []
        latest, cache = ids, None
        for _ in range(count):
            output = peer(latest, past_key_values=cache, use_cache=True, logits_to_keep=1)
            latest, cache = output.logits.argmax(-1), output.past_key_values
            tokens.append(int(latest))
        return tokens

    expected = peer(ids).logits[0, -1].numpy()
    print(
        f"logits up to {abs(expected).max():.0f} differ by at most {abs(gpt2.logits(model, prompt) - expected).max():.1e}"
    )
    rounds = [(timed(lambda: gpt2.generate(model, prompt, count, 0, 0).tolist()), timed(generate)) for _ in range(3)]
    print("the likeliest tokens", "agree" if rounds[0][0][0] == rounds[0][1][0] else "differ")
    for side, name in enumerate(["Thrust", "PyTorch"]):
        print(f"{name}: {count / min(pair[side][1] for pair in rounds):.1f} tokens a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="the start of the text")
    parser.add_argument("--tokens", type=int, default=64, help="how many to add")
    parser.add_argument("--temperature", type=float, default=0.7, help="0 always takes the likeliest token")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--thrustc", default="thrustc", help="the compiler")
    parser.add_argument("--compare", action="store_true", help="check the logits and the speed beside PyTorch's")
    options = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    prompt = np.array(tokenizer.encode(options.text).ids, np.int32)
    if len(prompt) == 0 or not 0 < options.tokens <= CONTEXT - len(prompt):
        parser.error(f"the text and what is added need at least one token each, and at most {CONTEXT} together")
    gpt2 = compile_model(options.thrustc)
    model = build_model(gpt2, load_file(hf_hub_download(REPOSITORY, "model.safetensors")))
    if options.compare:
        compare(gpt2, model, prompt, options.tokens)
    else:
        tokens, seconds = timed(lambda: gpt2.generate(model, prompt, options.tokens, options.temperature, options.seed))
        print(options.text + tokenizer.decode(tokens.tolist()))
        print(f"{options.tokens / seconds:.1f} tokens a second", file=sys.stderr)


if __name__ == "__main__":
    main()
