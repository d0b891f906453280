"""Times cuDNN in f16 on the encoder's layers for 256 chips that are on the card already. It needs PyTorch with CUDA.

Bias, shortcut and ReLU are fused where cuDNN can, it searches for its best algorithms, and the launches are one graph.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from triton.testing import do_bench

CHIPS = 256
STAGES = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)]

Layer = Callable[[Tensor, Tensor | None], Tensor]


def random(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda").half().contiguous(memory_format=torch.channels_last)


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> Layer:
    weights, bias = random(outputs, inputs, kernel, kernel) / (kernel * inputs**0.5), random(outputs, 1, 1, 1).flatten()
    geometry = ([stride] * 2, [kernel // 2 if stride == 1 else 0] * 2, [1, 1], 1)

    def run(x: Tensor, shortcut: Tensor | None) -> Tensor:
        if shortcut is None:
            return torch.cudnn_convolution_relu(x, weights, bias, *geometry)
        return torch.cudnn_convolution_add_relu(x, weights, shortcut, 1.0, bias, *geometry)

    return run


def network(first_channels: int) -> Callable[[], Tensor]:
    """The mean pools and sums of the four blocks that halve the map are left out, in cuDNN's favour."""
    chips, stem, inputs = random(CHIPS, first_channels, 150, 150), convolution(first_channels, 32, 7, 2), 32
    blocks = []
    for stage, (channels, count) in enumerate(STAGES):
        for block in range(count):
            stride = 2 if stage and not block else 1
            blocks.append((convolution(inputs, channels, 3, stride), convolution(channels, channels, 3, 1), stride))
            inputs = channels
    last = convolution(inputs, 128, 1, 1)

    def run() -> Tensor:
        x = functional.max_pool2d(stem(chips, None), 3, 2)
        for first, second, stride in blocks:
            x = second(first(x, None), x if stride == 1 else None)
            if x.shape[2] in (1, 3):
                x = functional.pad(x, (0, 1, 0, 1))
        return last(x.mean((2, 3), keepdim=True), None)

    return run


def milliseconds(run: Callable[[], Tensor]) -> float:
    for _ in range(3):
        run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return float(do_bench(graph.replay, return_mode="median"))


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    times = {channels: milliseconds(network(channels)) for channels in (4, 8)}
    print(f"cuDNN {torch.backends.cudnn.version()}, ms by the channels that the chips are padded to: {times}")
