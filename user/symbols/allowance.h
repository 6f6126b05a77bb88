#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

namespace rpcscope::symbols {

/// What the symbol work for a group of processes may hold at once, and how often it met a limit of any kind.
/// Any thread may use it.
class Allowance {
  public:
    static constexpr std::size_t usual_bytes = std::size_t{512} << 20;
    static constexpr std::size_t usual_files = 4096;

    explicit Allowance(std::size_t bytes = usual_bytes, std::size_t files = usual_files)
        : bytes_{bytes}, files_{files} {}

    /// Gives false, so that a check can end with it.
    bool refuse() {
        ++refusals_;
        return false;
    }
    [[nodiscard]] std::uint64_t refusals() const { return refusals_; }

  private:
    friend class Claim;

    struct Stock {
        std::size_t most;
        std::atomic<std::size_t> taken = 0;
    };

    Stock bytes_;
    Stock files_;
    std::atomic<std::uint64_t> refusals_ = 0;
};

/// A part of an allowance, which goes back with this object. What does not fit is counted as refused.
class Claim {
  public:
    explicit Claim(std::shared_ptr<Allowance> allowance,
                   std::size_t most_bytes = std::numeric_limits<std::size_t>::max())
        : allowance_(std::move(allowance)), most_bytes_(most_bytes) {}
    ~Claim() {
        release_bytes();
        allowance_->files_.taken -= files_;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    [[nodiscard]] const std::shared_ptr<Allowance>& allowance() const { return allowance_; }

    [[nodiscard]] bool add_bytes(std::size_t bytes) {
        return bytes <= most_bytes_ - bytes_ ? take(allowance_->bytes_, bytes, bytes_) : allowance_->refuse();
    }
    [[nodiscard]] bool add_file() { return take(allowance_->files_, 1, files_); }
    void release_bytes() {
        allowance_->bytes_.taken -= bytes_;
        bytes_ = 0;
    }

  private:
    bool take(Allowance::Stock& stock, std::size_t amount, std::size_t& own) {
        for (std::size_t taken = stock.taken; amount <= stock.most - taken;) {
            if (!stock.taken.compare_exchange_weak(taken, taken + amount)) continue;
            own += amount;
            return true;
        }
        return allowance_->refuse();
    }

    std::shared_ptr<Allowance> allowance_;
    std::size_t most_bytes_;
    std::size_t bytes_ = 0;
    std::size_t files_ = 0;
};

}  // namespace rpcscope::symbols
