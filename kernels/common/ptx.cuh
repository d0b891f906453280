// Everything that is not plain C++: inline PTX and CUDA's own keywords. The simulated driver in the
// tests has its own version of this file, and compiles the other files as they are. No CUDA header
// is used, so NVRTC alone builds the kernels.
#ifndef FACELOC_PTX
#define FACELOC_PTX

#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define BY_FOURS _Pragma("unroll 4")
#define ROLLED _Pragma("unroll 1")

// Defines an entry point that passes its one parameter to a device function. A block has at most
// `threads` threads, and registers are limited so that a multiprocessor holds `blocks` blocks.
#define KERNEL(name, Args, threads, blocks, ...)                                          \
    extern "C" __global__ void __launch_bounds__(threads, blocks) name(const Args args) { \
        __VA_ARGS__(args);                                                                \
    }

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

struct f16 {
    unsigned short bits;
};

DEVICE uint4* shared_memory() {
    extern __shared__ __align__(128) uint4 dynamic[];
    return dynamic;
}

DEVICE float widen(f16 value) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

DEVICE f16 narrow(float value) {
    f16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
}

// Rounds two values to halves, and packs them into one word.
DEVICE u32 pack(float low, float high) {
#if __CUDA_ARCH__ >= 800
    u32 word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
#else
    return narrow(low).bits | u32(narrow(high).bits) << 16;
#endif
}

#if __CUDA_ARCH__ >= 750
// Applies a ReLU to two values, and packs them as halves into one word.
DEVICE u32 pack_relu(float low, float high) {
#if __CUDA_ARCH__ >= 800
    u32 word;
    asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
#else
    return narrow(fmaxf(low, 0.0f)).bits | u32(narrow(fmaxf(high, 0.0f)).bits) << 16;
#endif
}

// Adds two words half by half.
DEVICE u32 halves_sum(u32 a, u32 b) {
    u32 word;
    asm("add.rn.f16x2 %0, %1, %2;" : "=r"(word) : "r"(a), "r"(b));
    return word;
}

// Takes the larger of each half of two words.
DEVICE u32 halves_max(u32 a, u32 b) {
    u32 word;
#if __CUDA_ARCH__ >= 800
    asm("max.f16x2 %0, %1, %2;" : "=r"(word) : "r"(a), "r"(b));
    return word;
#else
    asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(word) : "r"(a), "r"(b));
    return (a & word) | (b & ~word);
#endif
}

// Loads from memory that no thread of this launch writes.
DEVICE uint4 load(const uint4* from) {
    uint4 value;
    asm volatile("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(from));
    return value;
}

// Loads as `load` does if the value is `wanted`, and otherwise gives zeros.
DEVICE uint4 load_if(bool wanted, const uint4* from) {
    uint4 value = {0, 0, 0, 0};
    asm volatile(
        "{.reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];}"
        : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
        : "l"(from), "r"(u32(wanted)));
    return value;
}

// Starts to bring a line of the arena or of some weights into the second-level cache.
DEVICE void prefetch(const void* at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

DEVICE void store_if(bool wanted, float* to, float first, float second) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v2.f32 [%1], {%2, %3};}" ::"r"(
                     u32(wanted)),
                 "l"(to), "f"(first), "f"(second));
}

DEVICE u32 shared_address(const void* pointer) {
    u64 address;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(pointer));
    return u32(address);
}

// Loads this lane's part of a 16 x 8 block of weights in shared memory.
DEVICE uint2 load_weights(u32 block) {
    uint2 b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(b.x), "=r"(b.y)
                 : "r"(block + threadIdx.x % 16 * 16));
    return b;
}

// sums (16 x 8) += a (16 x 16) * b (16 x 8), across a warp.
DEVICE void mma(float* sums, uint4 a, uint2 b) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, "
        "%1, %2, %3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, "
        "%1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#endif
}
#endif

#if __CUDA_ARCH__ == 900
// Makes this thread's stores to shared memory visible to wgmma.
DEVICE void wgmma_publish() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

DEVICE void wgmma_fence() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

// Keeps the compiler from moving a register's other uses across this point.
DEVICE void pin(float& value) {
    asm volatile("" : "+f"(value)::"memory");
}

DEVICE void pin(u32& value) {
    asm volatile("" : "+r"(value)::"memory");
}

// sums (64 x N) += a (64 x 16) * N / 8 consecutive blocks of weights, across four warps.
template <int N>
DEVICE void wgmma(float* sums, uint4 a, u32 blocks);

#define F4(n) "+f"(sums[n]), "+f"(sums[n + 1]), "+f"(sums[n + 2]), "+f"(sums[n + 3])
#define F16(n) F4(n), F4(n + 4), F4(n + 8), F4(n + 12)
#define TEN(n) \
    ",%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9"
#define R30 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" TEN(1) TEN(2)
#define R80 R30 TEN(3) TEN(4) TEN(5) TEN(6) TEN(7)
// The descriptor gives, in units of 16 bytes: the address, 128 bytes between the halves of k, 256
// between blocks of n.
#define WGMMA(N, sums_list, operands_list, ...)                                           \
    template <>                                                                           \
    DEVICE void wgmma<N>(float* sums, uint4 a, u32 blocks) {                              \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.f16.f16 {" sums_list \
                     "}, " operands_list ", 1, 1, 1, 0;"                                  \
                     : __VA_ARGS__                                                        \
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w),                            \
                       "l"(u64(blocks >> 4) | 8ull << 16 | 16ull << 32));                 \
    }
WGMMA(16, "%0,%1,%2,%3,%4,%5,%6,%7", "{%8,%9,%10,%11}, %12", F4(0), F4(4))
WGMMA(64, R30 ",%30,%31", "{%32,%33,%34,%35}, %36", F16(0), F16(16))
WGMMA(72, R30 ",%30,%31,%32,%33,%34,%35", "{%36,%37,%38,%39}, %40", F16(0), F16(16), F4(32))
WGMMA(96, R30 TEN(3) ",%40,%41,%42,%43,%44,%45,%46,%47", "{%48,%49,%50,%51}, %52", F16(0), F16(16),
      F16(32))
WGMMA(160, R80, "{%80,%81,%82,%83}, %84", F16(0), F16(16), F16(32), F16(48), F16(64))
WGMMA(240, R80 TEN(8) TEN(9) TEN(10) TEN(11), "{%120,%121,%122,%123}, %124", F16(0), F16(16),
      F16(32), F16(48), F16(64), F16(80), F16(96), F4(112), F4(116))
#endif
#endif
