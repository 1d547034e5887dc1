// The virtual memory behind GuardedBytes. Each system has it in a folder here.
#pragma once

#include <cstddef>

namespace rt::test {

size_t page_bytes();
/// Whole pages that cannot be touched. Null on failure.
std::byte* reserve_pages(size_t bytes);
/// Makes some of them readable and writable.
void open_pages(std::byte* first, size_t bytes);
void release_pages(std::byte* first, size_t bytes);

}  // namespace rt::test
