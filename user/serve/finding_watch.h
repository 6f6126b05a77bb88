#pragma once

#include <map>
#include <memory>
#include <string>

#include "correlate/results.h"

namespace rpcscope {

class ReportBuilder;

/// Judges each few seconds as a trace of its own, and remembers which findings that raised.
class FindingWatch : public ResultSink {
  public:
    static constexpr Duration window = std::chrono::seconds(5);
    /// So that one scrape a minute misses none.
    static constexpr Duration memory = std::chrono::seconds(60);

    FindingWatch();
    ~FindingWatch() override;

    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override;
    void on_incident(const Incident& incident) override;

    /// Ends the window if it is due.
    void review(const Glance& glance);
    /// Every id, and whether it was raised lately.
    [[nodiscard]] std::map<std::string, bool> current(Time now) const;

  private:
    std::unique_ptr<ReportBuilder> builder_;
    Duration traced_before_{};
    std::uint64_t drops_before_ = 0;
    std::map<std::string, Time> shown_until_;
};

}  // namespace rpcscope
