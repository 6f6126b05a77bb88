#pragma once

#include <map>
#include <string>

#include "report/period.h"

namespace rpcscope {

/// Judges each few seconds as a trace of its own, and remembers which findings that raised.
class FindingWatch : public ResultSink {
  public:
    static constexpr Duration window = std::chrono::seconds(5);
    /// So that one scrape a minute misses none.
    static constexpr Duration memory = std::chrono::seconds(60);

    FindingWatch();

    void on_call(const Call& call) override { period_.on_call(call); }
    void on_lock_wait(const LockWait& wait) override { period_.on_lock_wait(wait); }
    void on_incident(const Incident& incident) override { period_.on_incident(incident); }

    /// Ends the window if it is due.
    void review(const Glance& glance);
    /// Every id, and whether it was raised lately.
    [[nodiscard]] std::map<std::string, bool> current(Time now) const;

  private:
    Period period_{Filters()};
    std::map<std::string, Time> shown_until_;
};

}  // namespace rpcscope
