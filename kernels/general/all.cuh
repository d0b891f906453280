// Lists the general kernels that are written once for both precisions. A tier adds the dense
// convolution of its own precision.
#pragma once
#include "general/depthwise.cuh"
#include "general/doubling.cuh"
#include "general/pool.cuh"
#include "general/sum.cuh"

#define GENERAL_KERNELS(name, T)                                             \
    KERNEL(depthwise_##name, GeneralArgs, PLAIN_THREADS, 1, depthwise<T, 1>) \
    KERNEL(paired_##name, GeneralArgs, PLAIN_THREADS, 1, depthwise<T, 2>)    \
    KERNEL(max_pool_##name, GeneralArgs, PLAIN_THREADS, 1, pool<T, false>)   \
    KERNEL(mean_pool_##name, GeneralArgs, PLAIN_THREADS, 1, pool<T, true>)   \
    KERNEL(sum_##name, GeneralArgs, PLAIN_THREADS, 1, sum<T>)
