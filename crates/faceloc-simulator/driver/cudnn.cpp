// A cuDNN for CUDA 12 that supports no card. Like the real one, it ends the process if cuBLASLt is missing.
#include <stdlib.h>
#ifdef _WIN32
#include <windows.h>
#define HAS_CUBLAS LoadLibraryA("cublasLt64_12.dll")
#else
#include <dlfcn.h>
#define HAS_CUBLAS dlopen("libcublasLt.so.12", RTLD_NOW)
#endif

static int refuse() {
    if (!HAS_CUBLAS) abort();
    return 3003;
}

#define REFUSES(name) extern "C" int cudnn##name() { return refuse(); }
#define DESCRIPTOR(kind) REFUSES(Create##kind##Descriptor) REFUSES(Destroy##kind##Descriptor)

extern "C" size_t cudnnGetVersion() { return VERSION; }
extern "C" size_t cudnnGetCudartVersion() { return 12090; }
REFUSES(Create) REFUSES(Destroy) REFUSES(SetStream)
DESCRIPTOR(Tensor) DESCRIPTOR(Filter) DESCRIPTOR(Convolution) DESCRIPTOR(Activation)
REFUSES(SetTensor4dDescriptor) REFUSES(SetFilter4dDescriptor) REFUSES(SetConvolution2dDescriptor)
REFUSES(SetConvolutionMathType) REFUSES(SetActivationDescriptor)
REFUSES(GetConvolutionForwardWorkspaceSize) REFUSES(ConvolutionBiasActivationForward)
