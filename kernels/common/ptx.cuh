// Everything that is not plain C++: inline PTX and CUDA's own keywords. The simulated driver in the
// tests has its own version of this file, and compiles the other files as they are. No CUDA header
// is used, so NVRTC alone builds the kernels.
#ifndef FACELOC_PTX
#define FACELOC_PTX

#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define BY_TWOS _Pragma("unroll 2")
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
    extern __shared__ __align__(1024) uint4 dynamic[];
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

// Starts to bring a line of the arena or of some weights into the second-level cache.
DEVICE void prefetch(const void* at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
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

DEVICE void store_if(bool wanted, float* to, float first, float second) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v2.f32 [%1], {%2, %3};}" ::"r"(
                     u32(wanted)),
                 "l"(to), "f"(first), "f"(second));
}

DEVICE void store_if(bool wanted, uint4* to, uint4 value) {
    asm volatile(
        "{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.u32 [%1], {%2, %3, %4, %5};}" ::"r"(
            u32(wanted)),
        "l"(to), "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w));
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

#if __CUDA_ARCH__ >= 800
// Starts to copy a vector into shared memory if it is `wanted`, and otherwise zeros.
DEVICE void copy_async_if(bool wanted, u32 to, const void* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(wanted ? 16 : 0)
                 : "memory");
}

// Makes one group of the copies that this thread has started since the last group.
DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits until only this thread's latest GROUPS groups of copies may be unfinished.
template <int GROUPS>
DEVICE void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(GROUPS) : "memory");
}

// Loads this lane's word of four matrices of 8 x 8 halves. Each lane names one of their rows.
DEVICE uint4 load_matrices(u32 row) {
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(row)
                 : "memory");
    return words;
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

// Waits until only the latest GROUPS groups of products may be unfinished.
template <int GROUPS>
DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(GROUPS) : "memory");
}

// Keeps the compiler from moving a register's other uses across this point.
DEVICE void pin(float& value) {
    asm volatile("" : "+f"(value)::"memory");
}

DEVICE void pin(u32& value) {
    asm volatile("" : "+r"(value)::"memory");
}

// Waits until no product is running, and keeps the uses of the sums on their side of this point.
template <int TILES, int SUMS>
DEVICE void wait_for_products(float (&sums)[TILES][SUMS]) {
    wgmma_wait<0>();
    UNROLL
    for (int at = 0; at < TILES * SUMS; ++at) {
        pin(sums[at / SUMS][at % SUMS]);
    }
}

// Waits for the four warps of this thread's group. All groups of a block do so equally often.
DEVICE void sync_group() {
    asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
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

// sums (64 x N) += 16 halves of 64 lines of pixels * the same of N lines of weights, across four
// warps. Both lie in shared memory as fused/tiled_conv.cuh describes.
template <int N>
DEVICE void wgmma_lines(float* sums, u32 pixels, u32 weights);

// The descriptor gives, in units of 16 bytes, the address and the 1024 bytes from one eight lines
// to the next. Its highest bits say that vectors are exchanged within lines of 128 bytes.
DEVICE u64 describe_lines(u32 address) {
    return u64(address >> 4) | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define F32(n) F16(n), F16(n + 16)
#define WGMMA_LINES(N, sums_list, operands_list, ...)                                     \
    template <>                                                                           \
    DEVICE void wgmma_lines<N>(float* sums, u32 pixels, u32 weights) {                    \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.f16.f16 {" sums_list \
                     "}, " operands_list ", 1, 1, 1, 0, 0;"                               \
                     : __VA_ARGS__                                                        \
                     : "l"(describe_lines(pixels)), "l"(describe_lines(weights)));        \
    }

WGMMA_LINES(64, R30 ",%30,%31", "%32, %33", F32(0))
WGMMA_LINES(128, R30 TEN(3) TEN(4) TEN(5) ",%60,%61,%62,%63", "%64, %65", F32(0), F32(32))
WGMMA_LINES(256, R80 TEN(8) TEN(9) TEN(10) TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127",
            "%128, %129", F32(0), F32(32), F32(64), F32(96))
#endif
#endif
