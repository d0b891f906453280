// A cuDNN for CUDA 12 that supports no card. Like the real one, it ends the process if cuBLASLt is missing.
#include <dlfcn.h>
#include <stdlib.h>

static int refuse() {
    if (!dlopen("libcublasLt.so.12", RTLD_NOW)) abort();
    return 3003;
}

#define REFUSES(name) extern "C" int cudnn##name() { return refuse(); }
#define DESCRIPTOR(kind) REFUSES(Create##kind##Descriptor) REFUSES(Destroy##kind##Descriptor)

extern "C" unsigned long cudnnGetVersion() { return VERSION; }
extern "C" unsigned long cudnnGetCudartVersion() { return 12090; }
REFUSES(Create) REFUSES(Destroy) REFUSES(SetStream)
DESCRIPTOR(Tensor) DESCRIPTOR(Filter) DESCRIPTOR(Convolution) DESCRIPTOR(Activation)
REFUSES(SetTensor4dDescriptor) REFUSES(SetFilter4dDescriptor) REFUSES(SetConvolution2dDescriptor)
REFUSES(SetConvolutionMathType) REFUSES(SetActivationDescriptor)
REFUSES(GetConvolutionForwardWorkspaceSize) REFUSES(ConvolutionBiasActivationForward)
