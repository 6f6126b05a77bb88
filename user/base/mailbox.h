#pragma once

#include <mutex>
#include <utility>
#include <vector>

namespace rpcscope::inline base {

/// Hands items from any thread to another, in order.
template <typename Item>
class Mailbox {
  public:
    void post(Item item) {
        const std::lock_guard lock(mutex_);
        items_.push_back(std::move(item));
    }

    [[nodiscard]] bool empty() {
        const std::lock_guard lock(mutex_);
        return items_.empty();
    }

    std::vector<Item> take_all() {
        const std::lock_guard lock(mutex_);
        return std::exchange(items_, {});
    }

  private:
    std::mutex mutex_;
    std::vector<Item> items_;
};

}  // namespace rpcscope::inline base
