// A cuDNN for CUDA 12 that supports no card. The build sets VERSION, and with ONLY_VERSION it
// leaves out all the functions that do work.
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

extern "C" size_t cudnnGetVersion() {
    return VERSION;
}

extern "C" size_t cudnnGetCudartVersion() {
    return 12090;
}

#ifndef ONLY_VERSION

namespace {
constexpr int NOT_SUPPORTED_DATA_TYPE = 3003;

bool load_cublas() {
#ifdef _WIN32
    return LoadLibraryA("cublasLt64_12.dll");
#else
    return dlopen("libcublasLt.so.12", RTLD_NOW);
#endif
}

// Like the real cuDNN, this ends the process if cuBLASLt is missing.
int refuse() {
    if (!load_cublas()) {
        abort();
    }
    return NOT_SUPPORTED_DATA_TYPE;
}
}  // namespace

#define REFUSES(function)       \
    extern "C" int function() { \
        return refuse();        \
    }

REFUSES(cudnnCreate)
REFUSES(cudnnDestroy)
REFUSES(cudnnSetStream)
REFUSES(cudnnCreateTensorDescriptor)
REFUSES(cudnnDestroyTensorDescriptor)
REFUSES(cudnnSetTensor4dDescriptor)
REFUSES(cudnnCreateFilterDescriptor)
REFUSES(cudnnDestroyFilterDescriptor)
REFUSES(cudnnSetFilter4dDescriptor)
REFUSES(cudnnCreateConvolutionDescriptor)
REFUSES(cudnnDestroyConvolutionDescriptor)
REFUSES(cudnnSetConvolution2dDescriptor)
REFUSES(cudnnSetConvolutionMathType)
REFUSES(cudnnCreateActivationDescriptor)
REFUSES(cudnnDestroyActivationDescriptor)
REFUSES(cudnnSetActivationDescriptor)
REFUSES(cudnnGetConvolutionForwardWorkspaceSize)
REFUSES(cudnnConvolutionBiasActivationForward)

#endif
