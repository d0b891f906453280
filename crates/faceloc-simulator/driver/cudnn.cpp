// A cuDNN that supports no card.
#define REFUSES(name) extern "C" int cudnn##name() { return 3003; }
#define DESCRIPTOR(kind) REFUSES(Create##kind##Descriptor) REFUSES(Destroy##kind##Descriptor)

extern "C" unsigned long cudnnGetVersion() { return VERSION; }
REFUSES(Create) REFUSES(Destroy) REFUSES(SetStream)
DESCRIPTOR(Tensor) DESCRIPTOR(Filter) DESCRIPTOR(Convolution) DESCRIPTOR(Activation)
REFUSES(SetTensor4dDescriptor) REFUSES(SetFilter4dDescriptor) REFUSES(SetConvolution2dDescriptor)
REFUSES(SetConvolutionMathType) REFUSES(SetActivationDescriptor)
REFUSES(GetConvolutionForwardWorkspaceSize) REFUSES(ConvolutionBiasActivationForward)
