#pragma once

#include <boost/pool/pool.hpp>
#include <cstddef>
#include <map>
#include <memory_resource>
#include <new>

namespace rpcscope::inline base {

/// Memory for many objects of a few sizes, in one thread. A freed block is kept for the next of its size.
/// The standard pool would round an open call of 1.2 KiB up to 2 KiB.
class Slab : public std::pmr::memory_resource {
  private:
    static constexpr std::size_t blocks_per_chunk = 64;

    void* do_allocate(std::size_t size, std::size_t alignment) override {
        if (alignment > alignof(std::max_align_t)) throw std::bad_alloc();
        void* block =
            pools_.try_emplace(size, size, blocks_per_chunk, blocks_per_chunk).first->second.malloc();
        if (block == nullptr) throw std::bad_alloc();
        return block;
    }
    void do_deallocate(void* block, std::size_t size, std::size_t /*alignment*/) override {
        pools_.at(size).free(block);
    }
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }

    std::map<std::size_t, boost::pool<>> pools_;
};

}  // namespace rpcscope::inline base
