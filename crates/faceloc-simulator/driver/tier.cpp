// Compiles one tier's kernels as C++. The build sets SOURCE and EXTRA_SOURCE to the tier's files in
// kernels/, and TARGET to its number.
#define __CUDA_ARCH__ (10 * TARGET)

#include "builtins.h"
#include "ptx.h"

// Every tier defines the same names, so each keeps them to itself.
namespace {
#include SOURCE
#include EXTRA_SOURCE
}  // namespace
