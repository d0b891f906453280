"""Times cuDNN in f16 on the encoder's layers, for 256 chips that are on the card already.

Bias, shortcut and ReLU are fused where cuDNN can fuse them, cuDNN searches for its best algorithms,
and all launches are captured in one graph. It needs PyTorch with CUDA.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from triton.testing import do_bench

CHIPS = 256
CHIP_SIDE = 150
STEM_CHANNELS = 32
ENCODING_LENGTH = 128
WARM_UP_RUNS = 3

# The number of channels and the number of residual blocks in each stage.
STAGES = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)]

# A layer takes its input, and a shortcut to add before the ReLU if there is one.
Layer = Callable[[Tensor, Tensor | None], Tensor]


def random_tensor(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda").half().contiguous(memory_format=torch.channels_last)


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> Layer:
    weights = random_tensor(outputs, inputs, kernel, kernel) / (kernel * inputs**0.5)
    bias = random_tensor(outputs, 1, 1, 1).flatten()
    padding = kernel // 2 if stride == 1 else 0
    dilations = [1, 1]
    groups = 1
    geometry = ([stride, stride], [padding, padding], dilations, groups)

    def run(maps: Tensor, shortcut: Tensor | None) -> Tensor:
        if shortcut is None:
            return torch.cudnn_convolution_relu(maps, weights, bias, *geometry)
        return torch.cudnn_convolution_add_relu(maps, weights, shortcut, 1.0, bias, *geometry)

    return run


def residual_block(inputs: int, outputs: int, stride: int) -> Callable[[Tensor], Tensor]:
    """A block that halves the map is timed without its mean pool and sum, in cuDNN's favour."""
    first = convolution(inputs, outputs, kernel=3, stride=stride)
    second = convolution(outputs, outputs, kernel=3, stride=1)

    def run(maps: Tensor) -> Tensor:
        shortcut = maps if stride == 1 else None
        maps = second(first(maps, None), shortcut)
        # In dlib's network, the sum with the pooled shortcut makes these maps one cell larger.
        if maps.shape[2] in (1, 3):
            maps = functional.pad(maps, (0, 1, 0, 1))
        return maps

    return run


def network(chip_channels: int) -> Callable[[], Tensor]:
    chips = random_tensor(CHIPS, chip_channels, CHIP_SIDE, CHIP_SIDE)
    stem = convolution(chip_channels, STEM_CHANNELS, kernel=7, stride=2)
    inputs = STEM_CHANNELS
    blocks = []
    for stage, (channels, count) in enumerate(STAGES):
        for index in range(count):
            halves_the_map = stage > 0 and index == 0
            blocks.append(residual_block(inputs, channels, stride=2 if halves_the_map else 1))
            inputs = channels
    last = convolution(inputs, ENCODING_LENGTH, kernel=1, stride=1)

    def run() -> Tensor:
        maps = functional.max_pool2d(stem(chips, None), kernel_size=3, stride=2)
        for block in blocks:
            maps = block(maps)
        return last(maps.mean((2, 3), keepdim=True), None)

    return run


def milliseconds(run: Callable[[], Tensor]) -> float:
    for _ in range(WARM_UP_RUNS):
        run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return float(do_bench(graph.replay, return_mode="median"))


if __name__ == "__main__":
    torch.backends.cudnn.benchmark = True
    times = {channels: milliseconds(network(channels)) for channels in (4, 8)}
    print(f"cuDNN {torch.backends.cudnn.version()}, ms by the channels that the chips are padded to: {times}")
