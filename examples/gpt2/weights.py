"""GPT-2's weights, as the structs of gpt2.thrust."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

LINEAR = {"queryKeyValue": "attn.c_attn", "mix": "attn.c_proj", "expand": "mlp.c_fc", "contract": "mlp.c_proj"}


def build_model(gpt2: ModuleType, weights: Mapping[str, Any]) -> Any:
    """`weights` has the names of the published checkpoint."""

    def norm(name: str) -> Any:
        return gpt2.Norm(weight=weights[f"{name}.weight"], bias=weights[f"{name}.bias"])

    def block(name: str) -> Any:
        fields = {ours: weights[f"{name}.{theirs}.weight"] for ours, theirs in LINEAR.items()}
        fields |= {f"{ours}Bias": weights[f"{name}.{theirs}.bias"] for ours, theirs in LINEAR.items()}
        return gpt2.Block(attentionNorm=norm(f"{name}.ln_1"), networkNorm=norm(f"{name}.ln_2"), **fields)

    blocks = [block(f"h.{layer}") for layer in range(sum(name.endswith(".ln_1.bias") for name in weights))]
    return gpt2.Model(
        tokens=weights["wte.weight"], positions=weights["wpe.weight"], blocks=blocks, finalNorm=norm("ln_f")
    )
