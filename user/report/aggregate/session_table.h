#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "report/aggregate/edge_queue.h"
#include "report/report.h"

namespace rpcscope::report {

/// How each NFSv4.1 session used its slots. The first `capacity` sessions get a row each.
class SessionTable {
  public:
    static constexpr std::size_t capacity = 4096;

    void add(const correlate::Call& call);
    void merge(const SessionTable& other);

    /// Costliest first.
    [[nodiscard]] std::vector<SessionRow> rows() const;
    [[nodiscard]] std::uint64_t overflows() const { return left_out_; }

  private:
    /// The client, and a hash of the session's id.
    using Key = std::pair<Address, std::uint32_t>;

    struct Session {
        Key key;
        SessionRow row;
        Time first = Time::max();
        Time last = Time::min();
        std::uint32_t in_flight = 0;
        Time latest_edge{};
    };

    /// Null if the table is full.
    Session* find_or_add(const Key& key);
    void pass(const EdgeQueue::Edge& edge);
    [[nodiscard]] std::vector<Session> swept() const;

    std::vector<Session> sessions_;
    absl::flat_hash_map<Key, std::uint32_t> positions_;
    EdgeQueue edges_{EdgeQueue::default_window};  ///< Tagged with positions.
    std::uint64_t left_out_ = 0;
};

}  // namespace rpcscope::report
