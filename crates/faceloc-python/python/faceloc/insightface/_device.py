"""Turns ONNX Runtime's providers and InsightFace's `ctx_id` into faceloc's device."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

CPU_PROVIDER = "CPUExecutionProvider"

# These run on the processor, at least by default. Any other provider is a wish for a GPU.
CPU_PROVIDERS = (CPU_PROVIDER, "DnnlExecutionProvider", "OpenVINOExecutionProvider", "XnnpackExecutionProvider")

# These number NVIDIA's cards. Any other provider of a GPU counts those of all makers.
CUDA_PROVIDERS = ("CUDAExecutionProvider", "TensorrtExecutionProvider")

# Programs often pass all the providers that ONNX Runtime lists. This one is there, and runs no
# network.
IDLE_PROVIDER = "AzureExecutionProvider"


class Provider(NamedTuple):
    name: str
    options: Mapping[str, Any]


class Placement(NamedTuple):
    """Where a program wants a network to run."""

    # None leaves the choice to faceloc.
    device: str | None = None
    # The words by which the program has asked for a GPU, if it has.
    wish_for_gpu: str | None = None


def first_provider(providers: Sequence[Any] | None, provider_options: Any) -> Provider | None:
    """The provider that ONNX Runtime would try first. Its options come with its name, or apart."""
    if isinstance(providers, str):
        raise TypeError(f"providers is a list, such as [{providers!r}]")
    for index, entry in enumerate(providers or ()):
        name, options = (entry, None) if isinstance(entry, str) else entry
        if name == IDLE_PROVIDER:
            continue
        if isinstance(provider_options, Mapping):
            options = provider_options.get(name, provider_options)
        elif provider_options and index < len(provider_options):
            options = provider_options[index]
        return Provider(name, options or {})
    return None


def placement(provider: Provider | None, ctx_id: int) -> Placement:
    """A negative `ctx_id` means the CPU, whatever the provider.

    Without a `device_id`, it numbers the card.
    """
    if ctx_id < 0 or (provider is not None and provider.name in CPU_PROVIDERS):
        return Placement("cpu")
    if provider is None:
        # Programs pass a ctx_id of 0 on machines without a GPU too.
        return Placement(f"cuda:{ctx_id}", f"ctx_id={ctx_id}") if ctx_id else Placement()
    if "device_id" in provider.options or ctx_id:
        kind = "cuda" if provider.name in CUDA_PROVIDERS else "gpu"
        return Placement(f"{kind}:{int(provider.options.get('device_id', ctx_id))}", provider.name)
    return Placement(None, provider.name)
