//! Advice to the processor and the system. None of it changes a result.

/// Smaller allocations hold at most one huge page.
#[cfg(target_os = "linux")]
const LEAST_BYTES: usize = 4 << 20;

/// Asks for huge pages in a large allocation that is not yet written. They take a third of the time
/// to fill, and spare reads all over it a walk through the page tables.
pub fn prefer_huge_pages<T>(values: &Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = values.as_ptr().cast::<u8>();
        let bytes = values.capacity() * size_of::<T>();
        if bytes >= LEAST_BYTES {
            let skipped = start.align_offset(HUGE_PAGE);
            // SAFETY: the range is within the allocation, and this advice leaves its contents as
            // they are.
            unsafe {
                libc::madvise(
                    start.add(skipped).cast_mut().cast(),
                    (bytes - skipped) / HUGE_PAGE * HUGE_PAGE,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = values;
}

/// Starts to fetch the line of the cache that holds `value`.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    prefetch_far(value);
}

/// Starts to fetch the line at any address into the second-level cache.
#[inline(always)]
pub(crate) fn prefetch_far<T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(value.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) value, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = value;
}
