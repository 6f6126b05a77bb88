#pragma once

#include <array>

#include "source/live/record_bytes.h"

namespace rpcscope::source {

/// Fetches what threads have left in their journals, without a lock or a system call, and sees to it that no
/// record is taken twice when the probes later send the same journal whole.
class JournalSweep {
  public:
    /// Appends what was in the journal at the previous visit, if it is still there. The rings must have been
    /// emptied since that visit, or a thread's records could come out of order.
    void visit(std::uint32_t slot, const journal& live, RecordBytes& records);
    /// Appends the rest of a journal that has come through a ring.
    void unpack(const journal& sent, RecordBytes& records) const;

  private:
    struct Position {
        std::uint32_t generation = 0;
        std::uint32_t length = 0;
    };

    struct Slot {
        Position seen;
        Position taken;

        [[nodiscard]] std::uint32_t taken_of(std::uint32_t generation) const {
            return taken.generation == generation ? taken.length : 0;
        }
    };

    std::array<Slot, MOST_JOURNALS> slots_{};
};

}  // namespace rpcscope::source
