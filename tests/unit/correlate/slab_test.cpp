#include "base/slab.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace rpcscope {
namespace {

constexpr std::size_t size_of_a_call = 1208;

TEST(Slab, DoesNotRoundABlockUp) {
    Slab slab;
    const auto* first = static_cast<const char*>(slab.allocate(size_of_a_call, alignof(void*)));
    const auto* second = static_cast<const char*>(slab.allocate(size_of_a_call, alignof(void*)));
    EXPECT_EQ(static_cast<std::size_t>(std::abs(second - first)), size_of_a_call);
}

TEST(Slab, KeepsAFreedBlockForTheNextOfItsSize) {
    Slab slab;
    void* freed = slab.allocate(size_of_a_call, alignof(void*));
    slab.deallocate(freed, size_of_a_call, alignof(void*));
    EXPECT_NE(slab.allocate(2 * size_of_a_call, alignof(void*)), freed);
    EXPECT_EQ(slab.allocate(size_of_a_call, alignof(void*)), freed);
}

}  // namespace
}  // namespace rpcscope
