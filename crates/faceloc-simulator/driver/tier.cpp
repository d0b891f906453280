// Compiles one tier's kernels as C++. The build sets SOURCE to the tier's file in kernels/, and
// TARGET to its number.
#define __CUDA_ARCH__ (10 * TARGET)

#include "builtins.h"
#include "ptx.h"

// Every tier defines the same names, so each keeps them to itself.
namespace {
#include SOURCE
}  // namespace
